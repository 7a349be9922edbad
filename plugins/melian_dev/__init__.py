"""Claude Code as a background task, and new projects."""
