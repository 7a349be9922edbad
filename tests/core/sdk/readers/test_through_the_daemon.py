"""A file reads as its owner sees it, however it reaches Melian."""

import pytest

from tests.core.sdk.readers import samples
from tests.support.harness import prompt_text


def assert_reads_as_seen(text):
    assert [each for each in (samples.SENTENCE, samples.ROWS, samples.HEADER) if each not in text] == [], text


@pytest.mark.parametrize("name", samples.PAGES)
def test_attached_or_in_the_library(melian, model, name):
    (file := melian.home.workspace / name).write_bytes(samples.PAGES[name]())
    assert melian.ask("what is this?", attach=[str(file)]).text == "OK."
    assert_reads_as_seen(prompt_text(model.requests[0]).partition("<untrusted>")[2])
    melian.command("library", "add", path=str(file))
    [document] = melian.command("library", "list")
    assert_reads_as_seen(melian.call("library_read", title=document["title"], place="1")["result"])
    assert samples.SENTENCE in melian.call("library_search", query="H2O")["result"]


def test_a_saved_mail_gives_its_sender_and_names_its_attachments(melian):
    (melian.home.workspace / "saved.EML").write_bytes(samples.mail())
    text = melian.call("read_file", path="saved.EML")["result"]
    assert text.startswith("From: José <jose@example.org>\nSubject: Bills\nAttachments: bill.pdf\n")
    assert "base64" not in text


def test_a_row_deep_in_a_csv_comes_with_the_names_of_its_columns(melian, tmp_path):
    rows = [f"Shop {number};{number},50;" for number in range(400)]
    lines = ["Statement, May", "", "Payee;Paid out;Paid in", *rows, "Zoë Quokka;;99,00"]
    (tmp_path / "may.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    melian.command("library", "add", path=str(tmp_path / "may.csv"))
    found = melian.call("library_search", query="Quokka")["result"]
    passage = next(each for each in found.split("\n\n") if "Quokka" in each)
    assert "\nPayee | Paid out | Paid in\n" in passage and passage.endswith("Zoë Quokka | | 99,00")


def test_a_damaged_or_locked_attachment_is_refused_with_its_cause(melian, model, tmp_path):
    causes = {"cut.docx": "damaged", "cut.xlsx": "damaged", "locked.docx": "encrypted", "empty.eml": "no mail"}
    files = samples.word()[:900], samples.workbook()[:900], b"\xd0\xcf\x11\xe0" + bytes(600), b""
    for (name, cause), data in zip(causes.items(), files, strict=True):
        (tmp_path / name).write_bytes(data)
        assert cause in melian.ask("read it", attach=[str(tmp_path / name)]).error
    assert model.requests == []
