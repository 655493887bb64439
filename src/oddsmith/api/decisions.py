"""`decide` and `next`: what to do, and what to observe first.

Each imports its own solver, so that neither command pays for the other's.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from oddsmith.api.arguments import (
    Nodes,
    Seed,
    Size,
    conditioned,
    flag,
    lowered_for,
    memory_bytes,
    rereadable,
    seed_of,
    with_policy,
)
from oddsmith.api.labels import with_labels
from oddsmith.api.time_limits import time_allowed
from oddsmith.api.unknowns import averaged
from oddsmith.decision.utility import Attitude
from oddsmith.engine.allowance import Tell
from oddsmith.errors import ArgumentError
from oddsmith.model.assignments import pairs, with_states
from oddsmith.model.evidence import Assignments, ConditionedModel, Given, Question
from oddsmith.model.model import Model, checked_model
from oddsmith.model.names import Names, as_name, listed, several
from oddsmith.model.quantities import Amount, finite
from oddsmith.model.result import Figures

if TYPE_CHECKING:
    from oddsmith.analysis.mutual_information import Observations
    from oddsmith.analysis.value_of_information import InformationValues
    from oddsmith.decision.advice import Advice

_NO_NAMES = Names(())
FOR_PAYOFFS = Question(lambda model: model.nodes_named(model.utilities), findings="kept")


@with_labels
def decide(
    model: Model,
    evidence: Assignments = None,
    *,
    risk_tolerance: Amount | None = None,
    bankroll: Amount | None = None,
    interval: bool = False,
    seed: Seed = 0,
    memory_limit: Size = None,
    time_limit: Amount | None = None,
    scheduler: Any = None,
    progress: Tell | None = None,
    **given: Unpack[Given],
) -> "Advice":
    """The best policy, what each first option is worth, and the distribution of the total payoff.

    Every decision knows the findings. A finding on a decision fixes it, as do findings that only
    one of its options allows. With `risk_tolerance` the utility of the total is exponential, and
    with `bankroll` logarithmic. `interval` adds how sure the advice is where parameters are
    uncertain or tables come from counts, from `samples` draws.

    Raises EvidenceError for a finding on a consequence of an open decision, ImpossibleEvidence,
    and TooLarge past `memory_limit`. The part that no decision bears on may go past it in pieces,
    with `time_limit`, `scheduler` and `progress` as in `query`.
    """
    from oddsmith.api.advising import advised

    attitude, limit = Attitude.read(risk_tolerance, bankroll), memory_bytes(memory_limit)
    interval, seed = flag(interval, "interval"), seed_of(seed)
    with time_allowed(time_limit, scheduler, progress):
        situation = lowered_to_decide(model, evidence, FOR_PAYOFFS, limit, seed, given)
        if interval and situation.plugged_in:
            raise ArgumentError(
                "`interval` asks how much the unknowns matter, but `plug_in` takes them as known",
                help="leave out one of them",
            )
        problem, solution, advice = advised(situation, attitude, limit, condensing=not interval)
    if not interval:
        return advice
    from oddsmith.analysis.probabilistic_sensitivity import doubt_of

    return replace(advice, doubt=doubt_of(problem, solution, given.get("samples"), seed))


def lowered_to_decide(
    model: Model, evidence: Assignments, question: Question, limit: int, seed: int, given: Given
) -> ConditionedModel:
    read = conditioned(model, evidence, None, **given)
    if read.model.uncertain and read.model.blocks and not read.model.amounts:
        from oddsmith.inference.memo import kept
        from oddsmith.model.discounting import with_scales

        read = replace(read, model=kept(read.model, with_scales, cells=0))
    return lowered_for(read, question, limit, seed, given)


@with_labels
def next_observation(
    model: Model,
    node: str | None = None,
    evidence: Assignments = None,
    *,
    candidates: Nodes = None,
    costs: Assignments = None,
    before: str | None = None,
    risk_tolerance: Amount | None = None,
    bankroll: Amount | None = None,
    memory_limit: Size = None,
    **given: Unpack[Given],
) -> "Observations | InformationValues":
    """The unobserved nodes, or the `candidates`, by the bits that each would give about `node`.

    With `costs` the rank is by bits for each unit of cost. It takes one pass for each state of
    `node`, however many candidates there are.

    With no node, a decision model ranks them by what each is worth knowing `before` a decision,
    and its uncertain parameters with them.
    """
    limit, attitude = memory_bytes(memory_limit), Attitude.read(risk_tolerance, bankroll)
    if node is None:
        if not checked_model(model).decisions:
            remedy = "name a node, as in `oddsmith next sprinkler rain`"
            raise ArgumentError("which node do you want to learn about?", help=remedy)
        situation = lowered_to_decide(model, evidence, Question(findings="kept"), limit, 0, given)
        return _worth_knowing(situation, several(candidates), costs, before, attitude, limit)
    if before is not None or not attitude.is_neutral:
        message = "`before` and an attitude to risk bear on a decision, not on a node"
        raise ArgumentError(message, help="leave out the node, to value information by its payoff")
    situation = conditioned(model, evidence, Question(findings="kept"), limit, **given)
    asked = rereadable(candidates=candidates, costs=costs)
    ask = partial(_most_telling, node=node, limit=limit, **asked)
    return averaged(situation, ask, _observation_figures, limit)


def _observation_figures(found: "Observations") -> Figures:
    return {"posterior": found.posterior, "bits": {c.node: c.bits for c in found.candidates}}


def _most_telling(
    situation: ConditionedModel, node: str, candidates: Nodes, costs: Assignments, limit: int
) -> "Observations":
    from oddsmith.analysis.mutual_information import rank_observations

    model = situation.model  # parameters may have given it other copies
    named = [candidate.name for candidate in model.nodes_named(candidates)]
    shown = {model.finest(name): name for name in model.binned}  # an amount is observed exactly
    situation = with_policy(situation, limit)
    target, prices = with_states(situation.model.node(node)), _costs(model, costs)
    if target.name in situation.settled:
        raise ArgumentError(f"`{target.name}` is already observed or set, so it is known")
    names = _candidates(situation, named or [*prices], prices)
    if not names:
        known = situation.settled | {target.name}
        names = [name for name in model.chance if name not in known]
    if target.name in model.binned and not model.binned[target.name].listed:
        remedy = "give it `bins`, or name a node that compares it with a threshold"
        raise ArgumentError(f"`{target.name}` is an amount, so it has no states", help=remedy)
    prices = {model.finest(name): cost for name, cost in prices.items()}
    found = rank_observations(situation, target, [*map(model.finest, names)], prices, limit)
    return replace(found, candidates=_as_shown(found.candidates, shown))


def _as_shown(candidates: Sequence[Any], names: Mapping[str, str]) -> list[Any]:
    return [replace(c, node=names[c.node]) if c.node in names else c for c in candidates]


def _worth_knowing(
    situation: ConditionedModel,
    candidates: Sequence[object],
    costs: Assignments,
    before: str | None,
    attitude: Attitude,
    limit: int,
) -> "InformationValues":
    """The candidates are nodes and uncertain parameters, and by default all of them."""
    from oddsmith.analysis.value_of_information import value_of_information, with_candidates
    from oddsmith.api.advising import check_tails

    check_tails(situation, attitude, limit)
    model = situation.model
    unsure = Names(model.uncertain if situation.unknowns else ())
    asked = [name for each in candidates for name in unsure.candidates(as_name(each))]
    known = Names(name for name in model.params if name not in unsure.exact)
    for name in (name for each in candidates for name in known.candidates(as_name(each))):
        message = (
            f"`{name}` cannot be a candidate: it is not a parameter that is taken as uncertain"
        )
        raise ArgumentError(message, help="`sensitivity` shows how much its value matters")
    nodes = model.nodes_named([c for c in candidates if not unsure.candidates(as_name(c))])
    prices = _costs(model, costs, unsure)

    def ask(situation: ConditionedModel) -> "InformationValues":
        finest = situation.model.finest
        values = value_of_information(
            situation,
            before=before,
            candidates=[finest(node.name) for node in nodes] if candidates else None,
            costs={finest(name): cost for name, cost in prices.items() if name not in unsure.exact},
            attitude=attitude,
            memory_limit=limit,
        )
        shown = {finest(name): name for name in situation.model.binned}
        skipped = {shown.get(name, name): why for name, why in values.skipped.items()}
        return replace(values, candidates=_as_shown(values.candidates, shown), skipped=skipped)

    values = averaged(situation, ask, _information_figures, limit)
    if not (names := list(dict.fromkeys(asked if candidates else unsure.exact))):
        return values
    from oddsmith.analysis.partial_evpi import parameter_values

    found = parameter_values(situation, names, values.before, attitude, limit)
    return with_candidates(values, found, prices)


def _information_figures(values: "InformationValues") -> Figures:
    informed = {c.node: values.certainty_equivalent + c.value for c in values.candidates}
    return {"certainty_equivalent": values.certainty_equivalent, "knowing": informed}


def _costs(model: Model, costs: Assignments, parameters: Names = _NO_NAMES) -> dict[str, float]:
    """A group's cost is that of each of its copies, but for those that have their own."""
    prices: dict[str, float] = {}
    for written, cost in pairs(costs, model.names):
        if found := parameters.candidates(as_name(written)):
            name = found[0]
        else:
            name = (model.address(written) or model.node(written)).name
        if name in prices:
            raise ArgumentError(f"`{name}` is given two costs")
        prices[name] = finite(cost, f"the cost of `{name}`")
        if prices[name] < 0:
            raise ArgumentError(f"the cost of `{name}` cannot be negative")
    members = {
        name: [name] if name in parameters.exact else [n.name for n in model.nodes_named(name)]
        for name in prices
    }
    widest_first = sorted(prices, key=lambda name: -len(members[name]))
    return {member: prices[name] for name in widest_first for member in members[name]}


def _candidates(
    situation: ConditionedModel, named: list[str], prices: Mapping[str, float]
) -> list[str]:
    nodes = {node.name: node for node in map(situation.model.node, named)}
    if utilities := [name for name, node in nodes.items() if node.kind == "utility"]:
        raise ArgumentError(f"a utility cannot be observed: leave out {listed(utilities)}")
    if prices and (unpriced := [name for name in nodes if name not in prices]):
        remedy = "give every candidate a cost, or none"
        raise ArgumentError(f"there is no cost for {listed(unpriced)}", help=remedy)
    return list(nodes)
