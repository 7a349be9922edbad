"""The names and rooms that all brands of light share."""

from melian_lights import reflexes

# Importing each module declares its part of the plugin.
__all__ = ["reflexes"]
