"""A column's cells as numbers, whichever way they are written."""

import numpy as np
import polars as pl

from oddsmith.arrays import Bools, Floats
from oddsmith.learning.cases.chunks import Chunk
from oddsmith.learning.cases.spelling import BLANKS

# Between thousands a number may have the other mark, an apostrophe or a space.
_NUMBER = {
    mark: rf"^[-+]?(?:(?:[1-9][0-9]{{0,2}}(?:[{other}' ][0-9]{{3}})+|[0-9]+)(?:[{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)? ?%?$"
    for mark, other in (".,", ",.")
}


def numbers_of(chunk: Chunk, column: str) -> Floats:
    """A column of numbers, with NaN for a blank. Raises DataError at any other cell."""
    values, unread = try_numbers(chunk, column)
    if unread.any():
        position = int(unread.argmax())
        cell = chunk.text(column)[position]
        raise chunk.error(position, column, f"`{cell}` is not a finite number")
    return values


def try_numbers(chunk: Chunk, column: str) -> tuple[Floats, Bools]:
    """The numbers in a column, and which cells are neither a finite number nor a blank.

    Raises DataError where a mark could equally stand before decimals or between thousands.
    """
    cells = chunk.cells(column)
    if cells.dtype.is_numeric():
        values = cells.cast(pl.Float64).to_numpy()
        return values, np.isinf(values)
    text = chunk.text(column)
    parsed = text.cast(pl.Float64, strict=False)
    plain = chunk.marks.get(column, "," if chunk.separator == ";" else ".") == "."
    if not plain or parsed.null_count() > text.null_count():
        parsed = _in_any_convention(chunk, column, text)
    values = parsed.to_numpy()
    unread = ~np.isfinite(values)
    odd = text.filter(unread).fill_null("").str.strip_chars().str.to_lowercase()
    unread[np.flatnonzero(unread)] = ~odd.is_in(list(BLANKS)).to_numpy()
    return values, unread


def _in_any_convention(chunk: Chunk, column: str, text: pl.Series) -> pl.Series:
    """`1.5` and `1,5` speak for themselves, and settle what `1.234` and `1,234` mean."""
    distinct = text.drop_nulls().unique(maintain_order=True)
    point, comma = read_numbers(distinct, "."), read_numbers(distinct, ",")
    shown = {
        mark
        for mark, own, other in ((".", point, comma), (",", comma, point))
        if (own.is_not_null() & other.is_null()).any()
    }
    if len(shown) == 1:
        chunk.marks.setdefault(column, *shown)
    mark = chunk.marks.get(column) if len(shown) < 2 else None
    doubtful = distinct.filter(point != comma)
    if mark is None and len(doubtful):
        mark = "," if chunk.separator == ";" else "."
        if len(unusual := doubtful.filter(~doubtful.str.contains(mark, literal=True))):
            raise chunk.error(
                int((text == unusual[0]).arg_true()[0]),
                column,
                f"the mark in `{unusual[0]}` could stand before decimals or between thousands",
                f"write `{mark}` before decimals, and nothing between thousands",
            )
    values = comma.fill_null(point) if mark == "," else point.fill_null(comma)
    return text.replace_strict(distinct, values, default=None).cast(pl.Float64)


def read_numbers(text: pl.Series, mark: str) -> pl.Series:
    """Each cell's value if `mark` is the decimal mark, or null where it is then no number."""
    cell = pl.first().str.normalize("NFKC").str.strip_chars()
    cell = cell.str.replace("\u2212", "-").str.replace_all("\u2019", "'")
    if text.str.extract(r"(\p{Sc})").drop_nulls().n_unique() == 1:  # one currency throughout
        cell = cell.str.replace(r" *\p{Sc} *", "")
    # Accountants write -3.25 as (3.25) or 3.25-, but an age of 65- is no negative number.
    cell = cell.str.replace(r"^\((.+)\)$|^(.+[.,][0-9]+)-$", "-${1}${2}")
    tidy = pl.when(cell.str.contains(_NUMBER[mark])).then(cell)
    digits = tidy.str.replace_all(f"[^-+0-9eE%{mark}]", "").str.replace(",", ".")
    value = digits.str.replace("%", "e-2").cast(pl.Float64, strict=False)
    return text.to_frame().select(value).to_series()
