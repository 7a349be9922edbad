"""/v1/chat/completions and /v1/models.

A client sends its whole history each time. If that is just what Melian last answered, the same conversation goes on,
with its tool results, its mark and its open question. Any other history begins a new one.
"""

import secrets
from collections.abc import AsyncIterator
from datetime import datetime, timedelta

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from melian.daemon.rpc.protocol import Client, NotFound
from melian.daemon.turns.attachments import ONLY_AN_ATTACHMENT
from melian.daemon.wiring import Daemon
from melian.web.clients import EventStream, Gatherer, Json, json_body, json_response
from melian.web.files import save
from melian.web.openai.reply import MODEL, Reply
from melian.web.openai.request import ChatMessage, ChatRequest, read

_MOST_REMEMBERED = 1_000
_MOST_BROUGHT = 400  # messages of a history, counted from its end


class OpenAi:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._left_off: dict[str, tuple[str, datetime]] = {}
        self._model = {"id": MODEL, "object": "model", "created": self._now(), "owned_by": MODEL}

    def routes(self) -> list[Route]:
        return [
            Route("/v1/chat/completions", self._complete, methods=["POST"]),
            Route("/v1/models", self._models),
            Route("/v1/models/{name:path}", self._models),
        ]

    async def _models(self, request: Request) -> Response:
        if (name := request.path_params.get("name")) not in (None, MODEL):
            raise NotFound(f"There is no model {name}. There is one, {MODEL}.")
        return json_response(self._model if name else {"object": "list", "data": [self._model]})

    async def _complete(self, request: Request) -> Response:
        chat = read(await json_body(request))
        with_usage = bool((chat.stream_options or {}).get("include_usage"))
        reply = Reply(self._now(), streamed=bool(chat.stream), with_usage=with_usage)
        fields = await self._message(Gatherer(request), chat)

        def events(chunk: Json) -> list[str]:
            made = list(reply.events(chunk))
            if chunk["type"] == "done":  # before the client can answer
                self._remember(chat, reply, fields["conversation"])
            return made

        if chat.stream:
            return EventStream(lambda client: self._daemon.server.perform(client, "ask", fields), events)
        await self._daemon.server.perform(client := Gatherer(request), "ask", fields)
        for chunk in client.chunks:
            reply.take(chunk)
        self._remember(chat, reply, fields["conversation"])
        return json_response(reply.whole())

    async def _message(self, client: Client, chat: ChatRequest) -> Json:
        """The fields of an `ask`."""
        *earlier, last = chat.said
        attach = [str(await save(self._daemon.host.folders, name, _once(data))) for name, data in last.files()]
        text = last.text or ONLY_AN_ATTACHMENT * bool(attach)
        if not (conversation := self._resumed(chat.fingerprint(earlier))):
            conversation = f"api-{secrets.token_hex(6)}"
            if text and chat.instructions:
                text += f"\n\n[The app that I am writing from adds: {chat.instructions}]"
            if past := [
                {"role": "user" if each.role == "user" else "assistant", "content": each.text}
                for each in earlier[-_MOST_BROUGHT:]
                if each.text
            ]:
                fields = {"conversation": conversation, "messages": past}
                await self._daemon.server.perform(client, "begin_with", fields)
        return {"text": text, "conversation": conversation, "attach": attach}

    def _resumed(self, fingerprint: str) -> str | None:
        """Only once, since a second request from the same point is a branch; and not once its context is cleared."""
        if (found := self._left_off.pop(fingerprint, None)) is None:
            return None
        lasts = timedelta(hours=self._daemon.config().router.clean_after_hours)
        return found[0] if self._daemon.clock.now() - found[1] < lasts else None

    def _remember(self, chat: ChatRequest, reply: Reply, conversation: str) -> None:
        said = [*chat.said, ChatMessage(role="assistant", content=reply.text)]
        self._left_off[chat.fingerprint(said)] = conversation, self._daemon.clock.now()
        if len(self._left_off) > _MOST_REMEMBERED:
            del self._left_off[next(iter(self._left_off))]

    def _now(self) -> int:
        return int(self._daemon.clock.now().timestamp())


async def _once(data: bytes) -> AsyncIterator[bytes]:
    yield data
