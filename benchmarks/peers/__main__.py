"""Melian beside nanobot and Hermes Agent: `python -m benchmarks.peers`. Linux only, as root.

The peers are installed into virtual environments of their own. Then all run in a network namespace that has only
loopback, on one model that answers at once. They take turns, each round on a new home.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx

from benchmarks import household
from benchmarks.figures import report
from benchmarks.measuring import idle_percent, resident_megabytes, timed, tokens
from benchmarks.peers.contenders import Contender, Hermes, Melian, Nanobot, installed
from benchmarks.peers.errands import ERRANDS, broken_prefixes, doing
from benchmarks.small_talk import REPLY, message
from melian.sdk.testing import ScriptedModel
from tests.support.harness import eventually

WARM_TURNS = 40
PAUSE = 0.1  # between turns, for what each does after it has answered
LITELLM, FLOOR = "Melian through LiteLLM", "A bare HTTP client"
# Each row's unit, and the most that Melian may have as a share of nanobot's.
ROWS = {
    'Tokens sent for "hello"': ("tokens", 1 / 10),
    "Tokens sent for ten errands": ("tokens", 1 / 2),
    "Warm turn": ("ms", 1 / 2),
    "One question from the shell": ("ms", 1 / 20),
    "Cold start to first answer": ("ms", 1 / 2),
    "Resident after a turn": ("MB", 1),
}
HELLO, ERRAND_TOKENS, WARM, SHELL, COLD, RESIDENT = ROWS
Make = Callable[[Path, str], Contender]


@contextmanager
def on_a_new_home(make: Make) -> Iterator[tuple[Contender, ScriptedModel]]:
    with tempfile.TemporaryDirectory(prefix="melian-") as home, ScriptedModel(REPLY) as model:
        contender = make(Path(home), model.url)
        try:
            yield contender, model
        finally:
            contender.stop()


def answered(ask: Callable[[], str]) -> float:
    """The time that it took. A quick failure must not pass for a quick answer."""
    replies = []
    milliseconds = timed(lambda: replies.append(ask()))
    assert REPLY in replies[0], replies
    return milliseconds


def one_round(name: str, make: Make, samples: dict[str, dict[str, list[float]]]) -> None:
    with on_a_new_home(make) as (contender, model):
        samples[COLD][name].append(timed(contender.start) + answered(lambda: contender.turn("hello", "first")))
        samples[HELLO][name].append(sum(map(tokens, model.requests)))
        if isinstance(contender, Melian):
            eventually(lambda: not contender.plugins_not_running(), "every plugin to run")
        time.sleep(2)
        samples[RESIDENT][name].append(resident_megabytes(contender.process.pid))
        for number in range(WARM_TURNS):
            time.sleep(PAUSE)
            samples[WARM][name].append(answered(partial(contender.turn, message(number), "warm")))
        if name == Melian.name:
            samples[WARM][FLOOR] += floor(model, [each for each in model.requests if "tools" in each][-WARM_TURNS:])
        for _ in range(5 if isinstance(contender, Melian) else 1):
            time.sleep(PAUSE)
            samples[SHELL][name].append(answered(contender.ask_from_the_shell))


def floor(model: ScriptedModel, requests: list[dict]) -> list[float]:
    with httpx.Client(base_url=model.url, trust_env=False) as client:
        return [time.sleep(PAUSE) or timed(partial(client.post, "/chat/completions", json=each)) for each in requests]


def errands(name: str, make: Make) -> int:
    """Every request counts that is made while they last."""
    with on_a_new_home(make) as (contender, model):
        contender.start()
        turns = []
        for errand in ERRANDS:
            model.default, before = doing(getattr(errand, contender.name.lower())), len(model.requests)
            contender.turn(errand.text, "errands")
            turns.append([request for request in model.requests[before:] if "tools" in request])
            assert not (turns[-1] and model.default.to_do), f"{name} did not do: {errand.text}"
            time.sleep(PAUSE)
        if name == Melian.name:
            broken, steady = broken_prefixes(turns)
            report("Errands that needed no new tool", steady, at_least=1)
            report("Of those, with a changed prefix", broken, at_most=0)
            report("Errands done with no model", turns.count([]))
        return sum(map(tokens, model.requests))


def idle(make: Make, seconds: float) -> None:
    with on_a_new_home(make) as (contender, model):
        contender.start()
        answered(lambda: contender.turn("hello", "first"))
        before = len(model.requests)
        report("Idle", idle_percent(contender.process.pid, seconds), "% of a core", at_most=0.5)
        report("Model calls while idle", len(model.requests) - before, at_most=0)


def compare(options: argparse.Namespace) -> None:
    samples = defaultdict(lambda: defaultdict(list))
    with household.accounts() as plugins:
        field: dict[str, Make] = {
            Melian.name: partial(Melian, plugins=plugins),
            LITELLM: partial(Melian, plugins=plugins, through_litellm=True),
            **{peer.name: partial(peer, venv=installed(peer, options.folder)) for peer in (Nanobot, Hermes)},
        }
        for name, make in field.items():  # first, so that no timed start is the one that fills a cache
            samples[ERRAND_TOKENS][name].append(errands(name, make))
        for _ in range(options.rounds):
            for name, make in field.items():
                one_round(name, make, samples)
        for row, (unit, share) in ROWS.items():
            medians = {name: statistics.median(values) for name, values in samples[row].items()}
            for name, value in medians.items():
                report(f"{row}: {name}", value, unit, chart=row)
            report(f"{row}, as a share of nanobot's", medians[Melian.name] / medians[Nanobot.name], at_most=share)
        idle(field[Melian.name], options.idle_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path.home() / ".cache/melian-peers", help="for the peers")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--idle-seconds", type=float, default=60)
    parser.add_argument("--cut-off", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.cut_off:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        return compare(options)
    for peer in (Nanobot, Hermes):
        installed(peer, options.folder)
    sys.exit(subprocess.call(["unshare", "--net", sys.executable, "-m", __package__, *sys.argv[1:], "--cut-off"]))


if __name__ == "__main__":
    main()
