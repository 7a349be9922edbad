"""An argument with two readings, such as am or pm. A compact model cannot tell, so the owner picks with one word."""

import re
from collections.abc import Sequence

from melian.agent.turn import Turn
from melian.models.messages import ToolCall
from melian.sdk.choices import Option
from melian.sdk.language import Language
from melian.sdk.when.times import clock_time, on_a_clock
from melian.sdk.when.words import tidy

_AROUND_AN_ANSWER = {"in", "the", "at", "number", "please"}


def waiting(turn: Turn) -> list[tuple[ToolCall, Sequence[Option]]]:
    """The calls that the turn ended on for want of a choice. The owner is asked about the first."""
    by_compact = turn.steps and turn.steps[-1].author == "compact"
    return [(call, result.choices) for call, result in turn.finished_calls if result.choices] if by_compact else []


def question(options: Sequence[Option], language: Language) -> str:
    if all(option["words"] for option in options):
        labels = " or ".join(option["label"] for option in options)
        words = (language.words("yes")[0] if each["words"][0] == "yes" else each["words"][0] for each in options)
        answers = " or ".join(f"“{word}”" for word in words)
        return f"{labels[:1].upper()}{labels[1:]}? Say {answers}."
    lines = [f"{number}. {option['label']}" for number, option in enumerate(options, 1)]
    return "\n".join(["Which do you mean? Say its number:", *lines])


def picked(answer: str, options: Sequence[Option], language: Language) -> Option | None:
    """Only by the whole answer, since "I am away" holds an "am"."""
    answer = "yes" if language.means("yes", answer) else answer
    said = [word for word in tidy(answer).split() if word not in _AROUND_AN_ANSWER]
    text, numbered = " ".join(said), not all(option["words"] for option in options)
    # A lone option waits for a yes. "3pm" is none to "Cancel these 2", though one of them is at 15:00.
    time = clock_time(text) if len(options) > 1 and re.search(r"\d", text) else None
    clock = on_a_clock(time.readings[0]) if time and len(time.readings) == 1 else None
    found = [
        option
        for number, option in enumerate(options, 1)
        if text in option["words"] or (numbered and text == str(number)) or (clock and clock in option["label"])
    ]
    return found[0] if len(found) == 1 else None
