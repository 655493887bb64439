"""A model's numbers as sensitivity analysis varies them, with proportional covariation.

When an entry goes from x0 to x, each other entry y of its row becomes y (1 - x) / (1 - x0) (Chan
and Darwiche 2002). All the entries lie end to end, in arrays of shape (entries,), and are named on
demand.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.errors import ArgumentError, EvidenceError, ModelError, Place
from oddsmith.model.assignments import weigh
from oddsmith.model.cpds import CPD
from oddsmith.model.cpds.tables import Payoffs
from oddsmith.model.evidence import ConditionedModel, Finding
from oddsmith.model.model import Model
from oddsmith.model.names import fold
from oddsmith.model.nodes import Node, cpd_of
from oddsmith.model.numbers import Number
from oddsmith.model.rows import Row, Rows

RANGE_FACTOR = 2.0  # a plausible range halves and doubles a number, or a probability's odds
_ROUNDING = 1e-12
_CACHED_CELLS = 2**15  # arrays this small stay in the processor's cache


class Label(NamedTuple):
    name: str
    node: str | None
    line: int | None
    file: str | None

    @classmethod
    def at(cls, name: str, node: str | None, place: Place | None) -> "Label":
        if not (place and place.line):
            return cls(name, node, None, None)
        return cls(
            name, node, place.line, None if place.column else PurePath(place.source.name).name
        )


class Entries:
    """Every probability in the `distributions` of some nodes' CPDs.

    When one changes, the rest of its row takes up the difference in proportion or, where the rest
    are all 0, in equal parts. `listed` has the positions worth reporting: of two numbers that only
    mirror each other, the one that was written, and none that a shared number has `covered`.
    """

    def __init__(
        self, model: Model, names: Iterable[str], covered: Mapping[str, Bools] | None = None
    ) -> None:
        self.model = model
        tables = {name: distributions_of(model.nodes[name]) for name in names}
        tables = {name: rows for name, rows in tables.items() if rows.shape[1] > 1}
        self.names = list(tables)
        counts, widths = (
            np.array([rows.shape for rows in tables.values()], np.intp).reshape(-1, 2).T
        )
        self._starts = [0, *(counts * widths).cumsum().tolist()]
        self.spans = dict(zip(tables, map(slice, self._starts, self._starts[1:])))
        self.values: Floats = np.concatenate([np.empty(0), *tables.values()], axis=None)
        self._row, self._table = _Segments(widths.repeat(counts)), _Segments(counts)
        tabular = [cpd_of(model.nodes[name]).tabular for name in tables]
        self._overlapping = np.flatnonzero(~np.array(tabular, dtype=bool).repeat(counts))
        # This is 1 - values, with all its digits.
        self.rest = self._row.others(self.values, self._row.sums(self.values))
        self._divisors = np.where(self.rest > 0, self.rest, 1.0)
        self._certain = np.flatnonzero(self.rest == 0)
        self.listed = self._listed(covered or {})

    def rows(self, name: str, flat: Floats) -> Floats:
        """A view of one node's part of an array like `values`, with a line for each row."""
        return flat[self.spans[name]].reshape(-1, len(self.model.nodes[name].states))

    def ends(self, slopes: Floats, totals: Floats) -> Floats:
        """What some sums over all cases come to with each entry at 0, and at 1: (2, sums, entries).

        Each sum, such as P(evidence), is now one of `totals`, with a line of `slopes` by each entry
        alone. A case uses one entry of a table at most, so between the ends it is a straight line.
        """
        ends, row, certain = np.zeros((2, *slopes.shape)), self._row, self._certain
        ends[1], (possible,) = slopes, totals.nonzero()
        at_once = 1 + _CACHED_CELLS // (slopes.shape[1] + 1)
        for start in range(0, len(possible), at_once):
            some = possible[start : start + at_once]
            shares = slopes[some] * self.values
            by_row = row.sums(shares)
            elsewhere = row.spread(self._elsewhere(by_row, totals[some, None]))
            ends[0, some] = elsewhere + row.others(shares, by_row) / self._divisors
            ends[1, some] += elsewhere
        if certain.size:
            rows = row.owners[certain]
            ends[0][:, certain] += row.sums(slopes * (self.rest > 0))[:, rows] / (
                row.sizes[rows] - 1
            )
        return ends

    def _elsewhere(self, by_row: Floats, totals: Floats) -> Floats:
        """The sum over the cases that do not use each row. Unless tabular, a case uses several."""
        others = self._table.others(by_row, self._table.sums(by_row))
        if self._overlapping.size:
            inactive = totals - by_row[:, self._overlapping]
            others[:, self._overlapping] = np.where(inactive > _ROUNDING * totals, inactive, 0.0)
        return others

    def locate(self, position: int) -> tuple[Node, int, int]:
        """An entry's node, row and state."""
        table = bisect_right(self._starts, position) - 1
        node = self.model.nodes[self.names[table]]
        return node, *divmod(position - self._starts[table], len(node.states))

    def label(self, position: int) -> Label:
        node, row, column = self.locate(position)
        return label_of(node, self.model.parents_of(node.name), row, column)

    def find(self, name: str) -> int | None:
        """The entry that `label` names so, whatever the letter case and spaces."""
        wanted = squeezed(name)
        for node, span in self.spans.items():
            if wanted.startswith(squeezed(f"P({node}=")):
                for position in range(span.start, span.stop):
                    if squeezed(self.label(position).name) == wanted:
                        return position
        return None

    def varied(self, position: int, value: float) -> Model:
        """The model with one entry at another value."""
        node = self.locate(position)[0]
        place = np.array([position - self.spans[node.name].start])
        values = covaried(self.rows(node.name, self.values), place, np.array([value]))[..., 0]
        return self.model.with_nodes([replace(node, cpd=cpd_of(node).with_values(values))])

    def _listed(self, covered: Mapping[str, Bools]) -> Ints:
        listed = np.ones(len(self.values), dtype=bool)
        listed[self._row.firsts[self._row.sizes == 2] + 1] = False
        for name, span in self.spans.items():
            cpd = self.model.nodes[name].cpd
            for number, row in enumerate(cpd.rows.written if cpd else ()):
                if len(row.cells) == 2 and leading_column(row):
                    first = span.start + 2 * number
                    listed[first : first + 2] = False, True
            if name in covered:
                listed[span] &= ~covered[name].ravel()
        return np.flatnonzero(listed)


