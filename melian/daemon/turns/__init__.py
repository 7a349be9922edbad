"""A message's way in: it is committed, queued in its conversation's lane, run, and settled."""
