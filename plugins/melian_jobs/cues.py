"""Wording that puts a tool on a small model's shortlist."""

_A_TIME = (
    r"\b(?:at (?:\d|noon|midnight|half|quarter)|\d ?[ap]\.?m\b|o'clock|(?:to)?night|tomorrow|every \w+"
    r"|in (?:\w+ ){1,3}(?:min|hour|day|week))"
)
_ONE_THAT_EXISTS = r"\b(?:the|my|that|those|more|all) (?:\S+ ){0,4}(?:reminder|alarm|timer)s?\b|\breminding\b|\bjob \d"
_ENDS = (
    r"\b(?:cancel|delete|remove|scrap|drop|clear|kill|ditch|rid|stop|(?<!go )(?<!goes )off|no (?:more|longer)"
    r"|don't (?:need|want))\b"
)

CREATE = (
    r"\bremind (?:me|us)\b(?! (?:what|who|how|why|where|when|again)\b)"
    r"|\ban? (?:\S+ ){0,2}(?:reminder|alarm|timer|notification|alert)\b"
    r"|\b(?:let me forget|forget to|remember to)\b"
    rf"|^(?=.*{_A_TIME}).*\b(?:(?:ping|buzz|nudge|poke|alert|warn|notify|wake|prompt|message|bug) me"
    r"|tell me to|an? (?:shout|nudge|poke|ping|buzz)|let me know)\b"
)
DELETE = rf"^(?=.*(?:{_ONE_THAT_EXISTS})).*{_ENDS}"
PAUSE = rf"^(?=.*(?:{_ONE_THAT_EXISTS})).*\b(?:pause|suspend|on hold)\b"
RESUME = rf"^(?=.*(?:{_ONE_THAT_EXISTS})).*\b(?:resume|unpause|restart)\b"
RESCHEDULE = rf"^(?=.*(?:{_ONE_THAT_EXISTS})).*\b(?:move|change|push|shift|bring|make|switch|reschedule|instead)\b"
