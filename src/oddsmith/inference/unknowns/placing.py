"""Lower a question's unknowns, with the points where its findings leave the posterior."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from oddsmith import limits
from oddsmith.arrays import Floats
from oddsmith.errors import ArgumentError, NoReliableAnswer, TooLarge
from oddsmith.inference.factors import case_of
from oddsmith.inference.marginals import Found, marginals_of
from oddsmith.inference.memo import kept
from oddsmith.inference.weighing import FEWEST_DRAWS
from oddsmith.model.evidence import ConditionedModel, Finding, Question
from oddsmith.model.names import listed
from oddsmith.model.nodes import as_uniform
from oddsmith.model.quantities import Count, whole
from oddsmith.model.unknowns.lowering import Finish, lowered
from oddsmith.model.unknowns.points import panels
from oddsmith.model.unknowns.rules import REACH, Draws, Quadrature, Rule, first_rule
from oddsmith.model.unknowns.survey import WAYS_OUT, Survey, Uses

Made = TypeVar("Made")

_FURTHEST = 37.0  # score, past which a tail's chance is no float
_FAINT = np.log(1e-13)  # a density, against the highest
_UNDERFLOWED = 1e-280
_MOST_ROUNDS = 30


def with_hidden_nodes(
    situation: ConditionedModel,
    question: Question,
    samples: Count | None = None,
    seed: int = 0,
    finished: Finish = lambda situation: situation,
) -> ConditionedModel:
    """From a situation that was only read."""
    survey = survey_of(situation, question)
    if question.findings is None and survey.varying:
        message = f"this question cannot average over the unknown {listed(survey.owners)}"
        raise ArgumentError(message, help=WAYS_OUT)
    draws = draws_of(samples if survey.varying else None, seed)
    rule = first_rule(survey, draws)
    at = partial(lowered, survey, draws=draws, finished=finished)
    if situation.model.amounts and not question.binned:  # with no tables, there is no posterior
        return at(rule)
    return in_room(lambda rule: at(placed(survey, rule, draws, at)), survey, rule, draws)


def survey_of(situation: ConditionedModel, question: Question) -> Survey:
    return Survey(situation, question, kept(situation.model, Uses, cells=0))


def in_room(attempt: Callable[[Rule], Made], survey: Survey, rule: Rule, draws: Draws) -> Made:
    """By the rule or, if that has no room for its tables or bins, by the most draws that do."""
    try:
        return attempt(rule)
    except (TooLarge, NoReliableAnswer) as error:
        is_cramped = isinstance(error, TooLarge) or survey.needed & {*survey.model.amounts}
        for fewer in draws.in_place_of(rule) if is_cramped else ():
            with suppress(TooLarge, NoReliableAnswer):
                return attempt(fewer)
        raise


def draws_of(samples: Count | None, seed: int) -> Draws:
    if samples is not None:
        samples = whole(samples, "the number of samples", FEWEST_DRAWS, limits.STATES)
    return Draws.of(samples, seed)


def placed(
    survey: Survey, rule: Rule, draws: Draws, at: Callable[[Rule], ConditionedModel]
) -> Rule:
    """The rule with its points where the findings leave the posterior."""
    if not (isinstance(rule, Quadrature) and survey.taught):
        return rule
    found = _zoomed(survey, rule, at)
    if not survey.keeps_findings:
        found = replace(found, spans={n: [*rule.spans[n], *found.spans[n]] for n in rule.spans})
    return found if found.fits(survey) else draws


def posterior_of(situation: ConditionedModel, limit: int = limits.MEMORY) -> Floats | None:
    """The joint posterior of the hidden nodes, or None if the findings are impossible."""
    found = _found(_unadvised(situation), limit)
    return None if found is None else next(iter(found.joints.values()))


def _unadvised(situation: ConditionedModel) -> ConditionedModel:
    """To see an option is then to set it."""
    model = situation.model
    fair = [as_uniform(model.nodes[name]) for name in model.decisions]
    return replace(situation, model=model.with_nodes(fair)) if fair else situation


def _found(situation: ConditionedModel, limit: int) -> Found | None:
    scopes = (situation.hidden,)
    return marginals_of(situation.model, case_of(situation), (), scopes, limit, slicing=True)


def _log_marginals(situation: ConditionedModel, count: int) -> list[Floats] | None:
    """Of the first hidden nodes. Too small for a float, one may still be the foot of a peak."""
    if (found := _found(situation := _unadvised(situation), limits.MEMORY)) is None:
        return None
    ((hidden, joint),), marginals = found.joints.items(), []
    for axis, name in enumerate(hidden[:count]):
        marginal = np.moveaxis(joint, axis, 0).reshape(joint.shape[axis], -1).sum(axis=1)
        logs = np.log(np.maximum(marginal, _UNDERFLOWED))
        for point in np.flatnonzero(marginal < _UNDERFLOWED).tolist():
            there = replace(situation, findings=(*situation.findings, Finding(name, "", point)))
            alone = marginals_of(there.model, case_of(there), (), (), limits.MEMORY)
            logs[point] = alone.log_evidence - found.log_evidence if alone else -np.inf
        marginals.append(logs)
    return marginals


def _zoomed(
    survey: Survey, rule: Quadrature, at: Callable[[Quadrature], ConditionedModel]
) -> Quadrature:
    """Narrow the spans to each peak that the findings leave, or follow them into a tail."""
    for turn in range(_MOST_ROUNDS):
        if (marginals := _log_marginals(at(rule), len(rule.spans))) is None:
            if turn:
                break
            rule = replace(rule, spans={name: [(-_FURTHEST, _FURTHEST)] for name in rule.spans})
            continue
        spans = {
            n: _spans(n, rule.edges(survey, n), logs) for n, logs in zip(rule.spans, marginals)
        }
        moved = any(_has_moved(rule.spans[name], spans[name]) for name in spans)
        rule = replace(rule, spans=spans)
        if not (moved and rule.fits(survey)):
            break
    return rule


def _spans(name: str, edges: Floats, log_posterior: Floats) -> list[tuple[float, float]]:
    scores, widths = panels(edges)
    logs = log_posterior - np.log(widths)
    # A second peak may be far higher between two points than at either.
    sides = np.array([np.append(logs[0], logs[:-1]), np.append(logs[1:], logs[-1])])
    with np.errstate(invalid="ignore"):
        peaks = np.where((logs > sides).all(axis=0), 2 * logs - sides.min(axis=0), logs)
    kept = peaks > logs.max() + _FAINT
    if (kept[0] and edges[0] <= -_FURTHEST) or (kept[-1] and edges[-1] >= _FURTHEST):
        message = f"the findings put `{name}` too far into the tail of its distribution"
        raise NoReliableAnswer(message, help=f"give it a wider one, {WAYS_OUT}")
    step = min((edges[-1] - edges[0]) / 2, REACH)
    ends = np.array([edges[0] - step, *scores, edges[-1] + step]).clip(-_FURTHEST, _FURTHEST)
    runs = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)
    return [(float(ends[start]), float(ends[stop + 1])) for start, stop in runs]


def _has_moved(old: Sequence[tuple[float, float]], new: Sequence[tuple[float, float]]) -> bool:
    before, after = (sum(high - low for low, high in spans) for spans in (old, new))
    return new[0][0] < old[0][0] or new[-1][1] > old[-1][1] or after < 0.6 * before
