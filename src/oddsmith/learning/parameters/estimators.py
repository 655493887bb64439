"""Estimators of a CPD's numbers: maximum likelihood, MAP and the posterior mean.

A row of probabilities has a Dirichlet prior a, so from counts n its estimate is proportional to
n, n + a - 1 or n + a (Koller and Friedman 2009, chapter 17). A normal row takes its sample's mean
and sd. Statistics have the shapes given in `counts`.

A *working* CPD has the rows of the model's own, with plain numbers in them.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np

from oddsmith.arrays import Bools, Floats
from oddsmith.errors import ArgumentError
from oddsmith.learning.parameters.counts import Statistics, pooled, ratio
from oddsmith.model.cpds import CPD
from oddsmith.model.cpds.normal import Normal
from oddsmith.model.cpds.tables import DirichletTable, table_of
from oddsmith.model.nodes import Node, cpd_of
from oddsmith.model.numbers import Number
from oddsmith.model.numerals import exact_text
from oddsmith.model.rows import REST, Cell, Row, Rows, listed_rows

Method = Literal["mean", "map", "mle"]
METHODS: tuple[Method, ...] = ("mean", "map", "mle")

# Under a prior of 0, a row with no cases has this count for each state, which makes it uniform.
_TOKEN = 1e-12
_EXACT_DIGITS, _MEASURED_DIGITS, _EXPECTED_DIGITS = 15, 12, 7
_SMOOTHING = 0.01


@dataclass(frozen=True)
class Estimation:
    """`prior` is added to each state's count, and each row of given numbers is `weight` cases."""

    method: Method = "mean"
    prior: float | None = None
    weight: float | None = None
    reset: bool = False  # the cases that a node has counted are forgotten

    def leaves_guesses(self, given: CPD, exact: bool) -> bool:
        """Whether `given`, once updated, holds EM's guesses: new ones, or earlier ones."""
        return not exact or (given.expected and not self.reset)


def working_cpd(node: Node, shape: tuple[int, ...]) -> CPD:
    if node.cpd is None:
        return table_of(np.full((*shape, len(node.states)), 1 / len(node.states)))
    return node.cpd.with_values(node.cpd.point_values)


def estimator_for(
    node: Node, given: CPD | None, how: Estimation, overall: Statistics
) -> "Estimator":
    """`node` has its working CPD. `overall` has the moments of each measurement's column."""
    if node.is_measurement:
        return Gaussian(node, cast(Normal, given), how, overall[node.name])
    if given is not None and given.concentrations is not None:
        return DirichletUpdate(node, cast(DirichletTable, given), how)
    return Categorical(node, given, how)


@dataclass(frozen=True)
class Categorical:
    """Rows of probabilities. `given` is the node's own CPD, unless it is bare."""

    node: Node  # with its working CPD
    given: CPD | None
    how: Estimation

    @property
    def sets_aside(self) -> bool:
        """Whether the data replace numbers that were given."""
        return self.given is not None and not self.how.weight

    @property
    def had_cases(self) -> bool:
        return False

    @property
    def drops_parameters(self) -> bool:
        return bool(self.given and self.given.mentioned)

    @cached_property
    def base(self) -> Floats:
        """The cases that the node stood for before."""
        weight = self.how.weight if self.given else None
        return cpd_of(self.node).point_values * (weight or 0.0)

    @cached_property
    def prior(self) -> Floats:
        """What is added to each state, so that the mean of the saved counts is the estimate."""
        prior = self._default_prior()
        if self.how.prior is not None:
            prior = np.full(len(prior), self.how.prior)
        if self.how.method != "map":
            return prior * (self.how.method == "mean")
        if ((prior > 0) & (prior < 1)).any():
            fault = f"the prior of `{self.node.name}` is below 1, so there may be no MAP estimate"
            raise ArgumentError(fault, help="give a prior of 1 or more, or take the mean")
        return np.maximum(prior - 1, 0)

    @cached_property
    def pseudo(self) -> Floats:
        """The statistics whose log-likelihood is the log prior."""
        return self._pinned(self.base + self.prior)

    def _default_prior(self) -> Floats:
        return np.full(len(self.node.states), 0.0 if self.given and self.how.weight else 1.0)

    def _pinned(self, counts: Floats) -> Floats:
        """`counts`, but that a row which names one certain state stays as it is."""
        certain = list(self.given.certain_rows if self.given else ())
        counts[certain] = self.base[certain]
        return counts

    def _cpd(self, counts: Floats) -> CPD:
        return cpd_of(self.node).with_values(_normalised(self._pinned(counts)))

    def maximise(self, counts: Floats) -> CPD:
        return self._cpd(self.pseudo + counts)

    def start(self, seen: Floats, keep_zeros: bool) -> CPD:
        """The node's own numbers, moved by the rows that have its whole family."""
        own = cpd_of(self.node).point_values
        smoothing = 0.0 if keep_zeros and not self.sets_aside else _SMOOTHING
        return self._cpd(self.base + seen + own + smoothing / own.shape[1])

    def random_start(self, random: np.random.Generator) -> CPD:
        return self._cpd(random.standard_gamma(2.0, self.base.shape))

    def unsupported(self, counts: Floats) -> Bools:
        empty: Bools = counts.sum(axis=1) < 1e-6
        return empty

    def saved(self, counts: Floats, exact: bool) -> CPD:
        """As a table of counts, where one can say the same. `exact` ones did not come from EM."""
        if self.given and not self.given.tabular:
            return _with_probabilities(self.given, _normalised(self.pseudo + counts))
        counts = counts if exact else _rounded(counts * (counts > 1e-9), _EXPECTED_DIGITS)
        totals = _rounded(self._pinned(self.base + counts), _EXACT_DIGITS)
        totals[(totals + self.prior).sum(axis=1) == 0] = _TOKEN
        return self._counted(_rewritten(self.given or cpd_of(self.node), totals), counts, exact)

    def _counted(self, rows: Rows, added: Floats, exact: bool) -> CPD:
        return DirichletTable(rows, Rows.of(self.prior[None]), expected=not exact)


