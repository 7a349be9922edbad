"""The plugin's declarations. Every daemon loads this, so the work is imported at first use."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from melian.sdk import Context, Effect, Erasable, Finding, Plugin, ToolResult, Wizard
from melian_calendar.settings import Settings

plugin = Plugin(
    "calendar",
    summary="The calendar: appointments, meetings, events and free time",
    keywords=(
        "calendar, calender, diary, agenda, appointment, my * meeting, a * meeting, the * meeting, meetings, my * "
        "event, an event, the event, events, schedule, am I free, am I busy, my plans, briefing, brief me"
    ),
    examples=[
        "what does my day look like?",
        "am I busy on Saturday?",
        "put it in the calendar",
        "give me my morning briefing",
        "when is my next meeting?",
        "what is happening later this week?",
        "what's on the day after tomorrow?",
        "what time does the barbecue begin on Sunday?",
        "whose birthday is coming up?",
        "add dinner with the neighbours on 9 June at 7pm",
    ],
    together=[
        (f"calendar_{verb}_event", "calendar_approve_draft", "calendar_reject_draft")
        for verb in ("create", "update", "delete")
    ],
    settings=Settings,
    migrations=Path(__file__).parent / "migrations",
    erasable=[Erasable("calendar drafts", "calendar_drafts", ["change", "preview"])],
)

EventId = Annotated[str, "its id, such as e12"]
End = Annotated[str, 'a time, a last day, a length, or "all day"']
Repeat = Annotated[str, 'such as "every Monday until 1 June"']
Zone = Annotated[str, "IANA name, if not the owner's"]


@plugin.setup
async def _open(ctx: Context) -> AsyncIterator[object]:
    from melian_calendar.accounts import Accounts

    accounts = Accounts(ctx)
    try:
        yield accounts
    finally:
        await accounts.close()


@plugin.background
async def _check_accounts(ctx: Context) -> None:
    await ctx.state.check()


@plugin.probe(seconds=600)
async def _accounts_open(ctx: Context) -> None:
    await ctx.state.findings()  # each account notes its own fault


@plugin.check
async def _accounts_answer(ctx: Context) -> Sequence[Finding]:
    findings: Sequence[Finding] = await ctx.state.findings()
    return findings


@plugin.wizard
def _guide(wizard: Wizard) -> None:
    from melian_calendar.wizard import set_up

    set_up(wizard)


@plugin.tool(
    effect=Effect.READ,
    untrusted=True,
    examples={
        "do I have anything on Thursday afternoon?": {"when": "Thursday afternoon"},
        "run me through next week's meetings": {"when": "next week"},
        "when is my haircut?": {"when": "next 3 months", "query": "haircut"},
        "what is in the family calendar for March?": {"when": "March", "calendar": "family"},
        "what have I got planned today?": {"when": "today"},
    },
)
async def calendar_list_events(
    ctx: Context, when: Annotated[str, 'a day or span, or "A to B"'] = "", query: str = "", calendar: str = ""
) -> ToolResult:
    """List or search events."""
    from melian_calendar import reading

    return await reading.list_events(ctx, when, query, calendar)


@plugin.tool(
    effect=Effect.READ,
    untrusted=True,
    examples={
        "who is coming to that meeting?": {"event": "e12"},
        "where is the appointment?": {"event": "e4"},
        "read me the notes on that event": {"event": "e7"},
    },
)
async def calendar_get_event(ctx: Context, event: EventId) -> ToolResult:
    """Show an event's guests, notes and repeats."""
    from melian_calendar import reading

    return await reading.get_event(ctx, event)


@plugin.tool(
    effect=Effect.READ,
    examples={
        "when am I free on Tuesday?": {"when": "Tuesday"},
        "find me two clear hours next week": {"when": "next week", "length": "2 hours"},
        "have I got a gap for a call tomorrow?": {"when": "tomorrow"},
        "am I available on Saturday evening?": {"when": "Saturday evening", "outside_work": True},
    },
)
async def calendar_find_free_time(
    ctx: Context, when: str = "next 7 days", length: str = "30 minutes", outside_work: bool = False
) -> ToolResult:
    """Find gaps in the owner's working hours."""
    from melian_calendar import reading

    return await reading.find_free_time(ctx, when, length, outside_work)


