"""Which of a tier's backends to ask first, by how each has been doing."""
