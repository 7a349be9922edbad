"""OpenAI's Responses API, to and from the chat format that the rest of Melian speaks. Nothing is stored at OpenAI."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any

from melian.models.providers.http_errors import Rejected
from melian.models.providers.text.json_objects import mapping

Json = dict[str, Any]


def body(chat: Json) -> Json:
    # Tools are strict unless they say otherwise, and a strict one has no optional arguments.
    tools = [{"type": "function", "strict": False, **tool["function"]} for tool in chat.get("tools", [])]
    shape = chat.get("response_format")
    fields = {
        "input": [item for message in chat["messages"] for item in _items(message)],
        "tools": tools or None,
        "tool_choice": chat.get("tool_choice"),
        "text": shape and {"format": {"type": shape["type"], **_lenient(shape.get("json_schema"))}},
        "reasoning": {"effort": chat["reasoning_effort"]} if "reasoning_effort" in chat else None,
        "max_output_tokens": chat.get("max_completion_tokens") or chat.get("max_tokens"),
        "temperature": chat.get("temperature"),
        "include": ["reasoning.encrypted_content"],
        "store": False,
        "stream": True,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _lenient(schema: Json | None) -> Json:
    return schema | {"strict": False} if schema else {}


def _items(message: Json) -> Iterator[Json]:
    content, kept = message["content"], message.get("reasoning_items", [])
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}
        return
    yield from (item for item in kept if item["type"] == "reasoning")
    if content:
        phase = next(({"phase": item["phase"]} for item in kept if item["type"] == "message"), {})
        parts = content if isinstance(content, str) else list(map(_part, content))
        yield {"type": "message", "role": message["role"], "content": parts, **phase}
    for call in message.get("tool_calls", []):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _part(part: Json) -> Json:
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}


async def translated(source: AsyncGenerator[list[Any]]) -> AsyncGenerator[list[Any]]:
    reader = EventReader()
    async with aclosing(source):
        async for events in source:
            if any("choices" in mapping(event) for event in events):
                raise Rejected("it took a request to the Responses API for a chat completion", 404, "")
            # An event that says nothing still shows that the model has not stalled.
            yield [chunk for event in events for chunk in reader.chunks(mapping(event))] or [{}]


class EventReader:
    def __init__(self) -> None:
        self._spoken: set[str] = set()
        self._done: set[str] = set()
        """Both hold places in the output."""

    def chunks(self, event: Json) -> Iterator[Json]:
        kind, place = event.get("type"), str(event.get("output_index"))
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            yield from self._words(place, event.get("delta"))
        elif kind == "response.output_item.done":
            yield from self._item(place, mapping(event.get("item")))
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            yield from self._end(mapping(event.get("response")), failed=kind == "response.failed")
        elif event.get("object") == "response":  # from a proxy that ignores `stream`
            yield from self._end(event, failed=event.get("status") == "failed")
        elif kind == "error" or event.get("error"):
            yield {"error": event.get("error") or event}

    def _words(self, place: str, text: Any) -> Iterator[Json]:
        if self._spoken and place not in self._spoken:
            yield _delta(content="\n\n")
        self._spoken.add(place)
        yield _delta(content=text)

    def _item(self, place: str, item: Json) -> Iterator[Json]:
        self._done.add(place)
        if item.get("type") == "function_call":
            yield _delta(tool_calls=[{"index": place, "id": item.get("call_id"), "function": item}])
        elif item.get("type") == "reasoning":
            yield _delta(reasoning_items=[item])
        elif item.get("type") == "message":
            yield _delta(reasoning_items=[{"type": "message", "phase": item.get("phase")}])
            streamed = place in self._spoken or "None" in self._spoken
            for part in map(mapping, [] if streamed else _listed(item.get("content"))):
                yield from self._words(place, part.get("text") or part.get("refusal"))

    def _end(self, response: Json, *, failed: bool) -> Iterator[Json]:
        for place, item in enumerate(_listed(response.get("output"))):
            if not self._done & {str(place), "None"}:
                yield from self._item(str(place), mapping(item))
        used, why = mapping(response.get("usage")), mapping(response.get("incomplete_details")).get("reason")
        usage = {
            "prompt_tokens": used.get("input_tokens"),
            "completion_tokens": used.get("output_tokens"),
            "prompt_tokens_details": used.get("input_tokens_details"),
            "completion_tokens_details": used.get("output_tokens_details"),
        }
        reason = "content_filter" if why == "content_filter" else "length" if why else "stop"
        yield {"usage": usage}
        yield {"error": response.get("error") or "no reason"} if failed else {"choices": [{"finish_reason": reason}]}


def _delta(**fields: Any) -> Json:
    return {"choices": [{"delta": fields}]}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
