"""Erases every trace of some words: from the database, from files, and from old copies of both."""
