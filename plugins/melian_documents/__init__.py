"""Makes documents and gets images."""
