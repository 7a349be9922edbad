"""Has uv install the lock file, as a dry run and from wheels only, for each platform and Python that Melian supports.

Run `python -m scripts.check_wheels [LOCK]` after scripts/lock. It needs the package index.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from scripts.make_venv import ROOT, WITHOUT_WHEELS, pins
from scripts.suitable_python import newest_complete


class Platform(NamedTuple):
    system: str
    machine: str
    release: str
    target: str
    macos: str = ""


PLATFORMS = {
    "macOS 13, arm64": Platform("darwin", "arm64", "22.6.0", "aarch64-apple-darwin", "13.0"),
    "macOS 13, x86_64": Platform("darwin", "x86_64", "22.6.0", "x86_64-apple-darwin", "13.0"),
    "macOS 14, arm64": Platform("darwin", "arm64", "23.0.0", "aarch64-apple-darwin", "14.0"),
    "macOS 14, x86_64": Platform("darwin", "x86_64", "23.0.0", "x86_64-apple-darwin", "14.0"),
    "Linux, x86_64": Platform("linux", "x86_64", "6.1.0-18-amd64", "x86_64-manylinux_2_28"),
    "Linux, aarch64": Platform("linux", "aarch64", "6.1.0-18-arm64", "aarch64-manylinux_2_28"),
}
MINORS = range(11, 16)


def chosen(lock: Path, platform: Platform, minor: int) -> dict[str, str]:
    """The pins that apply, by name. uv cannot be told another machine's release, so markers are settled here."""
    machine = {
        "sys_platform": platform.system,
        "platform_system": platform.system.title(),
        "platform_machine": platform.machine,
        "platform_release": platform.release,
        "python_version": f"3.{minor}",
        "python_full_version": f"3.{minor}.0",
    }
    found = {}
    for pin in pins(lock):
        line, _, hashes = pin.partition(" \\\n")
        if (wanted := Requirement(line)).marker is None or wanted.marker.evaluate(machine):
            found[wanted.name] = f"{wanted.name}{wanted.specifier} \\\n{hashes}"
    return found


def fault(lock: Path, platform: Platform, minor: int) -> str:
    wanted = chosen(lock, platform, minor)
    complete = (3, minor) <= newest_complete(platform.system, platform.machine, platform.release)
    if complete != ("onnxruntime" in wanted):
        return "suitable_python.py and the lock file disagree on whether onnxruntime is installed."
    with tempfile.TemporaryDirectory() as empty:
        command = [sys.executable, "-m", "uv", "pip", "install", "--dry-run", "--quiet", "--no-deps", "-r", "-"]
        command += ["--require-hashes", "--only-binary", ":all:", "--no-binary", WITHOUT_WHEELS, "--target", empty]
        command += ["--python-platform", platform.target, "--python-version", f"3.{minor}"]
        environment = os.environ | ({"MACOSX_DEPLOYMENT_TARGET": platform.macos} if platform.macos else {})
        ended = subprocess.run(command, input="".join(wanted.values()), env=environment, capture_output=True, text=True)
    return (ended.stderr.strip() or "uv failed.") if ended.returncode else ""


def main(lock: Path) -> bool:
    failed = False
    for name, platform in PLATFORMS.items():
        for minor in MINORS:
            problem = fault(lock, platform, minor)
            passed = "ok" if "onnxruntime" in chosen(lock, platform, minor) else "ok, without the embedder"
            print(f"{name:<18}3.{minor}  {problem or passed}", flush=True)
            failed |= bool(problem)
    return failed


if __name__ == "__main__":
    sys.exit(main(ROOT / (sys.argv[1] if sys.argv[1:] else "requirements.lock")))
