"""`melian setup govee`: tries the key, then stores it."""

import asyncio

from melian.sdk import Clock, Wizard
from melian.sdk.faults import Faults
from melian.sdk.services.lights import Device
from melian.sdk.text import count
from melian.sdk.wizard import ask_until_valid, secret_reference
from melian_govee.account import connected
from melian_govee.settings import Settings


def guide(wizard: Wizard) -> None:
    async def tried(key: str) -> tuple[str, list[Device]]:
        async with connected(Settings.model_validate(wizard.table | {"api_key": key}), Clock(), Faults()) as cloud:
            return key, await cloud.devices()

    wizard.say("In the Govee Home app, open your profile's settings and apply for an API key. It comes by email.")
    key, devices = ask_until_valid(wizard, "The API key", lambda answer: asyncio.run(tried(answer)), secret=True)
    wizard.save(wizard.table | {"api_key": secret_reference(wizard, "govee", key)})
    wizard.say(
        f"Govee lists {count(len(devices), 'device')}. Say “add my Govee devices”, or run `melian govee add all`."
    )
