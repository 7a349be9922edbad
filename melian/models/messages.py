"""What goes to a model and what comes back, in OpenAI's terms."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from melian.config.schema import Effort
from melian.sdk.errors import MelianError
from melian.sdk.text import estimate_tokens

Role = Literal["system", "user", "assistant", "tool"]
IMAGE_TOKENS = 1_600
NEVER_ANSWERED = (
    "it spent all its tokens on thinking, and never answered. "
    "Raise its max_output_tokens or context_tokens, or lower its reasoning_effort"
)
_TOKENS_AROUND_A_MESSAGE = 4


def new_call_id() -> str:
    """Nine letters and digits, the one form that every provider accepts."""
    return "c" + secrets.token_hex(4)


@dataclass(frozen=True)
class ToolCall:
    """A call with a `fault` is never run. `extra` is what a provider wants back, such as Gemini's thought signature."""

    id: str
    name: str
    args: dict[str, Any]
    fault: str = ""
    extra: dict[str, Any] = field(default_factory=dict)

    def wire(self) -> dict[str, Any]:
        function = {"name": self.name, "arguments": json.dumps(self.args, ensure_ascii=False)}
        return {"id": self.id, "type": "function", "function": function, **self.extra}


@dataclass(frozen=True)
class Reasoning:
    """What a model thought before it answered. It is never shown, and goes back to that model alone."""

    text: str = ""
    blocks: Sequence[dict[str, Any]] = ()
    """Signed or encrypted parts, exactly as the provider sent them."""
    by: str = ""
    """The backend that it came from."""
    field: str = "reasoning_content"
    """What that backend calls the text."""

    def tokens(self) -> int:
        return estimate_tokens(self.text)


@dataclass(frozen=True)
class Message:
    role: Role
    content: str
    tool_calls: Sequence[ToolCall] = ()
    tool_call_id: str = ""
    files: Sequence[str] = ()
    """What came with it, named from the workspace. These are never sent as they are."""
    images: Sequence[str] = ()
    """Data URLs."""
    reasoning: Reasoning | None = None

    def wire(self) -> dict[str, Any]:
        message: dict[str, Any] = {"role": self.role, "content": self.content}
        if self.images:
            images = [{"type": "image_url", "image_url": {"url": url}} for url in self.images]
            message["content"] = [{"type": "text", "text": self.content}, *images]
        if self.tool_calls:
            message |= {"content": self.content or None, "tool_calls": [call.wire() for call in self.tool_calls]}
        if self.tool_call_id:
            message["tool_call_id"] = self.tool_call_id
        return message

    def tokens(self) -> int:
        """Without reasoning and signatures, which only one model is sent."""
        calls = json_tokens([replace(call, extra={}).wire() for call in self.tool_calls])
        return _TOKENS_AROUND_A_MESSAGE + estimate_tokens(self.content) + calls


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """For `Request.schema`: an object with exactly these properties."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def json_tokens(values: Sequence[dict[str, Any]]) -> int:
    return estimate_tokens(json.dumps(values, ensure_ascii=False)) if values else 0


@dataclass(frozen=True)
class Request:
    """`schema` constrains the reply to JSON of that shape. `max_tokens` is for the reply: thinking is given more."""

    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]] = ()
    schema: dict[str, Any] | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    standing: int = 0
    """How many of the first messages never change and hold nothing of the owner's, so that they may be kept on disk."""
    must_answer: bool = False
    """The tools stay in the request, since providers refuse earlier calls without them, but may not be called."""
    effort: Effort | None = None
    """How hard to think. A transport finds the backend's `reasoning_effort` here if the request named none."""

    def wire(self) -> dict[str, Any]:
        constraint = self.schema and {"type": "json_schema", "json_schema": {"name": "reply", "schema": self.schema}}
        body = {
            "messages": [message.wire() for message in self.messages],
            "tools": list(self.tools) or None,
            "tool_choice": "none" if self.must_answer and self.tools else None,
            "response_format": constraint,
            "max_tokens": self.max_tokens,
            "temperature": self.temperature,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        return {key: value for key, value in body.items() if value is not None}

    def tokens(self) -> int:
        said = sum(each.tokens() + IMAGE_TOKENS * len(each.images) for each in self.messages)
        thought = sum(each.reasoning.tokens() for each in self.messages if each.reasoning)
        return said + thought + json_tokens(self.tools)


@dataclass(frozen=True)
class Completion:
    text: str
    calls: Sequence[ToolCall] = ()
    cut_off: bool = False
    reasoning: Reasoning | None = None


class ModelError(MelianError):
    """A backend failed. `passing` faults are worth another try, after `retry_after` seconds if it said so."""

    def __init__(self, message: str, *, passing: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.passing = passing
        self.retry_after = retry_after
