"""Draws that are weighted by how well each explains the findings (Owen 2013, chapter 9)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import NoReliableAnswer

Ends = tuple[float, float]

FEWEST_DRAWS = 100  # that may be asked for, and that an answer must be worth


def weights_of(log_evidence: Floats) -> Floats:
    """They sum to 1, unless no draw explains the findings."""
    weights: Floats = np.exp(log_evidence - max(log_evidence.max(), np.finfo(float).min))
    return weights / max(float(weights.sum()), 1.0)


def effective(weights: Floats) -> float:
    """Kish's effective sample size."""
    top = weights.max(initial=0)
    return float((scaled := weights / top).sum() ** 2 / (scaled @ scaled)) if top else 0.0


def too_few(worth: float, count: int, names: str, remedy: str) -> NoReliableAnswer:
    return NoReliableAnswer(
        f"the findings leave {worth:,.0f} effective draws of {names} out of {count:,}, "
        "too few for a reliable answer",
        help=remedy,
    )


def require_enough(weights: Floats, names: str, remedy: str) -> float:
    """The effective draws of `names`. Raises NoReliableAnswer if they are too few."""
    if round(worth := effective(weights)) < FEWEST_DRAWS:
        raise too_few(worth, len(weights), names, remedy)
    return worth


def quantile_function(values: Floats, weights: Floats, smooth: bool) -> Callable[[Any], Floats]:
    """From shares to quantiles. If they are `smooth`, each value is at the middle of its weight."""
    values, weights = (array.ravel() for array in np.broadcast_arrays(values, weights))
    order = np.flatnonzero(weights > 0)
    order = order[values[order].argsort()]
    rising, below = values[order], weights[order].cumsum()
    if not smooth:
        return lambda shares: np.asarray(rising[below.searchsorted(np.multiply(shares, below[-1]))])
    middles = (below - weights[order] / 2) / below[-1]
    return lambda shares: np.asarray(np.interp(shares, middles, rising))


def central(drawn: Floats, weights: Floats, worth: float, level: float) -> list[tuple[Ends, Ends]]:
    """Each line's central interval, and the standard errors of its ends (Woodruff 1952).

    Raises NoReliableAnswer if they lie beyond draws that are `worth` so many.
    """
    if (tail := (1 - level) / 2) * worth < 0.5:
        message = f"{worth:,.0f} effective draws are too few for the ends of so wide an interval"
        raise NoReliableAnswer(message, help="raise --samples, or lower --level")
    shares, squares = np.array([tail, 1 - tail]), (weights / weights.sum()) ** 2

    def ends_of(line: Floats) -> tuple[Ends, Ends]:
        quantiles = quantile_function(line, weights, smooth=True)
        ends = quantiles(shares)
        # Heavy weights in a tail leave its end less sure than the effective draws suggest.
        variances = ((line <= ends[:, None]) - shares[:, None]) ** 2 @ squares
        slips = np.sqrt(np.maximum(variances, tail * (1 - tail) / worth))
        near = quantiles([shares - slips, shares + slips])
        return tuple(ends.tolist()), tuple(abs(near - ends).max(axis=0).tolist())

    return list(map(ends_of, drawn))
