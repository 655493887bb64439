"""Smoothing, filtering, prediction and Viterbi along a template (Murphy 2002, chapter 3)."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Floats
from oddsmith.errors import ImpossibleEvidence
from oddsmith.inference.beliefs import Beliefs, Distribution, Moments
from oddsmith.inference.map import MOST_TIED, Likeliest, ranked
from oddsmith.inference.marginals import exact
from oddsmith.inference.series.copies import ByCopy, CopyRows
from oddsmith.inference.series.findings import NotCovered
from oddsmith.inference.series.network import SeriesNetwork, step_kinds
from oddsmith.inference.series.question import SeriesQuestion, Target
from oddsmith.model.assignments import with_states
from oddsmith.model.evidence import ConditionedModel
from oddsmith.model.names import listed, several
from oddsmith.model.nodes import Node

if TYPE_CHECKING:
    from oddsmith.engine.series.run import SeriesPass

Targets = Sequence[Sequence[Target]]
Rows = Mapping[str, NDArray[Any]]  # by written node: a row for each copy, or just one


def series_beliefs(
    question: SeriesQuestion, nodes: object, filtering: bool, priors: bool, limit: int
) -> Beliefs:
    targets, situation = question.targets(nodes), question.situation
    asked = list(dict.fromkeys(target.node for group in targets for target in group))
    discrete = [node for node in asked if _node(question, node).states]
    rows, log_evidence = _posteriors(question, asked, filtering, limit)
    if filtering and (outside := [node for node in asked if node in question.template.outside]):
        rows |= _posteriors(question, outside, False, limit)[0]
    posteriors = {node: rows.pop(node) for node in discrete}
    beliefs = Beliefs(
        posteriors=_named(question, targets, posteriors, _distribution),
        log_evidence=log_evidence,
        evidence=question.evidence,
        do=situation.do,
        measurements=_named(question, targets, rows, _moments) if rows else {},
        weighted=question.weighted,
        filtered=filtering,
        blocks=question.model.blocks,
    )
    if priors and discrete and (question.seen or situation.findings or situation.interventions):
        blank = replace(question, situation=ConditionedModel(situation.model), seen={})
        before = _posteriors(blank, discrete, False, limit)[0]
        beliefs = replace(beliefs, priors=_named(question, targets, before, _distribution))
    return beliefs


def series_likeliest(question: SeriesQuestion, nodes: object, top: int, limit: int) -> Likeliest:
    """Raises NotCovered unless all that a step hands on is asked for in full, or observed."""
    targets, template = question.targets(nodes), question.template
    open_steps = {node: np.zeros(question.steps, bool) for node in template.copies}
    for node, positions in (target for group in targets for target in group):
        if several(nodes):
            with_states(_node(question, node))
        if positions is not None:
            open_steps[node][positions] = True
    asked = dict.fromkeys(t.node for g in targets for t in g if _node(question, t.node).states)
    settled = {node: seen.settled for node, seen in question.seen.items()}
    whole = {node for node, steps in open_steps.items() if (steps | settled.get(node, False)).all()}
    if not whole >= asked.keys() & template.copies.keys():
        raise NotCovered
    network = _network(question, asked, maximised={*asked, *whole})
    summed = _network(question, ())
    log_evidence = summed.log_total(_forward(question, summed, limit, keep=False))
    done = network.run(limit)
    columns = {node: column for column, node in enumerate(asked)}
    reads = {term: columns[template.written[name]] for name, term in network.reads.items()}
    best = network.log_total(done) - log_evidence
    fixed = {f.node: f.state for f in question.situation.findings if f.state is not None}
    fixed |= question.situation.interventions
    found = []
    for regret, states in done.routes(reads, top, MOST_TIED + 1):
        rows = {node: states[column] for node, column in columns.items()}
        rows |= {node: np.array([state]) for node, state in fixed.items() if node in rows}
        found.append((regret, _named(question, targets, rows, _state)))
    likeliest = ranked(found, best, top, log_evidence, question.situation)
    return replace(likeliest, evidence=question.evidence)


def _node(question: SeriesQuestion, written: str) -> Node:
    template = question.template
    return template.slices.nodes[template.names_of(written)[0]]


def _network(
    question: SeriesQuestion, read: Collection[str], maximised: Collection[str] | None = None
) -> SeriesNetwork:
    kinds = step_kinds([question.steps])
    return SeriesNetwork(
        question.template, question.situation, question.seen, kinds, read, maximised
    )


def _forward(
    question: SeriesQuestion, network: SeriesNetwork, limit: int, keep: bool = True
) -> "SeriesPass":
    done = network.run(limit, keep)
    if (step := done.failed) is None:
        return done
    exact(question.situation, memory_limit=limit)  # the findings outside may clash by themselves
    block = question.template.block
    item, evidence = block.items[step], question.evidence
    names = [f"{node}.{item}" for node in question.seen]
    findings = [f"{name}={evidence[name]}" for name in names if name in evidence]
    error = ImpossibleEvidence(
        f"the evidence is impossible at {block.name} {item}: "
        f"{listed(findings)} cannot be true, given the findings before",
        block.place,
        "remove a finding, or replace a 0 in the tables that rule it out",
    )
    error.findings = tuple(findings)
    raise error


def _posteriors(
    question: SeriesQuestion, nodes: Collection[str], filtering: bool, limit: int
) -> tuple[dict[str, Floats], float]:
    """Each node's probabilities, or its mean and sd, with a row for each copy; and log P(e)."""
    network, copies = _network(question, nodes), question.template.copies
    done, reads = _forward(question, network, limit), network.reads
    measurements = question.template.slices.measurements
    pairs = (copies[node] for node in nodes if node in copies)
    twins = {reads[first]: reads[later] for first, later in pairs if later not in measurements}
    shares = done.marginals(twins, filtering)

    def of(name: str) -> Floats:
        joint = network.uncut(network.scope_of(name), shares[reads[name]])
        return measurements[name].moments(joint).T if name in measurements else joint

    rows = {node: of(question.template.names_of(node)[-1]) for node in nodes}
    for node in nodes:
        if node in copies and copies[node][0] in measurements:
            rows[node][0] = of(copies[node][0])[0]
        if (seen := question.seen.get(node)) and seen.values is not None:
            known = seen.codes > 0
            rows[node][known, 0], rows[node][known, 1] = seen.values[known], 0.0
        if node in question.situation.measured:
            rows[node][0] = question.situation.measured[node], 0.0
    return rows, network.log_total(done)


def _named(
    question: SeriesQuestion,
    targets: Targets,
    rows: Rows,
    read: Callable[[tuple[str, ...], Any], Any],
) -> ByCopy[Any]:
    """The targets that have `rows`, which `read` turns into values, given the node's states."""
    parts: list[dict[str, Any] | list[CopyRows]] = []
    for group in targets:
        columns = []
        for node, positions in (target for target in group if target.node in rows):
            reader = partial(read, _node(question, node).states)
            if positions is None:
                parts.append({node: reader(rows[node][0].tolist())})
            else:
                columns.append(CopyRows(node, positions, rows[node], reader))
        parts.append(columns)
    return ByCopy(question.model.blocks, parts)


def _distribution(states: tuple[str, ...], row: list[float]) -> Distribution:
    return dict(zip(states, row))


def _moments(states: tuple[str, ...], row: list[float]) -> Moments:
    return Moments(*row)


def _state(states: tuple[str, ...], position: int) -> str:
    return states[position]
