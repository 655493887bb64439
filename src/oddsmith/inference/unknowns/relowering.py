"""A question lowered again, to ask what it would be to know its unknowns.

A mean needs few points, and none for an unknown in which it is linear. The best choice at each
value turns corners, and needs many.
"""

from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np

from oddsmith.inference.unknowns.placing import (
    draws_of,
    in_room,
    placed,
    survey_of,
    with_hidden_nodes,
)
from oddsmith.model.evidence import ConditionedModel, Question
from oddsmith.model.quantities import Count
from oddsmith.model.unknowns.lowering import lowered
from oddsmith.model.unknowns.points import panels
from oddsmith.model.unknowns.rules import Draws, Quadrature, first_rule
from oddsmith.model.unknowns.survey import Survey
from oddsmith.model.unknowns.uses import SampleUse, Use

_KEPT = Question(findings="kept")
_FINER = (4, 2, 1)  # times as many panels: the first that fits


def all_drawn(
    situation: ConditionedModel, samples: Count | None = None, seed: int = 0, sampled: bool = False
) -> ConditionedModel:
    """The situation with one hidden node of draws, along which every unknown varies.

    So may the rows of `sampled` measurements. It can then gain findings, but not lose any.
    """
    hidden: Any = situation.unknowns or with_hidden_nodes(situation, _KEPT, seed=seed).unknowns
    survey = hidden.survey
    if survey.question.findings != "kept":  # what they teach need not come from the draws' weights
        survey = survey_of(survey.situation, survey.question._replace(findings="kept"))
    survey = _with_samples(survey) if sampled else survey
    is_drawn = isinstance(hidden.rule, Draws) and survey.unknowns.keys() == set(survey.varying)
    if not survey.unknowns or (is_drawn and survey is hidden.survey):
        return situation
    survey = _varying(survey, *survey.unknowns)
    draws = hidden.draws if samples is None else draws_of(samples, hidden.draws.seed)
    at = partial(lowered, survey, draws=draws, finished=hidden.finished)
    return in_room(at, survey, draws, draws)


def _with_samples(survey: Survey) -> Survey:
    model, measured = survey.model, survey.situation.measured
    sharers: dict[Hashable, list[str]] = {}
    for name in filter(measured.__contains__, model.sampled):
        sharers.setdefault(model.tied.get(name, name), []).append(name)
    if not sharers or any(isinstance(use, SampleUse) for use in survey.uses):
        return survey
    added: dict[Use, list[str]] = {
        SampleUse(model, names[0], survey.parameters): names for names in sharers.values()
    }
    wider = copy(survey)
    wider.uses = {**survey.uses, **added}  # the later use of a node is the one that counts
    wider.unknowns = survey.unknowns | {k: u for use in added for k, u in use.unknowns.items()}
    return wider


def finely_along(situation: ConditionedModel, name: str) -> tuple[ConditionedModel, str] | None:
    """The situation with many points for one parameter, and their node. None if it takes draws."""
    hidden: Any = situation.unknowns
    survey = _varying(hidden.survey, name)
    if isinstance(hidden.rule, Draws) or survey.unknowns[name].law is None:
        return None
    at = partial(lowered, survey, draws=hidden.draws, finished=hidden.finished)
    rule: Any = placed(survey, first_rule(survey, hidden.draws), hidden.draws, at)
    if isinstance(rule, Quadrature) and name in rule.spans:
        finer = (_split(rule, name, parts) for parts in _FINER)
        rule = next((each for each in finer if each.fits(survey)), hidden.draws)
    if isinstance(rule, Draws):
        return None
    fine: Any = at(rule)
    axes = [*rule.spans, *rule.exact] if isinstance(rule, Quadrature) else list(rule.axes)
    return fine, fine.unknowns.nodes[axes.index(name)]


def refined_after(
    situation: ConditionedModel, name: str, points: Sequence[int]
) -> ConditionedModel | None:
    """With many more points between each of these and the next, where there is room for them."""
    hidden: Any = situation.unknowns
    rule = hidden.rule
    if not (points and isinstance(rule, Quadrature) and name in rule.spans):
        return None
    scores = panels(rule.edges(hidden.survey, name))[0].tolist()
    gaps = [(scores[point], scores[point + 1]) for point in points]
    finer = replace(rule, spans={**rule.spans, name: [*rule.spans[name], *gaps]})
    return hidden.at(finer) if finer.fits(hidden.survey) else None


def _split(rule: Quadrature, name: str, parts: int) -> Quadrature:
    edges = (np.linspace(*span, parts + 1).tolist() for span in rule.spans[name])
    return replace(rule, spans={**rule.spans, name: [s for each in edges for s in pairwise(each)]})


def _varying(survey: Survey, *names: str) -> Survey:
    wider = copy(survey)
    for derived in ("owners", "means", "taught"):
        vars(wider).pop(derived, None)
    wider.degrees = {**survey.degrees, **dict.fromkeys(names, inf)}
    wider.varying = list(dict.fromkeys([*survey.varying, *names]))
    return wider
