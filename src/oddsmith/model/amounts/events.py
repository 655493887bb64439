"""An event on an amount, lowered to a yes/no node."""

from math import inf
from typing import Any

from oddsmith.errors import ArgumentError
from oddsmith.model.assignments import observe, pairs
from oddsmith.model.cpds.deterministic import Deterministic
from oddsmith.model.evidence import Assignments
from oddsmith.model.expressions import Expression
from oddsmith.model.model import Model
from oddsmith.model.nodes import Node


def as_node(model: Model, event: Assignments) -> tuple[Model, Assignments]:
    """The model with a node for an event on an amount, and the event on that node."""
    if isinstance(event, str) and (event in model.nodes or {*"=<>"}.isdisjoint(event)):
        if model.node(event).amount:
            remedy = f"ask about an event, as in '{event}>10'"
            raise ArgumentError(f"`{event}` is an amount, so it has no states", help=remedy)
        return model, event
    found: list[Any] = list(pairs(event, model.names))
    if len(found) != 1 or not (node := model.node(found[0][0])).amount:
        return model, found
    title, text = condition_on(node, found[0][1])
    test = Node(title, parents=(node.name,), cpd=Deterministic(Expression.parse(text)))
    return model.with_nodes([test]), {test.name: "yes"}


def condition_on(node: Node, written: Any) -> tuple[str, str]:
    """The title and the expression of what a finding would say of an amount."""
    span = observe(node, written).span
    assert span
    name = f"node({node.name!r})"
    tests = [f"{name} >{'=' * span.with_low} {span.low!r}"] * (span.low > -inf)
    tests += [f"{name} <{'=' * span.with_high} {span.high!r}"] * (span.high < inf)
    return span.title(node.name), f"{'not ' * span.outside}({' and '.join(tests)})"
