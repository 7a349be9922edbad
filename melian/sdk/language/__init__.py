"""The owner's language: the words that code understands in it, and the messages that code writes in it.

Each language is one file in tables/. docs/languages.md says how to add one.
"""

from melian.sdk.language.catalogue import ENGLISH, Language
from melian.sdk.language.tags import language_tag

__all__ = ["ENGLISH", "Language", "language_tag"]
