import hashlib
import json
import os
import socket
import sqlite3
import threading
import zipfile
from contextlib import closing
from datetime import timedelta

import pytest

from melian.config.home import Home
from melian.daemon.backup.format import BLOCK, MARK
from melian.daemon.backup.restoring import restore
from melian.daemon.backup.writing import back_up
from melian.sdk import MelianError, Received
from melian.sdk.testing import Call
from tests.support.harness import START, eventually

KEY = "sk-live-4f9a8b7c6d5e4f3a2b1c"


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_home_comes_back_whole_through_the_commands(melian, cli, tmp_path, elsewhere, start_elsewhere):
    melian.ask("I keep bees")
    melian.call("archival_memory_insert", text="Sam's hive is blue")
    workspace = melian.home.workspace
    (workspace / "empty").mkdir()
    (workspace / "café.sh").write_text("echo hi")
    (workspace / "café.sh").chmod(0o755)
    (workspace / "link").symlink_to(workspace / "café.sh")
    assert cli("backup", tmp_path / "b.zip").returncode == 0
    assert (tmp_path / "b.zip").stat().st_mode & 0o777 == 0o600
    Home(elsewhere).create()
    result = cli("restore", tmp_path / "b.zip", home=elsewhere)
    assert result.returncode == 0, result.stderr
    assert (elsewhere / "workspace/link").resolve() == elsewhere / "workspace/café.sh"
    assert os.access(elsewhere / "workspace/link", os.X_OK)
    assert (elsewhere / "workspace/empty").is_dir()
    second = start_elsewhere(START)
    assert second.history() == melian.history()
    assert second.data("memory_search", query="hive")[0]["text"] == "Sam's hive is blue"
    again = cli("restore", tmp_path / "b.zip", home=elsewhere)
    assert (again.returncode, "overwrites nothing" in again.stderr) == (1, True)


def test_a_backup_is_one_moment_of_a_database_that_is_being_written(melian, tmp_path, elsewhere):
    melian.sql("CREATE TABLE pairs (side, filler)")
    done = threading.Event()

    def write():
        while not done.is_set():
            melian.sql("INSERT INTO pairs VALUES (1, randomblob(9000)), (-1, randomblob(9000))")
            done.wait(0.002)

    (writer := threading.Thread(target=write)).start()
    try:
        eventually(lambda: melian.sql("SELECT count(*) AS n FROM pairs")[0]["n"] > 100)
        back_up(melian.home, tmp_path / "b.zip", START)
    finally:
        done.set()
        writer.join()
    restore(Home(elsewhere), tmp_path / "b.zip", START)
    with closing(sqlite3.connect(elsewhere / "melian.db")) as db:
        assert db.execute("SELECT sum(side), count(*) > 100 FROM pairs").fetchone() == (0, 1)
    assert melian.ask("hello").text == "OK."


def test_no_secret_is_anywhere_in_it(melian, model, tmp_path, cli, elsewhere):
    home, workspace = melian.home, melian.home.workspace
    home.secrets.mkdir()
    (home.secrets / "web-token").write_text("stored-9911-token")
    (workspace / "named.txt").write_text("named-7722-key")
    os.link(workspace / "named.txt", workspace / "same-file.txt")
    backends = [{"model": "openai/small", "api_base": model.url, "api_key": KEY}]
    melian.configure(models={"light": backends, "heavy": [backends[0] | {"api_key": f"file:{workspace}/named.txt"}]})
    (home.root / "config.toml.bak").write_text('api_key = "older-6633-key"')
    (workspace / ".env").write_text("A=overwritten-5544")
    assert melian.call("write_file", path=".env", content="A=1")["ok"]
    assert melian.sql("SELECT 1 FROM file_versions")
    (workspace / ".env").write_text("A=current-4455")
    (workspace / "big").write_bytes(b"x" * (BLOCK - 5) + KEY.encode() + b"y")
    (home.logs / "embedded.log").write_text(f"using {KEY}")
    (tmp_path / "outside").write_text("outside-3366")
    (workspace / "out").symlink_to(tmp_path / "outside")
    (workspace / "outdir").symlink_to(tmp_path)
    os.mkfifo(workspace / "pipe")
    melian.ask(f"is {KEY} valid, or stored-9911-token?")
    manifest = back_up(home, tmp_path / "b.zip", START)
    files = contents(tmp_path / "b.zip")
    for secret in ("4f9a8b7c6d5e", "stored-9911", "named-7722", "older-6633", "-5544", "current-4455", "outside-3366"):
        assert [name for name, data in files.items() if secret.encode() in data] == []
    assert files["home/workspace/big"] == b"x" * (BLOCK - 5) + b"*" * len(KEY) + b"y"
    assert {"workspace/out", "workspace/outdir", "workspace/.env"} <= set(manifest.left_out)
    assert "models.light.1.api_key" in cli("restore", tmp_path / "b.zip", home=elsewhere).stdout
    assert "models.light.1.api_key was left out of the backup" in cli("doctor", home=elsewhere).stdout


