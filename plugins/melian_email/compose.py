"""Writes a plain-text mail, in which nobody's text can become a header."""

import mimetypes
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from email.charset import QP, Charset
from email.header import Header
from email.message import MIMEPart
from email.policy import SMTP
from email.utils import format_datetime, formataddr
from quopri import encodestring

from melian.sdk import Enclosure
from melian_email.settings import Account

LONGEST_SUBJECT = 300
_MOST_REFERENCES = 20
_FOLD = "\r\n "
_TEXT_HEAD = b"Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"
_BOUNDARY = "=_melian"  # neither quoted-printable nor base64 can hold it


def message_id(account: Account, key: str) -> str:
    return f"<{key}@{account.address.partition('@')[2]}>"


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\0-\x1f\x7f]", " ", text).split())


def as_reply(subject: str) -> str:
    return (subject if subject.lower().startswith("re:") else f"Re: {subject}").strip()[:LONGEST_SUBJECT]


def compose(
    account: Account,
    *,
    to: Sequence[str],
    cc: Sequence[str] = (),
    subject: str,
    body: str,
    date: datetime,
    message_id: str,
    ancestors: Sequence[str] = (),
    extra: Mapping[str, str] | None = None,
    files: Sequence[Enclosure] = (),
) -> bytes:
    """Addresses, ids and `extra` have been checked by the caller. Headers that are empty are left out."""
    headers = {
        "From": formataddr((one_line(account.name), account.address)).replace("\n", "\r\n"),
        "To": f",{_FOLD}".join(to),
        "Cc": f",{_FOLD}".join(cc),
        "Subject": _encoded(one_line(subject)),
        "Date": format_datetime(date),
        "Message-ID": message_id,
        "In-Reply-To": "".join(ancestors[-1:]),
        "References": _FOLD.join([*ancestors[:1], *ancestors[1:][-_MOST_REFERENCES:]]),
        **(extra or {}),
        "MIME-Version": "1.0",
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value)
    lines = re.sub(r"\r\n?", "\n", body).rstrip("\n") + "\n"
    text = _TEXT_HEAD + encodestring(lines.encode()).replace(b"\n", b"\r\n")
    if not files:
        return head.encode("ascii") + text
    parts = b"".join(f"--{_BOUNDARY}\r\n".encode() + part + b"\r\n" for part in (text, *map(_attachment, files)))
    head += f'Content-Type: multipart/mixed; boundary="{_BOUNDARY}"\r\n\r\n'
    return head.encode("ascii") + parts + f"--{_BOUNDARY}--\r\n".encode()


def _attachment(file: Enclosure) -> bytes:
    kind, packing = mimetypes.guess_type(file.name)
    if not kind or packing or kind.startswith(("message/", "multipart/")):  # these may not be in base64
        kind = "application/octet-stream"
    part = MIMEPart(SMTP)
    part.set_content(file.data, *kind.split("/"), filename=one_line(file.name).replace("=?", "=_"))
    return part.as_bytes()


def _encoded(subject: str) -> str:
    """What only looks like an encoded word is encoded too, or the reader would see other words than the owner did."""
    if subject.isascii() and "=?" not in subject:
        return subject
    charset = Charset("utf-8")
    charset.header_encoding = QP
    return Header(subject, charset, header_name="Subject").encode(linesep="\r\n")
