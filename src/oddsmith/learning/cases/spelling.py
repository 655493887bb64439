"""How cells are spelled: the words for a blank, and text that a spreadsheet must not run."""

import re

import polars as pl

from oddsmith.model.names import fold

BLANKS = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})

# A spreadsheet runs a cell that starts like this, unless it is a number or a lone sign.
FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
HARMLESS = r"^\s*(?:[-+]|[-+]?[.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?\s?%?)?\s*$"


def is_blank(text: str) -> bool:
    return fold(text) in BLANKS


def protect(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    risky = text.str.contains(FORMULA) & ~text.str.contains(HARMLESS)
    return ("'" + text).zip_with(risky, text).alias(text.name) if risky.any() else text


def unprotect(text: str) -> str:
    """A cell without its outer spaces, or the apostrophe that `protect` adds."""
    text = text.replace("\0", "").strip()  # fixed-width exports pad with NUL
    return text[1:].strip() if text[:1] == "'" and re.match(FORMULA, text[1:]) else text
