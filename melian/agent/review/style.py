"""Holds replies to personality/style.md: by a plain edit where there is one, and otherwise by a rewrite."""

import re
from dataclasses import dataclass
from functools import lru_cache, partial

from melian.agent.review import style_list
from melian.sdk.replies import Verdict

_USUAL_REPLACEMENTS = {"—": ",", "--": ",", "–": "-", ";": ",", "!": ".", "…": ".", "...": "."}
_ANY_EMOJI = r"[\U0001f1e6-\U0001faff\u2600-\u27bf\u2b50][\ufe0f\u200d]*"
# After "is it safe?", "Absolutely." is the answer.
_YES = re.compile(r"certainly|absolutely|of course|sure|yes", re.I)
_YES_OR_NO = re.compile(
    r"(?:^|[.,!?] )(?:is|are|am|was|do|does|did|has|have|should|may|(?:can|could|will|would)(?! you))\b", re.I
)
_LEFT_ALONE = re.compile(
    r"(```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|`[^`\n]+`|^(?:>|(?: {4}|\t)(?![ \t]*(?:[-*+]|\d+\.) ))[^\n]*"
    r"|\"[^\"\n]{0,2000}\"|“[^“”]{0,2000}”|‘[^‘\n]{0,2000}?’(?!\w)|(?<!\w)'[^'\n]{1,2000}'(?!\w)"
    r"|\bhttps?://\S+|\b\w+(?:[.@]\w+)+|!\[|&\w+;|-{3,}|(?<!\S)--(?=\w))",
    re.S | re.M,
)


@dataclass(frozen=True)
class Rule:
    phrase: str
    pattern: re.Pattern[str]
    replacement: str | None
    """None where only a rewrite will do."""


@lru_cache(maxsize=1)
def read_rules(listing: str) -> tuple[re.Pattern[str] | None, list[Rule]]:
    """The unwanted openings, and the rest."""
    openings, rules = list[str](), list[Rule]()
    for each in style_list.read(listing):
        phrase, replacement = each.phrase, each.replacement
        if each.opening:
            openings += filter(None, [_as_pattern(phrase.strip(" .,!…"))])
        elif re.search(r"\w", phrase):
            rules.append(Rule(phrase, re.compile(rf"( ?)(?<!\w)({_as_pattern(phrase)})(?!\w)( ?)", re.I), replacement))
        else:
            usual = _USUAL_REPLACEMENTS.get(phrase, "") if replacement is None else replacement
            mark = _ANY_EMOJI if phrase == style_list.EMOJI else re.escape(phrase)
            rules.append(Rule(phrase, re.compile(rf"( ?)((?:{mark})+)( ?)"), usual))
    # Only when it stands apart: "Absolutely not" is an answer.
    filler = re.compile(rf"(?:\s*(?:{'|'.join(openings)})(?:[!.,:]+\s+|\s*[—–]\s*))+(?=\S)", re.I) if openings else None
    return filler, rules


def verdict(listing: str, reply: str, request: str = "") -> Verdict | None:
    filler, rules = read_rules(listing)
    text = reply
    if filler and (found := filler.match(text)) and not (_YES.search(found[0]) and _YES_OR_NO.search(request)):
        text = _capitalised(text[found.end() :])
    parts, unmended = _LEFT_ALONE.split(text) if rules else [text], list[str]()
    for rule in rules:
        for place in range(0, len(parts), 2):
            if rule.replacement is not None:
                parts[place] = rule.pattern.sub(partial(_replaced, new=rule.replacement), parts[place])
            elif rule.pattern.search(parts[place]) and rule.phrase not in unmended:
                unmended.append(rule.phrase)
    demand = f"The owner never wants to read: {'; '.join(unmended)}. Give the same reply without that." * bool(unmended)
    mended = "".join(parts)
    return Verdict(mended if mended.strip() else reply, demand) if demand or mended != reply else None


def _as_pattern(phrase: str) -> str:
    return r"\s+".join(re.sub("['’]", "['’]", re.escape(word)) for word in phrase.split())


def _replaced(found: re.Match[str], new: str) -> str:
    before, old, after = found.groups()
    start, end = found.span()
    last, following = found.string[max(start - 1, 0) : start], found.string[end : end + 1]
    if not new:
        return before and after
    if old in ("—", "--") and (last == "\n" or (last + following).isdecimal()):  # a list's dash, or a range
        return f"{before}-{after}"
    if old.startswith("!") and last == "?":
        return after
    if new in (",", ".", ":", ";"):  # it joins the word before, and is followed by a space
        return new + (" " if after or following.isalnum() else "")
    return before + (_capitalised(new) if old[0].isupper() else new) + after


def _capitalised(text: str) -> str:
    """A word such as iPhone, or an address, is left as it is."""
    return text[0].upper() + text[1:] if re.match(r"[a-z'’]+(?:[—–]|[,.:!?]?(?:\s|$))", text) else text
