"""Reads and changes many devices at once. This module is the `Lights` service."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from melian.sdk import Context, MelianError, ToolError
from melian.sdk.retrying import in_words
from melian.sdk.services.lights import Brightness, Color, Device, LightDriver, LightState, Power
from melian_lights import colors, naming
from melian_lights.naming import named
from melian_lights.table import devices, register, save_details

__all__ = ["control", "devices", "listing", "named", "register", "save_details", "status"]

_STEP = 25
_MIDDLE_KELVIN = 4000
_SET_UP = (
    "For WiZ, say “find my WiZ bulbs”, or run `melian wiz discover`. "
    "For Govee, run `melian setup govee`, then say “add my Govee devices”."
)


@dataclass(frozen=True)
class _Request:
    on: bool
    brightness: Brightness
    shade: colors.Shade
    everywhere: bool


async def control(
    ctx: Context, target: str, power: Power, brightness: Brightness, color: Color, brand: str = ""
) -> str:
    chosen = await _chosen(ctx, target, brand)
    if power is None and brightness is None and not color:
        raise ToolError("Say what to change: power, brightness or color.")
    if isinstance(brightness, int) and not 0 <= brightness <= 100:
        raise ToolError("Brightness is a percentage, from 0 to 100.")
    on = power != "off" and brightness != 0
    asked = _Request(on, brightness, colors.read(color) if color and on else colors.Shade(), naming.means_all(target))
    others = [each for each in chosen if each.kind == "switch" and not naming.is_light(each)]
    if ctx.caller.marked and others:
        ctx.require_approval(f"Turn {'on' if on else 'off'} {_listed(others)}, which may not be a light.")
    return await _for_each(ctx, chosen, lambda driver, device: _change(driver, device, asked))


async def status(ctx: Context, target: str) -> str:
    async def read(driver: LightDriver, device: Device) -> str:
        return str(await driver.read(device))

    return await _for_each(ctx, await _chosen(ctx, target), read)


async def listing(ctx: Context, brand: str = "") -> str:
    lines = [f"- {each.label}: {each.brand} {each.kind}, {each.id}" for each in await devices(ctx, brand)]
    return "\n".join(lines) or f"No {brand and brand + ' '}devices are set up yet. {_SET_UP}"


async def _chosen(ctx: Context, target: str, brand: str = "") -> list[Device]:
    if not (known := await devices(ctx, brand)):
        raise ToolError(await listing(ctx, brand))
    return naming.find(target, known)


async def _for_each(ctx: Context, chosen: list[Device], work: Callable[[LightDriver, Device], Awaitable[str]]) -> str:
    """All at once, with a line for each outcome. It is an error only if every one fails."""
    drivers = {driver.brand: driver for driver in ctx.host.services(LightDriver)}

    async def attempt(device: Device) -> tuple[bool, str]:
        if device.kind == "sensor":
            return True, "this is a sensor, and has no switch"
        if device.brand not in drivers:
            return True, f"the {device.brand} plugin is not running, and `melian doctor` says why"
        try:
            return False, await work(drivers[device.brand], device)
        except MelianError as error:
            return True, str(error).rstrip(".")
        except Exception as error:  # whatever it is, the others' outcomes must still be told
            return True, f"its answer made no sense ({in_words(error).partition(':')[0]})"

    outcomes: dict[tuple[bool, str], list[Device]] = {}
    for device, outcome in zip(chosen, await asyncio.gather(*map(attempt, chosen)), strict=True):
        outcomes.setdefault(outcome, []).append(device)
    text = "\n".join(f"{_listed(outcomes[outcome])}: {outcome[1]}." for outcome in sorted(outcomes))
    if all(failed for failed, _ in outcomes):
        raise ToolError(text)
    return text


async def _change(driver: LightDriver, device: Device, asked: _Request) -> str:
    if not asked.on:
        return f"now {await driver.apply(device, LightState(False))}"
    brightness = asked.brightness if device.dims else None
    rgb = asked.shade.rgb if device.shows_colors else None
    kelvin, shift = (asked.shade.kelvin, asked.shade.shift) if device.kelvin else (None, 0)
    lacks = ["be dimmed"] if asked.brightness and not brightness else []
    if asked.shade != colors.Shade() and not (rgb or kelvin or shift):
        lacks.append("change its colour" if asked.shade.rgb else "change its white")
    note = f"cannot {' or '.join(lacks)}" if lacks else ""
    if note and not (brightness or rgb or kelvin or shift):
        raise ToolError(f"{note}, so unchanged")
    if isinstance(brightness, str) or shift:
        before = await driver.read(device)
        if not before.on and (asked.everywhere or brightness == "dimmer"):
            return "still off"
        if isinstance(brightness, str):
            step = _STEP if brightness == "brighter" else -_STEP
            brightness = _within((before.brightness or 50) + step, 1, 100)
        if shift:
            kelvin = (before.kelvin or _MIDDLE_KELVIN) + shift
    change = LightState(True, brightness, rgb)
    if kelvin and device.kelvin:
        change = replace(change, rgb=None, kelvin=_within(kelvin, *device.kelvin))
    return f"now {await driver.apply(device, change)}" + (note and f" ({note})")


def _within(number: int, least: int, most: int) -> int:
    return max(least, min(number, most))


def _listed(chosen: list[Device]) -> str:
    *others, last = [device.label for device in chosen]
    return f"{', '.join(others)} and {last}" if others else last
