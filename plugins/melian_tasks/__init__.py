"""To-do lists."""

from melian_tasks import reflexes, view

# Importing each module declares its part of the plugin.
__all__ = ["reflexes", "view"]
