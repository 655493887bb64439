"""The second pass over a node: its parents and its law."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Literal

from oddsmith.errors import ModelError, Place
from oddsmith.formats.yaml import cells
from oddsmith.formats.yaml.arrays import array_rows, nested_pairs
from oddsmith.formats.yaml.declarations import ROWS, Declaration
from oddsmith.formats.yaml.keys import KeyReader, find_state, find_states, split_assignment
from oddsmith.formats.yaml.plain import layout_of, values_of
from oddsmith.formats.yaml.scope import Scope
from oddsmith.formats.yaml.tree import (
    AlreadyReported,
    Fields,
    Item,
    Pairs,
    array_of,
    is_nested,
    plain_table,
)
from oddsmith.model.cpds import CPD
from oddsmith.model.cpds.normal import Normal
from oddsmith.model.cpds.tables import DirichletTable, Payoffs, Table
from oddsmith.model.cpds.unbinned import ANY, Unbinned
from oddsmith.model.names import Names, fold, listed, suggest, yes_state
from oddsmith.model.nodes import Node, bind
from oddsmith.model.numbers import Number
from oddsmith.model.rows import (
    Cell,
    Deferred,
    Key,
    Row,
    Rows,
    check_model_size,
    check_table_size,
    listed_rows,
    written_rows,
)
from oddsmith.model.validation import check_parent

if TYPE_CHECKING:
    from oddsmith.model.cpds.deterministic import Deterministic

RANKED_KEYS = ("weights", "sd")
GATE_KEYS = ("leak", "causes", "order")
_COMPANIONS = {"prior": ("counts",), "expected": ("counts", "noisy_or", "noisy_max", "normal")}


def complete(declaration: Declaration, scope: Scope) -> tuple[Node, list[Node]]:
    """The node with its CPD, and its parents, or as much of them as is free of faults."""
    reader = _CPDReader(declaration.node, declaration.fields, scope)
    cpd = None
    with scope.faults:
        cpd = reader.with_named_nodes(reader.cpd(declaration.cpd))
    if cpd and scope.has_faulty_parameter(cpd):
        cpd = None
    tie = reader.bare_tie() if not declaration.cpd and declaration.node.kind == "chance" else None
    with scope.faults:
        tie = reader.tie(declaration.cpd) if cpd and cpd.estimable and declaration.cpd else tie
    node = replace(declaration.node, parents=tuple(reader.parents), cpd=cpd, tie=tie)
    if "undirected" in reader.fields and (cpd or not declaration.cpd):
        with scope.faults:
            node = replace(node, undirected=reader.undirected())
    return node, list(reader.parents.values())


@dataclass
class _CPDReader:
    node: Node
    fields: Fields
    scope: Scope
    parents: dict[str, Node] = field(default_factory=dict)

    def cpd(self, key: str | None) -> CPD | None:
        node, fields = self.node, self.fields
        self.read_given()
        for extra, keys in _COMPANIONS.items():
            if extra in fields and key not in keys:
                wanted = listed(keys, "or")
                message = f"`{extra}` goes with {wanted}, which `{node.name}` does not have"
                raise fields.lacks(message, fields.places[extra], "probabilities go under `p`")
        if key is None:
            if node.kind == "utility":
                message = f"the utility `{node.name}` has no payoffs"
                raise fields.lacks(message, node.place, "give it `is`, or `given` and a `table`")
            if "shared" in fields:
                remedy = "to fit one table for several nodes, give them the same `counts`"
                message = f"`{node.name}` has no numbers, so none can be `shared`"
                raise fields.lacks(message, fields.places["shared"], remedy)
            return None
        item = fields[key]
        if key in ("is", "follows"):
            return self.formula(key, self.rule(item))
        if key in ("noisy_or", "noisy_max"):
            return self.gate(key, item)
        if key == "ranked":
            return self.ranked(item)
        if node.kind == "utility":
            return self.rows(item, Payoffs, lambda row: (row.number(),))
        if key == "normal":
            return self.rows(
                item, partial(Normal, expected=self.expected), lambda row: cells.normal(node, row)
            )
        if key == "counts":
            return self.counts(item)
        if key == "p" and self.parents:
            remedy = "write `table`, with a row for each setting of the parents"
            raise ModelError(f"`{node.name}` has parents, so not `p`", fields.places[key], remedy)
        if key == "table" and not self.parents and not (is_nested(item) and node.states):
            remedy = "name its parents with `given: [...]`, or write `p` if it has none"
            raise fields.lacks("a `table` needs `given`", fields.places[key], remedy)
        return self.rows(item, Table, self.distribution)

    @property
    def expected(self) -> bool:
        mark = self.fields.get("expected")
        return mark is not None and mark.is_yes("expected")

    def tie(self, key: str) -> int:
        """A number for what was written under `key`, which is the same wherever an alias has it."""
        ties, item = self.scope.ledger.ties, self.fields[key]
        if not (label := self.fields.get("shared")):
            return ties.setdefault((id(item), self.node.states), len(ties))
        prior = self.fields.get("prior")
        table = repr([item.data(), prior.data() if prior else "1"])
        labelled = ties.setdefault(label.name(), ties.setdefault((label.name(), table), len(ties)))
        if labelled != ties[label.name(), table] and not self.scope.here.path:
            remedy = "give them the same numbers, or remove `shared`"
            raise ModelError(f"the tables shared as `{label.name()}` differ", label.place, remedy)
        return ties.setdefault((label.name(), table, self.node.states), len(ties))

    def bare_tie(self) -> int:
        """The copies of a node with no numbers will have one table, if it can serve them all."""
        ties, family = self.scope.ledger.ties, (self.node, *self.parents.values())
        return ties.setdefault((id(self.fields), *(each.states for each in family)), len(ties))

    def undirected(self) -> tuple[str, ...]:
        """The parents whose arcs may point either way."""
        node, place = self.node, self.fields.places["undirected"]
        if self.scope.here.path or not node.states:
            what = "a node in a block" if node.states else "a measurement"
            raise ModelError(f"`{node.name}` is {what}, so it cannot have `undirected`", place)
        names, parents = Names(self.parents), list(self.parents)
        items = self.fields["undirected"].listing()
        found = {names.find(i.name(), f"`{node.name}`", "parent", i.place) for i in items}
        return tuple(parents[position] for position in sorted(found))

    def distribution(self, item: Item) -> cells.Cells:
        return cells.distribution(self.node, item, self.scope.parameters, self.scope.names)

    def with_named_nodes(self, cpd: CPD | None) -> CPD | None:
        """The nodes that its numbers name become further parents."""
        if (
            cpd is None
            or cpd.formula
            or isinstance(cpd, Unbinned)
            or not self.names_nodes(cpd.mentioned)
        ):
            return cpd
        from oddsmith.model.cpds.varying import Varying

        if isinstance(cpd, DirichletTable):
            message = f"the counts of `{self.node.name}` cannot depend on a node"
            raise ModelError(message, self.node.place, "write the counts, or the probabilities")
        if cpd.expected:
            message = f"the numbers of `{self.node.name}` depend on a node, so `fit` gave none"
            raise ModelError(message, self.fields.places["expected"], "remove `expected`")
        keyed = len(self.parents)
        rows = [replace(r, cells=tuple(map(self.with_parents, r.cells))) for r in cpd.rows.written]
        return Varying(origin=cpd.with_rows(replace(cpd.rows, written=tuple(rows))), keyed=keyed)

    def names_nodes(self, names: Iterable[str]) -> bool:
        scope = self.scope
        return any(scope.names.candidates(n) and not scope.parameters.candidates(n) for n in names)

    def with_parents(self, cell: Cell) -> Cell:
        from oddsmith.model.tabulation import is_condition, numbers_of

        if not isinstance(cell, Number) or isinstance(cell.meaning, float):
            return cell
        expression = self.scope.resolved(cell.meaning)
        whole = expression.term
        for term in sorted(whole.walk(), key=lambda term: term.start):
            if term.kind in ("name", "node") and self.names_nodes([term.value]):
                place = expression.place_of(term)
                self.add_parent(parent := self.scope.node(term.value, place), place)
                is_number = (
                    parent.amount
                    or numbers_of(parent)
                    or not (term is whole or is_condition(whole))
                )
                if self.node.states and not is_number:
                    remedy = f"put an expression over nodes under `is`, as in `is: {cell.text}`"
                    raise ModelError(f"`{term.value}` is a node, not a probability", place, remedy)
        return replace(cell, meaning=expression)

    def read_given(self) -> None:
        given = self.fields.get("given") or self.fields.get("knows")
        if given is None:
            if self.fields.misspelt:
                raise AlreadyReported
            return
        scope, unread = self.scope, len(items := given.listing())
        keyed = any(key in self.fields for key in ("table", "counts", "normal"))
        for item in items:
            with scope.faults:
                name, place, optional = item.name(), item.place, self.node.kind == "decision"
                named = [scope.node(name, place)] if keyed else scope.group(name, place, optional)
                for parent in named:
                    if parent.name in self.parents:
                        message = f"`{self.node.name}` has `{parent.name}` as a parent twice"
                        raise ModelError(message, place)
                    if keyed or optional:
                        self.require_states(parent, place)
                    self.add_parent(parent, place)
                unread -= 1
        if unread:
            raise AlreadyReported

    def require_states(self, parent: Node, place: Place) -> None:
        if parent.amount and parent.states == ANY:
            message = (
                f"`{self.node.name}` goes by the states of `{parent.name}`, which is an amount"
            )
            remedy = f"give `{parent.name}` some `bins`, or name it in the numbers instead"
            raise ModelError(message, place, remedy)

    def add_parent(self, parent: Node, place: Place | None) -> None:
        check_parent(self.node, parent, place)
        self.parents[parent.name] = parent

    def infer_parent(self, name: str, place: Place | None) -> Node:
        return self.inferred(self.scope.node(name, place), place)

    def inferred(self, parent: Node, place: Place | None) -> Node:
        if "given" in self.fields and parent.name not in self.parents:
            remedy = "add it there, or leave `given` out: the parents are then inferred"
            raise ModelError(f"`{parent.name}` is not in `given`", place, remedy)
        self.add_parent(parent, place)
        return parent

    def rows(
        self, item: Item, cpd_of: Callable[[Rows], CPD], read: Callable[[Item], cells.Cells]
    ) -> CPD:
        node, parents, faults = self.node, list(self.parents.values()), self.scope.faults
        shape = [*(len(parent.states) for parent in parents), len(node.states) or 1]
        check_table_size(node.name, shape, node.place)
        self.scope.ledger.entries += prod(shape)
        check_model_size(self.scope.ledger.entries, node.place)
        if whole := self.whole(item, read):
            return cpd_of(whole)
        if not parents:
            return cpd_of(
                written_rows(node, [Row((), read(item), item.place, item.origin)], parents)
            )
        keys, pairs = KeyReader(parents), self.pairs(item)
        keyed, sound = [], []
        for key, numbers in faults.while_few(pairs):
            setting: Key | Literal[False] | None = False
            place = key.place
            with faults:
                setting = keys.read(key.text(), place)
                keyed.append((setting, place))
            with faults:
                found = read(numbers)
                if setting is not False:
                    sound.append(Row(setting, found, place, numbers.origin))
        if len(keyed) == len(pairs):
            with faults:
                if len(sound) == len(pairs):
                    return cpd_of(written_rows(node, sound, parents))
                written_rows(node, [Row(setting, (), place) for setting, place in keyed], parents)
        # The table is faulty, but its other rows' numbers can still be checked.
        checkable = sound and not self.scope.here.path
        if checkable and not self.scope.has_faulty_parameter(cpd := cpd_of(listed_rows(sound))):
            if self.names_nodes(cpd.mentioned):
                raise AlreadyReported
            bind(replace(node, cpd=cpd), parents, self.scope.values)
        raise AlreadyReported

    def pairs(self, item: Item) -> Pairs:
        parents = list(self.parents.values())
        return nested_pairs(item, parents) if is_nested(item) else item.pairs(ROWS)

    def whole(self, item: Item, read: Callable[[Item], cells.Cells]) -> Rows | None:
        """An array or a large plain table in one go, unless its rows are shared with copies."""
        node, parents = self.node, list(self.parents.values())
        if item.origin:
            return None
        if (array := array_of(item)) is not None:
            return array_rows(array, node, parents, item.place)
        if not (table := plain_table(item)) or (layout := layout_of(table, parents)) is None:
            return None
        if (values := values_of(table, node, "counts" in self.fields)) is None:
            return None

        def written() -> tuple[Row, ...]:
            keys = KeyReader(parents)
            return tuple(
                Row(keys.read(k.text(), k.place), read(v), k.place) for k, v in item.pairs()
            )

        return Rows(values, layout.shape, Deferred(len(values), written), layout)

    def counts(self, item: Item) -> CPD:
        plain = plain_table(item)
        if not item.origin and (array_of(item) is not None or (plain and not plain.words)):
            written = []  # none is shared or certain
        else:
            written = [row for _, row in self.pairs(item)] if self.parents else [item]
        self.claim([row for row in written if not isinstance(row.value, str)])
        certain = tuple(number for number, row in enumerate(written) if isinstance(row.value, str))
        prior, marked = self.fields.get("prior"), self.expected
        priors = listed_rows([Row(None, cells.prior(self.node, prior), (prior or item).place)])

        def cpd_of(rows: Rows) -> DirichletTable:
            whole = len(rows.written) == len(written)  # or else it is only being checked
            return DirichletTable(rows, priors, marked, certain if whole else ())

        return self.rows(item, cpd_of, lambda row: cells.counts(self.node, row))

    def claim(self, rows: list[Item]) -> None:
        """Counts are one unknown only where all of them are shared, with the states and prior."""
        prior = self.fields.get("prior")
        own = (self.tie("counts"), prior.data() if prior else "1"), self.node.name
        for row in rows:
            terms, owner = self.scope.ledger.counted.setdefault(id(row), own)
            if terms != own[0]:
                remedy = "share all the counts, with the same states and prior, or write them out"
                message = f"`{self.node.name}` and `{owner}` cannot share counts in part"
                raise ModelError(message, self.node.place, remedy)

    def formula(self, key: str, rule: "Deterministic") -> CPD:
        from oddsmith.model.distributions import Call, calls_in, has_distribution

        expression = rule.expression
        if key == "follows":
            if not calls_in(expression):
                Call.parse(expression, expression.term)  # which says that it is none
            return Unbinned(expression)
        if has_distribution(expression):
            remedy = "give it a chance node of its own, with `follows`"
            raise ModelError("a distribution cannot stand under `is`", expression.place, remedy)
        return rule

    def rule(self, item: Item) -> "Deterministic":
        from oddsmith.model.cpds.deterministic import Deterministic
        from oddsmith.model.expressions import Expression

        expression = self.scope.resolved(Expression.parse(item.text("an expression"), item.place))
        scope, given = self.scope, Names(self.parents)
        terms = sorted(expression.term.walk(), key=lambda term: term.start)
        named = [t for t in terms if t.kind in ("name", "node") and given.get(t.value) is None]
        words = [term for term in named if not scope.parameters.candidates(term.value)]
        for term in words:
            if scope.names.candidates(term.value) and "given" not in self.fields:
                self.infer_parent(term.value, expression.place_of(term))
        nodes = (self.node, *self.parents.values())
        states = [state for node in nodes for state in node.states]
        states += [item for b in scope.here.path if b.name in expression.names for item in b.words]
        known = {*map(fold, [*states, *self.parents]), "yes", "no", "true", "false"}
        unknown = {term.value: term for term in words if fold(term.value) not in known}
        for name, term in unknown.items():
            with scope.faults:
                place = expression.place_of(term)
                if scope.names.candidates(name):
                    self.infer_parent(name, place)
                nearest = suggest(name, [*scope.names.exact, *scope.params.exact, *states], "name")
                raise ModelError(f"there is no node, parameter or state `{name}`", place, nearest)
        if unknown:
            raise AlreadyReported
        return Deterministic(expression)

    def ranked(self, item: Item) -> CPD:
        from oddsmith.model.cpds.ranked import Ranked

        name, fields = self.node.name, item.fields("`ranked`", RANKED_KEYS, self.scope.faults)
        if missing := [key for key in RANKED_KEYS if key not in fields]:
            remedy = "write `ranked: {weights: {parent: 1, ...}, sd: 0.1}`"
            raise fields.lacks(
                f"the ranked node `{name}` needs {listed(missing)}", item.place, remedy
            )
        sd, weights = fields["sd"], dict[str, Row]()
        for key, value in fields["weights"].pairs("a `parent: weight` entry for each parent"):
            group = self.scope.group(key.name(), key.place)
            number = (value := value.shared() if group[1:] else value).number()
            for parent in group:
                if self.inferred(parent, key.place).name in weights:
                    raise ModelError(f"`{name}` has two weights for `{parent.name}`", key.place)
                own = self.scope.for_item_of(parent.name, number) if group[1:] else number
                weights[parent.name] = Row(None, (own,), key.place, value.origin)
        if (unweighted := [p for p in self.parents if p not in weights]) or not weights:
            message = f"`{name}` has no weight for {listed(unweighted) or 'any parent'}"
            raise ModelError(message, fields.places["weights"])
        rows = [Row(None, (sd.number(),), sd.place, sd.origin), *weights.values()]
        return Ranked(listed_rows(rows), tuple(map(Names(self.parents).exact.__getitem__, weights)))

    def gate(self, kind: str, item: Item) -> CPD:
        from oddsmith.model.cpds.noisy_max import Cause, NoisyMax

        node, faults = self.node, self.scope.faults
        fields = item.fields(f"a `{kind}`", GATE_KEYS, faults)
        levels = self.levels(kind, fields)
        if "causes" not in fields:
            raise fields.lacks(f"the `{kind}` of `{node.name}` needs `causes`", item.place)
        pairs = fields["causes"].pairs("a `cause: effect` entry for each cause")
        check_table_size(node.name, (len(pairs) + 1, len(levels)), node.place)
        rows, causes = [], []
        with faults:
            leak = fields.get("leak")
            effect = self.distribution(leak) if leak else cells.certain(node, levels[0])
            rows.append(Row(None, effect, (leak or item).place, (leak or item).origin))
        sound = bool(rows)
        for key, value in faults.while_few(pairs):
            named, row = [], None
            with faults:
                named = self.causes(key)
            with faults:
                effect = self.distribution(value.shared() if named[1:] else value)
                row = Row(None, effect, key.place, value.origin)
            sound = sound and bool(named and row)
            causes += named
            rows += [row] * len(named) if row else []
        if not sound:
            raise AlreadyReported
        axes = Names(self.parents).exact
        sizes = tuple(len(parent.states) for parent in self.parents.values())
        found = tuple(Cause(axes[name], states) for name, states in causes)
        return NoisyMax(listed_rows(rows), found, levels, sizes, expected=self.expected)

    def levels(self, kind: str, fields: Fields) -> tuple[int, ...]:
        node = self.node
        if order := fields.get("order"):
            levels = tuple(find_state(node, s.text("a state"), s.place) for s in order.listing())
            if sorted(levels) != list(range(len(node.states))):
                raise ModelError(f"`order` must list {listed(node.states)} once each", order.place)
            return levels
        if kind == "noisy_max":
            return tuple(range(len(node.states)))
        if (yes := yes_state(node.states)) is None:
            message = f"`{node.name}` is not a yes/no node, so it cannot be a `noisy_or`"
            raise ModelError(message, self.fields.places[kind], "write `noisy_max`")
        return 1 - yes, yes

    def causes(self, key: Item) -> list[tuple[str, tuple[int, ...]]]:
        """A parent and its states that act, for a node or for each copy of one."""
        name, place, states, states_place = split_assignment(
            key.text(), self.scope.names, key.place
        )

        def acting(parent: Node) -> tuple[int, ...]:
            self.require_states(parent, place)
            if states is not None:
                return find_states(parent, states, states_place)
            if (yes := yes_state(parent.states)) is None:
                remedy = f"say which state acts, as in `{name}={parent.states[-1]}`"
                raise ModelError(f"the cause `{name}` is not a yes/no node", place, remedy)
            return (yes,)

        parents = [self.inferred(parent, place) for parent in self.scope.group(name, place)]
        return [(parent.name, acting(parent)) for parent in parents]
