"""`melian setup imessage`."""

import asyncio
import re
from contextlib import closing
from typing import Any

from melian.sdk import MelianError, Wizard
from melian.sdk.text.handles import is_possible
from melian_imessage import applescript
from melian_imessage.messages import MARK, Messages, failure
from melian_imessage.settings import OSASCRIPT, Settings, needs_region, own_handle

_TEST = "Melian is set up. Write to me in this chat."
_TIME_TO_ALLOW_SECONDS = 120


def guide(wizard: Wizard) -> None:
    table = {key: value for key, value in wizard.table.items() if key in Settings.model_fields}
    applescript.locate(str(table.get("osascript", OSASCRIPT)))
    table["owner"] = _ask_owner(wizard, table)
    try:
        messages = Messages(Settings.model_validate(table))
    except ValueError as error:
        raise MelianError("[plugins.imessage] has a mistake in it, which `melian status` names.") from error
    with closing(messages.database):
        newest_row = messages.database.newest_row()
        wizard.say("Melian can read your messages.")
        if wizard.confirm(f"Send a test to {messages.owner[0]}? macOS may ask you to allow it.", default=True):
            asyncio.run(_round_trip(messages, newest_row))
            wizard.say("The test went out.")
    wizard.save(table)
    wizard.offer_briefing()
    wizard.say(
        f"Text yourself, or this Mac's account if it has its own. Replies start with {MARK}. Whatever you write in "
        "that chat is a command, so keep notes to yourself elsewhere."
    )


def _ask_owner(wizard: Wizard, table: dict[str, Any]) -> list[str]:
    earlier = table.get("owner", [])
    default = ", ".join(map(str, earlier if isinstance(earlier, list) else [earlier])) or None
    while True:
        answer = wizard.ask("The numbers and addresses that you text from, with commas between them", default)
        try:
            owner = [own_handle(each) for each in re.split(r"[,;]|\sand\s", answer.strip(" ,;"))]
        except ValueError as error:
            wizard.say(f"For each one, {error}.")
            continue
        if wrong := [each for each in owner if not is_possible(each)]:
            wizard.say(f"No phone has the number {wrong[0]}. Check its country code and its length.")
        elif "region" not in table and needs_region(owner):
            wizard.say("Start the number with + and its country code.")
        else:
            return owner


async def _round_trip(messages: Messages, newest_row: int) -> None:
    address = messages.owner[0]
    await messages.send(address, _TEST, seconds=_TIME_TO_ALLOW_SECONDS)
    row = await messages.outgoing(address, _TEST, newest_row)
    if row is None:
        raise MelianError(f"The test never appeared in Messages. Send {address} a text from this Mac, then try again.")
    if row.error:
        raise MelianError(failure(row, address))
