"""Stands in for systemctl and launchctl. It runs what the installed file says, and logs each call.

It reads units by the rules of systemd.syntax(7) and systemd.service(5). It restarts nothing.
"""

import json
import os
import plistlib
import re
import signal
import subprocess
import sys
import time
from pathlib import Path


def words(value):
    found = re.findall(r""""((?:\\.|[^"\\])*)"|'([^']*)'|(\S+)""", specifiers(value))
    return [re.sub(r"\\(.)", r"\1", "".join(parts)) for parts in found]


def specifiers(value):
    return re.sub(r"%(.)", lambda found: "%" if found[1] == "%" else "(a specifier)", value)


def settings_of(unit):
    return dict(line.split("=", 1) for line in unit.read_text().splitlines() if re.match(r"\w+=", line))


def read_unit(unit):
    settings = settings_of(unit)
    environment = dict(word.split("=", 1) for word in words(settings["Environment"]))

    def expand(found):
        return "$" if found[0] == "$$" else environment.get(found[1], "")

    command = [re.sub(r"\$\$|\$\{(\w+)\}", expand, word) for word in words(settings["ExecStart"])]
    return command, environment, specifiers(settings["StandardError"]).removeprefix("append:")


def read_plist(file):
    job = plistlib.loads(file.read_bytes())
    return job["ProgramArguments"], job["EnvironmentVariables"], job["StandardErrorPath"]


class Job:
    def __init__(self, folder, name):
        self.record = folder / f"{name}.json"

    def read(self):
        return json.loads(self.record.read_text()) if self.record.exists() else {}

    def write(self, **facts):
        (staged := self.record.with_suffix(f".{os.getpid()}")).write_text(json.dumps(facts))
        staged.replace(self.record)

    def start(self, command, environment, log):
        if self.read().get("pid"):
            return
        started, tell = os.pipe()
        if os.fork():
            os.close(tell)
            os.read(started, 1)
            return
        os.setsid()
        for descriptor in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        with Path(log).open("ab") as errors:
            child = subprocess.Popen(command, env={"HOME": os.environ["HOME"], **environment}, stderr=errors)
        self.write(pid=child.pid)
        os.close(tell)
        self.write(status=child.wait())
        os._exit(0)

    def stop(self):
        if pid := self.read().get("pid"):
            os.kill(pid, signal.SIGTERM)
        while self.read().get("pid"):
            time.sleep(0.01)


def systemctl(folder, user, verb, *rest):
    assert user == "--user"
    if verb in ("daemon-reload", "show-environment"):
        return print("FROM_THE_MANAGER=1")
    job, unit = Job(folder, rest[-1]), Path.home() / ".config/systemd/user" / rest[-1]
    assert unit.exists(), f"Unit {unit.name} not found."
    if verb == "start":
        job.start(*read_unit(unit))
    elif verb == "disable":
        job.stop()
    elif verb == "show":
        print(f"MainPID={job.read().get('pid', 0)}\nExecMainStatus={job.read().get('status', 0)}")
    else:
        assert verb in ("enable", "reset-failed")
    return None


def launchctl(folder, verb, target, file=None):
    domain, _, label = target.removeprefix("gui/").partition("/")
    assert domain == str(os.getuid())
    label = plistlib.loads(Path(file).read_bytes())["Label"] if file else label
    job, loaded, draining = Job(folder, label), folder / f"{label}.loaded", folder / "draining"
    if verb == "bootstrap":
        if loaded.exists() or draining.exists():
            draining.unlink(missing_ok=True)
            sys.exit("Bootstrap failed: 5: Input/output error")
        loaded.write_bytes(Path(file).read_bytes())
        job.start(*read_plist(loaded))
    elif verb == "enable" or not label:
        pass
    elif not loaded.exists():
        sys.exit(113)
    elif verb == "kickstart":
        job.start(*read_plist(loaded))
    elif verb == "bootout":
        job.stop()
        loaded.unlink()
        draining.touch()
    else:
        assert verb == "print"
        facts = job.read()
        print(
            f"{target} = {{\n\t"
            + (f"pid = {facts['pid']}" if "pid" in facts else f"last exit code = {facts['status']}")
        )


if __name__ == "__main__":
    kind, folder, *arguments = sys.argv[1:]
    with (Path(folder) / "calls").open("a") as calls:
        print(*arguments, file=calls)
    if (Path(folder) / "unreachable").exists():
        sys.exit("Failed to connect to bus: No medium found")
    {"systemctl": systemctl, "launchctl": launchctl}[kind](Path(folder), *arguments)
