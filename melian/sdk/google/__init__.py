"""Google's APIs and their login, for any plugin."""
