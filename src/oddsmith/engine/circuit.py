"""A plan lowered to a sparse circuit, for a network that is asked again and again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.arrays import Codes, Floats, Ints, Slots
from oddsmith.engine.kernels import stack
from oddsmith.engine.lowering import ONE, ZERO, lower_step, prune, reads_last
from oddsmith.engine.network import Network
from oddsmith.engine.plan import Plan, best_plan
from oddsmith.engine.sweeps import FIRST_OPEN, sweep_case, sweep_circuit, with_open

_SECONDS_PER_TERM, _SECONDS_PER_LANE = 2.5e-9, 7e-10
_SECONDS_TO_WRITE, _BYTES_PER_TERM = 4e-8, 40
_MOST_SECONDS, _EFFORT = 1.0, 10.0  # to lower, and to plan, for single cases
_PRUNED, _MOSTLY_ZERO = 2, 30  # the most by which dead terms, and zeros, are expected to shrink it
_LANES, _LANE_SLOTS = 64, 2**22


@dataclass(frozen=True, eq=False)
class Circuit:
    """Terms, and the slots' values before any is run. It can be swept from any thread."""

    terms: Slots
    split: int  # the terms before this one need no backward pass
    start: Floats
    varying: int  # the open factors' slots end here
    roots: Ints
    indicators: Ints  # for each observed variable, its first slot and the one past its last
    reads: Ints  # the same for each factor whose posterior is read

    @property
    def lanes(self) -> int | None:
        return _LANES if len(self.start) * _LANES <= _LANE_SLOTS else None

    def seconds(self, batched: bool) -> float:
        """A rough time for one case."""
        each = _SECONDS_PER_LANE if batched and self.lanes else _SECONDS_PER_TERM
        return each * (len(self.terms) + len(self.start))

    def sweep(self, start: Floats, states: Codes, *arrays: Any) -> None:
        """Run from `start`, on the arrays that `sweeps` describes."""
        fixed = self.terms, self.split, start, self.roots, self.indicators, self.reads
        constants = start.copy()
        constants[FIRST_OPEN : self.varying] = 0.0
        sweep_circuit(*fixed, self.lanes, constants, states, *arrays)

    def case(self, states: Codes, shares: Floats, weights: Floats | None = None) -> float:
        """Fill in the `shares` of one case, and return its log evidence, or NaN if in doubt."""
        start = self.start if weights is None else with_open(self.start, weights)
        return sweep_case(
            self.terms, self.split, start, self.roots, self.indicators, self.reads, states, shares
        )


def lower(
    network: Network,
    observed: Sequence[int],
    read: Sequence[int],
    memory_limit: int,
    to_beat: float | None = None,
    cases: int = 0,
) -> Circuit | None:
    """The circuit, or None if it would not fit in memory or would not repay the making.

    It must take under `to_beat` seconds for each of `cases` in a batch or, by default, beat a dense
    run of one case. No variable is fixed in it. Each `observed` one has an open factor to mark its
    state: the network's own, where there is one over just that variable.
    """
    own = {network.scopes[factor] for factor in network.open_factors}
    scopes = (*network.scopes, *((v,) for v in observed if (v,) not in own))
    network = replace(network, scopes=scopes, fixed=frozenset())
    plan = best_plan(scopes, network.sizes, 1.0 if cases else _EFFORT)
    if not plan or 2 * plan.peak_bytes > memory_limit:
        return None
    to_beat = to_beat or plan.seconds
    most_terms = min(
        _PRUNED * to_beat / (_SECONDS_PER_LANE if cases else _SECONDS_PER_TERM),
        (to_beat * cases / 2 if cases else _MOST_SECONDS) / _SECONDS_TO_WRITE,
        memory_limit / 2 / _BYTES_PER_TERM,
    )
    spans = network.spans(FIRST_OPEN)
    varying = max((high for _, high in spans.values()), default=FIRST_OPEN)
    if not (found := _terms(network, plan, varying, int(most_terms))):
        return None
    marks = {scopes[factor]: span for factor, span in spans.items()}
    indicators = np.array([marks[v,] for v in observed], dtype=np.intp).reshape(-1, 2)
    reads = np.array([spans[factor] for factor in read], dtype=np.intp).reshape(-1, 2)
    terms, start, roots = found
    circuit = Circuit(
        *reads_last(terms, len(start), reads), start, varying, roots, indicators, reads
    )
    return circuit if circuit.seconds(batched=cases > 0) < to_beat else None


def _terms(
    network: Network, plan: Plan, varying: int, most_terms: int
) -> tuple[Slots, Floats, Ints] | None:
    if plan.products > _MOSTLY_ZERO * most_terms:
        return None
    tensors, numbers = _inputs(network, plan, varying)
    terms = np.empty((min(plan.products, most_terms), 3), dtype=np.uint32)
    count, slots = 0, varying + len(numbers)
    for step in plan.steps:
        lanes = step.kernel.lanes
        left, right = (np.ascontiguousarray(stack(tensors[t], lanes)) for t in step[:2])
        made, count, slots = lower_step(left, right, terms, count, slots)
        if count < 0:
            return None
        made = made.transpose(1, 2, 0) if lanes else made
        tensors[step.result] = plan.folds[step.result].apply(made)
        tensors[step.left] = tensors[step.right] = None
    start = np.zeros(slots)
    start[ONE:varying], start[varying : varying + len(numbers)] = 1.0, numbers
    roots = np.array([tensors[root].item() for root in plan.roots], dtype=np.intp)
    count, slots = prune(terms[:count], start, varying, roots)
    return terms[:count], start[:slots].copy(), roots


def _inputs(network: Network, plan: Plan, varying: int) -> tuple[list[Any], Floats]:
    """The slots of the plan's inputs, and the distinct numbers, whose slots start at `varying`."""
    entries = np.concatenate([np.empty(0), *network.tables], axis=None)
    numbers, which = np.unique(entries, return_inverse=True)
    numbered = varying + np.arange(len(numbers))
    numbered[numbers == 0], numbered[numbers == 1] = ZERO, ONE
    flat: Any = np.concatenate([numbered[which], np.arange(FIRST_OPEN, varying)]).astype(np.uint32)
    tensors: list[Any] = [None] * len(plan.cells)
    end = 0
    for factor in range(len(network.scopes)):
        end += plan.cells[factor]
        tensors[factor] = plan.folds[factor].apply(flat[end - plan.cells[factor] : end])
    for unit in plan.units:
        tensors[unit] = np.full(plan.folds[unit].folded, ONE, dtype=np.uint32)
    return tensors, numbers
