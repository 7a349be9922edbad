"""Gemini's own API, for a model of the third generation or later."""

import base64

from tests.support.providers.stand_in import StandIn, refuse_if

SKIP = "skip_thought_signature_validator"


def having(parts, *names):
    return [part for part in parts if part.keys() & set(names)]


class Gemini(StandIn):
    prefix, path = "gemini/", "/v1beta"

    def limit(self, request):
        settings = request.get("generationConfig", {})
        return settings.get("maxOutputTokens") or settings.get("max_output_tokens")

    def check(self, request, path):
        refuse_if(f"/models/{self.name}:streamGenerateContent" not in path, "Not found", 404)
        contents = request["contents"]
        start = max(at for at, each in enumerate(contents) if each["role"] == "user" and having(each["parts"], "text"))
        for place, content in enumerate(contents):
            if calls := having(content["parts"], "functionCall", "function_call"):
                results = having(contents[place + 1]["parts"], "functionResponse", "function_response")
                refuse_if(len(results) != len(calls), "The number of function response parts must equal the calls'.")
                unsigned = place > start and not calls[0].get("thoughtSignature")
                refuse_if(unsigned, "Function call is missing a thought_signature in functionCall parts.")
            for signature in (part["thoughtSignature"] for part in having(content["parts"], "thoughtSignature")):
                known = self.signed(signature) or signature in (SKIP, base64.b64encode(SKIP.encode()).decode())
                refuse_if(not known, "Corrupted thought signature.")

    def error(self, refused):
        return {"error": {"code": refused.status, "message": refused.message, "status": "INVALID_ARGUMENT"}}

    def render(self, answer, request):
        def chunk(parts, **ending):
            usage = {"promptTokenCount": 1_000, "candidatesTokenCount": 60, "thoughtsTokenCount": 40}
            candidate = {"content": {"role": "model", "parts": parts}, "index": 0, **ending}
            return {"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": 1_100}}

        yield chunk([{"text": answer.thought, "thought": True}])
        if answer.text:
            yield chunk([{"text": answer.text}])
        parts = [{"functionCall": {"name": call.name, "args": call.args}} for call in answer.calls] or [{"text": ""}]
        parts[0]["thoughtSignature"] = answer.signature
        yield chunk(parts, finishReason="MAX_TOKENS" if answer.cut_off else "STOP")
