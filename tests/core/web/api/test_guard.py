import asyncio
import re
import socket
import stat
from contextlib import ExitStack, closing

import httpx
import pytest

from melian.config.schema import Web
from melian.web.guard import WRONG_TOKENS_A_MINUTE
from tests.core.web.api.api import TOKEN, Api, events, refusal
from tests.support.harness import free_port


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def stranger(url, path="/health", method="GET", **headers):
    return httpx.request(method, url + path, headers=headers, trust_env=False)


def test_every_route_but_health_and_the_page_needs_the_token(api, melian):
    routes = ["/status", "/conversations", "/files/a", "/metrics", "/v1/models", "/events", "/page/../status", "/nope"]
    assert {stranger(api.url, path).status_code for path in routes} == {401}
    assert {stranger(api.url, path, "POST").status_code for path in ("/chat/stream", "/session", "/files")} == {401}
    assert stranger(api.url).json() == {"status": "ok"}
    for wrong in (TOKEN[:-1], TOKEN + "x", "1.2"):
        status, message = refusal(api.get("/status", headers=bearer(wrong)))
        assert (status, "melian web --token" in message) == (401, True)
    assert api.get("/status", headers={"Authorization": b"Bearer \xe9"}).status_code == 401
    assert api.get("/status", headers={"Authorization": f"bearer  {TOKEN}"}).status_code == 200


def test_wrong_tokens_are_limited_without_locking_the_owner_out(api):
    statuses = [api.get("/status", headers=bearer("guess")).status_code for _ in range(WRONG_TOKENS_A_MINUTE + 1)]
    assert statuses == [401] * WRONG_TOKENS_A_MINUTE + [429]
    assert api.get("/status").status_code == 200


def test_the_rate_is_limited_and_recovers(melian):
    with closing(Api(melian, requests_per_minute=3)) as api:
        responses = [api.get("/tools") for _ in range(4)]
        assert [each.status_code for each in responses] == [200, 200, 200, 429]
        melian.clock.advance(seconds=int(responses[-1].headers["retry-after"]))
        assert [api.get("/tools").status_code for _ in range(2)] == [200, 429]


def test_foreign_hosts_and_origins_are_refused_even_with_the_token(melian):
    with closing(Api(melian, names=["Melian.Example.test"])) as api:
        for origin in ("https://evil.test", "null", "http://127.0.0.1:1", "http://[", f"{api.url}.evil.test"):
            status, message = refusal(api.post("/chat", json={"text": "hi"}, headers={"Origin": origin}))
            assert (status, "Origin" in message) == (403, True)
        for path in ("/status", "/health", "/"):
            status, message = refusal(api.get(path, headers={"Host": "evil.test"}))
            assert (status, "web.names" in message) == (403, True)
        assert melian.history() == []
        own = [{"Origin": api.url}, {"Host": "LOCALHOST:80"}, {"Origin": "https://melian.example.test"}]
        assert [api.get("/status", headers=headers).status_code for headers in own] == [200] * 3


def test_a_code_signs_one_browser_in_and_a_session_ends(api, melian):
    code, late = (melian.data("web")["link"].partition("#code=")[2] for _ in range(2))
    assert api.get("/status", headers=bearer(code)).status_code == 401
    session = api.post("/session", headers=bearer(code)).json()["token"]
    assert TOKEN not in session
    melian.clock.advance(minutes=6)
    assert [api.post("/session", headers=bearer(each)).status_code for each in (code, late, session)] == [401] * 3
    melian.restart()
    url = melian.data("status")["web"]
    assert stranger(url, "/status", **bearer(session)).status_code == 200
    assert stranger(url, "/status", **bearer("9" + session)).status_code == 401
    melian.clock.advance(days=30)
    assert stranger(url, "/status", **bearer(session)).status_code == 401


def test_the_server_follows_the_config_and_survives_a_port_in_use(melian):
    assert "web" not in melian.data("status")
    with ExitStack() as stack:
        port = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        melian.configure(web={"port": port})
        assert f"Port {port} is in use" in melian.data("status")["warnings"][0]
        assert f"Port {port} is in use" in melian.request("web").error
        assert f"Port {port} is in use" in melian.notices(1)[0]
        assert melian.ask("hello").text == "OK."
    made = melian.data("web", token=True)
    kept = melian.home.secrets / "web-token"
    assert (kept.read_text(), stat.S_IMODE(kept.stat().st_mode)) == (made["token"], 0o600)
    assert (made["url"], melian.data("status")["warnings"]) == (f"http://127.0.0.1:{port}", [])

    with httpx.stream("GET", f"{made['url']}/events", headers=bearer(made["token"]), trust_env=False) as open_stream:
        next(stream := events(open_stream))
        melian.configure(web={"token": "another"})
        melian.data("status")
        with pytest.raises(httpx.TransportError):
            list(stream)
    statuses = [stranger(made["url"], "/tools", **bearer(token)).status_code for token in (made["token"], "another")]
    assert statuses == [401, 200]
    del melian.settings["web"]
    melian.configure()
    assert "web" not in melian.data("status")
    with pytest.raises(httpx.ConnectError):
        stranger(made["url"])


