"""Open questions, answers to them, and standing rules."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from melian.agent.safety.answers import read_answer
from melian.daemon.ops.operation import MAIN, Name, converse, new_key, operation
from melian.daemon.rpc.protocol import Client
from melian.daemon.turns.admission import Incoming
from melian.daemon.wiring import Daemon
from melian.sdk import Address, MelianError
from melian.sdk.chunks import chunk_to_dict
from melian.store.approvals import all_rules, remove_rule


@operation
async def approvals(daemon: Daemon, client: Client) -> list[dict[str, Any]]:
    chunks = [
        chunk_to_dict(approval.chunk(daemon.config().user.language)) for approval in await daemon.approvals.pending()
    ]
    return [{key: value for key, value in chunk.items() if key != "type"} for chunk in chunks]


@operation
async def answer(
    daemon: Daemon,
    client: Client,
    code: str,
    answer: Literal["yes", "no", "always"],
    only: Sequence[Annotated[int, Field(ge=1, le=99)]] = (),
    conversation: Name = MAIN,
) -> None:
    read = read_answer(" ".join([answer, code, *map(str, only)]))
    if read is None or read.code is None:
        raise MelianError(f"No approval has the code {code}. `melian approvals list` shows those that are waiting.")
    await converse(daemon, client, Incoming(new_key(), str(read), Address(conversation=conversation)))


@operation
async def rules(daemon: Daemon, client: Client) -> list[dict[str, Any]]:
    return [dict(row) for row in await daemon.store.run(all_rules)]


@operation
async def revoke(daemon: Daemon, client: Client, rule: int) -> None:
    if not await daemon.store.transaction(remove_rule, rule):
        raise MelianError(f"There is no rule {rule}. `melian approvals rules` lists them.")
