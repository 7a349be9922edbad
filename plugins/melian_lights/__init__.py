"""The names and rooms that all brands of light share. It always runs, so its work is imported at first use."""

from melian_lights import reflexes

# Importing each module declares its part of the plugin.
__all__ = ["reflexes"]
