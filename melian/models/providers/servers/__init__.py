"""Servers that people run themselves: what they say of their models, and Ollama's own API."""
