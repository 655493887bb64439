"""Conditional probability distributions (CPDs): the ways in which a node depends on its parents.

A new kind is a subclass of `CPD`, and an entry in the YAML reader and writer. Its numbers lie in
`rows`, as they were written; `bound` works them out under the parameters, and checks them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from oddsmith.arrays import Bools, Floats
from oddsmith.errors import Faults
from oddsmith.model.rows import REST, Rows, check_table_size, evaluate, key_text
from oddsmith.model.variables import Variable

if TYPE_CHECKING:
    from oddsmith.model.chain import Chain
    from oddsmith.model.expressions import Expression

IMPROPER = "is not a probability, which lies between 0 and 1"
NEARLY_ONE = 1e-3 + 1e-12  # a row that gives every state may be this far from 1, and is rescaled
EXACTLY_ONE = 1e-9  # any other row
MOST_FAULTS = 20  # for one check of one table
_ROUNDING = 1e-13  # a row this near is left alone, so that saving and loading changes nothing

# Which part of its CPD a factor is (None for the whole, or the first), its variables, its entries.
Part = int | None
Piece = tuple[Part, tuple[int, ...], Floats]
NewVariable = Callable[[int], int]  # numbers an auxiliary variable of so many states


class CPD:
    """The interface, with the defaults of a kind that is one table whose rows serve the settings.

    Subclasses are frozen dataclasses.
    """

    rows: Rows
    expected: bool = False  # EM estimated its numbers, so they do not say how sure they are

    has_states: ClassVar[bool] = True  # or else its node is a number
    estimable: ClassVar[bool] = True  # data can give it other numbers

    @property
    def tabular(self) -> bool:
        """Whether a case uses exactly one row, so that P(evidence) is linear in all its rows."""
        return True

    @property
    def mentioned(self) -> tuple[str, ...]:
        """The names that its numbers or its expression mention, as written."""
        return self.rows.names

    @property
    def as_written(self) -> "CPD":
        """Itself, or the CPD inside one whose numbers vary or wait for bins."""
        origin: CPD | None = getattr(self, "origin", None)
        return origin.as_written if origin else self

    @property
    def formula(self) -> "Expression | None":
        """The expression, if any, from which all of it follows."""
        return None

    @property
    def chain(self) -> "Chain | None":
        """The look-ups that stand for a formula's table, where that would be wide."""
        return None

    @property
    def concentrations(self) -> Floats | None:
        """Each row's Dirichlet parameters, if its numbers are uncertain."""
        return None

    @property
    def certain_rows(self) -> tuple[int, ...]:
        """The rows that name one state, which no data can change."""
        return ()

    @property
    def rescaled_rows(self) -> tuple[int, ...]:
        """The rows that only nearly summed to 1."""
        return ()

    @property
    def blindly_ranked(self) -> tuple[str, ...]:
        """The parents whose states it ranks, though they have no order."""
        return ()

    @property
    def needs_bins(self) -> bool:
        """Whether it rests on amounts, and so has no numbers until a question gives them bins."""
        return False

    @property
    def written_formula(self) -> "Expression | None":
        """The expression or the distribution that `show` gives for it."""
        return self.formula

    @property
    def weighted_parents(self) -> tuple[int, ...]:
        """If its rows are a spread and then weights, the position of the parent of each weight."""
        return ()

    @property
    def proposals(self) -> "tuple[Any, Floats, Sequence[int]] | None":
        """Where causes act apart: the noisy-MAX, its rows, and the parents that those vary with."""
        return None

    def keyword(self, node: Variable) -> str:
        """Its key in a model file."""
        raise NotImplementedError

    # Binding

    def fits(self, node: Variable, sizes: tuple[int, ...]) -> bool:
        """Whether it suits a node whose parents have so many states."""
        return self.rows.shape == sizes and self.rows.width == len(node.states)

    def checked_size(self, node: Variable, sizes: Sequence[int]) -> int:
        """The entries that it will take. Raises TooLarge before any is allocated."""
        shape = [*sizes, len(node.states) or 1]
        check_table_size(node.name, shape, node.place)
        return prod(shape)

    def bound(self, binding: "Binding") -> Self:
        """Itself with its numbers worked out. Faults in them are added to the binding's."""
        raise NotImplementedError

    # Its numbers

    def table(self, node: Variable) -> Floats:
        """In full: an axis for each parent, and then the columns. May raise TooLarge."""
        return self.rows.full

    @property
    def distributions(self) -> Floats:
        """The probabilities that someone estimated, with a line for each row, if it has any."""
        return np.empty((0, 0))

    @property
    def point_values(self) -> Floats:
        """The numbers that inference uses, with a line for each row."""
        return self.rows.values

    def with_values(self, values: Floats) -> "CPD":
        """A CPD with the same rows, whose `point_values` are these plain numbers."""
        changed: Any = self
        cpd: CPD = replace(changed, rows=replace(self.rows, values=values, written=()))
        return cpd

    def with_rows(self, rows: Rows) -> "CPD":
        """The same kind of CPD, with rows that were written anew."""
        changed: Any = self
        cpd: CPD = replace(changed, rows=rows)
        return cpd

    def effects_of(self, parent: int) -> Floats:
        """A line of numbers for each state of one parent. States with equal lines act alike."""
        table = np.moveaxis(self.rows.spread(self.point_values), parent, 0)
        return table.reshape(len(table), -1)

    def row_name(self, parents: Sequence[Variable], row: int) -> str:
        """The key of a row as a person reads it. A node with no parents has none."""
        return key_text(self.rows.key(row), parents) if parents else ""

    def row_condition(self, parents: Sequence[Variable], row: int) -> str:
        """What follows the bar in the name of one of a row's numbers: `rain=no, wind=_`."""
        if not parents or (key := self.rows.key(row)) is None:
            return "else" * bool(parents)
        return ", ".join(f"{p.name}={key_text((states,), [p])}" for p, states in zip(parents, key))

    def listings(self, node: Variable) -> Iterable[str]:
        """What `show` lays out: `probabilities`, `counts`, `effects`, `payoffs` or `normals`."""
        return ("payoffs",) if node.kind == "utility" else ("probabilities",)

    # Its factors, and the way back from them to its rows

    @property
    def separating_state(self) -> int | None:
        """The state which, once observed, makes it a product with a factor for each parent."""
        return None

    @property
    def max_levels(self) -> tuple[int, ...] | None:
        """Its states, weakest first, if its factors are a chain that takes a running maximum."""
        return None

    def factors(
        self,
        node: Variable,
        scope: tuple[int, ...],
        new_variable: NewVariable,
        separated: bool,
        differentiable: bool,
    ) -> Iterable[Piece]:
        """Factors whose product is the CPD over `scope`, the parents and then the node.

        Each is a distribution over its last variable, causes first, unless they are `separated` by
        a finding. Only `differentiable` ones need serve the next three methods.
        """
        return ((None, scope, self.table(node)),)

    def payoff_factors(
        self, node: Variable, parents: tuple[int, ...], new_variable: NewVariable
    ) -> tuple[list[Piece], list[tuple[tuple[int, ...], Floats]]]:
        """For a utility: the factors of any auxiliary variables, and payoffs that add up to it."""
        return [], [(parents, self.table(node)[..., 0])]

    def factor_of(self, values: Floats, part: Part, separated: bool) -> Floats:
        """One factor for each of many `point_values`, laid out in full along a first axis."""
        return values

    def row_gradient(self, gradient: Floats, part: Part, separated: bool) -> Floats:
        """From a gradient by one factor's entries to its share of the gradient by the rows."""
        return self.rows.collect(gradient)

    def expected_counts(self, used: Floats, factor: Floats, part: Part, separated: bool) -> Floats:
        """From how often a factor's entries were `used` to its share of the rows' statistics."""
        return self.rows.collect(used)

    def log_likelihood(self, statistics: Floats) -> float:
        """Of the cases behind some sufficient statistics, which have a line for each row."""
        seen = statistics > 0
        with np.errstate(divide="ignore"):
            return float(statistics[seen] @ np.log(self.point_values[seen]))


