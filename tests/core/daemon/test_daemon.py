"""The inbox, the outbox, the socket, and the process itself."""

import json
import signal
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.daemon.rpc.protocol import LONGEST_LINE, BadRequest, parse
from melian.sdk.testing import Call, Raw, Refusal, delta
from tests.support.harness import MELIAN, eventually

pytestmark = pytest.mark.usefixtures("probe")


def held(release, before="Let me think. ", after="Ready."):
    return Raw([delta(content=before), release, delta(content=after), delta("stop")])


def test_a_connection_serves_one_turn_after_another(melian, model):
    model.say("One.", "Two.")
    with melian.connect() as client:
        assert [client.send("ask", text="hi").reply().text for _ in range(2)] == ["One.", "Two."]


def test_the_same_id_gives_the_same_answer_and_runs_nothing_twice(melian, model):
    release = threading.Event()
    model.say(Call("tasks_add", {"title": "milk"}), held(release))
    with melian.connect() as first, melian.connect() as second:
        first.send("ask", text="we need milk", id="a").until("text")
        second.send("ask", text="we need milk", id="a").until("text")
        release.set()
        assert first.reply().text == second.reply().text == "Ready."
    melian.restart()
    again = melian.ask("we need milk", id="a")
    assert (again.text, len(again.results), len(again.of("done"))) == ("Let me think. Ready.", 1, 1)
    assert len(model.requests) == 2


def test_a_conversation_runs_in_order_and_others_run_beside_it(melian, model):
    release = threading.Event()
    model.say(held(release))
    with melian.connect() as first, melian.connect() as second:
        first.send("ask", text="first").until("text")
        second.send("ask", text="second")
        assert melian.ask("aside", conversation="other").text == "OK."
        assert "Running as pid" in melian.ask("/status").text
        assert len(model.requests) == 2
        release.set()
        second.reply()
    assert [content for _, content in melian.history()] == ["first", "Let me think. Ready.", "second", "OK."]


def test_many_conversations_at_once_are_not_crossed(melian, model):
    model.default = lambda request: f"You said {request['messages'][-1]['content'].split()[-1]} just now."
    with ThreadPoolExecutor(20) as pool:
        texts = list(pool.map(lambda n: melian.ask(f"w{n}", conversation=f"c{n}").text, range(20)))
    assert texts == [f"You said w{n} just now." for n in range(20)]


def test_stop_passes_the_queue_and_says_what_was_done(melian, model):
    model.say(Call("tasks_add", {"title": "milk"}), held(threading.Event()))
    with melian.connect() as running, melian.connect() as queued:
        running.send("ask", text="we need milk").until("text")
        queued.send("ask", text="and then this")
        eventually(lambda: len(melian.sql("SELECT 1 FROM turns")) == 2)
        assert "Done: Added “milk”" in melian.ask("/stop").text
        assert "Stopped." in running.reply().text
        assert "Stopped." in queued.reply().text
    assert len(model.requests) == 2
    assert melian.ask("/stop").text == "There was nothing to stop."
    assert melian.ask("hello").text == "OK."


def test_slash_commands_need_no_model(melian, model):
    assert "/status" in melian.ask("/HELP").text
    assert "openai/small" in melian.ask("/model").text
    assert "no command /nwe" in melian.ask("/nwe").error
    assert model.requests == []
    assert melian.ask("/etc/hosts is what?").text == "OK."


def test_the_answer_waits_in_the_outbox_for_a_client_that_left(melian, model):
    release = threading.Event()
    model.say(held(release))
    with melian.connect() as client:
        client.send("ask", text="hello").until("text")
    release.set()
    eventually(lambda: len(melian.history()) == 2)
    melian.restart()
    assert melian.notices(1) == ["Let me think. Ready."]
    assert melian.notices() == []


def test_a_listener_is_sent_a_reminder_as_it_comes(melian):
    with melian.connect() as listener:
        listener.send("listen").until("listening")
        melian.ask("remind me in one minute to stretch")
        melian.clock.advance(minutes=1)
        assert "stretch" in listener.until("delivery").chunks[0]["chunks"][0]["content"]


