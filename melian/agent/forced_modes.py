"""/verify, /compare and /think: a message of the owner's that names its own mode."""

import re
from typing import cast

from melian.agent.turn import Kind

FORCING = re.compile(r"/(verify|compare|think)(?:[\s:,]+(.*))?", re.I | re.S)
FORCED = {
    "verify": "Check your last answer, and give the right one.",
    "compare": "Answer my last question again.",
    "think": "Think again about my last question, and answer it.",
}
"""What each asks for when it stands alone."""


def forced(text: str) -> tuple[Kind | None, str]:
    """The kind of request that it names, if any, and the request itself."""
    if (found := FORCING.fullmatch(text)) is None:
        return None, text
    return cast(Kind, found[1].lower()), found[2] or FORCED[found[1].lower()]
