"""The model: immutable, and valid by construction."""

from collections.abc import Collection, Iterable, Mapping
from copy import copy
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, cast

from oddsmith.arrays import Floats
from oddsmith.errors import ArgumentError, Faults, ModelError, Place, Problem, Source
from oddsmith.model.binding import Binder, as_written, item_parameters
from oddsmith.model.blocks import Address, Blocks, needs_item
from oddsmith.model.cpds.normal import Normal, has_sample_size
from oddsmith.model.cpds.tables import DirichletTable, Table
from oddsmith.model.graph import reachable, topological_order
from oddsmith.model.names import Names, as_name, listed, several
from oddsmith.model.nodes import Node
from oddsmith.model.numbers import Number
from oddsmith.model.parameters import Parameter, check_parameter, derived, with_sources
from oddsmith.model.result import Pictured
from oddsmith.model.rows import check_model_size
from oddsmith.model.scenarios import Scenario
from oddsmith.model.validation import (
    check_node,
    check_node_count,
    check_parameter_names,
)

Memory = Literal["full", "limited"]


class Model(Pictured):
    """A Bayesian network or, with decisions and utilities, an influence diagram.

    Building one checks it and works out its numbers, and raises ModelError with every fault.
    Decisions are in time order. `notices` are a reader's remarks on the file.
    """

    follows_source = False  # every copy is as its block says, with none changed by itself

    name: str | None
    description: str | None
    memory: Memory
    outcomes: Mapping[str, Number]  # what one unit of each is worth
    notices: tuple[Problem, ...]
    document: Source | None  # the YAML that it was lowered from, which saving edits
    files: tuple[Path, ...]  # the data files that it took numbers from
    blocks: Blocks
    structural: frozenset[str]  # the parameters on which its copies or its states depend
    order: tuple[str, ...]  # parents first
    _nodes: dict[str, Node]
    _params: dict[str, Parameter]
    _scenarios: dict[str, Scenario]

    def __init__(
        self,
        nodes: Iterable[Node],
        *,
        name: str | None = None,
        description: str | None = None,
        params: Mapping[str, Parameter] | None = None,
        scenarios: Mapping[str, Scenario] | None = None,
        memory: Memory = "full",
        outcomes: Mapping[str, Number] | None = None,
        notices: Iterable[Problem] = (),
        document: Source | None = None,
        blocks: Blocks | None = None,
        checked: Mapping[str, Node] | None = None,
        order: tuple[str, ...] = (),
    ) -> None:
        """Nodes that are among those `checked`, with the same parents, are taken as they are.

        So is an `order` that was found for the same arcs.
        """
        faults = Faults()
        vars(self).update(
            name=name,
            description=description,
            memory=memory,
            outcomes=dict(outcomes or {}),
            notices=tuple(notices),
            document=document,
            files=(),
            blocks=blocks or Blocks(),
            structural=frozenset(),
            _nodes=_by_name(nodes, faults),
            _params=dict(params or {}),
            _scenarios=dict(scenarios or {}),
        )
        check_parameter_names(self._params, self._nodes, faults)
        for key, parameter in self._params.items():
            with faults:
                check_parameter(key, parameter)
        bind, sound = Binder(self._params, faults), _unchanged(self._nodes, checked or {})
        formulas = 0  # their entries, which for a chain only binding can count
        for key, node in self._nodes.items():
            if key not in sound and not (node.copy and bind.has_failed(node.copy)):
                with faults:
                    check_node(node, self._nodes)
                    self._nodes[key] = bind(node, self.parents_of(key))
                    if node.cpd and node.cpd.formula:
                        formulas += _entries(self._nodes[key], self._nodes)
                check_model_size(formulas, node.place)
        with faults:
            vars(self)["order"] = order or topological_order(self._nodes)
        faults.raise_if_any()

    @property
    def nodes(self) -> Mapping[str, Node]:
        return MappingProxyType(self._nodes)

    @property
    def params(self) -> Mapping[str, Parameter]:
        return MappingProxyType(self._params)

    @property
    def scenarios(self) -> Mapping[str, Scenario]:
        return MappingProxyType(self._scenarios)

    @cached_property
    def values(self) -> Mapping[str, float]:
        """The value of each parameter."""
        return {name: parameter.value for name, parameter in self._params.items()}

    @cached_property
    def weights(self) -> Mapping[str, float]:
        """What one unit of each outcome adds to the total payoff."""
        return {name: weight.value(self.values) for name, weight in self.outcomes.items()}

    def weight_of(self, utility: str) -> float:
        """What one unit of a utility's payoffs adds to the total."""
        node = self._nodes[utility]
        return node.scale * (1.0 if node.outcome is None else self.weights[node.outcome])

    def weighed_by(self, parameter: str) -> list[str]:
        """The outcomes whose weights depend on a parameter."""
        if not self.outcomes:
            return []
        names, sources = Names(self._params), with_sources(self._params)
        return [
            outcome
            for outcome, weight in self.outcomes.items()
            if any(parameter in sources[n] for w in weight.names for n in names.candidates(w))
        ]

    @cached_property
    def _unusual(self) -> Mapping[str, Node]:
        """All but the discrete chance nodes with a plain table, which most are."""
        return {
            name: node
            for name, node in self._nodes.items()
            if type(node.cpd) is not Table
            or node.kind != "chance"
            or node.amount
            or not node.states
        }

    @cached_property
    def chance(self) -> tuple[str, ...]:
        """The chance nodes, but for any that are hidden."""
        return tuple(
            n for n, node in self._nodes.items() if node.kind == "chance" and not node.hidden
        )

    @cached_property
    def amounts(self) -> Collection[str]:
        """The nodes that are numbers. A question gives them bins (`inference.discretisation`)."""
        return dict.fromkeys(name for name, node in self._unusual.items() if node.amount)

    def finest(self, name: str) -> str:
        """The node that holds all there is to know of one: for a binned amount, a hidden node."""
        return self.parents[name][0] if name in self.binned else name

    @property
    def rebinning(self) -> frozenset[str]:
        """The parameters at whose other values `with_params` chooses other bins."""
        return frozenset()

    @cached_property
    def binned(self) -> Mapping[str, Any]:
        """The amounts that have been given bins, each with its CPD, a `binning.Shown`."""
        cpds = {name: node.cpd for name, node in self._unusual.items()}
        return {name: cpd for name, cpd in cpds.items() if hasattr(cpd, "grid")}

    @cached_property
    def decisions(self) -> tuple[str, ...]:
        return tuple(name for name, node in self._unusual.items() if node.kind == "decision")

    @cached_property
    def utilities(self) -> tuple[str, ...]:
        return tuple(name for name, node in self._unusual.items() if node.kind == "utility")

    @cached_property
    def measurements(self) -> Mapping[str, Normal]:
        nodes = self._unusual.values()
        return {n.name: cast(Normal, n.cpd) for n in nodes if n.is_measurement}

    @cached_property
    def counted(self) -> Mapping[str, DirichletTable]:
        """The tables that come from counts."""
        cpds = {name: node.cpd for name, node in self._unusual.items() if node.cpd}
        return {n: cast(DirichletTable, c) for n, c in cpds.items() if c.concentrations is not None}

    @cached_property
    def sampled(self) -> Collection[str]:
        """The measurements that give the size of a sample, and so say how sure their rows are."""
        found = self.measurements.items()
        return dict.fromkeys(name for name, cpd in found if has_sample_size(cpd))

    @cached_property
    def guessed(self) -> Collection[str]:
        """The nodes whose numbers EM estimated."""
        return dict.fromkeys(
            n for n, node in self._unusual.items() if node.cpd and node.cpd.expected
        )

    @cached_property
    def bare(self) -> tuple[str, ...]:
        """The chance nodes that have no numbers yet."""
        nodes = self._unusual.values()
        return tuple(n.name for n in nodes if n.cpd is None and n.kind == "chance" and not n.hidden)

    @cached_property
    def undirected(self) -> tuple[tuple[str, str], ...]:
        """The arcs, from parent to child, whose direction the data left open."""
        nodes = self._nodes.values()
        return tuple((p, n.name) for n in nodes for p in n.undirected if p in n.parents)

    @cached_property
    def latent(self) -> frozenset[str]:
        """The nodes that were fitted without ever being seen."""
        return frozenset(name for name, node in self._nodes.items() if node.latent)

    @cached_property
    def parents(self) -> Mapping[str, tuple[str, ...]]:
        return {name: node.parents for name, node in self._nodes.items()}

    @property
    def arcs(self) -> list[tuple[str, str]]:
        """Each as (parent, child), in a new list that can be edited and given to `fit`."""
        return [(parent, child) for child, parents in self.parents.items() for parent in parents]

    @cached_property
    def children(self) -> Mapping[str, list[str]]:
        children: dict[str, list[str]] = {name: [] for name in self._nodes}
        for name, node in self._nodes.items():
            for parent in node.parents:
                children[parent].append(name)
        return children

    @cached_property
    def depths(self) -> Mapping[str, int]:
        """The length of the longest path down to each node."""
        depths: dict[str, int] = {}
        for name in self.order:
            depths[name] = max((depths[parent] + 1 for parent in self.parents[name]), default=0)
        return depths

    @cached_property
    def names(self) -> Names:
        """The nodes' names; `names.exact` gives each one's position."""
        return Names(self._nodes)

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """Where `inference.memo` keeps work derived from this model. It is never saved."""
        return {}

    def node(self, name: object, place: Place | None = None) -> Node:
        """A node by a name that a user gave, which may differ in letter case or outer spaces."""
        text = as_name(name)
        if address := self.address(text, place):
            if address.open:
                raise needs_item(address, place)
            return self.at([address])[0]
        if text not in self._nodes:
            if place is None and text in self._params and not self.names.candidates(text):
                remedy = f"give it a value with --set, or add a node such as `{{is: {text} > 1}}`"
                raise ArgumentError(f"`{text}` is a parameter, not a node", help=remedy)
            self.names.find(text, "the model", "node", place)
            text = self.names.candidates(text)[0]
        return self._nodes[text]

    def nodes_named(self, names: object) -> list[Node]:
        """The nodes that a user asked for: None, one name, or several. A group is its copies."""
        found = []
        for name in several(names):
            address = self.address(name)
            found += self.at(address.members()) if address else [self.node(name)]
        return found

    def address(self, name: object, place: Place | None = None) -> Address | None:
        """The copy or the group of copies that a user means, if the name is of a block's node."""
        if not self.blocks or (text := as_name(name)) in self.outside:
            return None
        return self.blocks.find(text, place=place)

    def at(self, addresses: Iterable[Address]) -> list[Node]:
        """The nodes at some addresses. A model with blocks does not write the others out."""
        return [self._nodes[address.name] for address in addresses]

    @cached_property
    def outside(self) -> Collection[str]:
        """The nodes that are in no block."""
        return dict.fromkeys(name for name, node in self._nodes.items() if not node.copy)

    def as_written(self, name: str) -> tuple[Node, list[Node]]:
        """A node and its parents, by the names that they have where it was written."""
        return as_written(self._nodes[name], self.parents_of(name))

    @cached_property
    def tied(self) -> Mapping[str, tuple[str, ...]]:
        """For each node whose table a block or an alias gives to several, all of those.

        Their rows line up. Copies whose numbers differ by item are not tied.
        """
        groups: dict[int, list[str]] = {}
        for name, node in self._nodes.items():
            if node.tie is not None:
                groups.setdefault(node.tie, []).append(name)
        shared = (tuple(group) for group in groups.values() if group[1:])
        return {name: group for group in shared for name in group}

    def parents_of(self, name: str) -> list[Node]:
        return [self._nodes[parent] for parent in self._nodes[name].parents]

    def ancestors(self, names: Iterable[str], cut: Iterable[str] = ()) -> set[str]:
        """`names` and all above them, leaving out the arcs into `cut`."""
        return reachable(self.parents, names, cut)

    def descendants(self, names: Iterable[str]) -> set[str]:
        """`names` and all below them."""
        return reachable(self.children, names)

    def table(self, name: str) -> Floats:
        """P(node | parents), with an axis for each parent and then the node's own.

        A gate is written out in full, or refused with TooLarge.
        """
        node = self._nodes[name]
        if node.cpd is None or not node.states:
            raise ArgumentError(f"`{name}` has no table of probabilities", node.place)
        return node.cpd.table(node)

    def payoffs(self, name: str) -> Floats:
        """A utility's payoffs, with an axis for each parent."""
        node = self._nodes[name]
        if node.cpd is None or node.kind != "utility":
            raise ArgumentError(f"`{name}` has no table of payoffs", node.place)
        return node.cpd.table(node)[..., 0]

    def require_numbers(self) -> None:
        """Refuse a bare structure."""
        if self.bare:
            raise ModelError(
                f"there are no probabilities for {listed(self.bare)}",
                self._nodes[self.bare[0]].place,
                "give each node `p` or a `table`, or learn them from data with `oddsmith fit`",
            )

    @cached_property
    def uncertain(self) -> tuple[str, ...]:
        """The parameters that are distributions."""
        return tuple(name for name, parameter in self._params.items() if parameter.uncertain)

    @cached_property
    def shared_counts(self) -> Collection[str]:
        """The nodes that share counts, and so one unknown table. EM's counts are only estimates."""
        counted = self.counted.items()
        return dict.fromkeys(n for n, cpd in counted if not cpd.expected and n in self.tied)

    @cached_property
    def unknowns(self) -> tuple[str, ...]:
        """The uncertain parameters, and a name for each table of shared counts."""
        if not (self._params or self._unusual):
            return ()
        return (*self.uncertain, *dict.fromkeys(map(self.table_name, self.shared_counts)))

    def table_name(self, name: str) -> str:
        """The name under which a node's table was first written."""
        return self._nodes[self.tied.get(name, [name])[0]].written_name

    @cached_property
    def misordered(self) -> Mapping[str, tuple[str, ...]]:
        """The expressions that rank states with no order, and the nodes whose states those are."""
        ranked = {n: node.cpd.blindly_ranked for n, node in self._unusual.items() if node.cpd}
        return {name: parents for name, parents in ranked.items() if parents}

    def require_order(self, needed: Collection[str]) -> None:
        """Refuse a question that rests on the order in which some states happened to be met."""
        for name, (ranked, *_) in self.misordered.items():
            if name in needed:
                raise ModelError(
                    f"`{name}` compares the states of `{ranked}`, which have no order",
                    self._nodes[ranked].place,
                    "list them from the least under `states`, with no `ordered: no`",
                )

    def users_of(self, parameter: str) -> list[str]:
        """The nodes whose numbers depend on a parameter."""
        return self._parameter_users.get(parameter, [])

    @cached_property
    def _parameter_users(self) -> dict[str, list[str]]:
        users: dict[str, list[str]] = {}
        names, sources = Names(self._params), with_sources(self._params)
        for node in self._nodes.values():
            if node.cpd and (mentioned := node.cpd.mentioned):
                own = item_parameters(node.copy.address, mentioned) if node.copy else {}
                used = (name for w in (*mentioned, *own.values()) for name in names.candidates(w))
                for parameter in dict.fromkeys(far for near in used for far in sources[near]):
                    users.setdefault(parameter, []).append(node.name)
        return users

    def with_params(self, values: Mapping[str, float]) -> "Model":
        """The model with some parameters, given by their exact names, at other values."""
        params = self._params_at(values)
        changed = [name for name, parameter in params.items() if parameter != self._params[name]]
        if not changed:
            return self
        model, bind = copy(self), Binder(params, Faults())
        vars(model).update(_params=params, _nodes=dict(self._nodes))
        for name in dict.fromkeys(user for key in changed for user in self.users_of(key)):
            model._nodes[name] = bind(self._nodes[name], self.parents_of(name))
        bind.faults.raise_if_any()
        return model

    def _params_at(self, values: Mapping[str, float]) -> dict[str, Parameter]:
        params, faults = dict(self._params), Faults()
        for name, value in values.items():
            if value != params[name].value or params[name].formula:
                params[name] = params[name].at(value)
        params = derived(params, faults)
        faults.raise_if_any()
        for name, parameter in params.items():
            check_parameter(name, parameter)
        return params

    def with_nodes(self, nodes: Iterable[Node], **changes: Any) -> "Model":
        """The model with nodes replaced by name, or added, and other arguments changed."""
        kept = {key: getattr(self, key) for key in (*_ARGUMENTS, "document", "blocks")}
        kept["checked"] = None if "params" in changes else self._nodes
        merged = self._nodes | {node.name: node for node in nodes}
        kept["order"] = self.order if _arcs(merged) == _arcs(self._nodes) else ()
        return Model(merged.values(), **kept | changes)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key in Model.__annotations__}

    def __setattr__(self, key: str, value: object) -> None:
        raise AttributeError("a model cannot be changed: use `with_params` or `with_nodes`")

    def __eq__(self, other: object) -> bool:
        keys = ("nodes", "decisions", *_ARGUMENTS)
        return isinstance(other, Model) and all(getattr(self, k) == getattr(other, k) for k in keys)

    def __hash__(self) -> int:
        return hash(frozenset(self._nodes))

    def __repr__(self) -> str:
        return f"<Model {self.name or 'with no name'}: {len(self._nodes)} nodes>"


