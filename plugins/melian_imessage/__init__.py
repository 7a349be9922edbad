"""iMessage on a Mac."""
