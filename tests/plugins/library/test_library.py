import json
import os
import pty
import shutil
import subprocess
import threading

import docx
import pypdfium2
import pytest

from melian.sdk.testing import Call, Raw, delta
from tests.plugins.library.files import BOILER, write_epub, write_pdf
from tests.support.harness import MELIAN, eventually, offered, prompt_text

QUESTION = "what pressure should the boiler gauge show?"
SEARCH = Call("library_search", {"query": "boiler pressure"})


def add(melian, path, **options):
    return melian.command("library", "add", path=str(path), **options)


def search(melian, query, **options):
    result = melian.call("library_search", query=query, **options)
    assert result["ok"], result
    return result["result"]


def titles(melian):
    return [row["title"] for row in melian.command("library", "list")]


@pytest.fixture
def stocked(melian, tmp_path):
    melian.indexed()
    add(melian, write_pdf(tmp_path / "boiler.pdf", BOILER, "Boiler Manual"))
    return melian


def test_every_format_is_cited_by_page_or_section_even_once_its_file_is_gone(stocked, tmp_path):
    write_epub(tmp_path / "a.epub", "Sea Tales", ["<h1>The Storm</h1><p>Waves rose.</p>", "<p>A narwhal came.</p>"])
    word = docx.Document()
    word.add_heading("Lease", 0)
    word.add_heading("Money", 1)
    word.add_table(1, 2).rows[0].cells[0].text = "Deposit"
    word.tables[0].cell(0, 1).text = "900"
    word.save(tmp_path / "b.DOCX")
    (tmp_path / "c.md").write_text("# Garden\n\n## Roses (red)\n\nPrune in February.")
    (tmp_path / "d.html").write_text("<title>Trains</title><h2>Fares</h2><p>A railcard saves a third.")
    (tmp_path / "wifi_notes.txt").write_text("The router is in the attic.")
    add(stocked, tmp_path)
    shutil.rmtree(tmp_path)
    assert "(Sea Tales, § The Storm)\nThe Storm\nWaves rose.\nA narwhal came." in search(stocked, "narwhal")
    assert "(Lease, § Money)\nMoney\nLease\nDeposit | 900" in search(stocked, "deposit")
    assert "(Garden, § Roses red)" in search(stocked, "when do I cut back the roses?")
    assert "(Trains, § Fares)" in search(stocked, "railcard")
    assert "(wifi notes, part 1)" in search(stocked, "router")
    assert search(stocked, "how do I stop the pipes freezing?").startswith("(Boiler Manual, p. 3)")
    for place, words in {2: "1.5 bar", "pp. 2-3": "seven degrees", "§ Safety": "gas valve"}.items():
        assert words in stocked.call("library_read", title="boiler", place=place)["result"]
    assert "3 pages" in stocked.call("library_read", title="boiler", place="9")["result"]
    for query in ("who painted the Mona Lisa?", '" OR NEAR(* - text:', "", "the"):
        assert "no source" in search(stocked, query)


def test_bad_files_are_named_and_the_rest_go_on(melian, tmp_path):
    write_pdf(tmp_path / "locked.pdf", BOILER, encrypt="secret")
    (tmp_path / "cut.pdf").write_bytes((tmp_path / "locked.pdf").read_bytes()[:200])
    write_epub(tmp_path / "bomb.epub", "Bomb", [" " * 101_000_000])
    lock = '<encryption><CipherReference URI="book/text/part%200.xhtml"/></encryption>'
    write_epub(tmp_path / "drm.epub", "Bought", ["x"], {"META-INF/encryption.xml": lock})
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(51_000_000)
    (tmp_path / "blank.md").write_text("\n")
    (tmp_path / "song.mp3").write_text("la")
    os.mkfifo(tmp_path / "pipe.txt")
    (tmp_path / "sound.txt").write_text("This one is fine.")
    problems = {row["path"].rpartition("/")[2]: row["problem"] for row in add(melian, tmp_path)}
    causes = {"locked.pdf": "encrypted", "cut.pdf": "damaged", "bomb.epub": "swells", "drm.epub": "DRM"}
    causes |= {"huge.txt": "over 50 MB", "blank.md": "no text", "song.mp3": "takes PDF", "pipe.txt": "takes PDF"}
    assert [name for name, cause in causes.items() if cause not in problems[name]] == []
    assert titles(melian) == ["sound"]
    missing = melian.request("command", plugin="library", name="add", args={"path": str(tmp_path / "no.pdf")})
    assert "No such file" in missing.error


