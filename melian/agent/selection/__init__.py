"""Chooses the few tools that a turn is offered."""
