"""The plugin, to which the other modules add."""

from pathlib import Path

from melian.sdk import Erasable, Plugin

plugin = Plugin(
    "jobs",
    summary="Reminders, alarms, timers and scheduled prompts",
    keywords="alarm, remind, reminder, timer, snooze, wake me, notify me, my jobs, scheduled job",
    examples=["don't let me forget the oven in an hour", "wake me early on weekdays", "which alarms are on?"],
    migrations=Path(__file__).parent / "migrations",
    erasable=[
        Erasable("jobs", "job", ["text"]),
        Erasable("runs of jobs", "job_run", ["detail"], instead="detail = ''"),
    ],
)
