import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from melian.agent.stream_buffer import StreamBuffer
from melian.sdk import Draft, Retrieved, Source, TextChunk
from melian_library import patterns
from melian_library.checking import verdict

BOOK = "The Boiler Owner's Manual"
LIBRARY = [BOOK, "Garden Notes", "Bread", "An Introduction to R"]
SOURCES = [
    Source(BOOK, "p. 12", "4.2 Water pressure\nKeep it at 1.5 bar. See page 30 and https://example.com/valves."),
    Source(BOOK, "p. 13", "4.2 Water pressure\nTop it up, as others advise (Plumbing Today, p. 7)."),
    Source("Garden Notes", "§ Watering in summer", "Watering in summer\nAt dawn."),
    Source("An Introduction to R", "p. 5", "Vectors\nUse c()."),
]
PAPER = Source("A trial (phase 2)", "PMID 12345678", "DOI: 10.1016/S0140-6736(20)1. PMC7654321", "")
FOUND = [Retrieved("library_search", True, "", SOURCES), Retrieved("pubmed_detail", True, "", [PAPER])]
NOTHING = [Retrieved("library_search", True, "The library has no source for this.")]
NOTICE = "\n\n(I removed 1 citation that I could not match to anything I looked up.)"
TRUE = {
    f"({BOOK}, p. 12)": ["p. 12"],
    "(Boiler Manual, p.12)": ["p. 12"],
    "(*The Boiler Owner’s Manual*, page 13)": ["p. 13"],
    '[Source: "Boiler Owner\'s Manual," pp. 12–13]': ["p. 12", "p. 13"],
    "(see Boiler Manual, pp. 12, 13)": ["p. 12", "p. 13"],
    "(Boiler Manual, p. 12; p. 13)": ["p. 12", "p. 13"],
    "(Boiler Manual, p. 12, Intro to R, p. 5)": ["p. 12", "p. 5"],
    "(Boiler Manual, Section 4.2, p. 12)": ["p. 12"],
    "(Boiler Manual, §4.2)": ["p. 12", "p. 13"],
    "(Garden Notes, § Watering in summer)": ["§ Watering in summer"],
    '(Garden Notes, section "Watering")': ["§ Watering in summer"],
    "(Garden Notes, Watering in summer; PMID: 12345678)": ["§ Watering in summer", "PMID 12345678"],
    "(p. 12)": ["p. 12"],
    "(as described in the Boiler Manual, p. 12)": ["p. 12"],
    "(page 12 of the Boiler Manual)": ["p. 12"],
    "(p. 12, Water Pressure)": ["p. 12"],
    "(page 13 of Chapter Four)": ["p. 13"],
    "(ibid., p. 13)": ["p. 13"],
    "(as the manual explains on page 13)": ["p. 13"],
    "[the trial](https://pubmed.ncbi.nlm.nih.gov/12345678/)": ["PMID 12345678"],
    "(doi:10.1016/s0140-6736(20)1)": ["PMID 12345678"],
    "https://pmc.ncbi.nlm.nih.gov/articles/PMC7654321/": ["PMID 12345678"],
    "<https://example.com/valves>": ["p. 12"],
}
FALSE = [
    f"({BOOK}, p. 99)",
    "(Boiler Manual, pp. 12-99)",
    "(Boiler Manual, pp. 12, 99)",
    "(Boiler Manual, pp. 12\u201199)",
    "(Boiler Manual, pages 12 through 99)",
    "(Boiler Manual, p. 5)",
    "(Boiler Manual, p. 1)",
    "(see *Boiler Manual*, Page 99)",
    "(Bread, p. 12)",
    "(The Invented Book (2nd ed.), p. 12)",
    "[Invented Book p. 12]",
    "(Garden Notes, p. 99)",
    "(Garden Notes, § Pruning)",
    "(Garden Notes, Pruning)",
    "(Invented Book, Chapter 99)",
    "(p. 99)",
    "(as described in Boiler Manual, p. 99)",
    "(PMID 99999999)",
    "(PMID: 1234567)",
    "[**PMID** 99999999]",
    "(PMC9999999)",
    "(doi: 10.1000/99)",
    "(https://doi.org/10.1000/99)",
    "([PMID 99999999](https://pubmed.ncbi.nlm.nih.gov/99999999/))",
    "<https://example.com/99>",
]


def checked(text, results=FOUND, request="what pressure?", **more):
    return verdict(Draft(request, text, results, **more), LIBRARY)


@pytest.mark.parametrize("citation", TRUE)
def test_a_true_citation_stands_and_gets_its_passage(citation):
    found = checked(text := f"Yes {citation}.")
    assert (found.text, found.rewrite) == (text, "")
    assert [each.place for each in found.citations] == TRUE[citation]
    assert all(each.label in text and each.passage for each in found.citations)


@pytest.mark.parametrize("citation", FALSE)
def test_a_false_citation_is_removed_with_a_notice(citation):
    found = checked(f"Yes {citation}.")
    assert found.text.startswith("Yes.\n\n(I removed ")
    assert found.rewrite
    assert not found.citations


