"""A stand-in for Ollama. test_real_ollama.py holds it and the real one to the same behaviour."""

import json
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from melian.sdk.testing import Call, Refusal, delta
from tests.support.serving import LoopbackServer

DEFAULT_WINDOW = 4_096


@dataclass
class Model:
    capabilities: tuple = ("completion", "tools")
    window: int = 131_072
    family: str = "llama"
    info: dict = field(default_factory=dict)
    shown: dict = field(default_factory=dict)


@dataclass
class Thought:
    text: str


class Ollama(LoopbackServer):
    """`read` has, for each chat, the messages that reached the model."""

    def __init__(self, **models):
        super().__init__(Handler)
        self.models, self.script = models, deque()
        self.requests, self.read, self.loads = [], [], []
        self.characters_a_token = 4
        self.knows_truncate = True

    def say(self, *replies):
        self.script.extend(replies)

    def show(self, model):
        info = {f"{model.family}.{key}": value for key, value in {"context_length": model.window, **model.info}.items()}
        info["general.architecture"] = model.family
        return {"modelfile": "", "model_info": info, "capabilities": model.capabilities, **model.shown}

    def chat(self, model, body, native):
        self.requests.append(body)
        if refusal := self._refusal(model, body, native):
            return Refusal(400, refusal)
        window = min(body.get("options", {}).get("num_ctx", DEFAULT_WINDOW) if native else DEFAULT_WINDOW, model.window)
        if self.loads[-1:] != [(body["model"], window)]:
            self.loads.append((body["model"], window))
        messages = list(body["messages"])
        while self._tokens(messages, body) > window:
            if native and self.knows_truncate and body.get("truncate") is False:
                return Refusal(400, "the input length exceeds the context length")
            if not (oldest := next((each for each in messages[:-1] if each["role"] != "system"), None)):
                break
            messages.remove(oldest)
        self.read.append(messages)
        reply = self.script.popleft() if self.script else "OK."
        reply = reply(body) if callable(reply) else reply
        if isinstance(reply, Refusal):
            return reply
        parts = reply if isinstance(reply, list) else [reply]
        if not native:
            return [delta("stop", content="".join(part for part in parts if isinstance(part, str)))]
        end = {"done": True, "done_reason": "stop", "prompt_eval_count": self._tokens(messages, body), "eval_count": 7}
        lines = [{"message": message, "done": False} for part in parts for message in self._messages(part)]
        return [*lines, {"message": {"role": "assistant", "content": ""}, **end}]

    def _refusal(self, model, body, native):
        calls = [call for message in body["messages"] for call in message.get("tool_calls", [])]
        if native and any(not isinstance(message.get("content", ""), str) for message in body["messages"]):
            return "json: cannot unmarshal array into Go struct field ChatRequest.messages.content of type string"
        if native and any(isinstance(call["function"]["arguments"], str) for call in calls):
            return "Value looks like object, but can't find closing '}' symbol"
        if body.get("think") not in (None, True, False, "low", "medium", "high", "max"):
            return f'invalid think value: "{body["think"]}"'
        if body.get("think") and "thinking" not in model.capabilities:
            return f'"{body["model"]}" does not support thinking'
        if body.get("tools") and "tools" not in model.capabilities:
            return f"registry.ollama.ai/library/{body['model']}:latest does not support tools"
        return None

    def _tokens(self, messages, body):
        text = "".join(str(message.get("content")) for message in messages) + json.dumps(body.get("tools", ""))
        return int(len(text) / self.characters_a_token)

    def _messages(self, part):
        if isinstance(part, Call):
            call = {"id": "call_x", "function": {"index": 0, "name": part.name, "arguments": part.args}}
            return [{"role": "assistant", "content": "", "tool_calls": [call]}]
        if isinstance(part, Thought):
            return [{"role": "assistant", "content": "", "thinking": part.text}]
        return [{"role": "assistant", "content": part[at : at + 4]} for at in range(0, len(part), 4)]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        names = [*self.server.models]
        found = {
            "/api/version": {"version": "0.24.0"},
            "/api/tags": {"models": [{"name": name} for name in names]},
            "/v1/models": {"object": "list", "data": [{"id": name, "owned_by": "library"} for name in names]},
        }.get(self.path)
        self._send(200, json.dumps(found)) if found else self._send(404, "404 page not found")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path not in ("/api/show", "/api/chat", "/v1/chat/completions"):
            return self._send(404, "404 page not found")
        if not (model := self.server.models.get(body["model"].removesuffix(":latest"))):
            return self._send(404, json.dumps({"error": f"model '{body['model']}' not found"}))
        if self.path == "/api/show":
            return self._send(200, json.dumps(self.server.show(model)))
        native = self.path == "/api/chat"
        if isinstance(answer := self.server.chat(model, body, native), Refusal):
            return self._send(answer.status, json.dumps({"error": answer.message}))
        lines = [f"{json.dumps(line)}\n" if native else f"data: {json.dumps(line)}\n\n" for line in answer]
        return self._send(200, "".join(lines))

    def _send(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())
