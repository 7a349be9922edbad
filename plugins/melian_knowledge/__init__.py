"""Notes. What needs PyYAML or numpy is imported at first use."""

from melian_knowledge import commands, reflexes

# Importing each module declares its part of the plugin.
__all__ = ["commands", "reflexes"]
