"""The sections of a report on what to do."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from oddsmith.analysis.sensitivity.results import Sensitivity
from oddsmith.api.decisions import decide, next_observation
from oddsmith.api.sensitivities import sensitivity
from oddsmith.api.snapshots import Snapshot, advised_snapshot
from oddsmith.decision.advice import Advice
from oddsmith.decision.frontier import trade_of
from oddsmith.decision.utility import Attitude
from oddsmith.errors import ArgumentError, NoReliableAnswer, TooLarge
from oddsmith.model.model import Model
from oddsmith.model.names import Names
from oddsmith.views.document import Heading, Paragraph
from oddsmith.views.report.page import (
    ReportRequest,
    background,
    chart,
    html,
    if_it_fits,
    lead,
    stated,
    without_evidence,
)
from oddsmith.views.report.sections import (
    MOST_LISTED,
    assumptions,
    further_observations,
    main_assumption,
    other_numbers,
    picture,
)

_PAYOFFS = Heading("The total payoff")  # from which the advice gives its reasons


def decision_sections(question: ReportRequest, attitude: Mapping[str, Any]) -> dict[str, str]:
    """`attitude` holds the arguments that give the attitude to risk, if any."""
    model, arguments = question.model, {**question.arguments, **attitude}
    unsure = bool(question.situation.model.uncertain)
    advice = decide(model, **arguments)
    # The advice stands without its doubts.
    with suppress(ArgumentError, NoReliableAnswer, TooLarge):
        advice = decide(model, interval=True, **arguments) if unsure and advice.decision else advice
    verdict, *blocks = without_evidence(advice)
    payoffs = blocks.index(_PAYOFFS) if _PAYOFFS in blocks else len(blocks)
    shot = _shot(question, Attitude(advice.risk_tolerance, advice.bankroll))
    drawn, near = picture(shot, [advice.decision or model.decisions[0]])
    asked = "What should be done?"
    if advice.decision:
        later = ", and after it" * (advice.decision != model.decisions[-1])
        asked = f"What should be chosen for {question.labels.name(advice.decision)}{later}?"

    @cache
    def ranked() -> Sensitivity:
        # Over a cohort's unknowns, each entry of a table would take many whole answers.
        few = unsure and bool(model.blocks)
        return sensitivity(model, top=MOST_LISTED, only="params" if few else None, **arguments)

    def numbers() -> Iterator[str]:
        return other_numbers(ranked())

    def observations() -> Iterator[str]:
        return further_observations(next_observation(model, **arguments))

    def prices() -> Iterator[str]:
        if unsure and (swept := _price(question.situation.model, advice)):
            found = sensitivity(model, vary=swept, only="params", **arguments)
            yield html(*without_evidence(found))
            yield chart(replace(found, evidence={}, do={}))

    changes = [prices, numbers, observations] if advice.decision else []
    weighing = Paragraph(_weighing(bool(attitude)))
    why = html(weighing) + chart(replace(advice, evidence={}, do={})) + html(*blocks[payoffs:])
    return {
        "The question": html(*stated(question, asked)),
        "The answer": lead(verdict)
        + (main_assumption(ranked) if advice.decision else "")
        + html(*blocks[:payoffs]),
        "The picture": drawn,
        "Why": why,
        "What would change it": "".join(map(if_it_fits, changes)),
        "The assumptions": html(*background(question))
        + assumptions(question.situation.model, near),
    }


def _price(model: Model, advice: Advice) -> str | None:
    """The parameter that is the worth of the effect, if one is."""
    trade = trade_of(advice.weights)
    names = Names(model.params).candidates(model.outcomes[trade.effect].text) if trade else ()
    return names[0] if names and model.values[names[0]] else None


def _shot(question: ReportRequest, attitude: Attitude) -> Snapshot:
    """With beliefs if they fit, since all of them can take far more memory than the policy."""
    try:
        limit = question.arguments.get("memory_limit")
        return advised_snapshot(question.situation, attitude, limit)
    except TooLarge:
        return Snapshot(question.situation)


def _weighing(averse: bool) -> str:
    lottery = "Each option leads to some totals of the payoffs, each with its chance. "
    if averse:
        return lottery + "The best is the one worth the largest sure amount, once risk is counted."
    return lottery + "The best is the one with the highest mean, whatever its risk."
