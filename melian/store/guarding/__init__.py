"""Notices when the database is not the one that Melian left: by its stamp, and by watching its files."""
