"""Columns as a few spellings and a code for each row, which is far quicker than text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Coded = tuple[list[str], NDArray[Any]]

_FEW_SPELLINGS = 5  # up to here, a pass over the column for each is quicker than gathering
_WIDEST_RANGE = 250  # of whole numbers that are treated as codes


def enum_of(name: str, spellings: Sequence[str], codes: NDArray[Any]) -> pl.Series:
    """A column from distinct spellings and a position among them for each row; -1 is a blank."""
    choices = pl.Series(name, [*spellings, None], pl.Enum(spellings))
    if len(spellings) > _FEW_SPELLINGS:
        return choices[np.minimum(codes.astype(np.uint32), len(spellings))]
    cells = choices.new_from_index(len(spellings) if (codes < 0).any() else 0, len(codes))
    for code in range(0 if cells.has_nulls() else 1, len(spellings)):
        cells = choices.slice(code, 1).zip_with(pl.Series(codes == code), cells)
    return cells


def codes_of(cells: pl.Series) -> Coded | None:
    """The spellings and codes of an Enum, of Booleans, or of whole numbers in a narrow range.

    Not every spelling need occur. A blank's code is the one after the last spelling's.
    """
    kind = cells.dtype
    if kind == pl.Enum:
        return enum_codes(cells)
    if kind == pl.Boolean:
        return _coded(["false", "true"], cells.cast(pl.UInt8))
    return _whole_numbers(cells) if kind.is_integer() or kind.is_float() else None


def enum_codes(cells: pl.Series) -> Coded:
    assert isinstance(cells.dtype, pl.Enum)
    return _coded(cells.dtype.categories.to_list(), cells.to_physical())


def _coded(spellings: list[str], codes: pl.Series) -> Coded:
    if len(spellings) >= 2**8:
        codes = codes.cast(pl.UInt32)
    if codes.has_nulls():  # `fill_null` would plan a query, which takes longer than the work
        codes = codes.zip_with(codes.is_not_null(), pl.Series([len(spellings)], dtype=codes.dtype))
    return spellings, codes.to_numpy()


def _whole_numbers(cells: pl.Series) -> Coded | None:
    values = cells.cast(pl.Float64).to_numpy()
    low, high = (float(end.reduce(values, initial=0)) for end in (np.fmin, np.fmax))
    if not high - low <= _WIDEST_RANGE or not low.is_integer():
        return None
    shifted = np.fmin(values, high + 1)  # which gives a blank its code
    codes = (shifted - low).astype(np.uint8)
    if (codes + low != shifted).any():
        return None
    spell = float if cells.dtype.is_float() else int
    return [str(spell(number)) for number in range(int(low), int(high) + 1)], codes
