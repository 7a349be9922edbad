"""The words of a sentence that carry its meaning, and whether it says yes or no. Only the first is for any language."""

import re
from collections.abc import Callable

from melian.sdk.language.guessing import common_words, is_foreign
from melian.sdk.text import unaccented
from melian.sdk.text.kinship import RUN, Wording, pieces, telling_pieces
from melian.sdk.text.stemming import stem

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")
_ELIDED = re.compile(r"^(?:[cdjlmnst]|qu|un|d[ae]ll|[ns]ell|all)'(?=\w{3})")  # as in "l'adresse"
_STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could did do
    does doing during each for from had has have having he her here hers him his how i if in into is it its just me
    might more most must my now of on one or other our ours over own really same shall she should so some such than
    that the their theirs them then there these they this those through to too until up us very was we were what when
    where which while who whom whose why will with would you your yours owner user please""".split()  # noqa: SIM905
)
_NEGATIONS = frozenset(
    """no not never none nor without cannot dont doesnt didnt isnt arent wont cant dislike dislikes disliked hate
    hates hated avoid avoids stop stops stopped quit quits skip skips refuse refuses detest detests omit omits
    drop drops""".split()  # noqa: SIM905
)
# The index's stemmer joins "walk" and "walked", but not these.
_IRREGULAR = """become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
    choose/chose/chosen come/came dig/dug draw/drew/drawn drink/drank/drunk drive/drove/driven eat/ate/eaten
    fall/fell/fallen feed/fed feel/felt fight/fought find/found fly/flew/flown forget/forgot/forgotten
    freeze/froze/frozen get/got/gotten give/gave/given go/goes/went/gone grow/grew/grown hang/hung hear/heard
    hide/hid/hidden hold/held keep/kept know/knew/known learn/learnt leave/left lend/lent lose/lost make/made meet/met
    pay/paid ride/rode/ridden run/ran say/said see/saw/seen sell/sold send/sent shoot/shot sing/sang/sung sit/sat
    sleep/slept speak/spoke/spoken spend/spent stand/stood steal/stole/stolen swim/swam/swum take/took/taken
    teach/taught tell/told think/thought throw/threw/thrown wake/woke/woken wear/wore/worn win/won write/wrote/written
    child/children foot/feet man/men mouse/mice person/people tooth/teeth woman/women"""
_FORMS = {word: tuple(group.split("/")) for group in _IRREGULAR.split() for word in group.split("/")}
TIME_WORDS = tuple(
    """yesterday today tonight tomorrow ago recently last next week weekend month year monday tuesday wednesday thursday
    friday saturday sunday january february march april june july august september october november
    december""".split()  # noqa: SIM905
)
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|\n|(?<=[。\uff01\uff1f])\s*")
_ASKING = re.compile("(?:[?\uff1f\u061f]|[吗嗎]。?|すか。?)$")
_COMMAND = re.compile(
    r"(?:please |(?:can|could|would) you )*(?:(?:remind|wake|show|tell|read|give) me|(?:turn|switch) (?:on|off|the|my)"
    r"|(?:set|start|make|create) (?:an?|my|the) (?:\w+ )?(?:alarm|timer|reminder|list|task)"
    r"|(?:add|put) .+ (?:to|on|in) (?:\w+ ){1,3}(?:list|calendar|diary|tasks)"
    r"|(?:cancel|delete|remove|snooze|reschedule|dim|clear|tick off|cross off|search for|look up) \w+)\b",
    re.I,
)
_ASKS_WHEN = re.compile(r"\W*(?:when|how long|(?:[io]n )?(?:what|which) (?:year|month|week|day|date))\b", re.I)


def words(text: str) -> list[str]:
    """In lower case, with "don't" as "not" and "Sam's" as "sam". A script with no spaces gives pairs of letters."""
    return _split(text, pieces)


def content_words(text: str) -> list[str]:
    found = _split(text, telling_pieces)
    if common := common_words(text):
        return [word for word in found if unaccented(word) not in common]
    return [word for word in found if word not in _STOP_WORDS]


def _split(text: str, cut: Callable[[str], list[str]]) -> list[str]:
    found, start = list[str](), 0
    for run in () if text.isascii() else RUN.finditer(text):
        found += [*_spaced_words(text[start : run.start()]), *cut(run[0])]
        start = run.end()
    return found + _spaced_words(text[start:])


def _spaced_words(text: str) -> list[str]:
    found = (word.replace("İ", "i").lower().replace("’", "'") for word in _WORD.findall(text))
    return ["not" if word.endswith("n't") else _ELIDED.sub("", word).partition("'")[0] for word in found]


def share_held(text: str, other: str) -> float:
    """The share of the content words of `text` that `other` has too, in some form."""
    if not (is_foreign(text) or is_foreign(other)):
        return len((own := stems(text)) & stems(other)) / (len(own) or 1)
    own = set(content_words(text))
    return sum(map(Wording(other).has_kin_of, own)) / (len(own) or 1)


def stems(text: str) -> set[str]:
    """Stems of the content words, negations left out."""
    return {stem(word) for word in content_words(text) if word not in _NEGATIONS}


def forms(word: str) -> tuple[str, ...]:
    """The word, with its irregular forms if it has any."""
    return _FORMS.get(word, (word,))


def figures(text: str) -> list[str]:
    return re.findall(r"\d+", text)


def negative(text: str) -> bool:
    return sum(word in _NEGATIONS for word in words(text)) % 2 == 1


def denies(text: str) -> bool:
    """Unlike `negative`, this reads "no, it is not" as one denial."""
    return not _NEGATIONS.isdisjoint(words(text))


def asks_for_information(text: str) -> bool:
    """A question, other than "could you...?" and the like, which ask for something to be done."""
    return is_question(text) and not re.search(r"\b(?:can|could|would|will) (?:you|we)\b|\bplease\b", text, re.I)


def asks_to_forget(text: str) -> bool:
    return bool(re.match(r"(?:please |(?:can|could) you )*forget\b", text, re.I))


def opens_with_a_command(text: str) -> bool:
    return bool(_COMMAND.match(text))


def asks_when(text: str) -> bool:
    return bool(_ASKS_WHEN.match(text))


def asks_about_themselves(text: str) -> bool:
    """For a fact of the owner's own life, and not for advice."""
    said, of_advice = set(words(text)), {"should", "can", "could", "why", "i"}
    return asks_for_information(text) and bool(said & {"my", "our"}) and not said & of_advice


def is_question(text: str) -> bool:
    """Whether the whole text only asks, and so tells nothing worth recalling."""
    sentences = [sentence for sentence in _BETWEEN_SENTENCES.split(text.strip()) if sentence]
    opening = re.compile(r"(what|when|where|who|which|why|how)(['’]?s| (is|are|was|were|do|does|did))\b", re.I)
    return all(_ASKING.search(sentence) or opening.match(sentence) for sentence in sentences)
