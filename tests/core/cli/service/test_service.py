import json
import os
import plistlib
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from melian.cli.client import DAEMON
from melian.cli.service.managers import Launchd, Systemd
from melian.config.home import ConfigError, Home, model_cache
from melian.daemon import lock
from tests.core.cli.service.stand_in import read_unit, settings_of
from tests.support.harness import PATIENCE, Spawned, eventually

both = pytest.mark.parametrize("manager", ["systemctl", "launchctl"], indirect=True)


def written(home, folder, command=DAEMON):
    (unit := folder / "melian.service").write_bytes(Systemd(home).definition(command))
    return unit


def analyze(unit, **more):
    return subprocess.run(
        ["systemd-analyze", "verify", "--user", "--recursive-errors=no", unit],
        env={**os.environ, "XDG_RUNTIME_DIR": str(unit.parent), **more},
        capture_output=True,
        text=True,
    )


def test_systemd_accepts_the_unit_and_would_refuse_a_slip(awkward, tmp_path):
    unit = written(awkward.home, tmp_path, [str(awkward.home.root / "python"), "-m", "melian.serve"])
    assert (checked := analyze(unit)).returncode == 0, checked.stderr
    assert f"Environment: MELIAN_HOME={awkward.home.root}\n" in analyze(unit, SYSTEMD_LOG_LEVEL="debug").stdout
    assert read_unit(unit)[0][-3] == str(awkward.home.root / "python")
    settings = settings_of(unit)
    assert (settings["Restart"], settings["RestartPreventExitStatus"]) == ("on-failure", "2")
    assert (settings["Type"], settings["TimeoutStartSec"]) == ("notify", "infinity")
    assert not [key for key in settings if key.startswith(("Protect", "Private", "Restrict", "NoNew", "SystemCall"))]

    unit.write_text(unit.read_text().replace("WatchdogSec", "WatchDogSec"))
    assert (checked := analyze(unit)).returncode == 1
    assert "WatchDogSec" in checked.stderr


def test_the_plist_has_the_home_the_cache_and_a_path_but_no_secret(awkward, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", ".:/mine/bin")
    monkeypatch.setenv("HF_TOKEN", "hush-hush")
    definition = Launchd(awkward.home).definition(DAEMON)
    job = plistlib.loads(definition)
    given = job["EnvironmentVariables"]
    assert (job["RunAtLoad"], job["KeepAlive"], job["ProgramArguments"]) == (True, {"SuccessfulExit": False}, DAEMON)
    assert (given["MELIAN_HOME"], Path(given["HF_HOME"])) == (str(awkward.home.root), model_cache().parent.parent)
    assert given["PATH"].startswith(f"/mine/bin:{tmp_path}/.local/bin:/opt/homebrew/bin:")
    assert b"hush" not in definition + Systemd(awkward.home).definition(DAEMON)


def test_a_line_break_in_a_path_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="MELIAN_HOME has a line break"):
        Systemd(Home(tmp_path / "a\nExecStartPre=b")).definition(DAEMON)


def test_the_units_own_command_reports_ready_feeds_the_watchdog_and_keeps_the_socket(probe, awkward, root, tmp_path):
    command, environment, _ = read_unit(written(awkward.home, tmp_path))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(root.with_name("notify")))
        systemd.settimeout(PATIENCE)
        environment |= {"HOME": str(tmp_path), "NOTIFY_SOCKET": address, "WATCHDOG_USEC": "400000"}
        awkward.process = subprocess.Popen(command, env=environment)
        assert systemd.recv(99) == b"READY=1"
        assert awkward.data("status")["pid"] == awkward.process.pid
        assert [systemd.recv(99), systemd.recv(99)] == [b"WATCHDOG=1"] * 2

        note = f"import os; open({str(tmp_path / 'seen')!r}, 'w').write(' '.join(os.environ))"
        awkward.call("spawn", argv=[sys.executable, "-c", note])
        inherited = eventually(lambda: (tmp_path / "seen").exists() and (tmp_path / "seen").read_text().split())
        assert "MELIAN_HOME" in inherited
        assert not {"NOTIFY_SOCKET", "WATCHDOG_USEC"} & set(inherited)

        assert awkward.cli("stop").returncode == 0
        assert awkward.process.wait(PATIENCE) == 0


