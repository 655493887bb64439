"""Scenarios, with every node, state and parameter in them checked."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from oddsmith.errors import ArgumentError, ModelError, Place
from oddsmith.formats.yaml.keys import quote_whole, split_assignment, unquote
from oddsmith.formats.yaml.scope import Scope
from oddsmith.formats.yaml.tree import AlreadyReported, Item, tree_of
from oddsmith.model.assignments import observe, states_named, weigh, with_states
from oddsmith.model.names import names_of
from oddsmith.model.nodes import Node
from oddsmith.model.numbers import Number
from oddsmith.model.scenarios import Expectation, Scenario
from oddsmith.model.series import series

KEYS = (
    *("note", "observe", "likelihood", "do", "had", "params", "onlooker"),
    *("expect", "expect_utility", "expect_choice"),
)
T = TypeVar("T")


def read_scenario(key: Item, item: Item, scope: Scope) -> Scenario:
    faults = scope.faults
    fields = item.fields(f"the scenario `{key.name()}`", KEYS, faults)

    def by_node(section: str, read: Callable[[Node, Item], T]) -> dict[str, T]:
        found: dict[str, T] = {}
        for name, values in fields.pairs(section, faults):
            with faults, _at(values.place):
                for node, value in _each_copy(name, values, scope, section != "likelihood"):
                    if node.name in found:
                        raise ModelError(f"the node `{node.name}` appears twice", name.place)
                    found[node.name] = read(node, value)
        return found

    params, utility = {}, None
    expect: list[Expectation] = []
    for name, value in fields.pairs("params", faults):
        with faults:
            scope.params.find(name.name(), "the model", "parameter", name.place)
            params[scope.params.candidates(name.name())[0]] = _number(value, scope)
    for event, value in fields.pairs("expect", faults):
        with faults:
            expect += _expectations(event, value, scope)
    with faults:
        utility = _number(fields["expect_utility"], scope) if "expect_utility" in fields else None
    observed, forced = by_node("observe", _finding), by_node("do", _state)
    if (choice := fields.get("expect_choice")) and isinstance(choice.value, str):
        decisions = (name for name, node in scope.nodes.items() if node.kind == "decision")
        if first := next((name for name in decisions if name not in observed | forced), None):
            entry = Item(quote_whole(first), *choice.place), choice
            fields["expect_choice"] = Item({first: entry}, *choice.place)
    onlooker = False
    with faults:
        onlooker = "onlooker" in fields and fields["onlooker"].is_yes("onlooker")
    for section in ("expect_utility", "expect_choice"):
        if onlooker and section in fields:
            message = f"an onlooker has nothing to decide, so the scenario cannot have `{section}`"
            faults.add(message, fields[section].place, "move it to a scenario with no `onlooker`")
    return Scenario(
        observe=observed,
        likelihood=by_node("likelihood", lambda node, value: _likelihood(node, value, scope)),
        do=forced,
        had=by_node("had", _state),
        params=params,
        expect=tuple(expect),
        expect_utility=utility,
        expect_choice=by_node("expect_choice", _option),
        note=fields.text("note", faults),
        onlooker=onlooker,
        place=key.place,
    )


def _each_copy(key: Item, item: Item, scope: Scope, serial: bool) -> Iterator[tuple[Node, Item]]:
    """A node and what is said of it or, for the name of a group, the copies in its series."""
    if not (serial and (group := scope.address(key.name(), key.place)).open):
        yield scope.node(key.name(), key.place), item
        return
    for member, value in series(group, item.data(), scope.declared(next(group.members()))):
        yield scope.node(member.name, key.place), tree_of(value, scope.faults, item.place)


@contextmanager
def _at(place: Place) -> Iterator[None]:
    """Give a place to the errors of the checks that are shared with the command line."""
    try:
        yield
    except ArgumentError as error:
        fault = error.problems[0]
        raise ModelError(fault.message, fault.place or place, fault.help) from None


def _number(item: Item, scope: Scope) -> Number:
    number = item.number()
    if len(scope.values) < len(scope.params.exact) and number.names:
        raise AlreadyReported
    number.value(scope.values)
    return number


def _finding(node: Node, item: Item) -> str | tuple[str, ...]:
    if node.is_measurement:
        item.number().value({})
        return item.text()
    if isinstance(item.value, list):
        states = tuple(_state(node, state) for state in item.value)
        observe(node, states)
        return states
    observe(node, item.name())
    return _exact(node, item.name())


def _exact(node: Node, text: str) -> str:
    """A state's own spelling. A set of states, a negation or a number stays as it was written."""
    position = names_of(node.states).get(text)
    return text if position is None else node.states[position]


def _state(node: Node, item: Item) -> str:
    return node.states[with_states(node, item.place).state(item.name(), item.place)]


def _option(node: Node, item: Item) -> str:
    if node.kind != "decision":
        remedy = "test its probabilities with `expect`"
        raise ModelError(f"`{node.name}` is not a decision", item.place, remedy)
    return _state(node, item)


def _likelihood(node: Node, item: Item, scope: Scope) -> dict[str, Number]:
    if isinstance(item.value, list) and len(item.value) == len(node.states):
        weights = [
            (state, _number(weight, scope)) for state, weight in zip(node.states, item.value)
        ]
    else:
        pairs = item.pairs(f"a weight for each state of `{node.name}`")
        weights = [(_state(node, state), _number(weight, scope)) for state, weight in pairs]
    if len(dict(weights)) < len(weights):
        raise ModelError(f"the likelihood of `{node.name}` names a state twice", item.place)
    weigh(with_states(node, item.place), dict(weights), scope.values)
    return dict(weights)


def _expectations(key: Item, item: Item, scope: Scope) -> list[Expectation]:
    """`rain=yes: 0.7`, or `rain: {yes: 0.7}`."""
    name, place, state, state_place = split_assignment(key.text(), scope.names, key.place)
    node = with_states(scope.node(name, place), place)
    if state is not None:
        pairs = [(Item(state, *state_place), item)]
    elif isinstance(item.value, str):
        remedy = f"write `{name}={node.states[0]}: {item.value}`"
        raise ModelError(f"say which state of `{name}` has this probability", key.place, remedy)
    else:
        pairs = item.pairs()
    found = []
    for written, value in pairs:
        with _at(written.place):
            states_named(node, text := unquote(written.text()))
        if not 0 <= (number := _number(value, scope)).value(scope.values) <= 1:
            raise ModelError(f"`{number.text}` is not a probability", value.place)
        found.append(Expectation(node.name, _exact(node, text), number))
    return found