def test_notes_documents_and_skills_come_back_though_a_note_holds_a_secret(
    melian, model, tmp_path, elsewhere, start_elsewhere, monkeypatch
):
    monkeypatch.setenv("MY_KEY", KEY)
    melian.configure(models={"light": [{"model": "openai/small", "api_base": model.url, "api_key": "env:MY_KEY"}]})
    (melian.home.workspace / "hives.md").write_text("# Hives\n\nSmoke calms the bees.")
    (skill := melian.home.root / "skills/soup").mkdir()
    (skill / "SKILL.md").write_text("---\nname: soup\ndescription: Making soup\n---\nAdd salt.")
    melian.command("library", "add", path=str(melian.home.workspace / "hives.md"))
    for text in ("Ana serviced the boiler", f"Lavender {KEY}"):
        assert melian.call("knowledge_save", text=text)["ok"]
    eventually(lambda: not melian.sql("SELECT 1 FROM knowledge_notes WHERE path = ''"))
    melian.sql("INSERT INTO pubmed_consent VALUES (1)")
    assert list(melian.home.root.rglob(f"*{KEY}*")), "a note is named after its words"
    back_up(melian.home, tmp_path / "b.zip", START)
    assert [name for name, data in contents(tmp_path / "b.zip").items() if KEY.encode() in name.encode() + data] == []

    restore(Home(elsewhere), tmp_path / "b.zip", START)
    second = start_elsewhere(START)
    assert "Ana serviced" in second.call("knowledge_search", query="boiler")["result"]
    assert "Smoke calms" in second.call("library_search", query="bees")["result"]
    assert "soup" in str(second.command("skills", "list"))
    paths = [row["path"] for row in second.sql("SELECT path FROM knowledge_notes")]
    assert [(elsewhere / "knowledge" / path).is_file() for path in paths] == [True, True]
    for kept in ("SELECT name, sql FROM sqlite_master ORDER BY name", "SELECT * FROM pubmed_consent"):
        assert second.sql(kept) == melian.sql(kept)


def test_the_menu_bar_is_not_backed_up_and_is_in_no_restores_way(melian, tmp_path, elsewhere, cli):
    assert cli("doctor", home=elsewhere).stdout  # nor is a look at the new home
    for home in (melian.home, Home(elsewhere)):
        home.menubar_lock.touch()
        home.notified.write_text(json.dumps([home.root.name]))
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as bell:
            bell.bind(str(home.bell))
    manifest = back_up(melian.home, tmp_path / "b.zip", START)
    assert (set(manifest.files), manifest.left_out) == ({"melian.db", "config.toml"}, {})
    restore(Home(elsewhere), tmp_path / "b.zip", START)
    assert json.loads(Home(elsewhere).notified.read_text()) == [elsewhere.name]


def test_it_replaces_only_a_backup_and_never_takes_one_in(melian, tmp_path):
    (tmp_path / "thesis").write_text("mine")
    for target in (tmp_path / "thesis", melian.home.database, melian.home.config, tmp_path, tmp_path / "no/b.zip"):
        with pytest.raises(MelianError, match=r"left alone|is a folder|Cannot write"):
            back_up(melian.home, target, START)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("thesis", "mine")]
    for name in ("first", "second", "second"):
        assert set(back_up(melian.home, melian.home.workspace / name, START).files) == {"melian.db", "config.toml"}


def repack(path, change):
    files = contents(path)
    manifest = json.loads(files.pop("manifest.json"))

    def put(name, data):
        files[f"home/{name}"] = data
        manifest["files"][name] = {"size": len(data), "sha256": hashlib.sha256(data).hexdigest(), "modified": 0}

    change(files, manifest, put)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (files | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)
        archive.comment = MARK


