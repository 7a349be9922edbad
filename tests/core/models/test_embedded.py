"""The embedded model's runtime, with the real SmolLM2-135M. A stand-in hub on loopback serves its files."""

import asyncio
import hashlib
import json
import os
import pty
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import httpx
import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer

from melian.models.embedded import EmbeddedServer, fetch, find, ladder, names, prefixes
from melian.models.embedded.tensors import read_tensors
from melian.sdk.errors import MelianError
from melian.sdk.host.clock import Clock
from tests.support.serving import LoopbackServer

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GGUF = b"GGUF" + bytes(1000)
FETCH = """
import sys
from melian.models.embedded import fetch
from melian.sdk.errors import MelianError
try:
    fetch(sys.argv[1])
except MelianError as error:
    sys.exit(f"error: {error}")
"""
DAEMON = """
import asyncio, pathlib, sys
from melian.models.embedded import EmbeddedServer
from melian.sdk.host.clock import Clock
async def main():
    log = pathlib.Path(sys.argv[2])
    await EmbeddedServer(sys.argv[1], clock=Clock(), log_file=log, context_tokens=512, idle_seconds=600).start()
    print("up", flush=True)
    await asyncio.sleep(600)
asyncio.run(main())
"""


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        route = self.path.split("?")[0].removeprefix("/api/models").split("/")
        files = self.server.repositories.get("/".join(route[1:3]), self.server.otherwise)
        name = "/".join(route[5:])
        if isinstance(files, int):
            self.reply(files, b"", {"X-Error-Code": "RepoNotFound"} if files == 401 else {})
        elif not name:
            self.reply(200, json.dumps({"id": "a/b", "siblings": [{"rfilename": file} for file in files]}).encode())
        elif name not in files:
            self.reply(404, b"", {"X-Error-Code": "EntryNotFound"})
        else:
            if self.command == "GET":
                self.server.downloads.append(name)
                self.server.flowing.wait()
            headers = {"ETag": hashlib.sha1(name.encode()).hexdigest(), "X-Repo-Commit": "1" * 40}
            self.reply(200, files[name], headers | self.server.headers)

    do_HEAD = do_GET

    def reply(self, status, body, headers=None):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


