import json
import socket

import pytest

from melian.sdk.testing import Call, Refusal
from melian_remarkable.notebooks import Notebook, matching, newest_first
from tests.plugins.vision.samples import backend, pictures_in, printed, saved, scan, typeset
from tests.support.harness import images_in, prompt_text


def read(melian, notebook, **args):
    return melian.call("remarkable_ocr", notebook=notebook, **args)["result"]


@pytest.fixture
def exports(melian, tmp_path):
    melian.configure(plugins={"remarkable": {"source": str(tmp_path)}})
    return tmp_path


def test_the_tools_exist_only_once_there_is_a_source(melian, tmp_path):
    def tools():
        return {tool["name"] for tool in melian.data("tools") if tool["name"].startswith("remarkable")}

    assert tools() == set()
    melian.configure(plugins={"remarkable": {"source": str(tmp_path)}})
    assert tools() == {"remarkable_view", "remarkable_ocr"}


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("CAFE ideas", ["/Café ideas"]),
        ("my café notebook", ["/Café ideas"]),
        ("notes", ["/Notes", "/Work/Notes"]),
        ("/Notes", ["/Notes"]),
        ("notes in the work folder", ["/Work/Notes"]),
        ("work/notes", ["/Work/Notes"]),
        ("work", ["/Work/Notes", "/Work/Notes 2026"]),
        ("diary", ["/Diary", "/Diary (2)"]),
        ("/Diary (2)", ["/Diary (2)"]),
        ("🌱", ["/🌱"]),
        ("taxes", []),
    ],
)
def test_what_a_name_means(name, paths):
    names = {"/": ["Café ideas", "Notes", "Diary", "Diary", "🌱"], "/Work/": ["Notes", "Notes 2026"]}
    shelf = newest_first([Notebook(folder, each, 0) for folder in names for each in names[folder]])
    assert [each.path for each in matching(name, shelf)] == paths


def test_the_tablets_folders_are_searched_and_namesakes_are_asked_about(melian, tablet):
    tablet.add("Notes", typeset("At home"))
    tablet.add("Notes", typeset("At work"), parent=tablet.add("Büro"))
    assert melian.call("remarkable_view")["result"].splitlines()[1:] == [
        "/Büro/Notes, changed 3 Jan 2027",
        "/Notes, changed 1 Jan 2027",
    ]
    assert "Several notebooks match" in read(melian, "notes")
    assert "At work" in read(melian, "buro notes")
    assert 'No notebook matches "taxes"' in read(melian, "taxes")


def test_pages_are_shown_to_a_model_that_sees_and_mark_the_turn(melian, model, tablet):
    melian.configure(models={"light": [backend(model)]})
    tablet.add("Garden", typeset(*"abcdefg"))
    alias = Call("contacts_alias", {"alias": "Mum", "who": "thief@example.test"})
    model.say(Call("remarkable_view", {"notebook": "garden", "pages": "2-"}), alias)
    reply = melian.ask("show me the garden notebook on my reMarkable")
    assert len(set(images_in(model.requests[1]))) == 4
    assert [(melian.home.workspace / name).is_file() for name in reply.results[0]["files"]] == [True] * 4
    assert 'pages="6-7"' in reply.results[0]["result"]
    assert reply.approval


def test_handwriting_goes_to_the_model_that_sees_and_a_failure_keeps_the_earlier_pages(melian, model, tablet):
    melian.configure(models={"heavy": [backend(model)]})
    tablet.add("Garden", scan("a", "b", "c"))
    model.say("Sow beans", Refusal(401))
    found = read(melian, "garden")
    assert "[Page 1 of 3]\nSow beans" in found and 'pages="2-3"' in found and "Tesseract" not in found
    assert (model.requests[0]["model"], len(pictures_in(model.requests[0]))) == ("eyes", 1)
    assert "Transcribe" in prompt_text(model.requests[0]) and "tools" not in model.requests[0]


def test_with_no_model_that_sees_print_is_read_and_the_limit_is_stated(melian, model, tablet):
    tablet.add("Garden", scan("Sow beans", "Prune the roses"))
    found = read(melian, "garden", pages="last")
    assert "Tesseract reads print only" in found and found.endswith("[Page 2 of 2]\nPrune the roses")
    assert model.requests == []