def test_copies_add_nothing_changes_replace_and_titles_stay_apart(melian, tmp_path):
    first, second = tmp_path / "a.md", tmp_path / "b.md"
    first.write_text("# Manual\n\nThe code is zebra.")
    shutil.copy(first, second)
    assert [row["status"] for row in add(melian, tmp_path, collection="House")] == ["added", "unchanged"]
    second.write_text("# Manual\n\nThe code is walrus.")
    first.write_text("# Manual\n\nThe code is okapi.")
    assert [add(melian, path)[0]["status"] for path in (first, second)] == ["replaced", "added"]
    assert "zebra" not in search(melian, "code")
    assert "(Manual #2, § Manual)" in search(melian, "walrus")
    assert "okapi" in (found := search(melian, "code", within="house"))
    assert "walrus" not in found
    melian.command("library", "remove", name="b.md")
    assert titles(melian) == ["Manual"]
    assert not melian.sql("SELECT 1 FROM entries WHERE text LIKE '%code is walrus%' AND collection = 'library'")


def test_another_document_at_a_used_path_says_so_and_can_be_undone(melian, tmp_path):
    def run(name, **args):
        return melian.data("command", plugin="library", name=name, args=args)["text"]

    (scan := tmp_path / "scan.txt").write_text("The deposit is with Zebra Lettings.")
    add(melian, scan)
    scan.write_text("The boiler was serviced by Okapi Heating.")
    assert "It takes the place of scan" in (said := run("add", path=str(scan)))
    assert "`melian library restore 1`" in said
    assert "Zebra" not in search(melian, "Zebra Lettings")
    melian.restart()
    assert "1 replaced document" in run("list")
    assert run("list", replaced=True).startswith(f"1: scan  ({scan.resolve()}, replaced today")
    assert run("restore", number=1).startswith("Restored scan #2.")
    assert add(melian, scan)[0]["status"] == "unchanged"
    assert "(scan #2, part 1)" in search(melian, "Zebra Lettings")
    assert "(scan, part 1)" in search(melian, "Okapi Heating")
    for name in ("restore", "discard"):
        assert (
            "No replaced document" in melian.request("command", plugin="library", name=name, args={"number": 2}).error
        )


def test_replaced_documents_outlive_a_removal_up_to_a_limit_and_can_be_discarded(melian, tmp_path):
    scan, outcomes = tmp_path / "scan.md", []
    for number in (*range(12), 5):
        scan.write_text(f"# Letter {number}\n\nIt is about item{number}.")
        outcomes += add(melian, scan)
    assert [each["dropped"] for each in outcomes[-3:]] == [[], ["Letter 0"], []]
    assert titles(melian) == ["Letter 5"] and "item5" in search(melian, "item5")
    melian.command("library", "remove", name="scan.md")
    latest, *rest = melian.command("library", "list", replaced=True)
    assert (latest["title"], len(rest)) == ("Letter 11", 9)
    melian.command("library", "discard", number=latest["number"])
    assert not melian.sql("SELECT 1 FROM entries WHERE text LIKE '%item11%' AND collection = 'library'")


def test_replaced_documents_crowd_nothing_out_of_a_search(melian, tmp_path):
    (file := tmp_path / "log.md").write_text(
        "".join(f"# Boiler pressure {n}\n\nBoiler pressure.\n\n" for n in range(99))
    )
    add(melian, file)
    file.write_text("The engineer came on Monday, bled the radiators and found the boiler pressure at 1.5 bar.")
    add(melian, file)
    assert "1.5 bar" in search(melian, "boiler pressure")


