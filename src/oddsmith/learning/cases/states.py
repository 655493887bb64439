"""A column's cells as the positions of a node's states."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.arrays import Ints
from oddsmith.errors import ArgumentError, DataError
from oddsmith.inference.cases import BLANK, code_type
from oddsmith.learning.cases.chunks import Chunk
from oddsmith.learning.cases.codes import codes_of, text_codes
from oddsmith.learning.cases.numbers import try_numbers
from oddsmith.learning.cases.spelling import is_blank, unprotect
from oddsmith.model.names import listed, names_of
from oddsmith.model.nodes import Node
from oddsmith.model.numbers import plain_number

_FEW_STATES = 6  # up to here, comparing a cell with each is quicker than hashing it


def states_of(chunk: Chunk, column: str, node: Node) -> NDArray[Any]:
    """Raises DataError at the first cell that is neither a state nor a blank."""
    cells = chunk.cells(column)
    if node.bins and cells.dtype.is_numeric():
        return _binned(chunk, column, node).astype(code_type(node.states))
    if not node.bins and (coded := codes_of(cells)):
        with suppress(DataError):  # the text will show which faulty row comes first
            return _by_spelling(chunk, column, node, *coded)
    text = chunk.text(column)
    states = _spelled_exactly(text, node.states)
    if np.count_nonzero(states < 0) > text.null_count():
        states, other = states.copy(), (states < 0) & text.is_not_null().to_numpy()
        rest = chunk.only(column).where(other)
        states[other] = _binned(rest, column, node) if node.bins else _loosely(rest, column, node)
    return states


def _spelled_exactly(text: pl.Series, states: tuple[str, ...]) -> NDArray[Any]:
    """The position of each cell that is a state's very name, or BLANK."""
    if len(states) > _FEW_STATES:
        codes = text.cast(pl.Enum(states), strict=False).to_physical().cast(pl.Int32)
        return codes.fill_null(BLANK).to_numpy().astype(code_type(states))
    positions = _single(BLANK)
    for position, state in enumerate(states):
        positions = _single(position).zip_with(text == _single(state), positions)
    return positions.to_numpy()


@lru_cache(maxsize=4096)
def _single(value: int | str) -> pl.Series:
    """A series of one stands for its value in every row."""
    return pl.Series([value], dtype=pl.String if isinstance(value, str) else pl.Int8)


def _loosely(chunk: Chunk, column: str, node: Node) -> NDArray[Any]:
    return _by_spelling(chunk, column, node, *text_codes(chunk.text(column)))


def _by_spelling(
    chunk: Chunk, column: str, node: Node, spellings: list[str], codes: NDArray[Any]
) -> NDArray[Any]:
    """Each spelling is worked out once, and is no fault unless some row has it."""
    exact = names_of(node.states).exact
    found = [exact.get(text, BLANK) for text in spellings]
    states = np.array([*found, BLANK], code_type(node.states))
    if BLANK in found:
        occurs = np.bincount(codes, minlength=len(states))[:-1] > 0
        for code in np.flatnonzero(occurs & (states[:-1] == BLANK)):
            try:
                states[code] = _state(node, spellings[code])
            except ArgumentError as error:
                remedy = f"write one of {listed(node.states, 'or')}, or leave the cell blank"
                position, fault = int((codes == code).argmax()), error.problems[0].message
                raise chunk.error(position, column, fault, remedy) from None
    return states.take(codes)


def _state(node: Node, written: str) -> int:
    names, text = names_of(node.states), unprotect(written)
    if names.candidates(text):
        return node.state(text)
    if is_blank(text):
        return BLANK
    # A spreadsheet saves the state `0.50` as `0.5` or as `0,5`, but `010` is not the state `10`.
    decimal = text.replace(",", ".") if not re.search(r"[1-9].*,\d{3}$", text) else text
    if (number := plain_number(decimal)) is not None:
        same = [s for s in node.states if plain_number(s) == number and "." in s + decimal]
        text = same[0] if len(same) == 1 else text
    return node.state(text)


def _binned(chunk: Chunk, column: str, node: Node) -> Ints:
    """`Node.bin` for a whole column. What might be a name, or is out of range, goes to the node."""
    values, _ = try_numbers(chunk, column)
    edges = np.array(node.bins)
    states = np.searchsorted(edges[1:-1], values, side="right")
    names = [number for state in node.states if (number := plain_number(state)) is not None]
    words = ~np.isfinite(values) | np.isin(values, names)
    outside = ((values < edges[0]) | (values > edges[-1])) & ~words
    for position in np.flatnonzero(outside)[:1]:
        try:
            node.bin(values[position])
        except ArgumentError as error:
            raise chunk.error(int(position), column, error.problems[0].message) from None
    if words.any():
        states[words] = _loosely(chunk.where(words), column, node)
    return states
