"""A request as the body of a chat completion, in the form that one backend accepts."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from melian.config.schema import Effort
from melian.models.messages import Message, Request, ToolCall
from melian.models.providers.dialect.quirks import EFFORTS, Quirks
from melian.models.providers.reasoning import field_of

Json = dict[str, Any]
_NO_REASONING = " "  # an empty one counts as missing
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}  # Google's own stand-in
_BETWEEN = {"role": "assistant", "content": "(I have the results.)"}
_NO_WORDS = "(No reply.)"  # several refuse an empty message
_CACHED = {"cache_control": {"type": "ephemeral"}}


def chat_body(request: Request, quirks: Quirks) -> Json:
    refuses, effort = quirks.refuses, effort_for(request, quirks)
    if request.schema and "json_schema" in refuses:
        request = _with_the_schema_in_words(request)
    body = request.wire() | {"messages": _messages(request, quirks)} | _effort_fields(effort, quirks)
    if request.schema and "json_schema" in refuses:
        body["response_format"] = {"type": "json_object"}
    if quirks.claude and effort not in (None, "none"):
        body.pop("temperature", None)
    if (limit := body.pop("max_tokens", None)) and "limit" not in refuses:
        body[quirks.limit_as] = limit
    return {name: value for name, value in body.items() if name not in refuses}


def effort_for(request: Request, quirks: Quirks) -> Effort | None:
    """The nearest that the model has. Of two as near, the lower, unless that is not to think at all."""
    if "thinking_now" in quirks.refuses or (request.tools and "effort_with_tools" in quirks.refuses):
        return "none"
    if request.effort is None or "reasoning_effort" in quirks.refuses:
        return None
    asked = EFFORTS.index(request.effort)
    return min(quirks.efforts, key=lambda each: (abs(EFFORTS.index(each) - asked), each == "none"), default=None)


def _effort_fields(effort: Effort | None, quirks: Quirks) -> Json:
    if effort and quirks.effort_as == "reasoning":
        return {"reasoning": {"effort": effort}}
    if effort == "none" and quirks.effort_as == "thinking":
        return {"thinking": {"type": "disabled"}}
    return {"reasoning_effort": effort} if effort else {}


def _with_the_schema_in_words(request: Request) -> Request:
    first, *rest = request.messages
    asked = f"{first.content}\n\nAnswer with one JSON object that fits this schema: {json.dumps(request.schema)}"
    return replace(request, messages=[replace(first, content=asked), *rest])


def _messages(request: Request, quirks: Quirks) -> list[Json]:
    messages, present = request.messages, _start_of_the_turn(request.messages)
    signed_from = _signed_from(messages, present, quirks)
    cached = _cached(request, present) if quirks.claude and "cache_control" not in quirks.refuses else ()
    sent: list[Json] = []
    for place, message in enumerate(messages):
        if message.role == "user" and sent and sent[-1]["role"] == "tool" and "user_after_tool" in quirks.refuses:
            sent.append(_BETWEEN)
        wire = _assistants(message, quirks, place >= signed_from) if message.role == "assistant" else message.wire()
        sent.append(_marked_for_the_cache(wire, quirks) if place in cached else wire)
    return sent


def _start_of_the_turn(messages: Sequence[Message]) -> int:
    """A user's message straight after a result only carries that result's images."""
    starts = (at for at, each in enumerate(messages) if each.role == "user" and messages[at - 1].role != "tool")
    return max(starts, default=0)


def _signed_from(messages: Sequence[Message], present: int, quirks: Quirks) -> int:
    """The place from which signed reasoning goes back."""
    if "blocks" in quirks.refuses:
        return len(messages)
    # Claude may not think in a turn that began without thinking. LiteLLM sees to that only if it finds no blocks.
    first = next((each for each in messages[present:] if each.tool_calls), None)
    began_without = quirks.claude and first and not (first.reasoning and first.reasoning.blocks)
    return present if began_without or "earlier_blocks" in quirks.refuses else 0


def _assistants(message: Message, quirks: Quirks, signed: bool) -> Json:
    kept = [_call(call, quirks, signed) for call in message.tool_calls]
    unsigned = kept and not any(call.extra for call in kept)
    if unsigned and quirks.wants_signatures and "extra_content" not in quirks.refuses:
        kept[0] = replace(kept[0], extra={"extra_content": _NO_SIGNATURE})
    content = message.content if kept or message.content.strip() else _NO_WORDS
    wire, reasoning = replace(message, content=content, tool_calls=kept).wire(), message.reasoning
    for block in reasoning.blocks if reasoning and signed else ():
        name = field_of(block)
        if name not in quirks.refuses and (name != "reasoning_items" or quirks.responses or quirks.through_litellm):
            wire.setdefault(name, []).append(block)
    if quirks.wants_reasoning:
        wire["reasoning_content"] = (reasoning and reasoning.text) or _NO_REASONING
    elif reasoning and reasoning.text and not reasoning.blocks and "reasoning_content" not in quirks.refuses:
        wire[reasoning.field] = reasoning.text
    return wire


def _call(call: ToolCall, quirks: Quirks, signed: bool) -> ToolCall:
    """A model may make up a tool's name that its own provider then refuses to read."""
    extra = {name: value for name, value in call.extra.items() if signed and name not in quirks.refuses}
    return replace(call, name=re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64], extra=extra)


def _cached(request: Request, present: int) -> tuple[int, ...]:
    """The places up to which a later request may be the same. Writing to the cache costs more than plain input, so
    the end is marked only if another step may follow: the next turn words this one's question differently."""
    goes_on = request.tools and not request.must_answer
    system = (0,) if request.messages[0].role == "system" else ()
    return (*system, present - 1, *([len(request.messages) - 1] if goes_on else []))


def _marked_for_the_cache(wire: Json, quirks: Quirks) -> Json:
    if wire["role"] == "tool" and quirks.through_litellm:
        return wire | _CACHED
    if not (content := wire["content"]):
        return wire
    *parts, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return wire | {"content": [*parts, last | _CACHED]}
