"""As a conversation passes between models, each gets back its own reasoning, and others' steps in a plain form."""

import hashlib
import re
from dataclasses import replace

from melian.config.schema import Backend
from melian.models.messages import Completion, Message, Reasoning, Request
from melian.models.server_facts import context_tokens

_PLAIN_ID = re.compile(r"[a-zA-Z0-9]{9}")


def signed(completion: Completion, backend: Backend) -> Completion:
    """With the name of who made it. An answer keeps only plain text, since no provider wants more of it back."""
    reasoning = completion.reasoning or Reasoning()
    if not completion.calls and (reasoning.blocks or not reasoning.text):
        return replace(completion, reasoning=None)
    return replace(completion, reasoning=replace(reasoning, by=_name(backend)))


def handed_to(backend: Backend, request: Request) -> Request:
    name, others, messages = _name(backend), set[str](), list[Message]()
    for message in request.messages:
        if message.role == "assistant" and not (message.reasoning and message.reasoning.by == name):
            others |= {call.id for call in message.tool_calls}
            calls = [replace(call, id=_plain(call.id), extra={}) for call in message.tool_calls]
            message = replace(message, tool_calls=calls, reasoning=None)
        elif message.tool_call_id in others:
            message = replace(message, tool_call_id=_plain(message.tool_call_id))
        messages.append(message)
    return _within_the_window(backend, replace(request, messages=messages))


def _within_the_window(backend: Backend, request: Request) -> Request:
    """A prompt is fitted without its reasoning, so where that is too much it gives way, oldest first."""
    if not (window := context_tokens(backend)) or not any(message.reasoning for message in request.messages):
        return request
    excess, messages = request.tokens() - window * 3 // 4, list[Message]()
    for message in request.messages:
        if excess > 0 and message.reasoning and not message.reasoning.blocks:
            excess -= message.reasoning.tokens()
            message = replace(message, reasoning=replace(message.reasoning, text=""))
        messages.append(message)
    return replace(request, messages=messages)


def _name(backend: Backend) -> str:
    """The same model at another address has other keys. The address is hashed, since it may hold a password."""
    return f"{backend.model} {_digest(backend.api_base)}" if backend.api_base else backend.model


def _plain(call_id: str) -> str:
    """Mistral takes only nine letters and digits, OpenAI only forty characters, and Anthropic no colons."""
    return call_id if _PLAIN_ID.fullmatch(call_id) else f"c{_digest(call_id)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
