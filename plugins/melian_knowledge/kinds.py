"""The kinds of note: where each is filed, and the wording that points to it."""

import re

FOLDERS = {
    "recipe": "recipes",
    "meeting": "meetings",
    "idea": "ideas",
    "task": "tasks",
    "journal": "journal",
    "quote": "quotes",
    "link": "links",
    "person": "people",
    "howto": "how-to",
    "writing": "writing",
    "reference": "reference",
}
DATED = ("meeting", "journal")
LINK = r"(?:https?://|\bwww\.)[^\s<>\"\])]+|(?<![\w@.-])[\w-]{1,63}\.(?:com|org|net|io|dev|edu|gov)/[^\s<>\"\])]*"

_NAME = r"(?-i:[A-Z][a-z]+)"
_ERRAND = (
    "buy|book|pay|send|email|text|ring|phone|call(?! with)|renew|cancel|order|pick up|drop off|return|finish|ask|tell"
    "|pack|fix|get|submit|schedule|chase|collect|reply|sort out|print|post|update|apply|sign|write|bring|check|arrange"
    "|confirm|contact|file|register|remind|tidy|look (?:for|into)|find out|follow up"
)
_FOOD = "flour|butter|garlic|onion|sugar|salt|oil|egg|lemon|tomato|vinegar|stock|cumin|dough|sauce|cheese|pepper|cream"
# A weight, and a pattern that counts once for each different match, up to three.
_CUES: dict[str, list[tuple[float, str]]] = {
    "recipe": [
        (2.5, r"\b(?:recipe|ingredients|preheat|serves \d)"),
        (1.2, r"\b(?:tbsp|tsp|tablespoons?|teaspoons?|cups? of|\d cups?|pinch of|cloves?)\b|\d ?(?:g|ml|oz)\b"),
        (1.0, r"\b(?:simmer|bake|roast|fry|boil|whisk|stir|knead|chop|marinate|saut[eé]|grill|blend|cook|serve)\b"),
        (0.3, rf"\b(?:{_FOOD})e?s?\b"),
    ],
    "meeting": [
        (2.5, r"\b(?:attendees|action items?|agenda|meeting notes)\b|\b(?:present|apologies):|^(?:\w+ )?minutes\b"),
        (2.0, r"\b(?:stand-?up|retro|kick-?off|1:1|one-to-one|debrief|sync|(?:meeting|call|chat|catch-?up) with)\b"),
        (1.2, r"\b(?:discussed|agreed|decided|next steps|talked about|spoke (?:to|with)|interview(?:ed)?|met with)\b"),
        (1.0, r"\b(?:voted|approved|advised|promised|offered|presented|proposed)\b|\b(?:she|he|they)(?:'ll| will)\b"),
        (1.2, r"^[\w' ]{0,30}\b(?:meeting|review|session|demo|appointment|workshop)\b[^.:\n]{0,20}(?:[:\n]| - )"),
    ],
    "idea": [
        (3.0, r"(?<!no )\b(?:ideas?|concept|brainstorm)\b|^(?:what if|(?:how|what) about|why not|imagine)\b"),
        (2.0, r"(?:^|\b(?:we|i|you|someone) )could\b(?!'| not)|\b(?:would|might|could) be (?:\w+ )?(?:if|to)\b"),
        (2.0, r"^(?:maybe|perhaps|try \w+ing)\b|^an? (?:[\w-]+ ){1,3}(?:that|which|where|about)\b|\bsomeone should\b"),
    ],
    "task": [
        (3.5, r"^\W*(?:to-?do|to do|tasks?|reminder)\b|(?m:^ *[-*] \[[ x]\])|\b(?:don'?t forget|remember) to\b"),
        (2.5, r"(?:^|\bi |\bwe |, )(?:still |really )?(?:need to|have to|must|got to|gotta|should)\b|\bshopping list"),
        (2.2, rf"^(?:to )?(?:{_ERRAND}) "),
        (0.8, r"\b(?:by|before|on) (?:\w+day|tomorrow|the \d|the end|next)\b|\b(?:due|deadline|asap|tomorrow)\b"),
    ],
    "journal": [
        (3.0, r"\b(?:dear diary|journal|grateful)\b"),
        (0.9, r"\b(?:today|this (?:morning|evening)|last night|yesterday|all day|(?:long|good|what a) day)\b"),
        (1.0, r"\b(?:feel|feeling|felt|woke|slept|dreamt|dreamed|tired|exhausted|proud|anxious|happy|sad|lonely)\b"),
        (0.7, r"\b(?:i|we) (?:was|were|went|had|got|spent|took|saw|am|love|hate|miss)\b|\b(?:i'm|myself)\b"),
        (3.0, r"^(?:oh,? |just |well,? )?(?:great|wonderful|fantastic|perfect|brilliant|lovely|ugh|yay)[,.!]"),
    ],
    "quote": [
        (3.5, rf"^[\"“'‘][^\"”]{{10,600}}[\"”'’]\W{{0,5}}(?:{_NAME}[^\n]{{0,60}})?$|^> |^quot(?:e|ation)\b"),
        (2.0, rf"(?:\s[-~]|[–—]) ?{_NAME}(?: \w+){{0,3}}$|\b(?:once|always|used to) (?:said|says?|wrote)\b"),
        (2.0, rf"\b(?:in the words of|according to) {_NAME}|[.!?] {_NAME}(?: {_NAME}){{0,2}}$"),
        (1.2, r"[\"“][^\"”]{25,600}[\"”]|\b(?:quote|proverb|saying|wrote|line from)\b"),
    ],
    "person": [
        (2.0, rf"^met {_NAME}|\b(?:birthday is|allergic to|works (?:at|for|as)|is called|name is)\b"),
        (2.0, r"\b[\w.]{1,64}@\w+\.\w|(?<![\w/-])(?:\+\d{1,3}|0\d{2,4}|\(?\d{3}\)?)[ -]\d{3,4}[ -]?\d{3,4}\b"),
        (0.9, r"\b(?:wife|husband|partner|daughter|son|kids|neighbou?r|colleague|likes|loves|hates|prefers|lives)\b"),
        (0.8, rf"^(?:dr|mrs?|ms|aunt|uncle|cousin)\.? {_NAME}"),
    ],
    "howto": [
        (3.0, r"^\W*(?:how to|how i|steps?|instructions|tip)\b|^to \w+ [^,.\n]{2,60}[,:]|```"),
        (1.5, r"`[^`\n]+`|^(?:if|when) [^,\n]{5,80},|\b(?:sudo|git|ssh|docker) \w+"),
        (2.0, r"^\w+ the [^,.\n]{2,40} by \w+ing\b|^\w{3,}ing [^,.:\n]{2,30}:"),
        (0.7, r"\b(?:then|press|hold|click|select|unplug|restart|reset|install|settings|using)\b|(?m:^[12][.)] )"),
    ],
    "writing": [(3.0, r"^\W*(?:poem|haiku|verse|chorus|lyrics|chapter|scene|once (?:upon|there))\b")],
    "reference": [
        (1.5, r"\b(?:password|code|serial|policy|number|size|wi-?fi|pin|account|measures|definition|means)\b"),
        (0.8, r"^(?:the|an?|our|my) [^.\n]{2,50} (?:is|are)\b|\d ?(?:cm|mm|kg|km|psi|litres?|inches)\b|\b1\d{3}\b"),
    ],
}
_COMPILED = {kind: [(weight, re.compile(cue, re.I | re.S)) for weight, cue in cues] for kind, cues in _CUES.items()}


def scores(text: str, creativity: float) -> dict[str, float]:
    """About 3 is a clear case."""
    text = text[:3_000].replace("’", "'").strip()
    prose, links = re.subn(LINK, " ", text)
    found = {
        kind: sum(weight * min(3, len({each.lower() for each in cue.findall(prose)})) for weight, cue in cues)
        for kind, cues in _COMPILED.items()
    }
    found["link"] = max(0.0, 9 - 0.4 * len(prose.split()) / links) if links else 0.0
    found["writing"] += 3.5 * max(0.0, creativity - 0.25)
    return found
