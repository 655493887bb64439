"""The degree of an expression as a polynomial in each unknown, and where it is not smooth."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from math import inf
from typing import Any

import numpy as np

from oddsmith.model.cpds import CPD
from oddsmith.model.expressions import Expression, Term
from oddsmith.model.numbers import Number
from oddsmith.model.tabulation import Reader

Degrees = Mapping[str, float]  # infinite where it is no polynomial
_BENDS = ("floor", "ceil", "round", "abs", "min", "max")


def expressions_of(cpd: CPD) -> Iterator[list[Expression]]:
    """Those of each row, as it was written."""
    cpd = cpd.as_written
    if formula := cpd.formula or getattr(cpd, "follows", None):
        yield [formula]
    for row in cpd.rows.unevaluated:
        meanings = (cell.meaning for cell in row.cells if isinstance(cell, Number))
        yield [meaning for meaning in meanings if isinstance(meaning, Expression)]


def degrees_of(term: Term, named: Callable[[str], Degrees]) -> Degrees:
    if term.kind in ("name", "node"):
        return named(term.value)
    parts = [degrees_of(part, named) for part in term.parts]
    if term.kind == "sign" or (term.kind == "call" and term.value == "sum"):
        return highest(parts)
    if term.kind == "if":
        return highest([unbounded(parts[0]), *parts[1:]])
    if term.kind != "arithmetic":
        return unbounded(highest(parts))
    total = parts[0]
    for operator, part, operand in zip(term.value, parts[1:], term.parts[1:]):
        if operator in ("+", "-"):
            total = highest([total, part])
        elif operator in ("*", "/"):
            total = product([total, part if operator == "*" else unbounded(part)])
        elif operator == "**" and operand.kind == "number" and operand.value % 1 == 0:
            total = {name: degree * max(operand.value, 1) for name, degree in total.items()}
        else:
            total = unbounded(highest([total, part]))
    return total


def highest(parts: Iterable[Degrees]) -> Degrees:
    """Of a sum."""
    found: dict[str, float] = {}
    for part in parts:
        found |= {name: max(degree, found.get(name, 0)) for name, degree in part.items()}
    return found


def product(parts: Iterable[Degrees]) -> Degrees:
    found: Any = Counter()
    for part in parts:
        found.update(part)
    return dict(found)


def unbounded(degrees: Iterable[str]) -> Degrees:
    return dict.fromkeys(degrees, inf)


def bends(expression: Expression) -> Iterator[Term]:
    """The terms at which it can jump or turn a corner."""
    for term in expression.term.walk():
        floored = term.kind == "arithmetic" and "//" in term.value
        if term.kind == "compare" or floored or (term.kind == "call" and term.value in _BENDS):
            yield term


def regime(term: Term, reader: Reader) -> Any:
    """A number that changes only where one of `bends` passes from one smooth piece to the next."""
    if term.kind == "arithmetic":
        last = len(term.value) - term.value[::-1].index("//")
        return reader.number(term._replace(value=term.value[:last], parts=term.parts[: last + 1]))
    if term.value == "abs":
        return reader.number(term.parts[0]) > 0
    if term.value in ("min", "max"):
        parts = np.array(np.broadcast_arrays(*map(reader.number, term.parts)))
        return parts.argmin(axis=0) if term.value == "min" else parts.argmax(axis=0)
    if term.kind == "compare" and term.parts[2:]:  # a narrow band could fall between two points
        steps = map(reader.compare, term.parts, term.value, term.parts[1:])
        return sum(step * 2**place for place, step in enumerate(steps))
    return reader.number(term)
