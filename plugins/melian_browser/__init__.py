"""A real browser, started on demand."""
