"""`sensitivity`: which numbers matter, and where the answer changes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, Unpack, cast

from oddsmith import limits
from oddsmith.analysis.hypotheses import read_hypothesis
from oddsmith.analysis.sensitivity.assumptions import unvaried
from oddsmith.analysis.sensitivity.posterior import posterior_sensitivity
from oddsmith.analysis.sensitivity.ranking import ranked
from oddsmith.analysis.sensitivity.results import Sensitivity
from oddsmith.api.acceptability import with_acceptability, with_usual_range
from oddsmith.api.arguments import (
    Size,
    choice,
    conditioned,
    flag,
    memory_bytes,
    rereadable,
    with_event,
    with_policy,
)
from oddsmith.api.labels import with_labels
from oddsmith.decision.utility import Attitude
from oddsmith.errors import ArgumentError
from oddsmith.model.evidence import Assignments, Given, Question
from oddsmith.model.model import Model
from oddsmith.model.names import listed
from oddsmith.model.quantities import Amount, Count, proportion, whole


class CannotAverage(ArgumentError):
    """The question has an answer, but its unknowns leave it no sensitivity."""


@with_labels
def sensitivity(
    model: Model,
    event: Assignments = None,
    evidence: Assignments = None,
    *,
    threshold: Amount | None = None,
    vary: Assignments = None,
    top: Count | None = None,
    only: Literal["params"] | None = None,
    detail: bool = False,
    risk_tolerance: Amount | None = None,
    bankroll: Amount | None = None,
    memory_limit: Size = None,
    **given: Unpack[Given],
) -> Sensitivity:
    """Every table entry and named parameter, ranked by its effect on the posterior of `event`.

    Each has the value at which the most probable state changes or, with a `threshold`, at which the
    posterior crosses that. With no event, a decision model gives the values at which its
    recommendation changes. `vary="base_rate=1%..30%"` adds a sweep, and `top` keeps the first few.
    `only="params"` leaves the tables' entries out. A number that is written once, in a block,
    a file or an alias, is listed once, and moves in all its copies. A sweep of an outcome's weight
    needs no range, and gives acceptability curves where any number is uncertain.

    A decision's numbers are ranked by nearness to a flip. With `detail`, the result is shown with
    ids, slopes and line numbers.

    It takes one pass each way for each state of the event's node, or two with a threshold.
    """
    limit, attitude = memory_bytes(memory_limit), Attitude.read(risk_tolerance, bankroll)
    kept = None if top is None else whole(top, "the number to list", 1, limits.MODEL_ENTRIES)
    written, (model, event) = model, with_event(model, event)
    evidence, given = rereadable(e=evidence)["e"], cast(Given, rereadable(**given))
    situation = conditioned(model, evidence, Question(findings="varied"), limit, **given)
    hidden, said = situation.unknowns, situation.averaging
    plain = situation.unlowered
    averages = bool(hidden and hidden.survey.varying)
    if said and averages and plain.amounts:
        message = f"`sensitivity` cannot average over {listed(said.over)} beside amounts"
        raise CannotAverage(message, help="fix a parameter with --set, or use --plug-in")
    structural = plain.structural
    only_params = only is not None and bool(choice(only, ["params"], "selection"))
    if only_params and structural.issuperset(model.params):
        remedy = "name some numbers under `params`, or leave out `--only`"
        raise ArgumentError("the model has no parameters to rank", help=remedy)
    vary = with_usual_range(model, vary, given)
    asked = vary, only_params, limit

    def finished(found: Sensitivity, about: Iterable[str]) -> Sensitivity:
        found = replace(ranked(found, plain, kept), detail=flag(detail, "detail"))
        if only_params or not (averages or model.amounts):
            return found
        names = unvaried(model, [*about, *(f.node for f in situation.findings)], averages)
        added = model.nodes.keys() - written.nodes.keys()  # for an event on an amount
        return replace(found, unvaried=[name for name in names if name not in added])

    if event is None:
        if threshold is not None or not model.decisions:
            remedy = "name an event, as in `oddsmith sensitivity sprinkler rain=yes -e wet=yes`"
            raise ArgumentError("which posterior should be examined?", help=remedy)
        from oddsmith.analysis.sensitivity.decision import decision_sensitivity
        from oddsmith.api.advising import check_tails

        check_tails(situation, attitude, limit)
        if averages:
            from oddsmith.analysis.sensitivity.averaged import averaged_sensitivity, of_decision

            judge = of_decision(situation, attitude, limit)
            linear = attitude.is_neutral and len(model.decisions) == 1
            found = averaged_sensitivity(situation, judge, None, None, *asked, linear=linear)
        else:
            found = decision_sensitivity(
                situation,
                vary=vary,
                only_params=only_params,
                attitude=attitude,
                memory_limit=limit,
            )
            found = replace(found, unknowns=said)
        found = with_acceptability(found, model, evidence, given, attitude, limit)
        return finished(found, model.utilities)
    if not attitude.is_neutral:
        remedy = "leave out the event, to examine the decision"
        raise ArgumentError("an attitude to risk does not bear on a posterior", help=remedy)
    if model.decisions and (moving := situation.model.rebinning):
        message = f"under a policy, {listed(sorted(moving))} cannot be varied, as amounts use them"
        raise ArgumentError(message, help="leave out the event, to examine the decision")
    solved = with_policy(situation, limit)
    hypothesis = read_hypothesis(solved, event, limit)
    line = None if threshold is None else proportion(threshold, "the threshold", ends=False)
    if averages:
        from oddsmith.analysis.sensitivity.averaged import averaged_sensitivity, of_posterior

        judge = of_posterior(solved, hypothesis, line, limit)
        found = averaged_sensitivity(situation, judge, str(hypothesis), line, *asked)
        return finished(replace(found, under_policy=solved.under_policy), [hypothesis.node.name])
    found = posterior_sensitivity(
        solved,
        hypothesis,
        threshold=line,
        vary=vary,
        only_params=only_params,
        decisions=model.decisions,
        structural=structural,
        memory_limit=limit,
    )
    return finished(replace(found, unknowns=said), [hypothesis.node.name])
