"""The one search, by words and by meaning, over facts, messages and plugins' shelves."""
