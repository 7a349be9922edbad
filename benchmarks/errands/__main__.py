"""Other people's requests, put to the real daemon and a real model, and judged by what is stored afterwards.

With no --model it measures the models in your own config.toml, in a scratch home. docs/benchmarks.md has the method.
"""

import argparse
import json
import re
import statistics
import sys
import time
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks.errands import data
from benchmarks.errands.home import JOBS, TASKS, Home, home_with
from benchmarks.errands.sample import PARTS, Request, sample
from benchmarks.errands.scoring import ASKED, NOTHING, OUTCOMES, RIGHT, RIGHTLY_ASKED, WRONG, Label, interval, labels
from benchmarks.figures import report
from benchmarks.measuring import percentile_95
from melian.config.home import Home as OwnHome
from melian.sdk.errors import MelianError
from melian.sdk.text import decode
from tests.support.harness import Reply

_A_QUESTION = re.compile(r"[?\uff1f]|\bsay (?:which|what|its number)\b", re.I)


@dataclass(frozen=True)
class Attempt:
    request: Request
    outcome: str
    seconds: float | None
    """To the first word. None where no model was asked."""
    errand: bool
    """Whether a tool was called."""


def attempt(home: Home, request: Request, label: Label) -> Attempt:
    home.melian.configure(user={"language": request.language})
    home.reset([*(job for job in JOBS if job[0] not in label.without), *label.jobs], [*TASKS, *label.tasks])
    before, (reply, seconds) = home.state(), home.ask(request.text)
    outcome, replies = label.judge(before, home.state(), reply.text), [reply]
    if reply.error and outcome == RIGHT:
        outcome = NOTHING
    if outcome == NOTHING and (reply.approval or _A_QUESTION.search(reply.text)):
        outcome = ASKED
        if label.answer:
            replies.append(home.ask(label.answer)[0])
            then = label.judge(before, home.state(), replies[-1].text)
            outcome = {RIGHT: RIGHTLY_ASKED, NOTHING: ASKED, WRONG: WRONG}[then]
    print(f"{outcome.upper():13} {seconds:4.1f} s  {request.key} {request.language}  {request.text}")
    for each in replies:
        print(" " * 22, *_calls(each), "->", repr(each.text or each.error)[:200], flush=True)
    return Attempt(request, outcome, seconds if reply.of("route") else None, bool(reply.results))


def _calls(reply: Reply) -> list[str]:
    return [f"{call['name']} {json.dumps(call['args'], ensure_ascii=False)}" for call in reply.of("tool_call")]


def summarise(name: str, attempts: list[Attempt], *, held_to_targets: bool) -> None:
    counts, total = Counter(each.outcome for each in attempts), len(attempts)
    print(f"\n{name}, {total} errands:", ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES))
    for what, count, target in (
        ("right or rightly asked", counts[RIGHT] + counts[RIGHTLY_ASKED], {"at_least": 85}),
        ("wrong", counts[WRONG], {"at_most": 2}),
    ):
        low, high = interval(count, total)
        label = f"{name}: {what} (95% interval {low:.0f} to {high:.0f})"
        report(label, 100 * count / total, "%", chart=what.capitalize(), **(target if held_to_targets else {}))


def own_models() -> dict:
    path = OwnHome.from_environment().config
    if not (models := tomllib.loads(decode(path.read_bytes())).get("models") if path.exists() else None):
        raise MelianError(f"{path} names no model. Run `melian setup`, or give --model.")
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="CSV", help="xSID and HWU64; else they are downloaded")
    parser.add_argument("--model", help="such as local/auto")
    parser.add_argument("--part", choices=PARTS, default="aside")
    parser.add_argument("--language", action="append", help="only this one, such as en")
    parser.add_argument("--only", help="a pattern for the set's own label, or for a key")
    options = parser.parse_args()
    models = {"light": [{"model": options.model}]} if options.model else own_models()
    known, drawn = labels(options.part), sample(*data.files(options.files), options.part)
    if unknown := [each for each in drawn if each.key not in known]:
        print(f"{len(unknown)} requests have no label, and are left out. These files differ from those labelled.")
    chosen = [
        each
        for each in drawn
        if each.key in known
        and each.language in (options.language or [each.language])
        and re.search(options.only or "", f"{each.key} {each.intent}")
    ]
    with home_with(models) as home:
        for text in ("hello", "give me a nudge about the oven in ten minutes"):  # the load is timed apart
            began, (reply, _) = time.monotonic(), home.ask(text)
            if reply.error:
                raise MelianError(reply.error)
            report(f"After a start: {text}", time.monotonic() - began, "s")
        attempts = [attempt(home, request, known[request.key]) for request in chosen]
    english = [each for each in attempts if each.request.language == "en"]
    groups = {"English": english, "English, needing the model": [each for each in english if each.seconds]}
    groups |= {"Other languages": [each for each in attempts if each not in english], "All": attempts}
    for name, some in groups.items():
        if some:
            summarise(name, some, held_to_targets=name in ("English", "All"))
    for name, errand in (("an errand's receipt", True), ("a reply in words", False)):
        if len(waits := [each.seconds for each in english if each.seconds and each.errand == errand]) > 1:
            report(f"To the first word of {name}: median", statistics.median(waits), "s")
            report(f"To the first word of {name}: 95th percentile", percentile_95(waits), "s")


if __name__ == "__main__":
    try:
        main()
    except MelianError as error:
        sys.exit(str(error))
