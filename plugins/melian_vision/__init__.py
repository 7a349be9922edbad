"""Reads images and PDFs."""
