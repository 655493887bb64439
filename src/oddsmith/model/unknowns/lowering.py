"""The one lowering: a question's unknowns become hidden nodes, parents of all that use them.

hidden = situation.unknowns          # None unless the question needed it
hidden.points.weights                # each hidden node's table, by its name
hidden.points.values["bias"]         # a parameter's array of values, along the hidden nodes
hidden.at(other_rule)                # the same question at other points
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from oddsmith import limits
from oddsmith.errors import ArgumentError, TooLarge
from oddsmith.model.cpds.tables import table_of
from oddsmith.model.evidence import ConditionedModel, Finding
from oddsmith.model.model import Model
from oddsmith.model.names import listed
from oddsmith.model.nodes import Node
from oddsmith.model.result import Averaging
from oddsmith.model.unknowns.rules import Draws, Points, Rule
from oddsmith.model.unknowns.survey import WAYS_OUT, Survey
from oddsmith.model.unknowns.uses import Use
from oddsmith.model.variables import numbered_states

Finish = Callable[[ConditionedModel], ConditionedModel]  # gives it any twin, and any bins


@dataclass(frozen=True)
class Hidden:
    """How a situation was lowered. `survey.situation` is the one that it came from."""

    survey: Survey
    rule: Rule
    points: Points
    draws: Draws  # to fall back on, where quadrature does not converge
    finished: Finish

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple(self.points.weights)

    @property
    def log_gain(self) -> float:
        """To add to the lowered model's log evidence."""
        return self.survey.log_gain + self.points.log_mass

    def at(self, rule: Rule) -> ConditionedModel:
        """The same question, at other points."""
        return lowered(self.survey, rule, self.draws, self.finished)


def lowered(survey: Survey, rule: Rule, draws: Draws, finished: Finish) -> ConditionedModel:
    """The hidden nodes come after the model's own, which keep their positions."""
    plain, points = survey.situation, rule.points(survey)
    model = _with_hidden_nodes(survey, points)
    findings = tuple(_reread(finding, model) for finding in plain.findings)
    situation = finished(replace(plain, model=model, findings=findings))
    if situation.twin and situation.twin.bounded and points.weights:
        message = f"bounds on what would have been cannot average over {listed(survey.owners)}"
        raise ArgumentError(message, help=WAYS_OUT)
    over = tuple(dict.fromkeys(unknown.owner for unknown in survey.unknowns.values()))
    said = Averaging(rule.method, over) if over else None
    return replace(
        situation, unknowns=Hidden(survey, rule, points, draws, finished), averaging=said
    )


def _with_hidden_nodes(survey: Survey, points: Points) -> Model:
    model = survey.model
    _check_size(survey, points)
    hidden = [
        Node(name, numbered_states(len(weights)), cpd=table_of(weights), hidden=True)
        for name, weights in points.weights.items()
    ]
    users = [
        n for use, names in survey.uses.items() for n in _users(model, use, names, hidden, points)
    ]
    if not (users or hidden):
        return model
    nodes = {node.name: node for node in (*users, *hidden)}
    return model.with_nodes(nodes.values(), checked={**model.nodes, **nodes})


def _check_size(survey: Survey, points: Points) -> None:
    """Before any table is made: copies whose numbers differ each need one for every point."""
    sizes = [0]
    for use in survey.uses:
        if shapes := [points.values[key].shape for key in use.arrays if key in points.values]:
            each = use.cpd.checked_size(use.node, [len(parent.states) for parent in use.parents])
            sizes.append(each * prod(np.broadcast_shapes(*set(shapes))))
    for what, entries, most in [
        ("the tables have", sum(sizes), limits.MODEL_ENTRIES),
        ("a table has", max(sizes), limits.TABLE_ENTRIES),
    ]:
        if entries > most:
            raise TooLarge(
                f"at {points.chances.size:,} values of {listed(survey.owners)}, {what} "
                f"{entries:,} entries, and the limit is {most:,}",
                help=f"lower --samples, {WAYS_OUT}",
            )


def _users(
    model: Model, use: Use, names: list[str], hidden: list[Node], points: Points
) -> Iterator[Node]:
    values: Mapping[str, np.ndarray] = {
        k: points.values[k] for k in use.arrays if k in points.values
    }
    if not values:
        return
    shape = np.broadcast_shapes(*(array.shape for array in values.values()))
    idle = tuple(axis for axis, size in enumerate(shape) if size == 1)
    parents = [node for axis, node in enumerate(hidden) if axis not in idle]
    narrowed = {key: array.squeeze(idle) for key, array in values.items()}
    cpd = use.varied(parents, narrowed, points.chances.sum(axis=idle))
    added = tuple(parent.name for parent in parents)
    for node in map(model.nodes.__getitem__, names):
        copy = node.copy and node.copy._replace(parents=node.copy.parents + added)
        yield replace(node, parents=node.parents + added, cpd=cpd, copy=copy, tie=None)


def _reread(finding: Finding, model: Model) -> Finding:
    """A measurement's density is over its parents, which may now be more."""
    if (
        finding.log_weights is None
        or finding.value is None
        or finding.node not in model.measurements
    ):
        return finding
    logs = model.measurements[finding.node].log_factor(finding.node, finding.value)
    return finding._replace(scope=model.parents[finding.node], log_weights=logs)
