"""The plugin and its tools. What each returns is its receipt, which the owner may get as the whole reply."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, TypeVar

from melian.sdk import Address, Connection, Context, Effect, Erasable, Plugin, ToolError, ToolResult
from melian.sdk.when import AmbiguousTime, WhenError, describe, parse_duration, parse_moment
from melian_jobs import cues, jobs, lookup, timing, translated, wording
from melian_jobs.jobs import Job, JobsContext, Kind

plugin = Plugin(
    "jobs",
    summary="Reminders, alarms, timers and scheduled prompts",
    everyday=["create_job", "list_jobs", "delete_job", "reschedule_job"],
    keywords="alarm, remind, reminder, timer, snooze, wake me, notify me, my jobs, scheduled job",
    examples=["don't let me forget the oven in an hour", "wake me early on weekdays", "which alarms are on?"],
    migrations=Path(__file__).parent / "migrations",
    erasable=[
        Erasable("jobs", "job", ["text"]),
        Erasable("runs of jobs", "job_run", ["detail"], instead="detail = ''"),
    ],
)

T = TypeVar("T")
MAX_JOBS = 200
MAX_TEXT = 2000

When = Annotated[str, "English with am or pm, ISO 8601 (time or duration) or cron"]
_NAME = "id, words from its text, or its time"
Name = Annotated[str, _NAME]


async def _preview_new(ctx: JobsContext, arguments: dict[str, Any]) -> str:
    """It must not change with the clock, or a slow yes would be asked for again."""
    when, text = timing.as_meant(arguments["when"], ctx.language), arguments["prompt"]
    schedule, soon = (timing.schedule_for(text, when, ctx.now() + timedelta(seconds=late)) for late in (0, 1))
    if not schedule.words and schedule.start != soon.start:
        return f"Runs {when}, counted from your yes."
    return f"Runs {schedule.words or describe(datetime.fromtimestamp(schedule.start, ctx.host.zone), ctx.now())}."


def _asking_to(verb: str, *, recent: bool = False) -> Callable[[Context, dict[str, Any]], Awaitable[str]]:
    async def preview(ctx: JobsContext, arguments: dict[str, Any]) -> str:
        name = arguments.get("job") or ""
        found = await ctx.db.transaction(lambda db: (_find_recent if recent else lookup.find)(db, ctx, name))
        return f"{verb}: {wording.in_a_question(ctx, found)}"

    return preview


async def _asking_to_cancel(ctx: JobsContext, arguments: dict[str, Any]) -> str:
    found = await ctx.db.transaction(lambda db: lookup.find_to_cancel(db, ctx, arguments["job"]))
    return "\n".join(f"Cancel: {wording.in_a_question(ctx, job)}" for job in found)


@plugin.tool(
    cues=cues.CREATE,
    effect=Effect.WRITE,
    refine=lambda ctx, arguments: Effect.STEER if arguments["kind"] == "prompt" else Effect.WRITE,
    preview=_preview_new,
    examples={
        "ping me in 20 minutes about the laundry": {"when": "in 20 minutes", "prompt": "the laundry"},
        "I must ring the dentist tomorrow at 11, remind me": {"when": "tomorrow at 11", "prompt": "ring the dentist"},
        "I want to be woken every weekday at 6:45am": {"when": "every weekday at 6:45am", "prompt": "wake up"},
        "don't let me forget the rent on the 1st of every month": {
            "when": "on the 1st of every month",
            "prompt": "rent",
        },
        "give me a shout about the parcel at noon": {"when": "at noon", "prompt": "the parcel"},
        "every morning at 8, sum up my open tasks": {
            "when": "every morning at 8",
            "prompt": "Sum up my open tasks",
            "kind": "prompt",
        },
    },
)
async def create_job(
    ctx: JobsContext,
    when: When,
    prompt: str,
    kind: Annotated[Kind, "a reminder shows the text; a prompt has you act on it"] = "reminder",
    channel: str | None = None,
) -> ToolResult:
    """Schedule a reminder, alarm or prompt, once or repeating."""
    _refuse_in_a_job(ctx)
    now, text, to, marked = ctx.now(), prompt.strip(), _address(ctx, channel), ctx.caller.marked
    if not text:
        raise ToolError("A job needs some text: say what it is for.")
    if len(text) > MAX_TEXT:
        raise ToolError(f"A job's text can be at most {MAX_TEXT:,} characters, and this has {len(text):,}. Shorten it.")
    schedule = timing.schedule_for(text, timing.as_meant(when, ctx.language), now)
    kind = "reminder" if timing.is_alarm(text) else kind  # there is nothing in it for a model to do

    def create(db: Connection) -> Job:
        live = jobs.live(db)
        for job in live:
            same_time = (job.schedule.words, job.due) == (schedule.words, schedule.next_after(now)) and not job.paused
            if same_time and (job.kind, job.text, job.address, job.marked) == (kind, text, to, marked):
                return job
        if len(live) >= MAX_JOBS:
            raise ToolError(f"There are already {MAX_JOBS} jobs, which is the limit. Delete one first.")
        return jobs.add(db, kind, text, schedule, to, marked, now)

    job = await _commit(ctx, create)
    elsewhere = "" if to == ctx.caller.address else f", on {to.channel}"
    return _receipt(
        job,
        f"Set {wording.name(job)} for {wording.timing(ctx, job)}{elsewhere}",
        translated.receipt(ctx, "job_set", job),
    )


@plugin.tool(
    effect=Effect.READ,
    examples={
        "which reminders are waiting?": {},
        "have I got an alarm on for the morning?": {},
        "show everything that you have scheduled": {},
    },
)
async def list_jobs(ctx: JobsContext) -> ToolResult:
    """List reminders, alarms and scheduled prompts."""
    live = await ctx.db.transaction(jobs.live)
    listing = wording.listing(ctx, live)
    return ToolResult(listing, receipt=listing, untrusted=any(job.marked for job in live))


@plugin.tool(
    cues=cues.DELETE,
    effect=Effect.STEER,
    preview=_asking_to_cancel,
    examples={
        "cancel the dentist reminder": {"job": "dentist"},
        "get rid of my alarm": {"job": "alarm"},
        "stop reminding me about the rent": {"job": "rent"},
        "delete job 4": {"job": "4"},
    },
)
async def delete_job(ctx: JobsContext, job: Annotated[str, f"{_NAME}; or several ids, with commas"]) -> ToolResult:
    """Cancel a reminder, alarm or job for good."""

    def delete(db: Connection) -> list[Job]:
        found = lookup.find_to_cancel(db, ctx, job)
        for each in found:
            jobs.delete(db, each)
        return found

    deleted = await _commit(ctx, delete)
    each = [
        _receipt(one, f"Deleted {wording.name(one)}", translated.receipt(ctx, "job_deleted", one)) for one in deleted
    ]
    text, receipt = "\n".join(one.text for one in each), "\n".join(one.receipt for one in each if one.receipt)
    return ToolResult(text, receipt=receipt, untrusted=any(one.untrusted for one in each))


@plugin.tool(
    cues=cues.PAUSE,
    effect=Effect.STEER,
    preview=_asking_to("Pause"),
    examples={
        "pause the stretching reminder": {"job": "stretching"},
        "put the morning summary on hold while I'm away": {"job": "summary"},
        "suspend job 2 for now": {"job": "2"},
    },
)
async def pause_job(ctx: JobsContext, job: Name) -> ToolResult:
    """Stop a job until it is resumed."""
    paused = await _commit(ctx, lambda db: jobs.change(db, lookup.find(db, ctx, job), paused=True))
    return _receipt(paused, f"Paused {wording.name(paused)}")


@plugin.tool(
    cues=cues.RESUME,
    effect=Effect.STEER,
    preview=_asking_to("Resume"),
    examples={
        "resume the stretching reminder": {"job": "stretching"},
        "I'm back, so start the morning summary again": {"job": "summary"},
        "unpause job 2": {"job": "2"},
    },
)
async def resume_job(ctx: JobsContext, job: Name) -> ToolResult:
    """Start a paused job again."""
    _refuse_in_a_job(ctx)
    now = ctx.now()

    def resume(db: Connection) -> Job:
        found = lookup.find(db, ctx, job)
        if not found.paused:
            raise ToolError(f"{wording.name(found).capitalize()} is not paused ({wording.timing(ctx, found)}).")
        return timing.resume(db, found, now)

    resumed = await _commit(ctx, resume)
    return _receipt(resumed, f"Resumed {wording.name(resumed)}, due {wording.timing(ctx, resumed)}")


@plugin.tool(
    effect=Effect.STEER,
    preview=_asking_to("Snooze", recent=True),
    examples={
        "not now, tell me again in 15 minutes": {"when": "in 15 minutes"},
        "snooze that": {},
        "snooze the laundry reminder until 6pm": {"when": "6pm", "job": "laundry"},
        "put the dentist one off for an hour": {"when": "an hour", "job": "dentist"},
    },
)
async def snooze_job(
    ctx: JobsContext,
    when: Annotated[str, "ISO 8601 or English"] = "10 minutes",
    job: Annotated[str | None, _NAME] = None,
) -> ToolResult:
    """Put a reminder off, by default the one that last went off."""
    _refuse_in_a_job(ctx)
    now = ctx.now()

    def snooze(db: Connection) -> Job:
        found = _find_recent(db, ctx, job)
        if found.paused:
            raise ToolError(f"{wording.name(found).capitalize()} is paused. Resume it first.")
        end = _snooze_end(found, timing.as_meant(when, ctx.language), now, named=bool(job))
        return jobs.change(db, found, snoozed_until=end)

    snoozed = await _commit(ctx, snooze)
    return _receipt(
        snoozed,
        f"Snoozed {wording.name(snoozed)} until {describe(snoozed.due or now, now)}",
        translated.receipt(ctx, "job_moved_once", snoozed),
    )


@plugin.tool(
    cues=cues.RESCHEDULE,
    effect=Effect.STEER,
    preview=_asking_to("Move", recent=True),
    examples={
        "move the dentist reminder to friday at 10": {"job": "dentist", "when": "friday at 10"},
        "change my alarm to 7:15am": {"job": "alarm", "when": "7:15am"},
        "make job 3 run every monday at 8am instead": {"job": "3", "when": "every monday at 8am"},
    },
)
async def reschedule_job(ctx: JobsContext, job: Name, when: When) -> ToolResult:
    """Change a job's time, days or both; the rest stays. Start `when` with "once" to end a repeat."""
    _refuse_in_a_job(ctx)
    now = ctx.now()
    moved = await _commit(ctx, lambda db: timing.move(db, *lookup.find_to_move(db, ctx, job, when), now))
    if moved.snoozed_until:
        then = f"{describe(moved.snoozed_until, now)}, and after that it runs {moved.schedule.words}"
        return _receipt(
            moved,
            f"Moved the next run of {wording.name(moved)} to {then}",
            translated.receipt(ctx, "job_moved_once", moved),
        )
    once = "" if moved.schedule.repeats else ", once"
    return _receipt(
        moved,
        f"Moved {wording.name(moved)} to {wording.timing(ctx, moved)}{once}",
        translated.receipt(ctx, "job_moved", moved),
    )