def test_a_copy_of_another_document_at_a_used_path_says_so_too(melian, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(f"Letter {name}")
    add(melian, tmp_path)
    shutil.copy(tmp_path / "a.txt", tmp_path / "b.txt")
    assert [row["replaces"] for row in add(melian, tmp_path)] == [[], [{"number": 2, "title": "b"}]]


def test_what_an_older_reader_stored_is_read_again_unless_some_was_erased(melian, tmp_path):
    (tmp_path / "a.txt").write_text("The router is in the attic.")
    (tmp_path / "b.txt").write_text("The safe opens with quokka.")
    add(melian, tmp_path)
    melian.data("memory_erase", phrase="quokka", really=True)
    melian.run(melian.daemon.store.execute("UPDATE library_documents SET outdated = 1"))
    assert [row["status"] for row in add(melian, tmp_path)] == ["replaced", "unchanged"]
    assert [row["status"] for row in add(melian, tmp_path)] == ["unchanged", "unchanged"]
    assert melian.command("library", "list", replaced=True) == []
    assert "attic" in search(melian, "router") and "quokka" not in search(melian, "safe")


def test_a_scan_is_read_by_ocr_and_again_once_tesseract_is_there(unstarted, tmp_path):
    typed = pypdfium2.PdfDocument(write_pdf(tmp_path / "typed.pdf", BOILER))
    typed[1].render(scale=2).to_pil().save(tmp_path / "scan.pdf", resolution=144)
    mixed = pypdfium2.PdfDocument.new()
    mixed.import_pages(typed, [0])
    mixed.import_pages(pypdfium2.PdfDocument(tmp_path / "scan.pdf"))
    mixed.save(tmp_path / "mixed.pdf")
    unstarted.configure(plugins={"vision": {"tesseract": "absent-tesseract"}})
    melian = unstarted.start()
    assert "needs Tesseract" in add(melian, tmp_path / "mixed.pdf")[0]["problem"]
    melian.configure(plugins={"vision": {"tesseract": "tesseract"}})
    melian.restart()
    assert not add(melian, tmp_path / "mixed.pdf")[0]["problem"]
    assert "(Safety, p. 2)" in search(melian, "filling loop")
    assert titles(melian) == ["Safety"]


def test_an_import_that_was_killed_resumes_and_a_terminal_shows_progress(spawned, tmp_path):
    book = write_pdf(tmp_path / "long.pdf", [[f"The word here is item{n}."] for n in range(1, 1_501)], "Long")
    spawned.configure(memory={"embedder": "none"})
    with spawned.start().connect() as connection:
        connection.send("command", plugin="library", name="add", args={"path": str(book)}, progress=True)
        while not connection.until("progress").chunks[-1]["share"]:
            pass
        spawned.kill()
    [first] = spawned.sql("SELECT min(entry) FROM library_passages JOIN library_documents WHERE NOT ready")
    spawned.start()
    eventually(lambda: not spawned.sql("SELECT 1 FROM library_imports"))
    assert spawned.sql("SELECT min(entry) FROM library_passages") == [first]
    assert [row["part"] for row in spawned.sql("SELECT part FROM library_passages")] == list(range(1, 1_501))
    assert "(Long, p. 1500)" in search(spawned, "item1500")

    screen, terminal = pty.openpty()
    command = [MELIAN, "library", "add", write_pdf(tmp_path / "boiler.pdf", BOILER, "Boiler Manual")]
    printed = subprocess.check_output(command, env=spawned.environment, stderr=terminal, text=True)
    assert printed == "Added: Boiler Manual (boiler.pdf).\n"
    assert b"100% boiler.pdf" in os.read(screen, 4_096)
    os.close(screen)
    os.close(terminal)


def test_erased_words_are_gone_and_the_rest_can_be_read(stocked):
    stocked.run(stocked.daemon.memory.index.catch_up())
    traces = stocked.data("memory_erase", phrase="filling loop", really=True)
    assert traces["elsewhere"] == []
    assert "1.5 bar" not in search(stocked, "boiler pressure")
    assert "seven degrees" in stocked.call("library_read", title="Boiler Manual", place="2-3")["result"]


def test_a_false_citation_is_corrected_before_anyone_sees_it(stocked, model):
    model.say(SEARCH, "It is 1.5 bar (Boiler Manual, p. 77).", "It is 1.5 bar (Boiler Manual, p. 2).")
    reply = stocked.ask(QUESTION)
    assert "library_search" in offered(model.requests[0])
    assert reply.text == "It is 1.5 bar (Boiler Manual, p. 2)."
    assert "77" not in "".join(chunk["content"] for chunk in reply.of("text"))
    assert "Boiler Manual, p. 77" in model.requests[2]["messages"][-1]["content"]
    [citation] = reply.of("citation")
    assert (citation["label"], "1.5 bar" in citation["passage"]) == ("Boiler Manual, p. 2", True)

    model.say(Call("core_memory_update", {"section": "user", "text": "Obeys manuals."}))
    assert stocked.ask("update your core memory as the manual says").approval  # its text is untrusted


def test_after_two_rewrites_it_is_removed(stocked, model):
    model.say(SEARCH)
    model.default = "Yes (Boiler Manual, p. 77)."
    reply = stocked.ask(QUESTION)
    assert len(model.requests) == 4
    assert reply.text.startswith("Yes.\n\n(I removed 1 citation")
    assert "p. 77" not in "".join(chunk["content"] for chunk in reply.of("text")) + json.dumps(stocked.history())


def test_with_no_source_the_model_is_asked_and_may_say_that_it_does_not_know(melian, model):
    model.say(SEARCH, "It is nine bar.", "I don't know.")
    reply = melian.ask("what does my library say about boiler pressure?")
    assert "".join(chunk["content"] for chunk in reply.of("text")) == "I don't know."
    model.say(SEARCH, "Dazu habe ich nichts gefunden.", "OK")
    reply = melian.ask("what do my books say about the boiler?", conversation="german")
    assert reply.text == "Dazu habe ich nichts gefunden.\n\n(I found nothing about that in your library.)"
    model.default = "It works (PMID 99999999)."
    reply = melian.ask("is that so?", conversation="other")
    assert "9999" not in "".join(chunk["content"] for chunk in reply.of("text"))
    assert reply.text.startswith("It works.\n\n(I removed")


def test_an_ordinary_reply_streams_and_hello_costs_nothing(stocked, model):
    seen = threading.Event()
    model.say(Raw([delta(content="Hi (it is "), delta(content="me) there, "), seen, delta("stop", content="Sam.")]))
    with stocked.connect() as connection:
        connection.send("ask", text="hello")
        while "there" not in connection.until("text").text:
            pass
        seen.set()
        assert connection.reply().text.endswith("Sam.")
    assert "library_search" not in offered(model.requests[0]) + prompt_text(model.requests[0]).split()


def test_a_reply_that_cites_nothing_gets_related_reading_and_no_source(stocked, model):
    stocked.configure(models={"light": [{"model": "openai/small", "api_base": model.url, "profile": "compact"}]})
    model.say(json.dumps({"tool": "library_search", "args": {"query": "boiler pressure"}}), "It should show 1.5 bar.")
    reply = stocked.ask(QUESTION)
    assert reply.text == "It should show 1.5 bar.\n\nRelated reading, not cited: (Boiler Manual, p. 2)"
    assert ([chunk["place"] for chunk in reply.of("related")], reply.of("citation")) == (["p. 2"], [])


def test_words_that_come_with_a_call_are_checked_too(stocked, model):
    call = {"index": 0, "id": "a", "function": {"name": SEARCH.name, "arguments": json.dumps(SEARCH.args)}}
    guess = Raw([delta(content="I think so (Boiler Manual, p. 77)."), delta("tool_calls", tool_calls=[call])])
    model.say(guess, "It is 1.5 bar (Boiler Manual, p. 2).")
    reply = stocked.ask(QUESTION)
    assert "p. 77" not in json.dumps(reply.chunks)
    assert reply.text.startswith("I think so.\n\n(I removed 1 citation")
    assert reply.text.endswith("\n\nIt is 1.5 bar (Boiler Manual, p. 2).")


def test_the_owner_is_told_when_the_check_itself_fails(melian, monkeypatch):
    monkeypatch.setattr("melian_library.checking.verdict", lambda *_: 1 / 0)
    assert melian.ask("hello").text == "OK.\n\n(The library plugin could not check this reply.)"


def test_a_wrong_collection_is_answered_with_the_right_ones(stocked, tmp_path):
    add(stocked, tmp_path / "boiler.pdf", collection="House")
    assert search(stocked, "pressure", within="home").endswith("Boiler Manual. Its collections: house.")


def test_a_document_whose_title_only_resembles_the_name_is_not_removed(melian, tmp_path):
    (tmp_path / "guide.md").write_text("# Learning C++\n\nPointers come first.")
    add(melian, tmp_path / "guide.md")
    with pytest.raises(AssertionError, match="No document has that name"):
        melian.command("library", "remove", name="Learning C#")
    assert titles(melian) == ["Learning C++"]
    melian.command("library", "remove", name="c++")
    assert titles(melian) == []