@dataclass(frozen=True)
class DirichletUpdate(Categorical):
    """The conjugate update of a table that already has counts: the data are added to them."""

    given: DirichletTable

    @property
    def sets_aside(self) -> bool:
        return False

    @property
    def had_cases(self) -> bool:
        return not self.how.reset and bool(self.base.any())

    @property
    def drops_parameters(self) -> bool:
        return self.how.reset and bool(self.given.rows.names)

    @cached_property
    def base(self) -> Floats:
        counts = self.given.rows.values
        if self.how.reset:
            return counts * np.isin(np.arange(len(counts)), self.given.certain)[:, None]
        return np.where((counts == _TOKEN).all(axis=1, keepdims=True), 0.0, counts)

    def unsupported(self, counts: Floats) -> Bools:
        return super().unsupported(counts + self.base)

    def _default_prior(self) -> Floats:
        prior: Floats = self.given.prior.values[0]
        return prior

    def _counted(self, rows: Rows, added: Floats, exact: bool) -> CPD:
        keeps_prior = self.how.prior is None and self.how.method == "mean"
        return replace(
            self.given,
            rows=rows if self.how.reset else _with_parameters(rows, self.given.rows, added),
            prior=self.given.prior if keeps_prior else Rows.of(self.prior[None]),
            expected=self.how.leaves_guesses(self.given, exact),
        )