class _Segments:
    """Consecutive segments of an array's last axis, of these sizes."""

    def __init__(self, sizes: Ints) -> None:
        self.sizes, self.firsts = sizes, sizes.cumsum() - sizes
        self.owners = np.arange(len(sizes)).repeat(sizes)

    def sums(self, flat: Floats) -> Floats:
        return np.add.reduceat(flat, self.firsts, axis=-1) if flat.size else flat

    def spread(self, sums: Floats) -> Floats:
        return sums.take(self.owners, axis=-1)

    def others(self, flat: Floats, sums: Floats) -> Floats:
        """The sum of the rest of each one's segment. Taking 0.999999 from 1 would lose digits."""
        sums = self.spread(sums)
        lesser = flat <= 0.75 * sums
        return np.where(lesser, sums - flat, self.spread(self.sums(flat * lesser)))


def covaried(table: Floats, positions: Ints, values: Floats) -> Floats:
    """A table for each position, on a last axis: that entry has its value, and its row adds up."""
    (rows, columns), cases = np.divmod(positions, table.shape[1]), np.arange(len(values))
    others = np.arange(table.shape[1]) != columns[:, None]
    shares = table[rows] * others
    shares = np.where(shares.any(axis=1, keepdims=True), shares, others)
    tables = np.repeat(table[..., None], len(values), axis=-1)
    tables[rows, :, cases] = shares / shares.sum(axis=1, keepdims=True) * (1 - values[:, None])
    tables[rows, columns, cases] = values
    return tables


def label_of(node: Node, parents: Sequence[Node], row: int, column: int) -> Label:
    """Name a number by its row, as in `P(wet=yes | rain=no)`, `U(cost)` or `sd(weight)`."""
    cpd, head = cpd_of(node), node.name
    if node.states:
        form, head = "P", f"{head}={node.states[column]}"
    else:
        form = ("mean", "sd")[column] if node.is_measurement else "U"
    if condition := cpd.row_condition(parents, row):
        head += f" | {condition}"
    place = cpd.rows.place(row, column) or node.place
    return Label.at(f"{form}({head})", node.name, place)


def leading_column(row: Row) -> int:
    """Of two probabilities that only mirror each other, the one that was written, or shared."""
    first, second = row.cells
    if not isinstance(second, Number):
        return 0
    return int(not isinstance(first, Number) or bool(second.origin and not first.origin))


def with_numbers(node: Node, values: Floats) -> CPD:
    """A node's CPD with other numbers in its rows. A utility's expression becomes a table."""
    cpd = cpd_of(node)
    if node.kind == "utility":
        return Payoffs(Rows(values, cpd.rows.shape, layout=cpd.rows.layout))
    return cpd.with_values(values)


def distributions_of(node: Node) -> Floats:
    return node.cpd.distributions if node.cpd else np.empty((0, 0))


def squeezed(name: str) -> str:
    """A number's name without its letter case and spaces."""
    return "".join(fold(name).split())


def odds_range(probability: Floats, rest: Floats | None = None) -> tuple[Floats, Floats]:
    """Probabilities with their odds halved, and doubled. `rest` is 1 - probability, if known."""
    rest = 1 - probability if rest is None else rest
    halved = probability / (probability + RANGE_FACTOR * rest)
    return halved, probability / (probability + rest / RANGE_FACTOR)


def with_model(situation: ConditionedModel, changed: Model) -> ConditionedModel:
    """The same findings on a model with other numbers, which may weigh them differently."""
    rebinned = iter([f for f in getattr(changed, "findings", situation.findings) if f.span])

    def again(finding: Finding) -> Finding:
        if finding.span:
            return next(rebinned)
        if finding.value is not None:
            cpd = changed.measurements[finding.node]
            return finding._replace(log_weights=cpd.log_density(finding.value))
        if not any(number.names for number in finding.written):
            return finding
        try:
            return weigh(changed.nodes[finding.node], finding.written, changed.values)
        except (ArgumentError, ModelError) as error:
            fault = error.problems[0]
            raise EvidenceError(fault.message, fault.place, fault.help) from None

    return replace(situation, model=changed, findings=tuple(map(again, situation.findings)))
