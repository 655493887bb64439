"""Whether to take a bet, and how much to stake."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, Unpack, cast

import numpy as np

from oddsmith import limits
from oddsmith.api.arguments import Size, flag, memory_bytes, rereadable, with_policy
from oddsmith.api.books import (
    KELLY_SHARES,
    BetQuestion,
    Placed,
    book_on_events,
    book_on_states,
    refuse_with,
    stated_book,
)
from oddsmith.api.labels import with_labels
from oddsmith.betting import belief as beliefs
from oddsmith.betting import bet as verdict
from oddsmith.betting import book as books
from oddsmith.betting.belief import Belief
from oddsmith.betting.bet import Bet
from oddsmith.betting.beta_binomial import Beta
from oddsmith.betting.book import Book, Relation
from oddsmith.betting.market import Market
from oddsmith.betting.mixture import Mixture
from oddsmith.betting.odds import Odds, Offer, Prospect, Wager, read_commission
from oddsmith.betting.records import is_named
from oddsmith.decision.utility import Attitude
from oddsmith.errors import ArgumentError, TooLarge
from oddsmith.model.assignments import find_scenario, parameter_values
from oddsmith.model.evidence import Assignments, ConditionedModel, Given
from oddsmith.model.model import Model, checked_model
from oddsmith.model.names import as_name, has_items, listed, several
from oddsmith.model.quantities import Amount, Amounts, Count, positive, proportion, whole
from oddsmith.model.result import Figures

_LEVEL = 0.95


@with_labels
def bet(
    win: Amount | None = None,
    lose: Amount | None = None,
    *,
    odds: Amounts | Fraction | Odds | None = None,
    stake: Amount | None = None,
    seen: Amounts | None = None,
    prior: Amounts | Beta | None = None,
    probability: Amounts | None = None,
    exclusive: bool = False,
    independent: bool = False,
    model: Model | None = None,
    on: Assignments = None,
    bets: Any = None,
    void: Amount | None = None,
    commission: Amount | None = None,
    evidence: Assignments = None,
    rounds: Count | None = None,
    bankroll: Amount | None = None,
    risk_tolerance: Amount | None = None,
    kelly: Amount | Sequence[Amount] = (),
    watch: Count | Sequence[Count] = (),
    level: Amount = _LEVEL,
    memory_limit: Size = None,
    **given: Unpack[Given],
) -> Bet | Book | Market:
    """The verdict on a bet, with its expected value, break-even probability and Kelly stake.

    The terms are `win` and `lose`, or `odds` and a `stake`. The belief is a record, `seen=(9, 10)`,
    with a Beta `prior`; or a `probability`; or the event `on` in a `model`, under evidence.

    Several bets return a Book, with their joint Kelly stakes. They are events with their odds,
    `on=["result=home@2.2", "over=yes@2.1"]`; or a slip, `bets`, as a file or a frame; or odds by
    outcome, {"home": 2.1, "away": "5/2"}. Say whether those are `exclusive` or `independent` unless
    they are plainly one market. With no belief, they return the Market's own probabilities.
    `void` returns the stakes, and `commission` is the share of winnings that is charged.

    Raises ArgumentError for a number that makes no sense, for an event that is already settled,
    and for `rounds` of several bets whose chances are uncertain.
    """
    if unknown := given.keys() - Given.__annotations__.keys():
        raise ArgumentError(f"`bet` has no argument `{min(unknown)}`")
    if model is None and not all(map(_is_blank, [on, evidence, *given.values()])):
        raise ArgumentError("`on`, evidence, parameters and scenarios need a `model`")
    odds = None if _is_blank(odds) else odds
    if model is not None:
        evidence, given = rereadable(e=evidence)["e"], cast(Given, rereadable(**given))
        model, given = _with_parameters(checked_model(model), given)
    question = BetQuestion(
        model=model,
        evidence=evidence,
        given=given,
        limit=memory_bytes(memory_limit),
        funds=None if bankroll is None else positive(bankroll, "the bankroll"),
        shares=[proportion(share, "a share of the Kelly stake") for share in several(kelly)],
        rounds=rounds,
        void=None if void is None else as_name(void),
        commission=read_commission(commission),
    )
    placed = _placed(question.model, on, bets)
    _check_sources(seen, prior, probability, model, bets, is_named(odds))
    watched = [whole(count, "the trials to watch", 1, limits.ROUNDS) for count in several(watch)]
    relation = _relation(exclusive, independent, is_named(odds) or bets is not None, model, seen)
    if bets is not None or any(each.odds for each in placed):
        refuse_with("odds on a slip or after `@`", odds=odds, win=win, lose=lose)
    for_one = {"win": win, "lose": lose, "stake": stake, "risk_tolerance": risk_tolerance}
    level = proportion(level, "the level", ends=False)
    for_one["level"] = None if level == _LEVEL else level

    if bets is not None or is_named(odds) or placed[1:]:
        refuse_with("several bets, whose stakes are worked out", **for_one, watch=watched or None)
        slip = None if bets is None else question.slip(bets)
        if slip and question.model:
            refuse_with("events, as the model says how they overlap", exclusive=relation)
        if question.model is None:
            return stated_book(question, slip, odds, probability, seen, prior, relation)
        if is_named(odds):
            return book_on_states(question, question.model, placed, odds)
        return book_on_events(question, question.model, placed, slip)

    price = placed[0].odds if placed and placed[0].odds else _only(odds)
    if is_named(seen) or is_named(probability):
        raise ArgumentError("the belief names outcomes, so give odds by outcome, as in home=2.1")
    if placed and price is None and win is None and lose is None:
        remedy = "give `win` and `lose`, or put odds after the event, as in `--on result=home@2.2`"
        raise ArgumentError("the bet has no odds", help=remedy)
    wager = Wager.read(win, lose, price, stake)
    if question.void or (placed and placed[0].void):
        what = "a bet that can be void, whose stake is worked out from its `odds` and a `bankroll`"
        refuse_with(what, **for_one, seen=seen, prior=prior, watch=watched or None)
        if question.model:
            return book_on_events(question, question.model, [replace(placed[0], odds=price)], None)
        chances = {"the bet": proportion(probability, "the probability")}
        return question.book(books.independent([question.offer("the bet", price)], chances))

    charged = Wager(wager.win * (1 - question.commission), wager.lose)
    prospect = Prospect(charged, Attitude.read(risk_tolerance).risk_tolerance)
    if question.model:
        belief = _model_belief(question, question.model, placed[0].event, watched)
    elif probability is None:
        belief = beliefs.from_record(seen, prior, charged)
    else:
        belief = beliefs.from_probability(probability)
    offer = Offer(belief.event or "the bet", wager.win / wager.lose, question.commission)
    return _one_bet(question, offer, prospect, belief, watched, level)


def _one_bet(
    question: BetQuestion,
    offer: Offer,
    prospect: Prospect,
    belief: Belief,
    watched: list[int],
    level: float,
) -> Bet:
    funds, shares = question.funds, question.shares or KELLY_SHARES
    result = verdict.appraise(offer, prospect, belief, shares, level, funds)
    result = verdict.with_doubt(result, prospect, belief, watched)
    if funds is not None:
        result = verdict.with_bankroll(result, prospect, belief, funds)
    if question.rounds is None:
        return result
    what, most = ("the rounds", limits.ROUNDS)
    if funds is not None:
        what, most = ("with a bankroll, the rounds", limits.BANKROLL_ROUNDS)
    return verdict.with_rounds(result, prospect, belief, whole(question.rounds, what, 1, most))


def _model_belief(
    question: BetQuestion, model: Model, written: object, watched: list[int]
) -> Belief:
    from oddsmith.betting.events import parse_event, with_events
    from oddsmith.betting.tickets import why_settled
    from oddsmith.inference.marginals import exact

    event = parse_event(model, written)
    situation = question.believed(model := with_events(model, [event]), [event.node])
    chances = exact(situation, (event.node,), memory_limit=question.limit).posteriors[event.node]
    settled = None
    if not all(chances.values()):
        settled = why_settled(situation, event, bool(chances["yes"]), question.limit)
    belief = beliefs.from_model(situation, event.node, chances["yes"], chances["no"])
    belief = replace(belief, event=event.text, settled=settled)
    rounds = (
        1 if question.rounds is None else whole(question.rounds, "the rounds", 1, limits.ROUNDS)
    )
    if belief.rests_on and (rounds > 1 or watched):
        from oddsmith.inference.d_separation import reach_of
        from oddsmith.inference.unknowns.draws import refuse_guesses

        refuse_guesses(situation, reach_of(situation, [event.node]).tables)
        return _over_rounds(question, model, event.node, belief, rounds, watched)
    return belief


def _over_rounds(
    question: BetQuestion, model: Model, event: str, belief: Belief, rounds: int, watched: list[int]
) -> Belief:
    """Each round is a fresh case with the same findings, and all share what is uncertain."""
    from oddsmith.inference.marginals import exact
    from oddsmith.inference.unknowns.averaging import converged

    if (depth := max(rounds - 1, *watched or verdict.WATCHED) + 1) > limits.BOOK_ROUNDS:
        message = (
            f"rounds that share {listed(belief.rests_on)} are limited to {limits.BOOK_ROUNDS:,}"
        )
        raise TooLarge(message, help="play or watch fewer, or take the means with --plug-in")

    def ask(plain: ConditionedModel) -> Mixture:
        scope = (event, *plain.hidden)
        found = exact(with_policy(plain, question.limit), (), (scope,), question.limit)
        joint = found.joints[scope].reshape(2, -1)
        return Mixture(joint, depth, belief.chance.mean, belief.chance.complement)

    def figures(chance: Mixture) -> Figures:
        most, wins = np.exp(chance.log_predictive(depth)).cumsum(), range(0, depth, depth // 10 + 1)
        return {f"chance of wins in {depth}": {f"up to {k}": float(most[k]) for k in wins}}

    lowered, chance = converged(
        question.lowered(model, [event], True), ask, figures, question.limit
    )
    return replace(belief, chance=chance, unknowns=lowered.averaging)


def _with_parameters(model: Model, given: Given) -> tuple[Model, Given]:
    """They are set before the events are read, since they can change a model's nodes and states."""
    scenario = given.get("scenario")
    inherited = None if scenario is None else find_scenario(model, scenario).params
    values = parameter_values(model, inherited) | parameter_values(model, given.get("params"))
    return (model.with_params(values), {**given, "params": values}) if values else (model, given)


