"""Hands the daemon a mail that is known to be the owner's command."""

import asyncio
import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

from melian.sdk import Context, Folders, Received, Row, ToolError
from melian.sdk.files.copies import new_copy
from melian.sdk.readers.mail import Attachment
from melian_email import quoting
from melian_email.letters import Letter

MOST_BYTES = 36_000_000  # 25 MB of attachments, once encoded
_MOST_FILES = 20
_FORWARDS = "fwd?|wg|tr|rv|enc|vs|doorst|i|vb|vl|pd|转发|転送"
_PREFIX = re.compile(rf"\[?(?:(?P<reply>re|aw|sv|antw|res)|{_FORWARDS})(?:\[\d+\])? ?[:\uff1a]", re.IGNORECASE)
_STANDS_ALONE = re.compile(r"/|(?:yes|no|always),? [a-z]\d\d", re.IGNORECASE)


async def take(ctx: Context, letter: Letter) -> None:
    key = hashlib.sha256(letter.message_id.encode() or letter.mail.raw).hexdigest()[:24]
    ancestor = await nearest_known(ctx, letter.ancestors)
    thread = ancestor["thread"] if ancestor else key[:10]
    text, quoted = _owners_part(letter, await _said_in(ctx, ancestor["thread"]) if ancestor else None)
    await ctx.db.execute(
        "INSERT OR IGNORE INTO email_exchange"
        " (message_id, thread, kind, time, text, subject, ancestors, service_thread)"
        " VALUES (?, ?, 'command', ?, ?, ?, ?, ?)",
        (
            letter.message_id or key,
            thread,
            ctx.now().timestamp(),
            text,
            letter.subject or "Melian",
            " ".join([*letter.ancestors, letter.message_id]),
            letter.mail.thread,
        ),
    )
    if not letter.is_whole:
        quoted += "\n\n(The mail was too large, so its end is missing.)"
    try:
        files = await asyncio.to_thread(_save, letter.attachments[:_MOST_FILES], ctx.host.folders)
    except ToolError as error:
        files, quoted = [], f"{quoted}\n\n(Its attachments could not be saved. {error})"
    question = (ancestor and ancestor["approval"]) or ""
    await ctx.host.receive(Received("email", key, text, letter.date, thread, quoted.strip(), files, answers=question))


async def nearest_known(ctx: Context, message_ids: Sequence[str]) -> Row | None:
    return await ctx.db.row(
        "SELECT email_exchange.* FROM json_each(?) JOIN email_exchange ON message_id = value ORDER BY key DESC",
        (json.dumps(message_ids),),
    )


async def _said_in(ctx: Context, thread: str) -> str:
    rows = await ctx.db.rows("SELECT text FROM email_exchange WHERE thread = ? ORDER BY rowid DESC LIMIT 50", (thread,))
    return "\n".join(row["text"] for row in rows)


def _owners_part(letter: Letter, earlier: str | None) -> tuple[str, str]:
    """The owner's new text, and what is quoted. `earlier` is what has been said in its thread, if it has one."""
    prefix = _PREFIX.match(letter.subject)
    is_forward = bool(prefix and not prefix["reply"]) or bool(letter.values("x-forwarded-message-id"))
    if earlier is not None and not is_forward:
        return quoting.split(letter.text, earlier)
    text, quoted = quoting.split(letter.text)
    if prefix or is_forward or letter.ancestors:
        if not quoting.has_clear_quote(letter.text):  # someone else's words may be in it, and nothing shows where
            text, quoted = "", letter.text
    elif not quoted:
        is_enough = letter.subject.lower() in text.lower() or _STANDS_ALONE.match(text)
        return text if is_enough else f"{letter.subject}\n\n{text}".strip(), ""
    return text, f"Subject: {letter.subject}\n\n{quoted}"


def _save(attachments: Sequence[Attachment], folders: Folders) -> list[Path]:
    paths = []
    for attachment in attachments:
        name = Path(attachment.name)
        paths.append(new_copy(folders, "email", name.stem, name.suffix))
        paths[-1].write_bytes(attachment.data)
    return paths
