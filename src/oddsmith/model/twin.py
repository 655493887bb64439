"""Counterfactuals, lowered to a twin network (Balke and Pearl 1994).

The model's own nodes stand for what would have been. Whatever the change can move, and the findings
bear on, gets a second copy for what really happened. The two share their noise: an expression has
none, and a gate has an inhibitor for each cause. A plain table does not say what its noise is, so
its first copy is left as a fair draw, for `inference/counterfactuals.py` to bound.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import ArgumentError, NotIdentifiable
from oddsmith.model.cpds.noisy_max import Cause, NoisyMax
from oddsmith.model.cpds.tables import table_of
from oddsmith.model.graph import reachable
from oddsmith.model.identification import (
    equivalence_class,
    latent_error,
    leading_arcs,
    undirected_error,
)
from oddsmith.model.model import Model
from oddsmith.model.names import listed
from oddsmith.model.nodes import Node, as_uniform, cpd_of
from oddsmith.model.rows import Rows

_MECHANISMS = "say how the effect comes about, with `noisy_or`, `noisy_max` or `is`"


@dataclass(frozen=True, slots=True)
class Twin:
    """A twin `network`, and how it stands to the `original`."""

    network: Model
    original: Model
    actual: Mapping[str, str]  # the name of each node's copy for what really happened
    bounded: Mapping[str, str]  # the targets with only bounds, and the table behind each
    by_gates: bool  # the answer rests on how gates work
    # The question, as results show it.
    had: Mapping[str, str] = field(default_factory=dict)
    evidence: Mapping[str, str] = field(default_factory=dict)
    do: Mapping[str, str] = field(default_factory=dict)

    @property
    def helpers(self) -> set[str]:
        """The nodes that nobody wrote, and so nobody asks about."""
        return self.network.nodes.keys() - self.original.nodes.keys()


def twin_of(
    model: Model,
    had: Collection[str],
    forced: Collection[str],
    seen: Collection[str],
    targets: Collection[str],
    bounds: bool,
) -> Twin:
    """`forced` nodes are so in both worlds, and `seen` ones have findings in the actual one.

    Raises NotIdentifiable for a target with no one answer, unless it has `bounds` and those serve.
    """
    if model.decisions:
        remedy = "ask what would be with `--do`, or write the decisions as chance nodes"
        raise ArgumentError("`had` cannot be asked of a model with decisions", help=remedy)
    model.require_numbers()
    cut = {*had, *forced}
    changed = reachable(model.children, had, cut.difference(had)) - cut.difference(had)
    told = model.ancestors(seen, forced) & changed
    asked = model.ancestors(targets, cut) & changed
    if model.undirected and (arcs := leading_arcs(model, set(had), {*seen, *targets})):
        raise undirected_error(model, set(had), arcs)
    if not changed.isdisjoint(seen):  # or else it is an intervention, and is checked as one
        _require_known_mechanisms(model, set(had), {*seen, *targets}, changed, told | asked)
    shared = [n for n in model.order if n in told and n in asked and n not in cut]
    gates = {name: gate for name in shared if (gate := _gate_of(model.nodes[name], changed))}
    tables = [name for name in shared if name not in gates and not _is_certain(model.nodes[name])]
    bounded = _bounded(model, tables, targets, cut, bounds)
    fresh = _Namer(model)
    actual = {name: fresh(f"{name} (actual)") for name in model.order if name in told}
    nodes = dict(model.nodes)
    for name, copy in actual.items():
        parents = () if name in forced else model.parents[name]
        node = as_uniform(nodes[name]) if name in forced else nodes[name]
        parents = tuple(actual.get(parent, parent) for parent in parents)
        tie = node.tie if node.is_measurement else None  # whose readings share a sample
        nodes[copy] = replace(node, name=copy, parents=parents, tie=tie)
    nodes |= {name: as_uniform(nodes[name]) for name in tables}
    for name, gate in gates.items():
        pair = nodes[name], nodes[actual[name]]
        nodes |= {node.name: node for node in _with_inhibitors(gate, pair, fresh)}
    network = Model(nodes.values(), params=model.params, blocks=model.blocks, checked=nodes)
    return Twin(network, model, actual, bounded, by_gates=bool(gates))


def _require_known_mechanisms(
    model: Model, had: Set[str], named: Set[str], changed: Set[str], relevant: Set[str]
) -> None:
    """The tables that the change acts through must be causal, and known from the data."""
    through = {name for name in relevant if not changed.isdisjoint(model.parents[name])}
    undirected = equivalence_class(model).undirected if model.undirected else []
    if arcs := [arc for arc in undirected if through & {*arc} and had.isdisjoint(arc)]:
        raise undirected_error(model, had, arcs)
    families = {member for name in through for member in (name, *model.parents[name])}
    if latent := model.latent & (families | had):
        raise latent_error(model, had, (named & through) or through or named, latent)


def _is_certain(node: Node) -> bool:
    cpd = cpd_of(node)
    if cpd.formula:
        return True
    return bool(node.states) and bool(np.isin(cpd.table(node), (0, 1)).all())


def _bounded(
    model: Model, tables: Sequence[str], targets: Collection[str], cut: Set[str], allowed: bool
) -> dict[str, str]:
    below = {table: reachable(model.children, [table], cut) - cut for table in tables}
    bounded = {}
    for target in targets:
        if not (behind := [table for table in tables if target in below[table]]):
            continue
        remedy = f"{_MECHANISMS}; or ask about other nodes"
        if not model.nodes[target].states:
            remedy = "it is a measurement, which has no bounds: ask about other nodes"
        elif len(behind) == 1 and allowed:
            bounded[target] = behind[0]
            continue
        elif len(behind) == 1:
            remedy = f"`oddsmith query` gives bounds; for one number, {_MECHANISMS}"
        whose = (
            f"tables of {listed(behind)} give" if behind[1:] else f"table of `{behind[0]}` gives"
        )
        raise NotIdentifiable(
            f"under `had`, `{target}` has no one answer: the {whose} the chances in each "
            "setting, but not what one case would have done in another",
            model.nodes[behind[0]].place,
            remedy,
        )
    return bounded


class _Namer:
    """Gives names that no node has."""

    def __init__(self, model: Model) -> None:
        self._taken = set(model.nodes)

    def __call__(self, name: str) -> str:
        while name in self._taken:
            name += "'"
        self._taken.add(name)
        return name


class _Gate(NamedTuple):
    """A noisy-MAX, whose rows may vary with some nodes."""

    shape: NoisyMax
    values: Floats  # by row, then by the state of each of those nodes, and then by its own
    varies_with: Sequence[str] = ()


def _gate_of(node: Node, changed: Set[str]) -> _Gate | None:
    """None too for a gate whose very numbers the change would move."""
    if not (node.cpd and (proposals := node.cpd.proposals)):
        return None
    gate, values, axes = proposals
    named = [node.parents[axis] for axis in axes]
    return _Gate(gate, values, named) if changed.isdisjoint(named) else None


def _with_inhibitors(gate: _Gate, pair: tuple[Node, Node], fresh: _Namer) -> Iterator[Node]:
    """A gate's two copies, each the strongest of proposals whose noise they share."""
    own, levels, size = pair[0], gate.shape.levels, len(gate.shape.levels)

    def part(role: str, parents: Sequence[str], table: Floats) -> Node:
        return Node(fresh(f"{own.name} ({role})"), own.states, tuple(parents), table_of(table))

    yield (leak := part("leak", gate.varies_with, gate.values[0]))
    proposals = [leak.name], [leak.name]
    for cause, power in zip(gate.shape.causes, gate.values[1:]):
        parents = [copy.parents[cause.parent] for copy in pair]
        yield (inhibitor := part(f"power of {parents[0]}", gate.varies_with, power))
        active = np.isin(np.arange(gate.shape.sizes[cause.parent]), cause.states)
        passing = np.eye(size)[np.where(active[:, None], np.arange(size), levels[0])]
        made = {p: part(f"from {p}", (p, inhibitor.name), passing) for p in dict.fromkeys(parents)}
        yield from made.values()
        for found, parent in zip(proposals, parents):
            found.append(made[parent].name)
    count = len(proposals[0])
    causes = tuple(Cause(parent, (level,)) for parent in range(count) for level in levels[1:])
    rows = Rows.of(np.eye(size)[[levels[0], *(cause.states[0] for cause in causes)]])
    strongest = NoisyMax(rows, causes, levels, (size,) * count, expected=gate.shape.expected)
    for copy, found in zip(pair, proposals):
        yield replace(copy, parents=tuple(found), cpd=strongest, tie=None)
