"""Reads contacts from CSV, by the names that Google, Outlook and Thunderbird give to their columns."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from melian.sdk import MelianError
from melian.sdk.readers.office import delimited
from melian.sdk.text import decode_file, plain_words, shorten
from melian.sdk.text.charsets import encoding_of
from melian.sdk.text.handles import canonical
from melian_contacts.parsed import ParsedCards, is_fax, label_of, without_extension
from melian_contacts.people import Handle, one_line

_TOP_ROWS = 20  # among which the columns' names are looked for
_NAMES = {
    "whole": "(?:full|display|contact)?name",
    "first": "(?:first|given)name",
    "middle": "(?:middle|additional)name",
    "last": "(?:last|family|sur)name",
    "nickname": "nickname",
    "company": r"company|organi[sz]ation\d*(?:name)?",
}
_PLACE = r"(?:home|business|work|mobile|cell|car|other|primary|secondary|companymain)"
_HANDLE = re.compile(
    rf"(?:{_PLACE}?(?:email|phone|telephone|tel)|{_PLACE}(?=number)|mobile|cell)\d*(?:address|number|value)?\d*"
)
_SEVERAL = re.compile(r":::|\n|[;,] |[;,](?=\+|\S+@)")  # in one cell; Google writes the first
_NO_COLUMNS = (
    "No row names its columns as Google or Outlook do in English. Call one column Name (or two First Name and Last "
    "Name), and others Email and Phone; or export your contacts as vCard (.vcf)."
)


def read(data: bytes, region: str | None = None, encoding: str | None = None) -> ParsedCards:
    parsed = ParsedCards(guessed_encoding=not encoding and not encoding_of(data).startswith("utf"))
    rows = ((line, cells) for line, cells in delimited.rows(decode_file(data, encoding)) if any(cells))
    if not (columns := next(filter(None, (_columns(cells) for _, cells in islice(rows, _TOP_ROWS))), None)):
        raise MelianError(_NO_COLUMNS)
    for line, cells in rows:
        if list(map(_key, cells[: len(columns)])) != columns:  # two exports may have been joined
            _take(parsed, line, columns, cells, region)
    return parsed


def _key(column: str) -> str:
    return "".join(plain_words(column.replace("_", " ")))


def _columns(cells: Sequence[str]) -> list[str] | None:
    keys = list(map(_key, cells))
    is_named = any(re.fullmatch(pattern, key) for pattern in _NAMES.values() for key in keys)
    return keys if is_named and any(map(_HANDLE.fullmatch, keys)) else None


def _take(parsed: ParsedCards, line: int, columns: Sequence[str], cells: Sequence[str], region: str | None) -> None:
    row = list(zip(columns, cells, strict=False))
    names = {
        part: next((one_line(cell) for key, cell in row if cell and re.fullmatch(pattern, key)), "")
        for part, pattern in _NAMES.items()
    }
    # Beside a column of last names, "Name" may be only the first.
    parts = one_line(f"{names['first'] or names['whole']} {names['middle']} {names['last']}")
    is_whole = names["whole"] and (names["first"] or names["last"] in names["whole"])
    name = (names["whole"] if is_whole else parts) or names["company"] or names["nickname"]
    handles, unread = list[Handle](), list[str]()
    for spelling, kinds, is_preferred in _spellings(row):
        if address := _address(spelling, region):
            handles.append(Handle(address, label_of(kinds), is_preferred))
        else:
            unread.append(spelling)
    if any(cells[len(columns) :]):
        parsed.add(line, name, (), (), "it has more cells than there are columns")
    elif unread and not handles:
        parsed.add(line, name, (), (), _why(unread[0]))
    else:
        parsed.add(line, name, handles, filter(None, [names["nickname"]]))
        parsed.skipped += [f"part of {shorten(name, 60)} (line {line}): {_why(each)}" for each in unread]


def _spellings(row: Sequence[tuple[str, str]]) -> Iterator[tuple[str, set[str], bool]]:
    """Each number or address, with the words that say what kind it is, and whether it is the preferred one."""
    cells = dict(row)
    for key, cell in row:
        if cell and _HANDLE.fullmatch(key):
            stem = key.removesuffix("value")
            label = cells.get(f"{stem}label") or cells.get(f"{stem}type") or ""
            kinds = {*plain_words(label), *re.findall(_PLACE, key)}
            values = [] if is_fax(kinds) else filter(None, map(str.strip, _SEVERAL.split(cell)))
            for place, value in enumerate(values):
                yield value, kinds, "primary" in kinds or (label.startswith("*") and not place)


def _address(spelling: str, region: str | None) -> str | None:
    """A spreadsheet keeps a number's "+" or "0" behind an apostrophe, or as a formula."""
    text = re.sub(r"""^'|^="(.*)"$|(?<=^\d{7})(\d*)[.,]0$""", r"\1\2", spelling)
    if _is_rounded(text):
        return None
    return canonical(text if "@" in text else without_extension(text), region)


def _is_rounded(spelling: str) -> bool:
    return bool(re.fullmatch(r"\d[.,]?\d*E\+\d+", spelling, re.IGNORECASE))


def _why(spelling: str) -> str:
    if _is_rounded(spelling):
        return f"a spreadsheet has rounded its number to {shorten(spelling, 60)}. Import the export before opening it"
    return f"“{shorten(spelling, 60)}” is not one number or address"
