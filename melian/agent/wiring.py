"""Puts the router together from its parts."""

from collections.abc import Awaitable, Callable
from functools import partial

from melian.agent.compact.errands import Errands
from melian.agent.execution.builtins import core_plugin
from melian.agent.execution.call import CallMaker
from melian.agent.execution.executor import Executor
from melian.agent.execution.tool_models import ToolModels
from melian.agent.hooks import Hooks
from melian.agent.loop import AgentLoop
from melian.agent.modes.mode import Modes
from melian.agent.modes.panel import Panel
from melian.agent.prompt.builder import PromptBuilder
from melian.agent.prompt.images import Images
from melian.agent.prompt.personality import Personality
from melian.agent.review.reviewer import Reviewer
from melian.agent.routing.decide import Router
from melian.agent.routing.intent import Intents
from melian.agent.routing.repeats import RepeatDetector
from melian.agent.safety.approvals import Approvals
from melian.agent.safety.gate import Gate
from melian.agent.selection.selector import Selector
from melian.agent.selection.similarity import Examples
from melian.agent.step import Stepper
from melian.agent.tools.pages import Pages
from melian.agent.tools.registry import Registry
from melian.agent.transcript import Transcript
from melian.config.schema import Config
from melian.memory.memory import Memory
from melian.models.meter import Meter
from melian.models.pool import Pool
from melian.models.ranking.melons import Melons
from melian.models.samples import Samples
from melian.sdk.host.clock import Clock
from melian.store.database import Store


def assemble_loop(
    *,
    registry: Registry,
    pool: Pool,
    melons: Melons,
    samples: Samples,
    memory: Memory,
    personality: Personality,
    sight: Images,
    transcript: Transcript,
    approvals: Approvals,
    pages: Pages,
    status: Callable[[], Awaitable[str]],
    store: Store,
    meter: Meter,
    clock: Clock,
    config: Callable[[], Config],
) -> AgentLoop:
    examples = Examples(registry, memory)
    selector, embedder = Selector(registry, examples, config), memory.embedder
    registry.add(core_plugin(registry, selector, pages, personality))
    judge = Router(Intents(memory, pool, personality, config), RepeatDetector(store, embedder, melons, config), config)
    prompts = PromptBuilder(personality, memory, sight, clock, config)
    errands = Errands(registry, examples, clock, config)
    stepper = Stepper(pool, selector, prompts, errands, transcript, samples, personality, config)
    hooks = Hooks(registry)
    reviewer = Reviewer(registry, hooks, melons, samples, embedder, personality, config)
    panel = Panel(reviewer, pool.ranking, embedder, config)
    gate, consultant = Gate(store, approvals, config), partial(ToolModels, pool, panel, melons, personality, config)
    executor = Executor(registry, gate, CallMaker(pages, consultant, store, meter, clock, config), transcript, config)
    return AgentLoop(
        registry, judge, hooks, stepper, Modes(stepper, panel, status), reviewer, gate, executor, transcript, config
    )
