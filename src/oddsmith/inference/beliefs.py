"""The answer to a query, whichever engine gave it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import ArgumentError
from oddsmith.inference.series.copies import ByCopy
from oddsmith.model.blocks import Address, Blocks
from oddsmith.model.evidence import AssumedPolicy, ConditionedModel
from oddsmith.model.model import Model
from oddsmith.model.names import Names, as_name, names_of
from oddsmith.model.result import Averaging, Result

Distribution = dict[str, float]
Bounds = Mapping[str, Mapping[str, tuple[float, float]]]  # by node, and then by state
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Moments:
    """The belief about a measurement."""

    mean: float
    sd: float


@dataclass(frozen=True, slots=True)
class Histogram:
    """`chances` has one for each bar. The outer bars also hold what lies beyond the edges."""

    edges: Sequence[float]
    chances: Sequence[float]


@dataclass(frozen=True, slots=True)
class Spread(Moments):
    """The belief about an amount. `error` estimates that of each figure, in the amount's units."""

    quantiles: Mapping[str, float]  # by share: "0.05"
    error: float
    histogram: Histogram


@dataclass(frozen=True, slots=True)
class Setting:
    """One state for each of several nodes."""

    states: Mapping[str, str]
    probability: float


@dataclass(frozen=True, slots=True)
class Sampling:
    """How far estimates from sampling can be trusted."""

    samples: int
    effective_samples: float
    standard_errors: Mapping[str, Distribution]  # for a measurement, of its `mean` and `sd`
    log_evidence_error: float
    joint_errors: Sequence[float] | None
    # For the plot: after how many samples, and each state's estimate and standard error then.
    checkpoints: Sequence[int] = field(repr=False)
    progress: Mapping[str, Mapping[str, Sequence[tuple[float, float]]]] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Intervals:
    """Central credible intervals on the posteriors, over all that is uncertain."""

    level: float
    bounds: Bounds
    standard_errors: Bounds  # of each end, as if the draws were independent
    draws: int
    effective_draws: float

    @property
    def largest_error(self) -> float:
        errors = self.standard_errors.values()
        return max((max(ends) for states in errors for ends in states.values()), default=0.0)


class Posterior(Distribution):
    """A node's probabilities, in which a state is found as in a finding: `True` is `yes`."""

    __slots__ = ()

    def __missing__(self, state: object) -> float:
        try:
            position = Names(self).find(as_name(state), "this node", "state")
        except ArgumentError as error:
            raise NotAsked(error.problems[0].message, help=error.problems[0].help) from None
        return list(self.values())[position]

    def __contains__(self, state: object) -> bool:
        return self.get(state) is not None

    def get(self, state: Any, default: Any = None, /) -> Any:
        return Mapping.get(self, state, default)


Positions = dict[str, tuple[tuple[str, int], ...]]  # by node: each state, and where its share is


