"""Run a network's plan on one case or a batch: in plain floats, or in logs if they underflow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.engine.dense import (
    Return,
    Tensors,
    backward,
    forward,
    returns,
)
from oddsmith.engine.network import Network, States
from oddsmith.engine.plan import Step, plan_within
from oddsmith.engine.underflow import SMALLEST, check_digits, floors_of, may_have_underflowed
from oddsmith.memory import collector_paused

_MOST_KEPT_CELLS = 2**24  # of results that no case changes, which later runs then skip
_MOST_KEPT_HEAP = 31 * 2**20
_LOG_SMALLEST = np.log(SMALLEST)


class Solver:
    """A network with its plan. It can be run any number of times, from any thread.

    With `cases`, every fixed state and every open factor has a last axis of that length.
    """

    def __init__(
        self,
        network: Network,
        memory_limit: int,
        *,
        cases: int = 0,
        maximised: frozenset[int] = frozenset(),
        effort: float = 1.0,
    ) -> None:
        self.network, self.cases = network, cases
        scopes = network.free_scopes
        self.indexed = [i for i in range(len(network.tables)) if scopes[i] is not network.scopes[i]]
        if cases:
            varying, case = {*self.indexed, *network.open_factors}, len(network.sizes)
            scopes = tuple((*s, case) if i in varying else s for i, s in enumerate(scopes))
        self.scopes = scopes
        self.plan = plan_within(
            memory_limit, scopes, network.sizes, maximised=maximised, cases=cases, effort=effort
        )
        # Freeing one such block makes glibc keep as much heap between runs, rather than return it
        # and fault it in again, which can take longer than the arithmetic.
        np.empty(min(self.plan.peak_bytes, _MOST_KEPT_HEAP), dtype=np.uint8)
        self._passes: dict[bool, _Pass] = {}

    def run(self, states: States, logs: Sequence[Floats] = ()) -> "Run":
        """A forward pass that can be trusted, given the logs of the open factors."""
        if not self.plan.maximised:
            with np.errstate(over="ignore", invalid="ignore"):
                run = self.attempt(states, logs)
            if not run.may_be_wrong():
                return run
            del run  # or both runs' tensors would be held at once
        return self.attempt(states, logs, in_logs=True)

    def attempt(self, states: States, logs: Sequence[Floats], in_logs: bool = False) -> "Run":
        """A forward pass in the arithmetic asked for, with no check on underflow."""
        if (ready := self._passes.get(in_logs)) is None:
            with collector_paused():
                ready = self._passes[in_logs] = _Pass(self, in_logs)
        run = ready.run(states, logs)
        if in_logs:
            check_digits(run.totals)
        return run

    def forget(self) -> None:
        """Let go of the results that are kept between runs."""
        self._passes = {}

    @cached_property
    def floors(self) -> list[float]:
        """A lower bound on the positive entries of each tensor, before any is worked out."""
        floors, tables = [0.0] * len(self.plan.cells), self.network.tables
        floors[: len(tables)] = floors_of(tables)
        for unit in self.plan.units:
            floors[unit] = 1.0
        return floors

    def select(self, factor: int, array: Floats, states: States) -> Floats:
        """A factor's entries at the fixed states, with the cases, if any, last."""
        network = self.network
        if not self.cases:
            return network.indexed(factor, array, states)
        where = [states[variable] for variable in network.held(factor)]
        if not where:
            return array
        array = network.held_first(factor, array)
        if factor in network.open_factors:
            array = np.moveaxis(array, -1, len(where))
            where.append(np.arange(self.cases))
        return np.ascontiguousarray(np.moveaxis(array[tuple(where)], 0, -1))


class _Pass:
    """The forward pass in one arithmetic, with what no case changes done once."""

    def __init__(self, solver: Solver, in_logs: bool) -> None:
        network, plan = solver.network, solver.plan
        self.solver, self.in_logs = solver, in_logs
        self.tables = network.tables
        if in_logs:
            with np.errstate(divide="ignore"):
                self.tables = [np.log(table) for table in self.tables]
        values: Tensors = [None] * len(plan.cells)
        for factor, table in enumerate(self.tables):
            if solver.scopes[factor] is network.scopes[factor]:
                values[factor] = plan.folds[factor].apply(table)
        for unit in plan.units:
            values[unit] = np.full(plan.folds[unit].folded, float(not in_logs))
        self.choices = [] if solver.cases else [self._choices(i) for i in solver.indexed]
        self.steps = plan.log_steps if in_logs else plan.steps
        if sum(plan.cells) <= _MOST_KEPT_CELLS:
            constant: list[Step] = []
            steps, self.steps = self.steps, []
            known = [value is not None for value in values]
            for step in steps:
                known[step[2]] = known[step[0]] and known[step[1]]
                (constant if known[step[2]] else self.steps).append(step)
            forward(plan, constant, values)
        self.values = values

    def _choices(self, factor: int) -> tuple[int, Floats, Callable[[States], Any]]:
        """A table laid out so that indexing it by the fixed states gives the operand itself."""
        network, fold = self.solver.network, self.solver.plan.folds[factor]
        held = network.held(factor)
        table = self.tables[factor].transpose(
            [*map(network.scopes[factor].index, (*held, *fold.axes))]
        )
        choices = np.ascontiguousarray(table).reshape(*table.shape[: len(held)], *fold.folded)
        return factor, choices, itemgetter(*held)

    def run(self, states: States, logs: Sequence[Floats]) -> "Run":
        solver, values = self.solver, self.values.copy()
        folds = solver.plan.folds
        for factor, choices, where in self.choices:
            values[factor] = choices[where(states)]
        for factor in solver.indexed if solver.cases else ():
            values[factor] = folds[factor].apply(solver.select(factor, self.tables[factor], states))
        shift, lossy = np.zeros(solver.cases or 1), False
        for factor, entries in zip(solver.network.open_factors, logs, strict=True):
            entries = solver.select(factor, entries, states)
            peak = entries.reshape(-1, len(shift)).max(axis=0)
            peak[peak == -np.inf] = 0.0
            entries = entries - peak
            shift += peak
            if not self.in_logs:
                lossy = lossy or bool(((entries < _LOG_SMALLEST) & (entries > -np.inf)).any())
                entries = np.exp(entries)
            values[factor] = folds[factor].apply(entries)
        forward(solver.plan, self.steps, values)
        return Run(solver, states, values, self.in_logs, shift, lossy)


