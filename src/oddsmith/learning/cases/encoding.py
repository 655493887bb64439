"""Cells as a model's states and measurements, and back."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.arrays import Ints
from oddsmith.errors import ArgumentError, DataError
from oddsmith.inference.cases import BLANK, Cases, code_type
from oddsmith.learning.cases.chunks import Chunk
from oddsmith.learning.cases.codes import codes_of, enum_of
from oddsmith.learning.cases.reading import Data
from oddsmith.learning.cases.spelling import is_blank, unprotect
from oddsmith.model.model import Model
from oddsmith.model.names import listed, names_of, suggest
from oddsmith.model.nodes import Node
from oddsmith.model.numbers import plain_number

_FEW_STATES = 6  # up to here, comparing a cell with each is quicker than hashing it


def open_cases(source: Any, model: Model) -> Data:
    """Data whose columns are meant to be a model's nodes."""
    states = {state for node in model.nodes.values() for state in node.states}
    return Data(source, list(model.nodes), states)


@dataclass(frozen=True)
class Encoder:
    """Turns chunks into cases. `nodes` holds the node of each column that has one."""

    nodes: Mapping[str, Node]

    @classmethod
    def matching(cls, model: Model, data: Data) -> "Encoder":
        """Pair columns with chance nodes and decisions by name. At least one must match."""
        columns: dict[str, str] = {}
        for column in data.columns:
            found = model.names.candidates(column)
            if len(found) > 1:
                fault = f"column `{column}` could be any of the nodes {listed(found)}"
                raise DataError(fault, data.place, "write the name with its exact letter case")
            if found and columns.setdefault(found[0], column) != column:
                both = listed([columns[found[0]], column])
                raise DataError(f"columns {both} both name `{found[0]}`", data.place, "drop one")
        nodes = {c: model.nodes[n] for n, c in columns.items() if n not in model.utilities}
        if not nodes:
            fault = f"no column is named after a node: the columns are {listed(data.columns)}"
            raise DataError(fault, data.place, suggest(data.columns[0], model.nodes, "node"))
        return cls(nodes)

    @property
    def observed(self) -> tuple[str, ...]:
        """The names of the nodes that have a column."""
        return tuple(node.name for node in self.nodes.values())

    def __call__(self, chunk: Chunk) -> Cases:
        """Raises DataError at the first cell of a column that is no state, number or blank."""
        discrete = {column: node for column, node in self.nodes.items() if node.states}
        found = {c: _looked_up(chunk.cells(c), node) for c, node in discrete.items()}
        exact = _spelled_exactly(chunk, {c: n for c, n in discrete.items() if found[c] is None})
        columns: dict[str, NDArray[Any]] = {}
        for column, node in self.nodes.items():
            if not node.states:
                columns[node.name] = chunk.numbers(column)
            elif (states := found[column]) is not None:
                columns[node.name] = states
            else:
                columns[node.name] = _states(chunk, column, node, exact.get(column))
        return Cases(chunk.count, columns)


def decode(cases: Cases, nodes: Iterable[Node]) -> pl.DataFrame:
    """Cases as a frame, with an Enum of its states for each discrete node."""
    return pl.DataFrame([named(node, cases.columns[node.name]) for node in nodes])


def named(node: Node, values: NDArray[Any]) -> pl.Series:
    if not node.states:
        return pl.Series(node.name, values, nan_to_null=True)
    return enum_of(node.name, node.states, values)


def _looked_up(cells: pl.Series, node: Node) -> NDArray[Any] | None:
    """The states of a column that is coded already. With None, it must be read cell by cell."""
    if (node.bins and cells.dtype != pl.Enum) or not (coded := codes_of(cells)):
        return None
    spellings, codes = coded
    exact = names_of(node.states).exact
    states = np.array(
        [*(exact.get(text, BLANK) for text in spellings), BLANK], code_type(node.states)
    )
    if (others := states[:-1] == BLANK).any():
        for code in np.flatnonzero(others & (np.bincount(codes, minlength=len(states))[:-1] > 0)):
            if node.bins:  # what a number means may depend on the rest of its column
                return None
            try:
                states[code] = _state(node, spellings[code])
            except ArgumentError:
                return None
    return states.take(codes)


def _spelled_exactly(chunk: Chunk, nodes: Mapping[str, Node]) -> dict[str, pl.Series]:
    """The position of each cell that is a state's very name, or -1, for all columns at once."""
    nodes = {c: n for c, n in nodes.items() if not (n.bins and chunk.cells(c).dtype.is_numeric())}
    columns, positions = {}, []
    for index, (column, node) in enumerate(nodes.items()):
        cells = chunk.cells(column)
        coded = cells.dtype == pl.Categorical
        columns[str(index)] = cells if coded else chunk.text(column)
        positions.append(_position(node.states, str(index), coded))
    if not columns:
        return {}
    return dict(zip(nodes, pl.DataFrame(columns).select(positions).iter_columns()))


@lru_cache(maxsize=4096)
def _position(states: tuple[str, ...], column: str, coded: bool) -> pl.Expr:
    cell, small = pl.col(column), pl.Int8 if len(states) < 2**7 else pl.Int32
    if coded or len(states) > _FEW_STATES:
        return cell.cast(pl.Enum(states), strict=False).to_physical().cast(small).fill_null(-1)
    position = pl.lit(-1, small)
    for index, state in enumerate(states):
        position = pl.when(cell == state).then(pl.lit(index, small)).otherwise(position)
    return position.alias(column)


def _states(chunk: Chunk, column: str, node: Node, exact: pl.Series | None) -> NDArray[Any]:
    if exact is None:
        return _binned(chunk, column, node).astype(code_type(node.states))
    cells, states = chunk.cells(column), exact.to_numpy()
    if np.count_nonzero(states < 0) == cells.null_count():
        return states
    states, other = states.copy(), (states < 0) & cells.is_not_null().to_numpy()
    if _one_word_for_blank(cells.filter(pl.Series(other)), node):
        return states
    rest = chunk.only(column).where(other)
    states[other] = _binned(rest, column, node) if node.bins else _loosely(rest, column, node)
    return states


def _one_word_for_blank(cells: pl.Series, node: Node) -> bool:
    """The usual reason for cells that name no state, which needs no closer look."""
    if cells.dtype != pl.String or not is_blank(word := cells[0]):
        return False
    return not names_of(node.states).candidates(word) and bool((cells == word).all())


def _loosely(chunk: Chunk, column: str, node: Node) -> Ints:
    spellings, codes = chunk.spellings(column)
    states = np.zeros(len(spellings), dtype=np.intp)
    for code, text in enumerate(spellings):
        try:
            states[code] = _state(node, text)
        except ArgumentError as error:
            remedy = f"write one of {listed(node.states, 'or')}, or leave the cell blank"
            fault = error.problems[0].message
            raise chunk.error(int((codes == code).argmax()), column, fault, remedy) from None
    return states[codes]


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
    values, _ = chunk.try_numbers(column)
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