def test_stopping_in_the_midst_of_a_change_leaves_no_server_behind(melian):
    port = free_port()
    melian.configure(web={"port": port})
    melian.data("status")
    melian.configure(web={"token": "another"})
    melian.daemon.config.refresh()
    switch = melian.daemon.switches[-1]

    async def both():
        await asyncio.gather(switch.follow_config(), switch.close(), switch.follow_config())

    melian.run(both())
    with pytest.raises(httpx.ConnectError):
        stranger(f"http://127.0.0.1:{port}")


def test_asking_for_it_needs_no_table_and_lasts_until_a_restart(melian, monkeypatch):
    monkeypatch.setattr("melian.web.switch.Web", lambda: Web(port=0))  # the default port may be someone's
    url = melian.data("web")["url"]
    melian.configure(user={"name": "Samuel"})
    assert (melian.data("status")["web"], stranger(url).status_code) == (url, 200)
    melian.restart()
    assert "web" not in melian.data("status")


def test_deleting_the_token_and_asking_again_ends_it_and_its_sessions(melian):
    melian.configure(web={"port": 0})
    old = melian.data("web", token=True)
    session = stranger(old["url"], "/session", "POST", **bearer(old["token"])).json()["token"]
    assert melian.data("web", token=True) == old
    (melian.home.secrets / "web-token").unlink()
    new = melian.data("web", token=True)
    tried = [stranger(new["url"], "/status", **bearer(token)) for token in (old["token"], session, new["token"])]
    assert [response.status_code for response in tried] == [401, 401, 200]


def test_restarting_a_plugin_that_does_not_exist_is_refused(api):
    status, message = refusal(api.post("/plugins/taks/restart"))
    assert (status, "no plugin taks" in message) == (404, True)
    assert api.post("/plugins/tasks/restart").status_code == 200


@pytest.mark.parametrize(("token", "cause"), [("env:NO_SUCH", "Set NO_SUCH"), ("keyring:web", "remove web.token")])
def test_without_its_token_the_server_stays_off(melian, token, cause):
    melian.configure(web={"port": 0, "token": token})
    status = melian.data("status")
    assert ("web" in status, cause in status["warnings"][0]) == (False, True)


def test_melian_web_opens_a_browser_with_a_code_and_never_the_token(spawned, tmp_path, monkeypatch):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    spawned.configure(web={"port": 0})
    assert "Open that link" in spawned.cli("web").stderr
    monkeypatch.setenv("BROWSER", str(browser))
    link = spawned.cli("web").stdout
    assert (tmp_path / "opened").read_text() == link
    url, code = re.fullmatch(r"(http://127\.0\.0\.1:\d+)/#code=(\S+)\n", link).groups()
    token = spawned.cli("web", "--token").stdout.strip()
    assert stranger(url, "/session", "POST", **bearer(code)).status_code == 200
    assert stranger(url, "/tools", **bearer(token)).status_code == 200
    assert url in spawned.cli("status").stdout
    logs = "".join(path.read_text() for path in spawned.home.logs.iterdir())
    assert token not in link + logs and code not in logs


def test_nothing_is_loaded_until_it_is_on(spawned, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    libraries = {"starlette", "uvicorn", "nh3", "prometheus_client", "opentelemetry"}

    def loaded():
        spawned.data("status")
        lines = (spawned.home.logs / "start.log").read_text().splitlines()
        return libraries & {line.split("|")[-1].strip().split(".")[0] for line in lines}

    assert spawned.cli("ask", "hello").stdout == "OK.\n"
    assert loaded() == set()
    spawned.configure(web={"port": 0})
    assert loaded() == libraries - {"opentelemetry"}


def test_signing_out_ends_that_session_and_its_stream_for_good(api, melian):
    ended, other = (api.post("/session").json()["token"] for _ in range(2))
    with api.stream("GET", "/events", headers=bearer(ended)) as response:
        next(stream := events(response))
        assert api.delete("/session", headers=bearer(ended)).status_code == 200
        melian.call("create_job", when="in 5 minutes", prompt="stretch")
        melian.clock.advance(minutes=5)
        assert "delivery" not in [event["type"] for event in stream]
    assert melian.notices(1) == ["Reminder: stretch"]
    assert "not a session" in refusal(api.delete("/session"))[1]
    melian.restart()
    url = melian.data("status")["web"]
    assert [stranger(url, "/tools", **bearer(each)).status_code for each in (ended, other, TOKEN)] == [401, 200, 200]


def test_a_delivery_that_is_never_confirmed_waits_for_the_next_listener(api, melian):
    melian.call("create_job", when="in 5 minutes", prompt="stretch")
    melian.clock.advance(minutes=5)
    with api.stream("GET", "/events?confirm=true") as frozen:
        [delivery] = [event for event in events(frozen) if event["type"] == "delivery"]
    assert len(melian.sql("SELECT 1 FROM outbox")) == 1
    assert api.post("/events/seen", json={"id": delivery["id"]}).status_code == 200
    assert melian.deliveries() == []
