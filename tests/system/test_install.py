"""The real scripts, venv and pip, on a project of one file whose libraries come from a folder."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from scripts import check_wheels
from tests.support.harness import eventually

ROOT = Path(__file__).parents[2]
PYTHON = os.path.realpath(sys._base_executable)
BACKEND = """
import os, pathlib, shutil, time
def build_editable(folder, *_, **__):
    pathlib.Path("building").touch()
    while os.path.exists("hold"):
        time.sleep(0.05)
    return os.path.basename(shutil.copy("melian-1-py3-none-any.whl", folder))
"""


def wheel(folder, name, version, files, tag="py3-none-any"):
    """Returns its line in a lock file."""
    about = {"METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n", "RECORD": ""}
    about["WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    about["entry_points.txt"] = "[console_scripts]\nmelian = melian.cli:main\n" * (name == "melian")
    with zipfile.ZipFile(path := folder / f"{name}-{version}-{tag}.whl", "w") as packed:
        for each, text in (files | {f"{name}-{version}.dist-info/{k}": v for k, v in about.items()}).items():
            packed.writestr(each, text)
    return f"{name}=={version} \\\n    --hash=sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}\n"


class Clone:
    def __init__(self, folder):
        self.root, self.bin = folder / "my clone", folder / "bin"
        shutil.copytree(ROOT / "scripts", self.root / "scripts")
        shutil.copy(ROOT / "requirements-dev.lock", self.root)
        (self.root / "backend.py").write_text(BACKEND)
        (self.root / "pyproject.toml").write_text(
            '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        )
        wheel(self.root, "melian", 1, {"melian/cli.py": "import library\ndef main(): print(library.VERSION)"})
        self.lock(1)
        self.bin.mkdir()
        for name in ("bash", "sh", "dirname", "cat", "cksum", "mkdir", "mktemp", "awk", "sed", "tail", "mv", "rm"):
            (self.bin / name).symlink_to(shutil.which(name))
        self.program("python3", f'exec "{PYTHON}" "$@"')
        self.program("curl", "echo 'curl: no network' >&2; exit 6")
        self.environment = {"PATH": str(self.bin), "HOME": str(folder), "PIP_CONFIG_FILE": os.devnull}
        self.environment |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": self.root.as_uri()}

    def program(self, name, text):
        (self.bin / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.bin / name).chmod(0o755)

    def lock(self, version, more=""):
        pin = wheel(self.root, "library", version, {"library.py": f"VERSION = {version}"})
        (self.root / "requirements.lock").write_text(pin + more)

    def start(self):
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([self.root / "scripts/run"], env=self.environment, process_group=0, **piped)

    def run(self):
        return self.start().communicate()

    def installed(self):
        return subprocess.check_output([self.root / ".venv/bin/melian"], text=True)


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path)


def test_two_runs_at_once_then_a_failed_a_killed_and_a_good_upgrade(clone):
    both = [run.communicate() for run in (clone.start(), clone.start())]
    assert [out for out, _ in both] == ["1\n", "1\n"], both
    assert sum("Installing" in said for _, said in both) == 1
    assert clone.run() == ("1\n", "")
    (own := next(clone.root.glob(".venv/lib/*/site-packages")) / "own_plugin.py").touch()

    clone.lock(2, f"absent==1 \\\n    --hash=sha256:{'0' * 64}\n")
    out, said = clone.run()
    assert not out and "no wheel of absent" in said and ".venv is as it was" in said

    clone.lock(2)
    (clone.root / "hold").touch()
    (clone.root / "building").unlink()
    run = clone.start()
    try:
        eventually((clone.root / "building").exists)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        run.communicate()
    assert clone.installed() == "1\n"

    (clone.root / "hold").unlink()
    assert clone.run()[0] == "2\n"
    assert own.exists() and not (clone.root / ".venv-setup/.venv").exists()


def test_a_failed_first_run_leaves_nothing_and_a_missing_optional_wheel_is_explained(clone):
    clone.lock(1, wheel(clone.root, "xllamacpp", 1, {}, "py3-none-win32"))
    (library := clone.root / "library-1-py3-none-any.whl").rename(aside := clone.root / "aside")
    assert "no wheel of library" in clone.run()[1]
    assert not (clone.root / ".venv").exists()
    aside.rename(library)
    out, said = clone.run()
    assert out == "1\n" and "there is no built-in model" in said


def test_with_no_suitable_python_one_is_fetched_or_the_cure_is_given(clone):
    clone.program("python3", "exit 1")
    _, said = clone.run()
    assert "curl: no network" in said and "install Python 3.13" in said
    assert not (clone.root / ".venv").exists()

    fetched = clone.bin / "fetched"
    clone.program("uv", f'case $2 in install) : >"{fetched}";; find) [ -e "{fetched}" ] && echo "{PYTHON}";; esac')
    out, said = clone.run()
    assert out == "1\n" and "Fetching Python 3.13" in said and fetched.exists()


@pytest.mark.parametrize("name", check_wheels.PLATFORMS)
def test_the_embedder_is_locked_for_just_the_pythons_that_the_installer_prefers(name):
    platform = check_wheels.PLATFORMS[name]
    newest = check_wheels.newest_complete(platform.system, platform.machine, platform.release)
    for minor in check_wheels.MINORS:
        chosen = check_wheels.chosen(ROOT / "requirements.lock", platform, minor)
        assert ("onnxruntime" in chosen) == ((3, minor) <= newest)
        assert {"xllamacpp", "cryptography", "truststore"} <= chosen.keys()
