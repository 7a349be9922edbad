"""Sends OpenTelemetry spans while config.toml has a [telemetry] table. The meter holds no text, so they hold none."""

import asyncio
import importlib
from collections.abc import Callable
from contextlib import ExitStack

from melian.config.schema import Config, Telemetry
from melian.models.meter import Meter
from melian.sdk.errors import MelianError, needing_extra


class Tracing:
    def __init__(self, meter: Meter, config: Callable[[], Config]) -> None:
        self._meter = meter
        self._config = config
        self._settings: Telemetry | None = None
        self._observing, self._exporting = ExitStack(), ExitStack()
        self.problem = ""

    def describe(self) -> dict[str, str]:
        return {}

    async def follow_config(self) -> None:
        if (settings := self._config().telemetry) == self._settings and not self.problem:
            return
        await self.close()
        self._settings, self.problem = settings, ""
        if settings is None:
            return
        try:
            with needing_extra("telemetry"):
                spans = await asyncio.to_thread(importlib.import_module, "melian.daemon.background.spans")
            sender = await asyncio.to_thread(spans.Sender, settings)
        except MelianError as error:
            self.problem = f"No traces are being sent. {error}"
        else:
            self._exporting.callback(sender.close)
            self._observing.enter_context(self._meter.observed_by(sender))

    async def close(self) -> None:
        self._observing.close()
        await asyncio.to_thread(self._exporting.close)  # sends what is left
