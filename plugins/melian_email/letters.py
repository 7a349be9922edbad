"""A mail as it really comes, read as far as it can be."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.message import Message
from email.parser import BytesParser
from email.utils import getaddresses, parsedate_to_datetime

from melian.sdk import Contact
from melian.sdk.charsets import declared_in
from melian.sdk.text import decode, decode_escaped, whole_characters
from melian_email import headers, html_text, invitations
from melian_email.backend import Mail

FORWARDED = "--- Forwarded message ---"
_HIDDEN = "[hidden]"
_CALENDAR = "text/calendar"
_LONGEST_HEADER = 10_000
_MOST_MULTIPARTS = 50
_MOST_PARTS = 200
_LOGO_BYTES = 20_000
_YEARS = range(1971, 3000)
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")
_INVISIBLE = re.compile("[\0-\x08\x0b-\x1f\x7f\u00ad\u034f\u200b\u202a-\u202e\u2066-\u2069\ufeff\U000e0000-\U000e007f]")


@dataclass(frozen=True)
class Attachment:
    name: str
    data: bytes


class Letter:
    """`secret` is hidden in all that may be shown. Only `raw_headers` and `addresses` can hold it."""

    def __init__(self, mail: Mail, secret: str = "") -> None:
        self.mail = mail
        self._secret = secret
        self._texts: list[str] = []
        self.attachments: list[Attachment] = []
        self.invitation = ""
        self.is_whole = len(mail.raw) >= mail.size
        message = self._parse()
        self.raw_headers = [(name.lower(), _as_text(value)) for name, value in message.raw_items()]
        with suppress(RecursionError):
            for _, part in zip(range(_MOST_PARTS), self._leaves(message), strict=False):
                self._take(part)
        self.text = self.clean("\n\n".join(text.strip("\n") for text in self._texts if text.strip())).strip()

    def clean(self, text: str) -> str:
        text = _INVISIBLE.sub("", text.replace("\r\n", "\n").replace("\r", "\n")).replace("\xa0", " ")
        return re.sub(re.escape(self._secret), _HIDDEN, text, flags=re.IGNORECASE) if self._secret else text

    def values(self, name: str) -> list[str]:
        return [value for each, value in self.raw_headers if each == name]

    def header(self, name: str) -> str:
        return headers.decode_words(self.clean(next(iter(self.values(name)), ""))[:_LONGEST_HEADER])

    @property
    def subject(self) -> str:
        return self.clean(self.header("subject"))

    def addresses(self, *names: str) -> list[Contact]:
        """Names are decoded only after the split, so that an encoded comma or bracket stays part of its name."""
        try:
            pairs = getaddresses([value[:_LONGEST_HEADER] for name in names for value in self.values(name)])
        except RecursionError:
            return []
        return [Contact(self.clean(headers.decode_words(name)), address.lower()) for name, address in pairs if address]

    def people(self, name: str) -> str:
        shown = [f"{each.name} <{each.address}>" if each.name else each.address for each in self.addresses(name)]
        return self.clean(", ".join(shown))

    @property
    def date(self) -> datetime:
        with suppress(ValueError, OverflowError, IndexError):
            written = parsedate_to_datetime(self.header("date"))
            if written.year in _YEARS:
                return written if written.tzinfo else written.replace(tzinfo=UTC)
        return self.mail.received

    @property
    def message_id(self) -> str:
        return next(iter(self._ids("message-id")), "")

    @property
    def ancestors(self) -> list[str]:
        """The Message-IDs of its thread, ending with its parent's."""
        parents = self._ids("in-reply-to")[:1]
        return [each for each in self._ids("references") if each not in parents] + parents

    def _ids(self, name: str) -> list[str]:
        return _MESSAGE_ID.findall(" ".join(self.values(name)))

    def _parse(self) -> Message:
        if self.mail.raw.lower().count(b"multipart/") <= _MOST_MULTIPARTS:
            with suppress(RecursionError, ValueError, TypeError):
                return BytesParser().parsebytes(self.mail.raw)
        self.is_whole = False
        message = BytesParser().parsebytes(self.mail.raw, headersonly=True)
        message.set_payload("")
        return message

    def _leaves(self, part: Message) -> Iterator[Message]:
        children = part.get_payload() if part.is_multipart() else None
        if not isinstance(children, list):
            yield part
            return
        parts = [child for child in children if isinstance(child, Message)]
        if part.get_content_maintype() == "message" and parts:
            wanted = [each for each in parts[0].raw_items() if each[0].lower() in ("from", "to", "date", "subject")]
            lines = [f"{name}: {headers.decode_words(_as_text(value)[:_LONGEST_HEADER])}" for name, value in wanted]
            self._texts.append("\n".join([FORWARDED, *lines]))
        elif part.get_content_subtype() == "alternative":
            readable = [each for each in parts if each.get_content_type() == "text/plain" and _bytes(each).strip()]
            richer = [each for each in parts if each.is_multipart() or each.get_content_subtype() == "html"]
            events = [each for each in parts if each.get_content_type() == _CALENDAR]
            parts = [*chosen, *events] if (chosen := readable[:1] or richer[-1:]) else parts
            for each in richer if readable else ():  # Apple Mail keeps attachments with the HTML
                yield from (leaf for leaf in each.walk() if _file_name(leaf))
        for child in parts:
            yield from self._leaves(child)

    def _take(self, part: Message) -> None:
        data, name, kind = _bytes(part), _file_name(part), part.get_content_type()
        is_attached = part.get_content_disposition() == "attachment"
        if kind == _CALENDAR:
            name = name or "invitation.ics"
            self.invitation = self.invitation or self.clean(invitations.gist(decode(data, _charset(part))))
        is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")  # one with no boundary
        if is_text and not name and not is_attached:
            label = _charset(part) or (declared_in(data) if kind == "text/html" else None)
            text = decode(data if self.is_whole else whole_characters(data), label)
            self._texts.append(html_text.as_text(text) if kind == "text/html" else text)
        elif is_attached or not (part["Content-ID"] and kind.startswith("image/") and len(data) < _LOGO_BYTES):
            if self._secret:
                data = re.sub(re.escape(self._secret.encode()), _HIDDEN.encode(), data, flags=re.IGNORECASE)
            self.attachments.append(Attachment(self.clean(headers.decode_words(name)) or "unnamed", data))


def _as_text(raw_value: str) -> str:
    return re.sub(r"[\r\n]+", "", decode_escaped(raw_value)).strip()


def _bytes(part: Message) -> bytes:
    with suppress(ValueError, TypeError, LookupError):
        if isinstance(data := part.get_payload(decode=True), bytes):
            return data
    return b""


def _charset(part: Message) -> str | None:
    with suppress(ValueError, TypeError):
        return part.get_content_charset()
    return None


def _file_name(part: Message) -> str:
    decoded = Message()  # the parser would blot out a name that was sent unencoded
    for name, value in part.raw_items():
        if name.lower() in ("content-type", "content-disposition"):
            decoded[name] = _as_text(value)
    with suppress(ValueError, TypeError):
        return (decoded.get_filename() or "")[:_LONGEST_HEADER]
    return "unnamed"
