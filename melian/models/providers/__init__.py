"""Reaching one backend, and reading what it streams back.

A new provider is a module here with a class that fits `Provider`, chosen in `Transports._provider`.
"""
