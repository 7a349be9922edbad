"""iMessage on a Mac. All but these declarations is imported at first use."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from melian.sdk import Channel, Context, Effect, Finding, MelianError, Plugin, Wizard, keep_trying
from melian_imessage.settings import Settings

plugin = Plugin(
    "imessage",
    summary="Send and read text messages, by iMessage",
    keywords=(
        "imessage, sms, text message, a text to, text it, text him, text her, text them, let mum know, let mom know, "
        "let dad know, let my * know"
    ),
    examples=["drop my sister a text", "has anyone messaged me?", "reply to his last text"],
    settings=Settings,
    migrations=Path(__file__).parent / "migrations",
)


@plugin.setup
async def open_messages(ctx: Context) -> AsyncIterator[Any]:
    from melian_imessage.listener import cursor
    from melian_imessage.messages import Messages

    messages = Messages(ctx.settings)
    try:
        with suppress(MelianError):  # the listener meets the same fault, and reports it
            await cursor(ctx, messages)
        yield messages
    finally:
        await asyncio.to_thread(messages.database.close)


@plugin.background
async def listen(ctx: Context) -> None:
    from melian_imessage import listener

    await keep_trying(ctx, listener.LISTENING, lambda: listener.listen(ctx, ctx.state))


@plugin.channel
def channel(ctx: Context) -> Channel:
    from melian_imessage.sending import OwnerChannel

    return OwnerChannel(ctx)


@plugin.probe()
async def has_osascript(ctx: Context) -> None:
    from melian_imessage.applescript import locate

    locate(ctx.settings.osascript)


@plugin.check
async def can_read_and_send(ctx: Context) -> list[Finding]:
    from melian_imessage.applescript import locate

    findings = []
    for what, attempt in (
        ("Reading Messages", ctx.state.database.newest_row),
        ("Finding osascript", lambda: locate(ctx.settings.osascript)),
    ):
        try:
            await asyncio.to_thread(attempt)
            findings.append(Finding(f"{what} works."))
        except MelianError as error:
            findings.append(Finding(f"{what} fails.", str(error)))
    return findings


@plugin.wizard
def set_up(wizard: Wizard) -> None:
    from melian_imessage.wizard import set_up

    set_up(wizard)


async def _preview(ctx: Context, args: dict[str, Any]) -> str:
    from melian_imessage import sending

    return await sending.preview(ctx, **args)


async def _recipient(ctx: Context, args: dict[str, Any]) -> str:
    from melian_imessage import sending

    return (await sending.resolve(ctx, args["to"])).address


async def _recover(ctx: Context, args: dict[str, Any]) -> str | None:
    from melian_imessage import sending

    return await sending.recover(ctx, **args)


@plugin.tool(
    effect=Effect.ACT,
    preview=_preview,
    scope=_recipient,
    recover=_recover,
    examples={
        "text Mum that I'll be home by six": {"to": "Mum", "text": "I'll be home by six"},
        "message Priya and ask if she wants lunch": {"to": "Priya", "text": "Do you want lunch?"},
        "let Tom know my train is late": {"to": "Tom", "text": "My train is late"},
        "send an iMessage to +1 202 555 0143 saying I'm outside": {"to": "+1 202 555 0143", "text": "I'm outside"},
    },
)
async def imessage_send(ctx: Context, to: Annotated[str, "a name, number or address"], text: str) -> str:
    """Send someone a text message."""
    from melian_imessage import sending

    return await sending.send_text(ctx, to, text)


@plugin.tool(
    effect=Effect.READ,
    untrusted=True,
    examples={
        "did Dad text me back?": {"who": "Dad"},
        "read me my latest texts": {},
        "what are they saying in the Climbing group chat?": {"who": "Climbing"},
    },
)
async def imessage_history(
    ctx: Context, who: Annotated[str | None, "a person or group"] = None, limit: int = 20
) -> str:
    """Read recent text messages."""
    from melian_imessage import history

    return await history.recent(ctx, who, limit)
