"""Reading what users assign: findings, likelihoods, events, and parameters or their scenario."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

import numpy as np

from oddsmith.errors import ArgumentError, OddsmithError, Place
from oddsmith.model.cpds.normal import Normal
from oddsmith.model.cpds.unbinned import ANY
from oddsmith.model.evidence import Assignments, Finding
from oddsmith.model.model import Model
from oddsmith.model.names import (
    Names,
    as_name,
    has_items,
    is_collection,
    listed,
    names_of,
    several,
)
from oddsmith.model.nodes import Node
from oddsmith.model.numbers import Number, read_number
from oddsmith.model.parameters import is_uncertain, with_sources
from oddsmith.model.scenarios import Scenario

_EQUALS = re.compile("[!\uff01]?[=\uff1d]")
_NEGATION = re.compile(r"\s*(?:!=|!|not\s)(.+)", re.IGNORECASE | re.DOTALL)


def with_parameters(model: Model, params: Assignments, scenario: str | None) -> Model:
    """The model under a scenario's parameters, and then under those given."""
    if params is None and scenario is None:
        return model
    inherited = None if scenario is None else find_scenario(model, scenario).params
    return model.with_params(parameter_values(model, inherited) | parameter_values(model, params))


def find_scenario(model: Model, name: str) -> Scenario:
    position = Names(model.scenarios).find(as_name(name), "the model", "scenario")
    return list(model.scenarios.values())[position]


def parameter_values(model: Model, params: Assignments) -> dict[str, float]:
    """Parameters as a user gave them, by their exact names."""
    names, known = Names(model.params), list(model.params)
    values: dict[str, float] = {}
    for written, value in pairs(params, names):
        name = known[names.find(as_name(written), "the model", "parameter")]
        if name in values:
            raise ArgumentError(f"the parameter `{name}` is set twice", help="give it one value")
        number = Number.parse(value)
        if is_uncertain(number) or (number.names and _rests_on_unknown(model, number)):
            message = (
                f"`{name}` can be set only to a known number, and `{number.text}` is uncertain"
            )
            raise ArgumentError(message, number.place, "write it under `params` in the model")
        values[name] = number.value(model.values)
    return values


def _rests_on_unknown(model: Model, number: Number) -> bool:
    names, sources = Names(model.params), with_sources(model.params)
    used = (name for written in number.names for name in names.candidates(written))
    return any(model.params[far].uncertain for near in used for far in sources[near])


def pairs(assignments: Assignments, names: Names) -> Iterable[tuple[Any, Any]]:
    """The (name, value) pairs of a mapping, or of text such as `wet=yes`."""
    if assignments is None:
        return ()
    if has_items(assignments):
        return assignments.items()
    return [
        entry
        if isinstance(entry, tuple) and len(entry) == 2
        else split_assignment(str(entry), names)
        for entry in several(assignments)
    ]


def split_assignment(text: str, names: Names) -> tuple[str, str]:
    """Split at the first `=` that follows a known name, since names and states may hold one."""
    splits = [
        (text[: sign.start()], "!=" * (len(sign[0]) - 1) + text[sign.end() :])
        for sign in _EQUALS.finditer(text)
    ]
    compared = re.match(r"(.+?)\s*([<>\u2264\u2265].*)", text)
    if known := next((split for split in splits if names.candidates(split[0])), None):
        return known
    # Such a name as `cost.last` is not among the `names`, so it is enough that no `=` comes first.
    if compared and (names.candidates(compared[1]) or not _EQUALS.search(compared[1])):
        return compared[1], compared[2]
    if not splits:
        raise ArgumentError(f"`{text}` gives no value", help="write it as name=value")
    return splits[0]


def observe(node: Node, value: Any) -> Finding:
    """A state, several states, a negation, a measurement, or an amount's value or range."""
    if node.amount:
        return _on_amount(node, value)
    if type(value) is str and (state := names_of(node.states).exact.get(value)) is not None:
        return Finding(node.name, value, state)
    if node.is_measurement:
        return _measure(node, cast(Normal, node.cpd), value)
    states = sorted(states_named(with_states(node), value))
    if not states:
        raise ArgumentError(f"the finding on `{node.name}` leaves it no state")
    return among(node, states)


def _on_amount(node: Node, value: Any) -> Finding:
    from oddsmith.model.amounts.findings import Interval, read_span

    text = as_name(value).strip()
    if node.states != ANY and (state := names_of(node.states).get(text)) is not None:
        span = Interval(
            node.bins[state], node.bins[state + 1], with_high=state == len(node.states) - 1
        )
    else:
        span = read_span(node.name, value)
    shown = text if span.value is None else f"{span.value:.15g}"
    return Finding(node.name, shown, value=span.value, span=span)


def among(node: Node, states: list[int]) -> Finding:
    """The finding that a node is in one of these states."""
    if len(states) == 1:
        return Finding(node.name, node.states[states[0]], states[0])
    log_weights = np.full(len(node.states), -np.inf)
    log_weights[states] = 0.0
    text = " | ".join(node.states[state] for state in states)
    if len(states) == len(node.states) - 1:
        text = f"not {node.states[int(log_weights.argmin())]}"
    return Finding(node.name, text, None, (node.name,), log_weights)


