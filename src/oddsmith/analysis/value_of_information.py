"""The expected value of perfect information, EVPI (Howard 1966), for each unknown in turn.

EVPI(X) = CE(the diagram with arcs from X to the later decisions) - CE(the diagram), where CE is the
certainty equivalent of the best policy. Under a bankroll it is the buying price: the fee that makes
the two equal. For a test's result, this is the expected value of sample information (EVSI).
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from oddsmith.decision.absorption import absorbed, around_each, can_absorb
from oddsmith.decision.advice import tidied
from oddsmith.decision.collapsing import collapsed
from oddsmith.decision.elimination import CertaintyEquivalent
from oddsmith.decision.influence_diagram import (
    InfluenceDiagram,
    consequences,
    forced_states,
    open_decisions,
    with_decisions_fixed,
)
from oddsmith.decision.potentials import Potentials
from oddsmith.decision.solution import Solution, solve
from oddsmith.decision.utility import Attitude
from oddsmith.engine.elimination_order import Scope
from oddsmith.engine.factor_graph import Factor
from oddsmith.errors import ArgumentError, TooLarge
from oddsmith.inference.marginals import exact
from oddsmith.model.assignments import among
from oddsmith.model.cpds.tables import table_of
from oddsmith.model.evidence import ConditionedModel
from oddsmith.model.names import listed
from oddsmith.model.nodes import Node, as_uniform
from oddsmith.model.result import Averaging, Result

_RANGES = 2_000  # into which a measurement is cut
_FARTHEST = 7.0  # standard deviations from a mean that they reach
_FEWEST_TOGETHER = 12  # candidates; fewer are as quick one at a time


@dataclass(frozen=True, slots=True)
class Candidate:
    """`net` is `value` less `cost`, where a cost was given.

    Where `value` compares local optima, the true one is at most `upper_bound`.
    """

    node: str
    value: float
    cost: float | None = None
    net: float | None = None
    upper_bound: float | None = None
    standard_error: float | None = None  # of a parameter's value, where that comes from draws


@dataclass(frozen=True)
class InformationValues(Result):
    """What learning each unknown just `before` a decision is worth, in the payoff's units.

    `certainty_equivalent` is that of the model's own best policy, which they add to.
    """

    candidates: Sequence[Candidate]  # best first
    before: str
    certainty_equivalent: float
    skipped: Mapping[str, str]  # why each other unknown has no value here
    seen: Sequence[str]  # the candidates that the decisions know anyway, and so are worth 0
    local_optimum: bool  # some policies were too many to search, so values may be off either way
    upper_bound: float | None  # on `certainty_equivalent`, where that is only a local optimum
    risk_tolerance: float | None
    bankroll: float | None
    evidence: Mapping[str, str]
    do: Mapping[str, str]
    unknowns: Averaging | None = None


def value_of_information(
    situation: ConditionedModel,
    *,
    before: str | None = None,
    candidates: Sequence[str] | None = None,
    costs: Mapping[str, float] | None = None,
    attitude: Attitude = Attitude(),  # noqa: B008 (it is frozen)
    memory_limit: int,
) -> InformationValues:
    """One solution for each candidate, in which that decision and all later ones know it."""
    situation = with_decisions_fixed(situation, memory_limit)
    later = _from_decision(situation, before)
    names, skipped = _candidates(situation, later, candidates)
    problem = collapsed(InfluenceDiagram(situation), attitude, memory_limit)
    base = problem.solved(attitude, memory_limit)
    require_solvent(base)
    found, all_exact = [], base.exact
    unsure = [name for name in names if not _is_certain(situation.model.nodes[name])]
    knowing = _InformedDiagrams(situation, unsure, later, attitude, memory_limit)
    for name in names:
        certain = _is_certain(situation.model.nodes[name])
        informed = base if certain else solve(knowing(name), attitude, memory_limit)
        value, cost = price_of(informed, base), (costs or {}).get(name)
        both_exact = base.exact and informed.exact
        most = None if both_exact else max(float(informed.bound - base.value), 0.0)
        net = None if cost is None else value - cost
        found.append(Candidate(name, value, cost=cost, net=net, upper_bound=most))
        all_exact = all_exact and both_exact
    return InformationValues(
        candidates=_best_first(found),
        before=later[0],
        certainty_equivalent=float(tidied(base, base.value)),
        skipped=skipped,
        seen=[name for name in names if _is_seen(situation, name, later)],
        local_optimum=not all_exact,
        upper_bound=base.upper_bound(),
        risk_tolerance=attitude.risk_tolerance,
        bankroll=attitude.bankroll,
        evidence=situation.evidence,
        do=situation.do,
    )


def with_candidates(
    values: InformationValues, more: Iterable[Candidate], costs: Mapping[str, float]
) -> InformationValues:
    priced = [
        replace(c, cost=costs[c.node], net=c.value - costs[c.node]) if c.node in costs else c
        for c in more
    ]
    return replace(values, candidates=_best_first([*values.candidates, *priced]))


def _best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: (candidate.cost or 0.0) - candidate.value)


def _from_decision(situation: ConditionedModel, before: str | None) -> list[str]:
    """The open decisions, from the one named on."""
    decisions = open_decisions(situation)
    if not decisions:
        remedy = "name a node to learn about, as in `oddsmith next MODEL NODE`"
        raise ArgumentError("no decision is open, so no information can change one", help=remedy)
    name = decisions[0] if before is None else situation.model.node(before).name
    if name not in decisions:
        remedy = f"the open decisions are {listed(decisions)}"
        raise ArgumentError(f"`{name}` is not an open decision", help=remedy)
    return decisions[decisions.index(name) :]


def _candidates(
    situation: ConditionedModel, later: list[str], asked: Sequence[str] | None
) -> tuple[list[str], dict[str, str]]:
    """The unknowns that can be learnt in time, and why the others cannot."""
    model, settled = situation.model, situation.settled
    too_late = consequences(situation, later)
    names, skipped = [], {}
    unsettled = (model.finest(name) for name in model.chance if name not in settled)
    for name in dict.fromkeys(unsettled if asked is None else asked):
        if model.nodes[name].kind != "chance":
            skipped[name] = f"is a {model.nodes[name].kind}"
        elif name in settled:
            skipped[name] = "is known already"
        elif name in too_late:
            skipped[name] = f"is not settled until `{later[0]}` has been decided"
        else:
            names.append(name)
        if asked and skipped:
            raise ArgumentError(f"`{name}` cannot be a candidate: it {skipped[name]}")
    return names, skipped


def _is_certain(node: Node) -> bool:
    """As the state in which a cohort starts is."""
    root = bool(node.states) and not node.parents
    return root and node.cpd is not None and np.count_nonzero(node.cpd.table(node)) == 1


def _is_seen(situation: ConditionedModel, name: str, later: list[str]) -> bool:
    model = situation.model
    if model.memory == "limited":
        return all(name in model.parents[decision] for decision in later)
    so_far = model.decisions[: model.decisions.index(later[0]) + 1]
    return any(name in model.parents[decision] for decision in so_far)


def price_of(informed: Solution, base: Solution) -> float:
    if base.diagram.matches(base.value, informed.value):
        return 0.0

    def value_after(fee: float) -> float:
        return float(solve(charged(informed.diagram, fee), base.attitude, base.memory_limit).value)

    return buying_price(float(informed.value), float(base.value), base.attitude, value_after)


def require_solvent(solution: Solution) -> None:
    if (bankroll := solution.attitude.bankroll) is not None and solution.value <= -bankroll:
        message = "every course can lose the whole bankroll, so information has no price"
        raise ArgumentError(message, help="give a larger bankroll, or a risk tolerance")


def charged(diagram: Potentials, fee: float) -> Potentials:
    """The diagram with a fee taken from its total."""
    (scope, payoffs), *others = diagram.payoffs
    return replace(diagram, payoffs=(Factor(scope, np.asarray(payoffs - fee)), *others))


def buying_price(
    informed: float, uninformed: float, attitude: Attitude, value_after: Callable[[float], float]
) -> float:
    """The fee at which the value of deciding with information falls to that without it.

    That is the gain in certainty equivalent, except under a bankroll: there the fee makes its payer
    poorer and so more averse to risk, and the price is less.
    """
    if (bankroll := attitude.bankroll) is None:
        return informed - uninformed
    from scipy.optimize import brentq

    def surplus(fee: float) -> float:
        return max(value_after(fee), -bankroll) - uninformed

    gain = informed - uninformed
    return gain if surplus(gain) >= 0 else float(brentq(surplus, 0.0, gain, xtol=1e-13 * gain))


class _InformedDiagrams:
    """Call it with any of `names`, for the diagram in which the `later` decisions know that."""

    def __init__(
        self,
        situation: ConditionedModel,
        names: Sequence[str],
        later: Sequence[str],
        attitude: Attitude,
        memory_limit: int,
    ) -> None:
        self.situation, self.later, self.separator = situation, later, None
        model, decisions = situation.model, open_decisions(situation)
        caused = consequences(situation, decisions)
        behind = [name for name in names if name not in caused and model.nodes[name].states]
        self.reduced: dict[str, tuple[Potentials, Scope]] = {}
        # A summary hides its nodes' independence, on which limited memory's exact answers rest.
        if not names or (model.memory == "limited" and decisions[1:]):
            return
        if len(behind) >= _FEWEST_TOGETHER:
            with suppress(TooLarge):  # one node at a time can need far less than all
                self.separator = _Separator.of(situation, caused, behind, memory_limit)
        if can_absorb(InfluenceDiagram(situation).diagram, attitude):
            self._reduce(names, CertaintyEquivalent(attitude))

    def _reduce(self, names: Sequence[str], utility: CertaintyEquivalent) -> None:
        """Sum out, once for many candidates, the payoffs and unknowns that they do not touch."""
        if separator := self.separator:
            separator.diagram = absorbed(separator.diagram, separator.scope, utility)
            names = [name for name in names if name not in separator.tables]
        names = [name for name in names if self.situation.model.nodes[name].states]
        if len(names) >= _FEWEST_TOGETHER:
            problem = InfluenceDiagram(self.situation, names)
            scopes = {name: problem.variables([name]) for name in names}
            diagrams = around_each(problem.diagram, scopes, utility)
            self.reduced = {name: (diagrams[name], scopes[name]) for name in names}

    def __call__(self, name: str) -> Potentials:
        if self.separator and name in self.separator.tables:
            diagram, learnt = self.separator.with_node(name)
        elif name in self.reduced:
            diagram, learnt = self.reduced[name]
        else:
            problem = InfluenceDiagram(_discretised(self.situation, name), [name])
            diagram, learnt = problem.diagram, problem.variables([name])
        return diagram.knowing(
            learnt, map(self.situation.model.names.exact.__getitem__, self.later)
        )


class _Separator:
    """The nodes that d-separate what no decision affects from the decisions and the payoffs.

    Their joint posterior stands in for the network behind them. One pass for each of their settings
    gives every node's table given them, of shape (*their states, its states), so each candidate
    needs only a small diagram.
    """

    def __init__(
        self,
        situation: ConditionedModel,
        separator: tuple[str, ...],
        behind: list[str],
        memory_limit: int,
    ) -> None:
        model = situation.model
        joint = exact(situation, (), (separator,), memory_limit).joints[separator]
        self.tables = {n: np.zeros((*joint.shape, len(model.nodes[n].states))) for n in behind}
        for setting in map(tuple, np.argwhere(joint > 0).tolist()):
            seen = (among(model.nodes[name], [state]) for name, state in zip(separator, setting))
            findings = (*situation.findings, *seen)
            found = exact(replace(situation, findings=findings), tuple(behind), (), memory_limit)
            for name, posterior in found.posteriors.items():
                self.tables[name][setting] = list(posterior.values())
        known = {f.node: f.state for f in situation.findings if f.state is not None}
        cut = model.with_nodes(as_uniform(model.nodes[name]) for name in separator)
        problem = InfluenceDiagram(ConditionedModel(cut, (), {**known, **situation.interventions}))
        with np.errstate(divide="ignore"):
            weight = problem.factor(separator, np.log(joint))
        self.scope = weight.scope
        self.diagram = replace(problem.diagram, weights=(*problem.diagram.weights, weight))

    @classmethod
    def of(
        cls, situation: ConditionedModel, caused: set[str], behind: list[str], memory_limit: int
    ) -> "_Separator | None":
        """None where the separator has too many settings to be the quicker way."""
        model, settled = situation.model, situation.settled
        ahead = {*caused, *model.decisions, *model.utilities}
        parents = {parent for name in ahead for parent in model.parents[name]} - ahead - settled
        separator = tuple(
            n
            for n, node in model.nodes.items()
            if n in parents and node.kind == "chance" and node.states[1:]
        )
        if not separator or prod(len(model.nodes[name].states) for name in separator) > len(behind):
            return None
        forced = replace(situation, interventions=forced_states(situation))
        return cls(forced, separator, behind, memory_limit)

    def with_node(self, name: str) -> tuple[Potentials, tuple[int, ...]]:
        """The diagram with a node from behind the separator, and that node's variable."""
        sizes, table = self.diagram.sizes, self.tables[name]
        tables = (*self.diagram.tables, Factor((*self.scope, len(sizes)), table))
        return replace(self.diagram, sizes=(*sizes, table.shape[-1]), tables=tables), (len(sizes),)


def _discretised(situation: ConditionedModel, name: str) -> ConditionedModel:
    """The situation in which a measurement is a node whose states are narrow ranges of it.

    Only the ranges in which the best choice changes lose anything, by the square of their width.
    """
    node, cpd = situation.model.nodes[name], situation.model.measurements.get(name)
    if cpd is None:
        return situation
    from scipy.special import ndtr

    means, sds, _ = np.moveaxis(cpd.rows.full[..., None], -2, 0)
    edges = np.unique(means + sds * np.linspace(-_FARTHEST, _FARTHEST, _RANGES))
    edges = np.concatenate([[-np.inf], edges[:: -(-len(edges) // _RANGES)], [np.inf]])
    table = np.diff(ndtr((edges - means) / sds))
    ranged = replace(node, states=tuple(map(str, range(len(edges) - 1))), cpd=table_of(table))
    return replace(situation, model=situation.model.with_nodes([ranged]))
