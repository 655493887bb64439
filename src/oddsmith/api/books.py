"""Several bets at once: from what the user wrote to a Book, or to the Market's own view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from oddsmith import limits
from oddsmith.api.arguments import about, conditioned, with_policy
from oddsmith.api.unknowns import fine_enough
from oddsmith.betting import belief as beliefs
from oddsmith.betting import book as books
from oddsmith.betting.book import Book, Position, Relation
from oddsmith.betting.market import Market, market_of, overround
from oddsmith.betting.odds import TIE, Offer, read_odds
from oddsmith.betting.records import by_outcome, is_named, read_counts, read_named
from oddsmith.errors import ArgumentError, TooLarge
from oddsmith.model.assignments import with_states
from oddsmith.model.evidence import Assignments, ConditionedModel, Given
from oddsmith.model.model import Model
from oddsmith.model.names import Names, listed
from oddsmith.model.quantities import Count, proportion, whole

if TYPE_CHECKING:
    from oddsmith.betting.slip import Slip

KELLY_SHARES = (1.0, 0.5, 0.25)


@dataclass(frozen=True, slots=True)
class Placed:
    """A bet as it was written: `EVENT`, `EVENT@ODDS` or `EVENT@ODDS void EVENT`."""

    event: Any
    odds: Any = None
    void: str | None = None


@dataclass(frozen=True, slots=True)
class BetQuestion:
    """The arguments that every form of bet shares."""

    model: Model | None
    evidence: Assignments
    given: Given
    limit: int
    funds: float | None
    shares: list[float]
    rounds: Count | None
    void: str | None
    commission: float

    def lowered(self, model: Model, nodes: list[str], rounds: bool = False) -> ConditionedModel:
        question = about(nodes, "posteriors", "kept")._replace(rounds=rounds)
        return conditioned(model, self.evidence, question, self.limit, **self.given)

    def believed(self, model: Model, nodes: list[str]) -> ConditionedModel:
        from oddsmith.betting.events import require_unmeasured

        plain = fine_enough(self.lowered(model, nodes), self.limit, nodes)
        require_unmeasured(situation := with_policy(plain, self.limit))
        return situation

    def offer(self, name: str, odds: object) -> Offer:
        return Offer(name, read_odds(odds), self.commission, self.void)

    def offers(self, odds: object, outcomes: Sequence[str]) -> list[Offer]:
        prices = by_outcome(odds, outcomes, "the odds", "the belief")
        _check_count(len(prices))
        return [self.offer(name, price) for name, price in prices.items()]

    def slip(self, source: object) -> "Slip":
        from oddsmith.betting.slip import Slip

        return Slip(source, self.model, self.void, self.commission)

    def book(self, position: Position, unknown: str | None = None) -> Book:
        """`unknown` says what the chances rest on, if they are uncertain."""
        rounds = None
        if self.rounds is not None:
            rounds = whole(self.rounds, "for these bets, the rounds", 1, limits.BOOK_ROUNDS)
        if unknown and rounds and rounds > 1:
            raise ArgumentError(
                f"the chances rest on {unknown}, so the rounds are not independent",
                help="leave out `rounds`, ask about one bet, or use a model's means with --plug-in",
            )
        return books.appraise_book(position, self.funds, self.shares or KELLY_SHARES, rounds)

    def book_in(self, situation: ConditionedModel, nodes: list[str], position: Position) -> Book:
        counted = beliefs.counted_sources(situation, nodes)
        return replace(
            self.book(position, f"the uncertain numbers of {listed(counted)}" if counted else None),
            evidence=dict((situation.twin or situation).evidence),
            do=dict((situation.twin or situation).do),
            had=dict(situation.twin.had) if situation.twin else {},
            under_policy=situation.policy_behind(nodes),
            rests_on=counted,
            unknowns=situation.averaging,
        )


def stated_book(
    question: BetQuestion,
    slip: "Slip | None",
    odds: object,
    probability: object,
    seen: object,
    prior: object,
    relation: Relation | None,
) -> Book | Market:
    """Bets with no model: their chances are given, or come from a record, or are the market's."""
    weights, chances = None, None
    if slip:
        offers = slip.offers()
        if "probability" in slip.columns:
            chances, relation = slip.chances(), relation or "independent"
    elif seen is None and probability is None and prior is None:
        offers = question.offers(odds, list(read_named(odds, "the odds")))
    elif not is_named(seen if probability is None else probability):
        remedy = "name the outcomes in `probability` or `seen` too, as in home=50%,away=30%"
        raise ArgumentError(f"the odds are for several outcomes: {remedy}")
    elif probability is None:
        counts = read_counts(seen, prior)
        offers = question.offers(odds, list(counts))
        chances, weights = beliefs.from_tally(counts, prior, offers)
    else:
        named = read_named(probability, "the probabilities")
        chances = {name: proportion(p, f"the probability of `{name}`") for name, p in named.items()}
        offers = question.offers(odds, list(chances))
    notes = slip.notes if slip else ()
    if chances is None:
        return replace(_market(question, offers, relation), notes=notes)
    if relation is None:
        _require_one_market(offers)
    if relation == "independent":
        position = books.independent(offers, chances)
    else:
        position = books.exclusive(_void_among(offers, list(chances)), chances)
    book = question.book(position, "a record" if weights else None)
    return replace(book, prior=weights, notes=notes)


