"""Govee lights, plugs and sensors, through Govee's cloud."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from melian.sdk import Effect, Finding, Listing, Plugin, ToolError
from melian.sdk.services.lights import LightDriver, add_brand_tools
from melian.sdk.text import count
from melian_govee import account
from melian_govee.cloud import Cloud, GoveeContext
from melian_govee.settings import BRAND, Settings
from melian_govee.wizard import guide

plugin = Plugin(
    "govee",
    summary="Govee devices: LED strips, thermometers and hygrometers",
    keywords="govee",
    settings=Settings,
)


@plugin.setup
async def _open(ctx: GoveeContext) -> AsyncIterator[Cloud]:
    async with account.connected(ctx.settings, ctx.host.clock, ctx.faults) as cloud:
        yield cloud


@plugin.provides(LightDriver)
def _driver(ctx: GoveeContext) -> LightDriver:
    return ctx.state


@plugin.tool(effect=Effect.READ, examples={"what's in my Govee account?": {}})
async def govee_discover(ctx: GoveeContext) -> str:
    """List the Govee account's devices."""
    return (await account.discover(ctx)).text


@plugin.tool(effect=Effect.STEER, examples={"register every Govee device": {"device": "all"}})
async def govee_register_device(
    ctx: GoveeContext,
    device: Annotated[str, "its id, its name at Govee, or 'all'"],
    name: str | None = None,
    room: str | None = None,
) -> str:
    """Register a Govee device, so that it can be controlled."""
    return await account.register(ctx, device, name, room)


add_brand_tools(plugin, BRAND)


@plugin.tool(
    effect=Effect.READ,
    examples={
        "how humid is the cellar?": {"name": "cellar"},
        "what does the thermometer in the nursery read?": {"name": "nursery"},
        "check the bedroom temperature sensor": {"name": "bedroom"},
    },
)
async def govee_read_sensor(ctx: GoveeContext, name: Annotated[str, "a sensor, a room or 'all'"] = "all") -> str:
    """Read indoor temperature and humidity sensors."""
    return await account.read_sensors(ctx, name)


plugin.command("discover")(account.discover)


@plugin.command("add")
async def _add(ctx: GoveeContext, device: str, name: str | None = None, room: str | None = None) -> Listing:
    """Register a device by its id or its name in the Govee app, or all of them."""
    return Listing({"device": device}, await govee_register_device(ctx, device, name, room))


@plugin.probe(seconds=600)
async def _cloud_answers(ctx: GoveeContext) -> None:
    with suppress(ToolError):  # it notes those that are the plugin's faults
        await ctx.state.devices()


@plugin.check
async def _key_works(ctx: GoveeContext) -> list[Finding]:
    try:
        return [Finding(f"Govee lists {count(len(await ctx.state.devices()), 'device')}.")]
    except ToolError as error:
        return [Finding("Govee's devices cannot be listed.", f"{error}.")]


plugin.wizard(guide)