class Hub(LoopbackServer):
    """`repositories` maps a name to its files, or to the status that it is refused with."""

    def __init__(self, home):
        super().__init__(HubHandler)
        self.repositories, self.otherwise, self.headers, self.downloads = {}, 403, {}, []
        self.flowing = threading.Event()
        self.flowing.set()
        self.cache = home / "assets" / "melian"
        self.variables = {"HF_ENDPOINT": self.url, "HF_HOME": str(home)}
        self.__enter__()

    def run(self, script, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        return subprocess.Popen([sys.executable, "-c", script, *arguments], env=os.environ | self.variables, **options)

    def fetch(self, name, first=""):
        """What the fetch said. It never writes to standard output, shows a traceback or leaves a partial file."""
        output, said = self.run(first + FETCH, name).communicate(timeout=120)
        assert output == ""
        assert "Traceback" not in said
        assert not (self.cache / "fetching").exists()
        return said

    def close(self):
        self.flowing.set()
        self.__exit__()


class HandClock(Clock):
    time = datetime(2030, 1, 1, tzinfo=UTC)

    def now(self):
        return self.time

    def _nap(self, when):
        return 0.01

    async def advance(self, seconds):
        self.time += timedelta(seconds=seconds)
        await asyncio.sleep(0.1)


@pytest.fixture(scope="module")
def originals():
    files = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
    return {file: Path(hf_hub_download(SMALL, file)).read_bytes() for file in files}


@pytest.fixture(scope="module")
def model(originals, tmp_path_factory):
    """Converted afresh, so that a file from an earlier run cannot hide a fault."""
    hub = Hub(tmp_path_factory.mktemp("models"))
    hub.repositories[SMALL] = originals
    said = hub.fetch(SMALL)
    hub.close()
    assert "(269 MB)" in said
    return hub.cache / "gguf" / f"{SMALL}.gguf"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = Hub(tmp_path / "hf")
    for name, value in hub.variables.items():
        monkeypatch.setenv(name, value)
    yield hub
    hub.close()


@pytest.fixture
def log(tmp_path):
    return tmp_path / "model.log"


@asynccontextmanager
async def embedded(name, log, clock=None):
    server = EmbeddedServer(str(name), clock=clock or Clock(), log_file=log, context_tokens=1024, idle_seconds=60)
    try:
        yield server
    finally:
        await server.stop()
    assert not workers()


async def post(server, path, **body):
    async with server.serving() as endpoint, httpx.AsyncClient(timeout=120, trust_env=False) as client:
        url = endpoint.api_base.removesuffix("/v1") + path
        return (await client.post(url, json=body, headers={"Authorization": f"Bearer {endpoint.api_key}"})).json()


async def chat(server, text, max_tokens=12, **options):
    messages = [{"role": "user", "content": text}]
    return await post(
        server, "/v1/chat/completions", messages=messages, temperature=0, max_tokens=max_tokens, **options
    )


def content(reply):
    return reply["choices"][0]["message"]["content"]


def ps(*options):
    return subprocess.run(["ps", "-ww", *options], capture_output=True, text=True).stdout


def workers(parent=None):
    rows = (line.split(None, 2) for line in ps("-A", "-o", "pid=,ppid=,args=").splitlines())
    return [int(pid) for pid, ppid, args in rows if int(ppid) == (parent or os.getpid()) and "embedded.worker" in args]


def state(pid):
    return ps("-o", "stat=", "-p", str(pid)).strip()[:1]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_importing_and_finding_load_nothing_heavy():
    script = "import sys, melian.models.embedded as e; e.find('auto'); e.find('a/b'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"numpy", "gguf", "huggingface_hub", "rich", "xllamacpp"}


def test_the_converted_model_talks_sense_and_obeys_a_schema(model, log):
    properties = {"mood": {"enum": ["glad", "glum"]}}
    schema = {"type": "object", "properties": properties, "required": ["mood"], "additionalProperties": False}

    async def scenario():
        async with embedded(model, log) as server:
            assert "Paris" in content(await chat(server, "What is the capital of France?"))
            copied = await chat(server, "Repeat exactly: seven purple owls sailed past Lisbon", max_tokens=30)
            assert "purple owls sailed past Lisbon" in content(copied)  # this needs the rotary layout to be right
            shape = {"type": "json_schema", "json_schema": {"name": "mood", "schema": schema}}
            reply = await chat(server, "Write a poem.", max_tokens=60, response_format=shape)
            assert json.loads(content(reply)) in ({"mood": "glad"}, {"mood": "glum"})

    asyncio.run(scenario())


def test_the_tokenizer_agrees_with_the_original(model, originals, log):
    original = Tokenizer.from_buffer(originals["tokenizer.json"])
    texts = ["I'll pay $1,234.50 at 9:05", "  two\n\n\tlines  ", "naïve 東京 👩‍👩‍👧", "<|im_start|>user\nhi<|im_end|>"]

    async def scenario():
        async with embedded(model, log) as server:
            return [(await post(server, "/tokenize", content=text, add_special=True))["tokens"] for text in texts]

    assert asyncio.run(scenario()) == [original.encode(text).ids for text in texts]


def test_other_prompts_leave_the_chats_prefix_cached(model, log):
    prefix = "You look after a calendar. " * 20

    async def scenario():
        async with embedded(model, log) as server:
            await chat(server, prefix + "Hello", max_tokens=1)
            for other in ("List the facts in this. ", "Sum up this talk. "):
                await chat(server, other * 20, max_tokens=1)
            return (await chat(server, prefix + "Goodbye", max_tokens=1))["timings"]

    timings = asyncio.run(scenario())
    assert timings["cache_n"] > 120
    assert timings["prompt_n"] < 12


def test_a_standing_opening_is_read_once_and_outlasts_a_restart(model, log, hub):
    opening = [{"role": "system", "content": "You look after a calendar. " * 20}]

    async def start_and_ask(text):
        async with embedded(model, log) as server:
            async with server.serving() as endpoint:
                await prefixes.load(endpoint, opening)
            messages = [*opening, {"role": "user", "content": text}]
            return (await post(server, "/v1/chat/completions", messages=messages, max_tokens=1))["timings"]

    asyncio.run(start_and_ask("My PIN is 4417"))
    (saved,) = prefixes.folder().iterdir()
    whole = saved.read_bytes()
    saved.write_bytes(whole + b"kept")  # had it been read again, it would be saved again
    timings = asyncio.run(start_and_ask("Hello"))
    assert (timings["cache_n"] > 120, timings["prompt_n"] < 12, saved.read_bytes()[-4:]) == (True, True, b"kept")
    saved.write_bytes(whole[:1000])
    assert asyncio.run(start_and_ask("Hello"))["prompt_n"] < 12
    assert saved.stat().st_size == len(whole), "a damaged file is made again, with no request in it"


def test_the_server_needs_its_key_and_keeps_secrets(model, log, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "provider-secret")
    log.write_text("an old line\n" * 100_000)

    async def scenario():
        async with embedded(model, log) as server, server.serving() as endpoint:
            assert endpoint.api_base.startswith("http://127.0.0.1:")
            url, key = f"{endpoint.api_base}/chat/completions", {"Authorization": f"Bearer {endpoint.api_key}"}
            with httpx.Client(trust_env=False) as client:
                assert client.post(url, json={}).status_code == 401
                assert client.post(url, json={}, headers={"Authorization": "Bearer wrong"}).status_code == 401
                assert client.get(endpoint.api_base.removesuffix("v1"), headers=key).status_code == 404
                assert "private" in client.post(url, content='{"messages": "private words', headers=key).text
            await chat(server, "more private words", max_tokens=1)
            visible = ps("e" if sys.platform == "linux" else "-E", "-p", str(*workers())) + log.read_text()
            assert "OMP_WAIT_POLICY" in visible
            for secret in (endpoint.api_key, "provider-secret", "private words", "an old line"):
                assert secret not in visible

    asyncio.run(scenario())


def test_it_stops_when_idle_but_not_while_in_use(model, log):
    async def scenario():
        clock = HandClock()
        async with embedded(model, log, clock) as server:
            async with server.serving():
                await clock.advance(1000)
                assert server.running
            [pid] = workers()
            await clock.advance(59)
            assert server.running
            await clock.advance(2)
            assert not server.running
            await asyncio.to_thread(wait_for, lambda: state(pid) == "")
            assert content(await chat(server, "Hello"))

    asyncio.run(scenario())


def test_it_starts_again_straight_after_a_kill(model, log):
    async def scenario():
        async with embedded(model, log) as server:
            await server.start()
            [pid] = workers()
            os.kill(pid, signal.SIGKILL)
            assert "Paris" in content(await chat(server, "What is the capital of France?"))
            assert state(pid) == ""

    asyncio.run(scenario())


def test_callers_share_one_start_even_if_the_first_gives_up(model, log, hub):
    hub.repositories["some/model"] = {"model.gguf": model.read_bytes()}

    async def scenario():
        async with embedded("some/model", log) as server:
            first, *others = (asyncio.create_task(server.start()) for _ in range(3))
            await asyncio.sleep(0.1)
            first.cancel()
            await asyncio.gather(*others)
            assert server.running
            assert len(workers()) == 1

    asyncio.run(scenario())
    assert hub.downloads == ["model.gguf"]


def test_stopping_ends_a_fetch_and_tells_whoever_waits(log, hub):
    hub.repositories["some/model"] = {"model.gguf": GGUF}
    hub.flowing.clear()

    async def scenario():
        async with embedded("some/model", log) as server:
            waiting = asyncio.create_task(server.start())
            await asyncio.to_thread(wait_for, lambda: hub.downloads)
        with pytest.raises(MelianError, match="stopped while it was starting"):
            await waiting

    asyncio.run(scenario())


@pytest.mark.parametrize("doing", ["serving", "fetching"])
def test_no_worker_outlives_a_killed_daemon(doing, model, log, hub):
    hub.repositories["some/model"] = {"model.gguf": GGUF}
    hub.flowing.clear()
    with hub.run(DAEMON, model if doing == "serving" else "some/model", log) as daemon:
        try:
            wait_for(lambda: daemon.stdout.readline() if doing == "serving" else hub.downloads)
            [pid] = workers(daemon.pid)
        finally:
            daemon.kill()
    wait_for(lambda: state(pid) in ("", "Z"))


@pytest.mark.parametrize(("name", "message"), [("cut.gguf", "damaged"), ("absent.gguf", "No such file")])
def test_a_model_that_cannot_load_is_an_error(name, message, model, log, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(model.read_bytes()[:3_000_000])

    async def scenario():
        async with embedded(tmp_path / name, log) as server:
            with pytest.raises(MelianError, match=message):
                await server.start()
            assert not server.running

    asyncio.run(scenario())


def test_a_path_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "my model.gguf").write_bytes(GGUF)
    assert find("~/my model.gguf") == fetch(" ~/my model.gguf ") == tmp_path / "my model.gguf"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "does not name a model"),
        ("llama3", "does not name a model"),
        ("a/../../b", "does not name a model"),
        ("a/\0", "does not name a model"),
        ("/\0", "does not name a model"),
        ("notes.txt", "not a GGUF file"),
        ("./", "not a GGUF file"),
        ("models/absent.gguf", "No such file"),
        ("~nobody-at-all/a.gguf", "No such file"),
        ("/" + "x" * 5000, "too long"),
    ],
    ids=lambda text: text[:24].replace("\0", ""),
)
def test_a_bad_name_is_explained(name, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("hello")
    assert find(name) is None
    with pytest.raises(MelianError, match=message):
        fetch(name)


def test_an_address_pasted_from_the_hub_names_its_file():
    assert names.parse("https://huggingface.co/a/b/resolve/main/c.gguf?download=true") == names.HubModel(
        "a/b", "c.gguf"
    )


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["a", "b.gguf", "..", ".", "", "~", "é"]) | st.text(max_size=4), max_size=5))
def test_no_hub_name_leads_out_of_the_cache(parts):
    with suppress(MelianError):
        parsed = names.parse("/".join(parts))
        assert isinstance(parsed, Path) or parsed.path.resolve().is_relative_to(names.model_cache().resolve())


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(0, 90), st.binary(max_size=3), st.integers(0, 100))
def test_damaged_weights_are_read_whole_or_refused(tmp_path_factory, place, noise, length):
    header = b'{"w":{"dtype":"BF16","shape":[2,4],"data_offsets":[0,16]}}'
    whole = len(header).to_bytes(8, "little") + header + bytes(16)
    path = tmp_path_factory.getbasetemp() / "damaged.safetensors"
    path.write_bytes((whole[:place] + noise + whole[place + len(noise) :])[: 100 - length])
    with suppress(ValueError):
        for tensor in read_tensors(path):
            assert sum(rows.size for rows in tensor.rows()) * 2 == tensor.stored_bytes