async def _commit(ctx: JobsContext, work: Callable[[Connection], T]) -> T:
    try:
        return await ctx.db.transaction(work)
    finally:
        # A transaction commits even when its turn is cancelled.
        ctx.state.set()


def _receipt(job: Job, what_happened: str, translation: str = "") -> ToolResult:
    return ToolResult(f"{what_happened}: {wording.brief(job)}", receipt=translation, untrusted=job.marked)


def _refuse_in_a_job(ctx: JobsContext) -> None:
    if ctx.caller.origin == "job":
        raise ToolError("A scheduled job cannot schedule jobs. Do what it asks now, or tell the owner.")


def _address(ctx: JobsContext, channel: str | None) -> Address:
    channel = (channel or "").strip().lower()
    if channel in ("", ctx.caller.address.channel):
        return ctx.caller.address
    if channel not in ctx.host.channels:
        raise ToolError(f"There is no such channel. Leave it out, or choose from: {', '.join(ctx.host.channels)}.")
    return Address(channel)


def _find_recent(db: Connection, ctx: JobsContext, name: str | None) -> Job:
    return lookup.find(db, ctx, name, recent=True) if name else lookup.last_fired(db, ctx)


def _snooze_end(job: Job, when: str, now: datetime, *, named: bool) -> datetime:
    """A named job is put off from its next time, unless its last one is nearer."""
    start = now
    if named and job.due and job.due > now and (not job.last_fired or job.due - now < now - job.last_fired):
        start = job.due.astimezone(now.tzinfo)
    try:
        return parse_duration(when).after(start)
    except WhenError:
        try:
            end = parse_moment(when.strip().lower().removeprefix("until "), now)
        except AmbiguousTime as error:
            raise error.within(when) from None
    if end.timestamp() < start.timestamp():
        raise ToolError(f"It is not due until {describe(start, now)}. To bring it forward, reschedule it.")
    return end
