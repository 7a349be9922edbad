"""The few English messages that surely need no tool. Whatever is not listed here is offered some."""

import re

from melian.memory.words import words

_LONGEST = 120  # characters
_PLEASANTRY = (
    r"hello|hi|hiya|hey|howdy|good (?:morning|afternoon|evening|night)|goodnight|(?:good ?)?bye(?: for now)?"
    r"|see you(?: later| soon| tomorrow)?|(?:many )?thanks|thank you|thx|cheers|ha(?:ha)+|lol|who are you"
    r"|how are (?:you|things)(?: doing)?(?: today)?|how (?:is )?it going|nice to meet you|have a (?:good|nice) day"
    r"|tell me (?:a|another) joke"
)
_TRIMMING = r"there|melian|again|a lot|(?:so|very) much"
_MAYBE_AN_ANSWER = r"ok|okay|great|cool|nice|perfect|lovely|morning|afternoon|evening|night"
_ONLY_PLEASANTRIES = re.compile(rf"(?:(?:{_PLEASANTRY}) (?:(?:{_TRIMMING}) )*+)+")
_WITH_ANSWERS = re.compile(rf"(?:(?:{_PLEASANTRY}|{_MAYBE_AN_ANSWER}) (?:(?:{_TRIMMING}) )*+)+")


def is_small_talk(text: str, *, after_a_reply: bool) -> bool:
    """After a reply, "ok" may accept an offer in it, and "evening" may say when."""
    pattern = _ONLY_PLEASANTRIES if after_a_reply else _WITH_ANSWERS
    return len(text) <= _LONGEST and bool(pattern.fullmatch(" ".join(words(text)) + " "))
