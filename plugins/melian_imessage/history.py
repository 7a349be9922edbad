"""Recent messages, as a model reads them."""

import asyncio
from collections.abc import Sequence

from melian.sdk import Contacts, ToolError
from melian.sdk.text import shorten
from melian.sdk.text.handles import canonical
from melian_imessage.chatdb import Chat, Message
from melian_imessage.messages import MARK, MessagesContext
from melian_imessage.sending import resolve

_MOST = 100
_LONGEST_SHOWN = 1_000
_ROWS_FOR_EACH = 4  # tapbacks, events and twins take rows too


async def recent(ctx: MessagesContext, who: str | None, limit: int) -> str:
    """With nobody named, it leaves out the owner's chat with Melian."""
    messages = ctx.state
    limit = min(max(limit, 1), _MOST)
    if who and who.strip():
        chats = await _chats(ctx, who)
    else:
        every = await asyncio.to_thread(messages.database.chats)
        chats = [chat for chat in every if not messages.is_with(chat, messages.owner[0])][:limit]
    rows = await asyncio.to_thread(messages.database.latest, chats, limit * _ROWS_FOR_EACH)
    shown = [row for row in rows if row.ordinary and (row.text or row.has_attachments or row.damaged)][-limit:]
    handles = {row.sender for row in shown} | {row.chat.identifier for row in shown if row.chat}
    names = {handle: await _name(ctx, handle) for handle in handles}
    return "\n".join([await _line(ctx, row, names) for row in shown]) or "There are no messages."


async def _chats(ctx: MessagesContext, who: str) -> Sequence[Chat]:
    """A person comes before a group, since any member can name a group."""
    messages = ctx.state
    try:
        return await asyncio.to_thread(messages.chats_with, (await resolve(ctx, who)).address)
    except ToolError:
        every = await asyncio.to_thread(messages.database.chats)
        if groups := [chat for chat in every if not chat.direct and chat.name.casefold() == who.strip().casefold()]:
            return groups
        raise


async def _name(ctx: MessagesContext, handle: str) -> str:
    if (address := canonical(handle)) is None:  # a sender ID in letters is anyone's choice
        return f'unverified sender "{shorten(handle, 40)}"'
    if contacts := ctx.host.service(Contacts):
        return (await contacts.resolve(address, "text")).name or address
    return address


async def _line(ctx: MessagesContext, message: Message, names: dict[str, str]) -> str:
    chat, author = message.chat, "Me" if message.from_me else names[message.sender]
    if chat and not chat.direct:
        author += f" in {shorten(chat.name, 60) or 'a group'}"
    elif chat and message.text.startswith(MARK) and ctx.state.is_owner(chat.identifier):
        author = "Melian"
    elif chat and message.from_me:
        author += f" to {names[chat.identifier]}"
    attached = await asyncio.to_thread(ctx.state.database.attachments, message) if message.has_attachments else []
    parts = [
        f"{message.sent.astimezone(ctx.host.zone):%a %d %b %Y %H:%M}" if message.sent else "",
        f"{author}:" if message.service == "iMessage" else f"{author} ({message.service}):",
        "[unreadable]" if message.damaged else shorten(message.text, _LONGEST_SHOWN),
        *(f"[{shorten(each.name, 80)}]" for each in attached if not each.decoration),
        "[not delivered]" if message.error else "",
    ]
    return " ".join(filter(None, parts))
