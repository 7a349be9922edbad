"""How the daemon is doing, as data and in words."""

import os
from dataclasses import asdict, dataclass
from typing import Any, Protocol

from melian.agent.safety.approvals import Approvals
from melian.agent.safety.links import defuse
from melian.config.home import Home
from melian.config.loading import LiveConfig
from melian.daemon.background import tier_watch
from melian.daemon.plugins.manager import Plugins
from melian.memory.embedding.embedder import Embedder
from melian.models.spending.budget import Budget
from melian.sdk import Host
from melian.sdk.text import count, shorten


class Switch(Protocol):
    """A part of the daemon that its table in config.toml turns on."""

    problem: str

    def describe(self) -> dict[str, str]:
        """What it adds to the status."""

    async def follow_config(self) -> None: ...
    async def close(self) -> None: ...


@dataclass(frozen=True)
class Status:
    _home: Home
    _config: LiveConfig
    _plugins: Plugins
    _host: Host
    _embedder: Embedder
    _budget: Budget
    _approvals: Approvals
    _switches: list[Switch]

    async def __call__(self) -> dict[str, Any]:
        await self._plugins.probe()
        config, pending = self._config(), await self._approvals.pending()
        warnings = [f"The last good settings are in force. {self._config.error}"] if self._config.error else []
        warnings += [switch.problem for switch in self._switches if switch.problem]
        return {
            "pid": os.getpid(),
            "socket": str(self._home.socket),
            "plugins": {name: asdict(health) for name, health in self._plugins.health().items()},
            "channels": self._host.channels,
            "models": {tier: [each.model for each in backends] for tier, backends in config.models.by_tier().items()},
            "local_tier": tier_watch.report(config),
            "embedder": {
                "setting": config.memory.embedder,
                "model": self._embedder.model,
                "problem": self._embedder.problem,
            },
            "today": dict(await self._budget.today()),
            "budget": config.budget.model_dump(),
            "approvals": [{"id": each.code, "preview": each.chunk().preview} for each in pending],
            "warnings": warnings,
            **{key: value for switch in self._switches for key, value in switch.describe().items()},
        }

    async def in_full(self) -> str:
        return describe(await self())

    async def in_words(self) -> str:
        """For a reply that joins the conversation. A question may quote anyone, so only its code is given."""
        status = await self()
        return describe(status | {"approvals": [each | {"preview": "see /status"} for each in status["approvals"]]})


def describe(status: dict[str, Any]) -> str:
    today, budget, embedder = status["today"], status["budget"], status["embedder"]
    running = [name for name, health in status["plugins"].items() if health["state"] == "running"]
    lines = [
        f"Running as pid {status['pid']}, on {status['socket']}",
        *([f"Web page and API: {status['web']}"] if "web" in status else []),
        "Models: " + "; ".join(f"{', '.join(models)} ({tier})" for tier, models in status["models"].items()),
        *([f"local/auto: {tier_watch.in_words(status['local_tier'])}"] if status.get("local_tier") else []),
        f"Today: {count(today['calls'], 'model call')}, {today['input_tokens'] + today['output_tokens']:,} of "
        f"{budget['daily_tokens']:,} tokens, ${today['cost']:.2f} of ${budget['daily_usd']:.2f}",
        "Search: by words and meaning"
        if embedder["model"]
        else f"Search: by words only ({embedder['problem'] or 'the embedder is loading'})",
        f"Plugins: {', '.join(running) or 'none'}",
        *(
            f"{name} ({each['state']}): {each['detail']}"
            for name, each in status["plugins"].items()
            if name not in running
        ),
        *(f"Waiting for you: {each['id']}, {_harmless(each['preview'])}" for each in status["approvals"]),
        *status["warnings"],
    ]
    return "\n".join(f"- {line}" for line in lines)


def _harmless(preview: str) -> str:
    """On a channel, a link's preview would fetch the very address that the question is holding back."""
    return defuse(shorten(preview, 200), set(), strict=True)
