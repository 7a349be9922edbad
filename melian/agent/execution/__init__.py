"""Runs the tool calls that a step asks for, and has the core's own tools."""
