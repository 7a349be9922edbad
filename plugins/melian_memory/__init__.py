"""The model's hand on memory: core sections, facts, and past messages."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from melian.sdk import Context, Effect, Hit, Plugin, ToolResult
from melian.sdk.text import shorten
from melian.sdk.when import parse_period

plugin = Plugin(
    "memory",
    summary="Remember, look up and forget facts and past conversations",
    keywords="your memory, core memory, remember that, do you remember, keep * in mind, bear * in mind",
    examples=[
        "what do you know about me?",
        "do you remember what I told you about the flat?",
        "what did we talk about yesterday?",
        "when did I last mention the boiler?",
        "that is out of date, I have moved house",
        "save this for later",
    ],
)

Limit = Annotated[int, Field(ge=1, le=50)]
Period = Annotated[str | None, 'such as "last week"']
_LONGEST_SHOWN = 600
_TO_BE_KEPT = (
    r"\b(?:(?<!i )(?<!you )remember(?! to\b)|memori[sz]e|(?:note|write|jot) (?:\w+ )?down|in mind"
    r"|(?:save|store|keep) (?:this|that)(?=[:,]|\W*$| some| for later)"
    r"|for (?:future reference|the record)|(?:so|should) you know|you should know|fyi"
    r"|don't forget (?:my|our|that))\b"
)
_NOT_A_FACT = re.compile(r"(?:this is|one|time|day|night|thing|guy|film|movie|song|book|place|trip|restaurant)\b", re.I)


@plugin.tool(effect=Effect.READ)
async def core_memory_read(ctx: Context) -> str:
    """Show core memory."""
    sections = await ctx.memory.core.read()
    return "\n".join(f"{section}: {text}" for section, text in sections.items()) or "Core memory is empty."


@plugin.tool(
    effect=Effect.STEER,
    examples={"put in your core memory that I am vegan": {"section": "diet", "text": "I am vegan"}},
)
async def core_memory_update(ctx: Context, section: str, text: str) -> str:
    """Replace a section of core memory, which is in every prompt. For essentials only."""
    return f"Updated core memory ({await ctx.memory.core.update(section, text)}): {shorten(text, 200)}"


@plugin.tool(effect=Effect.STEER, examples={"clear the diet section of core memory": {"section": "diet"}})
async def core_memory_clear(ctx: Context, section: str) -> str:
    """Remove a section of core memory."""
    await ctx.memory.core.clear(section)
    return f"Cleared core memory ({section})."


@plugin.tool(
    cues=_TO_BE_KEPT,
    effect=Effect.WRITE,
    examples={
        "memorise the gate code, which is 4417": {"text": "The gate code is 4417"},
        "store the fact that my passport is in the blue folder": {"text": "My passport is in the blue folder"},
        "keep in mind that I can't eat gluten": {"text": "I can't eat gluten"},
        "remember my locker number, it's 52": {"text": "My locker number is 52"},
    },
)
async def archival_memory_insert(
    ctx: Context, text: str, replaces: Annotated[int | None, "id of a fact that this outdates"] = None
) -> ToolResult:
    """Remember a fact."""
    stored = await ctx.memory.archive.insert(text, marked=ctx.caller.marked, replaces=replaces)
    said = f"{'Already remembered' if stored.action == 'merged' else 'Remembered'}: {text.strip()}"
    if stored.action == "superseded" and stored.previous:
        said += f"\n\nIt replaces: {stored.previous}"
    return ToolResult(f"{said} (fact {stored.id})", receipt=said)


@plugin.tool(effect=Effect.READ, examples={"search your memory for the gate code": {"query": "gate code"}})
async def archival_memory_search(ctx: Context, query: str, limit: Limit = 5) -> ToolResult:
    """Search remembered facts."""
    facts = await ctx.memory.archive.search(query, limit)
    return _found([f"{fact.id}. ({_local(ctx, fact):%Y-%m-%d}) {fact.text}" for fact in facts], facts)


async def _fact_in_words(ctx: Context, args: dict[str, Any]) -> str:
    return f"Forget: {shorten((await ctx.memory.archive.get(args['id'])).text, 300)}"


@plugin.tool(effect=Effect.STEER, preview=_fact_in_words, examples={"forget fact 12": {"id": 12}})
async def archival_memory_delete(ctx: Context, id: int) -> ToolResult:
    """Forget a fact, by the id that a search gave."""
    fact = await ctx.memory.archive.delete(id)
    return ToolResult(f"Forgot: {fact.text}", untrusted=fact.marked)


@plugin.tool(
    effect=Effect.READ,
    examples={"what did I say about the roof last week?": {"query": "roof", "period": "last week"}},
)
async def recall_memory_search(ctx: Context, query: str, period: Period = None, limit: Limit = 8) -> ToolResult:
    """Search past messages, on every channel."""
    since, until = _span(ctx, period)
    return _messages(ctx, await ctx.memory.recall.search(query, limit, since=since, until=until))


@plugin.tool(effect=Effect.READ, examples={"what did we discuss on Monday?": {"period": "on Monday"}})
async def recall_memory_list(ctx: Context, period: Period = None, limit: Limit = 20) -> ToolResult:
    """List the latest messages, or a period's."""
    since, until = _span(ctx, period)
    return _messages(ctx, await ctx.memory.recall.latest(limit, since=since, until=until))


@plugin.reflex("archival_memory_insert", "(remember|keep in mind|don't forget) that {fact...}")
async def _remember(ctx: Context, fact: str) -> dict[str, Any] | None:
    is_a_sentence = len(fact.split()) >= 3 and not _NOT_A_FACT.match(fact)  # unlike "remember that time in Rome"
    return {"text": fact} if is_a_sentence else None


@plugin.reflex("archival_memory_delete", "forget [that] {fact}")
async def _forget(ctx: Context, fact: str) -> dict[str, Any] | None:
    """Only when exactly one fact has all of these words."""
    wanted = set(re.findall(r"\w+", fact.lower()))
    found = [
        hit for hit in await ctx.memory.archive.search(fact) if wanted <= set(re.findall(r"\w+", hit.text.lower()))
    ]
    return {"id": int(found[0].id)} if len(found) == 1 and len(wanted) >= 3 else None


def _span(ctx: Context, period: str | None) -> tuple[datetime | None, datetime | None]:
    return parse_period(period, ctx.now()) if period else (None, None)


def _local(ctx: Context, hit: Hit) -> datetime:
    return hit.time.astimezone(ctx.host.zone)


def _messages(ctx: Context, hits: Sequence[Hit]) -> ToolResult:
    lines = [f"{_local(ctx, hit):%Y-%m-%d %H:%M} {hit.speaker}: {shorten(hit.text, _LONGEST_SHOWN)}" for hit in hits]
    return _found(lines, hits)


def _found(lines: Sequence[str], hits: Sequence[Hit]) -> ToolResult:
    return ToolResult("\n".join(lines) or "Nothing found.", untrusted=any(hit.marked for hit in hits))
