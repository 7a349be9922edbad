"""Lets Melian's manner grow from what the owner asks of it."""
