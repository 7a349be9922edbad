"""A reply's way out: it waits in the outbox until a listener or a channel has taken it."""
