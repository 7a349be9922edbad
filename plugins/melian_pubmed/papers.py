"""PubMed's records and PubMed Central's full texts, read from their XML."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from melian.sdk import Source
from melian.sdk.readers.blocks import Cell, Run, Style, aligned, span, table, written

EVIDENCE = {
    "systematic review": r"systematic review",
    "meta-analysis": r"(?:network )?meta-analysis",
    "randomised trial": r"randomized controlled trial.*",
    "trial": r"(?!.*protocol).*\btrial\b.*",
    "review": r"(?:scoping )?review",
    "guideline": r"(?:practice )?guideline",
    "case report": r"case reports",
}
"""Strongest first, each with the publication types that mean it."""
_AUTHORS_NAMED = 3
_DEEPEST = 100
_STYLES = {"sup": Style.RAISED, "sub": Style.LOWERED, "strike": Style.STRUCK}
_SCRIPTS = {("msup", 1): Style.RAISED, ("msub", 1): Style.LOWERED}
_SCRIPTS |= {("msubsup", 1): Style.LOWERED, ("msubsup", 2): Style.RAISED}
_APART = ("p", "break", "list-item", "label", "title", "td", "th")


@dataclass(frozen=True)
class Paper:
    pmid: str
    title: str
    authors: str
    journal: str
    year: str
    evidence: str
    retracted: bool
    abstract: list[str]
    doi: str
    pmc: str

    @property
    def rank(self) -> tuple[bool, int]:
        return self.retracted, [*EVIDENCE, ""].index(self.evidence)

    @property
    def heading(self) -> str:
        published = f"{self.journal} {self.year}".strip()
        facts = [self.evidence, self.authors, published, self.doi and f"doi:{self.doi}", self.pmc]
        return f"PMID {self.pmid}: {'RETRACTED. ' * self.retracted}{self.title} [{'; '.join(filter(None, facts))}]"

    def source(self, shown: str) -> Source:
        return Source(self.title, f"PMID {self.pmid}", shown, f"https://pubmed.ncbi.nlm.nih.gov/{self.pmid}/")


def papers(root: Element) -> list[Paper]:
    found = [_paper(record) for record in root if record.tag in ("PubmedArticle", "PubmedBookArticle")]
    return [paper for paper in found if paper.pmid.isdecimal()]


def sections(root: Element) -> list[tuple[str, str]]:
    """Titles and texts. There are none where the publisher withholds the body."""
    if (body := root.find("article/body")) is None:
        return []
    found = [("", _paragraphs(each for each in body if each.tag != "sec"))]
    found += [
        (_text(part.find("title")), _paragraphs(each for each in part if each.tag != "title"))
        for part in body.findall("sec")
    ]
    return [(title, text) for title, text in found if text]


def _paper(record: Element) -> Paper:
    # Only the record's own parts are searched: its references have ids and titles too.
    own = next((part for tag in ("MedlineCitation", "BookDocument") if (part := record.find(tag)) is not None), record)
    ids = {each.get("IdType"): _text(each) for each in record.findall("*/ArticleIdList/ArticleId")}
    types = [_text(each).lower() for each in own.iter("PublicationType")]
    names = [_text(each.find("LastName")) or _text(each.find("CollectiveName")) for each in own.iter("Author")]
    year = re.search(r"\d{4}", _text(own.find(".//PubDate")))
    book = _text(own.find(".//BookTitle"))
    return Paper(
        pmid=_text(own.find("PMID")),
        title=_text(own.find(".//ArticleTitle")) or book,
        authors=", ".join(filter(None, names[:_AUTHORS_NAMED])) + " et al." * (len(names) > _AUTHORS_NAMED),
        journal=_text(own.find(".//ISOAbbreviation")) or _text(own.find(".//Journal/Title")) or book,
        year=year[0] if year else "",
        evidence=next((name for name, kinds in EVIDENCE.items() if any(re.fullmatch(kinds, t) for t in types)), ""),
        retracted="retracted publication" in types,
        abstract=[_labelled(part) for part in own.findall(".//Abstract/AbstractText")] or ["It has no abstract."],
        doi=ids.get("doi", ""),
        pmc=ids.get("pmc", ""),
    )


def _labelled(part: Element) -> str:
    return f"{part.get('Label')}: {_text(part)}" if part.get("Label") else _text(part)


def _lines(elements: Iterable[Element], depth: int = 0) -> Iterator[str]:
    """Subheadings, paragraphs and table rows, in order. A table may stand within a paragraph."""
    for each in elements if depth < _DEEPEST else ():
        if each.tag == "table":
            rows = [[_cell(cell) for cell in row] for row in each.iter("tr")]
            yield from (block.text for block in table(aligned(rows)))
        elif each.tag in ("title", "p"):
            yield " ".join(written(_runs(each, without="table-wrap")).split())
            yield from _lines(each.findall(".//table-wrap"), depth + 1)
        else:
            yield from _lines(each, depth + 1)


def _paragraphs(elements: Iterable[Element]) -> str:
    return "\n".join(filter(None, _lines(elements)))


def _cell(cell: Element) -> Cell:
    return Cell(_text(cell), span(cell.get("colspan")), span(cell.get("rowspan")))


def _text(element: Element | None) -> str:
    return "" if element is None else " ".join(written(_runs(element)).split())


def _runs(element: Element, style: Style = Style.PLAIN, without: str = "", depth: int = 0) -> Iterator[Run]:
    tag = element.tag.rpartition("}")[2]  # MathML has a namespace
    style |= _STYLES.get(tag, Style.PLAIN)
    gap = " " * (tag in _APART)
    yield gap + (element.text or ""), style
    for place, child in enumerate(element if depth < _DEEPEST else ()):
        if child.tag != without:
            script = _SCRIPTS.get((tag, place), Style.PLAIN)
            yield "/" * ((tag, place) == ("mfrac", 1)), style
            yield from _runs(child, style | script, without, depth + 1)
        yield child.tail or "", style
    yield gap, style
