"""Whether a call runs, asks or is refused, and which links may stay. docs/safety.md has the rules."""
