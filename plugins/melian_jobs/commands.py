"""`melian jobs list` and `melian jobs runs`."""

from datetime import datetime
from typing import Any

from melian.sdk import Context, Listing, MelianError, Row
from melian.sdk.text import shorten
from melian.sdk.when import describe
from melian_jobs import jobs, wording
from melian_jobs.jobs import Job
from melian_jobs.plugin import plugin

MAX_RUNS_SHOWN = 1000


@plugin.command("list")
async def show_jobs(ctx: Context) -> Listing:
    """List the reminders and scheduled prompts."""
    live = await ctx.db.transaction(jobs.live)
    return Listing([_job_row(ctx, job) for job in live], wording.listing(ctx, live))


@plugin.command("runs")
async def show_runs(ctx: Context, job: int | None = None, limit: int = 20) -> Listing:
    """Show what became of each occurrence, newest first."""
    if not 1 <= limit <= MAX_RUNS_SHOWN:
        raise MelianError(f"--limit must be from 1 to {MAX_RUNS_SHOWN}.")
    rows = await ctx.db.rows(
        "SELECT job_id AS job, text, due, status, occurrences, detail FROM job_run JOIN job ON job.id = job_id"
        " WHERE :job IS NULL OR job_id = :job ORDER BY due DESC, job_id DESC LIMIT :limit",
        {"job": job, "limit": limit},
    )
    return Listing(
        [dict(row) | {"due": _due(ctx, row).isoformat()} for row in rows],
        "\n".join(_run_line(ctx, row) for row in rows) or "No runs are on record.",
    )


def _job_row(ctx: Context, job: Job) -> dict[str, Any]:
    start = job.next_run(ctx.host, ctx.now())
    return {
        "id": job.id,
        "kind": job.kind,
        "text": job.text,
        "schedule": job.schedule.words or "once",
        "zone": job.schedule.zone,
        "next_run": start.astimezone(ctx.host.zone).isoformat() if start else None,
        "paused": job.paused,
        "running": job.running,
        "channel": job.address.channel,
        "conversation": job.address.conversation,
        "marked": job.marked,
    }


def _due(ctx: Context, row: Row) -> datetime:
    return datetime.fromtimestamp(row["due"], ctx.host.zone)


def _run_line(ctx: Context, row: Row) -> str:
    times = f" {row['occurrences']:,} times" if row["occurrences"] > 1 else ""
    why = f": {shorten(row['detail'], 200)}" if row["detail"] else ""
    due = describe(_due(ctx, row), ctx.now())
    return f"- {due}, job {row['job']} ({shorten(row['text'], 40)}) {row['status']}{times}{why}"
