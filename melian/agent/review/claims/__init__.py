"""Finds a reply's claims of actions that no tool performed."""
