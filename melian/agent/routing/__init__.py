"""Decides, once for each turn, its mode and the tier of model to start from."""
