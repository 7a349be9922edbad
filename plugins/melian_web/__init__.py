"""Searching and reading the web, with no browser."""
