"""The one way from a Model to another tool's file: fit it to the format, and say what changed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import prod
from typing import Literal

from oddsmith import limits
from oddsmith.arrays import Floats
from oddsmith.errors import ArgumentError, TooLarge
from oddsmith.formats.importing import ORIGINAL_NAMES, Remarks
from oddsmith.formats.recall import forgotten
from oddsmith.formats.renaming import Renaming, Spelling
from oddsmith.model.cpds.deterministic import Deterministic
from oddsmith.model.cpds.noisy_max import NoisyMax
from oddsmith.model.cpds.ranked import Ranked
from oddsmith.model.cpds.tables import DirichletTable, Payoffs, Table, table_of
from oddsmith.model.cpds.varying import VaryingGate
from oddsmith.model.helper_nodes import written_out
from oddsmith.model.model import Model
from oddsmith.model.names import listed
from oddsmith.model.nodes import Node
from oddsmith.model.rows import Rows
from oddsmith.model.scenarios import Scenario

Feature = Literal[
    "decisions", "forgetting", "measurements", "gates", "counts", "bins", "state_labels", "cases"
]
_NUMBER_BYTES = 20
_KEEPS_ALL = "YAML holds everything"
_ACROSS, _DOWN, _MARGIN = 150, 100, 80  # the layout of nodes with no position


@dataclass(frozen=True)
class Dialect:
    """What a format can hold. `comment` has `{}` for a comment's text."""

    title: str
    comment: str
    nodes: Spelling
    states: Spelling
    holds: tuple[Feature, ...] = ()
    keyed_rows: bool = False  # each row repeats its parents' states


