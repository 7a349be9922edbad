"""Shows the bulbs on the network, registers them, and checks that they answer."""

import asyncio
from dataclasses import replace

from melian.sdk import Finding, Listing, ToolError
from melian.sdk.services.lights import Device, lights
from melian.sdk.text import shorten
from melian_wiz import bulbs, discovery
from melian_wiz.settings import BRAND, WizContext

_NONE = (
    "No WiZ bulb answered. They must have power, be paired in the WiZ app, and share this computer's network. "
    "Where broadcasts do not get through, add one by the IP address that the app shows."
)
_NEXT = "Give each new one a name and a room. To tell them apart, switch just one on in the WiZ app and look again."


async def discover(ctx: WizContext) -> Listing:
    names = {device.id: device.label for device in await lights(ctx).devices(ctx, BRAND)}

    async def look(mac: str, address: str) -> dict[str, str]:
        try:
            device = await bulbs.describe(ctx, mac, address)
            about = f"{'colour ' * device.shows_colors}{device.kind}, {await bulbs.read(ctx, device)}"
        except ToolError as error:
            about = str(error)
        return {"mac": mac, "address": address, "name": names.get(mac, ""), "about": about}

    found = await discovery.everyone(ctx.settings)
    rows = await asyncio.gather(*(look(mac, address) for mac, address in sorted(found.items())))
    lines = [f"- {row['name'] or 'New'}: {row['address']}, MAC {row['mac']}, {row['about']}" for row in rows]
    return Listing(rows, "\n".join(lines + [_NEXT] * bool(found.keys() - names)) or _NONE)


async def register(ctx: WizContext, bulb: str, name: str, room: str | None) -> str:
    bulb = bulb.strip()
    address: str | None = bulb
    if mac := discovery.as_mac(bulb):
        address = await discovery.address_of(ctx.settings, mac)
    elif discovery.is_local(bulb):
        mac = await discovery.mac_at(ctx.settings, bulb)
    else:
        raise ToolError(f"“{shorten(bulb, 60)}” is neither a MAC nor a home network's address, such as 192.168.1.20.")
    try:
        if not (mac and address):
            raise ToolError(bulbs.SILENT)
        device = await bulbs.describe(ctx, mac, address)
    except ToolError as error:
        raise ToolError(f"{bulb}: {error}.") from None
    return await lights(ctx).register(ctx, replace(device, name=name, room=room or ""))


async def check(ctx: WizContext, devices: list[Device]) -> list[Finding]:
    found = await asyncio.gather(
        *(discovery.address_of(ctx.settings, each.id, each.details["address"]) for each in devices)
    )
    return [
        Finding(f"{device.label} answers.")
        if address
        else Finding(f"{device.label} does not answer.", "Check that its wall switch is on.", optional=True)
        for device, address in zip(devices, found, strict=True)
    ]
