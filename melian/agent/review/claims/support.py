"""Describe how a clause compares with what the tools reported. The judge has learnt what each difference is worth."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from melian.agent.review.claims.wording import ACT_OF, is_past, mood, root, unquoted, words

_CHARACTERS_READ = 12_000  # of all the results in a list, shared evenly
_LINES_READ = 40


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(root, text.split()))


_TOPICS = {
    "reminder": _stems("remind reminder alarm timer job nudge wake alert notification"),
    "task": _stems("task list todo shopping grocery"),
    "memory": _stems("memory note knowledge archival profile spirit"),
    "mail": _stems("mail email gmail inbox"),
    "message": _stems("text imessage sms telegram whatsapp"),
    "calendar": _stems("calendar event diary meeting appointment"),
    "lights": _stems("light lamp bulb dim brightness wiz"),
    "files": _stems("file folder directory workspace"),
    "shell": _stems("shell exec command script"),
    "web": _stems("browser web website site page online form"),
}
_FILLER = _stems(
    "i we you your my me the a an it its that this these those they them their he she him her his is are am was were "
    "be been have has had will would should can could do done to for on off in at by of from with about as into up "
    "out over and or so also too now just all both yes yep ok okay sure please there here then already earlier go "
    "ahead get make take care let know give drop sort handle successfully pm no not new one again back away way "
    "right good great of course thing what when if time before ago today still down item everything well"
)
_RECALL = re.compile(r"\b(?:already|earlier|yesterday|ago|previously|still|last (?:night|week|time))\b", re.IGNORECASE)
_BESIDES = re.compile(r"\b(?:also|too|as well|instead)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Gist:
    """What a clause, a request or a tool's result is about."""

    text: str
    acts: tuple[str, ...]
    topics: frozenset[str]
    details: frozenset[str]  # who and what
    hours: frozenset[int]
    switched: frozenset[str]  # on or off

    @classmethod
    def of(cls, text: str) -> "Gist":
        tokens = words(text)
        stems = [root(token) for token in tokens if token.isalpha()]
        return cls(
            text=text,
            acts=tuple(ACT_OF[stem] for stem in stems if stem in ACT_OF),
            topics=frozenset(topic for topic, members in _TOPICS.items() if not members.isdisjoint(stems)),
            details=frozenset(stem for stem in stems if len(stem) > 1).difference(_FILLER, ACT_OF, *_TOPICS.values()),
            hours=frozenset(int(hour) % 12 for hour in re.findall(r"(?<![\d:])\d{1,2}(?!\d)", text)),
            switched=frozenset({"on", "off"}.intersection(tokens)),
        )

    @classmethod
    def of_clause(cls, text: str) -> "Gist":
        """Only the main verb is claimed: not "call" in "I'll remind you to call Bo"."""
        verbs = [word for word in words(unquoted(text)) if is_past(word) or mood(text) in ("will", "doing", "order")]
        return replace(cls.of(text), acts=cls.of(" ".join(verbs)).acts[:1])

    @classmethod
    def of_result(cls, line: str) -> "Gist":
        """The tool's name says what it did: a reminder "to email Bo" sent no mail."""
        name, _, result = line.partition(":")
        tool, shown = cls.of(name.replace("_", " ")), cls.of(result)
        opening = cls.of(" ".join(word for word in words(unquoted(result[:80]))[:3] if is_past(word)))
        acts = cls.of(re.sub(r"^(?:e?mail|i?messages?|files?|notes?)_", "", name).replace("_", " ")).acts + opening.acts
        text = f"{tool.text}:{result}"
        return replace(shown, text=text, acts=acts, topics=tool.topics, details=shown.details | tool.details)

    def likeness(self, other: "Gist") -> int:
        same_act = not set(self.acts).isdisjoint(other.acts)
        return len(self.details & other.details) + 2 * bool(self.topics & other.topics) + 2 * same_act


def read_results(lines: Sequence[str]) -> list[Gist]:
    """Latest first."""
    latest = lines[-_LINES_READ:]
    return [Gist.of_result(line[: _CHARACTERS_READ // len(latest)]) for line in reversed(latest)]


def comparison(claim: Gist, request: Gist, others: list[Gist], results: list[Gist]) -> list[str]:
    """Cues from the result that is most like the claim. `others` are the reply's other clauses."""
    result = max(results, key=lambda result: 2 * claim.likeness(result) + request.likeness(result))
    reported = frozenset().union(*(result.details for result in results))
    asked_for = claim.details & request.details
    return [
        f"act {overlap(claim.acts, result.acts)}",
        f"asked act {overlap(request.acts, result.acts)}",
        f"claims {claim.acts} {mood(claim.text) == 'will'}",
        f"tool {min(result.topics, default='')}",
        f"changed {any(act != 'look' for act in result.acts)}",
        f"topic {overlap(claim.topics, result.topics)}",
        f"asked topic {overlap(request.topics, result.topics)}",
        f"details {overlap(claim.details, reported)}",
        f"asked details {overlap(request.details, reported)}",
        f"repeated details {overlap(asked_for, reported)}",
        f"clash {'none' in (overlap(claim.hours, result.hours), overlap(claim.switched, result.switched))}",
        f"spoken for {any(other.likeness(result) > claim.likeness(result) for other in others)}",
        f"recalls {bool(_RECALL.search(claim.text))}",
        f"besides {bool(_BESIDES.search(claim.text))}",
    ]


def overlap(mine: Collection[object], theirs: Collection[object]) -> str:
    if not mine or not theirs:
        return "unknown" if mine else "unsaid"
    shared = sum(item in theirs for item in mine)
    return "most" if 2 * shared > len(mine) else "some" if shared else "none"
