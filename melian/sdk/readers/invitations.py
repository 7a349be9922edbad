"""What an invitation is to. Outlook puts the time and the place only in the mail's iCalendar part."""

import re

from melian.sdk.text import shorten

_SHOWN = re.compile(r"(?:SUMMARY|DTSTART|DTEND|DURATION|RRULE|RECURRENCE-ID|LOCATION|STATUS)[;:]", re.IGNORECASE)
_LONGEST = 200_000
_MOST_LINES = 12


def gist(calendar: str) -> str:
    """The method and the first event's own lines, as they are written. A model reads those well enough."""
    lines = re.sub(r"\r?\n[ \t]", "", calendar[:_LONGEST]).splitlines()
    shown, inside = [], ""
    for line in lines:
        name, _, value = line.strip().upper().partition(":")
        if name == "END" and inside == "VEVENT":
            break
        if name in ("BEGIN", "END"):
            inside = value if name == "BEGIN" else "VEVENT" if value == "VALARM" else ""
        elif name == "METHOD" or (inside == "VEVENT" and _SHOWN.match(line)):
            shown.append(shorten(line, 300))
    return "\n".join(shown[:_MOST_LINES])
