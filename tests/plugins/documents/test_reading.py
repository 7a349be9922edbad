"""The plugin's own parsers."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from melian.sdk import ToolError
from melian_documents.blocks import Run, Table, Text, words, wrapped
from melian_documents.content import Reader
from melian_documents.leaks import find_leaks, stays_inside
from melian_documents.values import as_number

PIECES = [
    "|",
    "-|-\n",
    "\n",
    "- ",
    "1. ",
    "> ",
    "# ",
    "*",
    "**",
    "`",
    "```chart bar\n",
    "```",
    "a,1\n",
    "[a](b)",
    "&#1;",
]


def read(markdown):
    return Reader(None, []).blocks(markdown)


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join))
def test_any_text_is_refused_or_gives_square_tables_and_text_that_xml_can_hold(markdown):
    try:
        blocks = read(markdown.replace("![", ""))
    except ToolError:
        return
    for block in blocks:
        rows = block.rows if isinstance(block, Table) else [[block.runs if isinstance(block, Text) else ()]]
        assert len(set(map(len, rows))) == 1
        etree.Element("a").text = "".join(words(cell) for row in rows for cell in row)  # raises if it cannot


@given(st.lists(st.builds(Run, st.text(), st.booleans()), max_size=4), st.integers(1, 80))
def test_breaking_into_lines_keeps_every_letter(runs, room):
    assert "".join(map(words, wrapped(runs, room))) == words(runs)


@given(st.from_regex(r"-?[0-9]{1,18}(\.[0-9]{1,6})?", fullmatch=True))
def test_a_number_is_shown_as_it_was_written(text):
    if number := as_number(text):
        assert Decimal(repr(number[0])) == Decimal(text)
        assert f"{number[0]:.{len(number[1].partition('.')[2])}f}" == text


@pytest.mark.parametrize(
    "formula",
    [
        '=WEBSERVICE("ht"&"tp"&A1)',
        '=IF(1,hyperlink (A1,"x"))',
        "=_xlfn.IMAGE(A1)",
        "=IMPORTXML(A1,A2)",
        "=INDIRECT(A1)",
        '="_x0022_&WEBSERVICE(A1)&_x0022_"',
        "=[1]Sheet1!A1",
        "='//a.example/[b.xlsx]c'!A1",
        "='a.xlsx'!total",
        "=cmd|'/c calc'!A0",
        "=IF(1,WEBSERVICE)(A1)",
        "='a\"b'!A1&WEBSERVICE(A1)&'c\"d'!A1",
    ],
)
def test_a_formula_that_may_reach_outside_is_found(formula):
    assert not stays_inside(formula)


def test_everyday_formulas_and_prose_are_no_way_out():
    table = "|a|\n|-|\n|`=IF(SUM($B$2:B9)>=5%,\"a (b)\",'Costs (2027)'!A1)`|\n|=WEBSERVICE(A1)|"
    assert (
        find_leaks(read(f"{table}\n\nMail a.b@mail.example.com re main.py, e.g. 1.5/2 [x](../a)"), formulas=True) == []
    )


@pytest.mark.parametrize(
    "markdown",
    [
        "[a](https://x.example/s)",
        "[a][1]\n\n[1]: https://x.example/s",
        "https&#58;//x.**example**/s",
        "# x.example/s",
        "|a|\n|-|\n|b|secret.x.example|",
        "```\nhttps://x.example/s\n```",
        "```chart bar\na,b\nhttps://x.example/s,1\n```",
    ],
)
def test_an_address_is_found_wherever_it_stands(markdown):
    assert "x.example" in find_leaks(read(markdown), formulas=False)[0]
