"""Telegram, as a channel."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from melian.sdk import Channel, Context, Finding, Plugin, Wizard
from melian_telegram.settings import Settings

if TYPE_CHECKING:
    from melian_telegram.channel import Telegram

TelegramContext = Context[Settings, "Telegram"]

plugin = Plugin(
    "telegram",
    summary="Talk to Melian on Telegram",
    settings=Settings,
    migrations=Path(__file__).parent / "migrations",
)


@plugin.setup
async def _open(ctx: TelegramContext) -> AsyncIterator["Telegram"]:
    from melian_telegram.bot import Bot
    from melian_telegram.channel import Telegram

    async with Bot(ctx.settings.api_base, ctx.settings.token.get_secret_value()) as bot:
        yield Telegram(ctx, bot)


@plugin.channel
def _channel(ctx: TelegramContext) -> Channel:
    return ctx.state


@plugin.background
async def _listen(ctx: TelegramContext) -> None:
    await ctx.state.listen()


@plugin.check
async def _bot_answers(ctx: TelegramContext) -> list[Finding]:
    return [await ctx.state.finding()]


@plugin.wizard
def _guide(wizard: Wizard) -> None:
    from melian_telegram.wizard import guide

    guide(wizard)
