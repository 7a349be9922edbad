"""Reaching one backend, and reading what it streams back. A new provider is a module here with a `chunks` function,
like litellm_bridge.py, that yields chunks in OpenAI's format, and one more branch in `Transports.chunks`.
"""
