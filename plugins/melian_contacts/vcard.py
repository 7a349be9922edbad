"""Reads names, numbers and addresses from vCard 2.1, 3.0 and 4.0.

It works on bytes: version 2.1 gives each line a charset of its own, and phones fold lines in mid-character.
"""

import quopri
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from melian.sdk import MelianError
from melian.sdk.text import decode
from melian.sdk.text.charsets import encoding_of
from melian.sdk.text.handles import canonical
from melian_contacts.cards import MOST_CARDS
from melian_contacts.parsed import ParsedCards, is_fax, label_of, without_extension
from melian_contacts.people import Handle, one_line

_LONGEST_LINE = 4_000
_PROPERTY = re.compile(
    rb'([\w-]+\.)?(FN|N|NICKNAME|ORG|TEL|EMAIL|X-ABLABEL|X-ANDROID-CUSTOM)(;(?:[^:"]|"[^"]*")*)?:', re.I
)
_WANTED = re.compile(rb"(?:[\w-]+\.)?(?:FN|N|TEL|EMAIL)[;:]", re.I)
_QUOTED_PRINTABLE = re.compile(rb"[^:]*QUOTED-PRINTABLE", re.I)
_EDGE = re.compile(rb"(?:\xef\xbb\xbf)*\s*(BEGIN|END)\s*:\s*VCARD[\s\x00\x1a]*", re.I)
_JOINED_FILES = re.compile(rb"(END:VCARD)(?=(?:\xef\xbb\xbf)?BEGIN:)")
_ANDROID_NICKNAME = "vnd.android.cursor.item/nickname"


@dataclass
class _Card:
    line: int
    lines: list[bytes] = field(default_factory=list)
    fault: str = ""


@dataclass(frozen=True)
class _Property:
    name: str
    parameters: frozenset[str]
    value: str
    group: bytes

    def parts(self, separator: str) -> list[str]:
        pieces = re.findall(rf"((?:\\.?|[^\\{separator}])*){separator}?", self.value, re.S)
        return [_unescaped(piece) for piece in pieces]


def read(data: bytes, region: str | None = None, encoding: str | None = None) -> ParsedCards:
    """`encoding` is for text that is not UTF-8 and does not say what it is."""
    parsed = ParsedCards()
    wide = _wide_encoding(data)
    for number, card in enumerate(_cards(decode(data, wide).encode() if wide else data)):
        if number == MOST_CARDS:
            raise MelianError(f"That file has over {MOST_CARDS:,} cards. Export fewer.")
        properties, fault = [], card.fault
        for line in card.lines:
            try:
                properties += [found] if (found := _property(line, encoding, parsed)) else []
            except MelianError as error:
                fault = fault or str(error)
        properties = _labelled(properties)
        name, handles = _name(properties), _handles(properties, region)
        if not handles and any(
            each.name in ("TEL", "EMAIL") and each.value and not is_fax(each.parameters) for each in properties
        ):
            fault = fault or "none of its numbers or addresses can be read"
        parsed.add(card.line, name, handles, _nicknames(properties), fault)
    return parsed


def _wide_encoding(data: bytes) -> str | None:
    for name in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        if data.startswith(tuple(first.encode(name) for first in "\ufeffBb\r\n")):
            return name
    return None


def _cards(data: bytes) -> Iterator[_Card]:
    card, agents = None, 0
    for number, line in _unfolded(data):
        edge = _EDGE.fullmatch(line)
        begins = bool(edge and edge[1].upper() == b"BEGIN")
        if begins and card and (agents or (card.lines and card.lines[-1].upper().strip() == b"AGENT:")):
            agents += 1  # version 2.1 nests an assistant's whole card
        elif agents:
            agents -= bool(edge)
        elif begins:
            yield from _unended(card)
            card = _Card(number)
        elif card and edge:
            yield card
            card = None
        elif card:
            card.lines.append(line)
        elif _WANTED.match(line):
            card = _Card(number, [line], fault="it has no BEGIN:VCARD")
    yield from _unended(card)


