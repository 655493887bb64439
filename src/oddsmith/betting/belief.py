"""The belief behind a bet: a known chance, or a Beta posterior from a record or a model's counts.

The default prior depends on the odds, so that a short record alone never favours a long shot.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isclose
from typing import Any

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.betting.beta_binomial import Beta, Known
from oddsmith.betting.mixture import Chance
from oddsmith.betting.odds import Offer, Wager
from oddsmith.betting.records import read_prior, read_record, read_weights
from oddsmith.inference.d_separation import reach_of
from oddsmith.model.cpds.tables import DirichletTable
from oddsmith.model.evidence import AssumedPolicy, ConditionedModel
from oddsmith.model.nodes import Node
from oddsmith.model.quantities import proportion
from oddsmith.model.result import Averaging

DEFAULT_PRIOR = "cautious"
MARKET_WEIGHT = 100.0  # imagined cases


@dataclass(frozen=True, slots=True)
class Belief:
    """The chance of winning a round.

    Where `rests_on` names nodes or parameters, the chance is uncertain with them. Its mean is
    enough for one round, and more take a Mixture.
    """

    chance: Chance
    prior: Beta | None = None
    record: tuple[float, float] | None = None  # successes and failures
    rests_on: tuple[str, ...] = ()
    event: str | None = None
    settled: str | None = None  # why the result is known, if it is
    evidence: dict[str, str] = field(default_factory=dict)
    do: dict[str, str] = field(default_factory=dict)
    had: dict[str, str] = field(default_factory=dict)
    under_policy: AssumedPolicy | None = None
    unknowns: Averaging | None = None


def from_record(seen: object, prior: object, wager: Wager) -> Belief:
    record = (0, 0) if seen is None else read_record(seen)
    before = read_prior(DEFAULT_PRIOR if prior is None else prior, wager_priors(wager))
    return Belief(before.updated(*record), before, record)


def from_probability(probability: object) -> Belief:
    chance = proportion(probability, "the probability")
    return Belief(Known(chance, 1 - chance))


def from_tally(
    counts: Mapping[str, int], prior: object, offers: Sequence[Offer]
) -> tuple[dict[str, float], dict[str, float]]:
    """Each of some exclusive outcomes' posterior mean, and its weight in the prior."""
    break_evens = {offer.name: 1 / (1 + offer.net_profit) for offer in offers}
    named = book_priors(np.array([break_evens.get(name, np.nan) for name in counts]))
    weights = read_weights(DEFAULT_PRIOR if prior is None else prior, list(counts), named)
    total = sum(counts.values()) + sum(weights)
    chances = {name: (count + w) / total for (name, count), w in zip(counts.items(), weights)}
    return chances, dict(zip(counts, weights))


def from_model(situation: ConditionedModel, event: str, chance: float, complement: float) -> Belief:
    """`event` is a deterministic yes/no node, with this posterior.

    Any decisions must be solved, so that their arcs are what their policies look at.
    """
    model = situation.model
    belief = Belief(
        Known(chance, complement),
        rests_on=counted_sources(situation, [event]),
        unknowns=situation.averaging,
        evidence=dict((situation.twin or situation).evidence),
        do=dict((situation.twin or situation).do),
        had=dict(situation.twin.had) if situation.twin else {},
        under_policy=situation.policy_behind([event]),
    )
    node, *others = model.parents_of(event)
    cpd = model.counted.get(node.name) if belief.rests_on and not others else None
    if situation.averaging:
        return _with_unknown_beta(belief, situation, event)
    if cpd is None or (row := _only_row(situation, node, cpd)) is None:
        return belief
    if row in cpd.certain:  # it names a state, and takes no prior
        return replace(belief, rests_on=())
    inside = model.table(event)[:, 0] > 0

    def split(numbers: Floats) -> tuple[float, float]:
        return float(numbers[inside].sum()), float(numbers[~inside].sum())

    prior, record = Beta(*split(cpd.prior.values[0])), split(cpd.rows.values[row])
    proper = prior if prior.alpha and prior.beta else None
    return replace(belief, chance=prior.updated(*record), prior=proper, record=record, rests_on=())


