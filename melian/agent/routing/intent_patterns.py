"""How each kind of request is usually put: as patterns, and as examples for the embedder. English only."""

import re

from melian.agent.turn import Kind

KINDS: tuple[Kind, ...] = ("tools", "status", "verify", "compare", "think", "code", "quick")
"""In order of priority."""

SURE, HALF = 0.9, 0.5

_START = r"^\W*(?:(?:hey|hi|ok|okay|so|now|and|but|hm+|wait|melian|please|pls|(?:can|could|would|will) you)[\s,]+)*"
_END = r"(?: so far| today| right now| now| please)*\W*$"
_BELONGINGS = r"(?:calendar|diary|schedule|inbox|e-?mails?|mail|texts|lists?|tasks|to-?dos|reminders?|alarms?|lights?)"
_LANGUAGE = r"(?:python|javascript|typescript|golang|c\+\+|c#|sql|regexp?|css|html|php|kotlin)"
_ANY_LANGUAGE = rf"(?:{_LANGUAGE}|bash|shell|java|rust|ruby|swift|go)"
_PROGRAM = r"(?:function|script|query|snippet|unit tests?|algorithm|one-liner|comprehension|decorator)"
_MODELS = r"(?:(?:ai |language )?models|llms|ais|backends)"
_SEVERAL = (
    r"(?:all|both|several|a few|multiple|different|other|two|three|each)(?: of)?(?: your| the)?(?: other| different)?"
)
_ITSELF = r"(?:(?:the )?(?:system|daemon|current)|your|melian'?s?|models?|backends?|plugins?|routing)"
_THE_ANSWER = r"(?:it|this|that|(?:the|your) (?:answer|result|work|maths?|calculation|numbers))"
_CHECK = r"(?:verify|(?:double|triple|fact|cross|sanity)[- ]?check)"
_A_CLAUSE_BEGINS = rf"(?:{_START}|[.?!,:;\n] ?|\b(?:and|then|but|please|let's|you to|you should) )"
_HOW_HARD = r"(?:(?:really|very|long and) )?(?:hard|harder|deeply|carefully|step[- ]by[- ]step)"

