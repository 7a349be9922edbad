"""Reads the owner's answer to an approval. Code does this, never a model."""

import re
from dataclasses import dataclass
from functools import cache

from melian.agent.safety.approvals import CODE_PATTERN
from melian.sdk.language import ENGLISH, Language
from melian.sdk.language.catalogue import LONGEST_ANSWER, folded


@dataclass(frozen=True)
class Answer:
    yes: bool
    always: bool = False
    code: str | None = None
    numbers: tuple[int, ...] = ()

    def __str__(self) -> str:
        word = "always" if self.always else "yes" if self.yes else "no"
        return " ".join(str(part) for part in (word, self.code, *self.numbers) if part is not None)


def read_answer(text: str, language: Language = ENGLISH) -> Answer | None:
    """None unless the whole message is an answer. "Yes, but make it Friday" is not one."""
    found = _answer_in(language).fullmatch(folded(text)) if len(text) <= LONGEST_ANSWER else None
    if not found:
        return None
    numbers = tuple(map(int, re.findall(r"\d+", found["numbers"])))
    return Answer(bool(found["yes"] or found["always"]), bool(found["always"]), found["code"], numbers)


def calls_it_off(text: str, language: Language) -> bool:
    """Whether the whole message is a no, a stop or a "never mind", as in reply to "When?"."""
    return any(language.means(meaning, text) for meaning in ("no", "stop", "never_mind"))


@cache
def _answer_in(language: Language) -> re.Pattern[str]:
    yes, no, always = language.pattern("yes"), language.pattern("no"), language.pattern("always")
    polite, also = language.pattern("polite"), language.pattern("and")
    # A yes may follow a yes, as in "ok, do it", but not itself: "yeah yeah" and "ja ja" can be a brush-off.
    return re.compile(
        rf"/?(?:(?P<always>(?:{yes} )?{always})|(?P<yes>(?P<first>{yes})(?: (?!(?P=first)\b){yes})?)|{no})"
        rf"(?: (?P<code>{CODE_PATTERN}))?(?P<numbers>(?: (?:{also} )?[0-9][0-9]?)*)(?: ?{polite})?"
    )
