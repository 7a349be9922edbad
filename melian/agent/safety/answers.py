"""Reads the owner's answer to an approval. Code does this, never a model."""

import re
from dataclasses import dataclass

from melian.agent.safety.approvals import CODE_PATTERN

_ANSWER = re.compile(
    r"/?(?:(?P<always>(?:yes )?always)"
    r"|(?P<yes>yes|y|yep|yeah|yup|ok|okay|sure|approved?|confirm|go ahead|do it|send it|👍|✅)"
    r"(?: (?:go ahead|do it|send it))?"
    r"|no|n|nope|reject|deny|cancel|don['’]?t|👎)"
    rf"(?: (?P<code>{CODE_PATTERN}))?(?P<numbers>(?: (?:and )?\d\d?)*)(?: please| thanks| thank you)?"
)
_NO_PART = re.compile("[.,!\ufe0f\U0001f3fb-\U0001f3ff]")  # punctuation, and an emoji's style and skin tone
_LONGEST = 200


@dataclass(frozen=True)
class Answer:
    yes: bool
    always: bool = False
    code: str | None = None
    numbers: tuple[int, ...] = ()

    def __str__(self) -> str:
        word = "always" if self.always else "yes" if self.yes else "no"
        return " ".join(str(part) for part in (word, self.code, *self.numbers) if part is not None)


def read_answer(text: str) -> Answer | None:
    """None unless the whole message is an answer. "Yes, but make it Friday" is not one."""
    found = _ANSWER.fullmatch(" ".join(_NO_PART.sub(" ", text.lower()).split())) if len(text) <= _LONGEST else None
    if not found:
        return None
    numbers = tuple(map(int, re.findall(r"\d+", found["numbers"])))
    return Answer(bool(found["yes"] or found["always"]), bool(found["always"]), found["code"], numbers)
