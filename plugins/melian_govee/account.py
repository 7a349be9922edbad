"""The owner's Govee account: connecting to it, and putting the readings of its sensors into words."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

from melian.sdk import Clock, LoginNeeded, ToolError
from melian.sdk.faults import Faults
from melian.sdk.network.client import open_client
from melian.sdk.secrets import read_secret
from melian.sdk.services.lights import Device
from melian.sdk.text import plain_words
from melian_govee.cloud import Cloud
from melian_govee.current import Current
from melian_govee.legacy import Legacy
from melian_govee.settings import Sensor, Settings


@asynccontextmanager
async def connected(settings: Settings, clock: Clock, faults: Faults) -> AsyncIterator[Cloud]:
    key = await asyncio.to_thread(read_secret, settings.api_key.get_secret_value())
    if not (key.isascii() and key.isprintable()):
        raise LoginNeeded("The Govee API key has characters that no key has. Run `melian setup govee`.")
    if settings.api == "legacy":
        async with aclosing(Legacy(settings, key, faults)) as legacy:
            yield legacy
    else:
        async with await open_client(settings.api_base, headers={"Govee-API-Key": key}) as http:
            yield Current(settings, key, http, clock, faults)


def units_of(device: Device, settings: Settings) -> Sensor:
    named = {" ".join(plain_words(key)): each for key, each in settings.sensors.items()}
    keys = [" ".join(plain_words(key)) for key in (device.id, device.name, device.details["model"])]
    return next((named[key] for key in keys if key in named), Sensor())


def in_words(values: dict[str, Any], units: Sensor) -> str:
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