@both
def test_a_service_from_install_to_uninstall(manager, awkward):
    assert awkward.json("service", "status")["installed"] is False
    before = awkward.json("status")["pid"]
    installed = awkward.json("service", "install")
    assert installed["pid"] == awkward.data("status")["pid"] != before
    assert installed["warnings"] == []

    again = awkward.json("service", "install")
    assert again["pid"] == awkward.data("status")["pid"]
    assert list(Path(again["file"]).parent.iterdir()) == [Path(installed["file"])]

    awkward.cli("stop")
    record = manager / f"{installed['name']}.json"
    assert eventually(lambda: "status" in (facts := json.loads(record.read_text())) and facts) == {"status": 0}
    assert awkward.cli("service", "status").stdout.endswith("and stopped.\n")
    assert awkward.cli("ask", "hello").stdout == "OK.\n"
    assert json.loads(record.read_text())["pid"] == awkward.data("status")["pid"]

    assert awkward.json("service", "uninstall")["installed"] is False
    assert not lock.is_held(awkward.home)
    assert not Path(installed["file"]).exists()
    assert awkward.cli("service", "uninstall").returncode == 0


@both
def test_a_config_error_is_shown_and_ends_with_a_status_that_is_not_restarted(manager, awkward):
    installed = awkward.json("service", "install")
    awkward.configure(user={"nmae": "Sam"})
    refused = awkward.cli("service", "install")
    assert (refused.returncode, awkward.data("status")["pid"]) == (2, installed["pid"])

    awkward.cli("stop")
    failed = awkward.cli("status")
    assert (failed.returncode, "user.nmae: unknown key" in failed.stderr) == (2, True), failed.stderr
    status = json.loads((manager / f"{installed['name']}.json").read_text())["status"]
    assert status == {"systemd": 2, "launchd": 0}[installed["manager"]]
    assert "user.nmae" in awkward.json("service", "status")["warnings"][0]


def test_two_homes_coexist_and_a_missing_variable_is_named(manager, awkward, root, model, monkeypatch):
    monkeypatch.setenv("MY_KEY", "hush-hush")
    other = Spawned(root, model)
    backends = [
        {"model": "openai/a", "api_base": model.url, "api_key": f"env:{name}"}
        for name in ("MY_KEY", "FROM_THE_MANAGER")
    ]
    other.configure(models={"light": backends}, memory={"embedder": "none"})
    try:
        first, second = awkward.json("service", "install"), other.json("service", "install")
        assert first["file"] != second["file"]
        assert [warning.split(",")[0] for warning in second["warnings"]] == ["config.toml uses env:MY_KEY"]
        doctor = other.cli("doctor", "--json")
        [found] = [each for each in json.loads(doctor.stdout)["findings"] if each["part"] == "service"]
        assert (doctor.returncode, found["state"], "env:MY_KEY" in found["text"]) == (1, "fault", True)
        other.cli("service", "uninstall")
        assert awkward.json("service", "status")["pid"] == first["pid"]
    finally:
        other.stop()


def test_the_usual_home_has_the_plain_name(tmp_path):
    assert Systemd(Home(tmp_path / ".local/share/melian")).name == "melian.service"


def test_without_a_manager_nothing_is_installed_or_stopped(manager, awkward, tmp_path):
    pid = awkward.json("status")["pid"]
    (manager / "unreachable").touch()
    refused = awkward.cli("service", "install")
    assert refused.returncode == 1
    assert "No medium found" in refused.stderr and "melian serve" in refused.stderr
    assert awkward.data("status")["pid"] == pid
    assert not list(tmp_path.rglob("*.service"))


@pytest.mark.parametrize("manager", ["launchctl"], indirect=True)
def test_the_doctor_says_whose_permissions_it_checked(manager, awkward):
    def finding():
        findings = json.loads(awkward.cli("doctor", "--json").stdout)["findings"]
        return next(each for each in findings if each["part"] == "macOS")

    awkward.cli("status")
    outside = finding()
    assert outside["state"] == "note" and "started outside the service" in outside["text"]
    assert str(Path(sys.executable).resolve()) in outside["text"]
    awkward.json("service", "install")
    assert "checked inside the service" in finding()["text"]
    awkward.json("service", "uninstall")
