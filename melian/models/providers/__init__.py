"""Reaching one backend, and reading what it streams back."""