def _unended(card: _Card | None) -> list[_Card]:
    return [replace(card, fault="it has no END:VCARD")] if card else []


def _unfolded(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Whole lines, each with the number of the line where it starts."""
    start, pieces, quoted, closed = 0, [b""], False, True
    for number, line in enumerate(_JOINED_FILES.sub(rb"\1\n", data).replace(b"\r\r\n", b"\n").splitlines(), 1):
        edge = bool(_EDGE.fullmatch(line))
        if quoted and not edge and pieces[-1].rstrip().endswith(b"="):
            pieces[-1:] = [pieces[-1].rstrip()[:-1], line]
        elif line.startswith((b" ", b"\t")) and not edge and not closed:
            pieces.append(line[1:])
        elif line.strip():
            yield start, b"".join(pieces)
            start, pieces, closed = number, [line.lstrip()], edge
            quoted = bool(_QUOTED_PRINTABLE.match(line[:_LONGEST_LINE]))
    yield start, b"".join(pieces)


def _property(line: bytes, encoding: str | None, parsed: ParsedCards) -> _Property | None:
    if (match := _PROPERTY.match(line[:_LONGEST_LINE])) is None:
        if _WANTED.match(line):
            raise MelianError("one of its lines is cut short")
        return None
    name, value = match[2].decode().upper(), line[match.end() : _LONGEST_LINE]
    written = (match[3] or b"").decode("latin-1").lower()
    parameters = frozenset(re.split(r'[;,="\s]+', re.sub(r"pref=(?!1\b)\d+", "", written)))
    if "quoted-printable" in parameters:
        value = quopri.decodestring(value)
    declared = re.search(r'charset="?([\w.-]+)', written)
    charset = declared[1] if declared and declared[1] != "utf-8" else encoding
    parsed.guessed_encoding |= not charset and not encoding_of(value).startswith("utf")
    return _Property(name, parameters, decode(value, charset).strip(), (match[1] or b"").lower())


def _labelled(properties: list[_Property]) -> list[_Property]:
    """Apple and Google put a label on a line of its own, in the group of the number that it is for."""
    labels = {
        each.group: set(re.findall(r"[a-z]+", each.value.lower().replace("fax", " fax")))
        for each in properties
        if each.name == "X-ABLABEL" and each.group
    }
    return [
        replace(each, parameters=each.parameters | labels[each.group]) if each.group in labels else each
        for each in properties
    ]


def _unescaped(text: str) -> str:
    return one_line(re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nN" else escape[1], text))


def _name(properties: list[_Property]) -> str:
    names = [_unescaped(each.value) for each in properties if each.name == "FN"]
    for each in properties:
        if each.name == "N":
            family, given, middle, *_ = [*each.parts(";"), "", "", ""]
            names.append(one_line(f"{given} {middle} {family}"))
    names += [each.parts(";")[0] for each in properties if each.name == "ORG"]
    return next(filter(None, names), "")


def _nicknames(properties: list[_Property]) -> tuple[str, ...]:
    found = [nickname for each in properties if each.name == "NICKNAME" for nickname in each.parts(",")]
    found += [each.parts(";")[1] for each in properties if each.value.startswith(f"{_ANDROID_NICKNAME};")]
    return tuple(dict.fromkeys(filter(None, found)))


def _handles(properties: list[_Property], region: str | None) -> tuple[Handle, ...]:
    found = []
    for each in properties:
        if each.name in ("TEL", "EMAIL") and not is_fax(each.parameters):
            spelling = _unescaped(each.value)
            if each.name == "TEL":
                spelling = without_extension(spelling)
            if address := canonical(spelling, region):
                found.append(Handle(address, label_of(each.parameters), "pref" in each.parameters))
    return tuple(found)
