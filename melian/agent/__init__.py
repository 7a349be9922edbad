"""One turn, from a message to its reply. Start at loop.py; wiring.py puts its stages together."""
