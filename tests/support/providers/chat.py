"""Providers that speak OpenAI's chat format, each with rules of its own."""

import json
import re
import secrets

from melian.sdk.testing import delta
from tests.support.providers.stand_in import StandIn, refuse_if

PLAIN_FIELDS = {"role", "content", "tool_calls", "tool_call_id", "name"}


def halves(text):
    return filter(None, (text[:6], text[6:]))


def assistants(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


def calls_in(request):
    return [call for message in assistants(request) for call in message.get("tool_calls") or []]


def steps_of_this_turn(request):
    start = max(at for at, message in enumerate(request["messages"]) if message["role"] == "user")
    return [message for message in request["messages"][start:] if message.get("tool_calls")]


class Chat(StandIn):
    fields = PLAIN_FIELDS

    def check(self, request, path):
        refuse_if(not path.endswith("/chat/completions"), "Not found", 404)
        misnamed = any(not re.fullmatch(r"[\w-]{1,64}", call["function"]["name"]) for call in calls_in(request))
        refuse_if(misnamed, "Invalid 'tool_calls[0].function.name': string does not match pattern.")
        waiting = set()
        for message in request["messages"]:
            for name in message.keys() - self.fields:
                refuse_if(True, f"property '{name}' is unsupported")
            if message["role"] == "tool":
                refuse_if(message["tool_call_id"] not in waiting, "A tool message must answer a preceding call.")
                waiting.remove(message["tool_call_id"])
            else:
                refuse_if(waiting, "Each of an assistant's tool_calls must be followed by a tool message.")
                waiting = {call["id"] for call in message.get("tool_calls") or []}

    def render(self, answer, request):
        yield from self.thinking(answer)
        yield from (delta(content=piece) for piece in halves(answer.text))
        for index, call in enumerate(answer.calls):
            function = {"name": call.name, "arguments": json.dumps(call.args)}
            yield delta(tool_calls=[{"index": index, "function": function, **self.about(answer, index)}])
        head = {"id": "chat-1", "created": 1, "model": self.name}
        yield head | delta("length" if answer.cut_off else "tool_calls" if answer.calls else "stop")
        yield head | {"choices": [], "usage": {"prompt_tokens": 1_000, "completion_tokens": 100} | self.usage}
        yield b"data: [DONE]\n\n"

    def thinking(self, answer):
        return [delta(reasoning_content=piece, content=None) for piece in halves(answer.thought)]

    def about(self, answer, index):
        return {"id": f"call_{secrets.token_hex(12)}", "type": "function"}


class DeepSeek(Chat):
    prefix, path, fields = "deepseek/", "", PLAIN_FIELDS | {"reasoning_content"}

    def thinks(self, request):
        return request.get("thinking") != {"type": "disabled"}

    def check(self, request, path):
        super().check(request, path)
        shape = request.get("response_format", {}).get("type")
        refuse_if(shape == "json_schema", "This response_format type is unavailable now")
        unasked = shape == "json_object" and "json" not in str(request["messages"]).lower()
        refuse_if(unasked, "Prompt must contain the word 'json' to use 'response_format' of type 'json_object'.")
        refuse_if(request.get("reasoning_effort") == "none", "reasoning_effort: unknown variant `none`")
        lacking = any(not message.get("reasoning_content") for message in assistants(request))
        refuse_if(
            self.thinks(request) and request.get("tools") and lacking,
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        )


class Kimi(Chat):
    prefix, fields = "moonshot/", DeepSeek.fields
    thinks = DeepSeek.thinks

    def check(self, request, path):
        super().check(request, path)
        refuse_if(request.get("temperature", 1) != 1, "invalid temperature: only 1 is allowed for this model")
        for at, message in enumerate(request["messages"]):
            refuse_if(
                self.thinks(request) and message.get("tool_calls") and not message.get("reasoning_content"),
                f"thinking is enabled but reasoning_content is missing in assistant tool call message at index {at}",
            )

    def about(self, answer, index):
        return {"id": f"functions.{answer.calls[index].name}:{len(self.answers) + index}", "type": "function"}


class OpenRouter(Chat):
    """In front of a model that signs its thinking."""

    prefix, fields = "openrouter/", PLAIN_FIELDS | {"reasoning", "reasoning_details"}

    def check(self, request, path):
        super().check(request, path)
        for detail in (each for message in assistants(request) for each in message.get("reasoning_details", [])):
            answer = self.signed(detail.get("signature"))
            refuse_if(not answer or answer.thought != detail["text"], "Invalid `signature` in `thinking` block")

    def thinking(self, answer):
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        for piece in halves(answer.thought):
            yield delta(reasoning=piece, reasoning_details=[detail | {"text": piece, "signature": None}])
        yield delta(reasoning=None, reasoning_details=[detail | {"signature": answer.signature}])


class Mistral(Chat):
    prefix, fields = "mistral/", PLAIN_FIELDS | {"prefix"}

    def thinks(self, request):
        return request.get("reasoning_effort") == "high"

    def check(self, request, path):
        super().check(request, path)
        roles = " ".join(message["role"] for message in request["messages"])
        refuse_if("tool user" in roles, "Unexpected role 'user' after role 'tool'")
        refuse_if("max_completion_tokens" in request, "max_completion_tokens: Extra inputs are not permitted", 422)
        for call in calls_in(request):
            wrong = not re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"])
            refuse_if(wrong, f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9.")
        empty = any(not (message.get("content") or message.get("tool_calls")) for message in assistants(request))
        refuse_if(empty, "Assistant message must have either content or tool_calls, but not none.")

    def error(self, refused):
        return {"object": "error", "message": refused.message, "type": "invalid_request_message_order"}

    def thinking(self, answer):
        for piece in halves(answer.thought):
            yield delta(content=[{"type": "thinking", "thinking": [{"type": "text", "text": piece}]}])

    def about(self, answer, index):
        return {"id": f"M{secrets.token_hex(4)}"}


class GeminiAsOpenAI(Chat):
    path = "/v1beta/openai"

    def check(self, request, path):
        super().check(request, path)
        for step in steps_of_this_turn(request):
            signature = step["tool_calls"][0].get("extra_content", {}).get("google", {}).get("thought_signature")
            refuse_if(not signature, "Function call is missing a thought_signature in functionCall parts.")
            known = self.signed(signature) or signature == "skip_thought_signature_validator"
            refuse_if(not known, "Corrupted thought signature.")

    def error(self, refused):
        return [{"error": {"code": refused.status, "message": refused.message, "status": "INVALID_ARGUMENT"}}]

    def thinking(self, answer):
        return []

    def about(self, answer, index):
        signature = {} if index else {"extra_content": {"google": {"thought_signature": answer.signature}}}
        return super().about(answer, index) | signature
