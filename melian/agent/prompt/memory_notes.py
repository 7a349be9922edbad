"""What memory volunteers for a prompt: facts and messages that bear on it, and later facts on their subjects."""

from collections.abc import Collection, Sequence
from zoneinfo import ZoneInfo

from melian.memory.facts import same_words
from melian.memory.recall import OWNER
from melian.memory.search.later import LONGEST_SHOWN, within_budget
from melian.sdk import Hit
from melian.sdk.text import estimate_tokens, shorten

_HEADING = "[Notes from memory, oldest first:\n"


def notes(
    relevant: Sequence[Hit], seen: Collection[str], most: int, tokens: int, for_later: int, zone: ZoneInfo
) -> str:
    """Up to `most` of `relevant`, within `tokens`. A message `seen` in the prompt brings only its later facts."""
    older: list[Hit] = []
    counted: set[str] = set()
    for hit in relevant:
        if len(counted) < most or same_words(hit.text) in counted:
            older.append(hit)
            counted |= set() if _is_seen(hit, seen) else {same_words(hit.text)}
    chosen: dict[str, Hit] = {}
    for hit in within_budget(older, min(for_later, tokens // 2)):
        # An older fact is left out rather than shown without the later ones.
        together = [*chosen.values(), *([] if _is_seen(hit, seen) else [hit]), *hit.later]
        latest = {same_words(each.text): each for each in sorted(together, key=lambda each: each.time)}
        if estimate_tokens(_written(latest.values(), zone)) <= tokens:
            chosen = latest
    return _written(chosen.values(), zone) if chosen else ""


def _is_seen(hit: Hit, seen: Collection[str]) -> bool:
    return bool(hit.speaker) and hit.text in seen


def _written(hits: Collection[Hit], zone: ZoneInfo) -> str:
    lines = [
        f"- {hit.time.astimezone(zone):%Y-%m-%d}, {'the owner' if hit.speaker in ('', OWNER) else hit.speaker}: "
        f'"{shorten(hit.text, LONGEST_SHOWN)}"\n'
        for hit in sorted(hits, key=lambda hit: hit.time)
    ]
    return f"{_HEADING}{''.join(lines)}]\n"
