"""The commands that are clients of the daemon, a group to a file."""
