"""Where on disk a tool may go, and what it leaves there."""
