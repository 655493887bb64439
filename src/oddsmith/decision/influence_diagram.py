"""Influence diagrams (Howard and Matheson 1984): from a conditioned model to its potentials.

Findings first settle which decisions are still open. Then each chance node gives the factors of its
CPD, each finding a likelihood and each utility node a payoff, at the states that are fixed.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.decision.condensing import condensed
from oddsmith.decision.potentials import Potentials
from oddsmith.decision.solution import Solution, solve
from oddsmith.decision.utility import Attitude
from oddsmith.engine.elimination_order import Scope
from oddsmith.engine.factor_graph import Factor
from oddsmith.errors import ArgumentError, EvidenceError, TooLarge
from oddsmith.inference.conflict import impossible
from oddsmith.inference.factors import case_of, without_unit_axes
from oddsmith.inference.marginals import exact
from oddsmith.inference.memo import MOST_CELLS, kept
from oddsmith.model.cpds import Part
from oddsmith.model.evidence import ConditionedModel, Finding
from oddsmith.model.graph import reachable
from oddsmith.model.model import Model
from oddsmith.model.names import listed
from oddsmith.model.nodes import Node, as_uniform, cpd_of

ROOM_FOR_MODEL = MOST_CELLS // 16  # in the memo, for a model that keeps plans of its own
_OR_WATCH = "or ask what an onlooker would believe with `--onlooker`"


class _CpdFactor(NamedTuple):
    node: str
    part: Part
    separated: bool  # by a finding on the node, into a factor for each parent
    factor: Factor


class InfluenceDiagram:
    """A situation's diagram, in which a node's variable is its position in the model.

    It holds what bears on the payoffs, the findings, what is known, and the `wanted` nodes.
    """

    def __init__(self, situation: ConditionedModel, wanted: Iterable[str] = ()) -> None:
        self.situation, self.model = situation, situation.model
        model, self.decisions = self.model, open_decisions(situation)
        self._settled = replace(situation, interventions=forced_states(situation))
        self._pattern, self._states, self._logs = case_of(self._settled)
        model.require_order(model.utilities)
        parents = [model.parents[name] for name in (*model.decisions, *model.utilities)]
        hidden = situation.hidden
        needed = chain(wanted, hidden, self._pattern.observed, *self._pattern.weighted, *parents)
        self._sizes = [len(node.states) for node in model.nodes.values()]
        self._cpd_factors = list(self._factors_above(list(needed)))
        self._payoffs = {name: self._payoff_factors(name) for name in model.utilities}
        self.hidden = self.variables(hidden)  # that stand for the unknowns

    @property
    def whole(self) -> "InfluenceDiagram":
        """The problem with all its tables."""
        return self

    @cached_property
    def diagram(self) -> Potentials:
        return self._diagram({})

    @property
    def terms(self) -> list[tuple[Node, Factor]]:
        """Each utility with its payoffs, before any scale or weight."""
        return [(self.model.nodes[name], f) for name, own in self._payoffs.items() for f in own]

    @property
    def tabled(self) -> list[str]:
        """The chance nodes whose tables are in the diagram."""
        names = dict.fromkeys(each.node for each in self._cpd_factors)
        return [name for name in names if name not in self._payoffs]

    def number(self, name: str) -> int:
        return self.model.names.exact[name]

    def variables(self, names: Iterable[str]) -> Scope:
        """The variables of those nodes whose state is not settled."""
        return tuple([v for v in self._scope(map(self.number, names)) if v not in self._states])

    def solved(self, attitude: Attitude, memory_limit: int, condensing: bool = False) -> Solution:
        """Raises ImpossibleEvidence, or TooLarge before anything is allocated.

        `condensing` is for a caller that needs the policy and its worth, but not every table.
        """
        try:
            solution = solve(self.diagram, attitude, memory_limit)
        except TooLarge:
            if not condensing or not (smaller := condensed(self.diagram, memory_limit)):
                raise
            solution = solve(smaller, attitude, memory_limit)
        if solution.log_evidence == -np.inf:
            raise impossible(self._settled, memory_limit)
        return solution

    def varied(self, tables: Mapping[str, Floats]) -> Potentials:
        """The diagram with a kept variable for cases, in which nodes have these other tables.

        Each has an axis for each parent, one for the states or the payoff, and then the cases.
        A CPD that is not `tabular` has an axis for its rows in place of the parents'.
        """
        count = next(iter(tables.values())).shape[-1]
        cases = {name: np.moveaxis(table, -1, 0) for name, table in tables.items()}
        return self._diagram(cases).with_cases(count)

    def payoffs_in(self, outcome: str) -> tuple[Factor, ...]:
        """The payoffs that count towards one outcome, in its own units."""
        return tuple(_scaled(f, node.scale) for node, f in self.terms if node.outcome == outcome)

    def factor(self, names: Iterable[str], values: Floats, cases: bool = False) -> Factor:
        """An array over some nodes, after a first axis of `cases`, at the states that are fixed."""
        return self._indexed(self._scope(map(self.number, names)), values, cases)

    def _factors_above(self, needed: list[str]) -> Iterator[_CpdFactor]:
        """Of the chance nodes among these and their ancestors, causes first. Others are barren."""
        model, forced, separating = self.model, self._pattern.forced, set(self._pattern.separated)
        tabled = model.ancestors(needed, cut=forced).difference(forced, self.decisions)
        model.require_order(tabled)
        if not tabled.isdisjoint(model.bare):
            model.require_numbers()
        for name in filter(tabled.__contains__, model.order):
            node, separated = model.nodes[name], name in separating
            family = tuple(map(self.number, (*node.parents, name)))
            pieces = cpd_of(node).factors(node, family, self._new_variable, separated, True)
            for part, scope, table in pieces:
                factor = Factor(self._scope(scope), without_unit_axes(table))
                yield _CpdFactor(name, part, separated, factor)

    def _payoff_factors(self, name: str) -> list[Factor]:
        """Payoffs that add up to a utility's. Any auxiliary variables join the chance nodes."""
        node = self.model.nodes[name]
        parents = tuple(map(self.number, node.parents))
        links, payoffs = cpd_of(node).payoff_factors(node, parents, self._new_variable)
        self._cpd_factors += [_CpdFactor(name, part, False, Factor(s, t)) for part, s, t in links]
        return [self._indexed(self._scope(scope), values, False) for scope, values in payoffs]

    def _new_variable(self, size: int) -> int:
        self._sizes.append(size)
        return len(self._sizes) - 1

    def _scope(self, variables: Iterable[int]) -> Scope:
        """A variable with only one state is in no scope."""
        return tuple([variable for variable in variables if self._sizes[variable] > 1])

    def _indexed(self, scope: Scope, values: Floats, cases: bool) -> Factor:
        sizes, states = self._sizes, self._states
        if cases:
            values = values.reshape(len(values), *(sizes[variable] for variable in scope))
            scope = (len(sizes), *scope)
        else:
            values = without_unit_axes(values)
        factor = Factor(scope, values)
        for variable in filter(states.__contains__, scope):
            factor = factor.taking(variable, states[variable])
        return factor

    def chances(self, varied: Mapping[str, Floats]) -> Potentials:
        """The diagram with no payoffs."""
        model = self.model
        tables: list[Factor] = []
        weights = list(map(self.factor, self._pattern.weighted, self._logs))
        for name, part, separated, (scope, table) in self._cpd_factors:
            node = model.nodes[name]
            if name in varied:
                table = cpd_of(node).factor_of(varied[name], part, separated)
            factor = self._indexed(scope, table, name in varied)
            sums_to_one = not separated and len(node.states) != 1 and scope[-1] not in self._states
            if sums_to_one:
                tables.append(factor)
            elif (factor.values != 1).any():
                with np.errstate(divide="ignore"):
                    weights.append(Factor(factor.scope, np.asarray(np.log(factor.values))))
        factors = tuple(tables), tuple(weights), ()
        return Potentials(tuple(self._sizes), *factors, dict(self._knows()), model.memory == "full")

    def _diagram(self, varied: Mapping[str, Floats]) -> Potentials:
        model = self.model
        payoffs = [
            _scaled(factor, model.weight_of(name))
            for name, factors in self._payoffs.items()
            for factor in (
                [self.factor(model.parents[name], varied[name], True)]
                if name in varied
                else factors
            )
        ]
        return replace(self.chances(varied), payoffs=tuple(payoffs))

    def _knows(self) -> Iterator[tuple[int, frozenset[int]]]:
        """What a fixed decision knew is still remembered by the next one."""
        known: list[str] = []
        undecided = set(self.decisions)
        for decision in self.model.decisions:
            known += self.model.parents[decision]
            if decision in undecided:
                yield self.number(decision), frozenset(self.variables(known))
            if decision in undecided or self.model.memory == "limited":
                known = []


