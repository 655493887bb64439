"""The event that `explain` and `sensitivity` ask about."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Bools, Floats
from oddsmith.errors import ArgumentError
from oddsmith.inference.marginals import exact
from oddsmith.model.assignments import read_event, with_states
from oddsmith.model.evidence import Assignments, ConditionedModel, Finding
from oddsmith.model.model import Model
from oddsmith.model.names import yes_state
from oddsmith.model.nodes import Node

TIE = 1e-11  # two probabilities this near, in proportion, differ only by rounding


class Hypothesis(NamedTuple):
    """A node, and which of its states make the hypothesis true."""

    node: Node
    holds: Bools

    def __str__(self) -> str:
        name, states, holds = self.node.name, self.node.states, self.holds.tolist()
        if len(states) - 1 == sum(holds) > 1:
            return f"{name}!={states[holds.index(False)]}"
        return f"{name}={' | '.join(compress(states, holds))}"

    @property
    def opposite(self) -> "Hypothesis":
        return Hypothesis(self.node, ~self.holds)


def read_hypothesis(
    situation: ConditionedModel, event: Assignments, memory_limit: int
) -> Hypothesis:
    """`rain=yes`, or a node alone: its `yes`, or else its most probable state."""
    node, states = named_states(situation.model, event)
    if states is None:
        state = yes_state(node.states)
        if state is None:
            state = int(distribution(situation, node, memory_limit)[0].argmax())
        states = [state]
    if node.name in situation.interventions:
        raise ArgumentError(f"`{node.name}` is set by an intervention, so nothing else moves it")
    if not 0 < len(states) < len(node.states):
        message = f"the event takes in {'every' if states else 'no'} state of `{node.name}`"
        raise ArgumentError(f"{message}, so nothing moves it", help="name some of its states")
    holds = np.zeros(len(node.states), dtype=bool)
    holds[states] = True
    return Hypothesis(node, holds)


def named_states(model: Model, event: Assignments) -> tuple[Node, list[int] | None]:
    """The node and the states of an event, which are None where only the node is named."""
    node, states = _named_states(model, event)
    if node.amount or node.name in model.binned:
        remedy = f"ask `query` with `--do {node.name}=NUMBER`, for each value to compare"
        raise ArgumentError(f"`{node.name}` is an amount, so it has no states", help=remedy)
    return node, states


def _named_states(model: Model, event: Assignments) -> tuple[Node, list[int] | None]:
    if isinstance(event, str):
        has_sign = "=" in unicodedata.normalize("NFKC", event)
        if model.names.candidates(event) or not has_sign:
            return with_states(model.node(event)), None
    return read_event(model, event)


def distribution(
    situation: ConditionedModel, node: Node, memory_limit: int
) -> tuple[Floats, float]:
    """A node's posterior, and the log probability of the evidence."""
    found = exact(situation, (node.name,), memory_limit=memory_limit)
    return np.array([*found.posteriors[node.name].values()]), found.log_evidence


def supposing(situation: ConditionedModel, *findings: Finding) -> ConditionedModel:
    return replace(situation, findings=(*situation.findings, *findings))


def greatest(scores: Floats | Sequence[float]) -> Bools:
    """Which of some probabilities tie for the top."""
    top: Bools = np.greater_equal(scores, np.maximum.reduce(scores) * (1 - TIE))
    return top
