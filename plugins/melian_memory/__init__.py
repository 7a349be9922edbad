"""The model's hand on memory: core sections, facts, and past messages."""
