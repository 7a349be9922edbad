"""Sends a request in a backend's dialect, and again in a mended one when a refusal says how."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Any

import structlog

from melian.config.schema import Backend, Effort
from melian.models.messages import Completion, Request
from melian.models.model_list import listing
from melian.models.providers import openai_responses
from melian.models.providers.dialect.body import chat_body, effort_for
from melian.models.providers.dialect.lessons import lasting, remedies
from melian.models.providers.dialect.quirks import Quirks, expected
from melian.models.providers.http_errors import Rejected
from melian.models.providers.openai_compatible import base_url
from melian.models.server_facts import context_tokens

Send = Callable[[str, dict[str, Any]], AsyncGenerator[list[Any]]]
"""Takes the end of the path, and the body."""
_MOST_TRIES = 8
_ROOM_TO_THINK: dict[Effort | None, int] = {"high": 16_384, "xhigh": 32_768, "max": 32_768}
_USUAL_ROOM_TO_THINK = 8_192

log = structlog.get_logger()


class Negotiator:
    """What it learns lasts until the daemon stops. A refused request is free, so it is cheap to learn again."""

    def __init__(self) -> None:
        self._learnt: dict[Backend, Quirks] = {}
        self._thinkers: set[Backend] = set()

    def fitted(self, backend: Backend, request: Request) -> Request:
        """With the backend's effort and limit. A request's own limit is for the answer, so thinking gets more."""
        request = replace(request, effort=request.effort or backend.reasoning_effort)
        if (limit := request.max_tokens) and self._thinks(backend, request):
            room = limit + _ROOM_TO_THINK.get(request.effort, _USUAL_ROOM_TO_THINK)
            left = window - request.tokens() if (window := context_tokens(backend)) else room
            limit = max(limit, min(room, left, listing(backend).get("max_output_tokens") or room))
        return replace(request, max_tokens=min(filter(None, (limit, backend.max_output_tokens)), default=None))

    def ran_out_thinking(self, backend: Backend, request: Request, completion: Completion) -> bool:
        """Notes that a model thinks, and tells whether this request would now be given the room that it lacked."""
        speechless = completion.cut_off and not (completion.text.strip() or completion.calls)
        if not (completion.reasoning or speechless):
            return False
        had = self.fitted(backend, request).max_tokens
        self._thinkers.add(backend)
        return completion.cut_off and self.fitted(backend, request).max_tokens != had

    async def chunks(self, backend: Backend, request: Request, send: Send) -> AsyncGenerator[list[Any]]:
        known = quirks = self._quirks(backend)
        tried, answered = [_worded(request, quirks)], False
        while True:
            source = send(*tried[-1])
            try:
                async with aclosing(openai_responses.translated(source) if quirks.responses else source) as arrivals:
                    async for chunks in arrivals:
                        if not answered and lasting(quirks) != known:  # only a remedy that worked is kept
                            self._learnt[backend] = lasting(quirks)
                        answered = True
                        yield chunks
                return
            except Rejected as error:
                others = remedies(quirks, error, effort_for(request, quirks))
                remedy = next((each for each in others if _worded(request, each) not in tried), None)
                if answered or remedy is None or len(tried) == _MOST_TRIES:
                    raise
                log.info("request_reworded", model=backend.model, error=str(error))
                tried.append(_worded(request, quirks := remedy))

    def _quirks(self, backend: Backend) -> Quirks:
        return self._learnt.get(backend) or self._learnt.setdefault(backend, expected(backend, base_url(backend)))

    def _thinks(self, backend: Backend, request: Request) -> bool:
        """The embedded model is too slow to be given the room."""
        known = backend in self._thinkers or self._quirks(backend).thinks
        return not backend.embedded and (known or request.effort not in (None, "none"))


def _worded(request: Request, quirks: Quirks) -> tuple[str, dict[str, Any]]:
    body = chat_body(request, quirks)
    if not quirks.responses:
        return "chat/completions", body
    return "responses", {
        name: value for name, value in openai_responses.body(body).items() if name not in quirks.refuses
    }
