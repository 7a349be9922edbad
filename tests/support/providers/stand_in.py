"""What the providers' stand-ins share. Each is written from its provider's documentation, client and error messages,
thinks before every answer, and refuses what the real one refuses."""

import json
import secrets
from dataclasses import dataclass

from melian.sdk.testing import Call, Raw, Refusal, ScriptedModel

THINKING_TOKENS = 3_000


class Refused(Exception):
    def __init__(self, message, status=400, **details):
        self.message, self.status, self.details = message, status, details


def refuse_if(condition, message, status=400, **details):
    if condition:
        raise Refused(message, status, **details)


@dataclass
class Answer:
    thought: str
    signature: str
    text: str
    calls: list[Call]
    cut_off: bool
    omitted: bool = False
    """It thought, and shows only the signature."""


def named_events(events):
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode() for event in events]


class StandIn(ScriptedModel):
    prefix = "openai/"
    path = "/v1"

    def __init__(self, name):
        super().__init__()
        self.name = name
        self.refusals = []
        self.answers = []
        self.usage = {}

    def backend(self, **settings):
        address = self.url.removesuffix("/v1") + self.path
        return {"model": self.prefix + self.name, "api_base": address, "api_key": "sk-test", **settings}

    def answer(self, request, headers):
        try:
            self.check(request, headers[":path"])
        except Refused as refused:
            self.refusals.append(refused.message)
            return Refusal(refused.status, body=self.error(refused))
        script = self._script.popleft() if self._script else self.default
        self.headers.append(headers)
        self.requests.append(request)
        if isinstance(script, Refusal | Raw):
            return script if isinstance(script, Refusal) else self._stream(script)
        cut_off = self.thinks(request) and (self.limit(request) or THINKING_TOKENS) < THINKING_TOKENS
        parts = [] if cut_off else [script] if isinstance(script, str | Call) else script
        thought = f"Pondering {secrets.token_hex(4)}, with care." if self.thinks(request) else ""
        text, calls = "".join(p for p in parts if isinstance(p, str)), [p for p in parts if isinstance(p, Call)]
        self.answers.append(Answer(thought, secrets.token_hex(1_500), text, calls, cut_off))
        return self._stream(Raw(list(self.render(self.answers[-1], request))))

    def error(self, refused):
        return {"error": {"message": refused.message, "type": "invalid_request_error", **refused.details}}

    def thinks(self, request):
        return True

    def limit(self, request):
        return request.get("max_tokens")

    def signed(self, signature):
        """The answer that it belongs to."""
        return next((answer for answer in self.answers if answer.signature == signature), None)
