"""The owner's Govee account: connecting to it, listing and registering its devices, and reading their sensors."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import asdict, replace
from typing import Any

from melian.sdk import Clock, Listing, LoginNeeded, ToolError
from melian.sdk.faults import Faults
from melian.sdk.secrets import read_secret
from melian.sdk.services.lights import Device, lights
from melian.sdk.text import plain_words, shorten
from melian_govee.cloud import NO_SENSORS, Cloud, GoveeContext
from melian_govee.legacy import Legacy
from melian_govee.settings import BRAND, Sensor, Settings

_NONE = "Govee lists no devices for this key. Only those on Wi-Fi, or behind a gateway, appear in its API."


@asynccontextmanager
async def connected(settings: Settings, clock: Clock, faults: Faults) -> AsyncIterator[Cloud]:
    from melian.sdk.network.client import open_client  # httpx would slow every command that loads the plugin
    from melian_govee.current import Current

    key = await asyncio.to_thread(read_secret, settings.api_key.get_secret_value())
    if not (key.isascii() and key.isprintable()):
        raise LoginNeeded("The Govee API key has characters that no key has. Run `melian setup govee`.")
    if settings.api == "legacy":
        async with aclosing(Legacy(settings, key, faults)) as legacy:
            yield legacy
    else:
        async with await open_client(settings.api_base, headers={"Govee-API-Key": key}) as http:
            yield Current(settings, key, http, clock, faults)


async def discover(ctx: GoveeContext) -> Listing:
    """List the account's devices."""
    devices, known = await ctx.state.devices(), await _registered(ctx)
    lines = [
        f"- {each.name}: {each.details['model']} {each.kind}, {each.id}, "
        + (f"registered as {known[each.id].label}" if each.id in known else "not registered")
        for each in devices
    ]
    return Listing([asdict(each) | {"registered": each.id in known} for each in devices], "\n".join(lines) or _NONE)


async def register(ctx: GoveeContext, which: str, name: str | None, room: str | None) -> str:
    devices, known = await ctx.state.devices(), await _registered(ctx)
    if not devices:
        raise ToolError(_NONE)

    async def add(device: Device) -> str:
        called = name or known.get(device.id, device).name
        return await lights(ctx).register(ctx, replace(device, name=called, room=room or ""))

    if which.strip().casefold() != "all":
        found = lights(ctx).named(which, devices)
        if len(found) != 1:
            choices = ", ".join(f"{each.name} ({each.id})" for each in found or devices)
            raise ToolError(f"“{shorten(which, 60)}” is not the name or id of one Govee device. There are: {choices}.")
        return await add(found[0])
    if name:
        raise ToolError("One name cannot go to all devices. Leave it out to keep their names from the Govee app.")
    lines = []
    for device in devices:
        try:
            lines += [] if device.id in known else [await add(device)]
        except ToolError as error:
            lines.append(f"Skipped {shorten(device.name, 60)} ({device.id}): {error}")
    return "\n".join(lines) or "All of them are registered already."


async def read_sensors(ctx: GoveeContext, name: str) -> str:
    if ctx.settings.api == "legacy":
        raise ToolError(NO_SENSORS)
    everything, known = name.strip().casefold() in ("", "all"), await _registered(ctx)

    def chosen(devices: list[Device]) -> list[Device]:
        sensors = [device for device in devices if device.details["senses"]]
        return sensors if everything else lights(ctx).named(name, sensors)

    if everything or not (found := chosen(list(known.values()))):
        devices = [known.get(each.id, each) for each in await ctx.state.devices()]
        if not (found := chosen(devices)):
            there = ", ".join(device.label for device in devices if device.details["senses"]) or "none"
            raise ToolError(f"No Govee sensor matches “{shorten(name, 60)}”. There are: {there}.")

    async def read(device: Device) -> tuple[bool, str]:
        try:
            return True, f"{device.label}: {_in_words(await ctx.state.readings(device), _units(ctx, device))}."
        except ToolError as error:
            return False, f"{device.label}: {error}."

    worked, lines = zip(*await asyncio.gather(*map(read, found)), strict=True)
    if not any(worked):
        raise ToolError("\n".join(lines))
    return "\n".join(lines)


async def _registered(ctx: GoveeContext) -> dict[str, Device]:
    return {device.id: device for device in await lights(ctx).devices(ctx, BRAND)}


def _units(ctx: GoveeContext, device: Device) -> Sensor:
    settings = {" ".join(plain_words(key)): each for key, each in ctx.settings.sensors.items()}
    keys = [" ".join(plain_words(key)) for key in (device.id, device.name, device.details["model"])]
    return next((settings[key] for key in keys if key in settings), Sensor())


def _in_words(values: dict[str, Any], units: Sensor) -> str:
    parts = []
    if (temperature := _number(values.get("sensorTemperature"))) is not None:
        temperature /= units.temperature_divisor
        celsius = temperature if units.unit == "C" else (temperature - 32) / 1.8
        parts.append(f"{celsius:z.1f}°C ({celsius * 1.8 + 32:z.1f}°F)")
    if (humidity := _number(values.get("sensorHumidity"))) is not None:
        parts.append(f"{humidity / units.humidity_divisor:.0f}% humidity")
    if not parts:
        raise ToolError("Govee has no reading. Check its battery, and that it reaches its gateway")
    return ", ".join(parts)


def _number(value: Any) -> float | None:
    """Some models wrap it, as in {"currentHumidity": 45}."""
    if isinstance(value, dict):
        value = value.get("currentHumidity", value.get("currentTemperature"))
    try:
        return float(value)
    except (TypeError, ValueError):
        return None
