"""Reads the text of a reply: thinking tags, and tool calls that are written as text."""
