"""What real use says about the set-up: what is paid for and not used, what fails over, and what routing saves."""

import json
from collections import Counter
from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field

from melian.config.schema import Config
from melian.daemon.ops.operation import operation
from melian.daemon.rpc.protocol import Client
from melian.daemon.wiring import Daemon
from melian.models.routes import routes
from melian.models.spending.prices import price
from melian.sdk.host.database import Connection
from melian.sdk.text import count
from melian.store import reports

_SELDOM = 0.10
_FEWEST_OFFERS = 10  # with fewer, a single use would be 10%
_MOST_FALLBACKS = 0.15
_MOST_LISTED = 15
_MODES = ("direct", "status", "think", "compare", "vote")


@operation
async def audit(daemon: Daemon, client: Client, days: Annotated[int, Field(ge=1, le=36_500)] = 30) -> dict[str, Any]:
    since = (daemon.clock.now() - timedelta(days=days)).timestamp()
    plugin_of = {name: tool.plugin for name, tool in daemon.registry.tools.items()}
    report = {"days": days} | await daemon.store.run(_report, since, plugin_of, daemon.config())
    return {"report": report, "text": _in_words(report)}


def _report(db: Connection, since: float, plugin_of: dict[str, str], config: Config) -> dict[str, Any]:
    tools, plugins, paths = _Uptake(), _Uptake(), Counter[str]()
    paths["reflex"] = reports.turns_without_a_model(db, since)
    asked = fell_back = 0
    for row in reports.routed_turns(db, since):
        offered, used = set(json.loads(row["offered"])), set(json.loads(row["used"]))
        tools.note(offered, used)
        plugins.note(*({plugin_of[name] for name in names if name in plugin_of} for names in (offered, used)))
        paths.update([f"{row['mode']} mode", f"{row['tier']} tier", *["escalation"] * row["escalated"]])
        asked, fell_back = asked + bool(row["tier"]), fell_back + row["fell_back"]
    tiers = config.models.by_tier()
    possible = ["reflex"] * config.routing.reflexes + [f"{mode} mode" for mode in _MODES]
    possible += [f"{tier} tier" for tier in tiers] + ["escalation"] * ("heavy" in tiers and config.routing.escalate)
    rate = fell_back / max(asked, 1)
    return {
        "turns": {"with_a_model": asked, "without": paths["reflex"] + paths["status mode"]},
        "seldom_used": {"plugins": plugins.seldom(), "tools": tools.seldom()},
        "paths": {path: paths[path] for path in possible},
        "never_taken": [path for path in possible if not paths[path]],
        "fallbacks": {"turns": fell_back, "rate": round(rate, 3), "too_high": rate > _MOST_FALLBACKS},
        "saved": _saved(db, since, paths["reflex"] + paths["status mode"], config),
    }


class _Uptake:
    def __init__(self) -> None:
        self._offered, self._used = Counter[str](), Counter[str]()

    def note(self, offered: set[str], used: set[str]) -> None:
        self._offered.update(offered)
        self._used.update(offered & used)

    def seldom(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "offered": offers, "used": self._used[name]}
            for name, offers in sorted(self._offered.items(), key=lambda pair: (-pair[1], pair[0]))
            if offers >= _FEWEST_OFFERS and self._used[name] / offers < _SELDOM
        ]


def _saved(db: Connection, since: float, by_code: int, config: Config) -> dict[str, Any]:
    """Against sending every turn to the heavy tier."""
    spent, heavy = reports.spent_on_turns(db, since), routes(config, "heavy")[0]
    sent, received = (round(by_code * spent[key] / max(spent["turns"], 1)) for key in ("sent", "received"))
    dear = price(heavy.backend)
    by_light = dear.of(spent["light_sent"], spent["light_received"]) - spent["light_cost"]
    return {
        "light_calls": int(spent["light"]),
        "calls": spent["calls"],
        "tokens": sent + received,
        "usd": round(dear.of(sent, received) + (by_light if heavy.tier != "light" else 0), 4),
        "spent_usd": round(spent["cost"], 4),
        "method": (
            f"This is an estimate. Light calls are priced again at the rates of {heavy.backend.model}, with no cache, "
            "and each turn that needed no model counts as an average one that did."
        ),
    }


def _in_words(report: dict[str, Any]) -> str:
    turns, fallbacks, saved = report["turns"], report["fallbacks"], report["saved"]
    period = f"the last {count(report['days'], 'day')}"
    if not any(turns.values()):
        return f"There were no turns in {period}, so there is nothing to audit."
    lines = [f"In {period}, {count(turns['with_a_model'], 'turn')} asked a model and {turns['without']:,} needed none."]
    for kind, found in report["seldom_used"].items():
        lines.append(f"\n{kind.capitalize()} used in under {_SELDOM:.0%} of the turns that offered them:")
        lines += [f"- {each['name']}: {each['used']:,} of {each['offered']:,}" for each in found[:_MOST_LISTED]]
        lines += [f"- and {len(found) - _MOST_LISTED} more, which --json lists"] if len(found) > _MOST_LISTED else []
        lines += [] if found else [f"- none, of those offered {_FEWEST_OFFERS} times or more"]
    advice = f" That is over {_MOST_FALLBACKS:.0%}: `melian doctor` tries each backend." * fallbacks["too_high"]
    return "\n".join(
        [
            *lines,
            f"\nNever taken: {', '.join(report['never_taken']) or 'every path was taken'}.",
            f"Fallbacks: {count(fallbacks['turns'], 'turn')} ({fallbacks['rate']:.0%}).{advice}",
            f"\n{saved['light_calls']:,} of {count(saved['calls'], 'call')} stayed light. Routing saved about "
            f"{saved['tokens']:,} tokens and ${saved['usd']:.2f}; the turns cost ${saved['spent_usd']:.2f}.",
            saved["method"],
        ]
    )
