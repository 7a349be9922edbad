"""What Govee's two APIs have in common."""

from typing import Any, Protocol

from melian.sdk import Context, LoginNeeded, RetryLater, ToolError
from melian.sdk.services.lights import Device, LightDriver
from melian.sdk.text import shorten
from melian_govee.settings import Settings

UNREACHABLE = "Govee's cloud did not answer. Check the internet connection, and try again"
NO_SENSORS = 'Govee\'s legacy API has no sensors. Set api = "current" under [plugins.govee] to read them.'
OFFLINE = "offline. Check its power and its Wi-Fi in the Govee Home app"


class KeyRefused(ToolError, LoginNeeded):
    """A fault of one call, and of the plugin too."""


class CloudDown(ToolError, RetryLater):
    """Likewise."""


class Cloud(LightDriver, Protocol):
    async def devices(self) -> list[Device]:
        """Those of the owner's account, under the names that they gave them in the app."""

    async def readings(self, device: Device) -> dict[str, Any]:
        """Its state, by the name of each capability."""


GoveeContext = Context[Settings, Cloud]


def api_error(status: int, message: str) -> ToolError:
    if status in (401, 403):
        return KeyRefused(
            "Govee refused the API key. Get a new one in the Govee Home app, and run `melian setup govee`"
        )
    if status == 429:
        return ToolError("Govee's limit on requests is reached. Try again in a minute")
    if "offline" in message.lower():
        return ToolError(OFFLINE)
    if status >= 500:
        return CloudDown(f"Govee's cloud has a fault ({status}). Try again later")
    return ToolError(f"Govee refused the request ({status}{message and ', ' + shorten(message, 100)})")
