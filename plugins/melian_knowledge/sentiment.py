"""What the words say, what the note seems to feel like, and whether the two agree. Both run from -1 to 1."""

import math
import re
from typing import Any

from melian_knowledge.settings import Policy

_APART = 0.3
_NEAR_ENOUGH = 0.35  # below this, a note is like none of the feelings
_SHARPNESS = 20
_VALENCE = {"joy": 1, "frustration": -1, "sarcasm": -1, "neutral": 0}
_GOOD = (
    r"great|good|love[ds]?|loving|lovely|wonderful|fantastic|perfect|brilliant|amazing|awesome|excellent|happy|glad|joy"
    r"|fun|nice|beautiful|delighted|thrilled|excit(?:ed|ing)|proud|grateful|thanks?|yay|hooray|superb"
    r"|enjoy(?:ed|ing)?|pleased|favou?rite|delicious|terrific|marvell?ous|splendid|relieved|cant wait"
)
_BAD = (
    r"bad(?:ly)?|awful|terrible|horrible|hate[ds]?|worst|worse|sad|angry|furious|annoy(?:ed|ing)|frustrat(?:ed|ing)|ugh"
    r"|tired|exhausted|anxious|worried|stress(?:ed|ful)|miserable|upset|lonely|boring|bored|disappoint(?:ed|ing)|useless"
    r"|stupid|fed up|sick of|dread(?:ful|ing)?|depress(?:ed|ing)|scared|hurts?|sucks"
)
_DENIAL = r"not|never|no|hardly|(?:is|was|are|were|do|does|did|ca|wo|could|would|ai)nt"
_CHARGED = re.compile(rf"\b(?:({_DENIAL}) (?:\w+ )?)?(?:({_GOOD})|{_BAD})\b")


def literal(text: str) -> float:
    found = _CHARGED.findall(re.sub("['’]", "", text.lower()))
    return round(math.tanh(0.7 * sum((1 if good else -1) * (-1 if denied else 1) for denied, good in found)), 2)


def felt(nearness: dict[str, float]) -> tuple[str, float]:
    nearness = nearness | {"neutral": max(nearness["neutral"], _NEAR_ENOUGH)}
    pulls = {feeling: math.exp(_SHARPNESS * near) for feeling, near in nearness.items()}
    valence = sum(_VALENCE[feeling] * pull for feeling, pull in pulls.items()) / sum(pulls.values())
    return max(pulls, key=pulls.__getitem__), round(valence, 2)


def disagree(said: float, feeling: str, valence: float) -> bool:
    """They must point opposite ways: mild words for a strong feeling are no disagreement."""
    return feeling != "neutral" and said * valence < 0 and abs(said - valence) > _APART


def readings(said: float, feeling: str, valence: float, policy: Policy) -> dict[str, Any]:
    """`sentiment`, and under the policy "both" the `felt` reading too where it differs."""
    if not disagree(said, feeling, valence) or policy == "literal":
        return {"sentiment": _in_a_word(said)}
    if policy == "semantic":
        return {"sentiment": _in_a_word(valence)}
    return {"sentiment": _in_a_word(said), "felt": feeling}


def _in_a_word(valence: float) -> str:
    return "positive" if valence > 0 else "negative" if valence < 0 else "neutral"
