"""Cases that can be gone over again and again: from files, on a cluster, or held in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

from oddsmith.arrays import Bools, Ints
from oddsmith.errors import DataError, Place, Source
from oddsmith.inference.cases import Cases
from oddsmith.learning.cases.chunks import Chunk
from oddsmith.learning.cases.encoding import Encoder
from oddsmith.learning.cases.reading import Data
from oddsmith.learning.workers import Workers

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Piece:
    """One chunk's cases, and where they came from."""

    columns: dict[str, NDArray[Any]]
    rows: Ints
    source: str
    progress: float = 1.0
    skipped: int = 0

    @property
    def cases(self) -> Cases:
        return Cases(len(self.rows), self.columns)

    @property
    def size(self) -> int:
        return self.rows.nbytes + sum(column.nbytes for column in self.columns.values())

    def where(self, keep: Bools | slice) -> "Piece":
        positions = keep if isinstance(keep, slice) else keep.nonzero()[0]
        columns = {name: column[positions] for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[positions], skipped=0)

    def error(self, faulty: Bools, fault: str, help: str) -> DataError:
        """An error about the first of the `faulty` rows."""
        row = int(self.rows[faulty.argmax()])
        return DataError(f"row {row}: {fault}", Place(Source(self.source), row), help)


class Feed(Protocol):
    @property
    def is_local(self) -> bool: ...

    def map(self, function: Callable[[Piece], Outcome]) -> Iterator[Outcome]: ...


@dataclass(frozen=True)
class Held:
    pieces: Sequence[Piece]
    is_local = True

    def map(self, function: Callable[[Piece], Outcome]) -> Iterator[Outcome]:
        return map(function, self.pieces)


@dataclass(frozen=True)
class Streamed:
    """Reads the data anew each time, so that nothing is held and a lost worker loses nothing."""

    data: Data
    encoder: Encoder
    pool: Workers

    @property
    def is_local(self) -> bool:
        return self.pool.cluster is None

    def map(self, function: Callable[[Piece], Outcome]) -> Iterator[Outcome]:
        return self.pool.map(partial(_encoded, self.encoder, function), self.data)


def _encoded(encoder: Encoder, function: Callable[[Piece], Outcome], chunk: Chunk) -> Outcome:
    columns = dict(encoder(chunk).columns)
    return function(Piece(columns, chunk.rows, chunk.source, chunk.progress, chunk.skipped))
