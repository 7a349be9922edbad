"""Somebody else's plugin, written from docs/plugins.md.

NEVER EDIT THIS PACKAGE TO FOLLOW A CHANGE IN MELIAN. Its author would not. If it stops working, mend Melian.
"""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel

from melian.sdk import (
    Address,
    Briefing,
    Contacts,
    Context,
    Effect,
    Erasable,
    Finding,
    Listing,
    Plugin,
    Source,
    ToolError,
    ToolResult,
    Verdict,
    secrets,
    when,
)
from melian.sdk.errors import NeverBegan
from melian.sdk.views import Action, Item, Section, View


class Settings(BaseModel):
    apiary: str
    password: str = "env:BEES_PASSWORD"


plugin = Plugin(
    "bees",
    summary="Keep bees",
    examples=["add a hive"],
    keywords="hive, hives, honey",
    together=[("hive_add", "hive_sell")],
    settings=Settings,
    migrations=Path(__file__).parent / "migrations",
    erasable=[Erasable("hives", "hives", ["name"])],
)


@plugin.setup
async def connect(ctx: Context):
    yield {"password": secrets.read_secret(ctx.settings.password)}


@plugin.background
async def greet(ctx: Context) -> None:
    await ctx.host.deliver(f"{ctx.settings.apiary} is open.", key="bees-open", to=Address())


@plugin.tool(effect=Effect.WRITE, examples={"add a hive called Ada": {"name": "Ada"}}, cues="hive", per_turn=3)
async def hive_add(ctx: Context, name: Annotated[str, "what it is called"]) -> ToolResult:
    """Add a hive."""
    if await ctx.db.rows("SELECT 1 FROM hives WHERE name = ?", (name,)):
        raise ToolError(f"{name} is taken. Choose another name.")
    await ctx.db.execute("INSERT INTO hives (name, marked) VALUES (?, ?)", (name, ctx.caller.marked))
    shelf = ctx.memory.shelf("hives")
    await ctx.db.transaction(lambda db: shelf.add(db, f"The hive {name}", group=name, time=ctx.host.clock.now()))
    shelf.wake()
    return ToolResult(f"Added {name}.", receipt=f"{name} is in {ctx.settings.apiary}.")


@plugin.reflex("hive_add", "new hive [called] {name}")
async def new_hive(ctx: Context, name: str):
    return {"name": name}


@plugin.tool(effect=Effect.READ, untrusted=True, parallel=True)
async def hive_find(ctx: Context, words: str) -> ToolResult:
    """Find hives."""
    found = [hit.text for hit in await ctx.memory.shelf("hives").search(words)]
    return ToolResult("\n".join(found), sources=[Source("Hives", "p. 1", text) for text in found])


@plugin.tool(effect=Effect.WRITE)
async def hive_inspect(ctx: Context, hive: int, at: str = "tomorrow at 9am") -> ToolResult:
    """Plan an inspection."""
    words = when.describe(when.parse_moment(at, ctx.now()), ctx.now())
    path = ctx.host.folders.resolve("inspection.txt")
    path.write_text(words)
    return ToolResult(f"Hive {hive}: {words}.", files=[path])


async def sale(ctx: Context, args: dict) -> str:
    return f"Sell to {args['buyer']}"


async def never_sold(ctx: Context, args: dict) -> None:
    raise NeverBegan


@plugin.tool(effect=Effect.ACT, preview=sale, scope=sale, recover=never_sold)
async def hive_sell(ctx: Context, buyer: str) -> str:
    """Sell the honey."""
    contact = await ctx.host.service(Contacts).resolve(buyer, "email")
    return f"Sold to {contact.address}."


@plugin.tool(effect=Effect.WRITE)
async def hive_move(ctx: Context) -> str:
    """Move the hives."""
    ctx.require_approval("Move every hive")
    return "Moved."


@plugin.command("advise")
async def advise(ctx: Context, question: str) -> Listing:
    """Ask about bees."""
    await ctx.progress(0.5, "asking")
    advice = await ctx.host.ask_light("Advise a beekeeper.", question)
    outcome = await ctx.host.prompt(question, key=f"bees-{question}", conversation="bees", to=Address())
    return Listing([advice, outcome.text], advice)


@plugin.check
async def signed_in(ctx: Context) -> list[Finding]:
    return [Finding(f"Signed in with {ctx.state['password']}.")]


@plugin.probe(60)
async def scales(ctx: Context) -> None:
    with ctx.faults.watching("scales"):
        secrets.read_secret(ctx.settings.password)


@plugin.briefing
async def brief(ctx: Context, opening) -> Briefing | None:
    return Briefing("Mind the stings.", public=True) if "honey" in opening.request else None


@plugin.reply_check
async def no_wasps(ctx: Context, draft) -> Verdict | None:
    return Verdict(draft.text.replace("wasps", "bees")) if "wasps" in draft.text else None


@plugin.view(icon="M4 12h16")
async def show(ctx: Context) -> View:
    hives = await ctx.db.rows("SELECT id, name FROM hives")
    items = [Item(hive["name"], actions=[Action("Inspected", "hive_inspect", {"hive": hive["id"]})]) for hive in hives]
    return View("Your bees.", [Section("Hives", items)], empty="There are no hives yet.")


@plugin.wizard
def set_up(wizard) -> None:
    wizard.save({"apiary": wizard.ask("Apiary")})
