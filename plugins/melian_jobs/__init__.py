"""Reminders and scheduled prompts. docs/jobs.md is the manual."""

from melian_jobs import commands, reflexes, scheduler, view

# Importing each module declares its part of the plugin.
__all__ = ["commands", "reflexes", "scheduler", "view"]
