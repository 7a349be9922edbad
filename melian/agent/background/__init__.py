"""Model calls between turns: summaries, and learning from what the owner said."""
