"""Changing an event: `drafting` turns a request into a draft with a preview, and `approving` carries it out, once."""
