"""One-way sensitivity analysis (Clemen 1996): evaluate the model as one number varies.

It serves where the sensitivity function has no closed form, and gives the derivative by central
differences, the swing over a plausible range (a tornado diagram's bar), the nearest threshold, and
the sweep that `vary` asks for.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from oddsmith.analysis.sensitivity.parameters import (
    RANGE_FACTOR,
    Entries,
    Label,
    label_of,
    odds_range,
    squeezed,
    with_numbers,
)
from oddsmith.analysis.sensitivity.results import Crossing, Influence, Kind, Sweep
from oddsmith.analysis.sensitivity.shared import SharedNumber
from oddsmith.analysis.sensitivity.thresholds import (
    EvaluateMany,
    Evaluation,
    ThresholdSearch,
    critical_points_of,
)
from oddsmith.arrays import Floats
from oddsmith.errors import ArgumentError, EvidenceError, ModelError
from oddsmith.model.assignments import pairs
from oddsmith.model.evidence import Assignments, ConditionedModel
from oddsmith.model.model import Model
from oddsmith.model.names import Names, as_name, several, suggest
from oddsmith.model.nodes import Node, cpd_of
from oddsmith.model.numbers import Number
from oddsmith.roots import boundary

DOUBTED = (0.025, 0.975)  # the quantiles of an uncertain parameter that end its plausible range
_STEPS = 16  # that a search for a flip tries on each side, before it narrows one down
_SWEEP_POINTS = 41
_FARTHEST = 2.0**30  # times its own size, that a number with no bounds is taken
FEW_STEPS = (0.25, 0.5, 0.9, 2.0, 8.0, 32.0)  # times its size, for a costly number
_REACHES = (0.5, 2.0, 32.0, math.inf)  # times its size, within which a flip is sought in turn
_NUDGE = 1e-6  # of a scale: a step that shows a line's slope, or brackets its root

Evaluate = Callable[[Model], Evaluation]


@dataclass
class OneWay:
    """A number, and what the answer is at any value of it.

    `evaluate_at` may raise ModelError or EvidenceError for a value that the number cannot take.
    """

    label: Label
    value: float
    evaluate_at: Callable[[float], Evaluation]
    least: float = -math.inf
    most: float = math.inf
    kind: Kind = "parameter"
    scale: float | None = None  # of the changes that matter, if its own size is no guide
    critical_points: Callable[[Floats], Iterable[float]] | None = None  # not to be stepped over
    batch: EvaluateMany | None = None  # quicker, but it does not tell other verdicts apart
    together: EvaluateMany | None = None  # quicker, and as good as `evaluate_at`
    digits: int | None = None  # of a flip, where an allowance for ties moves it past them
    costly: bool = False  # each value needs bins of its own, so few are tried
    linear: bool = False  # each option's worth is a line in it, so a verdict holds on one interval

    @classmethod
    def of_parameter(cls, situation: ConditionedModel, name: str, evaluate: Evaluate) -> "OneWay":
        model, parameter = situation.model, situation.model.params[name]
        one_way = cls(
            Label.at(name, None, parameter.place),
            parameter.value,
            lambda value: evaluate(model.with_params({name: value})),
            -math.inf if parameter.min is None else parameter.min,
            math.inf if parameter.max is None else parameter.max,
            critical_points=partial(critical_points_of, situation, name),
            costly=name in model.rebinning,
        )
        if parameter.uncertain:
            one_way._take_as_set(parameter.formula, model)
        return one_way

    def _take_as_set(self, formula: Any, model: Model) -> None:
        from oddsmith.model.distributions import distribution_of

        law = distribution_of(formula.meaning, model.values)
        self.doubt(*map(float, law.ppf(np.array(DOUBTED))))
        low, high = map(float, law.support())
        self.least, self.most = max(low, self.least), min(high, self.most)

    def doubt(self, low: float, high: float) -> None:
        self._doubted, self.scale = [low, high], (high - low) or None

    @classmethod
    def of_entry(cls, entries: Entries, position: int, evaluate: Evaluate) -> "OneWay":
        def evaluate_at(value: float) -> Evaluation:
            return evaluate(entries.varied(position, value))

        value = float(entries.values[position])
        return cls(entries.label(position), value, evaluate_at, 0.0, 1.0, "probability")

    @classmethod
    def of_cell(
        cls, model: Model, node: Node, row: int, column: int, evaluate: Evaluate
    ) -> "OneWay":
        """A payoff, or a measurement's mean or sd: no other number moves with it."""
        now = cpd_of(node).point_values

        def evaluate_at(value: float) -> Evaluation:
            values = now.copy()
            values[row, column] = value
            return evaluate(model.with_nodes([replace(node, cpd=with_numbers(node, values))]))

        label = label_of(node, model.parents_of(node.name), row, column)
        kind: Kind = "measurement" if node.is_measurement else "payoff"
        return cls(label, now.item(row, column), evaluate_at, kind=kind)

    @classmethod
    def of_shared(cls, number: SharedNumber, evaluate: Evaluate) -> "OneWay":
        def evaluate_at(value: float) -> Evaluation:
            return evaluate(number.model_at(value))

        return cls(number.label, number.value, evaluate_at, *number.bounds, number.kind)

    def evaluate(self, value: float) -> Evaluation | None:
        return self._search.evaluations([value])[0]

    def answer(self, value: float) -> float:
        return evaluation.answer if (evaluation := self.evaluate(value)) else math.nan

    def prefetch(self) -> None:
        """Evaluate together all that the swing and the derivative will most likely need."""
        near = [self.value + times * self._step for times in (-2, -1, 0, 1, 2)]
        self._search.evaluations([*self._doubted, *near])

    @cached_property
    def plausible_range(self) -> tuple[float, float]:
        """The number, or a probability's odds, halved and doubled as far as the model allows."""
        self._search.evaluations(self._doubted)
        low, high = map(self._reach, self._doubted)
        return low, high

    @cached_property
    def _doubted(self) -> list[float]:
        ends = sorted([self.value / RANGE_FACTOR, self.value * RANGE_FACTOR])
        may_be_probability = 0 < self.value < 1 and not 1 < self.most < math.inf
        if self.kind == "probability" or (may_be_probability and self.kind != "payoff"):
            ends = [float(end) for end in odds_range(np.array(self.value))]
        return [min(max(end, self.least), self.most) for end in ends]

    @property
    def _step(self) -> float:
        room = min(abs(self.value), abs(1 - self.value) or 1.0)
        return 1e-5 * (self.scale or max(room, 1e-4 * abs(self.value))) or 1e-9

    @property
    def swing(self) -> float:
        low, high = map(self.answer, self.plausible_range)
        return high - low

    @cached_property
    def derivative(self) -> float:
        """By differences, one-sided at a bound; NaN where the answer jumps."""
        return self.settled_slope(self._slope, 1e-14 * abs(self.answer(self.value)))

    def settled_slope(self, slope: Callable[[float], float], rounding: float = 0.0) -> float:
        """A `slope` over a small step, or NaN if a step twice as long gives another."""
        step = self._step
        wide, narrow, noise = slope(2 * step), slope(step), rounding / step
        if abs(narrow) <= noise:
            return 0.0
        return math.nan if abs(narrow - wide) > 0.25 * abs(narrow) + noise else narrow

    @cached_property
    def flip(self) -> tuple[float, str] | None:
        """The nearest value at which the verdict is another, and that verdict."""
        search = ThresholdSearch(self.batch) if self.batch else self._search
        precision = 0.1 ** (self.digits + 1) if self.digits else 0.0
        if self.linear:
            grid = self._around_crossings()
        elif self.costly:
            ends = (self.value + sign * by * self.size for by in FEW_STEPS for sign in (-1, 1))
            grid = sorted({self.value, *(min(max(end, self.least), self.most) for end in ends)})
            precision = precision or 1e-4
        else:
            grid = self._with_critical_points(
                [*self._route(self.least), self.value, *self._route(self.most)]
            )
        few = self.linear or self.costly
        for reach in (_FARTHEST / 2, math.inf) if self.linear else _REACHES:
            values = [v for v in grid if abs(v - self.value) <= reach * self.size]
            values = [*filter(self.evaluate, values)] if few else search.refined(values)
            start, flips = values.index(self.value), list[tuple[float, str]]()
            for way in (values[start::-1], values[start:]):
                changes = (self._flip_at(at) for _, at in search.changes(way, precision))
                flips += islice(filter(None, changes), 1)
            if flips:
                return min(flips, key=lambda flip: abs(flip[0] - self.value))
        return None

    def influence(self) -> Influence:
        at, verdict = self.flip or (None, None)
        (name, node, line, file), (low, high) = self.label, self.plausible_range
        return Influence(
            name=name,
            value=self.value,
            derivative=self.derivative,
            flips_at=at,
            flips_to=verdict,
            low=low,
            high=high,
            at_low=self.answer(low),
            at_high=self.answer(high),
            kind=self.kind,
            node=node,
            line=line,
            file=file,
        )

    def sweep(self, low: float, high: float) -> Sweep:
        values = np.linspace(low, high, _SWEEP_POINTS).tolist()
        search, crossings = self._search, []
        tried = (
            [*filter(self.evaluate, values)]
            if self.costly
            else search.refined(self._with_critical_points(values))
        )
        for last, first in search.changes(tried, 1e-4 * self.costly):
            before, after = map(search.verdict, (last, first))
            crossings.append(Crossing(first, str(before), str(after)))
        answers, verdicts = list(map(self.answer, values)), list(map(search.verdict, values))
        return Sweep(self.label.name, self.value, values, answers, verdicts, crossings)

    @cached_property
    def _search(self) -> ThresholdSearch:
        return ThresholdSearch(self._together if self.together else partial(map, self._if_allowed))

    def _together(self, values: Sequence[float]) -> Iterator[Evaluation | None]:
        inside = [value for value in values if self.least <= value <= self.most]
        found = dict(zip(inside, self.together(inside))) if inside and self.together else {}
        return map(found.get, values)

    def _if_allowed(self, value: float) -> Evaluation | None:
        try:
            return self.evaluate_at(value) if self.least <= value <= self.most else None
        except (ModelError, EvidenceError):
            return None

    @property
    def size(self) -> float:
        return self.scale or abs(self.value) or 1.0

    def _with_critical_points(self, values: Sequence[float]) -> list[float]:
        """Some values, and the critical points among them."""
        grid = np.unique(values)
        points = self.critical_points(grid) if self.critical_points and len(grid) > 1 else ()
        low, high = grid[[0, -1]].tolist()
        return [*values, *(point for point in points if low < point < high)]

    @cached_property
    def likely_move(self) -> float:
        """For a `linear` number, the change that should first close a gap; infinite if none."""
        step = _NUDGE * max(self.size, abs(self.answer(self.value)))
        now, near = map(self.evaluate, (self.value, self.value + step))
        if not (now and near and len(now.gaps) == len(near.gaps)):
            return math.inf
        with np.errstate(divide="ignore", invalid="ignore"):
            moves: list[float] = (step * now.gaps / (now.gaps - near.gaps)).tolist()
        return min((move for move in moves if abs(move) > 0), key=abs, default=math.inf)

    def _around_crossings(self) -> list[float]:
        """Either side of the `likely_move`, as far the other way, and the far ends.

        As a verdict that is lost never returns, a poor guess costs time, but no flip is missed.
        """
        far = _FARTHEST * max(self.size, 1.0)
        near = (self.likely_move * times for times in (1 - _NUDGE, 1 + _NUDGE, -1 - _NUDGE))
        return sorted({self.value + move for move in (-far, 0.0, far, *near) if abs(move) <= far})

    def _flip_at(self, at: float) -> tuple[float, str] | None:
        """The flip at a change, if a single evaluation bears it out."""
        tries, size = [at], max(abs(at), abs(self.value)) or 1.0
        if self.digits:
            # Right at the flip, rounding can put a batch and a single value on two sides of it.
            tries.insert(0, at + math.copysign(size * 0.1 ** (self.digits - 2), at - self.value))
            at = round(at, self.digits - 1 - math.floor(math.log10(size))) + 0.0
        verdicts, own = map(self._search.verdict, tries), self._search.verdict(self.value)
        return next(((at, verdict) for verdict in verdicts if verdict and verdict != own), None)

    def _slope(self, step: float) -> float:
        near = [value for value in (self.value - step, self.value + step) if self.evaluate(value)]
        first, last = [*near, self.value, self.value][:2]
        return (self.answer(last) - self.answer(first)) / (last - first) if near else math.nan

    def _reach(self, end: float) -> float:
        """`end`, or the last value on the way there that the model allows."""
        if self.evaluate(end):
            return end
        return boundary(self.value, end, lambda value: bool(self.evaluate(value)))[0]

    def _route(self, end: float) -> Iterable[float]:
        """Values on the way to `end`: evenly spaced nearby, then ever farther apart."""
        size = self.size
        span = abs(end - self.value) if math.isfinite(end) else _FARTHEST * max(size, 1.0)
        distances = np.linspace(0, min(size, span), _STEPS // 2 + 1)[1:].tolist()
        if span > size:
            distances += np.geomspace(size, span, 2 * _STEPS).tolist()
            distances += np.linspace(0, span if math.isfinite(end) else 1, _STEPS)[1:].tolist()
        values = self.value + np.copysign(sorted(set(distances)), end - self.value)
        route: list[float] = values.clip(self.least, self.most).tolist()
        return route


def sweep(
    vary: Assignments,
    situation: ConditionedModel,
    entries: Entries,
    evaluate: Evaluate,
    others: Iterable[OneWay],
    structural: Collection[str],
) -> Sweep:
    """Sweep what `vary` names: `base_rate=1%..30%`, or {"P(rain=yes | cloudy=no)": (0, 1)}.

    It is a parameter, one of the `others`, or one of the `entries`, which moves alone.
    """
    model, (name, ends) = situation.model, _range(vary)
    one_way = _named(name, situation, entries, evaluate, others)
    if one_way.label.name in structural:
        message = f"`{one_way.label.name}` sets the model's copies or states, so it cannot be swept"
        remedy = f"compare some values with `--set {one_way.label.name}=VALUE`"
        raise ArgumentError(message, help=remedy)
    low, high = sorted(Number.parse(end).value(model.values) for end in ends)
    if low == high:
        raise ArgumentError(f"the range of `{name}` starts and ends at {low:g}")
    if one_way.kind == "probability" and not 0 <= low <= high <= 1:
        raise ArgumentError(f"`{name}` is a probability, so its range must lie between 0 and 1")
    for end in (low, high) if one_way.kind == "parameter" else ():
        model.with_params({one_way.label.name: end})  # to say why an end is out of bounds
    return one_way.sweep(low, high)


def _named(
    name: str,
    situation: ConditionedModel,
    entries: Entries,
    evaluate: Evaluate,
    others: Iterable[OneWay],
) -> OneWay:
    params = situation.model.params
    found = Names(params).candidates(name)
    for one_way in others:
        known = one_way.label.name
        if known == found[0] if found else squeezed(known) == squeezed(name):
            return one_way
    if found:
        return OneWay.of_parameter(situation, found[0], evaluate)
    if (position := entries.find(name)) is not None:
        return OneWay.of_entry(entries, position, evaluate)
    remedy = "name a table's entry as `sensitivity` lists it, such as P(rain=yes | cloudy=no)"
    if params and "(" not in name:
        remedy = suggest(name, params, "parameter")
    raise ArgumentError(f"the model has no parameter or entry `{name}`", help=remedy)


def _range(vary: Assignments) -> tuple[str, Sequence[object]]:
    # An entry's name holds `=` too, so it is the last one that counts.
    named = [vary.rpartition("=")[::2]] if isinstance(vary, str) else list(pairs(vary, Names(())))
    name, ends = named[0] if len(named) == 1 else ("", "")
    name = as_name(name).strip()
    ends = ends.split("..") if isinstance(ends, str) else [str(end) for end in several(ends)]
    if not name or len(ends) != 2 or "" in ends:
        remedy = "write one name and its range, as in base_rate=1%..30%"
        raise ArgumentError(f"cannot read `{vary}` as a range to sweep", help=remedy)
    return name, ends
