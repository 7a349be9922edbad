"""WiZ bulbs and plugs, on the local network. It always runs, so all but these declarations is imported at first use."""

from dataclasses import dataclass
from typing import Annotated

from melian.sdk import Effect, Finding, Listing, Plugin
from melian.sdk.services.lights import Device, LightDriver, LightState, add_brand_tools, lights
from melian_wiz.settings import BRAND, Settings, WizContext
from melian_wiz.wizard import guide

plugin = Plugin(
    "wiz",
    summary="WiZ smart bulbs on the home network",
    keywords="wiz",
    settings=Settings,
)


@plugin.provides(LightDriver)
@dataclass
class _Driver:
    """It imports `bulbs` late, so that an owner of other brands alone needs no pywizlight."""

    ctx: WizContext
    brand: str = BRAND

    async def read(self, device: Device) -> LightState:
        from melian_wiz import bulbs

        return await bulbs.read(self.ctx, device)

    async def apply(self, device: Device, change: LightState) -> LightState:
        from melian_wiz import bulbs

        return await bulbs.apply(self.ctx, device, change)


@plugin.tool(effect=Effect.READ, examples={"discover WiZ bulbs": {}, "scan the network for new smart bulbs": {}})
async def wiz_discover(ctx: WizContext) -> str:
    """Find WiZ bulbs on the network."""
    return (await _discover(ctx)).text


@plugin.tool(
    effect=Effect.STEER,
    examples={
        "add the WiZ bulb at 192.168.1.20 as Pendant in the hall": {
            "address": "192.168.1.20",
            "name": "Pendant",
            "room": "hall",
        }
    },
)
async def wiz_register_device(
    ctx: WizContext, address: Annotated[str, "IP or MAC"], name: str, room: str | None = None
) -> str:
    """Name a WiZ bulb, so that it can be controlled."""
    from melian_wiz import registering

    return await registering.register(ctx, address, name, room)


add_brand_tools(plugin, BRAND)


@plugin.command("discover")
async def _discover(ctx: WizContext) -> Listing:
    """List the bulbs that answer on this network."""
    from melian_wiz import registering

    return await registering.discover(ctx)


@plugin.command("add")
async def _add(ctx: WizContext, address: str, name: str, room: str | None = None) -> Listing:
    """Name the bulb with this IP address or MAC."""
    return Listing({"name": name}, await wiz_register_device(ctx, address, name, room))


@plugin.probe()
async def _has_its_key(ctx: WizContext) -> None:
    if ctx.settings.signing_key:
        from melian_wiz.bulbs import signing_key

        await signing_key(ctx)


@plugin.check
async def _answering(ctx: WizContext) -> list[Finding]:
    if not (devices := await lights(ctx).devices(ctx, BRAND)):
        return []
    from melian_wiz import registering

    return await registering.check(ctx, devices)


plugin.wizard(guide)
