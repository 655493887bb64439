"""A model as plain data that reads back to an equal model, and that a person would maintain."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from oddsmith.errors import ArgumentError
from oddsmith.formats.yaml.cells import NORMAL_KEYS
from oddsmith.formats.yaml.declarations import imply_yes_no
from oddsmith.formats.yaml.document import SECTIONS
from oddsmith.formats.yaml.keys import (
    quote,
    quote_list,
    quote_whole,
    write_key,
    write_states,
)
from oddsmith.model.cpds import CPD
from oddsmith.model.cpds.deterministic import Deterministic
from oddsmith.model.cpds.noisy_max import NoisyMax
from oddsmith.model.cpds.normal import Normal
from oddsmith.model.cpds.ranked import Ranked
from oddsmith.model.cpds.tables import DirichletTable, Payoffs
from oddsmith.model.cpds.unbinned import ANY, Unbinned
from oddsmith.model.cpds.varying import Varying
from oddsmith.model.model import Model
from oddsmith.model.names import YES_NO, yes_state
from oddsmith.model.nodes import Node
from oddsmith.model.numbers import Number, read_number
from oddsmith.model.numerals import plain_number
from oddsmith.model.parameters import Parameter
from oddsmith.model.rows import REST, Cell, Rows
from oddsmith.model.scenarios import Scenario
from oddsmith.model.variables import bin_names

Data = dict[str, Any]
Line = list[Any]  # a row's cells as data: numbers, text, and None where one is left out


def model_data(model: Model) -> Data:
    if model.blocks:
        remedy = "change it as data, with `to_dict` and `from_dict`"
        raise ArgumentError("this model's blocks have been written out and changed", help=remedy)
    data = _present(name=model.name, description=model.description)
    data["params"] = {quote_whole(name): parameter_data(p) for name, p in model.params.items()}
    data["outcomes"] = {quote_whole(name): as_number(w.text) for name, w in model.outcomes.items()}
    for section, kind in SECTIONS.items():
        nodes = (node for node in model.nodes.values() if node.kind == kind)
        data[section] = {quote_whole(node.name): node_data(node, model) for node in nodes}
    data["memory"] = None if model.memory == "full" else model.memory
    data["scenarios"] = {quote_whole(name): _scenario(s) for name, s in model.scenarios.items()}
    return _present(**data)


def _present(**entries: Any) -> Data:
    return {key: value for key, value in entries.items() if value not in (None, {}, [])}


def plain_float(value: float) -> float | int | str:
    if math.isinf(value):
        return str(value)
    return int(value) if value == int(value) and abs(value) < 1e15 else float(value)


def as_number(text: str) -> float | int | str:
    """A Python number where that prints as `text`, and otherwise the text: `30%`, `0.50`."""
    value = plain_number(text)
    return plain_float(value) if value is not None and str(plain_float(value)) == text else text


def parameter_data(parameter: Parameter) -> Any:
    text = parameter.text
    kept = text and (parameter.formula or read_number(text) == parameter.value)
    value = as_number(text) if text and kept else None
    value = plain_float(parameter.value) if value is None else value
    low, high = (
        None if end is None else plain_float(end) for end in (parameter.min, parameter.max)
    )
    more = _present(min=low, max=high, label=parameter.label)
    return {"value": value, **more} if more else value


def node_data(node: Node, model: Model) -> Any:
    if isinstance(node.cpd, Unbinned) and node.cpd.origin:
        node = replace(node, cpd=node.cpd.origin)
    if node.amount and node.states == ANY:
        node = replace(node, states=(), bins=())
    if isinstance(node.cpd, Varying):
        node = replace(node, cpd=node.cpd.origin, parents=node.parents[: node.cpd.keyed])
    data = _present(label=node.label, note=node.note, source=node.source) | states_data(node)
    if node.outcome:
        data["outcome"] = quote_whole(node.outcome)
    if any(node.name in ranked for ranked in model.misordered.values()):
        data["ordered"] = "no"
    if node.parents != _inferred_parents(node, model):
        data["knows" if node.kind == "decision" else "given"] = quote_list(node.parents)
    undirected = [parent for parent in node.parents if parent in node.undirected]
    data |= _present(undirected=quote_list(undirected), latent="yes" if node.latent else None)
    data |= cpd_data(node, [model.nodes[name] for name in node.parents])
    if node.name in model.tied:
        data["shared"] = quote_whole(model.tied[node.name][0])
    data |= _present(
        state_labels={quote_whole(state): label for state, label in node.state_labels.items()},
        position=[plain_float(value) for value in node.position or ()],
    )
    if "states" in data and isinstance(data.get("p"), dict) and not node.bins:
        plain = len(node.states) > 1 and not imply_yes_no(node.states)
        if plain and list(data["p"]) == data["states"]:
            del data["states"]
    shorthand = "is" if node.kind == "utility" else "follows" if "follows" in data else "p"
    alone = list(data) == [shorthand] and not isinstance(data[shorthand], dict)
    return data[shorthand] if alone else data


def states_data(node: Node) -> Data:
    data: Data = {}
    key, edges = "options" if node.kind == "decision" else "states", node.bins
    unbounded = len(edges) > 2 and (edges[0], edges[-1]) == (-math.inf, math.inf)
    implied = (bin_names(edges) if unbounded else ()) if edges else YES_NO
    needed = key == "options" or _is_noisy_max(node) or isinstance(node.cpd, Ranked)
    if node.states and (node.states != implied or needed):
        data[key] = quote_list(node.states)
    if edges:
        data["bins"] = [plain_float(edge) for edge in (edges[1:-1] if unbounded else edges)]
    return data


def _is_noisy_max(node: Node) -> bool:
    return isinstance(node.cpd, NoisyMax) and node.cpd.levels[-1] != yes_state(node.states)


def _inferred_parents(node: Node, model: Model) -> tuple[str, ...]:
    if isinstance(node.cpd, NoisyMax):
        return tuple(dict.fromkeys(node.parents[cause.parent] for cause in node.cpd.causes))
    if isinstance(node.cpd, Ranked):
        return tuple(node.parents[position] for position in node.cpd.weighted)
    if isinstance(node.cpd, Deterministic | Unbinned):
        found = (model.names.candidates(name) for name in node.cpd.mentioned)
        return tuple(dict.fromkeys(name for names in found for name in names))
    return ()


def cpd_data(node: Node, parents: Sequence[Node]) -> Data:
    if (cpd := node.cpd) is None:
        return {}
    return _numbers(node, cpd, parents) | ({"expected": "yes"} if cpd.expected else {})


def _numbers(node: Node, cpd: CPD, parents: Sequence[Node]) -> Data:
    if isinstance(cpd, Unbinned) and cpd.follows:
        return {"follows": cpd.follows.text}
    if isinstance(cpd, Deterministic):
        return {"is": as_number(cpd.expression.text)}
    if isinstance(cpd, NoisyMax):
        return _gate(node, cpd, parents)
    if isinstance(cpd, Ranked):
        sd, *weights = (line[0] for line in _lines(cpd.rows))
        names = (quote_whole(parents[position].name) for position in cpd.weighted)
        return {"ranked": {"weights": dict(zip(names, weights)), "sd": sd}}
    if isinstance(cpd, Payoffs):
        payoffs = [line[0] or 0 for line in _lines(cpd.rows)]
        return {"table": _keyed(cpd.rows, payoffs, parents)}
    if isinstance(cpd, Normal):
        normals = [_present(**dict(zip(NORMAL_KEYS, line))) for line in _lines(cpd.rows)]
        return {"normal": _keyed(cpd.rows, normals, parents)}
    if isinstance(cpd, DirichletTable):
        return _counts(node, cpd, parents)
    return {"table" if parents else "p": _keyed(cpd.rows, _distributions(node, cpd.rows), parents)}


def _lines(rows: Rows) -> list[Line]:
    if rows.written:
        return [[_cell(cell) for cell in row.cells] for row in rows.written]
    return [
        [None if math.isnan(v) else plain_float(v) for v in line] for line in rows.values.tolist()
    ]


def _cell(cell: Cell) -> Any:
    return as_number(cell.text) if isinstance(cell, Number) else "rest" if cell is REST else None


def _keyed(rows: Rows, lines: Sequence[Any], parents: Sequence[Node]) -> Any:
    if not parents:
        return lines[0]
    keys: Iterator[str] = (write_key(row.key, parents) for row in rows.written)
    if not rows.written:
        keys = map(", ".join, product(*([quote(s) for s in parent.states] for parent in parents)))
        lines = [lines[row] for row in rows.serving.ravel().tolist()]
    return dict(zip(keys, lines))


def _by_state(states: Sequence[str], line: Line) -> Data:
    return {state: cell for state, cell in zip(states, line) if cell is not None}


def _distributions(node: Node, rows: Rows) -> list[Any]:
    lines, yes, states = _lines(rows), yes_state(node.states), quote_list(node.states)
    if not rows.written:
        # P(yes) can stand alone only where 1 - P(yes) gives back every digit of P(no).
        if yes is not None and all(1 - line[yes] == line[1 - yes] for line in lines):
            return [line[yes] for line in lines]
        lines = [[cell or None for cell in line] for line in lines]
    found = []
    for line in lines:
        given = _by_state(states, line)
        if yes is not None and line[1 - yes] == "rest" and line[yes] is not None:
            found.append(line[yes])
        elif list(given.values()) == [1]:
            found.append(next(iter(given)))
        else:
            found.append(given)
    return found


def _counts(node: Node, cpd: DirichletTable, parents: Sequence[Node]) -> Data:
    states = quote_list(node.states)
    counts: list[Any] = [_by_state(states, line) for line in _lines(cpd.rows)]
    for row in cpd.certain:
        counts[row] = states[cpd.rows.values[row].argmax()]
    prior = [cell or 0 for cell in _lines(cpd.prior)[0]]
    data = {"counts": _keyed(cpd.rows, counts, parents)}
    data["prior"] = prior[0] if len(set(prior)) == 1 else _by_state(states, prior)
    return data


def _gate(node: Node, gate: NoisyMax, parents: Sequence[Node]) -> Data:
    leak, *effects = _distributions(node, gate.rows)
    causes = {}
    for cause, effect in zip(gate.causes, effects):
        parent = parents[cause.parent]
        plain = cause.states == (yes_state(parent.states),)
        states = "" if plain else f"={write_states(parent, cause.states)}"
        causes[quote(parent.name) + states] = effect
    data = {"leak": leak, "causes": causes}
    if not _is_noisy_max(node):
        return {"noisy_or": data}
    if list(gate.levels) != sorted(gate.levels):
        data = {"order": quote_list([node.states[level] for level in gate.levels])} | data
    return {"noisy_max": data}


def _scenario(scenario: Scenario) -> Data:
    utility = scenario.expect_utility
    return _present(
        note=scenario.note,
        params=_entries(scenario.params),
        observe=_entries(scenario.observe),
        likelihood=_entries(scenario.likelihood),
        do=_entries(scenario.do),
        had=_entries(scenario.had),
        onlooker="yes" if scenario.onlooker else None,
        expect={
            f"{quote(e.node)}={quote_whole(e.state)}": as_number(e.probability.text)
            for e in scenario.expect
        },
        expect_utility=utility and as_number(utility.text),
        expect_choice=_entries(scenario.expect_choice),
    )


def _entries(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {quote_whole(key): _entries(item) for key, item in value.items()}
    if isinstance(value, Number):
        return as_number(value.text)
    return quote_list(value) if isinstance(value, tuple | list) else quote_whole(str(value))