_SURE: dict[Kind, tuple[str, ...]] = {
    "tools": (
        rf"{_START}(?:make sure|ensure) (?:that )?(?:(?:i|we|you)\b(?!(?:'m|'re| are| am) (?:right|correct))|to\b)",
        rf"{_START}(?:remind|remember|schedule|book|send|text|e-?mail|reply|forward|turn (?:on|off))\b",
        # A program may be about one's mail.
        rf"\A(?!(?s:.*)(?:```|\b(?:{_LANGUAGE}|{_PROGRAM})(?!\w)))(?s:.*)\b(?:my|our) (?:\w+ )?{_BELONGINGS}\b",
        # A tool can check how things stand, and a vote cannot.
        rf"{_START}{_CHECK} (?:that |if |whether )?(?:(?:i|we|you) (?:have|had|set|sent|left|\w+ed)\b|(?:my|our) "
        r"(?:flight|train|booking|order|account|appointment|meeting)|.{0,40}\b(?:is|are) (?:on|off|locked|shut)\W*$)",
    ),
    "status": (
        rf"{_START}(?:(?:show|give|tell) (?:me )?|what(?:'s| is) )?(?:{_ITSELF} )+(?:status|health)(?: report)?{_END}",
        rf"{_START}(?:(?:show|give) (?:me )?(?:the |a )?)?status(?: report)?{_END}",
        rf"{_START}how (?:much|many tokens) (?:have|did) you (?:spen[dt]|used?|cost(?: me)?){_END}",
        rf"{_START}(?:which|what) (?:models?|plugins) (?:are|is|do) (?:you )?(?:running|using|use|loaded|have){_END}",
        rf"{_START}(?:which|what) model are you{_END}",
        rf"{_START}are (?:you|(?:all )?your (?:plugins|models)) (?:up and )?(?:running|healthy|online)(?: ok)?{_END}",
    ),
    "verify": (
        rf"{_START}{_CHECK}\b|[.?!] {_CHECK}{_END}",
        rf"{_A_CLAUSE_BEGINS}(?:{_CHECK} {_THE_ANSWER}|(?:re)?check your (?:answer|work|maths?|calculation))\b",
        r"(?:^\W*(?:\w+,? )?|[.?!] )(?:(?:are|r) )?(?:you|u) (?:really |absolutely |quite |100% )?"
        r"(?:sure|certain|positive)\b(?! (?:or|you want)\b)",
        rf"{_START}(?:how (?:sure|certain|confident) are you\b|is (?:that|this) definitely (?:right|correct|true)\b)",
        rf"\b(?:sure|confirm|check) (?:that |if |whether )?{_THE_ANSWER}(?:'s| is) (?:right|correct|true|accurate)\b",
        rf"{_START}(?:take|put (?:it|this) to|hold) a vote(?: on {_THE_ANSWER})?(?::|{_END})",
    ),
    "compare": (
        rf"\b(?:ask|poll|answers? from|(?:run|compare) (?:it|this|that) (?:by|past|across)) {_SEVERAL} {_MODELS}\b"
        r"(?! to (?:come|bring|wear|pose)\b)",
        rf"\b(?:what|how) (?:do|would) (?:the |your )?{_SEVERAL} {_MODELS} (?:say|think|answer|make)\b",
        rf"{_START}compare (?:the |your |{_SEVERAL} )?"
        rf"(?:{_MODELS}(?:'|:| on (?:this|that|it)\b)|(?:model )?(?:answers|responses)(?::|{_END}))",
        rf"{_START}(?:ask|try (?:it|this|that) (?:with|on)) (?:another|a different) (?:ai|llm|model)(?::|{_END})",
    ),
    "think": (
        rf"{_A_CLAUSE_BEGINS}(?:think|reason) (?:(?:about|through|over) (?:it|this|that) )?{_HOW_HARD}\b",
        rf"{_START}(?:(?:think|reason) (?:this |it )?through|prove (?:that|by)|derive (?:the|an?))\b",
        rf"{_START}(?:analy[sz]e|solve)\b.{{0,60}}\b(?:in depth|{_HOW_HARD})\b",
    ),
    "code": (
        r"```|Traceback \(most recent|\b(?:segfault|stack ?trace|(?:syntax|type|value|key|index|attribute)error)\b",
        rf"\b(?:write|fix|debug|refactor|implement|optimi[sz]e|review|port)\b.{{0,60}}(?<!about a )\b{_LANGUAGE}(?!\w)",
        rf"\b{_ANY_LANGUAGE} (?:list )?{_PROGRAM}\b|\b{_LANGUAGE} (?:code|program|method)\b",
        rf"\bhow (?:do i|to|can i)\b.{{0,80}}\bin (?:{_LANGUAGE}|bash|rust)(?!\w)",
        r"\bgit (?:rebase|merge|commit|push|pull|reset|stash|checkout)\b|\bregexp? (?:for|to|that)\b",
        r"\b(?:write|implement|fix|debug|refactor) (?:me )?(?:an?|this|the|my|some) "
        r"(?:(?:\w+ )?(?:function(?! room)|unit test)|code(?! of))\b",
    ),
}
_HALF: dict[Kind, tuple[str, ...]] = {
    "status": (r"\b(?:your|today's) (?:budget|spending|uptime|usage)\b",),
    "verify": (
        r"\bis (?:it|this|that) (?:really |actually )?(?:true|correct|right)\b",
        r"\b(?:be|make|for) (?:sure|certain)\b",
    ),
    "compare": (r"\b(?:second opinion|another model|side by side)\b",),
    "think": (r"\b(?:step[- ]by[- ]step|trade-?offs|in depth|from first principles|take your time)\b",),
    "code": (rf"\b(?:{_LANGUAGE}|compiler?|debug|refactor)(?!\w)",),
}
PATTERNS = [
    (kind, confidence, re.compile("|".join(patterns), re.I))
    for confidence, table in ((SURE, _SURE), (HALF, _HALF))
    for kind, patterns in table.items()
]

EXAMPLES: dict[Kind, tuple[str, ...]] = {
    "status": (
        "how is the daemon doing?",
        "is everything running properly on your side?",
        "how much of your daily token budget is left?",
        "which of your plugins are working?",
        "what have your model calls cost today?",
    ),
    "verify": (
        "are you certain about that answer?",
        "check that your answer is correct",
        "I doubt that, go over it again and confirm",
        "I have to be sure that this is right",
        "I do not trust that answer, confirm it for me",
        "that cannot be right, check it again",
        "recheck your calculation",
    ),
    "compare": (
        "get a second opinion from another model",
        "show me what each model answers, side by side",
        "how would a different AI answer this?",
    ),
    "think": (
        "take your time and reason it out",
        "work through the problem one step at a time",
        "give this some deep thought before you answer",
        "weigh the trade-offs in depth",
    ),
    "code": (
        "write a function that sorts a list",
        "why does my code not compile?",
        "there is a bug in this program",
        "help me with a shell script",
    ),
    # What lies nearest to the others without being one of them.
    "quick": (
        "how are you doing?",
        "is everything all right?",
        "how much have I spent this month?",
        "that's right",
        "that's wrong",
        "that is the right answer, thank you",
        "please confirm my booking",
        "what do you think?",
        "let me think about it",
        "take your time",
        "compare these two phones",
        "what is the status of my order?",
    ),
}
