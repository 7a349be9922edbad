"""What code can tell from the way a message is put. English only."""

import re

from melian.agent.selection.small_talk import is_small_talk

_LONGEST_FOLLOW_UP = 10  # words
_POLITE = r"(?:(?:hey|hi|ok|okay|melian|please|also|now|and|(?:can|could|would|will) you)[\s,!]+)*"
_KEEPS = "remind|add|set|remember|note|tick|cross|mark|cancel|delete|schedule|snooze|pause"
_HANDLES = "put|turn|switch|dim|remove|move"
_ERRAND = re.compile(rf"{_POLITE}(?:{_KEEPS}|{_HANDLES})\b(?! me (?:what|who|how|why|where|when|of)\b)", re.I)
_OUT_IN_THE_WORLD = re.compile(
    rf"{_POLITE}(?:(?:order|book|buy|pay|reserve|cancel|schedule|send) (?:me |us )?(?:a|an|the|my|some)\b"
    r"|(?:e-?mail|text|phone|ring|call) (?:my|the|(?-i:[A-Z])\w+))(?!.*\b(?:joke|poem|story|recipe|list|words)\b)",
    re.I,
)
_JOIN = re.compile(
    rf"(?:[,;.]?\s+(?:and(?: then| also)?|then|also)|[,;.])\s+(?={_POLITE}(?:{_KEEPS}|{_HANDLES}|show|what)\b)", re.I
)
_FOR_LATER = re.compile(r"\b(?:remind\w*|forget)\b.* to ", re.I)
_PRONOUN = re.compile(
    r"(?<=\w )(?<!\bis )(?:(?:that|this) one\b|(?:it|them)\b(?!['’]| is| was)|that(?=\W*$| (?:to|off|on|for|as)\b))",
    re.I,
)
_NEWS = re.compile(
    r"(?:i|we|he|she|they|my \w+)(?:['’]ve| have| just)* (?:\w+(?<!ne)ed|got(?! to)|done|paid|sent|bought|made|took)\b",
    re.I,
)
_ANOTHER = re.compile(r"\b(?:too|also|as well|again)\b", re.I)
_GIVES_UP = re.compile(
    r"\W*(?:(?:oh|actually|no)\W+)*(?:never ?mind|forget it|cancel|no|nothing|stop|leave it|don['’]?t)\b", re.I
)
_ONLY_ENGLISH = re.compile(
    r"\b(?:the|you|your|my|what|how|who|why|where|which|with|that|this|and|please|are|does|did|it|about|from|could"
    r"|would|should|tell|i(?:['’]\w+| am| have| need| want| feel| like))\b",
    re.I,
)


def is_surely_english(text: str) -> bool:
    return bool(_ONLY_ENGLISH.search(text))


def is_no_answer(text: str) -> bool:
    return gives_up(text) or tells_news(text) or is_small_talk(text, after_a_reply=False)


def is_an_errand(text: str) -> bool:
    return bool(_ERRAND.match(text))


def tells_news(text: str) -> bool:
    return bool(_NEWS.match(text))


def is_about_what_is_kept(text: str) -> bool:
    return bool(re.match(r"(?:remember|note) that\b|(?:tick|cross) \b", text, re.I))


def needs_a_tool(text: str) -> bool:
    """Words alone could only pretend to do this."""
    return bool(_OUT_IN_THE_WORLD.match(text))


def joins(text: str) -> list[re.Match[str]]:
    """Where a second request may begin. In "remind me to lock up and turn off the oven" none does."""
    return [
        join
        for join in _JOIN.finditer(text)
        if not (_FOR_LATER.search(text[: join.start()]) and re.match(_HANDLES, text[join.end() :], re.I))
    ]


def with_subject(text: str, subject: str) -> str | None:
    """A short follow-up, with its "it" or "that" spelled out."""
    spelled, found = _PRONOUN.subn(lambda _: f'"{subject}"', text, count=1)
    return spelled if found and len(text.split()) <= _LONGEST_FOLLOW_UP else None


def wants_another(text: str) -> bool:
    return bool(_ANOTHER.search(text))


def gives_up(text: str) -> bool:
    return bool(_GIVES_UP.match(text)) and len(text.split()) <= 5
