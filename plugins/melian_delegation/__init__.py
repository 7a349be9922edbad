"""Tools that put other models to work."""