def _placed(model: Model | None, on: Assignments, bets: object) -> list[Placed]:
    if model is None:
        return []
    from oddsmith.betting.events import is_plain

    def read(written: object) -> Placed:
        if not isinstance(written, str) or "@" not in written or is_plain(model, written):
            return Placed(written)
        event, _, terms = written.rpartition("@")
        odds, *void = re.split(r"(?i)[\s,;]+void\s+(?:if\s+)?", terms.strip(), maxsplit=1)
        if not (event.strip() and odds):
            raise ArgumentError(f"cannot read the bet `{written}`", help="write it as EVENT@ODDS")
        return Placed(event.strip(), odds, *void)

    placed = [read(each) for each in ([on] if has_items(on) else several(on))]
    if not placed and bets is None:
        raise ArgumentError("say what the bet is on: give `on` as node=state")
    return placed


def _is_blank(argument: object) -> bool:
    return (
        argument is None
        or argument is False
        or (isinstance(argument, list | tuple | dict) and not argument)
    )


def _check_sources(
    seen: object, prior: object, probability: object, model: object, bets: object, named: bool
) -> None:
    if bets is not None:
        refuse_with("a slip", seen=seen, prior=prior, probability=probability)
    count = sum(s is not None for s in (prior if seen is None else seen, probability, model))
    if count > 1 or not (count or named or bets is not None):
        choices = "`seen` (with any `prior`), `probability`, or `model` with `on`"
        raise ArgumentError(f"give exactly one belief: {choices}")


def _relation(
    exclusive: object, independent: object, named: bool, model: object, seen: object
) -> Relation | None:
    exclusive, independent = flag(exclusive, "exclusive"), flag(independent, "independent")
    if not (exclusive or independent):
        return None
    if exclusive and independent:
        raise ArgumentError("say `exclusive` or `independent`, not both")
    relation: Relation = "exclusive" if exclusive else "independent"
    if not named:
        raise ArgumentError(f"`{relation}` needs odds by outcome, as in home=2.2,away=3.6")
    if independent and (model is not None or seen is not None):
        raise ArgumentError(
            "`independent` needs a `probability` for each bet: "
            "a record or a model says by itself how they bear on each other"
        )
    return relation


def _only(odds: object) -> object:
    """The command line passes a list, since its option can be repeated for several outcomes."""
    prices = several(odds)
    if len(prices) > 1:
        raise ArgumentError("several odds need their outcomes' names, as in home=2.1")
    return prices[0] if prices else None
