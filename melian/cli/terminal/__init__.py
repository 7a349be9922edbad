"""Draws turns: in the chat, and plainly for scripts and pipes."""
