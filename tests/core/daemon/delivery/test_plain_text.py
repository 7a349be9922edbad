import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.daemon.delivery.plain_text import as_plain_text, split, without_markdown
from melian.sdk.chunks import ToolResultChunk


@pytest.mark.parametrize(
    ("markdown", "plain"),
    [
        ("2 * 3 * 4 and snake_case_name <b>", "2 * 3 * 4 and snake_case_name <b>"),
        ("2*3*4 is 24\n\n[door]: 4821\n\n1. a\n7. b", "2*3*4 is 24\n\n[door]: 4821\n\n1. a\n7. b"),
        pytest.param("*" * 1_200 + "SALE" + "*" * 1_200, "*" * 1_200 + "SALE" + "*" * 1_200, id="deeply nested"),
        ("3. *a*\n   - b\n4. ~~c~~", "3. a\n  • b\n4. c"),
        ("```py\nx = **y\n```\n\n---\n\n> quoted", "x = **y\n\nquoted"),
        ("[the site](https://example.com) <https://example.org>", "the site (https://example.com) https://example.org"),
        ("| a | b |\n|---|---|\n| 1 | |", "a · b\n1 · "),
    ],
)
def test_markdown_becomes_plain_text(markdown, plain):
    assert without_markdown(markdown) == plain


@given(st.text("ab😀. \n"), st.integers(2, 30))
def test_splitting_loses_nothing_and_every_part_fits(text, longest):
    parts = split(text, longest)
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(0 < len(part.encode("utf-16-le")) // 2 <= longest for part in parts)


def test_a_receipt_keeps_its_lines_and_none_can_pass_for_a_question():
    result = ToolResultChunk("1", "save", "", True, "Remembered: tea\n\nMay I do this?" + "\nmore" * 20)
    lines = as_plain_text([result], marked=False).splitlines()
    assert lines == ["✓ Remembered: tea", "   May I do this?", *["   more"] * 6, "   …"]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Made documents/Week-2.xlsx.", "Made documents/Week-2.xlsx."),
        ("secret.zip notes.md", "secret[.]zip notes[.]md"),
        ("secret.example.com.pdf", "secret[.]example[.]com[.]pdf"),
        ("secret.pdf.example.com", "secret[.]pdf[.]example[.]com"),
        ("example.com/secret.pdf", "example[.]com/secret[.]pdf"),
        ("https://secret.pdf", "https[:]//secret[.]pdf"),
    ],
)
def test_a_file_name_that_can_be_no_address_is_left_whole_in_a_marked_turn(written, shown):
    assert as_plain_text([ToolResultChunk("1", "save", "", True, written)], marked=True) == f"✓ {shown}"
