"""The words of a sentence that carry its meaning, and whether it says yes or no. English only."""

import re

from melian.sdk.text.stemming import stem

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")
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
_ASKS_WHEN = re.compile(r"\W*(?:when|how long|(?:[io]n )?(?:what|which) (?:year|month|week|day|date))\b", re.I)


def words(text: str) -> list[str]:
    """In lower case, with "don't" as "not" and "Sam's" as "sam"."""
    found = (word.lower().replace("’", "'") for word in _WORD.findall(text))
    return ["not" if word.endswith("n't") else word.partition("'")[0] for word in found]


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in _STOP_WORDS]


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


def asks_when(text: str) -> bool:
    return bool(_ASKS_WHEN.match(text))


def asks_about_themselves(text: str) -> bool:
    """For a fact of the owner's own life, and not for advice."""
    said, of_advice = set(words(text)), {"should", "can", "could", "why", "i"}
    return asks_for_information(text) and bool(said & {"my", "our"}) and not said & of_advice


def is_question(text: str) -> bool:
    """Whether the whole text only asks, and so tells nothing worth recalling."""
    sentences = [sentence for sentence in re.split(r"(?<=[.!?])\s+|\n", text.strip()) if sentence]
    opening = re.compile(r"(what|when|where|who|which|why|how)(['’]?s| (is|are|was|were|do|does|did))\b", re.I)
    return all(sentence.endswith("?") or opening.match(sentence) for sentence in sentences)
