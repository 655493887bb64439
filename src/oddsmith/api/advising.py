"""Advice on a situation whose model may have unknowns."""

from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

from oddsmith.decision.advice import Advice, advise
from oddsmith.decision.collapsing import Collapsed, collapsed
from oddsmith.decision.influence_diagram import InfluenceDiagram, with_decisions_fixed
from oddsmith.decision.risk_profile import is_too_much
from oddsmith.decision.solution import Solution
from oddsmith.decision.utility import Attitude
from oddsmith.model.evidence import ConditionedModel
from oddsmith.model.result import Figures


class Advised(NamedTuple):
    problem: InfluenceDiagram
    solution: Solution
    advice: Advice


def advised(
    situation: ConditionedModel, attitude: Attitude, limit: int, condensing: bool
) -> Advised:
    """The risk profile is the dearest part, so it waits until the points are fine enough."""

    def solved(problem: InfluenceDiagram, profiled: bool = False) -> Advised:
        solution = problem.solved(attitude, limit, condensing)
        return Advised(problem, solution, advise(problem, solution, profiled))

    def problem_of(situation: ConditionedModel) -> InfluenceDiagram:
        return InfluenceDiagram(with_decisions_fixed(situation, limit))

    def ask(situation: ConditionedModel) -> Advised:
        return solved(collapsed(problem_of(situation), attitude, limit))

    def among(found: Advised, draws: slice) -> Advised | None:
        return solved(found.problem.among(draws)) if isinstance(found.problem, Collapsed) else None

    if situation.hidden:
        from oddsmith.inference.unknowns.averaging import converged

        situation, found = converged(situation, ask, _figures, limit, among)
        whole = found.problem.whole
        settings = sum(prod(payoff.values.shape) for _, payoff in whole.terms)
        if not is_too_much(len(whole.terms), settings):
            found = found._replace(advice=solved(whole, profiled=True).advice)
    else:
        found = solved(problem_of(situation), profiled=True)
    if situation.model.binned:
        from oddsmith.decision.unbounded import with_open_ends

        found = found._replace(advice=with_open_ends(found.advice, situation, found.solution))
    return found._replace(advice=replace(found.advice, unknowns=situation.averaging))


def check_tails(situation: ConditionedModel, attitude: Attitude, limit: int) -> None:
    """Refuse what the advice itself would, where an attitude to risk looks past the bins."""
    if situation.model.binned and attitude.risk_tolerance:
        advised(situation, attitude, limit, condensing=True)


def _figures(found: Advised) -> Figures:
    advice = found.advice
    options = {option.option: option.certainty_equivalent for option in advice.options}
    figures: dict[str, Any] = {"expected_utility": advice.expected_utility, "options": options}
    if advice.outcomes:
        figures["outcomes"] = {option.option: option.outcomes for option in advice.options}
    return figures | ({} if advice.margin is None else {"margin": advice.margin})
