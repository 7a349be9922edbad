"""Answers from the owner's own documents."""