@dataclass
class Binding:
    """What a CPD's numbers are worked out under, and the checks that several kinds share."""

    cpd: CPD
    node: Variable
    parents: Sequence[Variable]
    params: Mapping[str, float]
    faults: Faults = field(default_factory=Faults)

    def numbers(self, rows: Rows) -> Rows:
        if rows.unevaluated:
            return replace(rows, values=evaluate(rows.written, self.params))
        self.refuse(rows, ~np.isfinite(rows.values), "is not a finite number")
        return rows

    def distributions(self, rows: Rows) -> tuple[Rows, tuple[int, ...]]:
        """Rows that each sum to 1, and the numbers of those that had to be rescaled."""
        if rows.unevaluated:
            values = evaluate(rows.written, self.params)
            rows = Rows(values, rows.shape, rows.written, rows.layout)
        totals = rows.values.sum(axis=1)
        error = np.abs(totals - 1)
        if rows.values.min() >= 0 and error.max() <= _ROUNDING:
            return rows, ()
        self._refuse_improper(rows, totals)
        values = rows.values / np.where(error > _ROUNDING, totals, 1.0)[:, None]
        return replace(rows, values=values), tuple(np.flatnonzero(error > EXACTLY_ONE).tolist())

    def _refuse_improper(self, rows: Rows, totals: Floats) -> None:
        above = rows.values > 1 + NEARLY_ONE
        improper = ~(rows.values >= 0) | above
        remedy = "write `%` after a percentage" if rows.written and above.any() else None
        self.refuse(rows, improper, IMPROPER, remedy)
        partial = [REST in row.cells or None in row.cells for row in rows.unevaluated]
        slack = np.where(partial or False, EXACTLY_ONE, NEARLY_ONE)
        wrong = (np.abs(totals - 1) > slack) & ~improper.any(axis=1)
        for row in np.flatnonzero(wrong)[:MOST_FAULTS].tolist():
            may_rest = bool(rows.written) and REST not in rows.written[row].cells
            remedy = "correct a number" + ", or write `rest` for one state" * may_rest
            self.refuse_row(rows, row, f"sums to {totals[row]:.10g}, not 1", remedy)
        self.faults.raise_if_any()

    def refuse(self, rows: Rows, faulty: Bools, cause: str, remedy: str | None = None) -> None:
        """Add a fault for each of some numbers."""
        for row, column in np.argwhere(faulty)[:MOST_FAULTS].tolist():
            if rows.written and rows.written[row].cells[column] is REST:
                continue  # the fault is in the row's other numbers
            message = f"{rows.values[row, column]:.10g} in {self.row_title(row)} {cause}"
            self.faults.add(message, rows.place(row, column) or self.node.place, remedy)

    def refuse_row(self, rows: Rows, row: int, cause: str, remedy: str) -> None:
        place = rows.place(row) or self.node.place
        self.faults.add(f"{self.row_title(row)} {cause}", place, remedy)

    def row_title(self, row: int) -> str:
        """A row as a message names it."""
        name = self.cpd.row_name(self.parents, row)
        return f"row `{name}` of `{self.node.name}`" if name else f"`{self.node.name}`"