@plugin.tool(
    effect=Effect.WRITE,
    untrusted=True,
    examples={
        "put the dentist in my calendar for Friday at 3pm": {"title": "Dentist", "start": "Friday 3pm"},
        "book lunch with Ana tomorrow at 1 and invite her": {
            "title": "Lunch with Ana",
            "start": "tomorrow 1pm",
            "invite": ["Ana"],
        },
        "block out 3 to 7 May for my holiday": {"title": "Holiday", "start": "3 May", "end": "7 May"},
        "schedule choir on Tuesdays from 7 to 9pm": {
            "title": "Choir",
            "start": "Tuesday 7pm",
            "end": "9pm",
            "repeat": "every Tuesday",
        },
    },
)
async def calendar_create_event(
    ctx: Context,
    title: str,
    start: Annotated[str, "day and time, with am or pm; a day alone is all day"],
    end: End = "",
    location: str = "",
    notes: str = "",
    invite: Sequence[str] = (),
    repeat: Repeat = "",
    zone: Zone = "",
    calendar: str = "",
) -> ToolResult:
    """Draft a new event."""
    from melian_calendar import drafting, planning

    wishes = planning.Wishes(title, start, end, location, notes, repeat, zone, invite)
    return await drafting.create(ctx, wishes, calendar)


@plugin.tool(
    effect=Effect.WRITE,
    untrusted=True,
    examples={
        "move my dentist appointment to 4pm": {"event": "e12", "start": "4pm"},
        "reschedule the review for Monday": {"event": "e3", "start": "Monday"},
        "make every stand-up start at 9:30": {"event": "e5", "start": "9:30am", "whole_series": True},
        "add Rui to the planning meeting": {"event": "e8", "invite": ["Rui"]},
    },
)
async def calendar_update_event(
    ctx: Context,
    event: Annotated[str, "its id, or a draft's to revise that"],
    title: str = "",
    start: str = "",
    end: End = "",
    location: Annotated[str, 'or "none"'] = "",
    notes: Annotated[str, 'or "none"'] = "",
    invite: Sequence[str] = (),
    uninvite: Sequence[str] = (),
    repeat: Repeat = "",
    zone: Zone = "",
    whole_series: bool = False,
) -> ToolResult:
    """Draft a change to an event. Give only what changes."""
    from melian_calendar import drafting, planning

    wishes = planning.Wishes(title, start, end, location, notes, repeat, zone, invite, uninvite)
    return await drafting.update(ctx, event, wishes, whole_series)


@plugin.tool(
    effect=Effect.WRITE,
    untrusted=True,
    examples={
        "cancel tomorrow's lunch": {"event": "e12"},
        "skip yoga this week": {"event": "e6"},
        "take all the piano lessons out of my calendar": {"event": "e9", "whole_series": True},
    },
)
async def calendar_delete_event(ctx: Context, event: EventId, whole_series: bool = False) -> ToolResult:
    """Draft the deletion of an event."""
    from melian_calendar import drafting

    return await drafting.delete(ctx, event, whole_series)


async def _preview(ctx: Context, args: dict[str, Any]) -> str:
    from melian_calendar import approving

    return await approving.preview(ctx, args["draft_id"])


async def _recover(ctx: Context, args: dict[str, Any]) -> str | None:
    from melian_calendar import approving

    return await approving.recover(ctx, args["draft_id"])


@plugin.tool(
    effect=Effect.ACT,
    untrusted=True,
    preview=_preview,
    recover=_recover,
    examples={
        "go ahead and book that event": {"draft_id": "c3"},
        "save that change to the calendar": {"draft_id": "c8"},
        "confirm the meeting you drafted": {"draft_id": "c1"},
    },
)
async def calendar_approve_draft(ctx: Context, draft_id: str) -> str:
    """Ask the owner to approve a calendar draft, and carry it out."""
    from melian_calendar import approving

    return await approving.approve(ctx, draft_id)


@plugin.tool(
    effect=Effect.WRITE,
    examples={
        "forget that calendar change": {"draft_id": "c3"},
        "don't book the meeting after all": {"draft_id": "c5"},
        "scrap the draft event": {"draft_id": "c2"},
    },
)
async def calendar_reject_draft(ctx: Context, draft_id: str) -> str:
    """Discard a calendar draft."""
    from melian_calendar import approving

    return await approving.reject(ctx, draft_id)
