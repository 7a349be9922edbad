"""Whether two replies to one question give the same answer. English only."""

import re
from collections.abc import Set

from melian.agent.modes.conclusions import conclusion, units
from melian.agent.modes.polarity import opposed
from melian.memory import sameness
from melian.memory.embedding.embedder import Embedder
from melian.memory.words import denies, words

_SAME_MEANING = 0.85
_FEW_TERMS = 3
_OPTION = re.compile(r"\W*(?:[Oo]ption )?([A-Z])(?:[.):]|$)")
_ORDERED = re.compile(r"(?<!\d)\d+(?:[/:–-]\d+)+")  # a fraction, a score, a time or a date
_VERDICTS = {"yes": True, "true": True, "correct": True, "no": False, "false": False, "incorrect": False}
_FILLER = sameness.terms("answer result final correct right indeed sure certainly yes think believe say equals total")


async def agree(one: str, other: str, question: str, embedder: Embedder) -> bool:
    """What a reply only repeats from the question says nothing about its answer."""
    one, other = conclusion(one), conclusion(other)
    if one == other:
        return True
    options, figures = [_OPTION.match(text) for text in (one, other)], [sameness.numbers(text) for text in (one, other)]
    if options[0] and options[1]:
        return options[0][1] == options[1][1]
    if _clash(units(one), units(other)) or _clash(*(set(_ORDERED.findall(text)) for text in (one, other))):
        return False
    new_figures = [each - sameness.numbers(question) for each in figures]
    if (verdicts := _verdicts(one, other, question)) and None not in verdicts:  # "Yes, but..." is a yes
        return verdicts[0] == verdicts[1] and not (_clash(*new_figures) or sameness.name_different_things(one, other))
    if new_figures[0] != new_figures[1] or (all(figures) and not any(new_figures) and _first(one) != _first(other)):
        return False
    if denies(one) != denies(other) or opposed(one, other) or sameness.name_different_things(one, other):
        return False
    own, others = (sameness.terms(text) - _FILLER for text in (one, other))
    new_own, new_others = (each - sameness.terms(question) for each in (own, others))
    if not new_own and not new_others:  # each picked among the question's own words
        return any(figures) or own <= others or others <= own or _leading(one) == _leading(other)
    if new_own <= new_others or new_others <= new_own:
        return bool(new_own and new_others) or any(new_figures)
    if max(len(new_own), len(new_others)) <= _FEW_TERMS:  # one word is then the whole answer
        return False
    vectors = await embedder.embed_all([one, other]) if embedder.reads(one, other) else []
    return bool(vectors) and float(vectors[0] @ vectors[1]) >= _SAME_MEANING


def _clash(one: Set[object], other: Set[object]) -> bool:
    """One may say less than the other, and not something else."""
    return bool(one - other and other - one)


def _verdicts(one: str, other: str, question: str) -> list[bool | None]:
    """Beside a plain yes or no, saying the question back is a yes, and denying it is a no."""
    said = [_VERDICTS.get(next(iter(words(text)), "")) for text in (one, other)]
    if said == [None, None]:
        return []
    asked = {*words(question), "not", "a", "an"}
    implied = [not denies(text) if words(text) and set(words(text)) <= asked else None for text in (one, other)]
    return [implied[place] if verdict is None else verdict for place, verdict in enumerate(said)]


def _first(text: str) -> object:
    """In "9.9 is larger than 9.11", the first number is the answer."""
    return next((found for word in text.split() if (found := sameness.numbers(word))), None)


def _leading(text: str) -> object:
    return next((found for word in text.split() if (found := sameness.terms(word) - _FILLER)), None)
