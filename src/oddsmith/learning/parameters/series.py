"""Baum-Welch (Rabiner 1989): the counting and the E step of a fit, along series laid end to end.

The model that is fitted has just three copies of the block, of which the second has the statistics
of all but the first. Columns are by written node, and have an entry for each step.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Bools, Floats, Ints
from oddsmith.data.series import LongCases, LongLayout
from oddsmith.engine.series.frontier import FIRST, LATER, WEIGH
from oddsmith.inference.cases import BLANK
from oddsmith.inference.expected_counts import statistics_by_rows
from oddsmith.inference.series.findings import Seen
from oddsmith.inference.series.network import SeriesNetwork, step_kinds
from oddsmith.inference.series.template import Template
from oddsmith.learning.parameters.counts import (
    CaseCounter,
    ObservedStatistics,
    Statistics,
    family_statistics,
    is_settled,
    moments_about,
    overall_moments,
    settled_states,
)
from oddsmith.learning.parameters.feeds import EncodedChunk
from oddsmith.model.assignments import among
from oddsmith.model.evidence import ConditionedModel
from oddsmith.model.model import Model
from oddsmith.model.nodes import Node, cpd_of


@dataclass(frozen=True)
class SeriesCases:
    """`steps` has a row for each step. A node outside the block is known at a series' first."""

    template: Template
    kinds: NDArray[np.uint8]
    steps: EncodedChunk

    @staticmethod
    def can_hold(template: Template, layout: LongLayout) -> bool:
        """Whether the slices have every chance node, and each column is a whole written one."""
        addresses = layout.nodes.values()
        return (
            bool(layout.blocks)
            and not any(
                address.chosen or address.node in template.left_out for address in addresses
            )
            and not any(node.kind == "chance" for node in template.left_out.values())
        )

    @classmethod
    def of(cls, table: LongCases, template: Template, nodes: Mapping[str, Node]) -> "SeriesCases":
        """`nodes` has a node for each column. A series ends at its last row."""
        items, count = table.items[template.block], int(table.cases.max(initial=0)) + 1
        lengths = np.zeros(count, np.intp)
        np.maximum.at(lengths, table.cases, items + 1)
        lengths[-1] = max(lengths[-1], 2)  # so that there is a later step
        starts, total = lengths.cumsum() - lengths, int(lengths.sum())
        at, rows, columns = starts[table.cases] + items, np.zeros(total, np.intp), {}
        rows[at] = table.chunk.rows
        rows[starts] = np.where(rows[starts], rows[starts], table.chunk.rows[table.first_rows])
        for column, node in nodes.items():
            codes, name = table.codes(column, node), template.written[node.name]
            columns[name] = np.full(total, BLANK if node.states else np.nan, codes.dtype)
            if name in template.copies:
                columns[name][at] = codes
            else:
                columns[name][starts] = table.by_case(column, np.arange(len(at)), codes, count)
        steps = EncodedChunk(columns, rows, table.chunk.source, skipped=table.chunk.skipped)
        return cls(template, step_kinds(lengths), steps)


