"""The YAML block at the top of a Markdown file. It needs PyYAML, so import it within `needing_extra`."""

import re
from typing import Any

import yaml

from melian.sdk.errors import MelianError
from melian.sdk.text import well_formed

_LONGEST = 64_000
_DEEPEST = 16
_MOST_VALUES = 20_000
_BLOCK = re.compile(r"\A---[ \t\xa0]*\n(.*?)^(?:---|\.\.\.)[ \t\xa0]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_TABS = re.compile(r"^\t+", re.MULTILINE)
_SLIPS = {"\n```": "Remove the lines of ```.", "\n\t": "Indent with spaces alone, and no tabs."}
_NEEDS_QUOTES = "A value that holds a colon needs quotes."
_PLAIN_VALUE = re.compile(r"(?i:true|false)|0|-?[1-9]\d{0,17}|-?(?:0|[1-9]\d{0,5})\.\d{0,7}[1-9]")


class FrontMatterError(MelianError):
    pass


class _Loader(yaml.SafeLoader):
    """YAML would make 90 of the title 1:30, 3.1 of 3.10 and false of the tag `no`. Here they stay as written."""


def _scalar(loader: _Loader, node: yaml.ScalarNode) -> Any:
    text = loader.construct_scalar(node)
    construct = yaml.SafeLoader.yaml_constructors[node.tag]
    return construct(loader, node) if _PLAIN_VALUE.fullmatch(text) else well_formed(text)


for _kind in ("str", "bool", "int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", _scalar)


def split(text: str) -> tuple[dict[str, Any], str]:
    """The front matter, empty if there is none, and the rest, with plain line endings."""
    head, body = cut(text)
    return load(head, first_line=2), body


def cut(text: str) -> tuple[str, str]:
    """As `split`, with the front matter as it was written."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    block = _BLOCK.match(text)
    return (block[1], text[block.end() :]) if block else ("", text)


def load(source: str, first_line: int = 1) -> dict[str, Any]:
    """A mapping from anyone's YAML."""
    if len(source) > _LONGEST:
        raise FrontMatterError(f"The YAML is over {_LONGEST:,} characters long. Shorten it.")
    # Copying from a web page leaves no-break spaces, and editors indent with tabs. YAML takes neither as a space.
    source = source.replace("\xa0", " ")
    if "\n " not in source:  # beside spaces, nothing tells how deep a tab is
        source = _TABS.sub(lambda tabs: tabs[0].expandtabs(4), source)
    try:
        _measure(source)
        found = yaml.load(source, _Loader)
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        cure = next((cure for slip, cure in _SLIPS.items() if slip in source), _NEEDS_QUOTES)
        raise FrontMatterError(f"The YAML is not valid at line {line}: {error.problem}. {cure}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError) as error:
        # A date, a tag or an escape that cannot be built.
        raise FrontMatterError(f"The YAML is not valid: {str(error).splitlines()[0]}.") from None
    if found is not None and not isinstance(found, dict):
        raise FrontMatterError("The YAML must be lines of `name: value`.")
    return {str(name): value for name, value in (found or {}).items()}


def _measure(source: str) -> None:
    """Counts values as they would be once aliases are followed, before anything is built."""
    count, sizes = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(source, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            sizes[event.anchor] = _MOST_VALUES  # until it closes, an alias of it would hold itself
            opened.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > _DEEPEST or count > _MOST_VALUES:
            raise FrontMatterError(f"The YAML has over {_DEEPEST} levels or {_MOST_VALUES:,} values. Simplify it.")
