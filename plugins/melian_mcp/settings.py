"""[plugins.mcp], in the shape that other apps use for their servers."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from melian.sdk import Effect

_OTHER_APPS_KEYS = {"serverUrl": "url", "httpUrl": "url", "transport": "type", "transportType": "type"}


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool | int | float) else value


def _transport(value: object) -> object:
    return re.sub(r"^streamable[-_]?", "", value.strip().lower()) if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_as_text)]


def plugin_name(server: str) -> str:
    """It never holds two underscores running, so those can part it from a tool's name."""
    return "_".join(["mcp", *re.findall(r"[a-z0-9]+", server.lower())])[:30].rstrip("_")


class _Table(BaseModel):
    model_config = ConfigDict(defer_build=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if isinstance(table, dict):
            table = {_OTHER_APPS_KEYS.get(key, key): value for key, value in table.items()}
            if strays := [key for key in table if key not in cls.model_fields]:
                raise ValueError(f"unknown key {strays[0]}. Remove it, or use one of: {', '.join(cls.model_fields)}")
        return table


class Label(_Table):
    effect: Annotated[Effect, BeforeValidator(lambda value: str(value).strip().upper())] = Effect.ACT
    trusted: bool = False
    hidden: bool = False
    search: bool | None = None
    """Its arguments go to an outside service. By default they do if the server has a url."""


class Server(_Table):
    command: str = ""
    args: list[Text] = []
    env: dict[str, Text] = Field(default={}, repr=False)
    cwd: str = ""
    url: str = Field(default="", repr=False)
    headers: dict[str, Text] = Field(default={}, repr=False)
    type: Annotated[Literal["stdio", "http", "sse"], BeforeValidator(_transport)] | None = None
    disabled: bool = False
    description: str = Field(default="", max_length=200)
    examples: list[str] = []
    tools: dict[str, Label] = {}
    tokens: int = Field(default=6_000, ge=100)
    start_seconds: float = Field(default=60, gt=0, le=3_600)

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either a command, for a program on this machine, or a url")
        if self.url and not re.match(r"(?i)https?://[^/\s]|env:|keyring:|file:|\$\{", self.url):
            raise ValueError('url must be a whole address, such as "https://example.com/mcp"')
        if (self.args or self.env or self.cwd) if self.url else self.headers:
            raise ValueError("args, env and cwd go with a command, and headers with a url")
        return self

    def label(self, tool: str) -> Label:
        """The tool's own, or else that of the longest pattern that fits."""
        fitting = [pattern for pattern in self.tools if fnmatchcase(tool, pattern)]
        return self.tools.get(tool) or self.tools.get(max(fitting, key=len, default="")) or Label()


class Settings(BaseModel):
    model_config = ConfigDict(defer_build=True)

    servers: dict[str, Server] = {}

    @field_validator("servers")
    @classmethod
    def _distinct(cls, servers: dict[str, Server]) -> dict[str, Server]:
        seen: dict[str, str] = {}
        for name in servers:
            if plugin_name(name) == "mcp":
                raise ValueError(f'the name "{name}" needs a letter from a to z or a digit. Rename it')
            if (other := seen.setdefault(plugin_name(name), name)) != name:
                raise ValueError(f'the names "{other}" and "{name}" are too alike. Rename one')
        return servers
