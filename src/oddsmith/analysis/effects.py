"""Seeing against doing: P(y | x) beside P(y | do(x)) (Pearl 2009).

An intervention is the truncated factorisation: the node is fixed, and its CPD is left out. Where
arcs are undirected, it is done once for each set of parents that the cause may have, which gives
every effect that the data allow (IDA: Maathuis, Kalisch and Buhlmann 2009).
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import starmap
from typing import NamedTuple

from oddsmith.errors import (
    ArgumentError,
    ImpossibleEvidence,
    NoReliableAnswer,
    OddsmithError,
    TooLarge,
)
from oddsmith.inference.beliefs import Beliefs, Bounds, Distribution, Intervals
from oddsmith.inference.marginals import believe, exact
from oddsmith.inference.reorientation import reoriented
from oddsmith.inference.unknowns.draws import carried_over, needs_node, with_draws
from oddsmith.model.causal_questions import estimand_of
from oddsmith.model.evidence import AssumedPolicy, ConditionedModel
from oddsmith.model.identification import (
    Arc,
    Estimand,
    adjustment_set,
    deciding_arcs,
    orientations,
    require_unconfounded,
    undirected_error,
)
from oddsmith.model.model import Model
from oddsmith.model.names import listed, yes_state
from oddsmith.model.nodes import Node
from oddsmith.model.result import Averaging, Result

Outcomes = Mapping[str, Distribution]  # for a measurement, its `mean` and `sd`
Supposing = Callable[[int], ConditionedModel]
LEVEL = 0.95
_ROUNDING = 1e-9
_DRAWS = 2_000  # of counts alone; a hidden node has about four times as many
_MOST_CELLS = 2**29  # of work on intervals, which come unasked: some seconds
_FEWEST_CELLS = 2**11  # that a draw counts as, for what each run takes to set up
_MOST_ADJUSTED = 50  # outcomes that each get their own adjustment set


@dataclass(frozen=True, slots=True)
class Difference:
    """What doing one thing adds to each probability, against doing another."""

    values: Outcomes
    bounds: Bounds  # for the outcomes that have no one value
    interval: Bounds | None


@dataclass(frozen=True, slots=True)
class Contrast:
    """The outcomes when the cause is seen in `state`, and when it is put there.

    Either is None where that is impossible together with the evidence.
    """

    state: str
    seeing: Outcomes | None
    doing: Outcomes | None
    bounds: Bounds  # on doing it, for the outcomes that depend on undirected arcs
    interval: Bounds | None  # on doing it, wide enough for any direction of those
    difference: Difference | None  # from putting the cause in the state `versus`


@dataclass(frozen=True)
class Effect(Result):
    cause: str
    baseline: Outcomes  # with the cause neither seen nor set
    contrasts: Sequence[Contrast]
    versus: str
    differs: Sequence[str]  # the outcomes for which seeing is not doing
    unmoved: Sequence[str]  # those that doing leaves at the baseline
    adjust_for: Mapping[str, Sequence[str] | None]  # by outcome; None where no set is known to do
    undirected: Sequence[Arc]  # the arcs that the bounds range over
    latent: Sequence[str]
    measurements: Sequence[str]
    evidence: Mapping[str, str]
    do: Mapping[str, str]
    under_policy: AssumedPolicy | None
    unknowns: Averaging | None = None
    no_interval: str | None = None  # why any is missing, though some numbers are uncertain
    interval_draws: int = 0
    interval_error: float = 0.0  # the largest standard error of any end


class _Way(NamedTuple):
    situation: ConditionedModel
    outcomes: Outcomes


@dataclass(frozen=True)
class Comparison:
    """`seeing` and `doing` give the situation with the cause observed in a state, and set to it."""

    situation: ConditionedModel
    cause: Node
    targets: tuple[str, ...]
    seeing: Supposing
    doing: Supposing
    states: Sequence[int]  # of the cause
    memory_limit: int

    def effect(self) -> Effect:
        situation, baseline = self.situation, self._believe(self.situation)
        contrasts = [self._contrast(state) for state in self.states]
        before = _outcomes(baseline)
        sure = [name for name in before if not any(name in c.bounds for c in contrasts)]
        below = situation.model.descendants([self.cause.name])
        return Effect(
            cause=self.cause.name,
            baseline=before,
            contrasts=tuple(contrasts),
            versus=self.cause.states[self._versus],
            differs=tuple(n for n in sure if any(_differ(n, c.seeing, c.doing) for c in contrasts)),
            unmoved=tuple(
                n for n in sure if not any(_differ(n, before, c.doing) for c in contrasts)
            ),
            adjust_for=self._adjustments([name for name in sure if name in below]),
            undirected=self._undirected if len(sure) < len(before) else (),
            latent=sorted(situation.model.latent),
            measurements=tuple(baseline.measurements),
            evidence=situation.evidence,
            do=situation.do,
            under_policy=situation.under_policy,
        )

    @property
    def _versus(self) -> int:
        """`no`, or else the first state."""
        return int(yes_state(self.cause.states) == 0)

    @cached_property
    def _estimand(self) -> Estimand:
        causes = [self.cause.name, *self.situation.interventions]
        return estimand_of(self.situation, causes, self.targets)

    @cached_property
    def _undirected(self) -> list[Arc]:
        return deciding_arcs(self.situation.model, self._estimand)

    @cached_property
    def _others(self) -> list[Model]:
        """The model with the arcs turned in each other way that matters."""
        model, estimand = self.situation.model, self._estimand
        if self._undirected and self.situation.under_policy:
            raise undirected_error(model, estimand.causes, self._undirected)
        dags = orientations(model, estimand.causes) if self._undirected else [model.parents]
        for dag in dags:
            require_unconfounded(model, dag, estimand)
        return [reoriented(model, dag, self.memory_limit) for dag in dags[1:]]

    @cached_property
    def _tried(self) -> dict[int, dict[int, _Way]]:
        return {}

    def _ways(self, state: int) -> dict[int, _Way]:
        """The intervention under each orientation, by number, where the findings allow it."""
        if state not in self._tried:
            ways = self._tried[state] = {}
            for number, model in enumerate([None, *self._others]):
                with suppress(ImpossibleEvidence):
                    done = self.doing(state)
                    done = replace(done, model=model or done.model)
                    ways[number] = _Way(done, _outcomes(self._believe(done)))
        return self._tried[state]

    def _pairs(self, state: int) -> list[tuple[_Way, _Way]]:
        """Each of those, beside the same orientation with the cause in the state `versus`."""
        others = {} if state == self._versus else self._ways(self._versus)
        return [(way, others[n]) for n, way in self._ways(state).items() if n in others]

    def _believe(self, situation: ConditionedModel) -> Beliefs:
        return believe(situation, self.targets, partial(exact, memory_limit=self.memory_limit))

    def _contrast(self, state: int) -> Contrast:
        done = [way.outcomes for way in self._ways(state).values()]
        gaps = [_minus(ours.outcomes, theirs.outcomes) for ours, theirs in self._pairs(state)]
        values, bounds = _agreed(done) if done else (None, {})
        difference = Difference(*_agreed(gaps), None) if gaps else None
        try:
            seen = _outcomes(self._believe(self.seeing(state)))
        except ImpossibleEvidence:
            seen = None
        return Contrast(self.cause.states[state], seen, values, bounds, None, difference)

    def _adjustments(self, outcomes: list[str]) -> dict[str, list[str] | None]:
        """Each takes a walk over the arcs, so many outcomes share one set that serves them all."""
        situation, found = self.situation, dict[str, list[str] | None]()
        for group in [outcomes] if outcomes[_MOST_ADJUSTED:] else [[name] for name in outcomes]:
            given = estimand_of(situation, situation.interventions, group)
            chosen = adjustment_set(situation.model, self.cause.name, set(group), given)
            if any(situation.model.nodes[name].hidden for name in chosen or ()):
                chosen = None
            found |= dict.fromkeys(group, chosen)
        return found

    def with_intervals(
        self, found: Effect, plain: ConditionedModel, samples: int | None, seed: int
    ) -> Effect:
        """`plain` is the situation before any policy."""
        from oddsmith.inference.credible_intervals import cells_of_a_draw, credible_intervals

        if plain.plugged_in:
            raise ArgumentError("the means were plugged in")
        limit = self.memory_limit
        means = [name for name in found.baseline if name in found.measurements]
        lacking = [f"only states have one, and not the mean of {listed(means)}"] * bool(means)
        if not (targets := [name for name in found.baseline if name not in means]):
            raise ArgumentError(lacking[0])
        runs = sum(len(self._ways(state)) + 2 * len(self._pairs(state)) for state in self.states)
        cells = max(cells_of_a_draw(self.situation, targets, limit), _FEWEST_CELLS)
        draws = _DRAWS * (4 if needs_node(plain) else 1)
        if samples is None and runs * cells * draws > _MOST_CELLS:
            raise TooLarge("it would take too long, so name fewer outcomes, or give --samples")
        drawn = partial(carried_over, plain, drawn=with_draws(plain, samples, seed))
        samples, made = samples or _DRAWS, list[Intervals]()

        def bounds(way: _Way, versus: _Way | None = None) -> Bounds:
            every = _minus(way.outcomes, versus.outcomes) if versus else way.outcomes
            own, other = {n: every[n] for n in targets}, versus and drawn(versus.situation)
            made.append(
                credible_intervals(drawn(way.situation), own, LEVEL, samples, seed, limit, other)
            )
            return made[-1].bounds

        def widened(state: int, contrast: Contrast) -> Contrast:
            interval = _hull(map(bounds, self._ways(state).values()))
            if gap := contrast.difference:
                try:
                    gap = replace(gap, interval=_hull(starmap(bounds, self._pairs(state))))
                except NoReliableAnswer as error:
                    lacking.append(reason_for(error))
            return replace(contrast, interval=interval, difference=gap)

        contrasts = tuple(map(widened, self.states, found.contrasts))
        return replace(
            found,
            contrasts=contrasts,
            no_interval="; ".join(dict.fromkeys(lacking)) or None,
            interval_draws=max((each.draws for each in made), default=0),
            interval_error=max((each.largest_error for each in made), default=0.0),
        )


def reason_for(error: OddsmithError) -> str:
    """Why an interval is missing, with any way out."""
    problem = error.problems[0]
    return f"{problem.message} ({problem.help})" if problem.help else problem.message


def _outcomes(beliefs: Beliefs) -> Outcomes:
    measured = {name: {"mean": m.mean, "sd": m.sd} for name, m in beliefs.measurements.items()}
    return {**beliefs.posteriors, **measured}


def _differ(name: str, first: Outcomes | None, second: Outcomes | None) -> bool:
    if first is None or second is None:
        return False
    floor = first[name].get("sd", 0.0)  # a mean near 0 is judged against the spread
    pairs = zip(first[name].values(), second[name].values())
    return any(abs(a - b) > _ROUNDING * max(abs(a), abs(b), floor) for a, b in pairs)


def _minus(first: Outcomes, second: Outcomes) -> Outcomes:
    """Exactly 0 where they differ only by rounding."""
    moved = {name for name in first if _differ(name, first, second)}
    return {
        name: {key: p - second[name][key] if name in moved else 0.0 for key, p in found.items()}
        for name, found in first.items()
    }


def _agreed(ways: Sequence[Outcomes]) -> tuple[Outcomes, Bounds]:
    """The outcomes that are the same in every way, and the range of each of the others."""
    first = ways[0]
    varying = [name for name in first if any(_differ(name, first, way) for way in ways[1:])]
    points = ({n: {key: (p, p) for key, p in way[n].items()} for n in varying} for way in ways)
    bounds = _hull(points) or {}
    return {name: found for name, found in first.items() if name not in bounds}, bounds


def _hull(ranges: Iterable[Bounds]) -> Bounds | None:
    """The least ranges that hold them all."""
    hull: dict[str, dict[str, tuple[float, float]]] = {}
    for bounds in ranges:
        for name, ends in bounds.items():
            so_far = hull.setdefault(name, dict(ends))
            for key, (low, high) in ends.items():
                so_far[key] = min(low, so_far[key][0]), max(high, so_far[key][1])
    return hull or None
