"""Wires the parts together, starts them in order, and stops them in the reverse."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any

import structlog

from melian.agent.background.learning import Learner
from melian.agent.background.summaries import Summariser
from melian.agent.modes.agreement import agree
from melian.agent.prompt.images import Images
from melian.agent.prompt.personality import Personality
from melian.agent.safety.approvals import Approvals
from melian.agent.tools.pages import Pages
from melian.agent.tools.registry import CORE, Registry
from melian.agent.transcript import Transcript
from melian.agent.turn import TurnContext
from melian.agent.wiring import assemble_loop
from melian.config.folders import allowed_folders
from melian.config.home import DATA, Home
from melian.config.loading import LiveConfig
from melian.daemon import lock
from melian.daemon.background.tier_watch import TierWatch
from melian.daemon.background.tracing import Tracing
from melian.daemon.background.upkeep import Upkeep
from melian.daemon.backup.checking import check_before_opening
from melian.daemon.backup.daily import DailyBackup
from melian.daemon.delivery.outbox import Outbox
from melian.daemon.erasing.operation import Eraser
from melian.daemon.lost_store_alarm import raise_alarm
from melian.daemon.ops.audit import Audit
from melian.daemon.ops.checks import Checks
from melian.daemon.ops.conversations import Conversations
from melian.daemon.ops.general import Operations
from melian.daemon.ops.guest import GuestOperations, exposed
from melian.daemon.ops.memory import MemoryOperations
from melian.daemon.ops.memory_adopt import Adoption
from melian.daemon.ops.models import ModelOperations
from melian.daemon.ops.reports import Reports
from melian.daemon.ops.watch import Watch
from melian.daemon.plugins.host import DaemonHost
from melian.daemon.plugins.manager import Plugins
from melian.daemon.rpc.protocol import NotFound
from melian.daemon.rpc.server import Operation, Server
from melian.daemon.status import Status, Switch
from melian.daemon.turns.attachments import Attachments
from melian.daemon.turns.inbox import Inbox
from melian.daemon.turns.lanes import Lanes
from melian.daemon.turns.runner import Runner
from melian.daemon.turns.slash_commands import Commands
from melian.memory.memory import Memory
from melian.models.meter import Meter
from melian.models.pool import Pool
from melian.models.providers.transports import Transports
from melian.models.ranking.melons import Melons
from melian.models.ranking.order import Ranking
from melian.models.samples import Samples
from melian.models.spending.budget import Budget
from melian.models.tiering import Tiering
from melian.sdk import Clock, Context, Folders
from melian.sdk.retrying import pause
from melian.store.database import Store, StoreError
from melian.store.guard import StoreLost
from melian.store.migrations import migrate
from melian.store.snapshots import note_first_start

_POLL_SECONDS = 2
_RESTART = timedelta(minutes=1)

log = structlog.get_logger()


@asynccontextmanager
async def serving(
    home: Home, clock: Clock, stopping: asyncio.Event, *above: Callable[["Daemon"], Switch]
) -> AsyncIterator["Daemon"]:
    """A client's `stop` sets `stopping`, and the caller then leaves the block. `above` are higher layers' parts."""
    with lock.holding(home):
        daemon = Daemon(home, clock, stopping)
        daemon.switches += [make(daemon) for make in above]
        async with daemon.running():
            yield daemon


class Daemon:
    def __init__(self, home: Home, clock: Clock, stopping: asyncio.Event) -> None:
        self.home, self.clock = home, clock
        self._reconfiguring = asyncio.Lock()
        self._loops: list[asyncio.Task[None]] = []
        self.store, self.registry = Store(home.database), Registry()
        self.plugins = Plugins(self.registry, self.store, home.config)
        self.config = LiveConfig(home.config, self.plugins.check)
        self.memory = Memory(self.store, clock, self.config)
        self._wire_models()
        self._wire_host()
        self._wire_background()
        self._wire_turns()
        self.server = Server(self._operations(stopping), self._apply_config, self._require_store)

    def _wire_models(self) -> None:
        store, clock, config = self.store, self.clock, self.config
        self.meter, self.melons, self.samples = Meter(), Melons(store), Samples()
        self.budget = Budget(store, clock, config)
        self.transports = Transports(clock, config, self.home.logs)
        self.pool = Pool(self.transports, Ranking(self.melons, clock, config), self.budget, self.meter, clock, config)

    def _wire_host(self) -> None:
        """The ways in and out, and all else that a plugin can reach."""
        store, clock, config = self.store, self.clock, self.config
        self.lanes, self.outbox = Lanes(), Outbox(store, clock, config)
        self.inbox = Inbox(store, self.lanes, self.outbox, clock, self.memory.embedder.expect)
        self.approvals, self.pages = Approvals(store, clock, config), Pages(store, clock, config)
        self.attachments = Attachments(self.pages, self.registry, self._folders, config)
        self.sight = Images(self.pool, self._folders, config)
        self.host = DaemonHost(
            store,
            self.memory,
            clock,
            self.home,
            self._folders,
            self.registry,
            self.inbox,
            self.outbox,
            self.approvals,
            self.attachments,
            self.sight,
            self.pool,
            config,
        )
        self.registry.running[CORE] = Context(self.host)

    def _wire_background(self) -> None:
        """What goes on between turns."""
        store, pool, clock, config = self.store, self.pool, self.clock, self.config
        self.personality = Personality(self.home.personality)
        summariser = Summariser(store, pool, self.personality, config)
        learner = Learner(store, pool, self.memory, self.personality, config)
        self.upkeep = Upkeep(store, self.inbox, summariser, learner, clock, config)
        tiering = Tiering(pool, self.transports, partial(agree, embedder=self.memory.embedder), self.host.report)
        self.tiers = TierWatch(tiering, self.samples, self.lanes, clock, config)
        self.transports.before_loading.append(self.tiers.make_room)
        self.daily = DailyBackup(self.home, self.host, config)
        self.switches: list[Switch] = [Tracing(self.meter, config)]

    def _wire_turns(self) -> None:
        store, clock, config, embedder = self.store, self.clock, self.config, self.memory.embedder
        self.transcript = Transcript(store, clock, config, lambda: exposed(self.registry, config()))
        self.status = Status(
            self.home, config, self.plugins, self.host, embedder, self.budget, self.approvals, self.switches
        )
        self.router = assemble_loop(
            registry=self.registry,
            pool=self.pool,
            melons=self.melons,
            samples=self.samples,
            memory=self.memory,
            personality=self.personality,
            images=self.sight,
            transcript=self.transcript,
            approvals=self.approvals,
            pages=self.pages,
            status=self.status.in_words,
            store=store,
            meter=self.meter,
            clock=clock,
            config=config,
        )
        commands = Commands(store, self.inbox, self.approvals, self.status.in_full, self.melons, config)
        self.runner = Runner(store, self.transcript, self.router, commands, embedder, self.meter, clock, self._wake)

    def _operations(self, stopping: asyncio.Event) -> dict[str, Operation]:
        """All that a client can ask for, by name."""
        store, registry, host, clock, config = self.store, self.registry, self.host, self.clock, self.config
        basic = Operations(
            self.inbox,
            self.outbox,
            self.router,
            registry,
            store,
            self.approvals,
            self.attachments,
            self.memory.embedder,
            self.status,
            clock,
            config,
            stopping,
            self._restart_plugin,
        )
        return {
            **basic.by_name(),
            **ModelOperations(self.melons, Audit(store, registry, clock, config)).by_name(),
            **MemoryOperations(store, self.memory, config).by_name(),
            **Conversations(host, store, self.lanes, basic).by_name(),
            **Reports(host, registry).by_name(),
            **GuestOperations(host, self.inbox, registry, config).by_name(),
            "watch": Watch(host, registry, self.lanes, self.outbox, self.approvals, self.status).watch,
            "checks": Checks(self.plugins, registry, self.memory.embedder, config).checks,
            "memory_erase": Eraser(
                self.home, self.config, store, self.registry, self.memory, self.upkeep, self.daily
            ).memory_erase,
            "memory_adopt": Adoption(self.home, store, self.memory, clock, config).memory_adopt,
        }

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self.store.close)
            stack.callback(self.memory.embedder.close)
            stack.push_async_callback(self.transports.close)
            await self._open_store()
            await self.memory.spirit.seed()
            await self.melons.load()
            await self.store.transaction(note_first_start, self.clock.now().timestamp(), flush=False)
            await self.inbox.resume()
            self._loops.append(self._keep_running(stack, self.memory.index.run))
            stack.push_async_callback(self.plugins.stop)
            await self.plugins.apply(self.config(), self.host)
            for loop in (
                self.outbox.run,
                self.upkeep.expire_approvals,
                self.upkeep.read_conversations,
                self.daily.back_up_daily,
                self.tiers.watch_tiers,
                self._watch_config,
            ):
                self._loops.append(self._keep_running(stack, loop))
            self._keep_running(stack, self._watch_store)
            stack.push_async_callback(self.server.hang_up)
            for switch in self.switches:
                stack.push_async_callback(switch.close)
            stack.push_async_callback(self.lanes.close)
            async with self._reconfiguring:
                await self._set_switches()
            self.lanes.open(self.runner)
            await stack.enter_async_context(self.server.listening(self.home.socket))
            log.info("started")
            yield
        log.info("stopped")

    def _keep_running(self, stack: AsyncExitStack, loop: Callable[[], Coroutine[Any, Any, None]]) -> asyncio.Task[None]:
        async def forever() -> None:
            while True:
                try:
                    await loop()
                except Exception:
                    log.exception("loop_crashed", loop=loop.__name__)
                    await pause(self.clock, _RESTART)

        async def end(task: asyncio.Task[None]) -> None:
            task.cancel()
            await asyncio.wait([task])

        stack.push_async_callback(end, task := asyncio.create_task(forever()))
        return task

    async def _open_store(self) -> None:
        try:
            await asyncio.to_thread(check_before_opening, self.home, self.config().backup)
        except StoreLost as lost:
            await self._raise_alarm(lost, patient=False)
            raise
        await migrate(self.store, CORE, DATA / "migrations")
        await self.store.guard(self.home)

    async def _watch_store(self) -> None:
        """Once it is lost the daemon stays, idle, so that the page and every client can say why."""
        while not (lost := self.store.lost):
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(StoreError):
                await self.store.patrol()
        for task in self._loops:
            task.cancel()
        async with self._reconfiguring:
            await self.plugins.stop()
        await self.outbox.announce(str(lost))
        self.outbox.wake()  # whoever is watching reads the store again, and so hears of it
        await self.lanes.close()
        await self._raise_alarm(lost, patient=True)
        await asyncio.Event().wait()

    async def _raise_alarm(self, lost: StoreLost, *, patient: bool) -> None:
        log.error("store_lost", error=lost.fact)
        await raise_alarm(self.home, lost, lambda: Daemon(self.home, self.clock, asyncio.Event()), patient=patient)

    async def _require_store(self, op: str) -> None:
        if op != "stop":
            await self.store.look()

    def _folders(self) -> Folders:
        return allowed_folders(self.home, self.config())

    def _wake(self, after: TurnContext | None = None) -> None:
        self.outbox.wake(after.turn.id if after else None)
        self.memory.index.wake()
        self.upkeep.wake(after)

    async def _watch_config(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self._apply_config()

    async def _set_switches(self) -> None:
        for switch in self.switches:
            await switch.follow_config()
            if switch.problem:
                await self.host.report(switch.problem)

    async def _restart_plugin(self, name: str) -> None:
        if name not in self.plugins.health():
            raise NotFound(f"There is no plugin {name}. `melian status` lists them.")
        async with self._reconfiguring:
            await self.plugins.apply(self.config(), self.host, restart=name)

    async def _apply_config(self) -> None:
        async with self._reconfiguring:
            if self.store.lost or not self.config.refresh():
                return
            log.info("config_changed", sound=not self.config.error)
            if self.config.error:
                await self.host.report(f"I am keeping the last good settings. {self.config.error}")
            else:
                await self.plugins.apply(self.config(), self.host)
                await self._set_switches()
                self.daily.wake.set()
                self._wake()