@dataclass(frozen=True)
class Beliefs(Result, Mapping[str, Distribution]):
    """Posteriors by name: `beliefs["rain"]["yes"]`."""

    posteriors: Mapping[str, Distribution]
    log_evidence: float
    method: str = "exact"
    evidence: Mapping[str, str] = field(default_factory=dict)
    do: Mapping[str, str] = field(default_factory=dict)
    measurements: Mapping[str, Moments] = field(default_factory=dict)
    under_policy: AssumedPolicy | None = None  # the decisions follow the model's best policy
    weighted: bool = field(default=False, repr=False)  # so `log_evidence` is not of a probability
    joint: Sequence[Setting] | None = None
    priors: Mapping[str, Distribution] | None = None  # with no findings and no interventions
    sampling: Sampling | None = None
    intervals: Intervals | None = None
    had: Mapping[str, str] | None = None  # so the answer is of what would have been
    bounds: Bounds | None = None  # under `had`, for the nodes that have no one posterior
    tight: bool | None = None  # whether each of those bounds is known to be reached
    unknowns: Averaging | None = None
    by_gates: bool = field(default=False, repr=False)  # what would have been rests on gates
    filtered: bool = field(default=False, repr=False)  # a copy knows no later item's findings
    blocks: Blocks | None = field(default=None, repr=False, compare=False)  # to show copies by

    # Those from a circuit have their posteriors end to end, and name each only when it is read.
    _shares: ClassVar[Sequence[float]] = ()
    _positions: ClassVar[Positions | None] = None

    def __post_init__(self) -> None:
        if self.unknowns and self.unknowns.method != "exact":
            object.__setattr__(self, "method", self.unknowns.method)

    @classmethod
    def quickly(cls, **given: Any) -> "Beliefs":
        """In a third of the time of calling the class, but only plain defaults can be left out."""
        beliefs = object.__new__(cls)
        vars(beliefs).update(given)
        return beliefs

    def __getitem__(self, node: str) -> dict[Any, float]:
        try:
            if (positions := self._positions) is None:
                return Posterior(self.posteriors[node])
            posterior, shares = Posterior(), self._shares
            for state, position in positions[node]:
                posterior[state] = shares[position]
            return posterior
        except KeyError:
            return Posterior(self._loosely(as_name(node)))

    def _named(self) -> dict[str, Distribution]:
        shares, positions = self._shares, self._positions or {}
        named: dict[str, Distribution] = {}
        for node, states in positions.items():
            named[node] = posterior = {}
            for state, position in states:
                posterior[state] = shares[position]
        return named

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def _loosely(self, node: str) -> Distribution:
        if (address := self._address(node)) and address.name in self.posteriors:
            return self.posteriors[address.name]
        found = Names(self.posteriors).candidates(node)
        if len(found) == 1:
            return self.posteriors[found[0]]
        remedy = "an observed or forced node has one only if it is asked for by name"
        if node in self.measurements:
            remedy = "it is a measurement: look in `.measurements`"
        if node in (self.bounds or ()):
            remedy = "what it would have been is known only within `bounds`"
        raise NotAsked(f"there is no posterior for `{node}`", help=remedy)

    def _address(self, name: str) -> Address | None:
        try:
            return self.blocks.find(name) if self.blocks else None
        except ArgumentError:
            return None

    def to_numpy(self, name: str) -> Floats:
        """A node's probabilities, in the order of its states, or a measurement's mean and sd.

        The name of a block's node gives a row for each copy.
        """
        name, known = as_name(name), (self.posteriors, self.measurements)
        if any(name in each for each in known) or not (address := self._address(name)):
            return np.array(self._row(name))
        if not address.open:
            return np.array(self._row(address.name))
        for each in known:
            if isinstance(each, ByCopy) and (rows := each.whole(address.node)) is not None:
                return rows
        copies = [self._row(member.name) for member in address.members()]
        if len(set(map(len, copies))) > 1:
            raise ArgumentError(f"the copies of `{name}` have different numbers of states")
        return np.array(copies)

    def _row(self, name: str) -> list[float]:
        found = self.measurements.get(name)
        return [found.mean, found.sd] if found else list(self[name].values())

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions or self.posteriors)

    def __len__(self) -> int:
        return len(self._positions or self.posteriors)


# Set afterwards, or the dataclass would take it for a default. An instance's own value hides it.
_on_demand = cached_property(Beliefs._named)
_on_demand.__set_name__(Beliefs, "posteriors")
Beliefs.posteriors = _on_demand  # type: ignore[assignment]


class NotAsked(ArgumentError, KeyError):
    """A result holds nothing under this name."""


def targets_of(
    situation: ConditionedModel, nodes: str | Iterable[object] | None
) -> tuple[str, ...]:
    """The nodes asked for, by their exact names: by default, every one that is not settled."""
    model = situation.model
    asked = model.nodes_named(nodes)
    if not asked:
        unasked = situation.unasked
        return tuple([name for name in model.chance if name not in unasked])
    for node in asked:
        if node.kind == "utility":
            remedy = "`oddsmith decide` gives expected utilities"
            raise ArgumentError(f"`{node.name}` is a utility, which has no posterior", help=remedy)
    return tuple(dict.fromkeys(node.name for node in asked))


def risen(
    beliefs: Mapping[str, Distribution], priors: Mapping[str, Distribution], names: Iterable[str]
) -> list[tuple[str, str]]:
    """Of each named node that moved, the state that gained most, largest gain first."""
    gains = []
    for name in names:
        gain, state = max((p - priors[name][s], s) for s, p in beliefs[name].items())
        if gain > _ROUNDING:
            gains.append((gain, name, state))
    return [(name, state) for _, name, state in sorted(gains, key=lambda found: -found[0])]


def certainty(states: tuple[str, ...], state: int) -> Distribution:
    return {name: float(position == state) for name, position in names_of(states).exact.items()}


def settings(model: Model, names: Sequence[str], joint: Floats) -> list[Setting]:
    """The entries of a joint table, the last node changing fastest."""
    every = product(*(model.nodes[name].states for name in names))
    return [
        Setting(dict(zip(names, states)), p) for states, p in zip(every, joint.ravel().tolist())
    ]
