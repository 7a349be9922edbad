"""The sentences of Melian's own that a message such as "yes" may be answering."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from melian.agent.turn import Turn

_MOST_REPLIES = 3
_MOST_SENTENCES = 3
_CHARACTERS_READ = 1_500
_QUESTION_MARK = re.compile("[?\uff1f\u061f]")
_SENTENCE_END = re.compile(r"(?<=[.!?\u061f])\s+|(?<=[\u3002\uff01\uff1f])|\n")


@dataclass(frozen=True)
class LastReplies:
    """Each list has the latest first."""

    questions: list[str]
    endings: list[str]
    """An offer need not be put as a question."""


def last_replies(earlier: Sequence[Turn]) -> LastReplies:
    """Of the reply to the owner's last message, and of whatever jobs have delivered since."""
    sentences = list[str]()
    for turn in reversed(earlier[-_MOST_REPLIES:]):
        said = [entry.message for entry in turn.own_entries if entry.message.role == "assistant"]
        parts = _SENTENCE_END.split(said[-1].content[-_CHARACTERS_READ:]) if said else []
        sentences += [part.strip() for part in reversed(parts) if part.strip()]
        if turn.origin == "owner":
            break
    questions = [sentence for sentence in sentences if _QUESTION_MARK.search(sentence)]
    endings = [sentence for sentence in sentences[:_MOST_SENTENCES] if sentence not in questions]
    return LastReplies(questions[:_MOST_SENTENCES], endings)
