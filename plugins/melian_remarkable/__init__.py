"""Notebooks on a reMarkable tablet, or exported from one."""