_ARGUMENTS = ("name", "description", "params", "scenarios", "memory", "outcomes")


def checked_model(model: object) -> Model:
    """A public function's `model` argument."""
    if not isinstance(model, Model):
        remedy = "open a file or a bundled network with `oddsmith.load` first"
        raise ArgumentError(f"expected a model, not {type(model).__name__}", help=remedy)
    return model


def _unchanged(nodes: Mapping[str, Node], earlier: Mapping[str, Node]) -> set[str]:
    """The nodes that are as they were, below parents whose states are as they were."""
    if not earlier:
        return set()
    new = {name: node for name, node in nodes.items() if earlier.get(name) is not node}
    moved = {name for name, n in new.items() if name not in earlier or not n.is_like(earlier[name])}
    return {name for name, n in nodes.items() if name not in new and moved.isdisjoint(n.parents)}


def _arcs(nodes: Mapping[str, Node]) -> list[tuple[str, str, tuple[str, ...]]]:
    """All that their topological order depends on."""
    return [(name, node.kind, node.parents) for name, node in nodes.items()]


def _entries(node: Node, nodes: Mapping[str, Node]) -> int:
    sizes = [len(nodes[parent].states) for parent in node.parents if parent in nodes]
    return node.cpd.checked_size(node, sizes) if node.cpd else 0


def _by_name(nodes: Iterable[Node], faults: Faults) -> dict[str, Node]:
    named: dict[str, Node] = {}
    entries = 0
    for node in nodes:
        if named.setdefault(node.name, node) is not node:
            faults.add(f"there are two nodes named `{node.name}`", node.place, "rename one of them")
        check_node_count(len(named), node.place)
    # The copies of a table over the unknowns' points are stored once.
    hidden = {name for name, node in named.items() if node.hidden}
    stored = {n.name if hidden.isdisjoint(n.parents) else id(n.cpd): n for n in named.values()}
    for node in stored.values():
        entries += _entries(node, named)
        check_model_size(entries, node.place)
    if not named:
        faults.add("the model has no nodes", help="`oddsmith new` writes a model to start from")
    return named