def test_auto_moves_on_from_a_refusal_and_remembers_its_choice(hub):
    hub.repositories["unsloth/Qwen3-1.7B-GGUF"] = {"Qwen3-1.7B-Q4_K_M.gguf": GGUF}
    assert find("auto") is None
    said = hub.fetch("auto", first="import melian.models.embedded.machine as m; m.memory_bytes = m.cores = lambda: 8e9")
    assert re.findall(r"/(\S+) is not available", said)[:2] == ["SmolLM3-3B", "SmolLM2-1.7B-Instruct"]
    assert find("auto").name == "Qwen3-1.7B-Q4_K_M.gguf"
    hub.close()
    assert hub.fetch("auto") == ""


@pytest.mark.parametrize(
    ("gigabytes", "machine", "first"),
    [
        (8, {"cores": 2}, "SmolLM3-3B"),
        (4, {}, "SmolLM2-1.7B"),
        (8, {"cores": 1}, "SmolLM2-1.7B"),
        (8, {"free_disk": 6e9}, "SmolLM2-1.7B"),
        (2, {}, "SmolLM2-360M"),
    ],
)
def test_the_first_model_suits_the_machines_memory_speed_and_disk(gigabytes, machine, first):
    assert first in ladder.starting_rungs(gigabytes * 2**30, **machine)[0].name


