"""What judging costs, and what stays light: `python -m benchmarks.judgement [HWU64.csv]`.

With the CSV, it also counts how often everyday requests get a mode, a classifying call or a skill.
"""

import asyncio
import csv
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import structlog

from benchmarks.figures import report
from benchmarks.measuring import percent, percentile_95
from benchmarks.scratch import scratch_daemon
from melian.agent.routing.intent import Intents
from melian.sdk import Opening
from melian.sdk.testing import Call, ScriptedModel
from melian_skills import matching
from tests.support.harness import InProcess

ERRANDS = [
    ("good morning", None),
    ("anything I should get done today?", Call("tasks_list")),
    ("I'm out of coffee, note that down for the shop", Call("tasks_add", {"title": "coffee", "list": "shopping"})),
    ("what could I cook with leeks and rice?", None),
    ("don't let me forget the bins tomorrow at 7", Call("create_job", {"when": "tomorrow at 7am", "prompt": "bins"})),
    ("my sister's birthday is on the 9th of May", Call("archival_memory_insert", {"text": "Sister: born 9 May"})),
    ("how far is Porto from Lisbon?", None),
    ("what have I got scheduled?", Call("list_jobs")),
    ("when was my sister born?", Call("archival_memory_search", {"query": "sister birthday"})),
    ("thanks", None),
]
ROUNDS = 10


def light_share() -> None:
    with ScriptedModel() as model, scratch_daemon(model) as melian:
        heavy = [{"model": "openai/large", "api_base": model.url}]
        melian.configure(models={"heavy": heavy}, modes={"repeat_minutes": 0})  # rounds stand for days
        melian.start()
        for text, call in ERRANDS * ROUNDS:
            model.default = lambda asked, c=call: (
                c if c and asked["messages"][-1]["role"] == "user" and asked.get("tools") else "OK."
            )
            melian.ask(text)
        tiers = [row["tier"] for row in melian.sql("SELECT tier FROM usage")]
    report(f"Model calls for {len(ERRANDS) * ROUNDS} errands", len(tiers))
    report("Calls that stayed light", percent(tier == "light" for tier in tiers), "%", at_least=80)


async def judge_each(daemon, texts: list[str]) -> None:
    class Counting(Intents):
        asked = 0

        async def _by_model(self, text, allowance):
            self.asked += 1

    intents, kinds, times, skills = Counting(daemon.memory, None, None, daemon.config), Counter(), [], 0
    catalogue = await daemon.registry.running["skills"].state.skills()
    await intents.of("warming up", None)
    for text in texts:
        started = time.perf_counter()
        kinds[(await intents.of(text, True)).kind] += 1
        times.append((time.perf_counter() - started) * 1000)
        skills += bool(await matching.best(daemon.memory, catalogue, Opening(text, [])))
    chart = "Intent, embedding included"
    report(f"{chart}: median", statistics.median(times), "ms", at_most=15, chart=chart)
    report(f"{chart}: 95th percentile", percentile_95(times), "ms", at_most=15, chart=chart)
    counts = {f"taken as {kind}": count for kind, count in kinds.most_common()}
    chart = f"Of {len(texts):,} requests"
    for name, count in (counts | {"classified by a model": intents.asked, "matched a skill": skills}).items():
        report(f"{chart}: {name}", count, chart=chart)


def main() -> None:
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    texts = [f"{text} ({number})" for number in range(20) for text, _ in ERRANDS]
    if sys.argv[1:]:
        with Path(sys.argv[1]).open(encoding="utf-8-sig", newline="") as file:
            texts = [row["text"] for row in csv.DictReader(file)][::5]
    with ScriptedModel() as model, tempfile.TemporaryDirectory(prefix="melian-") as folder:
        melian = InProcess(Path(folder) / "home", model).start()
        melian.indexed()
        asyncio.run_coroutine_threadsafe(judge_each(melian.daemon, texts), melian._loop).result()
        melian.stop()
    light_share()


if __name__ == "__main__":
    main()
