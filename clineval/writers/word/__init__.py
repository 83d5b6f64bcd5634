"""The Word file, with real styles, tables and links, so that authors and journals can edit it."""

from clineval.writers.word.file import write_word

__all__ = ["write_word"]
