"""Finds plugins, keeps them running, and is the host that they see."""
