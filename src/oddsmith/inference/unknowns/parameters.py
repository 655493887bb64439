"""The posterior of an uncertain parameter, or of one that is derived from some."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander

from oddsmith.arrays import Floats
from oddsmith.inference.beliefs import Histogram, Spread
from oddsmith.inference.conflict import impossible
from oddsmith.inference.spreads import QUANTILES
from oddsmith.inference.unknowns.placing import posterior_of
from oddsmith.inference.weighing import quantile_function
from oddsmith.model.evidence import ConditionedModel
from oddsmith.model.unknowns.points import PER_PANEL, panels
from oddsmith.model.unknowns.rules import Quadrature

_BARS = 24
_OF_SD = 1e-3  # what the fine grid can leave in a quantile
_FINE = 2**16  # points in all, from which quantiles are read


def belief_about(
    situation: ConditionedModel, name: str, limit: int, at: Sequence[float] = QUANTILES
) -> Spread:
    """With quantiles `at` these shares. The situation was lowered for a question about `name`."""
    hidden: Any = situation.unknowns
    if (joint := posterior_of(situation, limit)) is None:
        raise impossible(situation, limit)
    values, survey = hidden.points.values[name], hidden.survey
    mean = float((joint * values).sum())
    sd = float(np.sqrt((joint * (values - mean) ** 2).sum()))
    joint = joint.sum(tuple(a for a, size in enumerate(values.shape) if size == 1), keepdims=True)
    scored = len(hidden.rule.spans) if isinstance(hidden.rule, Quadrature) else 0
    if smooth := max(joint.shape[:scored], default=1) > 1:
        joint, values = _refined(hidden, name, joint)
    shares, unknown = [0.001, *at, 0.999], survey.unknowns.get(name)
    found = quantile_function(values, joint, smooth)(shares)
    if unknown and unknown.law and not survey.taught:
        found = unknown.law.ppf(np.array(shares))
    low, *quantiles, high = found.tolist()
    values, joint = np.broadcast_arrays(values.clip(low, high), joint)
    chances, edges = np.histogram(values, _BARS, (low, high), weights=joint)
    error = sd * (float((joint**2).sum()) ** 0.5 if hidden.rule.method == "draws" else _OF_SD)
    bars = Histogram(edges.tolist(), chances.tolist())
    return Spread(mean, sd, dict(zip(map(str, at), quantiles)), error, bars)


def _refined(hidden: Any, name: str, joint: Floats) -> tuple[Floats, Floats]:
    """The posterior on a far finer grid, from the polynomial through each panel's densities."""
    rule, survey, scores = hidden.rule, hidden.survey, {}
    axes = {axis: key for axis, key in enumerate(rule.spans) if joint.shape[axis] > 1}
    points, weights = panels(np.array([-1.0, 1.0]), rule.lobatto)
    through = np.linalg.inv(legvander(points, len(points) - 1)) / weights
    for axis, key in axes.items():
        edges = rule.edges(survey, key)
        count = max(int(_FINE ** (1 / len(axes))) // len(edges), PER_PANEL) + axis
        middles = (np.arange(count) + 0.5) / count
        spread = legvander(2 * middles - 1, len(points) - 1) @ through
        lines = np.moveaxis(joint, axis, -1)
        fine = lines.reshape(*lines.shape[:-1], -1, len(points)) @ spread.T
        joint = np.moveaxis(fine.reshape(*lines.shape[:-1], -1), -1, axis)
        shape = [-1 if each == axis else 1 for each in range(joint.ndim)]
        scores[key] = (edges[:-1, None] + np.diff(edges)[:, None] * middles).reshape(shape)
    known = {key: hidden.points.values[key] for key in (*rule.exact, *survey.means)}
    chances = joint.clip(0) / joint.clip(0).sum()
    return chances, survey.parameters.values(survey.unknowns, scores, known, chances)[name]
