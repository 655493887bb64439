"""Dials for what is not a table entry: named parameters, and a measurement's means and sds."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.errors import ModelError
from oddsmith.inference.crossings import Reading
from oddsmith.inference.dials import DOUBT, Dial, Read
from oddsmith.inference.entries import label_of, probability_rows
from oddsmith.inference.hypotheses import TIE
from oddsmith.inference.landmarks import measured_values
from oddsmith.inference.slopes import Slopes
from oddsmith.model.evidence import Situation
from oddsmith.model.laws import Counts, Normal, Table
from oddsmith.model.model import Model
from oddsmith.model.nodes import Node

_WIDEST_SPREAD = 500.0  # of log densities, past which a row's posterior may have underflowed


def parameter_dial(
    situation: Situation, slopes: Slopes, name: str, read: Read, in_findings: bool
) -> Dial:
    """The backward pass gives the derivative and, where only one table uses it, every answer."""
    model = slopes.entries.model
    users = [user for user in dict.fromkeys(model.users_of(name)) if user in slopes.bearing]
    if in_findings or not all(user in slopes.entries.spans for user in users):
        return Dial.of_parameter(situation, name, read)
    if not users:
        now = slopes.contest.read(slopes.totals)
        dial = Dial.of_parameter(situation, name, lambda _: now)
        dial.flip = None
        return dial
    if len(users) == 1 and isinstance(model.nodes[users[0]].law, Table | Counts):
        read = partial(_read_table, slopes, users[0])
    dial = Dial.of_parameter(situation, name, read)
    dial.derivative = _chain_rule(slopes, dial, users)
    return dial


def _read_table(slopes: Slopes, name: str, model: Model) -> Reading:
    """Every case uses exactly one entry of a table, so the totals are linear in the table."""
    values = probability_rows(model.nodes[name]).ravel()
    return slopes.contest.read(slopes.by_entry[:, slopes.entries.spans[name]] @ values)


def _chain_rule(slopes: Slopes, dial: Dial, users: list[str]) -> float:
    model, name = slopes.entries.model, dial.label.name

    def rows(value: float) -> list[Floats] | None:
        try:
            nodes = model.with_params({name: value}).nodes
        except ModelError:
            return None
        return [probability_rows(nodes[user]) for user in users]

    def slope(step: float) -> float:
        values = (dial.value - step, dial.value + step, dial.value, dial.value)
        allowed = ((value, found) for value in values if (found := rows(value)))
        (start, before), (end, after) = next(allowed), next(allowed)
        true, false = sum(
            map(slopes.derivative, users, map(np.subtract, after, before)), np.zeros(2)
        )
        if abs(true - false) <= TIE * (abs(true) + abs(false)):
            return 0.0
        return float(true - false) / (end - start)

    return dial.settled_slope(slope)


def measurement_dials(situation: Situation, slopes: Slopes, read: Read) -> Iterator[Dial]:
    """For the mean and the sd in each row of each measurement that bears on the posterior."""
    model = slopes.entries.model
    places: dict[str, int | None] = {}  # among the findings, for a node that is measured once
    for place, finding in enumerate(slopes.measured):
        places[finding.node] = None if finding.node in places else place
    for name, position in places.items():
        node = model.nodes[name]
        assert isinstance(node.law, Normal)
        quick = None if position is None else _reweighing(slopes, node.law, position)
        seen = measured_values(situation, name)
        for row, (mean, sd, _) in enumerate(node.law.rows.values.tolist()):
            doubts = (mean - sd / DOUBT, mean + sd / DOUBT), (sd / DOUBT, sd * DOUBT)
            for column, form in enumerate(("mean({})", "sd({})")):
                turn = quick or partial(_reread, read, model, node)
                label = label_of(model, node, row, column, form, name)
                least = math.ulp(0) if column else -math.inf
                value = (mean, sd)[column]
                dial = Dial(label, value, partial(turn, row, column), least, kind="measurement")
                dial.doubt, dial.scale = doubts[column], sd
                dial.landmarks = partial(_peak, seen, mean, column)
                yield dial


def _peak(seen: list[float], mean: float, column: int, grid: Floats) -> list[float]:
    """The mean, or the sd, that fits best. On each side of it, no verdict comes back."""
    spread = math.hypot(*(value - mean for value in seen)) / math.sqrt(len(seen))
    return [spread if column else sum(seen) / len(seen)]


def _reread(read: Read, model: Model, node: Node, row: int, column: int, value: float) -> Reading:
    assert node.law is not None
    values = node.law.rows.values.copy()
    values[row, column] = value
    rows = replace(node.law.rows, values=values, written=())
    return read(model.with_nodes([replace(node, law=Normal(rows))]))


def _reweighing(
    slopes: Slopes, law: Normal, position: int
) -> Callable[[int, int, float], Reading] | None:
    """A row's density only reweighs the cases that use it, whose shares are known already."""
    finding, normals = slopes.measured[position], law.rows.values[:, :2].tolist()
    seen, densities = finding.value, finding.log_weights
    assert seen is not None and densities is not None
    if np.ptp(densities) > _WIDEST_SPREAD:
        return None
    joints = [found[position] if found else np.zeros(densities.shape) for found in slopes.settings]
    shares = np.array([law.rows.collect(joint).ravel() for joint in joints])

    def log_density(mean: float, sd: float) -> float:
        distance = (seen - mean) / sd
        return -0.5 * distance * distance - math.log(sd)

    def turn(row: int, column: int, value: float) -> Reading:
        mean, sd = normals[row]
        change = log_density(*((mean, value) if column else (value, sd))) - log_density(mean, sd)
        others = shares[:, :row].sum(axis=1) + shares[:, row + 1 :].sum(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = slopes.log_totals + np.logaddexp(np.log(others), np.log(shares[:, row]) + change)
            return slopes.contest.read(np.exp(logs - logs.max()))

    return turn
