"""Conditioning a model: reading a question's findings, interventions and scenario, checked."""

from collections.abc import Iterator
from typing import Any, Never

import numpy as np

from oddsmith.errors import ArgumentError, EvidenceError, ModelError, OddsmithError
from oddsmith.model.assignments import (
    find_scenario,
    observe,
    pairs,
    weigh,
    with_parameters,
    with_states,
)
from oddsmith.model.evidence import (
    ANY_QUESTION,
    Assignments,
    ConditionedModel,
    Finding,
    Given,
    Question,
)
from oddsmith.model.model import Model, checked_model
from oddsmith.model.names import is_missing, listed, suggest
from oddsmith.model.nodes import Node
from oddsmith.model.numbers import read_number
from oddsmith.model.series import series


def situate(
    model: Model,
    evidence: Assignments = None,
    *,
    likelihood: Assignments = None,
    do: Assignments = None,
    had: Assignments = None,
    params: Assignments = None,
    scenario: str | None = None,
    onlooker: bool | None = None,
    question: Question | None = ANY_QUESTION,
    **unknown: Never,
) -> ConditionedModel:
    """Read a question's arguments. What they say about a node replaces what the scenario says.

    Raises NotIdentifiable where `do` or `had` leaves the `question` with no one answer. With no
    question they are only read.
    """
    checked_model(model)
    for keyword in unknown:
        remedy = 'findings go in one mapping, as in `evidence={"wet": "yes"}`'
        if keyword not in model.nodes:
            remedy = suggest(keyword, ["evidence", *Given.__annotations__], "shared argument")
        raise ArgumentError(f"there is no argument `{keyword}`", help=remedy)
    base = None if scenario is None else find_scenario(model, scenario)
    if onlooker is None:
        onlooker = base is not None and base.onlooker
    elif not (np.isscalar(onlooker) and onlooker in (True, False)):
        raise ArgumentError(f"`onlooker` must be True or False, not `{onlooker}`")
    model = with_parameters(model, params, scenario)
    try:
        findings, forced = _read(model, evidence, likelihood, do)
        supposed = (_forced(model, base.had) if base else {}) | _forced(model, had)
        if base:
            said = {finding.node for finding in findings}.union(forced)
            inherited, done = _read(model, base.observe, base.likelihood, base.do)
            findings = [finding for finding in inherited if finding.node not in said] + findings
            forced = {name: state for name, state in done.items() if name not in said} | forced
    except (ArgumentError, ModelError) as error:
        fault = error.problems[0]
        raise EvidenceError(fault.message, fault.place, fault.help) from None
    if supposed and model.amounts:
        raise ArgumentError(f"`had` cannot take a model with amounts: {listed(model.amounts)}")
    set_to = {n: forced.pop(n) for n in list(forced) if model.nodes[n].amount} if forced else {}
    situation = ConditionedModel(
        model, tuple(findings), forced, onlooker=bool(onlooker), set_to=set_to, had=supposed
    )
    if question is None or not (forced or supposed):
        return situation
    from oddsmith.model.causal_questions import answerable

    return answerable(situation, question)


def _read(
    model: Model, evidence: Assignments, likelihood: Assignments, do: Assignments
) -> tuple[list[Finding], dict[str, int]]:
    names = model.names
    findings = [observe(node, v) for node, v in _by_node(model, evidence) if not is_missing(v)]
    for name, weights in pairs(likelihood, names):
        findings.append(weigh(with_states(model.node(name)), weights, model.values))
    return findings, _forced(model, do)


def _forced(model: Model, assignments: Assignments) -> dict[str, int]:
    forced: dict[str, int] = {}
    for node, value in _by_node(model, assignments):
        state: Any = _set_to(node, value) if node.amount else with_states(node).state(value)
        if forced.setdefault(node.name, state) != state:
            raise ArgumentError(f"`{node.name}` cannot be set to two states at once")
    return forced


def _by_node(model: Model, assignments: Assignments) -> Iterator[tuple[Node, Any]]:
    """What is said of each node, where the name of a group takes a series."""
    for name, value in pairs(assignments, model.names):
        if model.blocks and (address := model.address(name)) and address.open:
            like = model.at([next(address.members())])[0]
            for member, each in series(address, {} if is_missing(value) else value, like):
                yield model.at([member])[0], each
        else:
            yield model.node(name), value


def _set_to(amount: Node, value: Any) -> float:
    try:
        return read_number(value)
    except OddsmithError:
        message = f"`{amount.name}` is an amount, and can only be set to a number, not `{value}`"
        raise ArgumentError(message) from None
