"""Ollama's own chat API. Its OpenAI-compatible one cannot set the window, and drops what does not fit."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from melian.config.schema import Backend
from melian.models.messages import Message, ModelError, Request, new_call_id
from melian.models.providers.openai_compatible import OpenAICompatible
from melian.models.providers.servers.prompted_tools import in_the_prompt
from melian.models.providers.text.json_objects import mapping
from melian.models.server_facts import context_tokens, facts

Json = dict[str, Any]
PORT = 11434
_DEEPEST_SCHEMA = 8
_LEVELS = {"none": "low", "minimal": "low", "low": "low", "medium": "medium"}


def root(backend: Backend) -> str:
    return re.sub(r"/(v1|api(/chat|/generate|/v0)?)$", "", backend.api_base or f"http://127.0.0.1:{PORT}")


def with_an_effort(backend: Backend, request: Request) -> Request:
    """Unless told otherwise, a local model is not left to think for a minute over a form or a few words."""
    is_small = request.schema or request.max_tokens
    return replace(request, effort="none") if is_small and not (request.effort or backend.reasoning_effort) else request


async def chunks(
    http: OpenAICompatible, backend: Backend, key: str | None, request: Request
) -> AsyncGenerator[list[Any]]:
    """In OpenAI's format."""
    name, reply = backend.model.partition("/")[2] or backend.model, _Reply()
    if not facts(backend).chats:
        raise ModelError("it only makes embeddings. Choose a model that can chat")
    try:
        async with aclosing(http.chunks(root(backend), key, "api/chat", _body(backend, name, request))) as arrivals:
            async for lines in arrivals:
                yield [reply.chunk(mapping(line)) for line in lines]
    except ModelError as error:
        if re.search(r"404 \(model .* not found", str(error)):
            raise ModelError(f"Ollama does not have it. Run `ollama pull {name}`") from None
        if re.search(r"more system memory|out of memory", str(error)):
            cure = "Lower its context_tokens in config.toml, or choose a smaller model"
            raise ModelError(f"Ollama has too little memory for it. {cure}") from None
        if "refused the key" in str(error) and not key and (facts(backend).remote or name.endswith("cloud")):
            raise ModelError("it runs on Ollama's servers, which need an account. Run `ollama signin`") from None
        raise


def _body(backend: Backend, name: str, request: Request) -> Json:
    if facts(backend).tools is False:
        request = in_the_prompt(request)
    names = {call.id: call.name for message in request.messages for call in message.tool_calls}
    options = {
        "num_ctx": context_tokens(backend),
        "num_predict": request.max_tokens,
        "temperature": request.temperature,
    }
    body = {
        "model": name,
        "messages": [_message(message, names) for message in request.messages],
        "tools": None if request.must_answer else [*map(_tool, request.tools)] or None,  # it has no tool_choice
        "format": request.schema,
        "think": _think(backend, request),
        "options": {key: value for key, value in options.items() if value is not None},
        "stream": True,
        # Or it would drop the oldest messages without a word, before the reply or in the middle of it.
        "truncate": False,
        "shift": False,
    }
    return {key: value for key, value in body.items() if value is not None}


def _think(backend: Backend, request: Request) -> bool | str | None:
    """A model that cannot think is refused if asked to. gpt-oss always thinks, at one of three levels."""
    known, effort = facts(backend), request.effort
    if not (known.thinks and effort):
        return None
    return _LEVELS.get(effort, "high") if known.thinks_in_levels or "gpt-oss" in backend.model else effort != "none"


def _message(message: Message, names: dict[str, str]) -> Json:
    calls = [{"id": call.id, "function": {"name": call.name, "arguments": call.args}} for call in message.tool_calls]
    more = {
        "images": [url.partition(",")[2] for url in message.images],
        "thinking": message.reasoning and message.reasoning.text,
        "tool_calls": calls,
        "tool_name": names.get(message.tool_call_id),
        "tool_call_id": message.tool_call_id,
    }
    return {"role": message.role, "content": message.content} | {key: value for key, value in more.items() if value}


def _tool(tool: Json) -> Json:
    schema = mapping(tool["function"].get("parameters"))
    return tool | {"function": tool["function"] | {"parameters": _inlined(schema, mapping(schema.get("$defs")))}}


def _inlined(part: Any, definitions: Json, depth: int = 0) -> Any:
    """Ollama drops a `$ref`, which would leave the model with an argument of no type."""
    if isinstance(part, list):
        return [_inlined(each, definitions, depth) for each in part]
    if not isinstance(part, dict):
        return part
    own = {key: _inlined(value, definitions, depth) for key, value in part.items() if key not in ("$defs", "$ref")}
    if not isinstance(reference := part.get("$ref"), str) or depth == _DEEPEST_SCHEMA:
        return own
    name = reference.rpartition("/")[2]
    others = {key: value for key, value in definitions.items() if key != name}  # a type may hold itself
    return _inlined(mapping(definitions.get(name, {"type": "object"})), others, depth + 1) | own


class _Reply:
    def __init__(self) -> None:
        self._calls = 0
        self._spoke = False
        self._thoughts: list[str] = []

    def chunk(self, line: Json) -> Json:
        if "error" in line:
            return line
        message = mapping(line.get("message"))
        text, thought = (str(message.get(key) or "") for key in ("content", "thinking"))
        calls = [*map(self._call, message["tool_calls"])] if isinstance(message.get("tool_calls"), list) else []
        self._spoke |= bool(text.strip() or calls)
        self._thoughts.append(thought)
        reason = (line.get("done_reason") or "stop") if line.get("done") else None
        if reason == "stop" and not self._spoke:  # the whole answer was inside the thinking tags
            text = "".join(self._thoughts)
        delta = {"content": text, "reasoning_content": thought, "tool_calls": calls}
        usage = {"prompt_tokens": line.get("prompt_eval_count"), "completion_tokens": line.get("eval_count")}
        return {"choices": [{"delta": delta, "finish_reason": reason}], "usage": usage if reason else None}

    def _call(self, call: Any) -> Json:
        """Each comes whole."""
        self._calls += 1
        return {"index": self._calls, "id": new_call_id(), "function": mapping(call).get("function")}
