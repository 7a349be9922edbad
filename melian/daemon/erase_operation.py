"""The owner's request to erase some words."""

from dataclasses import asdict, dataclass
from typing import Any

from melian.daemon.backup.daily import DailyBackup
from melian.daemon.erasure import erase, pattern
from melian.daemon.installed import installed
from melian.daemon.protocol import Client
from melian.daemon.upkeep import Upkeep
from melian.memory.memory import Memory
from melian.store.database import Store


@dataclass(frozen=True, eq=False)
class Eraser:
    store: Store
    memory: Memory
    upkeep: Upkeep
    daily: DailyBackup

    async def memory_erase(self, client: Client, phrase: str, really: bool = False) -> dict[str, Any]:
        histories = [table for plugin in installed().values() for table in plugin.histories]
        async with self.upkeep.reading, self.daily.busy:
            traces = await erase(self.store, phrase, histories, really=really)
            self.memory.embedder.forget()
            backups = await self.daily.holding(pattern(phrase), drop=really)
        return asdict(traces) | {"counts": traces.counts | ({"daily backups": backups} if backups else {})}