@pytest.mark.parametrize("seen", ["{id}-1.000000", "{id}", "-", "9" * 30])
def test_having_seen_another_delivery_loses_none(melian, seen):
    melian.call("create_job", when="in 1 minute", prompt="stretch")
    melian.clock.advance(minutes=1)
    (waiting,) = eventually(lambda: melian.sql("SELECT id FROM outbox"))
    assert "stretch" in str(melian.request("listen", stay=False, seen=seen.format(**waiting)).of("delivery"))


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (b"hello", "not JSON"),
        (b'"\xff"', "UTF-8"),
        (b"[1]", 'with an "op"'),
        (b'{"op": "dance"}', "no such op"),
        (b'{"op": "ask"}', "text: Field required"),
        (b'{"op": "ask", "text": " "}', "empty"),
        (b'{"op": "ask", "text": "hi", "conversation": ""}', "conversation"),
        (b'{"op": "ask", "text": ["hi"]}', "valid string"),
        (b"[" * 100_000, "nests deeper"),
        (b"x" * (LONGEST_LINE * 2), "over the limit"),
        (json.dumps({"op": "ask", "text": "x" * 300_000}).encode(), "Attach it as a file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_gets_an_error_and_the_connection_goes_on(melian, line, said):
    with melian.connect() as client:
        client.socket.sendall(line + b"\n")
        assert said in client.reply().error
        client.socket.sendall(b'\r\n\xef\xbb\xbf{"op": "ask", "text": "hi \\ud83d", "id": 7}\r\n')
        assert client.reply().text == "OK."


@given(st.binary() | st.text().map(lambda text: json.dumps({"op": text, "x": [text]}).encode()))
def test_any_line_is_a_request_or_a_clear_refusal(line):
    try:
        request = parse(line)
    except BadRequest as error:
        assert "That line" in str(error) or "A request" in str(error)
    else:
        assert json.dumps(request, ensure_ascii=False).encode()


def test_a_full_disk_refuses_clearly_and_loses_nothing(melian, model):
    release = threading.Event()
    model.say(held(release, after="word " * 20_000), "After all.")
    with melian.connect() as client:
        client.send("ask", text="hello", id="a").until("text")
        melian.sql("PRAGMA max_page_count = 1")
        release.set()
        assert "is full" in (error := client.reply().error)
        assert "is saved" in error
    assert "was not taken" in melian.ask("x " * 50_000, conversation="other").error
    melian.sql("PRAGMA max_page_count = 1000000")
    melian.clock.advance(minutes=1)
    assert melian.ask("hello", id="a").text == "After all."
    assert melian.history() == [("user", "hello"), ("assistant", "After all.")]


def test_a_second_daemon_says_so_and_a_stale_socket_is_no_obstacle(spawned):
    spawned.start()
    assert stat.S_IMODE(spawned.home.root.stat().st_mode) == 0o700
    assert stat.S_IMODE(spawned.home.socket.stat().st_mode) == 0o600
    second = spawned.cli("serve")
    assert (
        second.returncode,
        f"already running for {spawned.home.root} (pid {spawned.process.pid})" in second.stderr,
    ) == (1, True)
    spawned.kill()
    assert spawned.home.socket.exists()
    assert spawned.start().ask("hello").text == "OK."


def test_sigterm_stops_cleanly_and_the_turn_is_answered_after_the_next_start(spawned, model):
    model.say(held(threading.Event()), "Back again.")
    with spawned.start().connect() as client:
        client.send("ask", text="hello", id="a").until("text")
        spawned.process.send_signal(signal.SIGTERM)
        assert "is saved" in client.reply().error
    assert (spawned.process.communicate(timeout=30)[1], spawned.process.returncode) == ("", 0)
    assert not spawned.home.socket.exists()
    assert spawned.start().notices(1) == ["Back again."]


def test_after_kill_9_in_mid_turn_the_message_is_answered_once(spawned, model):
    model.say(Call("tasks_add", {"title": "milk"}), held(threading.Event()), "It is on the list.")
    with spawned.start().connect() as client:
        client.send("ask", text="we need milk", id="a").until("text")
        spawned.kill()
    assert spawned.start().ask("we need milk", id="a").text == "It is on the list."
    assert spawned.history() == [("user", "we need milk"), ("assistant", "It is on the list.")]
    assert len(spawned.command("tasks", "list")) == 1
    assert (spawned.notices(), len(model.requests)) == ([], 3)


def test_a_call_cut_short_by_kill_9_is_reported_and_never_repeated(spawned, model):
    model.say(Call("slow_write"), Call("slow_write"), "Hmm.")
    with spawned.start().connect() as client:
        client.send("ask", text="write it")
        eventually(spawned.probe_log)
        spawned.kill()
    assert "Outcome unknown: slow_write was interrupted" in spawned.start().notices(1)[0]
    assert spawned.probe_log() == ["wrote"]
    roles = [message["role"] for message in model.requests[1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool"], "the call is paired with a result"


def test_a_message_that_keeps_bringing_the_daemon_down_is_given_up(melian, model):
    melian.ask("hello")
    melian.sql("UPDATE turns SET state = 'queued', starts = 8")
    melian.restart()
    assert "given up" in melian.deliveries(1)[0].error
    assert len(model.requests) == 1


def test_a_program_that_melian_started_cannot_use_the_socket(spawned):
    assert "may not use its socket" in spawned.start().call("spawn", argv=[MELIAN, "approvals", "list"])["result"]


def test_the_log_is_json_without_messages_or_secrets(spawned, model):
    spawned.configure(models={"light": [{"model": "openai/small", "api_base": model.url, "api_key": "sk-secret"}]})
    model.say(Call("tasks_add", {"title": "zebra"}), Refusal(400, "bad key sk-secret"))
    spawned.start().ask("we need a zebra")
    log = (spawned.home.logs / "melian.log").read_text()
    assert {"started", "tool", "model_failed", "turn"} <= {json.loads(line)["event"] for line in log.splitlines()}
    assert "zebra" not in log
    assert "sk-secret" not in log


def test_the_log_rotates(spawned):
    (spawned.home.logs / "melian.log").write_text("x" * 2_000_000)
    spawned.start()
    assert (spawned.home.logs / "melian.log").stat().st_size < 1_000
    assert (spawned.home.logs / "melian.log.1").exists()
