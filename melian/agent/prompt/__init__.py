"""What a model reads: the persona, memory, history and the message, fitted to its window."""