class Export:
    """A model's nodes and cases as a format can hold them, with the same answers."""

    def __init__(self, model: Model, dialect: Dialect) -> None:
        ranked = model.misordered.values()
        if amounts := model.amounts:
            from oddsmith.model.amounts.binning import roughly_binned

            model = roughly_binned(model)
        model, stand_ins = written_out(model)
        self.model, self.dialect, self.remark = model, dialect, Remarks()
        self.remark("the amounts {} become tables over fixed bins, with rougher answers", *amounts)
        self.remark("the expressions of {} are written out as chains of helper nodes", *stand_ins)
        self.remark("{} had no order of states, and now rank as they were met", *chain(*ranked))
        self._forgotten = forgotten(model.nodes[name] for name in model.decisions)
        self._check_answers()
        self._check_size()
        self.renaming = Renaming.of(model.nodes, dialect.nodes, dialect.states)
        self.remark("the parameters {} are replaced by their values", *model.params)
        nodes = [self._renamed(self._fitted(node)) for node in model.nodes.values()]
        self.nodes = {node.name: node for node in nodes}
        self.cases = dict(self._cases())

    @property
    def header(self) -> list[str]:
        """The line, if any, that comes first in the file."""
        names = self.renaming.undoing()
        return [self.dialect.comment.format(ORIGINAL_NAMES + names)] if names else []

    def _check_answers(self) -> None:
        model, holds = self.model, self.dialect.holds
        model.require_numbers()
        if model.unknowns:
            remedy = "write a number in place of each distribution or shared count"
            raise self._refusal("unknowns", model.unknowns, remedy)
        if "decisions" not in holds and (names := model.decisions + model.utilities):
            raise self._refusal("decisions or utilities", names, "use `.xdsl`, `.net` or `.xml`")
        if "measurements" not in holds and model.measurements:
            raise self._refusal("measurements", list(model.measurements), "use `.net`")
        if "forgetting" not in holds and model.memory == "limited" and self._forgotten:
            what = "decisions that forget"
            raise self._refusal(what, list(self._forgotten), "use `.net` or `.xml`")

    def _refusal(self, what: str, names: Sequence[str], remedy: str) -> ArgumentError:
        message = f"{self.dialect.title} cannot hold {what}, such as {listed(names[:3])}"
        return ArgumentError(message, help=f"{remedy}; {_KEEPS_ALL}")

    def _check_size(self) -> None:
        """Refuse, before any gate is written out, a file that would be too large to read."""
        size = 0
        for node in self.model.nodes.values():
            if node.cpd is None or self._stays_gate(node):
                continue
            parents = self.model.parents_of(node.name)
            key = sum(len(p.states[0]) + 2 for p in parents) if self.dialect.keyed_rows else 0
            size += prod(len(p.states) for p in parents) * (key + _NUMBER_BYTES * _columns(node))
            if size > limits.FILE_BYTES:
                limit = f"the limit of {limits.FILE_BYTES // 2**20} MB"
                message = f"with the table of `{node.name}` in full, the file would pass {limit}"
                raise TooLarge(message, node.place, "use `.yaml` or `.xdsl`, which keep gates")

    def _stays_gate(self, node: Node) -> bool:
        """Other tools need each parent to have a state in which it causes nothing."""
        gate = node.cpd
        if "gates" not in self.dialect.holds or not isinstance(gate, NoisyMax) or not node.parents:
            return False
        return all((effect[:, gate.levels[0]] == 1).any() for effect in gate.effects)

    def _fitted(self, node: Node) -> Node:
        """The node with a CPD that the format holds, so that no writer meets any other."""
        name, cpd, holds = node.name, node.cpd, self.dialect.holds
        if node.source:
            self.remark("the sources of {} are left out", name)
        if node.undirected:
            self.remark("the undirected arcs into {} will pass for causal ones", name)
        if node.latent:
            self.remark(
                "the mark `latent` of {} is left out, so guesses will pass for effects", name
            )
        if cpd and cpd.expected and "counts" in holds:
            self.remark(
                "the mark `expected` of {} is left out, so intervals will be too narrow", name
            )
        if node.bins and "bins" not in holds:
            self.remark("the bins of {} are left out, so findings must name a state", name)
        if node.state_labels and "state_labels" not in holds:
            self.remark("the state labels of {} are left out", name)
        if name in self._forgotten and self.model.memory == "full":
            self.remark("arcs are added to {} from all that is known by then", name)
            return replace(node, parents=node.parents + self._forgotten[name])
        if node.outcome and cpd:
            self.remark("the outcomes {} are weighted and added into one payoff", node.outcome)
            weighted = Rows.of(self.model.weight_of(name) * cpd.table(node) + 0.0)
            return replace(node, cpd=Payoffs(weighted), outcome=None)
        if isinstance(cpd, Deterministic):
            self.remark("the expressions of {} are written out as tables", name)
            return replace(node, cpd=(Table if node.states else Payoffs)(Rows.of(cpd.table(node))))
        if isinstance(cpd, NoisyMax | VaryingGate) and not self._stays_gate(node):
            self.remark("the gates {} are written out as tables", name)
            return replace(node, cpd=table_of(self.model.table(name)))
        if isinstance(cpd, Ranked):
            self.remark("the ranked nodes {} are written out as tables", name)
            return replace(node, cpd=table_of(self.model.table(name)))
        if isinstance(cpd, DirichletTable) and "counts" not in holds:
            self.remark("the counts of {} become their means, so their uncertainty is lost", name)
            return replace(node, cpd=table_of(cpd.probabilities))
        return node

    def _renamed(self, node: Node) -> Node:
        """The node under stand-in names, with its own as labels where it has none."""
        if not self.renaming.nodes and node.name not in self.renaming.states:
            return node
        shown = f"in other tools, since {self.dialect.title} cannot spell"
        if node.name in self.renaming.nodes:
            self.remark(f"{{}} will have new names {shown} theirs", node.name)
        if states := self.renaming.states.get(node.name, {}):
            self.remark(f"some states of {{}} will have new names {shown} them", node.name)
        labels = {state: state for state in states if _fits_a_label(state)}
        label = node.label or (node.name if _fits_a_label(node.name) else None)
        labelled = replace(node, label=label, state_labels=labels | dict(node.state_labels))
        return self.renaming.node(labelled)

    def _cases(self) -> Iterator[tuple[str, Scenario]]:
        for name, scenario in self.model.scenarios.items():
            if "cases" not in self.dialect.holds or not self._is_case(scenario):
                self.remark("the scenarios {} are left out", name)
                continue
            if scenario.expect or scenario.expect_utility or scenario.expect_choice:
                self.remark("the expected answers of {} are left out", name)
            yield name, self.renaming.scenario(scenario)

    def _is_case(self, scenario: Scenario) -> bool:
        """Whether a scenario only gives some nodes one state each."""
        nodes = self.model.nodes
        plain = all(
            n in nodes and state in nodes[n].states for n, state in scenario.observe.items()
        )
        more = scenario.likelihood or scenario.do or scenario.params or scenario.onlooker
        return plain and not (more or scenario.had)


def _fits_a_label(name: str) -> bool:
    """Whether every format's labels can hold a name unchanged."""
    return name.isprintable() and name == name.strip() and not re.search(r'["\\]|%3D', name)


def _columns(node: Node) -> int:
    return len(node.states) or 1


def numbers_of(node: Node) -> Floats:
    """A node's probabilities or payoffs: an axis for each parent, and then the columns."""
    assert node.cpd
    return node.cpd.table(node)


def row_texts(table: Floats, separator: str = " ") -> list[str]:
    """Each row's numbers, in the fewest digits that read back exactly."""
    words = map(repr, table.ravel().tolist())
    return list(map(separator.join, zip(*[words] * table.shape[-1])))


def positions(model: Model) -> dict[str, tuple[int, int]]:
    """Each node's own position or, below all those, a place in a row under its parents.

    GeNIe and Hugin would draw all the nodes that have none on one spot.
    """
    placed = {
        name: (round(node.position[0]), round(node.position[1]))
        for name, node in model.nodes.items()
        if node.position
    }
    top = max((y + _DOWN for _, y in placed.values()), default=_MARGIN)
    rows: dict[str, int] = {}
    filled: Counter[int] = Counter()
    for name in [name for name in model.order if name not in placed]:
        row = rows[name] = max((rows.get(p, -1) + 1 for p in model.parents[name]), default=0)
        placed[name] = (_MARGIN + _ACROSS * filled[row], top + _DOWN * row)
        filled[row] += 1
    return placed