@dataclass(frozen=True)
class Gaussian:
    """A normal leaf. `overall` holds the moments of its whole column."""

    node: Node
    given: Normal
    how: Estimation
    overall: Floats

    @property
    def sets_aside(self) -> bool:
        return not self.how.weight and bool(np.isnan(self.given.rows.values[:, 2]).any())

    @property
    def had_cases(self) -> bool:
        return not self.how.reset and bool((self.given.rows.values[:, 2] > 0).any())

    @property
    def drops_parameters(self) -> bool:
        return bool(self.given.mentioned)

    @cached_property
    def base(self) -> Floats:
        mean, sd, size = self.given.rows.values.T
        size = np.where(np.isnan(size), self.how.weight or 0.0, size) * (not self.how.reset)
        return np.stack([size, mean, sd**2 * self._freedom(size)], axis=1)

    @cached_property
    def variance(self) -> float:
        size, _, scatter = self.overall[0]
        return float(scatter / size or np.mean(self.given.rows.values[:, 1] ** 2))

    @cached_property
    def pseudo(self) -> Floats:
        """A sliver of the whole column in each row keeps EM from shrinking one onto a point."""
        size, mean, _ = self.overall[0]
        return pooled(self.base, np.array([[1 / size, mean, self.variance / size]]))

    def maximise(self, sample: Floats) -> CPD:
        size, mean, scatter = pooled(self.pseudo, sample).T
        return self._cpd(mean, np.sqrt(scatter / size))

    def start(self, seen: Floats, keep_zeros: bool) -> CPD:
        mean, sd, _ = self.given.rows.values.T
        own = np.stack([np.ones(len(mean)), mean, sd**2], axis=1)
        size, mean, scatter = pooled(pooled(self.base, own), seen).T
        return self._cpd(mean, np.sqrt(scatter / size))

    def random_start(self, random: np.random.Generator) -> CPD:
        sd = np.full(len(self.base), np.sqrt(self.variance))
        return self._cpd(random.normal(self.overall[0, 1], sd), sd)

    def unsupported(self, sample: Floats) -> Bools:
        earlier = np.nan_to_num(self.given.rows.values[:, 2]) * (not self.how.reset)
        empty: Bools = sample[:, 0] + earlier < 1e-6
        return empty

    def flat(self, sample: Floats) -> Bools:
        """The rows whose cases all have one value, but for rounding, and so have no sd."""
        size, mean, scatter = pooled(self.base, sample).T
        flat: Bools = (size > 0) & (scatter <= size * (1e-13 * mean) ** 2)
        return flat

    def saved(self, sample: Floats, exact: bool) -> CPD:
        size, mean, scatter = pooled(self.base, sample).T
        if exact:
            # A flat row has the scatter of one case that is as far off as those of the others.
            usual = scatter.sum() / max(self._freedom(size).sum(), 1)
            borrowed = self.variance if self.flat(sample)[size > 0].all() else usual
            scatter = np.where(self.flat(sample), borrowed, scatter)
            sd = np.sqrt(scatter / np.maximum(self._freedom(size), 1))
        else:
            mean, sd, _ = self.maximise(sample).rows.values.T
        values = np.stack([mean, sd, size], axis=1)
        untouched = sample[:, 0] == 0
        afresh = [self.overall[0, 1], np.sqrt(self.variance)]
        values[untouched, :2] = afresh if self.how.reset else self.given.rows.values[untouched, :2]
        digits = _MEASURED_DIGITS if exact else _EXPECTED_DIGITS
        # A mean needs as many more digits as its size is above the sd's.
        further = np.ceil(np.log10(max(np.max(np.abs(values[:, 0]) / values[:, 1]), 1)))
        values[:, 0] = _rounded(values[:, 0], min(digits + int(further), 17))
        values[:, 1:] = _rounded(values[:, 1:], digits)
        return Normal(_rewritten(self.given, values), self.how.leaves_guesses(self.given, exact))

    def _freedom(self, size: Floats) -> Floats:
        return np.maximum(size - (self.how.method != "mle"), 0)

    def _cpd(self, mean: Floats, sd: Floats) -> CPD:
        return self.given.with_values(np.stack([mean, sd, self.base[:, 0]], axis=1))


Estimator = Categorical | Gaussian


def _normalised(counts: Floats) -> Floats:
    totals = counts.sum(axis=1, keepdims=True)
    return np.where(totals > 0, ratio(counts, totals), 1 / counts.shape[1])


def _rounded(values: Floats, digits: int) -> Floats:
    """To significant digits, as they would be printed. Whole numbers stay as they are."""
    rounded, fractions = values.copy(), values % 1 != 0
    rounded[fractions] = [float(f"{value:.{digits}g}") for value in values[fractions].tolist()]
    return rounded


def _number(value: float) -> Number:
    return Number(exact_text(value), value)


def _rewritten(cpd: CPD, values: Floats) -> Rows:
    """The CPD's rows with other numbers, under the keys that were written for them."""
    lines = zip(cpd.rows.written, values.tolist())
    written = tuple(Row(row.key, tuple(map(_number, line))) for row, line in lines)
    return replace(cpd.rows, values=values, written=written)


def _with_parameters(rows: Rows, earlier: Rows, counts: Floats) -> Rows:
    """A count that was written with a parameter stays so: `strength + 9`."""

    def cell(new: Cell, old: Cell, count: float) -> Cell:
        if not isinstance(old, Number) or not old.names:
            return new
        text = f"({old.text})" if "if" in old.text else old.text
        return Number.parse(f"{text} + {_number(count).text}") if count else old

    if not earlier.names:
        return rows
    lines = zip(rows.written, earlier.written, counts.tolist())
    written = (Row(new.key, tuple(map(cell, new.cells, old.cells, n))) for new, old, n in lines)
    return replace(rows, written=tuple(written))


def _with_probabilities(cpd: CPD, values: Floats) -> CPD:
    """For a CPD that has no place for counts. One state of each row takes the `rest`."""
    rows, usual = [], cpd.separating_state
    for line in _rounded(values, _EXPECTED_DIGITS):
        rest = usual if usual is not None and line[usual] > 1e-5 else line.argmax()
        cells = (REST if state == rest else _number(p) for state, p in enumerate(line.tolist()))
        rows.append(Row(None, tuple(cells)))
    gate: Any = cpd.with_rows(listed_rows(rows))
    return cast(CPD, replace(gate, expected=True))
