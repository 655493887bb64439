"""Events: conditions over a model's nodes, lowered to deterministic yes/no nodes.

`result=home|draw and not over=yes` becomes an expression of the model's own language.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import product
from typing import Any, NamedTuple, cast

from oddsmith.betting.thresholds import over_intervals, stand_in_name, stand_ins
from oddsmith.errors import ArgumentError, Faults, ModelError
from oddsmith.formats.yaml.scope import Ledger, NodeNames, Scope
from oddsmith.model.amounts.events import condition_on
from oddsmith.model.assignments import pairs, read_event, with_states
from oddsmith.model.cpds.deterministic import Deterministic
from oddsmith.model.evidence import ConditionedModel
from oddsmith.model.expressions import Expression
from oddsmith.model.model import Model
from oddsmith.model.names import YES_NO, Names, fold
from oddsmith.model.nodes import Node
from oddsmith.model.tabulation import is_condition

_BETWEEN_CLAUSES = re.compile(
    r"""("[^"]*"|(?<!\w)'[^']*'|[()]|(?<![^\s()])(?:and|or|not)(?![^\s()]))""", re.IGNORECASE
)
_LONE_EQUALS = re.compile(r"(?<![=!<>])=(?!=)")
_WORDS_ALONE = re.compile(r"(?:!=)?[\w\s|]*\w\s*")
_JOINING = "join them with `and` or `or` for one bet, and give separate bets one by one"


class Event(NamedTuple):
    """`text` is as results show it, and `condition` the same as an expression."""

    text: str
    condition: str

    @property
    def node(self) -> str:
        return f"[{self.text}]"


def is_plain(model: Model, text: str) -> bool:
    """Whether it is just `node=state`, whatever signs and words those names may hold."""
    try:
        read_event(model, text)
    except ArgumentError:
        return False
    return True


def parse_event(model: Model, written: Any) -> Event:
    """Text, or else a mapping from one node to its states."""
    if not isinstance(written, str):
        return _plain(model, [written] if isinstance(written, tuple) else written)
    if is_plain(model, written):
        return _plain(model, written)
    with _blaming(written):
        pieces = _BETWEEN_CLAUSES.split(written.strip())
        pieces[::2] = [_clause(model, piece) for piece in pieces[::2]]
    return Event(written.strip(), "".join(pieces).strip())


def _plain(model: Model, written: Any) -> Event:
    found: list[Any] = list(pairs(written, model.names))
    if len(found) == 1 and (event := _on_amount(model, *found[0])):
        return event
    node, states = read_event(model, cast(Any, found))
    inside = [node.states[state] for state in states]
    outside = [state for state in node.states if state not in set(inside)]
    # The last state of a count stands for all the rest, so a negation has to stay one.
    test, named = ("not in", outside) if len(outside) < len(inside) else ("in", inside)
    return Event(f"{node.name} = {' | '.join(inside)}", f"node({node.name!r}) {test} {named!r}")


def _on_amount(model: Model, name: str, value: Any) -> Event | None:
    """A number or a range means what it does as a finding, whatever bins the amount has."""
    if (node := _node(model, name)) and node.amount and value not in node.states:
        with suppress(ArgumentError):
            return Event(*condition_on(node, value))
    return None


def _clause(model: Model, text: str) -> str:
    """What stands between brackets, quotes and connectives, as a part of an expression."""
    if "@" in text and not is_plain(model, text.strip()):
        raise ArgumentError("a bet has its odds once, at its end", help=_JOINING)
    if "=" in text:
        if is_plain(model, text.strip()):
            return f" ({_plain(model, text.strip()).condition}) "
        ((name, value),) = pairs(text.strip(), model.names)
        if event := _on_amount(model, name, value):
            return f" ({event.condition}) "
        is_named = _node(model, value.removeprefix("!=")) or _is_parameter(model, value.strip("!="))
        if _node(model, name) and _WORDS_ALONE.fullmatch(value) and not is_named:
            read_event(model, text.strip())  # which names the state that the node lacks
        if "|" in value and not _node(model, name):
            model.node(name.strip())
    return _LONE_EQUALS.sub("==", text)


def _node(model: Model, name: str) -> Node | None:
    try:
        return model.node(name)
    except ArgumentError:
        return None


def _is_parameter(model: Model, name: str) -> bool:
    return bool(Names(model.params).candidates(name))


@contextmanager
def _blaming(event: str) -> Iterator[None]:
    try:
        yield
    except (ArgumentError, ModelError) as error:
        fault = error.problems[0]
        raise ArgumentError(f"in the event `{event}`: {fault.message}", help=fault.help) from None


def with_events(model: Model, events: Iterable[Event]) -> Model:
    """The model with a yes/no node for each event, named `event.node`."""
    expressions, thresholds = {}, []
    for event in events:
        with _blaming(event.text):
            expressions[event], cuts = over_intervals(model, _expression(model, event.condition))
        thresholds += cuts
    if thresholds:
        model = model.with_nodes(stand_ins(model, thresholds))
    nodes = {}
    for event, expression in expressions.items():
        with _blaming(event.text):
            parents = _parents(model, expression)
        nodes[event] = Node(event.node, YES_NO, parents, Deterministic(expression))
    try:
        return model.with_nodes(nodes.values())
    except ModelError:
        for event, node in nodes.items():
            with _blaming(event.text):
                model.with_nodes([node])
        raise


def _expression(model: Model, condition: str) -> Expression:
    expression = Expression.parse(condition)
    if expression.term.kind == "list":
        raise ArgumentError("a comma does not join conditions", help=_JOINING)
    if not is_condition(expression.term):  # so that it is read as true or false
        expression = Expression.parse(f"not not ({condition})")
    if not model.blocks:
        return expression
    scope = Scope(
        names=NodeNames([*model.outside, *model.blocks.homes], model.blocks),
        nodes={name: model.nodes[name] for name in model.outside},
        declared=lambda address: model.at([address])[0],
        params=Names(model.params),
        values=model.values,
        faults=Faults(),
        ledger=Ledger(),
    )
    return scope.resolved(expression)


def require_unmeasured(situation: ConditionedModel) -> None:
    for name, value in situation.measured.items():
        if stand_in_name(name) in situation.model.nodes:
            raise ArgumentError(
                f"the findings already settle what a bet says of `{name}`: it is {value:g}",
                help="leave it out of the bet, or out of the findings",
            )


def _parents(model: Model, expression: Expression) -> tuple[str, ...]:
    nodes = {name: _node(model, name) for name in expression.names}
    parents = [with_states(node) for node in nodes.values() if node]
    words = {fold(state) for node in parents for state in node.states} | {*YES_NO, "true", "false"}
    for name, node in nodes.items():
        if not (node or fold(name) in words or _is_parameter(model, name)):
            model.node(name)  # which raises, with the nearest names
    for term in expression.term.walk():
        alone = [p.value for p in term.parts if p.kind == "name" and term.kind == "or"]
        for state, node in product(alone, parents):
            if state in node.states and not nodes[state]:
                remedy = f"for either of two states, write `{node.name}=a|b`"
                raise ArgumentError(f"`{state}` is a state, not a condition", help=remedy)
    return tuple(dict.fromkeys(parent.name for parent in parents))
