"""The tools that exist: their signatures, their limits, and the pages of their long results."""
