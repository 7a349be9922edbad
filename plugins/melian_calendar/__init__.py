"""The owner's calendars, over CalDAV or Google's API. docs/calendar.md is the manual."""
