"""Bins that hold about the same number of cases each, between round numbers."""

import math
from dataclasses import replace

import numpy as np

from oddsmith.learning.columns.survey import Sketch
from oddsmith.model.nodes import Node, bin_names

_SLACK = 0.1  # the share of a bin's cases that may move next door for the sake of a rounder edge


def binned(node: Node, numbers: Sketch, count: int) -> Node:
    """The node with at most `count` bins, none of them empty. The outer ones have no end."""
    edges = (-math.inf, *(_inner_edges(numbers, count) or [0.0]), math.inf)
    return replace(node, states=bin_names(edges), bins=edges)


def _inner_edges(numbers: Sketch, count: int) -> list[float]:
    values, weights, edges = numbers.values, numbers.weights, []
    for left in range(count, 1, -1):
        if len(values) < 2:
            break
        # Sharing out what is left each time copes with one value that fills several bins' worth.
        share = weights.sum() / left
        misses = np.abs(np.cumsum(weights[:-1]) - share)
        cuts = np.flatnonzero(misses <= max(misses.min(), _SLACK * share))
        edges.append(_roundest(float(values[cuts[0]]), float(values[cuts[-1] + 1])))
        above = values >= edges[-1]
        values, weights = values[above], weights[above]
    return edges


def _roundest(low: float, high: float) -> float:
    """A number with the fewest digits that is above `low` and at most `high`."""
    coarsest = -math.ceil(math.log10(max(abs(low), abs(high)))) - 1
    for digits in range(coarsest, coarsest + 17):
        for edge in (round(low / 2 + high / 2, digits), round(high, digits)):
            if low < edge <= high:
                return edge + 0.0
    return high
