"""Govee lights, plugs and sensors, through Govee's cloud."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from melian.sdk import Context, Effect, Finding, Listing, Plugin, ToolError, Wizard
from melian.sdk.services.lights import LightDriver, add_brand_tools
from melian.sdk.text import count
from melian_govee.settings import BRAND, Settings

plugin = Plugin(
    "govee",
    summary="Govee devices: LED strips, thermometers and hygrometers",
    keywords="govee",
    settings=Settings,
)


@plugin.setup
async def _open(ctx: Context) -> AsyncIterator[LightDriver]:
    from melian_govee.cloud import connect

    cloud = await connect(ctx.settings, ctx.host.clock, ctx.faults)
    try:
        yield cloud
    finally:
        await cloud.close()


@plugin.provides(LightDriver)
def _driver(ctx: Context) -> LightDriver:
    driver: LightDriver = ctx.state
    return driver


@plugin.tool(effect=Effect.READ, examples={"what's in my Govee account?": {}})
async def govee_discover(ctx: Context) -> str:
    """List the Govee account's devices."""
    return (await _discover(ctx)).text


@plugin.tool(effect=Effect.STEER, examples={"register every Govee device": {"device": "all"}})
async def govee_register_device(
    ctx: Context,
    device: Annotated[str, "its id, its name at Govee, or 'all'"],
    name: str | None = None,
    room: str | None = None,
) -> str:
    """Register a Govee device, so that it can be controlled."""
    from melian_govee import account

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
async def govee_read_sensor(ctx: Context, name: Annotated[str, "a sensor, a room or 'all'"] = "all") -> str:
    """Read indoor temperature and humidity sensors."""
    from melian_govee import account

    return await account.read_sensors(ctx, name)


@plugin.command("discover")
async def _discover(ctx: Context) -> Listing:
    """List the account's devices."""
    from melian_govee import account

    return await account.discover(ctx)


@plugin.command("add")
async def _add(ctx: Context, device: str, name: str | None = None, room: str | None = None) -> Listing:
    """Register a device by its id or its name in the Govee app, or all of them."""
    return Listing({"device": device}, await govee_register_device(ctx, device, name, room))


@plugin.probe(seconds=600)
async def _cloud_answers(ctx: Context) -> None:
    with suppress(ToolError):  # it notes those that are the plugin's faults
        await ctx.state.devices()


@plugin.check
async def _key_works(ctx: Context) -> list[Finding]:
    try:
        return [Finding(f"Govee lists {count(len(await ctx.state.devices()), 'device')}.")]
    except ToolError as error:
        return [Finding("Govee's devices cannot be listed.", f"{error}.")]


@plugin.wizard
def _guide(wizard: Wizard) -> None:
    from melian_govee.wizard import guide

    guide(wizard)
