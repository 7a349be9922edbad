"""Finds PMIDs, PMC ids, DOIs and links, and checks them against what the turn retrieved."""

import re
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import unquote

from melian.sdk import Draft, Source
from melian_library.claims import Claim
from melian_library.patterns import looked_up

_TAIL = r"(?:[^\s<>\"`()\[\]]|\([^\s<>\"`()]{0,200}\))+"
_ANY = re.compile(
    rf"""(?P<link>(?:\bhttps?://|\bwww\.|\b(?:pubmed\.|pmc\.)?ncbi\.nlm\.nih\.gov/|\bdoi\.org/){_TAIL})
    |(?:\bdoi:?\ ?)?(?P<doi>\b10\.\d{{4,9}}/(?!\d+\.\d+\b(?![.-]\w)){_TAIL})
    |(?:\bPMCID:?\ ?)?\bPMC\ ?(?P<pmc>\d{{3,}})
    |\b(?:PMID|PubMed[\ -]?ID|PubMed(?=[:\#]|\ \d{{5}}))s?[\s*_:=\#-]{{0,6}}(?:is\ |of\ )?\[?
        (?P<pmids>\d+(?:(?:[,;]\ ?|,?\ and\ |\ &\ )\d{{5,}}\b)*)""",
    re.IGNORECASE | re.VERBOSE,
)
_IN_A_LINK = {
    "pmid": r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(\d+)",
    "pmc": r"ncbi\.nlm\.nih\.gov/(?:pmc/)?articles/pmc(\d+)",
    "doi": r"(?:dx\.)?doi\.org/(10\..+)",
}
_ENDING = ".,;:!?'*_’”"


def claims(text: str, draft: Draft) -> Iterator[Claim]:
    """Other links are checked only after a lookup. Otherwise they are no citation, and the daemon's own rule holds."""
    evidence, checking_links = _evidence(draft), looked_up(draft.results)
    for start, end, key in _found(text):
        is_checked = checking_links or not key.startswith("link ")
        yield Claim(start, end, evidence.get(key) if is_checked else ())


def _evidence(draft: Draft) -> dict[str, list[Source]]:
    """What the owner wrote, and what a tool gave that the model had not first given to a tool."""
    evidence, asked = defaultdict[str, list[Source]](list), ""
    sources = [source for result in draft.results if result.ok for source in result.sources]
    for part in (lambda source: f"{source.place} {source.url}", lambda source: source.passage):
        for source in sources:
            for *_, key in _found(part(source)):
                evidence[key] = evidence[key] or [source]
    for *_, key in _found(f"{draft.request}\n{draft.note}"):
        evidence.setdefault(key, [])
    for number in re.findall(r"\b\d{5,9}\b", draft.request):
        evidence.setdefault(f"pmid {number}", [])
    for result in draft.results:
        asked += unquote(result.asked).lower()
        for *_, key in _found(result.text) if result.ok else ():
            value = key.partition(" ")[2]
            if value not in asked or not re.search(rf"{re.escape(value)}(?!/?\w)", asked):
                evidence.setdefault(key, [])
    return evidence


def _found(text: str) -> Iterator[tuple[int, int, str]]:
    """Each with a key that is the same however it is spelt."""
    if header := re.search(r"\|[ *]*PMID[ *]*\|", text):
        for cell in re.compile(r"\|[ *]*(\d{7,8})[ *]*(?=\||$)", re.M).finditer(text, header.end()):
            yield *cell.span(1), f"pmid {cell[1]}"
    for found in _ANY.finditer(text):
        kind = found.lastgroup or ""
        if kind == "pmids":
            for place, number in enumerate(re.compile(r"\d+").finditer(text, *found.span(kind))):
                opens = place == 0 and "[" not in found[0]
                yield found.start() if opens else number.start(), number.end(), f"pmid {number[0]}"
        else:
            value = found[kind].rstrip(_ENDING)
            key = _link_key(value) if kind == "link" else f"{kind} {value.lower()}"
            yield found.start(), found.start(kind) + len(value), key


def _link_key(link: str) -> str:
    link = re.sub(r"^(?:https?://)?(?:www\.)?", "", unquote(link.partition("#")[0]).lower()).rstrip("/")
    for kind, pattern in _IN_A_LINK.items():
        if found := re.search(rf"^(?:pmc\.)?{pattern}", link):
            return f"{kind} {found[1]}"
    return f"link {link}"
