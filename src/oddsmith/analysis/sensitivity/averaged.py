"""Sensitivity where the answer averages over unknowns, and so is worked out anew at each value.

An uncertain parameter is taken as if it were set, from the mean of its posterior and over the
central 95% of that.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from oddsmith.analysis.hypotheses import Hypothesis, distribution
from oddsmith.analysis.sensitivity.assumptions import resting_on_unknowns
from oddsmith.analysis.sensitivity.decision import DIGITS, Recommendation
from oddsmith.analysis.sensitivity.named import NamedParameters
from oddsmith.analysis.sensitivity.one_way import DOUBTED, FEW_STEPS, Evaluate, OneWay, sweep
from oddsmith.analysis.sensitivity.parameters import Entries, with_model
from oddsmith.analysis.sensitivity.ranking import doublings
from oddsmith.analysis.sensitivity.results import Influences, Kind, Sensitivity
from oddsmith.analysis.sensitivity.shared import Sharing
from oddsmith.analysis.sensitivity.thresholds import Evaluation, VerdictRule
from oddsmith.arrays import Floats
from oddsmith.decision.collapsing import Collapsed, collapsed
from oddsmith.decision.influence_diagram import InfluenceDiagram, with_decisions_fixed
from oddsmith.decision.policy import under_best_policy
from oddsmith.decision.utility import Attitude
from oddsmith.errors import ModelError, TooLarge
from oddsmith.inference.beliefs import Spread
from oddsmith.inference.unknowns.averaging import converged
from oddsmith.inference.unknowns.parameters import belief_about
from oddsmith.inference.unknowns.placing import with_hidden_nodes
from oddsmith.model.discounting import with_scales
from oddsmith.model.evidence import Assignments, ConditionedModel, Question
from oddsmith.model.model import Model
from oddsmith.model.nodes import cpd_of
from oddsmith.model.unknowns.lowering import Hidden
from oddsmith.roots import boundary

_MOST_NUMBERS = 400  # each takes several whole answers
_OF_ANSWER = 0.01  # the scale of a payoff of 0
_PARAMETER_DIGITS = 8  # of a flip, as an amount such as 11,002.44 is shown with seven
_FAR = np.array([-1, 1]) * max(FEW_STEPS)  # times its size, from a parameter


class Judge(NamedTuple):
    """Of any lowering of the situation: its answer and verdict, and that verdict with its ties."""

    evaluate: Callable[[ConditionedModel], Evaluation]
    stated: Callable[[ConditionedModel], str]


def of_posterior(
    situation: ConditionedModel, hypothesis: Hypothesis, threshold: float | None, limit: int
) -> Judge:
    """Any decisions keep to the situation's policy, which sees no hidden node."""
    followed = situation.under_policy
    policy = [situation.model.nodes[name] for name in (followed.decisions if followed else ())]

    def posterior(situation: ConditionedModel) -> Floats:
        if policy:
            situation = replace(situation, model=situation.model.with_nodes(policy))
        return distribution(situation, hypothesis.node, limit)[0]

    rule = VerdictRule.of(hypothesis, threshold).starting_from(posterior(situation))
    return Judge(
        lambda situation: rule.evaluate(rule.totals(posterior(situation))),
        lambda situation: rule.stated(rule.totals(posterior(situation))),
    )


def of_decision(situation: ConditionedModel, attitude: Attitude, limit: int) -> Judge:
    def problem(situation: ConditionedModel) -> InfluenceDiagram:
        return InfluenceDiagram(with_decisions_fixed(situation, limit))

    now = problem(situation)
    advised = Recommendation(now, attitude, limit)

    def quick(situation: ConditionedModel) -> InfluenceDiagram:
        nonlocal now
        same_points = now.situation.unknowns is situation.unknowns
        same_nodes = all(map(is_, now.model.nodes.values(), situation.model.nodes.values()))
        if isinstance(now, Collapsed) and same_points and same_nodes:
            return now.weighed_as(situation.model)
        now = collapsed(problem(situation), attitude, limit)
        return now

    return Judge(
        lambda situation: advised.evaluate(quick(situation)),
        lambda situation: advised.stated(quick(situation)),
    )


