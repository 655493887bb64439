"""A question's arguments, read against a template as `situate` reads them against every copy."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Bools, Ints
from oddsmith.errors import ArgumentError, EvidenceError, ModelError
from oddsmith.inference.series.copies import ByCopy
from oddsmith.inference.series.findings import NotCovered, Seen, read_series
from oddsmith.inference.series.template import Template
from oddsmith.model.assignments import find_scenario, observe, pairs, weigh, with_states
from oddsmith.model.blocks import Address
from oddsmith.model.conditioning import situate
from oddsmith.model.evidence import Assignments, ConditionedModel, Given
from oddsmith.model.model import Model
from oddsmith.model.names import Names, as_name, is_missing, several
from oddsmith.model.scenarios import Scenario

_UNDERSTOOD = {"likelihood", "do", "params", "scenario", "onlooker"}


class Target(NamedTuple):
    """A written node and, if it is the block's, the positions of the copies asked for."""

    node: str
    positions: Ints | None = None


@dataclass(frozen=True)
class SeriesQuestion:
    """`situation` is over the slices, and has what is said of the nodes outside the block."""

    model: Model
    template: Template
    situation: ConditionedModel
    seen: Mapping[str, Seen]

    @property
    def steps(self) -> int:
        return self.template.block.copies

    @property
    def evidence(self) -> Mapping[str, str]:
        columns = ([seen.shown(node)] for node, seen in self.seen.items())
        return ByCopy(self.model.blocks, [self.situation.evidence, *columns])

    @property
    def weighted(self) -> bool:
        findings = tuple(finding for seen in self.seen.values() for finding in seen.findings)
        measured = any(seen.values is not None for seen in self.seen.values())
        return (
            measured or self.situation.weighted or ConditionedModel(self.model, findings).weighted
        )

    def targets(self, nodes: object) -> list[list[Target]]:
        """In groups that are listed item by item. By default, all that is not settled."""
        template, every = self.template, np.arange(self.steps)
        if not (names := several(nodes)):
            if any(node.kind == "chance" for node in template.left_out.values()):
                raise NotCovered
            free = {node: np.flatnonzero(~seen.settled) for node, seen in self.seen.items()}
            left = {node: free.get(node, every) for node in template.copies}
            inside = [Target(node, positions) for node, positions in left.items() if len(positions)]
            settled = self.situation.settled
            outside = [[Target(name)] for name in template.outside if name not in settled]
            return [*outside, inside]
        found: list[list[Target]] = []
        listed: dict[str, Bools] = defaultdict(lambda: np.zeros(self.steps, bool))
        outers: set[str] = set()
        for name in names:
            if (address := _address(self.model, template, name)) is None:
                if (outer := template.slices.node(name).name) not in outers:
                    found.append([Target(outer)])
                    outers.add(outer)
                continue
            positions = np.array(address.chosen) if address.chosen else every
            positions = positions[~listed[address.node][positions]]
            listed[address.node][positions] = True
            found.append([Target(address.node, positions)])
        return found


def read_question(
    model: Model, template: Template, evidence: Assignments, given: Mapping[str, Any]
) -> SeriesQuestion:
    """`model` has its parameters set. Raises NotCovered, or what `situate` would."""
    if given.keys() - Given.__annotations__ or any(given[k] for k in given.keys() - _UNDERSTOOD):
        raise NotCovered
    name = given.get("scenario")
    base = Scenario() if name is None else find_scenario(model, name)
    if base.had or template.slices.bare:
        raise NotCovered
    try:
        seen, own = _split(model, template, evidence, given.get("likelihood"), given.get("do"))
        inherited, shared = _split(model, template, base.observe, base.likelihood, base.do)
    except (ArgumentError, ModelError) as error:
        fault = error.problems[0]
        raise EvidenceError(fault.message, fault.place, fault.help) from None
    for node, earlier in inherited.items():
        if seen.setdefault(node, earlier) is not earlier:
            seen[node].fill(earlier, clash=False)
    nodes = (*template.slices.nodes.values(), *template.left_out.values())
    if (own["do"] or shared["do"]) and any(node.undirected or node.latent for node in nodes):
        raise NotCovered  # the effect may not be identifiable
    situation = situate(template.slices, onlooker=given.get("onlooker"), **own)
    if any(shared.values()):
        behind, said = situate(template.slices, **shared), {*situation.evidence, *situation.do}
        findings = (*(f for f in behind.findings if f.node not in said), *situation.findings)
        forced = {name: state for name, state in behind.interventions.items() if name not in said}
        forced |= situation.interventions
        situation = replace(situation, findings=findings, interventions=forced)
    return SeriesQuestion(
        model, template, situation, {n: s for n, s in seen.items() if s.codes.any()}
    )


def shared_counts(template: Template) -> list[str]:
    """Counts that copies share are one unknown, and not a table."""
    slices = template.slices
    shared = {*slices.tied, *(later for _, later in template.copies.values())}
    sure = (name for name, cpd in slices.counted.items() if name in shared and not cpd.expected)
    return list(dict.fromkeys(map(slices.table_name, sure)))


def _address(model: Model, template: Template, name: object) -> Address | None:
    address = model.address(name)
    if Names(template.left_out).candidates(address.node if address else as_name(name)):
        raise NotCovered
    if address is None:  # so that a slip is answered with the names that were written
        Names([*model.outside, *template.block.nodes]).find(as_name(name), "the model", "node")
    return address


def _split(
    model: Model,
    template: Template,
    evidence: Assignments,
    likelihood: Assignments,
    do: Assignments,
) -> tuple[dict[str, Seen], dict[str, Any]]:
    """What is said of the block's nodes, and the arguments that speak of the others."""
    names, steps = Names([*model.outside, *template.block.nodes]), template.block.copies
    seen: dict[str, Seen] = {}
    outside: dict[str, Any] = {"evidence": [], "likelihood": [], "do": []}
    for keyword, assignments in zip(outside, (evidence, likelihood, do)):
        for name, value in pairs(assignments, names):
            if (address := _address(model, template, name)) is None:
                outside[keyword].append((name, value))
                continue
            if keyword == "do" or (keyword == "likelihood" and address.open):
                raise NotCovered
            node = template.slices.nodes[template.copies[address.node][1]]
            if address.open:
                more = read_series(node, address, value)
                if seen.setdefault(address.node, more) is not more:
                    seen[address.node].fill(more, clash=True)
            elif keyword == "likelihood" or not is_missing(value):
                node = replace(node, name=address.name)
                if address.node not in seen:
                    seen[address.node] = Seen.blank(node, steps)
                seen[address.node].add(
                    address.chosen[0],
                    observe(node, value)
                    if keyword == "evidence"
                    else weigh(with_states(node), value, model.values),
                )
    return seen, outside
