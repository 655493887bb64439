"""Bending arcs around cards, where there are too many for Graphviz to route them.

An arc that passes beneath a card seems to end there. Each tries a few curves, and takes the one
that is least hidden.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from oddsmith.arrays import Bools, Floats

_SWINGS = (0, 60, -60, 120, -120, 190, -190, 270, -270)  # of a control point, off the straight line
_BENDS = np.array([(first, second) for first in _SWINGS for second in _SWINGS], float)
_COSTS = np.abs(_BENDS).sum(axis=1) / 40 + np.abs(np.diff(_BENDS)).ravel() / 40  # in hidden length
_SQUARE = 6.0  # the side of a square of the map, unless it would have too many
_MOST_SQUARES = 4e6
_CLEARANCE = 4.0
_ARROW = 10.0
_SAMPLES, _FINE_SAMPLES = 48, 512


def detours(boxes: Floats, arcs: Sequence[tuple[int, int]], size: Floats) -> list[Floats]:
    """For each arc, the four points of a cubic, and then its arrow's tip.

    `boxes` has each card's top left and bottom right, within a picture of this `size`.
    """
    square = max(_SQUARE, float(np.sqrt(size.prod() / _MOST_SQUARES)))
    owners = _map(boxes, size, square)
    centres, along = boxes.mean(axis=1), _weights(np.linspace(0, 1, _SAMPLES))
    routes = []
    for parent, child in arcs:
        start, end = centres[parent], centres[child]
        curves = _curves(start, end)
        points = along @ curves
        squares = np.clip(points / square + 1, 0, np.array(owners.shape) - 1).astype(int)
        under = owners[squares[..., 0], squares[..., 1]]
        hidden = (under != -1) & (under != parent) & (under != child)
        costs = hidden.mean(axis=1) * np.hypot(*(end - start)) + _COSTS
        costs[((points < 0) | (points > size)).any(axis=(1, 2))] = np.inf
        routes.append(_trimmed(curves[costs.argmin()], boxes[parent], boxes[child]))
    return routes


def _map(boxes: Floats, size: Floats, square: float) -> NDArray[np.int32]:
    """Which card covers each square, or -1. A border of one square runs around it."""
    owners = np.full((size / square + 3).astype(int), -1, np.int32)
    padded = boxes + np.array([[-_CLEARANCE], [_CLEARANCE]])
    for number, ((left, top), (right, bottom)) in enumerate((padded / square + 1).astype(int)):
        owners[left : right + 1, top : bottom + 1] = number
    return owners


def _curves(start: Floats, end: Floats) -> Floats:
    step = end - start
    curves = np.tile(start + np.linspace(0, 1, 4)[:, None] * step, (len(_BENDS), 1, 1))
    curves[:, 1:3] += _BENDS[:, :, None] * step[::-1] * (1, -1) / np.hypot(*step)
    return curves


def _weights(t: Floats) -> Floats:
    """What each of a cubic's four points counts for, at each `t`."""
    return np.stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3], axis=1)


_FINE = np.linspace(0, 1, _FINE_SAMPLES)
_FINELY, _TO_CONTROLS = _weights(_FINE), np.linalg.inv(_weights(np.linspace(0, 1, 4)))


def _trimmed(curve: Floats, parent: Floats, child: Floats) -> Floats:
    """The part between the cards, less the arrow. Cards are drawn over any excess at the start."""
    points = _FINELY @ curve
    leaves = int(_within(points, parent).argmin()) - 1
    enters = int(_within(points, child).argmax())
    outside, inside = points[enters - 1], points[enters]
    steps = outside + np.linspace(0, 1, 16)[:, None] * (inside - outside)
    tip = steps[_within(steps, child).argmax()]
    stop = np.flatnonzero(np.hypot(*(points[:enters] - tip).T) >= _ARROW)[-1]
    kept = np.linspace(_FINE[min(leaves, stop)], _FINE[stop], 4)
    part = _TO_CONTROLS @ _weights(kept) @ curve
    heading = tip - part[-1]
    part[-1] = tip - heading * _ARROW / np.hypot(*heading)
    return np.vstack([part, tip])


def _within(points: Floats, box: Floats) -> Bools:
    inside: Bools = ((points >= box[0]) & (points <= box[1])).all(axis=1)
    return inside