@dataclass(eq=False)
class Run:
    """One forward pass, from which gradients and posteriors can be drawn."""

    solver: Solver
    states: States
    values: Tensors
    in_logs: bool
    shift: Floats  # the logs taken out of the open factors
    lossy: bool  # an open factor had an entry too small for a float

    @cached_property
    def totals(self) -> Floats:
        """What each connected part comes to, in this run's arithmetic: (parts, cases)."""
        roots, cases = [self.values[root] for root in self.solver.plan.roots], len(self.shift)
        if cases > 1:
            roots = [np.broadcast_to(root, cases) for root in roots]
        return np.array(roots).reshape(-1, cases)

    @cached_property
    def log_evidence(self) -> Floats:
        """For each case; minus infinity where it is impossible."""
        with np.errstate(divide="ignore"):
            logs = self.totals if self.in_logs else np.log(self.totals)
        total: Floats = logs.sum(axis=0) + self.shift
        return total

    def may_be_wrong(self) -> bool:
        """Whether plain floats could have lost a figure, or turned one into a false zero."""
        solver = self.solver
        if self.lossy or not np.isfinite(self.totals).all():
            return True
        return may_have_underflowed(solver.plan.steps, self.values, solver.floors.copy())

    def route(self, tensors: Sequence[int]) -> list[Return]:
        plan = self.solver.plan
        return returns(plan, plan.log_steps if self.in_logs else plan.steps, tensors)

    def backward(self, route: list[Return]) -> Tensors:
        """The gradients of log P(evidence) along `route`; an impossible case has none."""
        gradients: Tensors = [None] * len(self.values)
        roots, values = self.solver.plan.roots, self.values
        if self.solver.cases:
            seeds = self._seeds_of_cases()
        else:
            seeds = [-values[root] if self.in_logs else 1 / values[root] for root in roots]
        for root, seed in zip(roots, seeds):
            gradients[root] = seed
        backward(route, values, gradients)
        return gradients

    def _seeds_of_cases(self) -> list[Floats]:
        with np.errstate(divide="ignore"):
            seeds = -self.totals if self.in_logs else 1 / self.totals
        seeds[:, self.log_evidence == -np.inf] = -np.inf if self.in_logs else 0.0
        add = np.logaddexp if self.in_logs else np.add
        # A root that no finding reaches is shared by all the cases.
        return [
            add.reduce(seed, keepdims=True) if len(seed) > len(self.values[root]) else seed
            for root, seed in zip(self.solver.plan.roots, seeds)
        ]

    def posteriors(self, factors: Sequence[int]) -> list[Floats]:
        """The joint posterior over each factor's scope, and 0 for an impossible case.

        In a batch, an open factor has one for each case, and a table their sum.
        """
        found, values = self.backward(self.route(factors)), self.values
        return [
            self._restore(i, np.exp(found[i] + values[i]) if self.in_logs else found[i] * values[i])
            for i in factors
        ]

    def _restore(self, factor: int, operand: Floats) -> Floats:
        """From an operand's layout back to the factor's own, with 0 off the fixed states."""
        solver, network = self.solver, self.solver.network
        shape = [solver.plan.sizes[variable] for variable in solver.scopes[factor]]
        entries = solver.plan.folds[factor].undo(operand, shape)
        where = [self.states[variable] for variable in network.held(factor)]
        if not where:
            return entries
        each_case = solver.cases and factor in network.open_factors
        full = np.zeros(network.shape(factor) + ((solver.cases,) if each_case else ()))
        view = network.held_first(factor, full)
        if each_case:
            view = np.moveaxis(view, -1, len(where))
            where.append(np.arange(solver.cases))
        np.add.at(view, tuple(where), np.moveaxis(entries, -1, 0) if solver.cases else entries)
        return full
