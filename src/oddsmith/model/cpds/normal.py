"""A conditional Gaussian leaf: a measurement, whose finding is a density over its parents."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import ArgumentError
from oddsmith.model.cpds import CPD, Binding
from oddsmith.model.rows import Rows, evaluate
from oddsmith.model.variables import Variable


@dataclass(frozen=True)
class Normal(CPD):
    """The columns are the mean, the sd and the sample size (NaN if not given).

    Its sufficient statistics are a sample's size, mean and scatter.
    """

    rows: Rows
    expected: bool = False

    has_states = False

    @property
    def undrawn(self) -> "Normal":
        """With each sample's own mean and sd."""
        return self

    def keyword(self, node: Variable) -> str:
        return "normal"

    def fits(self, node: Variable, sizes: tuple[int, ...]) -> bool:
        return node.kind == "chance" and self.rows.shape == sizes and self.rows.width == 3

    def bound(self, binding: Binding) -> Self:
        rows = self.rows
        if rows.written:
            rows = replace(rows, values=evaluate(rows.written, binding.params, blank=np.nan))
        mean, sd, size = rows.values.T
        faulty = np.stack([~np.isfinite(mean), ~(np.isfinite(sd) & (sd > 0)), size < 0], axis=1)
        binding.refuse(rows, faulty, "is out of range: `sd` is above 0, and `n` is not negative")
        return replace(self, rows=rows)

    def effects_of(self, parent: int) -> Floats:
        table = np.moveaxis(self.rows.full[..., :2], parent, 0)
        return table.reshape(len(table), -1)

    def listings(self, node: Variable) -> Iterable[str]:
        return ("normals",)

    def log_density(self, value: float | Floats) -> Floats:
        """The log density of `value` in each setting. An array of values adds a last axis."""
        mean, sd = (
            self.rows.full[..., i].reshape(self.rows.shape + (1,) * np.ndim(value)) for i in (0, 1)
        )
        with np.errstate(over="ignore"):
            density: Floats = -0.5 * ((value - mean) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))
        return density

    def log_factor(self, name: str, value: float | Floats) -> Floats:
        """A reading as log weights on the parents, shaped as `log_density`. NaN is a blank."""
        logs = self.log_density(value)
        if (overflowed := np.isinf(logs)).any():
            far = np.ravel(value)[overflowed.reshape(-1, np.size(value)).any(axis=0)]
            raise ArgumentError(f"`{name}={far[0]:g}` is too far from its means to work with")
        logs = np.asarray(logs)
        logs[np.isnan(logs)] = 0.0
        return logs

    def moments(self, joints: Floats) -> Floats:
        """A line of means and one of sds, for some joint posteriors of the parents."""
        means, sds, _ = self.rows.full.reshape(-1, 3).T
        weights = joints.reshape(-1, len(means))
        mean = weights @ means
        variance = (weights * (sds**2 + (means - mean[:, None]) ** 2)).sum(axis=1)
        return np.array([mean, np.sqrt(variance)])

    def log_likelihood(self, statistics: Floats) -> float:
        (size, mean, scatter), (centre, sd, _) = statistics.T, self.rows.values.T
        squares = (scatter + size * (mean - centre) ** 2) / sd**2
        return float(-(squares / 2 + size * np.log(sd * np.sqrt(2 * np.pi))).sum())


@dataclass(frozen=True, kw_only=True)
class DrawnNormal(Normal):
    """Along its last parent, a node of draws, the true means and sds stray from a sample's."""

    sample: Normal  # with the same parents
    stretch: Floats = field(compare=False)  # of each sd
    shift: Floats = field(compare=False)  # of each mean, in true sds

    @classmethod
    def around(cls, sample: Any, stretch: Floats, shift: Floats) -> Self:
        true = np.array(sample.rows.full)
        true[..., 1] *= stretch
        true[..., 0] += shift * true[..., 1]
        return cls(Rows.of(true), sample=sample, stretch=stretch, shift=shift)

    @property
    def undrawn(self) -> Normal:
        return self.sample

    @property
    def mentioned(self) -> tuple[str, ...]:
        return self.sample.mentioned

    def bound(self, binding: Binding) -> Self:
        sample = self.sample.bound(replace(binding, cpd=self.sample))
        return self.around(sample, self.stretch, self.shift)


def has_sample_size(cpd: CPD) -> bool:
    """Whether any row of a measurement has an `n` that EM did not guess."""
    if cpd.estimable:
        return not cpd.expected and bool((cpd.rows.values[:, 2] >= 0).any())
    return any(row.cells[2] for row in cpd.as_written.rows.written)