def averaged_sensitivity(
    lowered: ConditionedModel,
    judge: Judge,
    event: str | None,
    threshold: float | None,
    vary: Assignments,
    only_params: bool,
    limit: int,
    *,
    linear: bool = False,
) -> Sensitivity:
    """The answer is `linear` if the worth of each option is a line in each payoff."""
    hidden: Any = lowered.unknowns
    plain, question, draws = hidden.survey.situation, hidden.survey.question, hidden.draws
    model = plain.model
    elsewhere = {*NamedParameters(model).in_likelihoods(plain), *model.structural}
    weights = {n for n in model.params if model.weighed_by(n) and not model.users_of(n)} - elsewhere

    def settled(situation: ConditionedModel) -> tuple[ConditionedModel, Evaluation]:
        return converged(situation, judge.evaluate, lambda found: {"answer": found.answer}, limit)

    def evaluate(changed: Model) -> Evaluation:
        values = {
            name: value for name, value in changed.values.items() if value != model.values[name]
        }
        if values and weights.issuperset(values):  # so the points and the tables stay as they are
            return judge.evaluate(replace(lowered, model=lowered.model.with_params(values)))
        moved = with_model(plain, changed if event else with_scales(changed))
        again = with_hidden_nodes(moved, question, draws.count, draws.seed, hidden.finished)
        rule = again.unknowns.rule.method if again.unknowns else "exact"
        return settled(again)[1] if rule == "quadrature" else judge.evaluate(again)

    def with_payoffs(changed: Model) -> Evaluation:
        """Payoffs that use no unknown leave the points and the tables as they are."""
        moved = (node for name, node in changed.nodes.items() if node is not model.nodes[name])
        return judge.evaluate(replace(lowered, model=lowered.model.with_nodes(moved)))

    lowered, now = settled(lowered)
    verdict = judge.stated(lowered)
    names = [name for name in model.params if name not in model.structural]
    numbers = [_of_parameter(hidden, name, evaluate, limit) for name in names]
    unsure, sharing = resting_on_unknowns(model), Sharing(model)
    entries = Entries(model, [n for n in model.chance if n not in unsure], sharing.covered)

    def shared(kind: Kind, evaluate: Evaluate) -> list[OneWay]:
        sure = (number for number in sharing.listed(kind) if unsure.isdisjoint(number.cells))
        return [OneWay.of_shared(number, evaluate) for number in sure]

    payoffs = [] if event else shared("payoff", with_payoffs)
    for name in (name for name in model.utilities if name not in unsure and event is None):
        node, covered = model.nodes[name], sharing.covered.get(name)
        for row in range(0 if cpd_of(node).formula else len(cpd_of(node).point_values)):
            if covered is None or not covered[row, 0]:
                payoffs.append(OneWay.of_cell(model, node, row, 0, with_payoffs))
    for number in payoffs:
        if not number.value:  # a step on no scale would be lost in the answer's rounding
            number.scale = _OF_ANSWER * abs(now.answer) or None
        if linear:
            number.linear, number.digits = True, DIGITS
    others, swept = [*shared("probability", evaluate), *payoffs], None
    if vary is not None:
        swept = sweep(vary, plain, entries, evaluate, [*numbers, *others], model.structural)
    if not only_params:
        if (count := len(others) + len(entries.listed)) > _MOST_NUMBERS:
            message = f"{count:,} numbers are too many to rank while averaging over unknowns"
            raise TooLarge(message, help="use `--only params`, or take the means with --plug-in")
        numbers += [*others, *(OneWay.of_entry(entries, at, evaluate) for at in entries.listed)]
    swings = np.nan_to_num([number.swing for number in numbers])
    nearness = None if event else np.array([_nearness(number) for number in numbers])
    return Sensitivity(
        event=event,
        answer=now.answer,
        verdict=verdict,
        parameters=Influences(swings, swings, lambda at: numbers[at].influence(), nearness),
        numbers=len(numbers),
        threshold=threshold,
        sweep=swept,
        evidence=plain.evidence,
        do=plain.do,
        unknowns=lowered.averaging,
    )


def _nearness(number: OneWay) -> float:
    """Which flips to seek first: of what swings the answer, then of other payoffs by a guess."""
    if np.nan_to_num(number.swing):
        return 0.0
    end = number.value + (number.likely_move if number.linear else np.inf)
    return float(doublings(np.array(number.value), np.array(end), False))


def _of_parameter(hidden: Hidden, name: str, evaluate: Evaluate, limit: int) -> OneWay:
    """Its bounds are found from the means, where each try costs far less than an answer."""
    situation, model = hidden.survey.situation, hidden.survey.model
    one_way = OneWay.of_parameter(situation, name, evaluate)
    if name in model.uncertain and (learnt := _posterior_of(hidden, name, limit)):
        one_way.value = learnt.mean
        one_way.doubt(*learnt.quantiles.values())

    def allowed(value: float) -> bool:
        with suppress(ModelError):
            return bool(model.with_params({name: value}))
        return False

    def bound(end: float) -> float:
        far = float(np.clip(end, *(one_way.value + _FAR * one_way.size)))
        if allowed(far):
            return end
        last = boundary(one_way.value, far, allowed)[0]
        return last + 1e-9 * (one_way.value - last)  # at the very edge, a distribution degenerates

    one_way.least, one_way.most = bound(one_way.least), bound(one_way.most)
    one_way.costly, one_way.digits = True, _PARAMETER_DIGITS
    return one_way


def _posterior_of(hidden: Hidden, name: str, limit: int) -> Spread | None:
    """Of an uncertain parameter, unless no finding can teach about it."""
    situation, model, draws = hidden.survey.situation, hidden.survey.model, hidden.draws
    seen = [model.nodes[finding.node] for finding in situation.findings]
    if model.ancestors(node.name for node in seen).isdisjoint(model.users_of(name)):
        return None
    question = Question(lambda _: seen, findings="kept", parameters=(name,))
    asked = with_hidden_nodes(situation, question, draws.count, draws.seed)
    if situation.onlooker and model.decisions:  # what was decided then tells of what was seen
        asked = under_best_policy(asked, limit)
    return belief_about(asked, name, limit, DOUBTED)
