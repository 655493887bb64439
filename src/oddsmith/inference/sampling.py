"""Sampling from the posterior (Koller and Friedman 2009, chapter 12).

`simulate` draws exact, independent cases, a column of shape (cases,) for each node: backward
sampling through an elimination above the findings, and ancestral sampling below them.

`estimate` is self-normalised importance sampling, for networks too wide for that:
P(x | e) is about sum(w [X = x]) / sum(w), with standard errors by the delta method.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddsmith import limits
from oddsmith.arrays import Floats, Ints
from oddsmith.engine.contraction import Contraction
from oddsmith.engine.importance_sampling import (
    Draws,
    Sampler,
    WeightedSums,
    ancestral_steps,
    flat_index,
    normalised,
    pick,
)
from oddsmith.engine.traceback import trace
from oddsmith.errors import ArgumentError, NoReliableAnswer
from oddsmith.inference.beliefs import Beliefs, Moments, Sampling
from oddsmith.inference.cases import Cases, code_type
from oddsmith.inference.conflict import impossible, is_impossible
from oddsmith.inference.factors import Factors, NameScope, case_of
from oddsmith.inference.marginals import Found, Naming, believe
from oddsmith.inference.remedies import memory_remedy
from oddsmith.model.cpds.normal import Normal
from oddsmith.model.evidence import ConditionedModel
from oddsmith.model.quantities import Count, whole

_DRAWS_AT_ONCE = 2**23
_BLOCKS = 8  # handed over together, since a finished column takes an eighth of the room
_MOST_CASES = 2**14  # in a block: any more, and its columns no longer fit the processor's cache
SAMPLES = 100_000
_FEWEST_SAMPLES, _FEWEST_EFFECTIVE = 200, 100
_CHECKPOINTS = 24


def chunk_size(variables: int) -> int:
    """It does not depend on the memory limit, so that a seed always gives the same cases."""
    return min(max(_DRAWS_AT_ONCE // max(variables, 1), 64), _MOST_CASES)


def simulate(
    situation: ConditionedModel,
    count: int,
    seed: int,
    memory_limit: int = limits.MEMORY,
    states_of: Sequence[str] = (),
) -> Iterator[Cases]:
    """`count` cases in chunks, with every chance node's value or only the `states_of` some nodes.

    What lies above a finding is drawn backward through one exact pass, and the rest from its table.
    """
    model, rng = situation.model, np.random.default_rng(seed)
    pattern, states, logs = case_of(situation)
    above = Factors(model, pattern)
    with memory_remedy():
        run = Contraction(above.network, memory_limit).run(states, logs)
    if run.log_evidence[0] == -np.inf:
        raise impossible(situation, memory_limit)
    names = states_of or model.chance
    full = Factors(model, pattern, [name for name in names if model.nodes[name].states])
    steps, sizes = ancestral_steps(full.network, full.barren(above)), full.network.sizes
    seen = situation.measured

    def choose(weights: Floats) -> Ints:
        return pick(normalised(weights) if run.in_logs else weights, rng)

    def column(name: str, draws: Draws, size: int) -> NDArray[Any]:
        node = model.nodes[name]
        if name in model.binned and not states_of:
            bins = np.broadcast_to(flat_index(full.variables(node.parents), sizes, draws), size)
            grid = model.binned[name].grid
            values: NDArray[Any] = grid.value_at(bins, rng.random(size))
            return (
                values.astype(np.int64) if grid.whole and abs(grid.edges).max() < 2**53 else values
            )
        if name not in model.measurements:
            drawn = flat_index(full.variables([name]), sizes, draws)
            return np.broadcast_to(drawn, size).astype(code_type(node.states))
        if name in seen:
            return np.full(size, seen[name])
        setting = flat_index(full.variables(node.parents), sizes, draws)
        mean, sd, _ = model.measurements[name].rows.full.reshape(-1, 3)[setting].T
        return rng.normal(mean, sd, size)

    def block(size: int) -> list[NDArray[Any]]:
        # The two graphs number their auxiliary variables apart, so only nodes' draws carry over.
        draws = {v: drawn for v, drawn in trace(run, size, choose).items() if v < len(model.nodes)}
        draws |= {variable: np.full(size, state) for variable, state in states.items()}
        for step in steps:
            draws[step.variable] = step.draw(sizes, draws, rng.random(size))
        return [column(name, draws, size) for name in names]

    plan = run.contraction.plan
    widest = max((prod(plan.sizes[v] for v in step.summed) for step in plan.steps), default=1)
    most = chunk_size(len(sizes) + 8 * widest)
    for first in range(0, count, _BLOCKS * most):
        size = min(_BLOCKS * most, count - first)
        blocks = [block(min(most, size - done)) for done in range(0, size, most)]
        yield Cases(size, dict(zip(names, map(np.concatenate, zip(*blocks)))))


def estimate(
    situation: ConditionedModel,
    targets: NameScope,
    joint: bool,
    samples: Count | None,
    seed: int,
    memory_limit: int,
) -> Beliefs:
    """Raises NoReliableAnswer where a few draws carry all the weight."""
    samples = SAMPLES if samples is None else samples
    count = whole(samples, "the number of samples", _FEWEST_SAMPLES, limits.SAMPLED_CASES)
    if binned := [name for name in targets if name in situation.model.binned]:
        remedy = "leave out --engine, or name only nodes with states"
        raise ArgumentError(f"sampling cannot estimate the amount `{binned[0]}`", help=remedy)
    estimator = _Estimator(count, seed, memory_limit)
    beliefs = believe(situation, targets, estimator, joint, "sampling")
    return replace(beliefs, sampling=estimator.errors(situation, beliefs, targets))


class _Estimator:
    """An engine that keeps its tally, from which the errors come."""

    def __init__(self, samples: int, seed: int, memory_limit: int) -> None:
        self.samples, self.seed, self.memory_limit = samples, seed, memory_limit
        self.history: dict[int, tuple[Floats, Floats]] = {}

    def __call__(
        self, situation: ConditionedModel, targets: NameScope, scopes: tuple[NameScope, ...]
    ) -> Found:
        model, (pattern, states, logs) = situation.model, case_of(situation)
        asked = list(dict.fromkeys([*((name,) for name in targets), *scopes]))
        factors = Factors(model, pattern, [name for scope in asked for name in scope])
        sampler = Sampler(factors.network, states, logs, factors.barren(Factors(model, pattern)))
        self.tally = WeightedSums([factors.variables(scope) for scope in asked], sampler.sizes)
        ends = list(accumulate(self.tally.cells[1:], initial=0))
        self.cells = {scope: slice(*span) for scope, span in zip(asked, pairwise(ends))}
        self._draw(sampler, slice(ends[len(targets)]))
        self._check(situation)
        shares, _ = self.tally.shares
        posteriors = Naming(targets, [model.nodes[n].states for n in targets])(shares)
        joints = {
            scope: shares[self.cells[scope]].reshape(factors.shape(scope)) for scope in scopes
        }
        return Found(posteriors, joints, self.tally.log_evidence[0] + sampler.shift)

    def _draw(self, sampler: Sampler, watched: slice) -> None:
        tally, rng = self.tally, np.random.default_rng(self.seed)
        most = chunk_size(len(sampler.sizes) + 8 * max(sampler.sizes))
        for checkpoint in np.geomspace(_FEWEST_EFFECTIVE, self.samples, _CHECKPOINTS).round():
            while tally.count < checkpoint:
                tally.add(*sampler.draw(min(most, int(checkpoint) - tally.count), rng))
            if tally.effective:
                self.history[tally.count] = tally.shares[0][watched], tally.errors[watched]

    def _check(self, situation: ConditionedModel) -> None:
        effective = self.tally.effective
        if not effective and is_impossible(situation, self.memory_limit):
            raise impossible(situation, self.memory_limit)
        if effective < _FEWEST_EFFECTIVE:
            worth = f"are worth only {effective:.0f}" if effective else "all miss the evidence"
            raise NoReliableAnswer(
                f"sampling has no reliable answer: the {self.samples:,} samples {worth}",
                help="raise --samples, or use the exact engine with a higher --memory-limit",
            )

    def errors(self, situation: ConditionedModel, beliefs: Beliefs, targets: NameScope) -> Sampling:
        tally, nodes, settled = self.tally, situation.model.nodes, situation.settled
        every = tally.errors
        history = np.array(list(self.history.values())).transpose(2, 0, 1)
        errors, progress = {}, {}
        for name, posterior in beliefs.posteriors.items():
            cells, unsure = self.cells[name,], name not in settled and len(posterior) > 1
            errors[name] = dict(zip(posterior, (every[cells] * unsure).tolist()))
            paths = (history[cells] * [1, unsure]).tolist()
            progress[name] = {s: [(p, e) for p, e in path] for s, path in zip(posterior, paths)}
        for name, found in beliefs.measurements.items():
            cpd = situation.model.measurements[name]
            squares = tally.shares[1][self.cells[nodes[name].parents]]
            errors[name] = _moment_errors(cpd, found, squares * (name not in settled))
        return Sampling(
            samples=tally.count,
            effective_samples=tally.effective,
            standard_errors=errors,
            log_evidence_error=tally.log_evidence[1],
            joint_errors=every[self.cells[targets]].tolist() if beliefs.joint else None,
            checkpoints=list(self.history),
            progress=progress,
        )


def _moment_errors(cpd: Normal, found: Moments, squares: Floats) -> dict[str, float]:
    """By the delta method, from the squared weights at each setting of the parents."""
    means, sds, _ = cpd.rows.full.reshape(-1, 3).T
    gaps = means - found.mean
    variance_error = float(np.sqrt(squares @ (sds**2 + gaps**2 - found.sd**2) ** 2))
    sd_error = variance_error / (2 * found.sd) if found.sd else 0.0
    return {"mean": float(np.sqrt(squares @ gaps**2)), "sd": sd_error}
