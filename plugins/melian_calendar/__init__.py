"""The owner's calendars, over CalDAV or Google's API. docs/calendar.md is the manual."""

from melian_calendar import reflexes

# Importing each module declares its part of the plugin.
__all__ = ["reflexes"]
