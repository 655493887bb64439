"""Ask a lowered question until its answer holds: finer quadrature, or the error of draws."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from oddsmith import limits
from oddsmith.errors import ImpossibleEvidence, NoReliableAnswer
from oddsmith.inference.unknowns.placing import in_room, posterior_of
from oddsmith.inference.weighing import require_enough, too_few
from oddsmith.model.evidence import ConditionedModel
from oddsmith.model.names import listed
from oddsmith.model.result import Averaging, Figures, flat_figures
from oddsmith.model.unknowns.breaks import thresholds
from oddsmith.model.unknowns.lowering import Hidden
from oddsmith.model.unknowns.rules import SCRAMBLES, Draws, Quadrature, Rule
from oddsmith.model.unknowns.survey import WAYS_OUT

Answer = TypeVar("Answer")

_MORE_DRAWS = f"raise --samples (up to {limits.STATES:,}), {WAYS_OUT}"
_TOLERANCE = 1e-5  # between a rule and one half as fine, whose error is far the larger
_WITH_BINS = 5e-3  # which differ from one rule to the next, within their own accuracy


def converged(
    situation: ConditionedModel,
    ask: Callable[[ConditionedModel], Answer],
    figures: Callable[[Answer], Figures],
    limit: int,
    among: Callable[[Answer, slice], Answer | None] = lambda answer, draws: None,
) -> tuple[ConditionedModel, Answer]:
    """The answer, and the situation that gave it, whose `averaging` says how sure its figures are.

    `among` may cut an answer down to some of its draws, where that is quicker than asking again.
    Raises NoReliableAnswer where the findings leave too few effective draws.
    """
    hidden: Any = situation.unknowns

    def attempt(rule: Rule) -> tuple[ConditionedModel, Answer]:
        lowered = situation if rule is hidden.rule else hidden.at(rule)
        return _converged(lowered, ask, figures, limit, among)

    return in_room(attempt, hidden.survey, hidden.rule, hidden.draws)


def _converged(
    situation: ConditionedModel,
    ask: Callable[[ConditionedModel], Answer],
    figures: Callable[[Answer], Figures],
    limit: int,
    among: Callable[[Answer, slice], Answer | None],
) -> tuple[ConditionedModel, Answer]:
    hidden: Any = situation.unknowns
    rule = hidden.rule
    if isinstance(rule, Quadrature):
        answer = ask(situation)
        before = figures(ask(hidden.at(rule.coarser())))
        tolerance = _WITH_BINS if situation.model.binned else _TOLERANCE

        def is_confirmed() -> bool:
            """Across a jump with no edge, a coarser rule can agree by luck. Lobatto's cannot."""
            other = hidden.at(rule.interlaced())
            if situation.model.binned:  # whose quantiles need more points than their means do
                from oddsmith.inference.discretisation import are_alike

                if not are_alike(other.model, situation.model, hidden.nodes):
                    return False
            return _agree(figures(ask(other)), figures(answer), tolerance)

        while not (_agree(before, figures(answer), tolerance) and is_confirmed()):
            if (rule := rule.finer(hidden.survey)) is None:
                return _converged(hidden.at(hidden.draws), ask, figures, limit, among)
            before, situation = figures(answer), hidden.at(rule)
            answer = ask(situation)
        return situation, answer
    if not isinstance(rule, Draws):
        return situation, ask(situation)
    effective = effective_draws(situation, limit)
    answer = ask(situation)
    others: list[dict[tuple[str, ...], float]] = []
    for number, each in enumerate(rule.replicates()):
        try:
            part = among(answer, slice(number * rule.each, (number + 1) * rule.each))
            others.append(dict(flat_figures(figures(part or ask(hidden.at(each))))))
        except ImpossibleEvidence:
            raise _too_few(hidden, effective) from None
        except NoReliableAnswer:  # few draws can leave an amount too spiky for its bins
            if number - len(others) >= SCRAMBLES // 2:
                raise
    # Where no draw crosses a threshold, one more might have.
    least = 1 / effective if any(moving for moving, _ in thresholds(hidden.survey)) else 0.0

    def errors(found: Figures, path: tuple[str, ...]) -> dict[str, Any]:
        return {
            key: errors(value, (*path, key))
            if isinstance(value, Mapping)
            else _standard_error([each.get((*path, key), np.nan) for each in others]) or least
            for key, value in found.items()
        }

    over = situation.averaging.over if situation.averaging else ()
    said = Averaging("draws", over, rule.count, effective, errors(figures(answer), ()))
    return replace(situation, averaging=said), answer


def effective_draws(situation: ConditionedModel, limit: int, remedy: str = _MORE_DRAWS) -> float:
    """Kish's effective sample size. Raises NoReliableAnswer if it is too small."""
    hidden: Any = situation.unknowns
    if not hidden.survey.taught:
        return float(hidden.rule.count)
    if (weights := posterior_of(situation, limit)) is None:
        if not any(moving for moving, _ in thresholds(hidden.survey)):
            return float(hidden.rule.count)  # no value would do, and the question will say why
        raise _too_few(hidden, 0.0)
    return require_enough(weights, listed(hidden.survey.owners), remedy)


def _too_few(hidden: Hidden, effective: float) -> NoReliableAnswer:
    return too_few(effective, hidden.points.chances.size, listed(hidden.survey.owners), _MORE_DRAWS)


def _agree(first: Figures, second: Figures, tolerance: float) -> bool:
    """But for an amount's quantiles, which can jump across a gap and are left to `are_alike`."""
    ours, theirs = dict(flat_figures(first)), dict(flat_figures(second))
    ours = {key: x for key, x in ours.items() if key[1:2] != ("quantiles",) or not key[2:]}
    for key in [key for key in ours.keys() & theirs if key[-1] == "mean"]:
        # A mean is held to a share of its sd, however near to 0 or far from it the mean lies.
        if sd := theirs.get((*key[:-1], "sd")):
            ours[key], theirs[key] = sd + ours[key] - theirs[key], sd
    a, b = np.array([(ours[key], theirs[key]) for key in ours.keys() & theirs] or [(0, 0)]).T
    scale = np.abs(b[np.isfinite(b)]).max(initial=0)
    return bool(np.allclose(a, b, tolerance, tolerance**2 / 10 * max(scale, 1), equal_nan=True))


def _standard_error(estimates: list[float]) -> float:
    with np.errstate(invalid="ignore"):
        same = len(set(estimates)) == 1
        return 0.0 if same else float(np.std(estimates, ddof=1) / len(estimates) ** 0.5)
