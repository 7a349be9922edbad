"""The SQLite file: its connection, its migrations, and the watch that is kept on it."""