def _market(question: BetQuestion, offers: list[Offer], relation: Relation | None) -> Market:
    refuse_with(
        "odds alone: give a `probability` for each outcome",
        bankroll=question.funds,
        rounds=question.rounds,
        kelly=question.shares or None,
        void=next((offer.void for offer in offers if offer.void), None),
        commission=max(offer.commission for offer in offers) or None,
        independent=relation == "independent" or None,
    )
    return market_of({offer.name: offer.profit for offer in offers}, relation == "exclusive")


def _void_among(offers: list[Offer], outcomes: list[str]) -> list[Offer]:
    """The offers, with the exact name of any outcome that makes them void."""
    names = Names(outcomes)
    return [
        replace(o, void=outcomes[names.find(o.void, "the belief", "outcome")]) if o.void else o
        for o in offers
    ]


def _require_one_market(offers: list[Offer]) -> None:
    """A bookmaker's odds on one whole market imply 100% or more. Others may be able to both win."""
    profits = {offer.name: offer.profit for offer in offers}
    if offers[1:] and (margin := overround(profits)) < -TIE:
        raise ArgumentError(
            f"the odds on {listed(profits)} imply chances that sum to {100 * (1 + margin):.6g}%, "
            "so they are not plainly one market, and the stakes depend on whether two can win",
            help="say `--exclusive` if at most one can win, or `--independent` if they have no "
            "bearing on each other (in Python, `exclusive=True` or `independent=True`)",
        )


def book_on_states(question: BetQuestion, model: Model, placed: list[Placed], odds: object) -> Book:
    from oddsmith.inference.marginals import exact

    if placed[1:]:
        raise ArgumentError("odds by outcome are for the states of one node: give `on` once")
    name = with_states(model.node(placed[0].event)).name
    situation = question.believed(model, [name])
    chances = exact(situation, (name,), memory_limit=question.limit).posteriors[name]
    sure = [] if sum(map(bool, chances.values())) > 1 else [max(chances, key=chances.__getitem__)]
    if name in situation.settled:
        raise ArgumentError(f"the bets on `{name}` are already settled: it is `{sure[0]}`")
    offers = _void_among(question.offers(odds, list(chances)), list(chances))
    book = question.book_in(situation, [name], books.exclusive(offers, chances))
    return replace(
        book, node=name, notes=tuple(f"`{name}` is certain to be `{state}`" for state in sure)
    )


def book_on_events(
    question: BetQuestion, model: Model, placed: list[Placed], slip: "Slip | None"
) -> Book:
    from oddsmith.betting.events import parse_event, with_events
    from oddsmith.betting.tickets import Ticket, gambles_of

    tickets = slip.tickets(model) if slip else []
    for each in placed:
        wins, void = parse_event(model, each.event), each.void or question.void
        if each.odds is None:
            remedy = "among several bets, write each as EVENT@ODDS, as in result=home@2.2"
            raise ArgumentError(f"the bet on `{wins.text}` has no odds", help=remedy)
        name = each.event.strip() if isinstance(each.event, str) else wins.text
        offer = replace(question.offer(name, each.odds), void=void)
        tickets.append(Ticket(offer, wins, parse_event(model, void) if void else None))
    _check_count(len(tickets))
    events = [event for ticket in tickets for event in ticket.events]
    try:
        lowered = with_events(model, events)
    except ArgumentError:
        if slip:
            slip.blame(model)
        raise
    nodes = [event.node for event in events]
    situation = question.believed(lowered, nodes)
    gambles, remarks = gambles_of(situation, tickets, question.limit)
    position = Position([ticket.offer for ticket in tickets], gambles, "model")
    book = question.book_in(situation, nodes, position)
    return replace(book, notes=(*remarks, *(slip.notes if slip else ())))


def _check_count(bets: int) -> None:
    if bets > limits.BETS:
        raise TooLarge(f"there are {bets:,} bets, and the limit is {limits.BETS:,}")


def refuse_with(what: str, **arguments: object) -> None:
    if extra := [name for name, value in arguments.items() if value is not None]:
        raise ArgumentError(f"{listed(extra)} cannot go with {what}")
