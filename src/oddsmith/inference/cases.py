"""Many cases, by column."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Ints

BLANK = -1


@dataclass(frozen=True)
class Cases:
    """A discrete node's column has state positions or BLANK; a measurement's has floats or NaN."""

    count: int
    columns: Mapping[str, NDArray[Any]]

    def take(self, rows: Ints) -> "Cases":
        return Cases(len(rows), {name: column[rows] for name, column in self.columns.items()})

    def known(self, name: str) -> NDArray[np.bool_]:
        """Which cases have a value for a node."""
        column = self.columns[name]
        return ~np.isnan(column) if column.dtype.kind == "f" else column > BLANK

    def distinct(self) -> tuple["Cases", Ints]:
        """One of each different case, and the position of every case among those."""
        keys, room = np.zeros(self.count, dtype=np.int64), 1
        for column in self.columns.values() if self.count else ():
            codes = _numbered(column)[0] if column.dtype.kind == "f" else column
            radix = int(codes.max()) + 2
            if room * radix >= 2**62:
                keys, room = _numbered(keys)
                if room == self.count:
                    break
            keys *= radix
            keys += codes
            room *= radix
        keys, kinds = _numbered(keys)
        if kinds == self.count:
            return self, np.arange(self.count)
        examples = np.empty(kinds, dtype=np.intp)
        examples[keys] = np.arange(self.count)
        return self.take(examples), keys


def _numbered(values: NDArray[Any]) -> tuple[Ints, int]:
    kinds, numbers = np.unique(values, return_inverse=True)
    return numbers, len(kinds)


def code_type(states: Sized) -> np.dtype[Any]:
    """The smallest type for a column of these states."""
    return np.min_scalar_type(-len(states) - 1)