class BaumWelch:
    """As `EStep`. It goes over every step, whether or not all of it was observed."""

    def __init__(self, cases: SeriesCases, counter: CaseCounter, memory_limit: int) -> None:
        self._template, self._kinds, self._steps = cases.template, cases.kinds, cases.steps
        self._model, self._limit, written = counter.model, memory_limit, cases.template.written
        self._at = {kind: np.flatnonzero(cases.kinds == kind) for kind in (FIRST, LATER)}
        self._series = np.cumsum(cases.kinds[:-1] == FIRST) - 1
        self._later = {later for _, later in cases.template.copies.values()}
        self._order = [name for name in counter.model.order if name in written]
        self._seen = {
            node: _seen(counter.model.nodes[cases.template.names_of(node)[0]], column)
            for node, column in cases.steps.columns.items()
            if cases.steps.cases.known(node).any()
        }
        self._informed = self._informed_steps()
        self.observed = self._count(counter)

    def _steps_of(self, name: str) -> Ints:
        return self._at[LATER if name in self._later else FIRST]

    def _steps_back(self, parent: str, child: str) -> bool:
        is_copy = self._template.written[parent] in self._template.copies
        return is_copy and child in self._later and parent not in self._later

    def _informed_steps(self) -> dict[str, Bools]:
        """For each written node, the steps at which it, or anything below it, is known."""
        from oddsmith.engine.series.passes import informed_steps  # only now is Numba needed

        written = self._template.written
        number = {node: at for at, node in enumerate(dict.fromkeys(written.values()))}
        known = np.zeros((len(number), len(self._series)), bool)
        for node, seen in self._seen.items():
            known[number[node]] = seen.codes > 0
        arcs = [
            (
                number[written[parent]],
                number[written[name]],
                LATER if name in self._later else FIRST,
                self._steps_back(parent, name),
            )
            for name in reversed(self._order)
            for parent in self._model.parents[name]
        ]
        arcs += [(number[name], number[name], LATER, True) for name in self._template.outside]
        informed_steps(known, self._kinds, np.array(arcs, np.intp).reshape(-1, 4))
        return dict(zip(number, known))

    def _family(self, name: str, columns: Mapping[str, NDArray[Any]]) -> EncodedChunk:
        """A row for each step that a node stands for, with its own column and its parents'."""
        steps, family = self._steps_of(name), {}
        for member in (*self._model.parents[name], name):
            node, at = self._template.written[member], steps - self._steps_back(member, name)
            if node not in self._template.copies:
                at = self._at[FIRST][self._series[steps]]
            blank = BLANK if self._model.nodes[member].states else np.nan
            family[member] = columns[node][at] if node in columns else np.full(len(at), blank)
        return replace(self._steps, columns=family, rows=self._steps.rows[steps])

    def _deduced(self, counter: CaseCounter) -> dict[str, NDArray[Any]]:
        """The columns, with the nodes that their parents settle, so that counts stay exact."""
        columns = dict(self._steps.columns)
        for name in [name for name in self._order if name in counter.fixed] * 2:
            node, written = self._model.nodes[name], self._template.written[name]
            if not is_settled(node):
                continue
            family, steps = self._family(name, columns), self._steps_of(name)
            wanted = self._informed[written][steps] & ~family.cases.known(name)
            for parent in node.parents:
                wanted &= family.cases.known(parent)
            given = [family.columns[parent][wanted] for parent in node.parents]
            if wanted.any():
                column = columns.get(written, np.full(len(self._series), BLANK)).astype(np.int32)
                column[steps[wanted]] = settled_states(node, given)
                columns[written] = column
        return columns

    def _count(self, counter: CaseCounter) -> ObservedStatistics:
        columns, observed = self._deduced(counter), ObservedStatistics()
        used = np.zeros(len(self._at[FIRST]), bool)
        for seen in self._seen.values():
            used[self._series[seen.codes > 0]] = True
        observed.cases = observed.rows_used = int(used.sum())
        observed.empty_rows = len(used) - observed.rows_used + self._steps.skipped
        third = {
            b: c.name for (_, b), c in zip(self._template.copies.values(), self._template.third)
        }
        for name in self._order:
            node, family = self._model.nodes[name], self._family(name, columns)
            informed = self._informed[self._template.written[name]][self._steps_of(name)]
            known = family.cases.known(name)
            whole = np.all([family.cases.known(member) for member in family.columns], axis=0)
            whole &= cpd_of(node).tabular
            if whole.any():
                observed.seen[name] = family_statistics(node, family, whole)
            if node.is_measurement and known.any():
                observed.overall[name] = overall_moments(name, family)
            flags = informed, known, informed & ~whole
            for names, steps in zip((observed.informed, observed.filled, observed.inexact), flags):
                names.update([name, third.get(name, name)] if steps.any() else ())
        return observed

    def __call__(self, model: Model) -> tuple[Statistics, float]:
        """`model` has working CPDs. Raises DataError at a row that it rules out."""
        partly = {node: steps for node, steps in self._informed.items() if not steps.all()}
        network = SeriesNetwork(
            self._template, ConditionedModel(model), self._seen, self._kinds, informed=partly
        )
        done = network.run(self._limit)
        if done.failed is not None:
            fault = "the nodes that are not being fitted rule out this row, after those before it"
            faulty = np.arange(len(self._series)) == done.failed
            raise self._steps.error(faulty, fault, "correct the row, or the model")
        tables, counts, statistics = network.factors.network.tables, done.counts(), {}
        used = list(tables)
        for term, part in enumerate(network.parts):
            if part.factor is not None:
                entries = counts[term][1:].T if part.term.kind == WEIGH else counts[term][-1]
                used[part.factor] = entries.reshape(tables[part.factor].shape)
            elif part.node in model.measurements:
                statistics[part.node] = self._moments(model.nodes[part.node], counts[term])
        return statistics | statistics_by_rows(network.factors, used), network.log_total(done)

    def _moments(self, node: Node, posteriors: Floats) -> Floats:
        """From the posterior of a measurement's parents at each step."""
        rows = cpd_of(node).rows
        values = self._steps.columns[self._template.written[node.name]][self._steps_of(node.name)]
        if (blank := np.isnan(values)).any():
            values, posteriors = values[~blank], posteriors[~blank]
        gaps = values[:, None] - rows.full[..., 0].ravel()
        first = posteriors * gaps
        sums = [posteriors.sum(axis=0), first.sum(axis=0), np.einsum("ts,ts->s", first, gaps)]
        return moments_about(rows.collect(np.transpose(sums)), rows.values[:, 0])


def _seen(node: Node, column: NDArray[Any]) -> Seen:
    if node.is_measurement:
        return Seen((~np.isnan(column)).astype(np.uint32), [], column)
    findings = [among(node, [state]) for state in range(len(node.states))]
    return Seen((column.astype(np.int32) - BLANK).astype(np.uint32), findings)
