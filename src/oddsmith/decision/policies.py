"""A solved diagram as a Bayesian network, on which any question about beliefs can be asked."""

from dataclasses import replace
from itertools import compress

import numpy as np

from oddsmith.decision.diagrams.diagram import Factor, chosen
from oddsmith.decision.diagrams.solving import Solution
from oddsmith.decision.framing import Frame
from oddsmith.decision.risk import Attitude
from oddsmith.decision.rules import situations_of
from oddsmith.inference.memo import MOST_CELLS, kept
from oddsmith.model.binding import table_of
from oddsmith.model.evidence import Situation
from oddsmith.model.followed import Followed
from oddsmith.model.model import Model
from oddsmith.model.nodes import Node

_LARGEST_WHOLE = 2**14  # cells; a larger policy leaves out what follows a choice it never makes
_ROOM = MOST_CELLS // 16  # for a solved model, which keeps plans of its own


def under_best_policy(situation: Situation, memory_limit: int) -> Situation:
    """The situation with each decision a chance node that follows the best policy.

    The policy knows the interventions but not the findings, which are conditioned on afterwards.
    """
    forced = tuple(sorted(situation.interventions.items()))
    solved = kept(situation.model, _solved, forced, memory_limit, cells=_ROOM)
    return replace(situation, model=solved.model, under_policy=solved.under_policy)


def _solved(model: Model, forced: tuple[tuple[str, int], ...], memory_limit: int) -> Situation:
    frame = Frame(Situation(model, (), dict(forced)))
    return following(frame, frame.solved(Attitude(), memory_limit))


def following(frame: Frame, solution: Solution) -> Situation:
    """The frame's situation under a solution that has no running totals."""
    situation, model, names = frame.situation, frame.model, list(frame.model.nodes)
    large = {d for d, policy in solution.policies.items() if policy.values.size > _LARGEST_WHOLE}
    policies = {**solution.policies, **{decision: solution.course[decision] for decision in large}}

    def as_chance(node: Node) -> Node:
        decision = frame.number(node.name)
        fixed = np.arange(len(node.states)) == situation.interventions.get(node.name, 0)
        policy = policies.get(decision, Factor((decision,), fixed))
        scope, table = _without_idle_axes(chosen(policy))
        if not model.utilities:  # nothing favours an option, and any can then be observed
            table = policy.values / policy.values.sum()
        parents = tuple(names[variable] for variable in scope[:-1])
        return replace(node, kind="chance", parents=parents, law=table_of(table))

    ties = _ties(frame, solution) if model.utilities else {}
    return replace(
        situation,
        model=model.with_nodes(as_chance(model.nodes[name]) for name in model.decisions),
        under_policy=Followed(
            ties, not solution.exact, not model.utilities, model.decisions, bool(large)
        ),
    )


def _ties(frame: Frame, solution: Solution) -> dict[str, tuple[str, ...]]:
    """The options of each decision that tie in some situation which can arise."""
    policies = list(solution.course.values())
    tied = [policy.values.sum(axis=-1) > 1 for policy in policies]
    if any(map(np.any, tied)):
        tied = [t & (chances > 0) for t, chances in zip(tied, situations_of(solution, policies))]
    options = [policy.values[where].any(axis=0) for policy, where in zip(policies, tied)]
    if policies and not solution.diagram.recall:
        # With limited memory, another option may be as good only if later decisions change too.
        as_good = solution.diagram.matches(solution.options.value, solution.value)
        options[0] |= as_good & (as_good.sum() > 1)
    return {
        name: tuple(compress(frame.model.nodes[name].states, marks))
        for name, marks in zip(frame.decisions, options)
        if marks.any()
    }


def _without_idle_axes(table: Factor) -> Factor:
    for variable in table.scope[:-1]:
        first = table.taking(variable, 0)
        if (table.values == first.over(table.scope)).all():
            table = first
    return table
