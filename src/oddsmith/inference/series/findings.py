"""The findings on a block's nodes, as arrays. Each different value is read once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Bools, Floats, Ints, Slots
from oddsmith.errors import ArgumentError
from oddsmith.inference.series.copies import CopyRows
from oddsmith.model.assignments import observe
from oddsmith.model.blocks import Address
from oddsmith.model.evidence import Finding
from oddsmith.model.names import is_missing
from oddsmith.model.nodes import Node
from oddsmith.model.series import in_order, is_blank, is_by_item, series

_SMALL = 2**16  # whole numbers under this are told apart by counting, not by sorting


class NotCovered(Exception):
    """The question has to be put to the written-out model."""


@dataclass
class Seen:
    """A node's `findings`, and which each step has, counting from 1: 0 is a blank.

    A measurement has `values` instead, and its `codes` only say where.
    """

    codes: Slots
    findings: list[Finding] = field(default_factory=list)
    values: Floats | None = None

    @classmethod
    def blank(cls, node: Node, steps: int) -> "Seen":
        values = np.full(steps, np.nan) if node.is_measurement else None
        return cls(np.zeros(steps, np.uint32), [], values)

    @property
    def settled(self) -> Bools:
        """The steps at which nothing is left to ask."""
        if all(finding.state is not None for finding in self.findings):
            return self.codes > 0
        return np.array([False, *(f.state is not None for f in self.findings)])[self.codes]

    def add(self, position: int, finding: Finding) -> None:
        if self.codes[position]:
            raise NotCovered
        if self.values is None:
            self.findings.append(finding)
        else:
            self.values[position] = finding.value
        self.codes[position] = len(self.findings) or 1

    def fill(self, other: "Seen", clash: bool) -> None:
        """Take another's findings where these have none. It is a `clash` to have both."""
        if clash and self.codes[other.codes > 0].any():
            raise NotCovered
        wanted = (self.codes == 0) & (other.codes > 0)
        self.codes[wanted] = other.codes[wanted] + len(self.findings)
        self.findings += other.findings
        if self.values is not None and other.values is not None:
            self.values[wanted] = other.values[wanted]

    def shown(self, node: str) -> CopyRows:
        positions = np.flatnonzero(self.codes > 0)
        if self.values is not None:
            return CopyRows(node, positions, self.values, "{:.15g}".format)
        texts = ["", *(finding.text for finding in self.findings)]
        return CopyRows(node, positions, self.codes, texts.__getitem__)


def read_series(node: Node, group: Address, values: Any) -> Seen:
    seen = Seen.blank(node, group.path[0].copies)
    if isinstance(values, Iterator):
        raise NotCovered  # it could not be read again
    if is_missing(values) or is_by_item(values):
        for member, value in series(group, {} if is_missing(values) else values, node):
            seen.add(member.chosen[0], observe(replace(node, name=member.name), value))
        return seen
    ordered: Any = in_order(group, values)
    if hasattr(ordered, "dtype"):
        ordered = np.asarray(ordered)
    count = len(ordered)
    if seen.values is not None and _are_numbers(ordered):
        seen.values[:count] = ordered
        seen.codes[:count] = ~np.isnan(ordered)
        return seen
    distinct, which = _distinct(ordered)
    codes, numbers = np.zeros(len(distinct), np.uint32), np.full(len(distinct), np.nan)
    for kind, value in distinct.items():
        if is_blank(value, node):
            continue
        try:
            finding = observe(node, value)
        except ArgumentError:  # raised again, in the name of the first copy that has it
            member = group._replace(chosen=(int((which == kind).argmax()),))
            finding = observe(replace(node, name=member.name), value)
        if seen.values is None:
            seen.findings.append(finding)
        else:
            numbers[kind] = finding.value
        codes[kind] = len(seen.findings) or 1
    codes.take(which, out=seen.codes[:count], mode="clip")
    if seen.values is not None:
        seen.values[:count] = numbers[which]
    return seen


def _are_numbers(values: Any) -> bool:
    kinds = {values.dtype.kind} if isinstance(values, np.ndarray) else set(map(type, values))
    numeric = kinds <= {"i", "u", "f", int, float} and np.ndim(values) == 1
    return numeric and not np.isinf(np.asarray(values, float)).any()


def _distinct(values: Sequence[Any] | NDArray[Any]) -> tuple[dict[int, Any], Ints]:
    """The different values by number, and the number of each entry."""
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf":
        if values.dtype.kind in "iu" and len(values) and 0 <= values.min() <= values.max() < _SMALL:
            which = values.astype(np.intp, copy=False)
            counts = np.bincount(which).tolist()
            return {value: value if count else None for value, count in enumerate(counts)}, which
        distinct, which = np.unique(values, return_inverse=True)
        return dict(enumerate(distinct)), which
    listed = values.tolist() if isinstance(values, np.ndarray) else list(values)
    keys = list(zip(map(type, listed), listed))  # True is `yes` and 1 is `1`, though they are equal
    try:
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    except TypeError:  # a list of states is among them
        return dict(enumerate(listed)), np.arange(len(listed))
    which = np.fromiter(map(numbers.__getitem__, keys), np.intp, len(keys))
    return {number: value for (_, value), number in numbers.items()}, which
