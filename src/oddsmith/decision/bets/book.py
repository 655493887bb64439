"""Several exclusive outcomes at given odds, such as a race, and the Kelly split among them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from oddsmith.decision.bets.kelly import KellyStake, kelly_split, kelly_stakes
from oddsmith.decision.bets.terms import Choice, Odds, Wager, choose, read_odds
from oddsmith.decision.records import is_named, read_named, read_tally
from oddsmith.errors import ArgumentError
from oddsmith.model.binding import EXACTLY_ONE
from oddsmith.model.followed import Followed
from oddsmith.model.names import Names
from oddsmith.model.quantities import proportion
from oddsmith.model.result import Result


@dataclass(frozen=True, slots=True)
class Runner:
    """One priced outcome. `edge` is the expected profit on a stake of 1."""

    outcome: str
    probability: float
    odds: Odds | None
    fair_odds: Odds | None
    break_even: float
    edge: float
    kelly_fraction: float
    stake: float | None


@dataclass(frozen=True, slots=True)
class Book(Result):
    """The full Kelly split, taken as one bet.

    `probability` is that a backed outcome wins, and `break_even` is what their odds imply.
    `expected_value` is for the `bankroll`, or for a bankroll of 1. `overround` is how far the
    chances that all the odds imply add up past 1, and None unless every outcome is priced.
    """

    choice: Choice
    probability: float
    expected_value: float
    break_even: float
    kelly_fraction: float
    outcomes: tuple[Runner, ...]
    overround: float | None
    bankroll: float | None
    kelly: tuple[KellyStake, ...]
    evidence: dict[str, str] = field(default_factory=dict)
    do: dict[str, str] = field(default_factory=dict)
    under_policy: Followed | None = None


def stated_chances(probability: object, seen: object, prior: object) -> dict[str, float]:
    """The chance of each outcome, as given or from a record."""
    if not is_named(seen if probability is None else probability):
        remedy = "name the outcomes in `probability` or `seen` too, as in home=50%,away=30%"
        raise ArgumentError(f"the odds are for several outcomes: {remedy}")
    if probability is None:
        counts, weights = read_tally(seen, prior)
        total = sum(counts.values()) + sum(weights)
        return {name: (count + w) / total for (name, count), w in zip(counts.items(), weights)}
    named = read_named(probability, "the probabilities")
    chances = {name: proportion(p, f"the probability of `{name}`") for name, p in named.items()}
    if (total := math.fsum(chances.values())) > 1 + EXACTLY_ONE:
        raise ArgumentError(f"the probabilities sum to {total:.10g}, which is more than 1")
    return chances


def appraise_book(
    odds: object, chances: Mapping[str, float], bankroll: float | None, shares: Sequence[float]
) -> Book:
    """What `chances` leave short of 1 goes to outcomes that cannot be backed."""
    wagers = _wagers(odds, list(chances))
    priced = np.array([chances[name] for name in wagers])
    decimal = np.array([1 + wager.win for wager in wagers.values()])
    unnamed = 1 - math.fsum(chances.values())
    elsewhere = sum(p for name, p in chances.items() if name not in wagers)
    elsewhere += unnamed if unnamed > EXACTLY_ONE else 0.0
    split = kelly_split(priced, decimal, elsewhere)
    staked = min(float(split.sum()), 1.0)
    gains, likelihoods = np.append(split * decimal, 0.0) - staked, np.append(priced, elsewhere)
    runners = tuple(
        _runner(name, wager, chances[name], fraction, bankroll)
        for (name, wager), fraction in zip(wagers.items(), split.tolist())
    )
    return Book(
        choice=choose(max(runner.edge for runner in runners)),
        probability=min(float(priced[split > 0].sum()), 1.0),
        expected_value=float(gains @ likelihoods) * (bankroll or 1.0),
        break_even=float((1 / decimal[split > 0]).sum()),
        kelly_fraction=staked,
        outcomes=runners,
        overround=None if elsewhere else round(math.fsum(1 / decimal) - 1, 12),
        bankroll=bankroll,
        kelly=kelly_stakes(staked, gains, likelihoods, shares, bankroll),
    )


def _wagers(odds: object, outcomes: list[str]) -> dict[str, Wager]:
    names, wagers = Names(outcomes), {}
    for written, price in read_named(odds, "the odds").items():
        name = outcomes[names.find(written, "the belief", "outcome")]
        if name in wagers:
            raise ArgumentError(f"`{name}` comes twice in the odds")
        wagers[name] = Wager(read_odds(price), 1.0)
    return wagers


def _runner(
    name: str, wager: Wager, chance: float, fraction: float, bankroll: float | None
) -> Runner:
    return Runner(
        name,
        chance,
        Odds.of(wager.win, wager.lose),
        Odds.of(1 - chance, chance),
        wager.break_even,
        wager.value(chance, 1 - chance),
        fraction,
        None if bankroll is None else fraction * bankroll,
    )