def states_named(node: Node, value: Any) -> set[int]:
    """The states meant by `a`, `a|b`, `!=a` or a collection. A state's own name always wins."""
    if has_items(value):
        remedy = "pass weights as `likelihood`, apart from the evidence"
        raise ArgumentError(f"the finding on `{node.name}` is a mapping, not a state", help=remedy)
    if value is None and not names_of(node.states).candidates("None"):
        raise ArgumentError(f"the finding on `{node.name}` is None", help="leave it out if unknown")
    if is_collection(value):
        return {_state_named(node, state) for state in value}
    text = as_name(value)
    if not names_of(node.states).candidates(text):
        text = unicodedata.normalize("NFKC", text)
        if negation := _NEGATION.fullmatch(text):
            return set(range(len(node.states))) - states_named(node, negation[1])
        return {_state_named(node, part.strip()) for part in text.split("|")}
    return {_state_named(node, text)}


def _state_named(node: Node, value: Any) -> int:
    """A number does not stand for the bin that it falls in, where the node has finer values."""
    if node.amount and (node.states == ANY or not names_of(node.states).candidates(as_name(value))):
        remedy = f"add a node for the event, as in `{{is: {node.name} > 10}}`"
        raise ArgumentError(f"`{node.name}` is an amount, with no state `{value}`", help=remedy)
    return node.state(value)


def read_event(model: Model, event: Assignments) -> tuple[Node, list[int]]:
    """The node and the states of one event, such as `rain=yes` or {"oil": ["wet", "soaking"]}."""
    found = list(pairs(event, model.names))
    if len(found) != 1:
        raise ArgumentError("name one event", help="write it as node=state")
    node = with_states(model.node(found[0][0]))
    return node, sorted(states_named(node, found[0][1]))


def _measure(node: Node, cpd: Normal, written: Any) -> Finding:
    try:
        value = read_number(written)
    except OddsmithError as error:
        message = f"`{node.name}` is a measurement, and `{written}` is not a finite number"
        remedy = error.problems[0].help if "," in str(written) else None
        raise ArgumentError(message, help=remedy) from None
    density = None if cpd.needs_bins else cpd.log_factor(node.name, value)
    return Finding(node.name, f"{value:.15g}", None, node.parents, density, value)


def weigh(node: Node, weights: Any, params: Mapping[str, float]) -> Finding:
    """A likelihood: a weight for every state, as a mapping, a list in order, or `a:4,b:1`."""
    if node.amount and node.states == ANY:
        message = f"`{node.name}` is an amount, so it has no states to weigh"
        raise ArgumentError(message, help="give it `bins`, or observe a `normal` leaf below it")
    numbers: dict[int, Number] = {}
    given: dict[int, float] = {}
    for state, written in _weights(node, weights):
        if state in given:
            raise ArgumentError(f"the likelihood names `{node.name}={node.states[state]}` twice")
        numbers[state] = Number.parse(written)
        given[state] = numbers[state].value(params)
    if missing := [name for state, name in enumerate(node.states) if state not in given]:
        remedy = "name every state, with 0 for one that is ruled out"
        raise ArgumentError(
            f"the likelihood of `{node.name}` leaves out {listed(missing)}", help=remedy
        )
    values = np.array([given[state] for state in range(len(node.states))])
    if values.min() < 0 or values.max() == 0:
        raise ArgumentError(
            f"the likelihood of `{node.name}` needs weights of 0 or more, not all 0"
        )
    text = ", ".join(f"{state}:{value:g}" for state, value in zip(node.states, values))
    in_order = tuple(numbers[state] for state in range(len(node.states)))
    with np.errstate(divide="ignore"):
        return Finding(node.name, text, None, (node.name,), np.log(values), written=in_order)


def _weights(node: Node, weights: Any) -> Iterator[tuple[int, Any]]:
    if isinstance(weights, str):
        # A state's name may hold commas and colons, so an entry ends only after its number.
        entry = r"(.+?):([^,:]+)(?:,|$)"
        text = weights.replace("\uff1a", ":").replace("\uff0c", ",").strip()
        if re.sub(entry, "", text) or not text:
            remedy = f"write it as {node.name}={node.states[0]}:4,{node.states[-1]}:1"
            raise ArgumentError(f"cannot read the likelihood `{weights}`", help=remedy)
        return ((node.state(state.strip()), weight) for state, weight in re.findall(entry, text))
    if has_items(weights):
        return ((node.state(state), weight) for state, weight in weights.items())
    in_order = isinstance(weights, list | tuple) or np.ndim(weights) == 1
    if not in_order or len(weights) != len(node.states):
        raise ArgumentError(
            f"the likelihood of `{node.name}` needs a weight for each of its states"
        )
    return enumerate(weights)


def with_states(node: Node, place: Place | None = None) -> Node:
    if not node.states:
        what = "a utility" if node.kind == "utility" else "a measurement"
        raise ArgumentError(
            f"`{node.name}` is {what}, so it has no states", place, "name a node that has states"
        )
    return node
