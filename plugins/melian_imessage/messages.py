"""The Messages app, as this owner has it: who they are, sending, and finding what was sent."""

import asyncio
import re
import shutil
import time
import unicodedata
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from melian.sdk import Context, Enclosure, GiveUp, MelianError
from melian.sdk.text.handles import canonical, region_of
from melian_imessage import applescript
from melian_imessage.chatdb import ATTACHMENT_PLACE, Chat, ChatDatabase, Message
from melian_imessage.settings import Settings

MARK = "✦"
"""Starts all that Melian writes to the owner. In a chat with oneself, nothing else tells the two apart."""

_LINK = re.compile(r"((?:https?://|www\.)\S+)", re.I)
_SCRIPT_SECONDS = 25.0
_ROW_SECONDS = 8.0
_LEAVING_SECONDS = 3.0
_POLL_SECONDS = 0.05
_MOST_STAGED = 100


class Messages:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.database = ChatDatabase(settings.database)
        self.sending = asyncio.Lock()
        """Held from noting the newest row until the outgoing one is found, so that two sends cannot share a row."""

    @cached_property
    def region(self) -> str | None:
        return self._settings.region or region_of(self._settings.owner)

    @cached_property
    def owner(self) -> list[str]:
        return [self.canonical(handle) for handle in self._settings.owner]

    def canonical(self, handle: str) -> str:
        return canonical(handle, self.region) or handle

    def is_owner(self, handle: str) -> bool:
        return self.canonical(handle) in self.owner

    def is_with(self, chat: Chat | None, address: str) -> bool:
        """The owner's handles count as one, since a message to oneself may land in the thread of any."""
        theirs = self.owner if address in self.owner else [address]
        return chat is not None and chat.direct and self.canonical(chat.identifier) in theirs

    def chats_with(self, address: str) -> list[Chat]:
        return [chat for chat in self.database.chats() if self.is_with(chat, address)]

    def as_sent(self, address: str, text: str | Path) -> str | Path:
        return f"{MARK} {text}" if address in self.owner and isinstance(text, str) else text

    def staged(self, key: str, file: Enclosure) -> Path:
        """A copy in Messages' own folder, since its sandbox lets it read no other. This blocks."""
        path = self.database.path.absolute().parent / "Attachments" / "Melian" / key / file.name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.data)
            for old in sorted(path.parents[1].iterdir(), key=lambda each: each.stat().st_mtime)[:-_MOST_STAGED]:
                shutil.rmtree(old, ignore_errors=True)
        except OSError as error:
            raise GiveUp(f"it cannot be copied to {path.parents[1]}: {error.strerror}") from error
        return path

    async def send(self, address: str, text: str | Path, chat_guid: str = "", seconds: float = _SCRIPT_SECONDS) -> None:
        """In the chat given, or the one last used with them, or else in a new one."""
        chats = await asyncio.to_thread(self.chats_with, address)
        if address in self.owner:  # their answer to an SMS would be no command
            chats = [chat for chat in chats if chat.guid == chat_guid or chat.service == "iMessage"]
        guids = [chat.guid for chat in chats if self.canonical(chat.identifier) == address]
        program, text = self._settings.osascript, self.as_sent(address, text)
        if guids:
            with suppress(applescript.NoSuchRecipient):
                return await applescript.send(program, chat_guid if chat_guid in guids else guids[0], text, seconds)
        return await applescript.send(program, address, text, seconds)

    async def outgoing(self, address: str, text: str | Path, after_row: int) -> Message | None:
        """Its row, once it has left or failed, or as it stands after a few seconds. None if there is no sign of it."""
        deadline, found = time.monotonic() + _ROW_SECONDS, None
        while time.monotonic() < deadline:
            with suppress(MelianError):  # it may have gone, so a database that cannot be read is no failure to send
                found = await asyncio.to_thread(self._find, address, self.as_sent(address, text), after_row)
            if found and (found.has_left or found.error):
                break
            if found:
                deadline = min(deadline, time.monotonic() + _LEAVING_SECONDS)
            await asyncio.sleep(_POLL_SECONDS)
        return found

    def _find(self, address: str, text: str | Path, after_row: int) -> Message | None:
        while page := self.database.after(after_row):
            for message in page:
                ours = message.from_me or address in self.owner  # a text to oneself may leave only its incoming copy
                if ours and self._holds(message, text) and message.ordinary and self.is_with(message.chat, address):
                    return message
            after_row = page[-1].row
        return None

    def _holds(self, message: Message, text: str | Path) -> bool:
        if isinstance(text, str):
            return comparable(message.text) in {comparable(text), *pieces(text)[:1]}
        names = [comparable(each.name) for each in self.database.attachments(message)]
        unjoined = message.from_me and message.has_attachments and not names and not comparable(message.text)
        return unjoined or comparable(text.name) in names


MessagesContext = Context[Settings, Messages]


def failure(message: Message, address: str) -> str:
    return f"Messages could not deliver it to {address} (error {message.error}). Check that they use iMessage."


def pieces(text: str) -> list[str]:
    """The rows that Messages may cut a text into, since it gives a link a bubble of its own. None without a link."""
    return list(filter(None, map(comparable, _LINK.split(text)))) if _LINK.search(text) else []


def comparable(text: str) -> str:
    plain = unicodedata.normalize("NFC", " ".join(text.replace(ATTACHMENT_PLACE, "").split()))
    return plain.rstrip(".,;:!?)/") if _LINK.fullmatch(plain) else plain