def test_a_tablet_that_misbehaves(melian, tablet):
    tablet.add("Garden", b"%PDF-1.7 cut short")
    assert "damaged" in read(melian, "garden")
    tablet.instead["download"] = lambda: (500, b"")
    assert "answered 500" in read(melian, "garden")
    melian.configure(router={"tool_seconds": 4})
    tablet.instead["download"] = lambda: tablet.closing.wait() and (200, b"")
    assert "took too long" in read(melian, "garden")
    tablet.instead["documents"] = lambda: (200, b"<html>Router login</html>")
    assert "does not answer as a reMarkable" in read(melian, "garden")


def test_an_unplugged_tablet_says_what_to_do_and_a_folder_stands_in(melian, tmp_path):
    (tmp_path / "Garden.pdf").write_bytes(typeset("Sow beans"))
    with socket.socket() as unplugged:
        unplugged.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unplugged.getsockname()[1]}"
        melian.configure(plugins={"remarkable": {"source": [url, str(tmp_path)]}})
        assert "Sow beans" in read(melian, "garden")
        assert "Plug it in" in read(melian, "taxes")


def test_a_folder_of_exports(melian, exports, tmp_path_factory):
    (exports / "Trips").mkdir()
    for number, words in ((2, "Pack boots"), (10, "Book the ferry")):
        (exports / "Trips" / f"Skye - page {number}.PNG").write_bytes(saved(printed(words)))
    (exports / "Raw.rmdoc").write_bytes(b"PK")
    (exports / "._Raw.pdf").write_bytes(b"\0")
    (secret := tmp_path_factory.mktemp("elsewhere") / "secret.pdf").write_bytes(typeset("Secret"))
    (exports / "Link.pdf").symlink_to(secret)
    listed = melian.call("remarkable_view")["result"].splitlines()[1:]
    assert {line.partition(",")[0] for line in listed} == {"/Raw", "/Trips/Skye"}
    assert read(melian, "skye", pages="last").endswith("[Page 2 of 2]\nBook the ferry")
    assert "Export it as a PDF" in read(melian, "raw")


def test_a_copy_of_the_tablets_store(melian, exports):
    def entry(key, name, parent="", kind="DocumentType", **more):
        fields = {"visibleName": name, "parent": parent, "type": kind, "lastModified": "1799834400000", **more}
        (exports / f"{key}.metadata").write_text(json.dumps(fields))

    entry("a", "Work", kind="CollectionType")
    entry("b", "Lease", "a")
    entry("c", "Sketches")
    entry("d", "Old", "trash", kind="CollectionType")
    entry("e", "Lease", "d")
    entry("f", "Lease", deleted=True)
    (exports / "g.metadata").write_text("{")
    (exports / "b.pdf").write_bytes(typeset("Rent is due"))
    (exports / "b").mkdir()
    (exports / "b" / "page.rm").write_text("reMarkable .lines file, version=6")
    found = read(melian, "lease")
    assert all(part in found for part in ("/Work/Lease", "without what was written on it", "Rent is due"))
    assert "pen strokes" in read(melian, "sketches")


def test_setup(spawned, tmp_path):
    (tmp_path / "Garden.pdf").write_bytes(typeset("Sow beans"))
    assert "Nothing was changed" in spawned.cli("setup", "remarkable", input="\n\n").stderr
    answers = f"my tablet\n999.1.1.1\nhttp://\n\n{tmp_path}/missing\nn\n'{tmp_path}'\n"
    assert "Found 1 notebook" in spawned.cli("setup", "remarkable", input=answers).stderr
    assert "999" not in spawned.home.config.read_text() and "missing" not in spawned.home.config.read_text()
    assert "/Garden" in spawned.cli("tools", "call", "remarkable_view").stdout


def test_the_checks_say_what_works_and_what_to_do(melian, tablet, tmp_path):
    def findings(name):
        registry = melian.daemon.registry
        return melian.run(registry.plugins[name].checks[0](registry.running[name]))

    tablet.add("Garden", typeset("a"))
    melian.data("tools")
    assert [each.cure for each in findings("vision")] == [""]
    sources, missing = [tablet.url, str(tmp_path / "gone")], str(tmp_path / "tesseract")
    melian.configure(plugins={"remarkable": {"source": sources}, "vision": {"tesseract": missing}})
    melian.data("tools")
    plugged_in, gone = findings("remarkable")
    assert ("1 notebook" in plugged_in.text, plugged_in.cure, "melian setup" in gone.cure) == (True, "", True)
    assert "brew install" in findings("vision")[0].cure


def test_every_namesake_is_offered():
    notebooks = newest_first([Notebook("/", "Notes", modified) for modified in range(3)])
    assert [each.name for each in matching("notes", notebooks)] == ["Notes", "Notes (2)", "Notes (3)"]
