"""Messages that need no model. Whole messages only, and in doubt the model gets them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import structlog

from melian.agent.reflexes.templates import Sentence, Words
from melian.memory.words import asks_for_information
from melian.models.messages import ToolCall, new_call_id
from melian.sdk import Caller, Context
from melian.sdk.plugin import ReflexDeclaration
from melian.sdk.when import mentions_time

_LONGEST_WORDS = 50
_LONGEST_CHARACTERS = 500
_MOST_READINGS = 400

_OPENING = re.compile(
    r"^(?:(?:hey|hi|ok|okay|melian|please|pls|kindly|(?:can|could|would|will) you|i(?: would|['’]d) like you to"
    r"|i (?:want|need) you to)[\s,!:]+)+",
    re.I,
)
_CLOSING = re.compile(r"(?:(?:[\s,]+(?:please|pls)|[,.!]\s*(?:thanks|thank you|melian))[.!?]*){1,3}$", re.I)
_REQUEST = r"(?:(?:remind|tell|show|give|let) me|what|when|who|how|why|can you|could you|add|set|delete|remove|cancel)"
_SECOND_REQUEST = re.compile(
    rf"(?:\b(?:and|also|then|but|plus)\b|[,;])\s+(?:also\s+|then\s+|please\s+)?{_REQUEST}\b"
    r"|\b(?:and then|unless|never ?mind|scratch that|no wait|actually)\b"
    r"|(?:[?!]|(?<!\.m)(?<!\b[DM]r)(?<!\bMrs)(?<!\b[SM][ts])(?<!\b\w)\.)\s+\w|\n",
    re.I,
)

log = structlog.get_logger()


@dataclass(frozen=True)
class Reflex:
    plugin: str
    declared: ReflexDeclaration
    sentences: Sequence[Sentence]
    only_reads: bool


async def match_reflex(reflexes: Iterable[tuple[Reflex, Context]], text: str, caller: Caller) -> ToolCall | None:
    if len(text) > _LONGEST_CHARACTERS:
        return None
    only_asks = asks_for_information(text)  # as "remember that I moved?" does
    whole = _OPENING.sub("", text.strip())
    text = _CLOSING.sub("", whole)
    words = Words(text, closing=whole[len(text) :])
    opening_phrase, comma, rest = text.partition(", ")  # "On Friday, remind me" is one request
    request = (
        rest if comma and mentions_time(opening_phrase) and not re.search(_REQUEST, opening_phrase, re.I) else text
    )
    if len(words.plain) > _LONGEST_WORDS or _SECOND_REQUEST.search(request):
        return None
    calls: dict[str, ToolCall] = {}
    for reflex, ctx in reflexes:
        tool = reflex.declared.tool
        if tool in calls or (only_asks and not reflex.only_reads):
            continue
        readings = [sentence.readings(words) for sentence in reflex.sentences if sentence.may_match(words)]
        for slots in islice(chain(*readings), _MOST_READINGS):
            try:
                args = await reflex.declared.function(replace(ctx, caller=caller), **slots)
            except Exception:
                log.exception("reflex_failed", tool=tool)
                break
            if args is not None:
                calls[tool] = ToolCall(new_call_id(), tool, args)
                break
    return next(iter(calls.values())) if len(calls) == 1 else None