def newer(database, folder):
    (folder / "db").write_bytes(database)
    with closing(sqlite3.connect(folder / "db", isolation_level=None)) as db:
        db.execute("UPDATE versions SET version = 999")
    return (folder / "db").read_bytes()


def test_a_bad_backup_is_refused_and_leaves_nothing(melian, tmp_path, elsewhere):
    path, db = tmp_path / "b.zip", "home/melian.db"
    back_up(melian.home, path, START)
    good = path.read_bytes()

    def refused(why):
        with pytest.raises(MelianError, match=f"{why}.*Nothing was restored"):
            restore(Home(elsewhere / "deep"), path, START)
        assert not elsewhere.exists()

    for data in (b"", b"hello", good[: len(good) // 2], good[:500] + bytes(50) + good[550:]):
        path.write_bytes(data)
        refused("damaged")
    for why, change in (
        ("checksum", lambda files, manifest, put: files.update({db: files[db][::-1]})),
        (
            "its database",
            lambda files, manifest, put: put("melian.db", files[db][:8192] + bytes(len(files[db]) - 8192)),
        ),
        ("newer", lambda files, manifest, put: manifest.update(format=2, files=None)),
        ("newer", lambda files, manifest, put: put("melian.db", newer(files[db], tmp_path))),
        ("leads out", lambda files, manifest, put: put("../../escaped", b"x")),
        ("leads out", lambda files, manifest, put: put(str(tmp_path / "escaped"), b"x")),
        ("leads out", lambda files, manifest, put: manifest.update(links={"workspace/up": "../.."})),
        ("leads out", lambda files, manifest, put: manifest.update(links={"workspace/a": "..", "b": "workspace/a/.."})),
        ("manifest", lambda files, manifest, put: files.update({db: bytes(20_000_000)})),
        ("manifest", lambda files, manifest, put: files.pop(db)),
    ):
        path.write_bytes(good)
        repack(path, change)
        refused(why)
    assert not (tmp_path / "escaped").exists()


def test_a_restored_home_does_nothing_twice_unasked(probe, melian, model, tmp_path, elsewhere, start_elsewhere):
    assert melian.call("create_job", when="every day at 11:00", prompt="Send Bo the report", kind="prompt")["ok"]
    model.say(Call("pigeon_send", {"to": "Bo", "text": "Friday works"}))
    code = melian.ask("send Bo a hi").approval["id"]
    melian.call("tasks_add", title="milk")
    melian.sql(
        "INSERT INTO outbox VALUES (NULL, 1, 'email', 'email', ?, 1, 0, 0, 0, 0)",
        '[{"type":"text","content":"Unsent"}]',
    )
    back_up(melian.home, tmp_path / "b.zip", START)
    melian.stop()
    later = START + timedelta(minutes=70)
    assert "1 unfinished request will not" in restore(Home(elsewhere), tmp_path / "b.zip", later)[1]
    calls, second = len(model.requests), start_elsewhere(later)
    second.run(second.daemon.host.receive(Received("terminal", "seen", "pay Al", later - timedelta(minutes=5))))
    eventually(lambda: len(second.data("approvals")) == 2, "a question about the job and one about the message")
    previews = " ".join(each["preview"] for each in second.data("approvals"))
    assert "pay Al" in previews
    assert "Send Bo the report" in previews
    assert (previews.count("from before the restore"), "hour" in previews) == (2, False)
    (written,) = second.sql("SELECT sent FROM turns WHERE text = 'pay Al'")
    assert written["sent"] == (later - timedelta(minutes=5)).timestamp()
    assert second.sql("SELECT * FROM restores") == [
        {"made": START.timestamp(), "restored": later.timestamp(), "first_start": later.timestamp()}
    ]
    waiting = second.data("approvals")[0]["id"]
    second.run(second.daemon.host.receive(Received("terminal", "old", f"yes {waiting}", later - timedelta(minutes=1))))
    eventually(lambda: second.sql("SELECT 1 FROM turns WHERE answer LIKE '%That answer is from before the restore%'"))
    assert "withdrawn" in str(second.ask(f"yes {code}").chunks)
    assert (second.probe_log(), len(model.requests)) == ([], calls)
    assert "Unsent" in second.notices()
    second.run(second.daemon.host.receive(Received("terminal", "new", "hello", later)))
    eventually(
        lambda: (
            second.history(second.sql("SELECT * FROM turns WHERE text = 'hello'")[0]["conversation"])[-1][1] == "OK."
        )
    )
    assert second.ask("and now?").text == "OK."
