"""Taking what waits in the outbox, and hearing of what comes later."""

import asyncio

from melian.daemon.delivery.outbox import Delivery, Listener
from melian.daemon.ops.operation import MAIN, Name, operation
from melian.daemon.rpc.protocol import Client
from melian.daemon.wiring import Daemon
from melian.sdk import Address
from melian.store.outbox import take_last_shown

_NOWHERE = Address(conversation="")  # no message can come from it


@operation
async def listen(
    daemon: Daemon, client: Client, conversation: Name = MAIN, stay: bool = True, seen: Name | None = None
) -> None:
    """Sends what is waiting but for `seen`, then `listening`, and with `stay` all that comes later."""

    async def send(delivery: Delivery) -> None:
        await client.send(delivery.message(daemon.config().user.zone))

    here = Address(conversation=conversation)
    if seen:
        await daemon.outbox.confirm(seen, here)
    with daemon.outbox.listening(Listener(here, send)):
        await daemon.outbox.flush()
        await client.send({"type": "listening"})
        if stay:
            await client.gone()


@operation
async def events(daemon: Daemon, client: Client, confirm: bool = False) -> None:
    """Like `listen`, for a screen of many conversations. It also says `changed` as any turn begins or ends.

    With `confirm`, a delivery counts only once it is `seen`: a frozen tab or a dead line takes bytes all the same.
    """

    async def deliver(delivery: Delivery) -> None:
        # It now stands below any question in its conversation, so a plain "yes" no longer means that one.
        await daemon.store.transaction(take_last_shown, Address(conversation=delivery.conversation), flush=False)
        seen = daemon.outbox.unconfirmed[delivery.id] = asyncio.Event()
        try:
            await client.send(delivery.message(daemon.host.zone))
            if confirm:
                await seen.wait()
        except asyncio.CancelledError:
            leaving.cancel()  # the outbox has given up on it, so it must connect again
            raise
        finally:
            del daemon.outbox.unconfirmed[delivery.id]

    outbox, listener = daemon.outbox, Listener(_NOWHERE, deliver)
    leaving = asyncio.create_task(client.gone())
    try:
        with outbox.watchers.waking() as news, daemon.lanes.watchers.waking(news), outbox.listening(listener):
            leaving.add_done_callback(lambda _: news.set())
            await client.send({"type": "listening"})
            while await news.wait() and not leaving.done():
                news.clear()
                await client.send({"type": "changed"})
    finally:
        leaving.cancel()


@operation
async def seen(daemon: Daemon, client: Client, id: Name) -> None:
    if id in daemon.outbox.unconfirmed:
        daemon.outbox.unconfirmed[id].set()
    else:
        await daemon.outbox.confirm(id, _NOWHERE)
