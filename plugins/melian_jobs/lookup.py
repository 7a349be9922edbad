"""Finding the job that the owner means."""

import re
from datetime import timedelta

from melian.sdk import Connection, Context, ToolError
from melian.sdk.choices import which_one
from melian.sdk.text.matching import is_named, is_phrase, is_whole, resembles, whole_words
from melian_jobs import jobs, wording
from melian_jobs.jobs import Job

RECENT = timedelta(days=1)
_AROUND_A_NAME = re.compile(
    r"^(?:that |this )?(?:(?:job|reminder|one)(?: to| about| for| of)?(?: |$))?| (?:job|reminder|one)$"
)


def find(db: Connection, ctx: Context, name: str, *, recent: bool = False) -> Job:
    """By id, or by whole words of its text. With `recent`, a job that has just finished can be meant too."""
    if not re.search(r"[^\s!-/:-@]", name):
        raise ToolError("Say which job, by its number or by words from its text.")
    live = jobs.live(db)
    known = live + (jobs.finished_since(db, ctx.now() - RECENT) if recent else [])
    wanted = _AROUND_A_NAME.sub("", " ".join(whole_words(name)))
    if number := re.fullmatch(r"(?:id |number )?#?(\d{1,18})", wanted):
        found = [job for job in known if job.id == int(number[1])]
    else:
        found = [job for job in known if is_whole(name, job.text)]
        found = found or [job for job in known if is_whole(wanted, job.text)]
        found = found or [job for job in known if not wanted or is_named(wanted, job.text)]
    if len(found) == 1:
        return found[0]
    if found:
        raise _which(ctx, "More than one job fits. Say which, by its number:", found)
    live.sort(key=lambda job: not (resembles(wanted, job.text) or resembles(name, job.text)))
    raise _which(ctx, "No job fits that. These are scheduled:", live) if live else ToolError("Nothing is scheduled.")


def only_match(db: Connection, name: str) -> Job | None:
    """For a reflex: the one job whose whole text that is, or else the one that has it word for word."""
    live = jobs.live(db)
    found = [job for job in live if is_whole(name, job.text)] or [job for job in live if is_named(name, job.text)]
    if len(found) != 1 or is_phrase(f"{name}'s", found[0].text):  # Ana's mum is not Ana
        return None
    return found[0] if is_phrase(name, found[0].text) else None


def last_fired(db: Connection, ctx: Context) -> Job:
    since = ctx.now() - RECENT
    reminders = [job for job in jobs.live(db) + jobs.finished_since(db, since) if job.kind == "reminder"]
    latest = max((job.last_fired for job in reminders if job.last_fired), default=None)
    if latest is None or latest < since:
        raise ToolError("No reminder has gone off in the last day. Say which one to snooze.")
    found = [job for job in reminders if job.last_fired == latest]
    if len(found) > 1:
        raise _which(ctx, "These went off together. Say which, by its number:", found)
    return found[0]


def _which(ctx: Context, question: str, candidates: list[Job]) -> ToolError:
    # An error cannot mark the turn, so it must not carry a marked job's text.
    lines = [
        f"{wording.name(job)}, {wording.timing(ctx, job)}" if job.marked else wording.line(ctx, job)
        for job in candidates
    ]
    return which_one(question, lines)
