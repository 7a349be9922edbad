import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_outside_the_checkout(spawned, tmp_path):
    """The libraries are borrowed from this environment, without the link to the checkout that it holds."""
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--offline", "--no-deps", "--no-cache"]
    subprocess.run([*install, "--python", tmp_path / "venv/bin/python", *tmp_path.glob("*.whl")], check=True)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib") + os.linesep)

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=spawned.environment, text=True)

    assert run("venv/bin/python", "-c", "import melian_tasks; print(melian_tasks.__file__)").startswith(str(site))
    assert run("venv/bin/melian", "ask", "hello") == "OK.\n"
    assert run("venv/bin/melian", "ask", "add milk to my list").startswith("Added")
    assert "stretch" in run("venv/bin/melian", "ask", "remind me in an hour to stretch")
    assert "medical" in run("venv/bin/melian", "skills", "list")
    run("venv/bin/melian", "plugin", "new", "dice")
    assert list(tmp_path.glob("*dice/pyproject.toml"))
    page, packed = (sorted(each.name for each in (top / "melian/web/page").rglob("*.*")) for top in (ROOT, site))
    assert packed == page and (site / "melian/data/systemd").is_dir() and (site / "melian/data/launchd").is_dir()
