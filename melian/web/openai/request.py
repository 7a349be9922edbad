"""Reads a chat completion request. Sampling settings and the client's own tools are ignored: Melian has its own."""

import base64
import hashlib
import json
import mimetypes
import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from melian.daemon.rpc.protocol import BadRequest
from melian.web.clients import Json

_DATA_URL = re.compile(r"data:([^;,]*)(?:;[^;,]*)*?;base64,", re.I)


class Picture(BaseModel):
    url: str


class File(BaseModel):
    file_data: str = ""
    filename: str = ""


class Part(BaseModel):
    type: Literal["text", "refusal", "image_url", "file"]
    text: str = ""
    image_url: Picture | None = None
    file: File | None = None


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[Part] | str | None = None

    @property
    def parts(self) -> list[Part]:
        return self.content if isinstance(self.content, list) else [Part(type="text", text=self.content or "")]

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if part.text).strip()

    def files(self) -> list[tuple[str, bytes]]:
        found = []
        for part in self.parts:
            if part.image_url:
                found.append(_decoded(part.image_url.url, "", "image"))
            elif part.file:
                found.append(_decoded(part.file.file_data, part.file.filename, "file"))
        return found


class ChatRequest(BaseModel):
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = None
    stream_options: Json | None = None
    n: int | None = None
    tool_choice: Any = None
    response_format: Json | None = None

    @property
    def instructions(self) -> str:
        return "\n\n".join(each.text for each in self.messages if each.role in ("system", "developer")).strip()

    @property
    def said(self) -> list[ChatMessage]:
        return [each for each in self.messages if each.role not in ("system", "developer")]

    def fingerprint(self, said: Sequence[ChatMessage]) -> str:
        words = [self.instructions, [(each.role, each.text) for each in said]]
        return hashlib.sha256(json.dumps(words).encode()).hexdigest()


def read(body: Json) -> ChatRequest:
    try:
        request = ChatRequest.model_validate(body)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
        raise BadRequest(f"{place}: {fault['msg']}.") from None
    if not request.said or request.said[-1].role != "user":
        raise BadRequest('The last message must have the role "user".')
    if request.n not in (None, 1):
        raise BadRequest("n must be 1: a turn may act, so it is run once.")
    if request.tool_choice not in (None, "auto", "none"):
        raise BadRequest("Melian uses its own tools and never calls the client's. Leave tool_choice out.")
    if (request.response_format or {}).get("type", "text") != "text":
        raise BadRequest("Melian answers in text. Leave response_format out.")
    return request


def _decoded(url: str, name: str, stem: str) -> tuple[str, bytes]:
    if not (start := _DATA_URL.match(url)):
        raise BadRequest(f"Send the {stem} itself, as a base64 data: URL. Melian fetches no address or file id for it.")
    try:
        data = base64.b64decode("".join(url[start.end() :].split()), validate=True)
    except ValueError:
        raise BadRequest(f"The {stem}'s data is not base64.") from None
    return name or stem + (mimetypes.guess_extension(start[1]) or ""), data
