"""Telegram, as a channel."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from melian.sdk import Channel, Context, Finding, Plugin, Wizard, keep_trying
from melian_telegram.settings import Settings

plugin = Plugin(
    "telegram",
    summary="Talk to Melian on Telegram",
    settings=Settings,
    migrations=Path(__file__).parent / "migrations",
)


@plugin.setup
async def _open(ctx: Context) -> AsyncIterator[Any]:
    from melian_telegram.bot import Bot
    from melian_telegram.channel import Telegram

    async with Bot(ctx.settings.api_base, ctx.settings.token.get_secret_value()) as bot:
        yield Telegram(ctx, bot)


@plugin.channel
def _channel(ctx: Context) -> Channel:
    channel: Channel = ctx.state
    return channel


@plugin.background
async def _listen(ctx: Context) -> None:
    from melian_telegram.channel import LISTENING

    await keep_trying(ctx, LISTENING, ctx.state.listen)


@plugin.check
async def _bot_answers(ctx: Context) -> list[Finding]:
    return [await ctx.state.finding()]


@plugin.wizard
def _guide(wizard: Wizard) -> None:
    from melian_telegram.wizard import guide

    guide(wizard)
