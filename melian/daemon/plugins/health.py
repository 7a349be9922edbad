"""A plugin's real state: from its faults and, when somebody asks, from its probe."""

import asyncio
import time
from dataclasses import dataclass
from typing import Literal

from melian.sdk import Context, GiveUp, LoginNeeded, ToolError
from melian.sdk.faults import TOOLS
from melian.sdk.plugin import Probe
from melian.sdk.retrying import in_words

State = Literal["starting", "running", "retrying", "needs login", "failed", "not set up", "off", "not installed"]
TROUBLE: tuple[State, ...] = ("needs login", "failed", "retrying", "not installed")
"""The gravest first."""

_PROBE_SECONDS = 30
_AGAIN_SECONDS = 3


@dataclass(frozen=True)
class Health:
    state: State
    detail: str = ""


def state_after(error: BaseException) -> State:
    return "needs login" if isinstance(error, LoginNeeded) else "failed" if isinstance(error, GiveUp) else "retrying"


class Vitals:
    """Of a plugin that has started. One with no table in config.toml may never be wanted, so it is not `configured`."""

    def __init__(self, context: Context, probe: Probe | None, *, configured: bool) -> None:
        self._context, self._faults = context, context.faults
        self._probe = probe
        self._configured = configured
        self._found: Exception | None = None
        self._probing: asyncio.Task[None] | None = None
        self._ended, self._took, self._calls = -float("inf"), 0.0, (0, 0)

    def health(self) -> Health:
        parts = [(part, error) for part, error in self._faults.present.items() if part != TOOLS]
        unnamed = [error for error in (self._faults.present.get(TOOLS), self._found) if error]
        if not (faults := [*parts, *(("", error) for error in unnamed)]):
            return Health("running")
        named: dict[str, list[str]] = {}  # one fault is often met twice, as by a listener and by a tool
        for part, error in faults:
            named.setdefault(in_words(error).rstrip("."), []).extend(filter(None, [part]))
        lines = [f"{', '.join(names)}: {said}." if names else f"{said}." for said, names in named.items()]
        unwanted = not (self._configured or self._faults.failed_calls or self._faults.present)
        state = "not set up" if unwanted else min((state_after(error) for _, error in faults), key=TROUBLE.index)
        return Health(state, " ".join(lines))

    def start_probe(self) -> asyncio.Task[None] | None:
        """If one is due."""
        if self._probe is None or (self._probing and not self._probing.done()) or not self._is_due(self._probe):
            return None
        self._probing = asyncio.create_task(self._run(self._probe))
        return self._probing

    async def close(self) -> None:
        if self._probing:
            self._probing.cancel()
            await asyncio.wait([self._probing])

    def _is_due(self, probe: Probe) -> bool:
        calls, failed = self._calls
        since = time.monotonic() - self._ended
        faults = [*self._faults.present.values(), *filter(None, [self._found])]
        if any(isinstance(error, LoginNeeded) for error in faults):  # trying it again is how accounts get locked
            return self._found is not None and self._faults.calls - self._faults.failed_calls > calls - failed
        if faults:
            return self._faults.calls > calls or since >= min(probe.seconds, max(_AGAIN_SECONDS, 10 * self._took))
        return self._faults.failed_calls > failed or since >= probe.seconds

    async def _run(self, probe: Probe) -> None:
        began, before = time.monotonic(), repr(self._found)
        self._calls = self._faults.calls, self._faults.failed_calls
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                await probe.function(self._context)
            self._found = None
        except Exception as error:
            self._found = GiveUp(str(error)) if type(error) is ToolError else error
        self._ended = time.monotonic()
        self._took = self._ended - began
        if repr(self._found) != before:
            self._faults.changed()
