"""What a client can ask about how models have been chosen and how they have done."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from melian.daemon.ops.audit import Audit, in_words
from melian.daemon.rpc.protocol import Client
from melian.daemon.rpc.server import Operation
from melian.models.ranking.melons import Melons


@dataclass(frozen=True, eq=False)
class ModelOperations:
    standings: Melons
    auditor: Audit

    def by_name(self) -> dict[str, Operation]:
        return {"melons": self.melons, "audit": self.audit}

    async def melons(self, client: Client) -> dict[str, Any]:
        return {"rows": self.standings.rows(), "text": self.standings.in_words()}

    async def audit(self, client: Client, days: Annotated[int, Field(ge=1, le=36_500)] = 30) -> dict[str, Any]:
        report = await self.auditor.report(days)
        return {"report": report, "text": in_words(report)}
