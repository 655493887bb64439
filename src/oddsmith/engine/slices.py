"""A network laid out so that each case runs over only the entries that agree with it.

With most columns filled in, that is a tiny part of a wide network, wherever the blanks fall.
"""

from collections.abc import Sequence
from itertools import accumulate, chain
from math import prod
from typing import Any

import numpy as np

from oddsmith.arrays import Codes, Floats, Ints
from oddsmith.engine.network import Network
from oddsmith.engine.plan import best_order
from oddsmith.engine.slicing import sweep_slices
from oddsmith.engine.sweeps import FIRST_OPEN
from oddsmith.engine.windows import Layout

_SECONDS_PER_TERM, _SECONDS_PER_FACTOR = 5e-9, 1e-7
_MOST_TERMS, _BYTES_PER_TERM = 2**22, 28
_TRIED = 32  # cases, from which the time of the others is told


class Slices:
    """It needs no plan, so it serves a network that is too wide to run whole."""

    def __init__(
        self, network: Network, observed: Sequence[int], read: Sequence[int], memory_limit: int
    ) -> None:
        opened = np.ones(sum(prod(network.shape(factor)) for factor in network.open_factors))
        self.start = np.concatenate([[0.0, 1.0], opened, *network.tables], axis=None)
        self.layout = _laid_out(network, observed, read, FIRST_OPEN + len(opened))
        self.most_terms = min(_MOST_TERMS, memory_limit // _BYTES_PER_TERM)
        self.least_seconds = _SECONDS_PER_FACTOR * len(network.scopes)  # for one case

    def seconds(self, states: Codes) -> float:
        """A rough time for one of these cases, from the terms of a few."""
        tried = np.ascontiguousarray(states[:: -(-len(states) // _TRIED)])
        none, width = np.empty((len(tried), 0)), np.diff(self.layout.reads).sum()
        found = np.empty(len(tried)), np.empty((len(tried), width))
        terms = self.sweep(self.start, tried, none, none, np.empty(0, np.intp), *found)
        each = terms / len(tried) + width / 4
        return float(self.least_seconds + _SECONDS_PER_TERM * each)

    def sweep(self, start: Floats, states: Codes, *arrays: Any) -> int:
        """Run from `start`, on the arrays that `sweeps` describes."""
        return sweep_slices(self.layout, start, self.most_terms, states, *arrays)


def _laid_out(
    network: Network, observed: Sequence[int], read: Sequence[int], first_table: int
) -> Layout:
    best = best_order(network.free_scopes, network.sizes) or ()
    order = dict.fromkeys(chain(best, *network.scopes))
    rank, column = ({v: n for n, v in enumerate(some)} for some in (order, observed))
    spans, wanted = network.spans(FIRST_OPEN), set(read)
    ends = accumulate((table.size for table in network.tables), initial=first_table)
    slots = [*ends][:-1] + [low for low, _ in spans.values()]
    factors, scopes, sparse = list[Sequence[int]](), list[Sequence[int]](), []
    # Small factors go first, so that a bucket's product grows late.
    for factor in sorted(range(len(slots)), key=lambda factor: prod(network.shape(factor))):
        first, shape, scope = len(scopes), network.shape(factor), network.scopes[factor]
        scopes += sorted((rank[v], prod(shape[axis + 1 :])) for axis, v in enumerate(scope))
        if factor not in spans and not network.tables[factor].all():
            sparse.append(len(factors))
        factors.append((slots[factor], first, len(scopes), factor in wanted))
    return Layout(
        _table([(column.get(variable, -1), network.sizes[variable]) for variable in order], 2),
        _table(factors, 4),
        _table(scopes, 2),
        np.array(sparse, dtype=np.intp),
        _table([spans[factor] for factor in read], 2),
    )


def _table(rows: Sequence[Sequence[int]], width: int) -> Ints:
    return np.array(rows, dtype=np.intp).reshape(-1, width)
