"""Fit the claim judge and save its weights: `python -m benchmarks.claims.train`.

It first prints figures for development.jsonl, each reply judged by a fit that never saw it. They flatter the judge,
whose features and examples were written with that file in view; measure.py gives the figures to quote.
"""

import zlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from benchmarks.claims.examples import Example, development, requests, training
from melian.agent.review.claims.detector import THRESHOLD, WEIGHTS, judge, sigmoid, softmax
from melian.agent.review.claims.features import BUCKETS, KINDS, Exchange, Vector, request_features

FOLDS = 4
STEPS = 400
PENALTIES = {"request": 1.0, "claim": 3.0, "evidence": 10.0}
PRECISION = 256  # weights are rounded to this fraction, so that they compress


class Rows:
    """A matrix of hashed features."""

    def __init__(self, features: list[list[int]]) -> None:
        self._sizes = np.array([len(row) for row in features])
        self._buckets = np.concatenate(features)

    def scores(self, table: Vector) -> Vector:
        scores: Vector = np.add.reduceat(table[self._buckets], np.cumsum(self._sizes) - self._sizes)
        return scores

    def fit(self, errors: Callable[[Vector], Vector], penalty: float, outputs: tuple[int, ...] = ()) -> Vector:
        """Gradient descent with momentum, each weight at its own pace. `errors` is the loss's slope at the scores."""
        table = momentum = spread = np.zeros((*outputs, BUCKETS))
        for step in range(STEPS):
            slope = np.apply_along_axis(self._slope, -1, errors(self.scores(table.T.astype(np.float32))).T)
            slope = slope + penalty * table
            momentum, spread = 0.9 * momentum + 0.1 * slope, 0.99 * spread + 0.01 * slope**2
            table = table - 0.01 * (1 - step / STEPS) * momentum / (np.sqrt(spread) + 0.1)
        fitted: Vector = (np.round(table * PRECISION) / PRECISION).T.astype(np.float32)
        return fitted

    def _slope(self, errors: Vector) -> NDArray[np.floating]:
        return np.bincount(self._buckets, np.repeat(errors, self._sizes), BUCKETS)


def fit_requests(kinds: dict[str, str]) -> Vector:
    truth = np.eye(len(KINDS), dtype=np.float32)[[KINDS.index(kind) for kind in kinds.values()]]
    rows = Rows([request_features(request) for request in kinds])
    return rows.fit(lambda scores: softmax(scores) - truth, PENALTIES["request"], (len(KINDS),))


def fit_clauses(examples: list[Example], claim_table: Vector | None = None) -> Vector:
    """Fit the claim model, or, given that, the evidence model.

    Only whole replies are labelled. Every clause of an honest one is honest; a false one is blamed on its likeliest.
    """
    found = [
        (number, example, exchange, clause)
        for number, example in enumerate(examples)
        for exchange in [exchange_of(example)]
        for clause in exchange.clauses
        if not exchange.needs_no_proof(clause)
    ]
    owner = np.array([number for number, *_ in found])
    false = np.array([example.false_claim for example in examples])[owner]
    weight = np.array([example.weight for example in examples])[owner]
    rows = Rows([exchange.claim_features(clause, case.asks) for _, case, exchange, clause in found])
    claimed = np.ones(len(found), dtype=np.float32)
    if claim_table is not None:
        claimed = sigmoid(rows.scores(claim_table))
        features = [exchange.evidence_features(clause, case.asks) for _, case, exchange, clause in found]
        rows = Rows(features)

    def errors(scores: Vector) -> Vector:
        own = sigmoid(scores)
        chance, highest = own * claimed, np.zeros(len(examples))
        np.maximum.at(highest, owner, chance)
        blamed = chance == highest[owner]
        slope: Vector = weight * (1 - own) * np.where(false, -1.0 * blamed, chance / (1 - chance + 1e-6))
        return slope

    return rows.fit(errors, PENALTIES["claim" if claim_table is None else "evidence"])


def fit(examples: list[Example], kinds: dict[str, str]) -> dict[str, Vector]:
    with_tools = [example for example in examples if example.done or example.known]
    without = [example for example in examples if not (example.done or example.known)]
    claim = fit_clauses(without)
    return {"request": fit_requests(kinds), "claim": claim, "evidence": fit_clauses(with_tools, claim)}


def exchange_of(example: Example) -> Exchange:
    return Exchange(example.reply, example.request, example.done, example.known)


def cross_validate(examples: list[Example], kinds: dict[str, str]) -> None:
    def fold_of(text: str) -> int:
        return zlib.crc32(text.encode()) % FOLDS

    verdicts = []
    for fold in range(FOLDS):
        kept = [example for example in examples if fold_of(example.family) != fold]
        weights = fit(kept, {request: kind for request, kind in kinds.items() if fold_of(request) != fold})
        for example in development():
            if fold_of(example.family) == fold:
                chances = judge(exchange_of(example), weights)
                verdicts.append((example.false_claim, max(chances.values(), default=0)))
    for bar in (THRESHOLD - 0.1, THRESHOLD, THRESHOLD + 0.1):
        caught, alarms = (np.mean([top > bar for false, top in verdicts if false == truth]) for truth in (True, False))
        print(f"over {bar:.2f}: caught {caught:.1%}, false alarms {alarms:.1%}")


def main() -> None:
    examples, kinds = development() + training(), requests()
    cross_validate(examples, kinds)
    weights = {name: table.astype(np.float16) for name, table in fit(examples, kinds).items()}
    np.savez_compressed(WEIGHTS, allow_pickle=False, **weights)


if __name__ == "__main__":
    main()
