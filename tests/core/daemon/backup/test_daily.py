import random
import zipfile

from melian.daemon.backup import room, writing
from melian.daemon.backup.folder import dailies
from tests.support.harness import eventually


def made(melian):
    return [when for when, _ in dailies(melian.home.root / "backups")]


def after(melian, **amounts):
    melian.clock.advance(**amounts)
    eventually(lambda: made(melian)[:1] == [melian.clock.now()] and not melian.daemon.daily.busy.locked())
    return made(melian)


def test_it_runs_daily_catches_up_once_and_rotates(unstarted, model):
    unstarted.configure(backup={"daily": True, "keep": 2})
    melian = unstarted.start()
    melian.clock.advance(hours=23)
    melian.settle()
    assert (made(melian), melian.daemon.daily.busy.locked()) == ([], False)
    (first,) = after(melian, hours=1)
    (melian.home.root / "backups" / "melian-mine.zip").write_text("mine")
    second, oldest = after(melian, days=30)
    assert oldest == first
    assert after(melian, days=1)[1:] == [second]
    newest = dailies(melian.home.root / "backups")[0][1]
    melian.configure(backup={"most_mb": newest.stat().st_size * 1.5 / 1e6})
    melian.data("status")
    assert len(after(melian, days=1)) == 1
    assert (melian.home.root / "backups" / "melian-mine.zip").read_text() == "mine"
    assert (model.requests, melian.notices()) == ([], [])


def test_a_failure_is_told_once_and_it_recovers(unstarted, tmp_path):
    unstarted.configure(backup={"daily": True, "folder": str(folder := tmp_path / "disk" / "melian")})
    melian = unstarted.start()
    melian.clock.advance(days=1)
    assert "daily backup failed" in melian.notices(1)[0]
    melian.clock.advance(days=2)
    melian.settle()
    assert melian.notices() == []
    folder.parent.mkdir()
    melian.clock.advance(hours=1)
    eventually(lambda: dailies(folder))


def saved(melian):
    with zipfile.ZipFile(dailies(melian.home.root / "backups")[0][1]) as archive:
        return {name.removeprefix("home/") for name in archive.namelist()}


def test_the_database_and_settings_are_saved_whatever_the_limit(unstarted):
    unstarted.configure(backup={"daily": True, "most_mb": 0.001})
    (unstarted.home.workspace / "plan.txt").write_text("a plan")
    melian = unstarted.start()
    after(melian, days=1)
    assert saved(melian) == {"melian.db", "config.toml", "manifest.json"}
    assert "workspace/plan.txt" in melian.notices(1)[0]


def test_what_has_no_room_is_left_out_and_named_once(unstarted, cli, elsewhere):
    unstarted.configure(backup={"daily": True, "most_mb": 1})
    workspace, chance = unstarted.home.workspace, random.Random(1)
    (unstarted.home.root / "knowledge" / "scan.png").write_bytes(chance.randbytes(500_000))
    (workspace / "a-film.mov").write_bytes(chance.randbytes(520_000))
    (workspace / "a-book.txt").write_text("All work and no play. " * 100_000)
    (workspace / "z-list.txt").write_text("milk")
    melian = unstarted.start()
    after(melian, days=1)
    assert saved(melian) >= {"melian.db", "knowledge/scan.png", "workspace/a-book.txt", "workspace/z-list.txt"}
    ((_, backup),) = dailies(melian.home.root / "backups")
    assert backup.stat().st_size <= 1e6
    (told,) = melian.notices(1)
    assert "1 file: workspace/a-film[.]mov" in told and "Raise most_mb" in told
    after(melian, days=1)
    melian.settle()
    assert melian.notices() == []
    assert "workspace/a-film.mov" in cli("doctor").stdout
    assert "workspace/a-film.mov" in cli("restore", dailies(backup.parent)[0][1], home=elsewhere).stdout


def test_too_many_files_do_not_cost_the_backup(melian, tmp_path, monkeypatch):
    monkeypatch.setattr(room, "MOST_FILES", 20)
    (melian.home.root / "skills" / "mine.md").write_text("a skill")
    for number in range(30):
        (melian.home.workspace / f"{number}.txt").write_text("x")
    manifest = writing.back_up(melian.home, tmp_path / "b.zip", melian.clock.now())
    assert {"melian.db", "skills/mine.md"} <= manifest.files.keys() and len(manifest.files) < 20
    assert sum(name.startswith("workspace/") for name in [*manifest.files, *manifest.left_out]) == 30


def test_erasing_reaches_backups_and_plugins_histories(unstarted):
    unstarted.configure(backup={"daily": True})
    melian = unstarted.start()
    (clean,) = after(melian, days=1)
    melian.ask("I once hid in Zanzibar")
    (melian.home.workspace / "diary").write_text("Zanzibar was warm")
    melian.call("write_file", path="diary", content="nothing")
    melian.sql("INSERT INTO dev_tasks VALUES (1, '', 'Map Zanzibar', '', '', 'finished', '', 0)")
    after(melian, days=1)
    counts = melian.data("memory_erase", phrase="zanzibar")["counts"]
    assert counts == {"turns": 1, "file versions": 1, "dev tasks": 1, "daily backups": 1}
    assert melian.data("memory_erase", phrase="zanzibar", really=True)["elsewhere"] == []
    assert after(melian, days=0)[1:] == [clean]
    for _, path in dailies(melian.home.root / "backups"):
        with zipfile.ZipFile(path) as archive:
            assert b"zanzibar" not in archive.read("home/melian.db").lower()
    assert melian.sql("SELECT id FROM file_versions UNION ALL SELECT id FROM dev_tasks") == []
