"""Anthropic's Messages API."""

import json
import re
import secrets

from tests.support.providers.chat import halves
from tests.support.providers.stand_in import StandIn, named_events, refuse_if

THINKING = ("thinking", "redacted_thinking")


def blocks(message):
    return message["content"] if isinstance(message["content"], list) else [{"type": "text"}]


def before(request, place):
    """What a block at that place is bound to. Marks for the cache do not count."""
    prefix = json.dumps([request.get("system"), request.get("tools"), request["messages"][:place]])
    return re.sub(r', "cache_control": \{[^}]*\}', "", prefix)


class Anthropic(StandIn):
    """Haiku 4.5 thinks when given a budget. Later ones do unless told not to, and 5.5 binds blocks to their prefix."""

    prefix, path = "anthropic/", ""

    def __init__(self, name):
        super().__init__(name)
        self.adaptive, self.binds, self.prefixes = "4-5" not in name, "5-5" in name, {}

    def thinks(self, request):
        return request.get("thinking", {}).get("type", "adaptive" if self.adaptive else "disabled") != "disabled"

    def check(self, request, path):
        refuse_if(path.partition("?")[0] != "/v1/messages", "Not found", 404)
        budget, messages = request.get("thinking", {}).get("budget_tokens"), request["messages"]
        refuse_if(budget and self.adaptive, '"thinking.type.enabled" is not supported for this model.')
        refuse_if(budget and budget >= request["max_tokens"], "`max_tokens` must be greater than `budget_tokens`.")
        fixed = self.adaptive or budget
        refuse_if(fixed and request.get("temperature", 1) != 1, "`temperature` may only be set to 1.")
        refuse_if(json.dumps(request).count('"cache_control"') > 4, "A maximum of 4 blocks with cache_control.")
        for place, message in enumerate(messages):
            refuse_if(message.keys() - {"role", "content"}, "Extra inputs are not permitted")
            for block in blocks(message):
                self.check_block(request, place, block)
        steps = [[block["type"] for block in blocks(message)] for message in messages]
        partial = any(("thinking" in kinds) != ("redacted_thinking" in kinds) for kinds in steps)
        refuse_if(partial, "`thinking` or `redacted_thinking` blocks in an assistant message cannot be modified.")
        start = max(
            at for at, m in enumerate(messages) if m["role"] == "user" and blocks(m)[0]["type"] != "tool_result"
        )
        if budget and (turn := messages[start + 1 :]) and (found := blocks(turn[0])[0]["type"]) not in THINKING:
            refuse_if(True, f"Expected `thinking` or `redacted_thinking`, but found `{found}`.")

    def check_block(self, request, place, block):
        refuse_if(block.get("text") == "", "text content blocks must be non-empty")
        if block["type"] == "tool_use":
            refuse_if(not re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), "tool_use.id: String should match pattern")
            results = [each.get("tool_use_id") for each in blocks(request["messages"][place + 1])]
            refuse_if(block["id"] not in results, "`tool_use` ids were found without `tool_result` blocks")
        if block["type"] == "tool_result":
            refuse_if("cache_control" in str(block.get("content")), "cache_control may not be within a tool_result")
        if block["type"] in THINKING:
            refuse_if(block.keys() - {"type", "thinking", "signature", "data"}, "Extra inputs are not permitted")
            answer = self.signed(block.get("signature") or block.get("data"))
            invalid = f"messages.{place}.content.0: Invalid `signature` in `thinking` block."
            refuse_if(not answer or block.get("thinking", answer.thought) != answer.thought, invalid)
            moved = self.binds and self.prefixes[answer.signature] != before(request, place)
            refuse_if(moved, f"{invalid} The block is bound to a different conversation.")

    def error(self, refused):
        return {"type": "error", "error": {"type": "invalid_request_error", "message": refused.message}}

    def render(self, answer, request):
        if self.adaptive and request.get("thinking", {}).get("display") != "summarized":
            answer.omitted = bool(answer.thought)
            answer.thought = ""
        self.prefixes[answer.signature] = before(request, len(request["messages"]))
        return named_events(self.events(answer))

    def events(self, answer):
        usage = {"input_tokens": 1_000, "output_tokens": 1} | self.usage
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": self.name, "content": []}
        yield {"type": "message_start", "message": message | {"usage": usage}}
        for index, (start, deltas) in enumerate(self.content(answer)):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        stop = "max_tokens" if answer.cut_off else "tool_use" if answer.calls else "end_turn"
        yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 100}}
        yield {"type": "message_stop"}

    def content(self, answer):
        if answer.thought or answer.omitted:
            pieces = [{"type": "thinking_delta", "thinking": piece} for piece in halves(answer.thought)]
            signature = {"type": "signature_delta", "signature": answer.signature}
            yield {"type": "thinking", "thinking": "", "signature": ""}, [*pieces, signature]
            yield {"type": "redacted_thinking", "data": answer.signature}, []
        if answer.text:
            yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in halves(answer.text)]
        for call in answer.calls:
            start = {"type": "tool_use", "id": f"toolu_{secrets.token_hex(12)}", "name": call.name, "input": {}}
            yield start, [{"type": "input_json_delta", "partial_json": part} for part in halves(json.dumps(call.args))]
