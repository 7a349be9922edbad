"""`melian setup govee`: tries the key, then stores it."""

import asyncio

from melian.sdk import Clock, MelianError, ToolError, Wizard
from melian.sdk.faults import Faults
from melian.sdk.lights import Device
from melian.sdk.text import count
from melian.sdk.wizard import secret_reference
from melian_govee.cloud import connect
from melian_govee.settings import Settings


def guide(wizard: Wizard) -> None:
    wizard.say("In the Govee Home app, open your profile's settings and apply for an API key. It comes by email.")
    key = wizard.ask("The API key", secret=True).strip()
    try:
        devices = asyncio.run(_devices(Settings.model_validate(wizard.table | {"api_key": key})))
    except ToolError as error:
        raise MelianError(f"{error}. Nothing was changed.") from None
    wizard.save(wizard.table | {"api_key": secret_reference(wizard, "govee", key)})
    wizard.say(
        f"Govee lists {count(len(devices), 'device')}. Say “add my Govee devices”, or run `melian govee add all`."
    )


async def _devices(settings: Settings) -> list[Device]:
    cloud = await connect(settings, Clock(), Faults())
    try:
        return await cloud.devices()
    finally:
        await cloud.close()
