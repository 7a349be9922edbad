"""Parts a model's thoughts from its answer, where the server has left both in the text."""

import re
from itertools import islice

from melian.models.providers.text.quoting import Quotes, Sources

TAGS = {
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think")},
    "[THINK]": "[/THINK]",  # Magistral
    "◁think▷": "◁/think▷",  # Kimi-VL
    "<|channel>thought": "<channel|>",  # Gemma
}
_OPENING = re.compile(rf"\s*+({'|'.join(map(re.escape, TAGS))})")
_TAG = re.compile("|".join(map(re.escape, [*TAGS, *TAGS.values()])))
_ANSWER = re.compile(r"\s*<answer>(.*)</answer>\s*", re.DOTALL)
_IN_A_SENTENCE = re.compile(r"[\w,:] ")
_MOST_TAGS = 64
_CONTEXT = 12  # characters


def leading(text: str) -> tuple[str, str]:
    """The thoughts that open `text`, and the rest."""
    thoughts, place = list[str](), 0
    while opening := _OPENING.match(text, place):
        closing = TAGS[opening[1]]
        if (end := text.find(closing, opening.end())) < 0:
            return "\n".join([*thoughts, text[opening.end() :]]).strip(), ""
        thoughts.append(text[opening.end() : end])
        place = end + len(closing)
    answer = _ANSWER.fullmatch(text, place) if thoughts else None
    return "\n".join(thoughts).strip(), answer[1].strip() if answer else text[place:].lstrip()


def further_in(text: str, sources: Sources, *, may_be_open: bool) -> tuple[str, str]:
    """The thoughts that do not open `text`, and the rest.

    Some templates write the opening tag themselves, so that the reply holds only the closing one.
    """
    quotes, thoughts, kept, place = Quotes(text), [], [], 0
    for tag in islice(_TAG.finditer(text), _MOST_TAGS):
        start, end = tag.span()
        if start < place:
            continue
        may_be_open &= tag[0] not in TAGS
        if quotes.cover(start) or _copied(text, start, end, sources):
            continue
        if tag[0] in TAGS:
            on_a_new_line = not text[place:start].rpartition("\n")[2].strip()
            if on_a_new_line and (closed := text.find(TAGS[tag[0]], end)) >= 0:
                kept.append(text[place:start])
                thoughts.append(text[end:closed])
                place = closed + len(TAGS[tag[0]])
        elif may_be_open and not _mentioned(text, start, end):
            thoughts.append(text[:start])
            place, may_be_open = end, False
    if not thoughts:
        return "", text
    return "\n".join(thoughts).strip(), "\n\n".join(filter(None, map(str.strip, [*kept, text[place:]])))


def _copied(text: str, start: int, end: int, sources: Sources) -> bool:
    """Whether the model read the tag somewhere, with the same words beside it."""
    sides = text[max(start - _CONTEXT, 0) : end], text[start : end + _CONTEXT]
    return any(len(side.strip()) > end - start and sources.hold(side) for side in sides)


def _mentioned(text: str, start: int, end: int) -> bool:
    in_a_sentence = _IN_A_SENTENCE.fullmatch(text[max(start - 2, 0) : start]) and not text.startswith("\n\n", end)
    return bool(in_a_sentence) or text.startswith((".", ",", ";", ")"), end)
