"""Turns as the messages that a model reads. Only the request is ever shortened, never what is stored."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from melian.agent.turn import CallResult, Turn
from melian.models.messages import Message
from melian.sdk.text import estimate_tokens, first_tokens

_WAITING = "Waiting for the owner's approval."
_NO_REPLY = "(No reply yet.)"
_NOTICE = "(A scheduled message is due.)"
_LEFT_OUT = "\n[The rest is left out to save room.]"
_DROPPED_TOGETHER = 4  # turns; dropping one at a time would change the cached prefix on every turn


def untrusted(text: str) -> str:
    return f"<untrusted>\n{re.sub(r'(?i)<(?=/?untrusted)', '‹', text)}\n</untrusted>"  # noqa: RUF001


def opening(turn: Turn) -> str:
    text = turn.text or _NOTICE
    return f"{text}\n\n{untrusted(turn.attached)}" if turn.attached else text


def work(turn: Turn) -> list[Message]:
    """What followed the owner's message. Each call is followed by its result, whatever happened to it."""
    results, messages = turn.results, []
    for entry in turn.own_entries:
        if entry.result is None:
            messages.append(entry.message)
            for call in entry.message.tool_calls:
                result = results.get(call.id)
                messages.append(
                    Message("tool", shown(result), tool_call_id=call.id, files=result.files if result else ())
                )
    return messages


def shown(result: CallResult | None) -> str:
    if result is None:
        return _WAITING
    text = untrusted(result.text) if result.untrusted else result.text
    return text if result.ok else f"Error: {text}"


def finished(turn: Turn) -> list[Message]:
    """An earlier turn. It always ends with a reply, which strict providers insist on."""
    messages = [Message("user", opening(turn), files=turn.images), *work(turn)]
    if messages[-1].role != "assistant":
        messages.append(Message("assistant", _NO_REPLY))
    return messages


def latest_that_fit(
    turns: Sequence[Turn], tokens: int, as_messages: Callable[[Turn], list[Message]] = finished
) -> list[Turn]:
    """Whole turns only, so that no result is parted from its call."""
    start = len(turns)
    while start and (tokens := tokens - size(as_messages(turns[start - 1]))) >= 0:
        start -= 1
    rounded = -(-start // _DROPPED_TOGETHER) * _DROPPED_TOGETHER
    return list(turns[rounded if rounded < len(turns) - 1 else start :])


def squeezed(messages: list[Message], tokens: int) -> list[Message]:
    """The present turn's work with its results cut, oldest first, until it fits or none is left to cut."""
    excess, fitted = size(messages) - tokens, []
    for message in messages:
        if excess > 0 and message.role == "tool":
            shorter = replace(message, content=cut(message.content, estimate_tokens(message.content) - excess))
            excess, message = excess - (message.tokens() - shorter.tokens()), shorter
        fitted.append(message)
    return fitted


def cut(text: str, tokens: int) -> str:
    ending = _LEFT_OUT + ("\n</untrusted>" if text.endswith("</untrusted>") else "")
    kept = first_tokens(text, max(tokens - estimate_tokens(ending) - 1, 20)) + ending
    return text if estimate_tokens(text) <= tokens or len(kept) >= len(text) else kept


def cuts_what_is_new(messages: Sequence[Message]) -> bool:
    """Whether an attachment or the latest results were cut. Earlier results were read whole when they came."""
    last_step = max((place for place, message in enumerate(messages) if message.role == "assistant"), default=0)
    return any(_LEFT_OUT in each.content for at, each in enumerate(messages) if each.role == "user" or at > last_step)


def size(messages: Sequence[Message]) -> int:
    return sum(message.tokens() for message in messages)
