"""What a sweep gains where it is of an outcome's weight, such as the willingness to pay."""

from dataclasses import replace

from oddsmith.analysis.sensitivity.results import Sensitivity
from oddsmith.api.arguments import conditioned
from oddsmith.api.decisions import FOR_PAYOFFS, lowered_to_decide
from oddsmith.decision.utility import Attitude
from oddsmith.model.assignments import with_parameters
from oddsmith.model.evidence import Assignments, Given
from oddsmith.model.model import Model
from oddsmith.model.names import Names

_REACH = 2.5  # times the weight, for a sweep with no range


def with_usual_range(model: Model, vary: Assignments, given: Given) -> Assignments:
    """A weight's name alone stands for a range from nothing to well past its value."""
    names = Names(model.params).candidates(vary) if isinstance(vary, str) else ()
    if not (names and model.weighed_by(names[0])):
        return vary
    price = with_parameters(model, given.get("params"), given.get("scenario")).params[names[0]]
    low, high = sorted([0.0, _REACH * price.value])
    low = low if price.min is None else max(low, price.min)
    return {names[0]: (low, high if price.max is None else min(high, price.max))}


def with_acceptability(
    found: Sensitivity,
    model: Model,
    evidence: Assignments,
    given: Given,
    attitude: Attitude,
    limit: int,
) -> Sensitivity:
    sweep = found.sweep
    if not (sweep and sweep.name in model.params and model.weighed_by(sweep.name)):
        return found
    if given.get("plug_in") or model.guessed:
        return found
    from oddsmith.analysis.probabilistic_sensitivity import acceptability
    from oddsmith.decision.influence_diagram import InfluenceDiagram, with_decisions_fixed

    if model.users_of(sweep.name):  # so the payoffs must go on following the parameters
        situation = conditioned(model, evidence, FOR_PAYOFFS, limit, **given)
    else:
        situation = lowered_to_decide(model, evidence, FOR_PAYOFFS, limit, 0, given)
    situation = with_decisions_fixed(situation, limit)
    curves = acceptability(
        InfluenceDiagram(situation), sweep, attitude, limit, given.get("samples")
    )
    return replace(found, sweep=replace(sweep, acceptability=curves))
