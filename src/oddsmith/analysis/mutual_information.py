"""Mutual information between a target T and each candidate observation X (Cover and Thomas 2006).

I(T; X | e) = sum over t, x of P(t, x | e) log2(P(x | t, e) / P(x | e)).

One pass for each state of the target gives every candidate's P(x | t, e), in an array of shape
(states, outcomes). A measurement's outcomes are the points of a Gauss-Legendre rule.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from oddsmith.analysis.hypotheses import TIE, distribution, greatest, supposing
from oddsmith.arrays import Floats
from oddsmith.inference.d_separation import reach_of
from oddsmith.inference.marginals import exact, split_targets
from oddsmith.memory import too_large
from oddsmith.model.assignments import among
from oddsmith.model.cpds.normal import Normal
from oddsmith.model.evidence import AssumedPolicy, ConditionedModel
from oddsmith.model.nodes import Node
from oddsmith.model.result import Averaging, Result

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_STEPS = np.arange(-32, 33)  # of a quarter to a half of an sd, so out to 8 sd at least
_MOST_DENSITIES = 2**22  # held at once
_SLAB = 2**15  # chances whose terms are worked out at once, which takes several passing copies


@dataclass(frozen=True, slots=True)
class Observable:
    node: str
    value: float  # the bits, divided by the cost if there is one
    bits: float
    share: float  # of the uncertainty about the target
    chance_of_change: float  # that the target's most probable state is then passed by another
    cost: float | None


@dataclass(frozen=True)
class Observations(Result):
    """The `candidates`, best first, by what each is expected to tell about `node`."""

    node: str
    posterior: Mapping[str, float]
    uncertainty: float  # the entropy of the posterior, in bits
    candidates: Sequence[Observable]
    evidence: Mapping[str, str]
    do: Mapping[str, str]
    under_policy: AssumedPolicy | None
    unknowns: Averaging | None = None


def rank_observations(
    situation: ConditionedModel,
    node: Node,
    candidates: Sequence[str],
    costs: Mapping[str, float],
    memory_limit: int,
) -> Observations:
    posterior = distribution(situation, node, memory_limit)[0]
    entropy = _entropy(posterior)
    telling = reach_of(situation, [node.name]).nodes - situation.settled
    connected = tuple([name for name in candidates if name in telling]) if entropy else ()
    gains = _gains(situation, node, posterior, connected, memory_limit) if connected else {}
    ranked = []
    for name in candidates:
        bits, change = gains.get(name, (0.0, 0.0))
        bits, cost = min(bits, entropy), costs.get(name)
        change = 1.0 if change > 1 - TIE else change
        value = bits if cost is None or not bits else bits / cost if cost else math.inf
        share = bits / (entropy or 1)
        ranked.append(Observable(name, value, bits, share, chance_of_change=change, cost=cost))
    return Observations(
        node=node.name,
        posterior=dict(zip(node.states, posterior.tolist())),
        uncertainty=entropy,
        candidates=tuple(sorted(ranked, key=lambda candidate: (-candidate.value, -candidate.bits))),
        evidence=situation.evidence,
        do=situation.do,
        under_policy=situation.under_policy,
    )


def _gains(
    situation: ConditionedModel,
    node: Node,
    posterior: Floats,
    names: tuple[str, ...],
    memory_limit: int,
) -> dict[str, tuple[float, float]]:
    model, states = situation.model, np.flatnonzero(posterior)
    discrete, cpds = split_targets(model, names)
    scopes = tuple(dict.fromkeys(model.parents[name] for name in cpds))
    sizes = np.array([len(model.nodes[name].states) for name in discrete], dtype=np.intp)
    outcomes = int(sizes.sum()) + sum(len(cpd.rows.values) for cpd in cpds.values())
    if (needed := 8 * len(states) * outcomes) > memory_limit:
        what = f"comparing {len(states):,} states of `{node.name}` with {outcomes:,} outcomes"
        raise too_large(
            what, needed, memory_limit, "name fewer candidates, or raise --memory-limit"
        )
    chances = np.empty((len(states), sizes.sum()))
    rows = {name: np.empty((len(states), len(cpd.rows.values))) for name, cpd in cpds.items()}
    for line, state in enumerate(states.tolist()):
        found = exact(supposing(situation, among(node, [state])), discrete, scopes, memory_limit)
        chances[line] = [*chain.from_iterable(map(dict.values, found.posteriors.values()))]
        for name, cpd in cpds.items():
            rows[name][line] = cpd.rows.collect(found.joints[model.parents[name]]).ravel()
    slabs = np.array_split(chances, 1 + chances.size // _SLAB, axis=1)
    terms = np.hstack([_terms(posterior[states], slab) for slab in slabs])
    totals = np.add.reduceat(terms, sizes.cumsum() - sizes, axis=1) if discrete else terms
    gains = dict(zip(discrete, zip(*totals.tolist())))
    for name, cpd in cpds.items():
        bits, change = _terms(posterior[states], _binned(cpd, rows[name])).sum(axis=1).tolist()
        gains[name] = bits, change
    return gains


def _terms(posterior: Floats, chances: Floats) -> Floats:
    """What each outcome adds to the bits, and to the chance of a change of mind.

    `chances` is P(outcome | state), with a line for each state of the target.
    """
    joint, overall = posterior[:, None] * chances, posterior @ chances
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = (chances - overall) / overall
        logs = np.where(np.abs(excess) < 0.5, np.log1p(excess), np.log(chances / overall))
        # Adding `overall - chances`, which sums to 0, leaves no term negative to cancel another.
        terms = np.where(chances > 0, chances * logs, 0.0) + (overall - chances)
    terms = np.where((np.abs(excess) > TIE) & (overall > 0), terms.clip(0), 0.0)
    changes = joint.max(axis=0) * (1 - TIE) > joint[greatest(posterior)].min(axis=0)
    return np.array([posterior @ terms / np.log(2), overall * changes])


def _binned(cpd: Normal, weights: Floats) -> Floats:
    """Mixtures of a measurement's rows, as the masses at the points of a quadrature rule."""
    used = weights.any(axis=0)
    (means, sds, _), weights = cpd.rows.values[used].T[..., None], weights[:, used]
    means = means - means.mean()
    # Edges at multiples of a power of two are shared by rows that lie close together.
    steps = 2 ** np.floor(np.log2(sds) - 1)
    edges = np.unique((np.round(means / steps) + _STEPS) * steps)
    halves = np.diff(edges)[:, None] / 2
    points = (edges[:-1, None] + halves * (1 + _POINTS)).ravel()
    parts = np.array_split(points, 1 + points.size * len(sds) // _MOST_DENSITIES)
    densities = [weights @ (np.exp(-0.5 * ((part - means) / sds) ** 2) / sds) for part in parts]
    masses: Floats = np.hstack(densities) * (halves * _WEIGHTS).ravel() / np.sqrt(2 * np.pi)
    return masses


def _entropy(posterior: Floats) -> float:
    *others, top = np.sort(posterior[posterior > 0])
    # The top state's log comes from the others' sum, which keeps its digits near certainty.
    return float(-(np.dot(others, np.log(others)) + top * np.log1p(-sum(others))) / np.log(2)) + 0.0
