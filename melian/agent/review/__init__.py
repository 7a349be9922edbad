"""Checks what a model said before it counts as the reply."""
