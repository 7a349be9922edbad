"""Finds the secrets in config.toml, and writes it again without them."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args, get_origin

import tomlkit
from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from tomlkit.exceptions import TOMLKitError

from melian.config.home import Home
from melian.config.schema import Config
from melian.sdk import Plugin
from melian.sdk.secrets import REFERENCES
from melian.sdk.text import decode

ENTER_AGAIN = "ENTER_AGAIN"
_WORD = r"(?:(?:api|access|private)?key|token|pass(?:word|wd|phrase|code)?|pwd|pin|auth(?:orization)?|cookie|sig)"
_SECRET_NAME = re.compile(rf"secret|credential|password|(?:^|[\W_]|(?-i:(?<=[a-z])(?=[A-Z]))){_WORD}$|keys$", re.I)
_OPAQUE_TABLES = ("env", "headers")
_KEY_SHAPED = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*|(?<![\w-])(?:(?:sk|pk|rk|xox[a-z])[-_](?=[\w-]{0,99}\d)[\w-]{16,}"
    r"|(?:gh[pousr]|github_pat|hf|glpat)[_-][\w-]{20,}|AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|\d{6,12}:[\w-]{30,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)"
    r"|(?<![^\W_])(?=[A-Za-z]*\d[A-Za-z]*\d)(?=[A-Z\d]*[a-z])(?=[a-z\d]*[A-Z])[A-Za-z\d]{24,}"
)
_SCHEME = re.compile(r"^(?:bearer|basic) ", re.I)
_VARIABLE = re.compile(r"^\$\{(?:env:)?(\w+)\}$")  # as other apps write env:NAME
_USER_IN_URL = re.compile(r"(?<=://)([^/\s]{1,500})@")
_ASSIGNED = re.compile(r"(?<![\w-])([\w-]{1,60})=([^\s&#]+)")
_TOLD = re.compile(
    r"(?:\b|_)(?:pass(?:word|wd|phrase|code)|pin(?: code)?|secret(?:_\w{1,20})?|token|(?:api|access|private)[ _-]?key)"
    r"(?: (?:for|to|of) [^:=\n]{1,40}?)?\W{0,3}(?:[:=]|\bis\b)\s*\S|\bbearer \S{12}",
    re.I,
)


def looks_secret(text: str) -> bool:
    """Whether prose gives away a key or a password."""
    return any(pattern.search(text) for pattern in (_KEY_SHAPED, _USER_IN_URL, _TOLD))


@dataclass
class Secrets:
    """What a config.toml holds or names."""

    text: str = ""
    """The file without them."""
    literal: list[str] = field(default_factory=list)
    """The keys whose secrets were written out."""
    references: dict[str, str] = field(default_factory=dict)
    values: set[str] = field(default_factory=set)

    @property
    def files(self) -> dict[str, str]:
        named = {key: each.removeprefix("file:") for key, each in self.references.items() if each.startswith("file:")}
        return {key: os.path.expanduser(path) for key, path in named.items()}  # noqa: PTH111 (never raises)


def redact(text: str, plugins: Mapping[str, Plugin]) -> Secrets:
    """Raises `TOMLKitError` if it is not TOML."""
    document, found = tomlkit.parse(text), Secrets()
    for parent, key, place in list(_leaves(document, ())):
        plugin = plugins.get(str(place[1])) if place[0] == "plugins" and len(place) > 1 else None
        _redact(found, parent, key, place, set(_secret_fields(plugin.settings if plugin else Config, set())))
    for name, table in _tables(document.unwrap().get("plugins")):
        touched = any(key.startswith(f"plugins.{name}.") for key in found.literal)
        if touched and name in plugins and not _loads(plugins[name], table):
            document["plugins"][name]["enabled"] = False
            found.literal.append(f"plugins.{name}.enabled")
    found.text = _without_telling_comments(tomlkit.dumps(document), found.values) or tomlkit.dumps(document.unwrap())
    return found


def secrets_in(home: Home, plugins: Mapping[str, Plugin]) -> Secrets:
    """None if its config.toml cannot be read, which loading that explains."""
    try:
        return redact(decode(home.config.read_bytes()), plugins)
    except (OSError, TOMLKitError, RecursionError):
        return Secrets()


def _redact(found: Secrets, parent: Any, key: str | int, place: tuple[str | int, ...], declared: set[str]) -> None:
    if isinstance(parent[key], bool) or not (value := str(parent[key]).strip()):
        return
    dotted = ".".join(str(part + 1) if isinstance(part, int) else part for part in place)
    if (reference := _VARIABLE.sub(r"env:\1", _SCHEME.sub("", value))).startswith(REFERENCES):
        found.references[dotted] = reference
        return
    names = [part for part in place[2 if place[0] == "plugins" else 1 :] if isinstance(part, str)]
    flag = str(parent[key - 1]) if isinstance(key, int) and key and str(parent[key - 1]).startswith("-") else ""
    named = any(map(_SECRET_NAME.search, [*names[-1:], flag])) or set(names[-1:]) & declared - {*_OPAQUE_TABLES}
    if named or {*declared, *_OPAQUE_TABLES, "secrets", "credentials"} & {*names}:
        parent[key] = f"env:{ENTER_AGAIN}_" + re.sub(r"\W", "_", dotted)
        found.literal.append(dotted)
        # TZ=Europe/Lisbon is no secret wherever else it stands.
        if (named and "://" not in value) or _KEY_SHAPED.search(value):
            found.values.add(_SCHEME.sub("", value))
        _without_parts(value, found.values)
    elif (cleaned := _without_parts(value, found.values)) != value and names[-1:] != ["model"]:
        parent[key] = cleaned
        found.literal.append(dotted)


def _without_parts(value: str, taken: set[str]) -> str:
    """A URL or a command line, without the credentials in it."""

    def hide(secret: str, instead: str = ENTER_AGAIN) -> str:
        taken.add(secret)
        return instead

    if value.startswith(("/", "~")):
        return value
    value = _USER_IN_URL.sub(lambda user: hide(user[1].rpartition(":")[2], f"{ENTER_AGAIN}@"), value)
    value = _ASSIGNED.sub(lambda pair: f"{pair[1]}={hide(pair[2])}" if _SECRET_NAME.search(pair[1]) else pair[0], value)
    value = re.sub(r"(?i)(?<=bearer )\S+", lambda token: hide(token[0]), value)
    value = _KEY_SHAPED.sub(lambda key: hide(key[0]), value)
    taken.discard(ENTER_AGAIN)
    return value


def _leaves(node: Any, place: tuple[str | int, ...]) -> Iterator[tuple[Any, str | int, tuple[str | int, ...]]]:
    for key in list(node) if isinstance(node, Mapping) else range(len(node)):
        if isinstance(node[key], Mapping | list):
            yield from _leaves(node[key], (*place, key))
        else:
            yield node, key, (*place, key)


def _secret_fields(kind: Any, seen: set[type]) -> Iterator[str]:
    """The keys that a settings model declares as secret: by their type, or by keeping them out of its repr."""
    if isinstance(kind, type) and not get_origin(kind) and issubclass(kind, BaseModel) and kind not in seen:
        for name, declared in kind.model_fields.items():
            if not declared.repr or _is_secret_type(declared.annotation):
                yield declared.alias or name
            yield from _secret_fields(declared.annotation, seen | {kind})
    for part in get_args(kind):
        yield from _secret_fields(part, seen)


def _is_secret_type(kind: Any) -> bool:
    return (get_origin(kind) or kind) in (Secret, SecretStr, SecretBytes) or any(map(_is_secret_type, get_args(kind)))


def _tables(plugins: object) -> list[tuple[str, dict[str, Any]]]:
    return [item for item in plugins.items() if isinstance(item[1], dict)] if isinstance(plugins, dict) else []


def _loads(plugin: Plugin, table: dict[str, Any]) -> bool:
    with suppress(ValueError):
        if plugin.settings:
            plugin.settings.model_validate({key: value for key, value in table.items() if key != "enabled"})
        return True
    return False


def _without_telling_comments(text: str, values: set[str]) -> str:
    """An old key is often commented out. Empty if a # that was no comment has been touched."""

    def tells(comment: str) -> bool:
        named = any(map(_SECRET_NAME.search, re.findall(r"(?<![\w-])([\w-]+)\W?\s*=", comment)))
        return named or looks_secret(comment) or any(value in comment for value in values if len(value) > 3)

    cleaned = re.sub(r"#.*", lambda comment: "# (left out of the backup)" if tells(comment[0]) else comment[0], text)
    with suppress(tomllib.TOMLDecodeError):
        return cleaned if tomllib.loads(cleaned) == tomllib.loads(text) else ""
    return ""


def distinctive(secrets: Secrets, files: list[Path]) -> list[str]:
    """The secrets that can be looked for elsewhere, longest first. A plain word would match too much."""
    values = set(secrets.values)
    values |= {os.environ.get(each[4:], "") for each in secrets.references.values() if each.startswith("env:")}
    for path in files:
        with suppress(OSError, ValueError):
            if path.is_file() and path.stat().st_size < 20_000:
                values.add(decode(path.read_bytes()).strip())
    strong = [each for each in values if len(each) >= (8 if re.search(r"\d", each) and not each.isdigit() else 14)]
    return sorted((each for each in strong if not each.startswith(("/", "~"))), key=len, reverse=True)
