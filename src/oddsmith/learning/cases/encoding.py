"""Cells as a model's states and measurements, and back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
from numpy.typing import NDArray

from oddsmith.errors import DataError
from oddsmith.inference.cases import Cases
from oddsmith.learning.cases.chunks import Chunk
from oddsmith.learning.cases.codes import enum_of
from oddsmith.learning.cases.numbers import numbers_of
from oddsmith.learning.cases.reading import Data
from oddsmith.learning.cases.states import states_of
from oddsmith.model.model import Model
from oddsmith.model.names import listed, suggest
from oddsmith.model.nodes import Node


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
        columns = {
            node.name: states_of(chunk, column, node) if node.states else numbers_of(chunk, column)
            for column, node in self.nodes.items()
        }
        return Cases(chunk.count, columns)


def decode(cases: Cases, nodes: Iterable[Node]) -> pl.DataFrame:
    """Cases as a frame, with an Enum of its states for each discrete node."""
    return pl.DataFrame([_series(node, cases.columns[node.name]) for node in nodes])


def _series(node: Node, values: NDArray[Any]) -> pl.Series:
    if not node.states:
        return pl.Series(node.name, values, nan_to_null=True)
    return enum_of(node.name, node.states, values)
