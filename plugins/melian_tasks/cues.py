"""Wording that puts a tool on a small model's shortlist."""

ADD = (
    r"\b(?:remind me|a reminder|remember|forget) to\b"  # it is a job if it gives a time
    r"|^(?!.*\b(?:remind|forget|remember|alarm|timer|calendar|diary|contact|playlist))"
    r"(?:(?:please |also |can you |could you )*"
    r"add\b(?! (?:up|an?|more|another|this|that|it)\b| \w+ plus | \d+ (?:and|to) \d)"
    r"|(?:i|we) need (?!(?:an?|to|you|help|it|that|this|\w+ing|advice|ideas|sleep)\b)\w+\W*$"
    r"|(?:new )?(?:to-?do|to do|task)\b(?! list)"
    r"|(?:(?:i|we)(?:'ve|'ll| also| really| still)* )?(?:(?:need|have|got|ought) to|must|should|gotta)\b"
    r"(?! (?:say|admit|know|ask|think|be|talk|tell you|understand"
    r"|go(?: now| to bed|\W*$)|sleep|hear|see|find|vent|have been|stop|learn|try)\b)"
    r"|.*\b(?:(?:we|i)(?:'re|'m|'ve| are| am| have)? (?:\w+ )?(?:out of|low on)"
    r"|no (?:\w+ ){1,3}left|(?:could do with|(?<!n't )need) (?:more|some))\b"
    r"|(?!.*\b(?:off|from|remove|delete|clear|show|read|start|what)\b).*\b(?:shopping|grocery|to-?do) list\b)"
)
COMPLETE = (
    r"^(?:(?:i|we)(?:'ve| have| just| already)+ (?:\w+ed|got|done|paid|sent|bought|made|taken)"
    r"|got|done with|finished|bought)"
    r" (?:\w+ )?(?:the|my|our)\b"
    r"|\b(?:is|are|'s) (?:all |now )?(?:done|finished|bought|sorted|paid)\W*$"
    r"|\b(?:tick|cross|strike)\b.*\b(?:off|out)\b"
)
DELETE = (
    r"^(?!.*\b(?:alarm|reminder|timer)).*\b(?:remove|delete|erase|take|drop|scrap|rid)\b.*\b(?:list|task|item)\b"
    r"|\bdon't need\b(?!.*\b(?:remind|alarm|timer)).*\b(?:any ?more|after all)\b"
)
