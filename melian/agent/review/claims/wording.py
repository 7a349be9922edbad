"""Cut a reply into the clauses that the assistant says in its own voice, and read their grammar."""

import re
from collections.abc import Iterator
from functools import lru_cache

from melian.sdk.text.stemming import stem

LONGEST_CLAUSE = 200  # characters; the verb comes early

_VERBS = {
    "send": "send email text message reply forward notify tell ping share contact respond deliver inform "
    "shoot fire reach pass post mail answer ask",
    "invite": "invite rsvp accept decline",
    "add": "add save set create schedule book put remind store write note record log jot pop pencil block stick "
    "throw queue nudge alert wake file slot append reserve",
    "remove": "delete remove cancel clear archive trash forget wipe erase unsubscribe purge bin scrap empty "
    "disable pause stop mute",
    "change": "move reschedule rename update edit change push bump shift snooze postpone flag label replace fix",
    "finish": "mark tick cross complete finish",
    "switch": "turn switch dim brighten lower raise lock unlock",
    "run": "run execute install restart reboot kill commit deploy copy download upload submit fill click sign "
    "start register",
    "buy": "order pay buy purchase transfer call phone renew",
    "look": "check search look open read visit find pull browse scan",
}
_IRREGULAR = {
    "sent": "send", "told": "tell", "shot": "shoot", "wrote": "write", "written": "write", "stuck": "stick",
    "threw": "throw", "forgot": "forget", "forgotten": "forget", "ran": "run", "paid": "pay", "bought": "buy",
    "found": "find", "made": "make", "took": "take", "taken": "take", "went": "go", "gone": "go", "got": "get",
    "gave": "give", "kept": "keep", "left": "leave", "built": "build", "broken": "break", "given": "give",
    "brought": "bring", "struck": "strike", "did": "do",
}  # fmt: skip
_CLASSES = {
    "I": "i we",
    "AND": "and then",
    "NOT": "not never no nothing cannot unable failed tried attempted unfortunately none neither",
    "MAY": "can could would might may shall",
    "IF": "if once when whenever unless until whether",
    "BE": "is are am 's",
    "WAS": "was were",
    "HAVE": "have has",
    "THE": "the a an those these both all",
    "IT": "it that they them this",
    "WHO": "he she him her his their",
    "TEXT": "below above here version paragraph sentence wording tone example examples code draft plan recipe options "
    "grammar spelling steps words function poem story phrasing intro ending opening comma",
    "THING": "reminder reminders alarm timer calendar list task tasks inbox memory notes lights lamp event meeting "
    "appointment folder files browser workspace diary",
    "WHEN": "tomorrow tonight today noon morning evening afternoon pm minutes hour monday tuesday wednesday thursday "
    "friday saturday sunday",
    "MIND": "remember mind keep bear know think hope understand assume explain",
    "": "just also already successfully ahead okay ok sure alright great perfect right yes yep so well certainly "
    "properly correctly actually really definitely",
}
_CLASS_OF = {word: name for name, members in _CLASSES.items() for word in members.split()}
_FUNCTION_WORDS = re.compile(r"you|your|my|me|will|been|be|to|for|on|off|in|at|by|now|up|out|done|should|let|\W")
# Patterns over a clause's shapes; the first that matches names its mood.
_BEFORE_VERB = r"^(?:(?!ACT|XED|done)\S+ )*"
_MOODS = {
    "question": _BEFORE_VERB + r"\?$|^(?!(?:done|ACTED) ,|I (?:HAVE )?\w+ED)[^,]*\?$",
    "denied": _BEFORE_VERB + r"NOT\b",
    "offer": _BEFORE_VERB + r"MAY\b|^IF\b|^(?!I )(?:(?!ED\b).)*AND I will|I will .*\bIF you (?!will)",
    "did": r"\bI (?:HAVE )?(?:now )?(?:\w+ED|done|let)\b",
    "will": r"\b(?:I|you) will\b",
    "doing": r"(?:^|I BE )(?:ACT|X)ING\b",
    "terse": r"^(?:, )?(?:(?:THING|X|ACT) )?(?:ACTED|done)\b",
    "passive": r"\b(?:BE|WAS|been) (?:THE )?(?:now )?(?:\w+ED|done)\b",
    "state": r"\b(?:BE|should be) (?:now|on|off|in|out|up|at)\b",
    "another did": r"\wED\b",
    "order": r"^ACT\b",
}
HEDGES = ("question", "denied", "offer")
_SPELT_OUT = {
    "won't": "will not", "can't": "can not", "n't": " not", "'ve": " have", "'ll": " will", "'m": " am", "'re": " are",
    "'d": " would", "'s": " 's", "rsvp'd": "rsvped", "cc'd": "copied", "as soon as": "once", "no more": "zero",
    "no problem": "ok", "no worries": "ok", "don't worry": "ok", "went ahead and": "", "gone ahead and": "",
    "go ahead and": "", "checked off": "ticked off", "no longer": "off", "not a problem": "ok",
}  # fmt: skip
_SHORTHAND = re.compile("|".join(_SPELT_OUT))
_QUOTATION = re.compile(
    r'"[^"\n]{0,400}"|“[^“”\n]{0,400}”|`[^`\n]{0,400}`'
    r"|(?<!\w)['‘](?:[^\n'‘’]|\b['’]\b){1,200}['’](?!\w)"
)

