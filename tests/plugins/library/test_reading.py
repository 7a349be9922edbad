import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.sdk.readers import html, plain
from melian.sdk.readers.blocks import Block
from melian.sdk.text import estimate_tokens
from melian_library import pdf
from melian_library.passages import PASSAGE_TOKENS, Packer
from tests.plugins.library.files import write_pdf


def test_a_pdf_loses_its_running_heads_and_keeps_its_words(tmp_path):
    pages = [
        ["# The Hive", "Bees need a well-kept home with good venti-", "lation, and a well-", "kept garden."],
        ["Check the frames in May.", "@ Swarms", "A swarm is calm."],
        ["It settles on a branch."],
    ]
    whole, *parts = pdf.read(write_pdf(tmp_path / "bees.pdf", pages, head="Beekeeping, second edition"))
    assert whole == {"title": "The Hive", "pages": 3, "parts": 3}
    assert [part["passages"] for part in parts] == [
        [("The Hive", "Bees need a well-kept home with good ventilation, and a well-kept garden.")],
        [("The Hive", "Check the frames in May."), ("Swarms", "A swarm is calm.")],
        [("Swarms", "It settles on a branch.")],
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("read", "text"),
    [
        (plain.read, "Crème\n=====\n\nIt’s brûlée,\nfor €4.\n"),
        (plain.read_markdown, "---\ntitle: Café\n---\n# Crème\n\nIt’s *brûlée*,\nfor €4.\n"),
        (html.read, "<meta charset=iso-8859-1><h1>Crème</h1>\n<script>x</script><p>It’s <b>brûlée</b>,\nfor €4."),
    ],
)
def test_text_reads_alike_however_it_was_saved(read, text, encoding):
    title, blocks = read(text.replace("\n", "\r\n").encode(encoding))
    assert (title, blocks) == read(text.encode())
    assert [(" ".join(words.split()), is_heading) for words, is_heading, _ in blocks if words] == [
        ("Crème", True),
        ("It’s brûlée, for €4.", False),
    ]


def test_html_follows_its_declared_encoding_and_keeps_a_row_together():
    page = "<meta charset=koi8-r><table><tr><td>чай</td><td>5</td></tr></table>" + "<div>" * 5_000 + "deep"
    assert html.read(page.encode("koi8-r"))[1] == [Block("чай | 5"), Block("deep")]


@given(st.lists(st.tuples(st.text("ab. \n語", max_size=40), st.integers(1, 90), st.booleans()), max_size=8))
def test_packing_loses_no_letter_and_makes_no_passage_too_long(parts):
    blocks = [Block(text * times, is_heading) for text, times, is_heading in parts]
    passages = Packer().pack(blocks)
    assert all(estimate_tokens(passage.text) <= PASSAGE_TOKENS for passage in passages)
    body = iter("".join(passage.text for passage in passages))
    assert all(letter in body for block in blocks if not block.is_heading for letter in "".join(block.text.split()))
    everything = "".join("".join(map("".join, passages)).split())
    assert all("".join(text.split()) in everything for text, heading, _ in blocks if heading and len(text) < 100)
