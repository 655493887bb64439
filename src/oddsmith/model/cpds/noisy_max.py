"""Noisy-MAX, with noisy-OR as its yes/no case (Diez 1993).

The leak and each active cause propose a state, and the strongest one wins. As factors it is a chain
(Heckerman 1993) with a link P(after | before, parent) of shape (states, parent's, states) for each
parent, so its cost is linear in the causes.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from math import prod
from typing import Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import ModelError
from oddsmith.model.cpds import CPD, Binding, NewVariable, Part, Piece
from oddsmith.model.rows import Rows, check_table_size, key_text
from oddsmith.model.variables import Variable

_MOST_PARENTS, _MOST_ENTRIES = 6, 128  # up to which one table is quicker than a chain
_MOST_ROWS_SHOWN = 256  # a wider gate is shown by its causes alone


@dataclass(frozen=True, slots=True)
class Cause:
    """The states of one parent (by position among the parents) that share an effect."""

    parent: int
    states: tuple[int, ...]


@dataclass(frozen=True)
class NoisyMax(CPD):
    """Row 0 is the leak, and row i + 1 is `causes[i]`. A factor's part is its parent's position."""

    rows: Rows
    causes: tuple[Cause, ...]
    levels: tuple[int, ...]  # the node's states, weakest first
    sizes: tuple[int, ...]  # the number of states of each parent
    rescaled: tuple[int, ...] = field(default=(), compare=False)
    expected: bool = False

    @property
    def tabular(self) -> bool:
        return False

    @property
    def rescaled_rows(self) -> tuple[int, ...]:
        return self.rescaled

    @property
    def proposals(self) -> tuple[Self, Floats, Sequence[int]]:
        return self, self.rows.values, ()

    def keyword(self, node: Variable) -> str:
        return "noisy_or" if node.is_yes_no else "noisy_max"

    def fits(self, node: Variable, sizes: tuple[int, ...]) -> bool:
        return self.sizes == sizes and self.rows.width == len(node.states)

    def checked_size(self, node: Variable, sizes: Sequence[int]) -> int:
        return 0

    def bound(self, binding: Binding) -> Self:
        claimed: set[tuple[int, int]] = set()
        for parent, state in ((c.parent, state) for c in self.causes for state in c.states):
            if (parent, state) in claimed:
                name, cause = binding.node.name, binding.parents[parent].name
                message = f"`{name}` has two causes for a state of `{cause}`"
                raise ModelError(message, binding.node.place)
            claimed.add((parent, state))
        rows, rescaled = binding.distributions(self.rows)
        return self if rows is self.rows else replace(self, rows=rows, rescaled=rescaled)

    def table(self, node: Variable) -> Floats:
        check_table_size(node.name, (*self.sizes, len(self.levels)), node.place)
        return self.probabilities

    @property
    def probabilities(self) -> Floats:
        """The whole table, which is exponential in the parents."""
        table: Floats = self.rows.values[0]
        for link in self.links:
            table = table.reshape(-1, len(link)).dot(link.reshape(len(link), -1))
        return table.reshape(*self.sizes, len(self.levels))

    @property
    def distributions(self) -> Floats:
        return self.rows.values

    @cached_property
    def effects(self) -> tuple[Floats, ...]:
        """For each parent, what each of its states proposes when acting alone."""
        effects = [np.zeros((size, len(self.levels))) for size in self.sizes]
        for effect in effects:
            effect[:, self.levels[0]] = 1.0
        for cause, row in zip(self.causes, self.rows.values[1:]):
            effects[cause.parent][list(cause.states)] = row
        return tuple(effects)

    def with_rows(self, rows: Rows) -> CPD:
        return replace(self, rows=rows, rescaled=())

    def effects_of(self, parent: int) -> Floats:
        return self.effects[parent]

    def link(self, effect: Floats) -> Floats:
        """One link of the chain, which is linear in `effect`."""
        levels = np.array(self.levels)
        rank, positions = np.argsort(levels), np.arange(len(levels))
        at_most = np.cumsum(effect[:, levels], axis=1)[:, rank]
        link: Floats = (rank[:, None] < rank)[:, None, :] * effect
        link[positions, :, positions] = at_most.T
        return link

    @cached_property
    def links(self) -> list[Floats]:
        """Each parent's link."""
        every = self.link(np.concatenate(self.effects)) if self.sizes else np.empty(0)
        ends = pairwise(accumulate(self.sizes, initial=0))
        return [every[:, start:stop].copy() for start, stop in ends]

    def row_name(self, parents: Sequence[Variable], row: int) -> str:
        if row == 0:
            return "leak"
        cause = self.causes[row - 1]
        parent = parents[cause.parent]
        states = key_text((cause.states,), [parent])
        return parent.name if parent.is_yes_no and states == "yes" else f"{parent.name}={states}"

    def row_condition(self, parents: Sequence[Variable], row: int) -> str:
        return f"{self.row_name(parents, row)} alone"

    def listings(self, node: Variable) -> Iterable[str]:
        return ("effects", "probabilities")[: 1 if prod(self.sizes) > _MOST_ROWS_SHOWN else 2]

    @property
    def separating_state(self) -> int:
        return self.levels[0]

    @property
    def max_levels(self) -> tuple[int, ...]:
        return self.levels

    def factors(
        self,
        node: Variable,
        scope: tuple[int, ...],
        new_variable: NewVariable,
        separated: bool,
        differentiable: bool,
    ) -> Iterator[Piece]:
        *parents, child = scope
        size, weakest = len(self.levels), self.levels[0]
        narrow = len(parents) <= _MOST_PARENTS and prod(self.sizes) * size <= _MOST_ENTRIES
        if separated:
            yield None, (), self.rows.values[0, weakest, ...]
            for position, effect in enumerate(self.effects):
                yield position, (parents[position],), effect[:, weakest]
        elif narrow and not differentiable:
            yield None, scope, self.probabilities
        else:
            check_table_size(node.name, (size, sum(self.sizes), size), node.place)
            chain = [*(new_variable(size) for _ in parents), child]
            yield None, (chain[0],), self.rows.values[0]
            # Gates that share causes stay narrow only if they take them in the same order.
            for link, position in enumerate(sorted(range(len(parents)), key=parents.__getitem__)):
                variables = (chain[link], parents[position], chain[link + 1])
                yield position, variables, self.links[position]

    def factor_of(self, values: Floats, part: Part, separated: bool) -> Floats:
        effects = values[:, 0]
        if part is not None:
            effects = np.repeat(self.effects[part][None], len(values), axis=0)
            for row, cause in self._causes_by_parent[part]:
                effects[:, list(cause.states)] = values[:, row, None]
        if separated:
            return effects[..., self.levels[0]]
        if part is None:
            return effects
        return np.asarray(np.einsum("cxj,ajb->caxb", effects, self._link_basis))

    def row_gradient(self, gradient: Floats, part: Part, separated: bool) -> Floats:
        size, rows = len(self.levels), np.zeros(self.rows.values.shape)
        if separated:
            by_effect = np.outer(gradient, np.arange(size) == self.levels[0])
        elif part is None:
            by_effect = gradient.reshape(1, size)
        else:
            by_effect = np.einsum("axb,ajb->xj", gradient.reshape(size, -1, size), self._link_basis)
        if part is None:
            rows[0] = by_effect[0]
        for row, cause in () if part is None else self._causes_by_parent[part]:
            rows[row] = by_effect[list(cause.states)].sum(axis=0)
        return rows

    def expected_counts(self, used: Floats, factor: Floats, part: Part, separated: bool) -> Floats:
        """What each row proposed. The links are linear in the rows, so it goes by the gradient."""
        gradient = np.divide(used, factor, out=np.zeros(used.shape), where=factor > 0)
        return self.row_gradient(gradient, part, separated) * self.rows.values

    @cached_property
    def _link_basis(self) -> Floats:
        """The link of a cause that is sure to propose each state."""
        return self.link(np.eye(len(self.levels)))

    @cached_property
    def _causes_by_parent(self) -> list[list[tuple[int, Cause]]]:
        """Each parent's causes, with their rows."""
        found: list[list[tuple[int, Cause]]] = [[] for _ in self.sizes]
        for row, cause in enumerate(self.causes, start=1):
            found[cause.parent].append((row, cause))
        return found
