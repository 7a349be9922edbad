"""Pausing every job at once: `melian jobs pause`, `resume` and `paused`, which the menu bar offers too."""

from datetime import datetime

from melian.sdk import Connection, Context, Listing
from melian.sdk.text import count
from melian_jobs import jobs, runs, wording
from melian_jobs.jobs import Job
from melian_jobs.plugin import plugin

_WITH_THE_REST = 2  # in the `paused` column, where 1 is a job that was paused by itself


@plugin.command("pause")
async def pause_all(ctx: Context) -> Listing:
    """Pause every reminder and scheduled prompt. Those that you add afterwards do run."""

    def pause(db: Connection) -> list[Job]:
        return [jobs.change(db, job, paused=_WITH_THE_REST) for job in jobs.live(db) if job.due and not job.paused]

    return _changed(ctx, "Paused", await ctx.db.transaction(pause))


@plugin.command("resume")
async def resume_all(ctx: Context) -> Listing:
    """Undo `pause`. A job that was paused by itself stays paused."""
    now = ctx.now()
    return _changed(ctx, "Resumed", await ctx.db.transaction(lambda db: [resume(db, job, now) for job in _held(db)]))


@plugin.command("paused")
async def show_paused(ctx: Context) -> Listing:
    """List the jobs that `resume` would start again."""
    held = await ctx.db.transaction(_held)
    return Listing([{"id": job.id} for job in held], wording.listing(ctx, held) if held else "There are none.")


def resume(db: Connection, job: Job, now: datetime) -> Job:
    """A one-off whose time has passed is still wanted, and runs at once."""
    if job.schedule.repeats and job.due and job.due <= now:
        runs.skip_overdue(db, job, "paused", now)
        jobs.change(db, job, next_due=job.schedule.next_after(now), snoozed_until=None)
    return jobs.change(db, job, paused=False, failures=0)


def _held(db: Connection) -> list[Job]:
    rows = db.execute("SELECT id FROM job WHERE paused = ? ORDER BY id", (_WITH_THE_REST,)).fetchall()
    return [jobs.get(db, row["id"]) for row in rows]


def _changed(ctx: Context, verb: str, changed: list[Job]) -> Listing:
    ctx.state.set()
    return Listing([{"id": job.id} for job in changed], f"{verb} {count(len(changed), 'job')}.")