def _scaled(payoff: Factor, weight: float) -> Factor:
    return payoff if weight == 1 else Factor(payoff.scope, np.asarray(weight * payoff.values))


def with_decisions_fixed(situation: ConditionedModel, memory_limit: int) -> ConditionedModel:
    """The situation in which the findings fix the decisions that they show to have been taken.

    A finding on a decision fixes it, and so do findings that only one of its options allows. No
    other finding may follow from a decision, since every open one knows them all.
    """
    situation = with_choices_as_interventions(situation)
    if causes := _open_causes(situation, situation.evidence):
        chances = exact(unadvised(situation), tuple(causes), (), memory_limit).posteriors
        allowed = {name: np.flatnonzero([*chances[name].values()]) for name in causes}
        implied = {name: int(only[0]) for name, only in allowed.items() if len(only) == 1}
        situation = replace(situation, interventions={**situation.interventions, **implied})
        later = consequences(situation, open_decisions(situation))
        if premature := [finding for finding in situation.findings if finding.node in later]:
            raise _premature(situation, premature[0])
    return situation


def with_choices_as_interventions(situation: ConditionedModel) -> ConditionedModel:
    """The situation in which a finding on a decision fixes it."""
    model, forced = situation.model, dict(situation.interventions)
    model.require_numbers()
    if not model.utilities:
        remedy = "add `utilities`, or ask for beliefs with `oddsmith query`"
        raise ArgumentError("the model has no payoffs, so there is nothing to decide", help=remedy)
    if situation.onlooker and model.decisions:
        remedy = "ask for beliefs, or let the decisions know the findings with `--no-onlooker`"
        raise ArgumentError("an onlooker only watches, and has nothing to decide", help=remedy)
    findings = []
    for finding in situation.findings:
        if model.nodes[finding.node].kind != "decision":
            findings.append(finding)
        elif finding.state is None:
            message = f"`{finding.node}` is a decision, so it can only be fixed at one option"
            remedy = f"write it as {_example(situation, finding.node)}, {_OR_WATCH}"
            raise EvidenceError(message, help=remedy)
        elif forced.setdefault(finding.node, finding.state) != finding.state:
            raise EvidenceError(f"`{finding.node}` cannot be set to two options at once")
    return replace(situation, findings=tuple(findings), interventions=forced)


