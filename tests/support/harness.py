"""Drives a real daemon through its socket: in this process on a manual clock, or as a process of its own."""

import asyncio
import json
import os
import queue
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import tomlkit

from melian.config.home import Home
from melian.daemon import lock
from melian.daemon.app import serving
from melian.sdk.testing import ManualClock
from melian.web.switch import WebSwitch

PATIENCE = 60
START = datetime(2027, 1, 13, 10, 0, tzinfo=UTC)  # a Wednesday
MELIAN = str(Path(sys.executable).with_name("melian"))


def eventually(condition, what="the condition"):
    """Wait for `condition()` to be true, and return its value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def free_port():
    """It is left in TIME_WAIT, so the OS gives it to nobody else, while a server that asks for it still gets it."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return listener.getsockname()[1]


def install_offline(package, site):
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--offline", "--no-build-isolation"]
    subprocess.run([*install, "--no-cache", "--python", sys.executable, "--target", site, package], check=True)


def merged(base, changes):
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if nested else value
    return result


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


def prompt_text(request):
    contents = [message["content"] or "" for message in request["messages"]]
    return "\n".join(content if isinstance(content, str) else content[0]["text"] for content in contents)


def images_in(request):
    contents = [message["content"] for message in request["messages"] if isinstance(message["content"], list)]
    return [part["image_url"]["url"] for content in contents for part in content[1:]]


class Reply:
    def __init__(self, chunks):
        self.chunks = chunks

    def __repr__(self):
        return f"Reply({self.chunks})"

    def of(self, kind):
        return [chunk for chunk in self.chunks if chunk["type"] == kind]

    @property
    def text(self):
        text = ""
        for chunk in self.chunks:
            text = "" if chunk["type"] == "retract" else text + chunk.get("content", "")
        return text

    @property
    def error(self):
        return " ".join(chunk["message"] for chunk in self.of("error"))

    @property
    def results(self):
        return self.of("tool_result")

    @property
    def approval(self):
        return next(iter(self.of("approval")), None)


class Connection:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE * 3)
        self.socket.connect(str(path))
        self.lines = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.lines.close()
        self.socket.close()

    def send(self, op, **fields):
        self.socket.sendall(json.dumps({"op": op, **fields}).encode() + b"\n")
        return self

    def until(self, kind):
        chunks = []
        while not chunks or chunks[-1]["type"] != kind:
            line = self.lines.readline()
            assert line, f"the daemon hung up after {chunks}"
            chunks.append(json.loads(line))
        return Reply(chunks)

    def reply(self):
        return self.until("done")


class Driver:
    """What a test can do with either kind of daemon."""

    def __init__(self, root, model):
        self.home = Home(root)
        self.home.create()
        self.settings = {}
        self._received = []
        self.configure(
            user={"name": "Sam", "timezone": "Europe/Lisbon"},
            models={"light": [{"model": "openai/small", "api_base": model.url}]},
            memory={"learn": False},
            backup={"daily": False},  # or each move of the clock would start a process
        )

    def configure(self, **tables):
        """Merge these tables into config.toml. The daemon reads it again before its next request."""
        self.settings = merged(self.settings, tables)
        self.write_config(tomlkit.dumps(self.settings))

    def write_config(self, text):
        staged = self.home.config.with_suffix(".new")
        staged.write_bytes(text if isinstance(text, bytes) else text.encode())
        staged.replace(self.home.config)

    def connect(self):
        return Connection(self.home.socket)

    def request(self, op, **fields):
        with self.connect() as connection:
            return connection.send(op, **fields).reply()

    def data(self, op, **fields):
        reply = self.request(op, **fields)
        assert not reply.error, reply.error
        return reply.of("result")[0]["data"]

    def ask(self, text, **fields):
        return self.request("ask", text=text, **fields)

    def call(self, name, /, **args):
        """Run a tool as the owner, and return its tool_result chunk."""
        reply = self.request("call", name=name, args=args)
        assert reply.results, reply
        return reply.results[0]

    def command(self, plugin, name, /, **args):
        return self.data("command", plugin=plugin, name=name, args=args)["rows"]

    def history(self, conversation="main"):
        return [(each["role"], each["content"]) for each in self.data("history", conversation=conversation)]

    def deliveries(self, at_least=0, conversation="main"):
        """What the outbox has for the terminal, each as a Reply, once there are `at_least` that many."""

        def enough():
            found = self.request("listen", conversation=conversation, stay=False).of("delivery")
            self._received += [Reply(delivery["chunks"]) for delivery in found]
            return len(self._received) >= at_least

        eventually(enough, f"{at_least} deliveries")
        received, self._received = self._received, []
        return received

    def probe_log(self):
        path = self.home.workspace / "probe.log"
        return path.read_text().splitlines() if path.exists() else []

    def notices(self, at_least=0):
        return [delivery.text for delivery in self.deliveries(at_least)]


class InProcess(Driver):
    def __init__(self, root, model):
        super().__init__(root, model)
        self.clock = ManualClock(START)
        self._thread = None

    def start(self):
        started = queue.Queue()

        async def serve():
            self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
            try:
                async with serving(self.home, self.clock, self._stopping, WebSwitch) as self.daemon:
                    started.put(None)
                    await self._stopping.wait()
            except Exception as error:
                started.put(error)

        thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
        thread.start()
        if error := started.get(timeout=PATIENCE):
            raise error
        self._thread = thread
        return self

    def stop(self):
        if self._thread:
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join(PATIENCE)
            assert not self._thread.is_alive()
            self._thread = None

    def restart(self):
        self.stop()
        self.start()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(PATIENCE)

    def sql(self, statement, *parameters):
        return [dict(row) for row in self.run(self.daemon.store.rows(statement, parameters))]

    def settle(self):
        """Give background loops time to notice the clock, before asserting that they did nothing."""
        for _ in range(10):
            self.run(asyncio.sleep(0.02))
            self.sql("SELECT 1")

    def indexed(self):
        self.run(self.daemon.memory.embedder.settled())
        self.run(self.daemon.memory.index.catch_up())


class Spawned(Driver):
    """`melian serve` and the real command line, on the real clock."""

    def __init__(self, root, model):
        super().__init__(root, model)
        self.process = None

    @property
    def environment(self):
        return {**os.environ, "MELIAN_HOME": str(self.home.root)}

    def cli(self, *arguments, input=""):
        return subprocess.run(
            [MELIAN, *map(str, arguments)],
            input=input,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE * 5,
        )

    def json(self, *arguments, input=""):
        result = self.cli(*arguments, "--json", input=input)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def start(self):
        self.process = subprocess.Popen([MELIAN, "serve"], env=self.environment, stderr=subprocess.PIPE, text=True)
        line = self.process.stderr.readline()
        assert "is running" in line, line + self.process.stderr.read()
        return self

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def stop(self):
        with suppress(OSError), self.connect() as connection:
            connection.send("stop").reply()
        eventually(lambda: not lock.is_held(self.home), "the daemon to stop")
        if self.process and self.process.returncode is None:
            self.process.terminate()
            self.process.communicate(timeout=PATIENCE)

    def sql(self, statement, *parameters):
        with closing(sqlite3.connect(self.home.database, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            return [dict(row) for row in db.execute(statement, parameters)]
