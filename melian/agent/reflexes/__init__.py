"""Messages that are answered with no model, by a plugin's sentence templates."""