def test_a_small_machine_is_not_offered_the_large_model():
    assert [rung.size < 1.5e9 for rung in ladder.starting_rungs(4 * 2**30)] == [True, True]
    assert [rung.tier for rung in ladder.starting_rungs(2 * 2**30)] == ["tiny", "tiny"]


def test_a_gguf_repository_gives_its_four_bit_file(hub):
    files = ["m-F16.gguf", "m-Q2_K.gguf", "m-Q4_K_M-00001-of-00002.gguf", "m-Q4_K_S.gguf", "mmproj-Q4_K_M.gguf"]
    hub.repositories["some/model"] = dict.fromkeys(files, GGUF)
    hub.fetch("some/model")
    assert hub.downloads == ["m-Q4_K_S.gguf"]
    assert find("some/model").read_bytes() == GGUF


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [
        ("auto", 403, "Every download was refused"),
        ("auto", 503, "Try again in a few minutes"),
        ("some/model", 403, "was refused"),
        ("some/model", 401, "Check the spelling"),
        ("some/model/absent.gguf", {}, "Check the spelling"),
        ("some/model:q8_0", {"m-Q4_0.gguf": GGUF}, "has no Q8_0 file"),
        ("some/model", {"README.md": b"hello"}, "holds no language model"),
        ("some/model", {"m.gguf": b"<html>Please log in"}, "not a GGUF file"),
        ("some/model", {"m-00001-of-00002.gguf": GGUF}, "split into several files"),
    ],
)
def test_a_failed_fetch_names_its_cause(name, answer, message, hub):
    hub.otherwise = answer
    assert message in hub.fetch(name).splitlines()[-1]
    assert find(name) is None


