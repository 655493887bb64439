"""Tables with a row for each setting of the parents: of probabilities, of counts, of payoffs."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.model.cpds import CPD, MOST_FAULTS, Binding
from oddsmith.model.rows import Rows
from oddsmith.model.variables import Variable


@dataclass(frozen=True)
class Table(CPD):
    """A conditional probability table: a distribution over the node's states in each row."""

    rows: Rows
    rescaled: tuple[int, ...] = field(default=(), compare=False)

    @property
    def rescaled_rows(self) -> tuple[int, ...]:
        return self.rescaled

    def keyword(self, node: Variable) -> str:
        return "table" if self.rows.shape else "p"

    def bound(self, binding: Binding) -> Self:
        rows, rescaled = binding.distributions(self.rows)
        return self if rows is self.rows else type(self)(rows, rescaled)

    def table(self, node: Variable) -> Floats:
        return self.probabilities

    @property
    def probabilities(self) -> Floats:
        rows = self.rows
        return rows.values.reshape(*rows.shape, -1) if rows.layout is None else rows.full

    @property
    def distributions(self) -> Floats:
        return self.rows.values

    def with_values(self, values: Floats) -> CPD:
        return plain_table(self.rows, values)


def table_of(probabilities: Floats) -> Table:
    """A table from an array with an axis for each parent, and then the node's own."""
    return Table(Rows.of(probabilities))


def plain_table(like: Rows, values: Floats) -> Table:
    """A table whose rows serve the same settings as some others."""
    return Table(Rows(values, like.shape, layout=like.layout))


@dataclass(frozen=True)
class DirichletTable(CPD):
    """An uncertain distribution in each row: Dirichlet(prior + counts)."""

    rows: Rows
    prior: Rows  # a single row
    expected: bool = False
    certain: tuple[int, ...] = ()  # rows that name one state, to which the prior is not added

    @property
    def mentioned(self) -> tuple[str, ...]:
        return self.rows.names + self.prior.names

    @property
    def certain_rows(self) -> tuple[int, ...]:
        return self.certain

    @property
    def concentrations(self) -> Floats:
        concentrations = self.rows.values + self.prior.values
        if certain := list(self.certain):
            concentrations[certain] = self.rows.values[certain]
        return concentrations

    def keyword(self, node: Variable) -> str:
        return "counts"

    def bound(self, binding: Binding) -> Self:
        cpd = replace(self, rows=binding.numbers(self.rows), prior=binding.numbers(self.prior))
        binding.refuse(cpd.rows, cpd.rows.values < 0, "is negative, which a count cannot be")
        if (cpd.prior.values < 0).any():
            place = cpd.prior.place(0) or binding.node.place
            binding.faults.add(f"the prior of `{binding.node.name}` is negative", place)
        for row in np.flatnonzero(cpd.concentrations.sum(axis=1) == 0)[:MOST_FAULTS].tolist():
            remedy = "give it a count or a prior"
            binding.refuse_row(cpd.rows, row, "has no counts and a prior of 0", remedy)
        return cpd

    def table(self, node: Variable) -> Floats:
        return self.probabilities

    @cached_property
    def probabilities(self) -> Floats:
        """The mean is exact, because one case uses the table once."""
        return self.rows.spread(self.point_values)

    @property
    def point_values(self) -> Floats:
        """Each row's posterior mean."""
        concentrations = self.concentrations
        means: Floats = concentrations / concentrations.sum(axis=1, keepdims=True)
        return means

    @property
    def distributions(self) -> Floats:
        return self.point_values

    def with_values(self, values: Floats) -> CPD:
        return plain_table(self.rows, values)

    def listings(self, node: Variable) -> Iterable[str]:
        return "counts", "probabilities"


@dataclass(frozen=True)
class Payoffs(CPD):
    """A utility's table, with one column."""

    rows: Rows

    has_states = False
    estimable = False

    def keyword(self, node: Variable) -> str:
        return "table"

    def fits(self, node: Variable, sizes: tuple[int, ...]) -> bool:
        return node.kind == "utility" and self.rows.shape == sizes and self.rows.width == 1

    def bound(self, binding: Binding) -> Self:
        return replace(self, rows=binding.numbers(self.rows))
