"""OpenAI's two APIs, for a model that reasons unless told not to. Bodies are checked against its client's types."""

import json
import secrets
from functools import cache
from typing import Required, get_origin, get_type_hints

from openai.types.responses import (
    EasyInputMessageParam,
    FunctionToolParam,
    ResponseFunctionToolCallParam,
    ResponseReasoningItemParam,
)
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from openai.types.responses.response_input_item_param import FunctionCallOutput

from tests.support.providers.chat import Chat, calls_in, halves
from tests.support.providers.stand_in import named_events, refuse_if

EFFORTS = ("none", "low", "medium", "high", "xhigh")
LATER = ("arguments", "encrypted_content")  # than the event that announces their item
ITEMS = {
    "message": EasyInputMessageParam,
    "reasoning": ResponseReasoningItemParam,
    "function_call": ResponseFunctionToolCallParam,
    "function_call_output": FunctionCallOutput,
}


@cache
def keys_of(shape):
    hints = get_type_hints(shape, include_extras=True)
    return set(hints), {name for name, hint in hints.items() if get_origin(hint) is Required}


def check_keys(value, shape):
    known, required = keys_of(shape)
    refuse_if(value.keys() - known, f"Unknown parameter: {value.keys() - known}.")
    refuse_if(required - value.keys(), f"Missing required parameter: {required - value.keys()}.")


def effort(request):
    default = "none" if request["model"].startswith("gpt-5.4") else "medium"
    return request.get("reasoning_effort") or request.get("reasoning", {}).get("effort") or default


class OpenAI(Chat):
    has_responses = True

    def thinks(self, request):
        return effort(request) != "none"

    def limit(self, request):
        return request.get("max_completion_tokens") or request.get("max_output_tokens")

    def check(self, request, path):
        if path == "/v1/responses" and self.has_responses:
            self.check_responses(request)
        else:
            self.check_chat(request, path)
        refuse_if("temperature" in request, "Unsupported parameter: 'temperature' is not supported with this model.")
        refuse_if(
            effort(request) not in EFFORTS,
            f"Unsupported value: '{effort(request)}' is not supported here. Supported values are: {EFFORTS}.",
            param="reasoning.effort",
        )

    def check_chat(self, request, path):
        super().check(request, path)
        refuse_if(
            "max_tokens" in request,
            "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
        )
        refuse_if(any(len(call["id"]) > 40 for call in calls_in(request)), "Invalid 'tool_calls[0].id': too long.")
        refuse_if(
            request.get("tools") and self.thinks(request),
            f"Function tools with reasoning_effort are not supported for {self.name} in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            param="reasoning_effort",
        )

    def check_responses(self, request):
        check_keys(request, ResponseCreateParamsStreaming)
        for tool in request.get("tools", []):
            check_keys(tool, FunctionToolParam)
        items = request["input"]
        for item, following in zip(items, [*items[1:], {}], strict=True):
            check_keys(item, ITEMS[item["type"]])
            refuse_if(len(item.get("call_id", "")) > 64, "Invalid 'input[0].call_id': string too long.")
            for part in item["content"] if isinstance(item.get("content"), list) else []:
                kinds = ("output_text", "refusal") if item["role"] == "assistant" else ("input_text", "input_image")
                refuse_if(part["type"] not in kinds, f"Invalid value: '{part['type']}'.")
            if item["type"] == "reasoning":
                refuse_if(not item.get("encrypted_content"), f"Item with id '{item['id']}' not found.", 404)
                unknown = not self.signed(item["encrypted_content"])
                refuse_if(unknown, f"The encrypted content for item {item['id']} could not be verified.")
                alone = following.get("type") != "function_call" and following.get("role") != "assistant"
                refuse_if(alone, "Item of type 'reasoning' was provided without its required following item.")
        made, answered = ({i["call_id"] for i in items if i["type"] == kind} for kind in list(ITEMS)[2:])
        refuse_if(made != answered, "No tool output found for function call.")

    def thinking(self, answer):
        return []

    def render(self, answer, request):
        return named_events(self.events(answer)) if "input" in request else super().render(answer, request)

    def events(self, answer):
        output = []
        if answer.thought:
            name = f"rs_{secrets.token_hex(8)}"
            output.append({"type": "reasoning", "id": name, "summary": [], "encrypted_content": answer.signature})
        if answer.text:
            content, phase = [{"type": "output_text", "text": answer.text}], answer.calls and "commentary"
            output.append(
                {"type": "message", "role": "assistant", "content": content, "phase": phase or "final_answer"}
            )
        for call in answer.calls:
            ids = {"id": f"fc_{secrets.token_hex(8)}", "call_id": f"call_{secrets.token_hex(12)}"}
            output.append({"type": "function_call", "name": call.name, "arguments": json.dumps(call.args), **ids})
        yield {"type": "response.created", "response": {"object": "response", "status": "in_progress", "output": []}}
        for index, item in enumerate(output):
            at = {"output_index": index}
            yield {
                "type": "response.output_item.added",
                "item": item | {name: "" for name in LATER if name in item},
                **at,
            }
            for piece in halves(answer.text if item["type"] == "message" else ""):
                yield {"type": "response.output_text.delta", "delta": piece, **at}
            for piece in halves(item.get("arguments", "")):
                yield {"type": "response.function_call_arguments.delta", "delta": piece, **at}
            yield {"type": "response.output_item.done", "item": item, **at}
        status, why = ("incomplete", {"reason": "max_output_tokens"}) if answer.cut_off else ("completed", None)
        usage = {"input_tokens": 1_000, "output_tokens": 100} | self.usage
        ending = {"object": "response", "status": status, "incomplete_details": why, "error": None}
        yield {"type": f"response.{status}", "response": ending | {"output": output, "usage": usage}}