def test_being_offline_is_explained(hub):
    hub.close()
    assert "Check the connection" in hub.fetch("auto")


def test_another_architecture_is_refused_before_its_weights_are_downloaded(hub, originals):
    hub.repositories["some/model"] = originals | {"config.json": b'{"model_type": "mamba"}'}
    assert "its architecture is mamba" in hub.fetch("some/model")
    assert "model.safetensors" not in hub.downloads


def test_a_model_too_large_for_the_disk_is_refused_before_it_is_downloaded(hub):
    hub.repositories["some/model"], hub.headers = {"m.gguf": GGUF}, {"Content-Length": 10**16}
    assert "Free some space" in hub.fetch("some/model")
    assert not hub.downloads


def test_a_write_that_fails_midway_is_explained(hub):
    hub.repositories["some/model"] = {"m.gguf": GGUF * 1000}
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))"
    assert "Cannot save the model" in hub.fetch("some/model", first=limit)


def test_those_who_wait_for_a_killed_fetch_download_once_and_clear_up(hub):
    hub.repositories["some/model"] = {"m.gguf": GGUF}
    hub.flowing.clear()
    with hub.run(FETCH, "some/model") as killed:
        try:
            wait_for(lambda: hub.downloads)
            others = [hub.run(FETCH, "some/model") for _ in range(2)]
            assert all("Waiting" in other.stderr.readline() for other in others)
            assert find("some/model") is None
        finally:
            killed.kill()
    hub.flowing.set()
    for other in others:
        other.communicate(timeout=60)
        assert other.returncode == 0
    assert len(hub.downloads) == 2
    assert {path.name for path in hub.cache.rglob("*") if path.is_file()} == {"fetch.lock", "model.gguf"}


def test_a_terminal_gets_a_progress_bar(hub, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    hub.repositories["some/model"] = {"m.gguf": GGUF * 2000}
    screen, terminal = pty.openpty()
    shown = b""
    with hub.run(FETCH, "some/model", stderr=terminal), os.fdopen(screen, "rb", 0) as file, suppress(OSError):
        os.close(terminal)
        while chunk := file.read(4096):
            shown += chunk
    assert b"2.0/2.0 MB" in shown