def unadvised(situation: ConditionedModel) -> ConditionedModel:
    """Each decision as a fair draw with no causes, so that to see any option is to set it."""
    return replace(situation, model=kept(situation.model, _with_fair_draws, cells=ROOM_FOR_MODEL))


def _with_fair_draws(model: Model) -> Model:
    return model.with_nodes(as_uniform(model.nodes[name]) for name in model.decisions)


def open_decisions(situation: ConditionedModel) -> list[str]:
    """Those that are not fixed, and have a choice."""
    fixed = forced_states(situation)
    return [name for name in situation.model.decisions if name not in fixed]


def forced_states(situation: ConditionedModel) -> dict[str, int]:
    """The interventions, and the decisions that have only one option."""
    model = situation.model
    choiceless = {name: 0 for name in model.decisions if not model.nodes[name].states[1:]}
    return {**situation.interventions, **choiceless}


def consequences(
    situation: ConditionedModel, decisions: Collection[str], fixed: Iterable[str] = ()
) -> set[str]:
    """`decisions` and all that they bear on. Nothing bears on a node that is forced, or `fixed`."""
    forced = {*forced_states(situation), *fixed}
    return reachable(situation.model.children, decisions, forced) - forced


def _open_causes(situation: ConditionedModel, nodes: Iterable[str]) -> list[str]:
    """The open decisions that bear on these nodes."""
    above = situation.model.ancestors(nodes, cut=forced_states(situation))
    return [decision for decision in open_decisions(situation) if decision in above]


def _premature(situation: ConditionedModel, finding: Finding) -> EvidenceError:
    causes = _open_causes(situation, [finding.node])
    return EvidenceError(
        f"`{finding.node}` cannot be known yet: it follows from {listed(causes)}, "
        f"which {'are' if causes[1:] else 'is'} still to be decided",
        help=f"say what was decided, as in `--do {_example(situation, causes[0])}`, {_OR_WATCH}",
    )


def _example(situation: ConditionedModel, decision: str) -> str:
    return f"{decision}={situation.model.nodes[decision].states[0]}"
