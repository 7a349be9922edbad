"""What the library adds to a turn, and its check on every reply's citations, whichever plugin gave the sources."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from melian.sdk import Briefing, CitationChunk, Context, Draft, Opening, Source, Verdict
from melian.sdk.text import count, plain_words, spaced_words
from melian.sdk.text.stemming import stem
from melian_library import identifiers, patterns
from melian_library.claims import blanked, removed, without_code
from melian_library.places import Places
from melian_library.searching import ranked
from melian_library.store import Store

_FOUND_NOTHING = "(I found nothing about that in your library.)"
_UNFOUNDED = "The library gave no source. If your reply rests on nothing else, say that you do not know."
_HINT = "The owner's library may cover this. If it is a question of fact, use library_search."
_FEWEST_WORDS = 4
_CLEARLY_RELEVANT = 1.5
_SHARED_WORDS = 0.4  # of a reply's, for a passage to be named as related
_MOST_NAMED = 20
_READ_AT_ONCE = 1_000  # characters; so few cost less than the trip to a thread
_MAY_NAME_A_TITLE = re.compile(r"[(\[§]|Source")  # with no results, `Places` looks nowhere else
_ADMITS = re.compile(
    r"""(?ix)(?:n['’]t|\bnot|cannot|unable\ to)\ (?:\w+\ ){0,2}?
        (?:know|find|found|locate|see|have|contain|mention|cover|say|sure|include|appear|turn\ up)
    |\bno\ (?:\w+\ ){0,2}?(?:sources?|information|results?|mention|match|matches|documents?|passages?)\b
    |\bnothing\ (?:in|on|about|relevant|came|that)|(?:found|has)\ nothing|library\ is\ (?:\w+\ )?empty"""
)


async def _titles(ctx: Context) -> list[str]:
    return [row["title"] for row in await ctx.db.rows("SELECT title FROM library_documents WHERE ready")]


async def brief(ctx: Context, opening: Opening) -> Briefing:
    titles, said, covered = await _titles(ctx), spaced_words(opening.request[:2_000]), False
    if titles and len(said.split()) >= _FEWEST_WORDS:
        covered = any(" " in title and spaced_words(title) in said for title in titles) or any(
            each.relevance >= _CLEARLY_RELEVANT for each in await ranked(Store(ctx), opening.request, patient=False)
        )
    return Briefing(
        instructions=_HINT if covered else "",
        public=True,
        plugins=["library"] if covered else [],
        hold_from=f"{patterns.IDENTIFIERS}|{patterns.BRACKETS}" if titles else patterns.IDENTIFIERS,
        hold_after=patterns.hold_after,
        note="\n".join(opening.earlier),
    )


async def check(ctx: Context, draft: Draft) -> Verdict | None:
    titles = await _titles(ctx) if draft.results or _MAY_NAME_A_TITLE.search(draft.text) else []
    judge = partial(verdict, draft, titles)
    return await asyncio.to_thread(judge) if draft.results or len(draft.text) > _READ_AT_ONCE else judge()


def verdict(draft: Draft, titles: Sequence[str]) -> Verdict | None:
    text, prose = draft.text, without_code(draft.text)
    claims = list(identifiers.claims(prose, draft))
    claims += Places(draft, titles).claims(blanked(prose, claims))
    claims.sort(key=lambda claim: claim.start)
    cited = [_chunk(text[claim.start : claim.end], source) for claim in claims for source in claim.sources or ()]
    demanded = any(result.demanded for result in draft.results)  # then the skill that demanded it decides
    unfounded = draft.final and patterns.found_nothing(draft.results) and not demanded and not _ADMITS.search(text)
    if false := [claim for claim in claims if claim.sources is None]:
        notice = f"(I removed {count(len(false), 'citation')} that I could not match to anything I looked up.)"
        text = f"{removed(text, false).rstrip()}\n\n{notice}"
    if draft.final and not (cited or false or demanded) and (source := _closest(draft)):
        cited = [replace(_chunk(_label(source), source), type="related")]
        text += f"\n\nRelated reading, not cited: ({_label(source)})"
    demand = _demand(draft, [draft.text[claim.start : claim.end] for claim in false]) if false else ""
    found = Verdict(text, "" if draft.compact else demand, list(dict.fromkeys(cited)))
    if unfounded:  # the reply may be right all the same, as from memory, or may say so in another language
        return replace(found, text=f"{text}\n\n{_FOUND_NOTHING}", doubt=_UNFOUNDED)
    return found if false or cited else None


def _demand(draft: Draft, false: Sequence[str]) -> str:
    """This is put in the owner's voice, so it gives no title that a document chose."""
    has_sources = any(result.sources for result in draft.results)
    cure = "Cite only what the tools' results show, exactly as they show it" if has_sources else "Look it up first"
    return (
        f"Nothing retrieved in this turn matches these citations: {'; '.join(false[:_MOST_NAMED])}. {cure}, or say "
        "that you do not know. Write the whole reply again, without mentioning this."
    )


def _closest(draft: Draft) -> Source | None:
    """For a reply that cites nothing, as a weak model's will. Likeness does not show that the reply rests on it."""

    def telling(text: str) -> set[str]:
        return {stem(word) for word in plain_words(text) if len(word) > 3 or word.isdigit()}

    own = telling(draft.text)
    sources = [source for result in draft.results if result.name.startswith("library_") for source in result.sources]
    best = max(sources, key=lambda source: len(own & telling(source.passage)), default=None)
    return best if best and len(own & telling(best.passage)) > len(own) * _SHARED_WORDS else None


def _label(source: Source) -> str:
    return f"{source.title}, {source.place}"


def _chunk(label: str, source: Source) -> CitationChunk:
    return CitationChunk(label, source.title, source.place, source.passage, source.url)
