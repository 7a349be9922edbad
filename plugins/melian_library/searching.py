"""Searches headings, then passages, and reads around a place. What is not near enough to the query is left out."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from melian.sdk import Context, Source, ToolError, ToolResult
from melian.sdk.readers.blocks import Style, written
from melian.sdk.services.vision import chosen_pages
from melian.sdk.text import estimate_tokens
from melian_library.store import Kept, Store, Unnamed

SHOWN = 5
_EMPTY = "The library is empty, so it has no source for this. `melian library add PATH` fills it."
_NO_SOURCE = "The library has no source for this. Try other words, or say that you do not know."
_CANDIDATES = 30
_EMBEDDED_FIRST = 20
_READ_TOKENS = 1_800  # under the size at which a result is cut into pages
# benchmarks/library.py measures a change to these.
_HEADING_BONUS = 1.0
_CONTENTS_PENALTY = 4.0
_WORDS_WEIGHT = 0.4
_FLOOR = 0.45
_FLOOR_BY_WORDS = 0.5
_ASKING = re.compile(
    r"(?i)\baccording to\b|\b(?:my|our) (?:library|books?|documents?|files|pdfs?)\b|\b(?:says?|tell me|look up)\b"
)


@dataclass(frozen=True)
class Found:
    kept: Kept
    score: float
    relevance: float
    """Over 1 is near enough."""


async def ranked(store: Store, query: str, groups: Sequence[str] | None = None, *, patient: bool = True) -> list[Found]:
    """With `patient`, the likeliest passages of a book that is still being embedded are embedded first."""
    query = _ASKING.sub(" ", query).strip() or query
    if groups is None and await store.db.row("SELECT 1 FROM library_documents WHERE NOT ready"):
        groups = [str(row["id"]) for row in await store.documents() if row["ready"]]  # or the rest would take places
    headings = await store.headings.search(query, SHOWN, groups=groups) if patient else []
    hits = await store.passages.search(query, _CANDIDATES, groups=groups)
    waiting = [int(hit.id) for hit in hits[:_EMBEDDED_FIRST] if hit.similarity is None]
    if patient and waiting and await store.passages.embed_now(waiting):
        hits = await store.passages.search(query, _CANDIDATES, groups=groups)
    entries = [int(hit.id) for hit in hits]
    kept, shares = await store.by_entry(entries), await store.passages.coverage(query, entries)
    bonus = {int(hit.id): _HEADING_BONUS / (1 + place) for place, hit in enumerate(headings)}
    found = []
    for entry, hit in zip(entries, hits, strict=True):
        if each := kept.get(entry):
            is_contents = len(re.findall(r"… \d", hit.text)) > 3
            score = hit.score + bonus.get(each.heading or 0, 0) - _CONTENTS_PENALTY * is_contents
            found.append(Found(each, score, _relevance(hit.similarity, shares[entry])))
    return sorted(found, key=lambda each: -each.score)


def _relevance(similarity: float | None, share: float) -> float:
    """A passage with every word of the query always counts, since a name or a code means little to the embedder."""
    if similarity is None:
        return share / _FLOOR_BY_WORDS
    return max((similarity + _WORDS_WEIGHT * share) / _FLOOR, share / 0.99)


async def search(ctx: Context, query: str, within: str) -> ToolResult:
    store = Store(ctx)
    documents = await store.documents()
    if not (chosen := [row for row in documents if row["ready"]]):
        return ToolResult(_EMPTY, public=True)
    if within.strip():
        collection = [row for row in chosen if row["collection"] == within.strip().lower()]
        try:
            chosen = collection or [await store.named(within)]
        except Unnamed as error:
            collections = ", ".join(sorted({row["collection"] for row in chosen} - {""}))
            return ToolResult(f"{error} {collections and f'Its collections: {collections}.'}".strip(), untrusted=True)
    groups = None if len(chosen) == len(documents) else [str(row["id"]) for row in chosen]
    found = [each for spelling in _spellings(query) for each in await ranked(store, spelling, groups)]
    found.sort(key=lambda each: -each.score)
    best = dict[tuple[str, str], list[Kept]]()
    for each in found:
        if each.relevance >= 1 and len(best) < SHOWN:
            best.setdefault(_where(each.kept), [each.kept])
    if not best:
        return ToolResult(_NO_SOURCE, public=True)
    top = next(iter(best.values()))[0]
    around = await store.by_entry([top.entry - 1, top.entry + 1])
    room = _READ_TOKENS - sum(_tokens(same[0]) for same in best.values())
    for kept in (*around.values(), *(each.kept for each in found)):
        if (same := best.get(_where(kept))) and kept not in same and _tokens(kept) <= room:
            same.append(kept)
            room -= _tokens(kept)
    return _result([each for same in best.values() for each in sorted(same, key=lambda each: each.entry)])


def _spellings(query: str) -> list[str]:
    """CO2 and m2 are typed so, and printed as CO₂ and m²."""
    pieces = re.split(r"(?<=[A-Za-z])([0-9]{1,2})(?![0-9])", query)
    styles = (Style.PLAIN, Style.LOWERED, Style.RAISED)
    runs = ([(piece, style if at % 2 else Style.PLAIN) for at, piece in enumerate(pieces)] for style in styles)
    return list(dict.fromkeys(map(written, runs)))


def _where(kept: Kept) -> tuple[str, str]:
    return kept.source.title, kept.source.place


def _tokens(kept: Kept) -> int:
    return estimate_tokens(f"({kept.source.title}, {kept.source.place})\n{kept.source.passage}")


async def read(ctx: Context, title: str, place: str) -> ToolResult:
    store = Store(ctx)
    document = await store.named(title)
    number, parts = document["id"], re.sub(r"(?i)^\W*parts?\b", "", place)
    if not document["ready"]:
        raise ToolError("That document has not been added in full. Run `melian library add` on it again.")
    if re.fullmatch(r"(?i)\s*(?:(?:pp?|pages?)\.?)?(?:[\s\d,–-]|to|and|first|last)*", parts):
        chosen = chosen_pages(parts, document["stored"])
        if not document["pages"] and len(chosen) == 1:
            chosen = [chosen[0] - 1, chosen[0], chosen[0] + 1]
        kept = await store.kept(f"document = ? AND part IN ({str(chosen[:200])[1:-1]})", number, limit=200)
    else:
        name = re.sub(r"(?i)^\W*(?:section\b)?", "", place)
        hits = await store.headings.search(name, _CANDIDATES, groups=[str(number)])
        shares = await store.headings.coverage(name, [int(hit.id) for hit in hits])
        if not (hits := [hit for hit in hits if shares[int(hit.id)] >= _FLOOR_BY_WORDS]):
            raise ToolError("It has no such section. Search it, or give a page or a part by its number.")
        hit = next((hit for hit in hits if hit.text.lower() == name.lower()), hits[0])
        kept = await store.kept("heading = ?", int(hit.id), limit=200)
    if not kept:
        return ToolResult("There is no text there.")
    sizes = itertools.accumulate(map(_tokens, kept))
    shown = [each for each, size in zip(kept, sizes, strict=True) if size <= _READ_TOKENS]
    shown += itertools.takewhile(lambda each: document["pages"] and each.part == shown[-1].part, kept[len(shown) :])
    result = _result(shown)
    if rest := kept[len(shown) :]:
        onward = f"{'p.' if document['pages'] else 'parts'} {rest[0].part}-{rest[-1].part}"
        return replace(result, text=f'{result.text}\n\n[For more: place="{onward}"]')
    return result


def _result(kept: Sequence[Kept]) -> ToolResult:
    """Passages from one place make one source, which gives their heading once."""
    sources = []
    for (title, place), same in itertools.groupby(kept, _where):
        texts, heading = [], None
        for each in same:
            passage = each.source.passage
            texts.append(passage.partition("\n")[2] if heading and each.heading == heading else passage)
            heading = each.heading
        sources.append(Source(title, place, "\n".join(texts)))
    text = "\n\n".join(f"({source.title}, {source.place})\n{source.passage}" for source in sources)
    return ToolResult(text, untrusted=True, sources=sources)
