"""Rules for averaging over the unknowns that vary: each gives the hidden nodes and their values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from math import ceil, inf, prod
from typing import Any, ClassVar

import numpy as np
from scipy.special import logsumexp

from oddsmith import limits
from oddsmith.arrays import Floats
from oddsmith.errors import TooLarge
from oddsmith.model.distributions import FAMILIES
from oddsmith.model.result import Method
from oddsmith.model.unknowns.breaks import breaks_of, is_oblique
from oddsmith.model.unknowns.points import PER_PANEL, gauss_jacobi, panels, sobol
from oddsmith.model.unknowns.survey import WAYS_OUT, Survey

REACH = 8.0  # in scores, beyond which the prior has a chance of 1e-15
SCRAMBLES = 8
USUAL_DRAWS = 8_192
_MOST_OWNERS = 2  # of unknowns, for a node each
_MOST_POINTS = 2**15  # of all the hidden nodes together
_MOST_EXACT = 1024  # points of one unknown
_RAREST, _RAREST_TAUGHT = 1e-16, 1e-100  # values of a count that are kept
_MOST_PANELS = 512
_FIRST_PANELS, _PAYOFF_PANELS = 8, 64


@dataclass(frozen=True)
class Points:
    """Each of `values` has an axis for each hidden node, of length 1 where it does not vary.

    Their keys are uncertain and derived parameters, and the shares of counts.
    """

    weights: Mapping[str, Floats]  # the table of each hidden node
    values: Mapping[str, Floats]
    log_mass: float = 0.0  # of the prior, in the range that the points cover

    @property
    def chances(self) -> Floats:
        return np.asarray(reduce(np.multiply.outer, self.weights.values(), np.ones(())))


@dataclass(frozen=True)
class Exact:
    """For polynomials in Betas, and for counts with few values."""

    axes: Mapping[str, tuple[Floats, Floats]]  # each unknown's values and their chances
    method: ClassVar[Method] = "exact"

    def points(self, survey: Survey) -> Points:
        return _product(survey, self.axes, {})


@dataclass(frozen=True)
class Quadrature:
    """Composite Gauss-Legendre over each unknown's scores, with an edge at each threshold."""

    exact: Mapping[str, tuple[Floats, Floats]]
    spans: Mapping[str, Sequence[tuple[float, float]]]  # of the posterior, and maybe the prior
    count: int  # of the panels in a span
    lobatto: bool = False  # only to check the usual points by
    method: ClassVar[Method] = "quadrature"
    _breaks: dict[Any, Floats] = field(default_factory=dict, compare=False)

    def edges(self, survey: Survey, name: str) -> Floats:
        even = np.concatenate([np.linspace(*span, self.count + 1) for span in self.spans[name]])
        if (key := (name, even.min(), even.max())) not in self._breaks:
            self._breaks[key] = breaks_of(survey, *key)
        return np.union1d(even, self._breaks[key])

    def points(self, survey: Survey) -> Points:
        scored = {name: panels(self.edges(survey, name), self.lobatto) for name in self.spans}
        return _product(survey, self.exact, scored)

    def coarser(self) -> "Quadrature":
        return replace(self, count=self.count // 2)

    def interlaced(self) -> "Quadrature":
        return replace(self, lobatto=True)

    def finer(self, survey: Survey) -> "Quadrature | None":
        finer = replace(self, count=2 * self.count)
        return finer if finer.count <= _MOST_PANELS and finer.fits(survey) else None

    def fits(self, survey: Survey) -> bool:
        sizes = [PER_PANEL * (len(self.edges(survey, name)) - 1) for name in self.spans]
        return prod(sizes) * prod(len(values) for values, _ in self.exact.values()) <= _MOST_POINTS


@dataclass(frozen=True)
class Draws:
    """Randomised quasi-Monte Carlo (Owen 1995): one hidden node, with the scrambles end to end."""

    each: int  # draws in a scramble
    seed: int
    scrambles: Sequence[int] = range(SCRAMBLES)
    chosen: bool = False  # their number is the user's
    method: ClassVar[Method] = "draws"

    @classmethod
    def of(cls, samples: int | None, seed: int) -> "Draws":
        return cls(ceil((samples or USUAL_DRAWS) / SCRAMBLES), seed, chosen=samples is not None)

    @property
    def count(self) -> int:
        return self.each * len(self.scrambles)

    def points(self, survey: Survey) -> Points:
        names, chances = survey.varying, np.full(self.count, 1 / self.count)
        if len(names) * self.count > limits.UNKNOWN_VALUES:
            message = f"{self.count:,} draws of {len(names):,} unknown numbers are too many"
            raise TooLarge(message, help=f"lower --samples, {WAYS_OUT}")
        scores = np.hstack([sobol(len(names), self.each, self.seed, s) for s in self.scrambles])
        known = {name: mean.reshape(1) for name, mean in survey.means.items()}
        values = survey.parameters.values(survey.unknowns, dict(zip(names, scores)), known, chances)
        return Points({_hidden_name(survey, survey.owners): chances}, values)

    def in_place_of(self, rule: "Rule") -> list["Draws"]:
        """What to try in turn, where there is no room for tables or bins at each of its points."""
        sizes = [self.each] if self.chosen else [self.each, self.each // 4, self.each // 16]
        below = rule.each if isinstance(rule, Draws) else inf if isinstance(rule, Quadrature) else 0
        return [replace(self, each=size) for size in sizes if size < below]

    def replicates(self) -> Iterator["Draws"]:
        return (replace(self, scrambles=[scramble]) for scramble in self.scrambles)


Rule = Exact | Quadrature | Draws


def first_rule(survey: Survey, draws: Draws) -> Rule:
    """Exact if it can be. Otherwise quadrature, for up to two unknowns, and else the `draws`."""
    if len(survey.owners) > _MOST_OWNERS:
        return draws
    sizes = {name: _exact_size(survey, name) for name in survey.varying}
    if prod(sizes.values()) <= _MOST_POINTS:
        return Exact({name: _exact(survey, name, int(size)) for name, size in sizes.items()})
    if len(sizes) > _MOST_OWNERS or is_oblique(survey):
        return draws
    whole = [name for name in sizes if _is_whole(survey, name)]
    if any(sizes[name] == inf for name in whole):
        return draws
    few = [name for name in sizes if name in whole or sizes[name] <= PER_PANEL * _FIRST_PANELS]
    exact = {name: _exact(survey, name, int(sizes[name])) for name in few}
    spans = {name: [(-REACH, REACH)] for name in sizes if name not in exact}
    # A risk profile is made of the points themselves, so a payoff needs more than its mean does.
    paid = survey.question.rounds or any(use.node.kind == "utility" for use in survey.uses)
    rule = Quadrature(exact, spans, _PAYOFF_PANELS if paid and len(sizes) == 1 else _FIRST_PANELS)
    return rule if rule.fits(survey) else draws


def _is_whole(survey: Survey, name: str) -> bool:
    written = survey.parameters.expressions.get(name)
    return written is not None and FAMILIES[written.term.value].whole


def _exact_size(survey: Survey, name: str) -> float:
    unknown, size = survey.unknowns[name], inf
    if unknown.beta and survey.degrees[name] < inf:
        size = survey.degrees[name] // 2 + 1
    elif unknown.law and unknown.law.whole:
        low = unknown.law.support()[0]
        logs = unknown.law.log_density(low + np.arange(_MOST_EXACT + 1))
        rare = _RAREST_TAUGHT if survey.taught else _RAREST
        size = np.flatnonzero(logs > np.log(rare)).max(initial=0) + 1
        size = size if unknown.law.sf(low + size - 1) < _RAREST * 100 else inf
    return size if size <= _MOST_EXACT else inf


def _exact(survey: Survey, name: str, size: int) -> tuple[Floats, Floats]:
    unknown: Any = survey.unknowns[name]
    if unknown.beta:
        return gauss_jacobi(unknown.beta, size)
    values = unknown.law.support()[0] + np.arange(size, dtype=float)
    chances = np.exp(unknown.law.log_density(values))
    return values, chances / chances.sum()


def _product(
    survey: Survey,
    exact: Mapping[str, tuple[Floats, Floats]],
    scored: Mapping[str, tuple[Floats, Floats]],
) -> Points:
    names = [*scored, *exact]

    def along(name: str, values: Floats) -> Floats:
        return values.reshape([-1 if other == name else 1 for other in names])

    weights, log_mass = {name: chances for name, (_, chances) in exact.items()}, 0.0
    for name, (scores, widths) in scored.items():
        logs = np.log(widths) - (scores**2 + np.log(2 * np.pi)) / 2
        weights[name] = np.exp(logs - logsumexp(logs))
        log_mass += float(logsumexp(logs))
    points = Points({_hidden_name(survey, [name]): weights[name] for name in names}, {}, log_mass)
    known = {name: along(name, values) for name, (values, _) in exact.items()}
    known |= {name: along(name, mean) for name, mean in survey.means.items()}
    at = {name: along(name, scores) for name, (scores, _) in scored.items()}
    return replace(
        points, values=survey.parameters.values(survey.unknowns, at, known, points.chances)
    )


def _hidden_name(survey: Survey, names: Sequence[str]) -> str:
    name = f"unknown {names[0]}" if len(names) == 1 else "the unknowns"
    while survey.model.names.candidates(name):
        name += "'"
    return name