@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize("citation", FALSE)
def test_no_figure_of_a_false_citation_is_streamed(citation, size):
    shown, text = [], f"Yes {citation}."
    buffer = StreamBuffer(shown.append, re.compile(f"{patterns.IDENTIFIERS}|{patterns.hold_after(FOUND)}"))
    for start in range(0, len(text), size):
        buffer.relay(TextChunk(text[start : start + size]))
    assert "".join(chunk.content for chunk in shown) == "Yes "


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("Yes (Bread, p. 9; Boiler Manual, p. 12).", "Yes (Boiler Manual, p. 12)."),
        ("Yes (Boiler Manual, p. 12; Bread, p. 9).", "Yes (Boiler Manual, p. 12)."),
        ("Yes (PMIDs 12345678, 99999999).", "Yes (PMIDs 12345678)."),
        ("According to *Invented Book* (p. 12), yes.", "According to *Invented Book*, yes."),
        ("Yes.\nSource: Invented Book, p. 12", "Yes.\nSource: [citation removed]"),
        ("Yes.\n- Garden Notes, § Pruning", "Yes.\n- [citation removed]"),
        ("| PMID |\n|---|\n| 99999999 |", "| PMID |\n|---|\n| [citation removed] |"),
        ("It is on page 12 of the Invented Book.", "It is on [citation removed] of the Invented Book."),
        ("Yes (p. 12, Invented Book).", "Yes (Invented Book)."),
        ("“Yes” — Invented Book, p. 12", "“Yes” — Invented Book, [citation removed]"),
        ("Read [this guide](https://example.com/99).", "Read this guide."),
        ("An Introduction to R says so on page 12.", "An Introduction to R says so on [citation removed]."),
    ],
)
def test_only_the_false_part_goes(written, mended):
    assert checked(written).text == mended + NOTICE


@pytest.mark.parametrize(
    "text",
    [
        "It fell (p < 0.05, n = 12), (p 0.03) and (p.05%) with (p53, p21).",
        "Buy things (bread, milk) in town (Paris, France) or code (R, Python).",
        "Call f(Bread, Section) or `cite(Bread, p. 9)`.\n```\n(Bread, p. 9) PMID 99999999\n```",
        "I used your file (Garden Notes, which you added in May).",
        "They quote another (Plumbing Today, p. 7), and send you to page 30.",
        "- [x] done at 5 p.m. 10 times, 10.5/20 of them (about 3 pages)",
    ],
)
def test_ordinary_brackets_and_code_are_left_alone(text):
    assert checked(text, final=False) is None


def test_chat_about_a_book_is_no_citation_but_an_unread_document_of_the_library_is():
    assert checked("Cite it as (Orwell, 1949, p. 12), from https://example.com/apa.", []) is None
    assert checked("Yes (Garden Notes, p. 12).", []).text == "Yes." + NOTICE
    assert checked("Yes (Invented, p. 12).", [], "what do my books say?").text == "Yes." + NOTICE


def test_an_error_or_an_echo_is_no_evidence():
    text, asked = "Yes (PMID 99999999).", '{"query": "99999999"}'
    failed, echoed = Retrieved("a", False, "No PMID 99999999"), Retrieved("a", True, "No PMID 99999999", asked=asked)
    assert [checked(text, [result]).text for result in (failed, echoed)] == ["Yes." + NOTICE] * 2
    assert checked(text, [Retrieved("a", True, "It cites PMID 99999999"), echoed]) is None
    assert checked(text, [], "what is pmid 99999999?") is None


def test_a_link_from_a_web_search_and_a_page_that_another_tool_read_stand():
    web = Retrieved("web_search", True, "1. Boilers\nhttps://www.example.org/boilers/", asked='{"query": "boilers"}')
    read = Retrieved("ocr_image", True, "[Page 2 of 3]\nRent", asked='{"path": "lease.pdf"}')
    assert checked("See https://example.org/boilers and (lease.pdf, p. 2).", [*NOTHING, web, read]) is None


def test_with_no_source_only_an_admission_passes():
    doubted = checked("It is 2 bar.", NOTHING)
    assert doubted.text == "It is 2 bar.\n\n(I found nothing about that in your library.)"
    assert "do not know" in doubted.doubt and not doubted.rewrite
    assert checked("I couldn't find that in your books.", NOTHING) is None
    assert checked("Call an ambulance.", [Retrieved("library_search", True, "", demanded=True)]) is None


@given(
    st.lists(st.sampled_from([*TRUE, *FALSE, "and", "Yes.", "\n", "(so it is)", "語"]), max_size=8),
    st.text("()[]`;, p.1§\0", max_size=12),
)
def test_whatever_is_written_a_mended_reply_passes_the_check(parts, noise):
    text = " ".join(parts)
    mended = ((found := checked(text, final=False)) and found.text) or text
    assert "99" not in mended
    assert all(part in mended for part in parts if part in TRUE)
    assert not ((again := checked(mended, final=False)) and again.rewrite)
    assert "PMID 99" not in checked(f"{noise}\n\nPMID 99999999".replace("```", "")).text