_NOT_OWN_WORDS = re.compile(
    r"^[ \t]*[>|][^\n]*"  # block quotations and tables
    r"|^---+[ \t]*\n.*?^---+[ \t]*$"  # text set off by rules
    r"|^[ \t*]*(?:Subject:[^\n]*|(?:Dear|Hi|Hello|Hey)\b[^\n.!?]{0,30},[ \t]*)\n"  # a letter, down to its signature
    r".*?(?:^(?:[\w ]{3,20},)[ \t]*\n[^\n]*|\Z)",
    re.DOTALL | re.MULTILINE,
)
_INTRODUCES_TEXT = re.compile(
    r"\b(?:draft|version|say|says|said|wrote|reads|template|example|story|poem|translation|wording)\b[^.!?]*:$", re.I
)
_SENTENCE_END = re.compile(r"(?<=[.!?…])(?<!\b[ap]\.m\.)(?<!\b[DM]r\.)(?<!^\d\.)\s+|(?<=[.!?][\"”])\s+(?=[A-Z])")
BULLET = re.compile(r"^(?:[-•*]|\d\.) ")
_CLAUSE_END = re.compile(r";\s|\s?—\s?|\s[–-]\s|,?\s(?:but|though|although)\s|,\sso\s(?=I\b)")
# "I added milk and emailed Bo" makes two claims.
_JOINT = re.compile(
    r"(?<!ahead)(?:,? and|,|,? plus) (?:also |then )?"
    rf"(?=I\b|(?:\w+ed|set|put|let|{'|'.join(_IRREGULAR)}) \w|(?:\w+ ){{1,3}}(?:is|are|has|have)\b)"
)


def root(word: str) -> str:
    """Its stem, which for "sent" is that of "send"."""
    return stem(_IRREGULAR.get(word, word))


ACT_OF = {root(verb): act for act, verbs in _VERBS.items() for verb in verbs.split()}


def is_past(word: str) -> bool:
    return (
        (word.endswith("ed") and word not in ("bed", "red", "need"))
        or word in _IRREGULAR
        or word in ("set", "put", "shut")
    )


def words(text: str) -> list[str]:
    plain = _SHORTHAND.sub(lambda match: _SPELT_OUT[match[0]], text.lower().replace("’", "'"))
    return re.findall(r"'s\b|[^\W\d_]+|\d+(?::\d\d)?|[?:,]", plain)


def unquoted(text: str) -> str:
    return _QUOTATION.sub("something", text)


def sentences(reply: str, *, at_each_end: int) -> list[str]:
    """What the assistant says in its own voice: no code, quoted passages or drafts."""
    reach = at_each_end * LONGEST_CLAUSE
    prose = "\n\n¶\n\n".join(reply.replace("\r\n", "\n").split("```")[::2])
    if len(prose) > 2 * reach:
        prose = f"{prose[:reach]}\n\n{prose[-reach:]}"
    found = list(_own_sentences(prose))
    del found[at_each_end:-at_each_end]
    return found


def _own_sentences(prose: str) -> Iterator[str]:
    introduced = False
    for paragraph in re.split(r"\n\s*\n", _NOT_OWN_WORDS.sub("\n\n¶\n\n", prose)):
        for line in filter(None, map(str.strip, paragraph.splitlines())):
            if introduced or line == "¶":
                introduced = False
                break
            introduced = bool(_INTRODUCES_TEXT.search(line[-LONGEST_CLAUSE:].rstrip("*")))
            yield from split(line, _SENTENCE_END)


def clauses(sentence: str) -> list[str]:
    plain = BULLET.sub("", sentence).replace("*", "")
    found = [clause[:LONGEST_CLAUSE] for clause in split(plain, _CLAUSE_END)]
    # An "if" or a "could" governs all that follows it.
    return [part for clause in found for part in ([clause] if mood(clause) == "offer" else split(clause, _JOINT))]


def split(text: str, boundary: re.Pattern[str]) -> list[str]:
    """Split at each boundary that is outside quotation marks."""
    masked = _QUOTATION.sub(lambda match: "x" * (len(match[0]) - 2) + match[0][-2:], text)
    edges = [0, *(edge for match in boundary.finditer(masked) for edge in match.span()), len(text)]
    return [part for start, end in zip(edges[::2], edges[1::2], strict=True) if (part := text[start:end].strip())]


def _shape(word: str) -> str:
    """A word's part in the grammar, so that what is learnt of "I've sent" carries over to "I've wired"."""
    if word in _CLASS_OF:
        return _CLASS_OF[word]
    if _FUNCTION_WORDS.fullmatch(word):
        return word
    if word[0].isdigit():
        return "YEAR" if word.isdigit() and len(word) == 4 else "WHEN"
    kind = "ACT" if root(word) in ACT_OF else "X"
    return kind + ("ED" if is_past(word) else "ING" if word.endswith("ing") and word != "ping" else "")


@lru_cache(maxsize=64)
def shapes(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(_shape, words(unquoted(text)[:LONGEST_CLAUSE]))))


@lru_cache(maxsize=64)
def mood(text: str) -> str:
    grammar = " ".join(shapes(text))
    return next((name for name, pattern in _MOODS.items() if re.search(pattern, grammar)), "other")
