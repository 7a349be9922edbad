"""Each assistant, behind the same few verbs. One object is one new home."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import tomlkit
from websockets.sync.client import connect

from benchmarks.measuring import VOCABULARIES
from melian.config.home import model_cache
from tests.support.harness import MELIAN, PATIENCE, Connection

SECRET = "a-key-for-this-benchmark-alone-0123456789"


class Contender:
    name: str
    daemon: list[str]
    one_shot: list[str]

    def __init__(self, home: Path, program: Path | str) -> None:
        self.home, self.program = home, program
        self.environment = {"HOME": str(home), "PATH": f"{Path(program).parent}:/usr/bin:/bin", "LANG": "C.UTF-8"}

    def start(self) -> None:
        """Returns once it takes a message."""
        with (self.home / "output").open("w") as output:
            self.process = self._spawn(self.daemon, output)
        deadline = time.monotonic() + PATIENCE
        while True:
            with suppress(OSError, httpx.HTTPError):
                return self.connect()
            assert self.process.poll() is None and time.monotonic() < deadline, (self.home / "output").read_text()
            time.sleep(0.01)

    def stop(self) -> None:
        self.hang_up()
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(20)
        self.process.kill()
        self.process.wait()

    def ask_from_the_shell(self) -> str:
        return self._spawn(self.one_shot, subprocess.PIPE).communicate(timeout=PATIENCE)[0].decode()

    def connect(self) -> None:
        raise NotImplementedError

    def hang_up(self) -> None:
        self.client.close()

    def turn(self, text: str, conversation: str) -> str:
        """All that came back."""
        raise NotImplementedError

    def _spawn(self, arguments: list[str], output) -> subprocess.Popen:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.STDOUT}
        return subprocess.Popen([self.program, *arguments], env=self.environment, cwd=self.home, **streams)


class Melian(Contender):
    name, daemon, one_shot = "Melian", ["serve"], ["ask", "hello"]

    def __init__(self, home: Path, model_url: str, plugins: dict, **backend) -> None:
        super().__init__(home, MELIAN)
        self.environment |= {"MELIAN_HOME": str(home), "HF_HOME": str(model_cache().parent.parent)}
        self.environment |= {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
        light = [{"model": "openai/mock", "api_base": model_url, "api_key": "mock", **backend}]
        (home / "config.toml").write_text(tomlkit.dumps({"models": {"light": light}, "plugins": plugins}))

    def connect(self) -> None:
        self.client = Connection(self.home / "melian.sock")

    def turn(self, text: str, conversation: str) -> str:
        reply = self.client.send("ask", text=text, conversation=conversation).reply()
        assert not reply.error, reply
        return reply.text

    def plugins_not_running(self) -> list[str]:
        plugins = self.client.send("status").reply().chunks[0]["data"]["plugins"]
        return [name for name, health in plugins.items() if health["state"] != "running"]


class Nanobot(Contender):
    name, daemon, one_shot = "nanobot", ["gateway"], ["agent", "-m", "hello", "-s", "cli:shell"]
    packages = ("nanobot-ai==0.3.5",)

    def __init__(self, home: Path, model_url: str, venv: Path) -> None:
        super().__init__(home, venv / "bin/nanobot")
        self.environment["TIKTOKEN_CACHE_DIR"] = str(shutil.copytree(VOCABULARIES, home / "vocabularies"))
        config = {
            "agents": {"defaults": {"model": "mock", "provider": "custom"}},
            "providers": {"custom": {"apiKey": "mock", "apiBase": model_url}},
            "channels": {"websocket": {"enabled": True, "token": SECRET}},
        }
        (home / ".nanobot").mkdir()
        (home / ".nanobot/config.json").write_text(json.dumps(config))

    def connect(self) -> None:
        self.client = connect(f"ws://127.0.0.1:8765/?client_id=bench&token={SECRET}", proxy=None, ping_interval=None)
        self.client.recv(PATIENCE)

    def turn(self, text: str, conversation: str) -> str:
        self.client.send(json.dumps({"type": "message", "chat_id": conversation, "content": text}))
        events = [json.loads(self.client.recv(PATIENCE))]
        while events[-1].get("event") != "turn_end":
            events.append(json.loads(self.client.recv(PATIENCE)))
        return "".join(event.get("text") or "" for event in events)


class Hermes(Contender):
    name, daemon, one_shot = "Hermes", ["gateway", "run"], ["-z", "hello"]
    packages = ("hermes-agent==0.19.0", "aiohttp")

    def __init__(self, home: Path, model_url: str, venv: Path) -> None:
        super().__init__(home, venv / "bin/hermes")
        self.environment |= {"API_SERVER_ENABLED": "true", "API_SERVER_HOST": "127.0.0.1", "API_SERVER_KEY": SECRET}
        model = {"default": "mock", "provider": "custom", "base_url": model_url, "api_key": "mock"}
        config = {
            "model": model | {"context_length": 200_000},
            "model_catalog": {"enabled": False},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
            "lsp": {"install_strategy": "manual"},
        }
        (home / ".hermes").mkdir()
        (home / ".hermes/config.yaml").write_text(json.dumps(config))
        self.client = httpx.Client(base_url="http://127.0.0.1:8642", trust_env=False, timeout=PATIENCE)

    def connect(self) -> None:
        self.client.get("/health").raise_for_status()

    def turn(self, text: str, conversation: str) -> str:
        headers = {"Authorization": f"Bearer {SECRET}", "X-Hermes-Session-Id": conversation}
        body = {"model": "hermes-agent", "messages": [{"role": "user", "content": text}]}
        response = self.client.post("/v1/chat/completions", json=body, headers=headers).raise_for_status()
        return response.json()["choices"][0]["message"]["content"]


def installed(peer: type[Nanobot | Hermes], folder: Path) -> Path:
    """A virtual environment of its own, made once."""
    if not (venv := folder / peer.name.lower()).joinpath("installed").exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, venv], check=True)
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", venv, *peer.packages], check=True)
        (venv / "installed").touch()
    return venv
