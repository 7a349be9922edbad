"""Erasing, through the daemon: what goes, what is named, and what is left alone."""

import json
import shutil
import unicodedata
import zipfile
from pathlib import Path

import docx
import pytest

from melian.daemon.backup.folder import NAME, dailies
from melian.sdk.testing import Call
from tests.core.daemon.backup.test_daily import after
from tests.core.memory.test_facts import go_quiet
from tests.plugins.library.files import write_pdf
from tests.plugins.memory.test_memory import facts, remember
from tests.plugins.vision.samples import printed, saved

RELEASED = Path(__file__).parents[3] / "homes" / "0.1.0"


def preview(melian, phrase):
    return melian.data("memory_erase", phrase=phrase)


def erase(melian, phrase):
    return melian.data("memory_erase", phrase=phrase, really=True)


def places(traces):
    return sorted(trace["place"] for trace in traces)


def put(melian, name, content):
    (path := melian.home.root / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def files_holding(melian, words):
    """Stops the daemon, and looks at every byte of the home, inside its backups too."""
    melian.stop()
    contents = {}
    for path in filter(Path.is_file, melian.home.root.rglob("*")):
        contents[str(path)] = str(path).encode() + path.read_bytes()
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                contents |= {f"{path}/{name}": archive.read(name) for name in archive.namelist()}
    forms = [unicodedata.normalize(form, words).encode().lower() for form in ("NFC", "NFD")]
    return [name for name, data in contents.items() if any(form in data.lower() for form in forms)]


@pytest.mark.parametrize(
    ("typed", "stored", "sentence"),
    [
        ("O'Brien", "O’Brien", "Ring {} about the roof"),
        ("José", "Jose\u0301", "Ring {} about the roof"),
        ("王小明", "王小明", "明天给{}打电话"),
        ("4111-2222", "4111 2222", "Cancel card {} today"),
    ],
)
def test_it_goes_from_everywhere_in_each_spelling(unstarted, typed, stored, sentence):
    unstarted.configure(backup={"daily": True})
    melian, text = unstarted.start(), sentence.format(stored)
    for each in (text, "Water the ferns"):
        melian.ask(each)
        remember(melian, each)
        assert melian.call("tasks_add", title=each)["ok"]
        assert melian.call("create_job", when="every day at 9pm", prompt=each)["ok"]
        assert melian.call("knowledge_save", text=each)["ok"]
    put(melian, "workspace/uploads/a.txt", text.encode("utf-16"))
    put(melian, "workspace/email/b.12345678.json", json.dumps({"said": text}))
    other = put(melian, "workspace/uploads/c.txt", "Water the ferns")
    after(melian, days=1)
    melian.settle()
    shown = preview(melian, typed)
    wanted = {"facts": 1, "tasks": 1, "jobs": 1, "notes": 1, "uploads": 1, "saved attachments": 1, "daily backups": 1}
    assert wanted.items() <= shown["counts"].items() and shown["left"] == []
    assert {"kind": "tasks", "place": text, "remark": ""} in shown["going"]
    assert preview(melian, typed) == shown, "looking erases nothing"
    assert erase(melian, typed)["going"] == shown["going"]
    assert preview(melian, typed)["counts"] == {}
    assert facts(melian) == ["Water the ferns"] and other.exists()
    for table, column in (("tasks", "title"), ("job", "text"), ("knowledge_notes", "text")):
        assert melian.sql(f"SELECT {column} AS text FROM {table}") == [{"text": "Water the ferns"}]
    assert len(dailies(melian.home.root / "backups")) == 1
    assert files_holding(melian, stored) == []


def test_a_note_keeps_its_other_sentences_and_loses_its_name(melian):
    mine = put(
        melian, "knowledge/trips/plan.md", "---\ntags: [sun]\nwith: Zoë\n---\nFly in May. Zoë pays.\n\nPack hats.\n"
    )
    melian.command("knowledge", "save", text="Zoë's birthday is in June. Buy a kite.")
    assert [each["remark"] for each in preview(melian, "zoë")["going"]] == ["the sentences that hold it"] * 2
    assert erase(melian, "zoë")["left"] == []
    assert all(part in mine.read_text() for part in ("tags: [sun]", "Fly in May.", "Pack hats."))
    (kite,) = melian.command("knowledge", "search", query="kite")[:1]
    assert (melian.home.root / "knowledge" / kite["path"]).read_text().endswith("\nBuy a kite.\n")
    melian.restart()
    assert len(melian.command("knowledge", "list")) == 2
    assert files_holding(melian, "Zoë") == [] and not list(mine.parent.parent.rglob("*zoe*"))


def test_a_list_loses_its_name_but_not_its_tasks(melian):
    melian.call("tasks_add", title="sun cream", list="Zanzibar")
    erase(melian, "zanzibar")
    assert melian.sql("SELECT title, list FROM tasks") == [{"title": "sun cream", "list": "to-do"}]


def test_a_plugin_that_is_off_is_erased_from_or_named(melian):
    melian.call("tasks_add", title="visit Zanzibar")
    note = melian.command("knowledge", "save", text="Zanzibar has cloves")
    melian.configure(plugins={"tasks": {"enabled": False}, "knowledge": {"enabled": False}})
    melian.restart()
    done = erase(melian, "zanzibar")
    assert melian.sql("SELECT * FROM tasks") == []
    assert places(done["left"]) == [f"knowledge/{note['path']}", "knowledge_notes"]


def test_documents_and_pictures_are_read_and_the_unreadable_are_named(melian, tmp_path):
    (photo := tmp_path / "photo.png").write_bytes(saved(printed("Invoice for Zanzibar Tours")))
    melian.ask("what is this?", attach=[str(photo)])
    uploads = put(melian, "workspace/uploads/Zanzibar-map.bin", b"\0").parent
    letter = docx.Document()
    paragraph = letter.add_paragraph("We flew to Zan")
    paragraph.add_run("zibar").bold = True
    letter.save(uploads / "letter.docx")
    write_pdf(uploads / "ticket.pdf", [["Ferry to Zanzibar"]])
    write_pdf(uploads / "other.pdf", [["Ferry to Pemba"]])
    put(melian, "workspace/uploads/memo.m4a", b"\0\1\2")
    done = erase(melian, "Zanzibar")
    assert sorted(path.name for path in uploads.iterdir()) == ["memo.m4a", "other.pdf"]
    assert list((melian.home.workspace / "attachments").iterdir()) == [] and photo.exists()
    assert places(done["unread"]) == ["workspace/uploads/memo.m4a"]


def test_the_owners_own_files_are_named_and_left(melian, tmp_path):
    (outside := tmp_path / "guide.txt").write_text("Zanzibar lies off the coast of Tanzania.")
    melian.command("library", "add", path=str(outside))
    names = ["set-aside/then/melian.db", "skills/trip/SKILL.md", "workspace/downloads/mine.txt"]
    paths = [put(melian, name, "Zanzibar") for name in names]
    (melian.home.workspace / "uploads").symlink_to(tmp_path)
    remember(melian, "The Zanzibari cook is off")
    for report in (preview(melian, "zanzibar"), erase(melian, "zanzibar")):
        assert places(report["left"]) == [str(outside), *names] and all(each["remark"] for each in report["left"])
        assert report["spellings"] == ["Zanzibari"]
    assert all(path.exists() for path in [outside, *paths]) and len(facts(melian)) == 1


def test_nothing_goes_while_a_turn_that_holds_it_is_open(melian, model):
    upload = put(melian, "workspace/uploads/a.txt", "Zanzibar")
    model.say(Call("core_memory_update", {"section": "trips", "text": "Zanzibar"}))
    assert melian.ask("note this", attach=[str(upload)]).approval
    assert "still open" in melian.request("memory_erase", phrase="zanzibar", really=True).error
    assert upload.exists()


@pytest.fixture
def backed_up(unstarted):
    """Two daily backups, which both hold Zanzibar."""
    unstarted.configure(backup={"daily": True})
    remember(melian := unstarted.start(), "My bolt-hole is in Zanzibar")
    remember(melian, "The dog is called Biscuit")
    after(melian, days=1)
    after(melian, days=1)
    melian.clock.advance(hours=1)
    return melian


def test_a_clean_backup_takes_the_place_of_the_old_ones(backed_up):
    done = erase(backed_up, "zanzibar")
    assert [str(path) for _, path in dailies(backed_up.home.root / "backups")] == [done["backup"]]
    assert files_holding(backed_up, "Zanzibar") == []
    assert f"{done['backup']}/home/melian.db" in files_holding(backed_up, "Biscuit")


def test_the_old_backups_stay_if_no_new_one_can_be_made(backed_up):
    folder = backed_up.home.root / "backups"
    old = sorted(str(path) for path in folder.iterdir())
    (in_the_way := folder / backed_up.clock.now().strftime(NAME)).mkdir()
    done = erase(backed_up, "zanzibar")
    assert (places(done["left"]), done["backup"], facts(backed_up)) == (old, None, ["The dog is called Biscuit"])
    assert all(Path(path).exists() for path in old)
    in_the_way.rmdir()
    assert erase(backed_up, "zanzibar")["counts"] == {"daily backups": 2}
    assert files_holding(backed_up, "Zanzibar") == []


def test_a_backup_goes_for_a_file_that_only_it_still_has_and_never_for_nothing(backed_up):
    upload, folder = put(backed_up, "workspace/uploads/a.txt", "Pemba"), backed_up.home.root / "backups"
    shutil.copy(RELEASED / "backup.zip", folder / "melian-2020-01-01T000000+0000.zip")
    damaged = put(backed_up, "backups/melian-2020-01-02T000000+0000.zip", "PK cut short")
    after(backed_up, days=1)
    upload.unlink()
    assert erase(backed_up, "Mombasa")["counts"] == {} and len(dailies(folder)) == 5
    done = erase(backed_up, "Pemba")
    assert (done["counts"], places(done["unread"])) == ({"daily backups": 1}, [str(damaged)])
    assert erase(backed_up, "Inês")["counts"] == {"daily backups": 1}


def test_no_undo_brings_an_erased_fact_back_and_nothing_dangles(melian):
    for text in ("My sister lives in Porto", "My sister lives in Zanzibar", "Forget Zanzibar airport"):
        melian.ask(f"remember that {text}")
    ids = {fact["text"]: fact["id"] for fact in melian.data("memory_list")["facts"]}
    melian.indexed()
    melian.sql(
        """INSERT OR IGNORE INTO fact_links SELECT a.id, b.id FROM entries a JOIN entries b USING (collection)
           WHERE a.id != b.id AND collection = 'facts'"""
    )
    melian.ask("forget that Forget Zanzibar airport")
    for trait in ("Likes short answers about Zanzibar trips", "Likes short answers about trips"):
        melian.call("spirit_evolve", trait=trait, category="tone")
    melian.sql("INSERT OR IGNORE INTO trait_wordings SELECT max(id), 'Talks of Zanzibar', 0 FROM traits")
    assert melian.sql("SELECT text FROM withdrawn") == [{"text": "Forget Zanzibar airport"}]
    erase(melian, "zanzibar")
    assert melian.sql("SELECT * FROM fact_links") == []
    assert melian.sql("SELECT fact FROM fact_sources") == [{"fact": int(ids["My sister lives in Porto"])}]
    assert "Likes short answers about trips" in [row["trait"] for row in melian.sql("SELECT trait FROM traits")]
    assert facts(melian) == ["My sister lives in Porto"]
    while not melian.request("memory_undo").error:
        assert facts(melian) == []
    assert files_holding(melian, "Zanzibar") == []


def test_learning_does_not_bring_an_erased_fact_back(melian, model):
    melian.configure(memory={"learn": True})
    melian.ask("My old friend Jose keeps bees in the hills")
    melian.ask("I have taken up the trombone this year")
    remember(melian, "My old friend José keeps bees")
    erase(melian, "José")
    go_quiet(melian, model, facts=["My old friend José keeps bees", "I have taken up the trombone"])
    assert facts(melian) == ["I have taken up the trombone"]


def test_the_command_shows_what_goes_and_what_stays(spawned):
    spawned.start().call("tasks_add", title="ring O’Brien")
    put(spawned, "workspace/diary.txt", "O'Brien again")
    asked = spawned.cli("memory", "erase", "o'brien")
    assert asked.returncode == 2 and "Tasks: ring O’Brien" in asked.stderr and "workspace/diary.txt" in asked.stderr
    assert len(spawned.json("tasks", "list")) == 1
    done = spawned.cli("memory", "erase", "o'brien", "--yes").stderr.partition("Erased.")[2]
    assert "workspace/diary.txt (Edit or delete it.)" in done and spawned.json("tasks", "list") == []


def test_a_name_that_an_upload_splits_over_two_columns_is_named(melian):
    sheet = put(melian, "workspace/uploads/guests.csv", "First,Last\nMaria,Silva\n")
    assert erase(melian, "Maria Silva")["spellings"] == ["Maria,Silva"] and sheet.exists()
    erase(melian, "Maria,Silva")
    assert not sheet.exists()
