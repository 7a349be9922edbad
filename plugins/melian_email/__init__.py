"""Mail: tools to read and write it, a channel, and a watch."""
