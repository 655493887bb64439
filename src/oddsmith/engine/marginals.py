"""Every variable's posterior from one forward and one backward pass."""

from collections.abc import Sequence
from math import log
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.engine.dense import Return
from oddsmith.engine.network import States
from oddsmith.engine.solver import Run, Solver
from oddsmith.engine.underflow import SAFE_EVIDENCE, SAFE_POSTERIOR
from oddsmith.memory import collector_paused


class Answer(NamedTuple):
    log_evidence: float
    marginals: Floats  # the states of the variables asked for, end to end
    joints: Sequence[Floats]  # over the scopes of the factors asked for


class Marginals:
    """Reads each variable from the smallest tensor that holds it, all in a few array operations."""

    def __init__(
        self, solver: Solver, variables: Sequence[int], factors: Sequence[int] = ()
    ) -> None:
        self.solver, self.factors = solver, factors
        plan = solver.plan
        smallest: dict[int, int] = {}
        for tensor in sorted(range(len(plan.cells)), key=plan.cells.__getitem__, reverse=True):
            for variable in plan.folds[tensor].axes:
                smallest[variable] = tensor
        self.tensors = [smallest[variable] for variable in variables]
        strides = []
        for variable, tensor in zip(variables, self.tensors):
            axes, stride = plan.folds[tensor].axes, 1
            for later in axes[axes.index(variable) + 1 :]:
                stride *= plan.sizes[later]
            strides.append(stride)
        cells = np.array([plan.cells[tensor] for tensor in self.tensors], dtype=np.intp)
        self.sizes = np.array([plan.sizes[variable] for variable in variables], dtype=np.intp)
        self.starts = self.sizes.cumsum() - self.sizes
        # The state that each entry of those tensors, laid end to end, counts towards.
        entry = np.arange(cells.sum()) - (cells.cumsum() - cells).repeat(cells)
        state = entry // np.array(strides, dtype=np.intp).repeat(cells) % self.sizes.repeat(cells)
        self.states = state + self.starts.repeat(cells)
        self._routes: dict[bool, list[Return]] = {}

    def __call__(self, states: States, logs: Sequence[Floats]) -> Answer | None:
        """The posteriors, or None if the evidence is impossible."""
        run, answer = self.solver.attempt(states, logs), None
        totals = [run.values[root].item() for root in self.solver.plan.roots]
        if min(totals, default=1.0) > SAFE_EVIDENCE:
            answer = self._read(run, sum(map(log, totals)) + run.shift.item())
            if min(part.min(initial=1.0) for part in (answer[1], *answer[2])) > SAFE_POSTERIOR:
                return answer
        if run.may_be_wrong():
            del run  # or both runs' tensors would be held at once
            run, answer = self.solver.attempt(states, logs, in_logs=True), None
        if answer is None and (total := run.log_evidence.item()) > -np.inf:
            answer = self._read(run, total)
        return answer

    def _read(self, run: Run, log_evidence: float) -> Answer:
        joints = run.posteriors(self.factors) if self.factors else []
        joints = [joint / joint.sum() for joint in joints]
        if not self.tensors:
            return Answer(log_evidence, np.empty(0), joints)
        if run.in_logs not in self._routes:
            with collector_paused():
                self._routes[run.in_logs] = run.route(self.tensors)
        found = run.backward(self._routes[run.in_logs])
        values = np.concatenate([run.values[tensor] for tensor in self.tensors], axis=None)
        gradients = np.concatenate([found[tensor] for tensor in self.tensors], axis=None)
        shares = np.exp(values + gradients) if run.in_logs else values * gradients
        marginals: Any = np.bincount(self.states, shares)
        # They sum to 1 but for rounding; dividing makes a certainty exactly 1.
        marginals /= np.add.reduceat(marginals, self.starts).repeat(self.sizes)
        return Answer(log_evidence, marginals, joints)
