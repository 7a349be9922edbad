"""Drawing more than one answer to a prompt: a vote, or several models side by side."""
