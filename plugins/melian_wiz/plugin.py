"""WiZ bulbs and plugs, on the local network. It always runs, so all but these declarations is imported at first use."""

from typing import Annotated

from melian.sdk import Context, Effect, Finding, Listing, Plugin, Wizard
from melian.sdk.services.lights import Device, LightDriver, LightState, add_brand_tools, lights
from melian_wiz.settings import BRAND, Settings

plugin = Plugin(
    "wiz",
    summary="WiZ smart bulbs on the home network",
    keywords="wiz",
    settings=Settings,
)


class _Driver:
    """Stands in for `Bulbs`, so that an owner of other brands alone needs no pywizlight."""

    brand = BRAND

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def read(self, device: Device) -> LightState:
        from melian_wiz.bulbs import Bulbs

        return await Bulbs(self._ctx).read(device)

    async def apply(self, device: Device, change: LightState) -> LightState:
        from melian_wiz.bulbs import Bulbs

        return await Bulbs(self._ctx).apply(device, change)


plugin.provides(LightDriver)(_Driver)


@plugin.tool(effect=Effect.READ, examples={"discover WiZ bulbs": {}, "scan the network for new smart bulbs": {}})
async def wiz_discover(ctx: Context) -> str:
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
    ctx: Context, address: Annotated[str, "IP or MAC"], name: str, room: str | None = None
) -> str:
    """Name a WiZ bulb, so that it can be controlled."""
    from melian_wiz import adding

    return await adding.register(ctx, address, name, room)


add_brand_tools(plugin, BRAND)


@plugin.command("discover")
async def _discover(ctx: Context) -> Listing:
    """List the bulbs that answer on this network."""
    from melian_wiz import adding

    return await adding.discover(ctx)


@plugin.command("add")
async def _add(ctx: Context, address: str, name: str, room: str | None = None) -> Listing:
    """Name the bulb with this IP address or MAC."""
    return Listing({"name": name}, await wiz_register_device(ctx, address, name, room))


@plugin.probe()
async def _has_its_key(ctx: Context) -> None:
    if ctx.settings.signing_key:
        from melian_wiz.bulbs import signing_key

        await signing_key(ctx)


@plugin.check
async def _answering(ctx: Context) -> list[Finding]:
    if not (devices := await lights(ctx).devices(ctx, BRAND)):
        return []
    from melian_wiz import adding

    return await adding.check(ctx, devices)


@plugin.wizard
def _guide(wizard: Wizard) -> None:
    from melian_wiz.wizard import guide

    guide(wizard)
