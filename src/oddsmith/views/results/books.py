"""The verdict on several bets, with each one's stake; and a market's own probabilities."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import expm1, isclose
from typing import TYPE_CHECKING

from oddsmith.model.names import listed
from oddsmith.views.document import Block, Cell, Grid, Paragraph, Span
from oddsmith.views.results.bets import (
    STYLES,
    change,
    decimal_odds,
    describe_rounds,
    kelly_grid,
    kelly_line,
    share_name,
    supposition,
)
from oddsmith.views.wording import amount, circumstances, describe_notes, level, percent, unsure

if TYPE_CHECKING:
    from oddsmith.betting.book import Book, Runner
    from oddsmith.betting.market import Market

_ASSUMPTIONS = {
    "exclusive": "This takes the outcomes as exclusive: at most one can win.",
    "independent": "This takes the bets as independent: any may win, and none bears on another.",
    "model": "The model says how these bets overlap.",
}
_LONGEST_LIST = 45  # characters of names in a verdict
_CANNOT_LOSE = ", so backing every outcome cannot lose"
_NEARLY_ALL = 0.9  # of the bankroll


def describe_book(book: Book) -> Iterator[Block]:
    yield Paragraph(Span(_verdict(book), STYLES[book.choice]))
    yield from circumstances(book.evidence, book.do, book.under_policy)
    yield from map(Paragraph, supposition(book.had))
    yield _grid(book)
    if remarks := " ".join(filter(None, _remarks(book))):
        yield Paragraph(remarks)
    if book.kelly_fraction:
        yield Paragraph(*_risk(book), *_alone(book))
        if book.bankroll:
            yield kelly_grid(book.kelly)
    if book.run and book.kelly_fraction:
        played = book.kelly[0]
        link = "each a fresh case of the model" if book.assumed == "model" else "independent"
        link = f"that are {link}, at these same stakes"
        link += "" if book.bankroll else ", in bankrolls"
        yield from describe_rounds(book.run, book.ruin, link, played.stake or 0.0)
    yield from describe_notes(book.notes, 0)


def _verdict(book: Book) -> str:
    if book.choice != "take":
        what = "outcome" if book.assumed == "exclusive" else "bet"
        charged = ", after commission" * any(runner.commission for runner in book.outcomes)
        return f"{book.choice.capitalize()}: no {what} pays more than its fair odds{charged}"
    names = [runner.outcome for runner in book.outcomes if runner.kelly_fraction]
    backed, count = ", ".join(names), len(book.outcomes)
    if len(backed) > _LONGEST_LIST and names[1:]:
        backed = f"{len(names)} of the {count} bets" if len(names) < count else f"all {count} bets"
    played = book.kelly[0]
    mean = played.share * book.expected_value
    gain = amount(mean, signed=True) if book.bankroll else change(mean)
    backed += "" if played.share == 1 else f" at {share_name(played)} Kelly"
    return f"Back {backed}: {gain} a round, with {percent(played.fraction)} of the bankroll"


def _grid(book: Book) -> Grid:
    runners = book.outcomes
    columns: dict[str, Callable[[Runner], Cell]] = {
        "": lambda r: Span(r.outcome, "strong") if r.kelly_fraction else r.outcome,
        "chance": lambda r: percent(r.probability),
    }
    if any(runner.chance_void for runner in runners):
        columns["void"] = lambda r: percent(r.chance_void)
    columns |= {
        "odds": lambda r: decimal_odds(r.odds),
        "fair odds": lambda r: decimal_odds(r.fair_odds),
        "edge": lambda r: change(r.edge),
        "Kelly": lambda r: percent(r.kelly_fraction),
    }
    # The first share is the one that the user means to play.
    played, funds = book.kelly[0], book.bankroll
    if funds or played.share != 1:
        title = "stake" if played.share == 1 else f"{share_name(played)} Kelly"
        shown = amount if funds else percent
        columns[title] = lambda r: shown(r.kelly_fraction * played.share * (funds or 1))
    if any(runner.hedge for runner in runners):
        columns[" "] = lambda r: Span("hedge" * r.hedge, "faint")
    rows = [[cell(runner) for cell in columns.values()] for runner in runners]
    return Grid([title.strip() for title in columns], rows, "<" + ">" * (len(columns) - 1))


def assumption(book: Book) -> str:
    return _ASSUMPTIONS[book.assumed] if book.outcomes[1:] or book.assumed == "exclusive" else ""


def _remarks(book: Book) -> Iterator[str]:
    yield assumption(book)
    if book.prior:
        cases = ", ".join(f"{name} {amount(weight)}" for name, weight in book.prior.items())
        yield f"The prior adds these cases to the record: {cases}."
    if book.rests_on:
        yield f"The chances are means over the uncertain numbers of {listed(book.rests_on)}."
    for void in dict.fromkeys(runner.void for runner in book.outcomes if runner.void):
        names = [runner.outcome for runner in book.outcomes if runner.void == void]
        yield f"The stake on {listed(names)} comes back if `{void}`."
    rates = sorted({runner.commission for runner in book.outcomes})
    if rates[-1]:
        span = level(rates[-1]) if len(rates) == 1 else f"{level(rates[0])} to {level(rates[-1])}"
        yield f"Edges and stakes are after {span} commission on each bet's winnings."
    if book.overround is not None:
        sure_thing = book.overround < 0 and not rates[-1]
        yield f"The bookmaker's margin is {change(book.overround)}{_CANNOT_LOSE * sure_thing}."
    if any(runner.hedge for runner in book.outcomes):
        yield "A hedge has no edge, but lets the others carry more."
    if passed := [r.outcome for r in book.outcomes if r.edge > 0 and not r.kelly_fraction]:
        yield f"Despite an edge, money on {listed(passed)} does better in the other bets."
    if book.kelly_fraction and not book.bankroll:
        yield f"In all: {kelly_line(book.kelly)}."


def _risk(book: Book) -> Iterator[str | Span]:
    risk, funds, played = book.risk, book.bankroll, book.kelly[0]
    least = played.share * risk.worst_case
    loss = (unsure if risk.worst_case < 0 else percent)(risk.chance_of_loss)
    yield f"At {share_name(played)} Kelly, the chance of a loss is "
    yield Span(loss, "strong")
    worst = amount(least, signed=True) if funds else f"{change(least)} of the bankroll"
    if (lost := -least / (funds or 1)) < _NEARLY_ALL:
        yield f", and the worst case is {worst}. "
        return
    yield ", and "
    yield Span(f"the worst case leaves only {percent(1 - lost)} of the bankroll", "warning")
    yield ": half Kelly always keeps half. "


def _alone(book: Book) -> Iterator[str]:
    """What it would cost to stake each bet as if it were the only one."""
    alone, best = book.alone, change(expm1(book.log_growth))
    growth = "Growth" if book.kelly[0].share == 1 else "At full Kelly, growth"
    if all(isclose(r.kelly_alone, r.kelly_fraction, rel_tol=1e-6) for r in book.outcomes):
        yield f"{growth} is {best} a round."
        return
    share = percent(alone.fraction) if alone.fraction < 1 else f"{alone.fraction:.0%}"
    yield f"{growth} is {best} a round. Staking each bet as if it were alone would take {share}"
    if alone.growth == -1:
        yield " of the bankroll, and could lose all of it."
    else:
        yield f" of the bankroll, for a growth of {change(alone.growth)}."


def describe_market(market: Market) -> Iterator[Block]:
    margin = f"The bookmaker's margin is {change(market.overround)}"
    yield Paragraph(Span(margin + _CANNOT_LOSE * (market.overround < 0), "strong"))
    rows = [
        (name, decimal_odds(odds), *(percent(p[name]) for p in market.implied.values()))
        for name, odds in market.odds.items()
    ]
    header = ("", "odds", *map(method_name, market.implied))
    yield Grid(header, rows, "<" + ">" * (len(header) - 1))
    yield Paragraph(
        "These are the market's own probabilities, with the margin taken out. Proportional takes "
        "it evenly, and the rest take more from long shots, as bookmakers tend to. ",
        Span("For stakes, give your own with --probability.", on_page=""),
    )
    yield from describe_notes(market.notes, 0)


def method_name(method: str) -> str:
    return method.replace("shin", "Shin")
