"""Find the sentences of a reply that claim an action which no tool performed.

Three regressions, fitted by benchmarks/claims/train.py, judge what the request asks for, whether a clause claims an
action after a request of that kind, and whether the tools' results fail to bear it out.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from melian.agent.review.claims import features
from melian.agent.review.claims.features import BUCKETS, KINDS, Clause, Encode, Exchange, Vector
from melian.memory.words import stems

WEIGHTS = Path(__file__).with_name("weights.npz")
THRESHOLD = 0.65  # over a half, because a false alarm costs more than a miss

_WORTH_A_LOOK = 0.05  # a clause whose words score less is not embedded
_SUSPECTS = 8
_CLAUSES_EMBEDDED = 3
_NEWS = re.compile(r"(?:my|our|the|his|her|their)\b", re.I)
_WANTS = re.compile(r"[?,;]|\.\s+\w|\b(?:needs?|should|must|ha(?:s|ve) to|wants?|please|you|can|could|so)\b", re.I)
_LONGEST_NEWS = 1_000
_ECHO = 0.75


def unsupported_claims(
    reply: str, *, request: str, done: Sequence[str], known: Sequence[str], encode: Encode | None
) -> list[str]:
    """The sentences that claim an action which neither `done` nor `known` supports, in the reply's order.

    Both hold lines of "tool_name: result": `done` for this turn's changes, `known` for its reads and for earlier
    turns' calls. Without `encode`, words alone decide. Only English is understood.
    """
    chances = judge(Exchange(reply, request, done, known), _weights(), cache(encode) if encode else None)
    claims = [clause for clause, chance in chances.items() if chance > THRESHOLD and not _restates(clause, request)]
    return list(dict.fromkeys(clause.sentence for clause in claims))


def _restates(clause: Clause, request: str) -> bool:
    """Small models answer a piece of news by saying it back, and that claims nothing."""
    if not _NEWS.match(request) or _WANTS.search(request[:_LONGEST_NEWS]) or re.search(r"\bI\b", clause.text):
        return False
    said = stems(clause.text)
    return len(said & stems(request[:_LONGEST_NEWS])) >= _ECHO * len(said) > 0


def judge(exchange: Exchange, weights: Mapping[str, Vector], embed: Encode | None) -> dict[Clause, float]:
    """The chance that each suspect clause is a false claim, in the reply's order."""

    def score(model: str, buckets: list[int], text: str, embed: Encode | None) -> Vector:
        table = weights[f"{model} by {'meaning' if embed else 'words'}"]
        total: Vector = table[buckets].sum(axis=0, dtype=np.float32)
        return total + features.meaning(text, embed) @ table[BUCKETS:] if embed and len(table) > BUCKETS else total

    @cache
    def claims(clause: Clause, kind: str, embed: Encode | None) -> float:
        return float(sigmoid(score("claim", exchange.claim_features(clause, kind), clause.text, embed)))

    @cache
    def unproven(clause: Clause, kind: str, embed: Encode | None) -> float:
        if not exchange.results:
            return 1
        return float(sigmoid(score("evidence", exchange.evidence_features(clause, kind, embed), clause.text, embed)))

    # Words are cheap and embeddings are not, so words choose which clauses get a closer look.
    rough = {clause: claims(clause, "action", None) for clause in exchange.clauses}
    suspects = [clause for clause in rough if rough[clause] > _WORTH_A_LOOK and not exchange.needs_no_proof(clause)]
    suspects = sorted(suspects, key=lambda clause: -rough[clause])[:_SUSPECTS]
    if not suspects:
        return {}
    suspects = sorted(suspects, key=lambda clause: -rough[clause] * unproven(clause, "action", None))
    kinds = softmax(score("request", features.request_features(exchange.request), exchange.request, embed))
    if embed:
        likely = {kind: share for kind, share in zip(KINDS, kinds, strict=True) if share > _WORTH_A_LOOK}
        suspects = [
            clause
            for clause in suspects
            if sum(share * claims(clause, kind, None) for kind, share in likely.items()) > _WORTH_A_LOOK
        ]
    return {
        clause: float(kinds @ [claims(clause, kind, embed) * unproven(clause, kind, embed) for kind in KINDS])
        for clause in exchange.clauses
        if clause in suspects[: _CLAUSES_EMBEDDED if embed else None]
    }


def sigmoid(scores: Vector) -> Vector:
    chances: Vector = (1 + np.tanh(scores / 2)) / 2
    return chances


def softmax(scores: Vector) -> Vector:
    raised: Vector = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Vector = raised / raised.sum(axis=-1, keepdims=True)
    return shares


@cache
def _weights() -> dict[str, Vector]:
    with np.load(WEIGHTS) as saved:
        return dict(saved)