def _with_unknown_beta(belief: Belief, situation: ConditionedModel, event: str) -> Belief:
    """Where the event's chance is a Beta itself, whose findings were all absorbed."""
    hidden, model = situation.unknowns, situation.model
    node, *others = model.parents_of(event)
    if not hidden or others or node.name in situation.evidence or situation.twin:
        return belief
    survey, inside = hidden.survey, model.table(event)[:, 0] > 0
    use = next((use for use, names in survey.uses.items() if node.name in names), None)
    if not use:
        return belief
    known = {f.node: f.state for f in situation.findings} | dict(situation.interventions)
    setting: Any = tuple(map(known.get, survey.model.parents[node.name]))
    if None in setting or inside.tolist() not in ([True, False], [False, True]):
        return belief
    above = survey.model.ancestors(situation.evidence)
    if any(not above.isdisjoint(names) for names in survey.uses.values()):
        return belief
    tallies = use.tallies((*setting, int(inside.argmax()))) or {}
    if [sum(tally) for tally in tallies.values()] != [1]:
        return belief
    ((key, (success, _)),) = tallies.items()
    laws: Any = use.unknowns[key].beta, survey.unknowns[key].beta
    (a, b), (wins, losses) = (law[:2] if success else law[1::-1] for law in laws)
    chance, record = Beta(wins, losses), (wins - a, losses - b)
    if not isclose(chance.mean, belief.chance.mean):  # a multiple of it tallies the same
        return belief
    return replace(belief, chance=chance, prior=Beta(a, b), record=record, rests_on=())


def _only_row(situation: ConditionedModel, node: Node, cpd: DirichletTable) -> int | None:
    """The row of counts that alone gives the node's posterior, if one does."""
    model, observed = situation.model, {finding.node for finding in situation.findings}
    forced = situation.interventions
    told_of = model.ancestors(observed, cut=forced).difference(forced)
    if cpd.expected or node.name in told_of:
        return None
    fixed = {f.node: f.state for f in situation.findings if f.state is not None}
    fixed |= forced
    used = np.unique(
        cpd.rows.serving[tuple(fixed.get(parent, slice(None)) for parent in node.parents)]
    )
    return int(used[0]) if len(used) == 1 else None


def counted_sources(situation: ConditionedModel, nodes: Sequence[str]) -> tuple[str, ...]:
    """The uncertain parameters, and fitted tables, that can move the posterior of `nodes`."""
    if situation.plugged_in:
        return ()
    tables, model = reach_of(situation, nodes).tables, situation.unlowered
    estimated = tables & {*model.counted, *model.guessed}
    counted = (model.table_name(name) for name in model.chance if name in estimated)
    used = (name for name in model.uncertain if not tables.isdisjoint(model.users_of(name)))
    return tuple(dict.fromkeys([*used, *counted]))


def wager_priors(wager: Wager) -> dict[str, Beta]:
    """`cautious` is worth two cases, and its mean is the lesser of 1/2 and break-even."""
    against = wager.win / (wager.win + wager.lose)
    return {
        DEFAULT_PRIOR: Beta(2 * min(wager.break_even, 0.5), 2 * max(against, 0.5)),
        "market": Beta(MARKET_WEIGHT * wager.break_even, MARKET_WEIGHT * against),
    }


def book_priors(break_evens: Floats) -> dict[str, list[float]]:
    """The same for exclusive outcomes, as Dirichlet weights. An outcome with no odds is NaN."""
    unpriced = np.isnan(break_evens)
    market = np.nan_to_num(break_evens)
    if unpriced.any():
        # Odds that imply 100% without them say nothing of these, so each is as the longest shot.
        left = (1 - market.sum()) / unpriced.sum()
        market[unpriced] = left if left > 0 else market[~unpriced].min()
    cautious = _most_even(np.where(unpriced, 1.0, break_evens))
    return {
        DEFAULT_PRIOR: (len(market) * cautious).tolist(),
        "market": (MARKET_WEIGHT * market / market.sum()).tolist(),
    }


def _most_even(caps: Floats) -> Floats:
    """Water-filling: the most even distribution under the caps, or else in proportion to them."""
    rising = np.sort(caps)
    levels = (1 - (np.cumsum(rising) - rising)) / np.arange(len(caps), 0, -1)
    filled: Floats = np.minimum(caps, levels.max())
    return filled / float(filled.sum())
