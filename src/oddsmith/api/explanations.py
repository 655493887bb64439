"""Why a belief is what it is: `explain`, `likely`, `effect` and `independent`."""

from dataclasses import replace
from functools import cache, partial
from typing import Any, Unpack

from oddsmith import limits
from oddsmith.analysis.effects import Comparison, Effect, reason_for
from oddsmith.analysis.evidence_impact import Explanation, explain_hypothesis
from oddsmith.analysis.hypotheses import named_states, read_hypothesis, supposing
from oddsmith.api.arguments import (
    Nodes,
    Seed,
    Size,
    about,
    conditioned,
    flag,
    memory_bytes,
    rereadable,
    seed_of,
    with_event,
    with_policy,
)
from oddsmith.api.labels import with_labels
from oddsmith.api.series import along_series
from oddsmith.api.time_limits import time_allowed
from oddsmith.api.unknowns import averaged
from oddsmith.engine.allowance import Tell
from oddsmith.errors import ArgumentError, NoReliableAnswer, TooLarge
from oddsmith.inference.beliefs import targets_of
from oddsmith.inference.independence import Independence, independence
from oddsmith.inference.map import Likeliest, most_probable
from oddsmith.inference.series.answers import series_likeliest
from oddsmith.inference.unknowns.draws import is_uncertain, sample_count
from oddsmith.model.assignments import among, with_states
from oddsmith.model.evidence import UNBINNED, Assignments, ConditionedModel, Given, Question
from oddsmith.model.model import Model
from oddsmith.model.names import listed, several
from oddsmith.model.nodes import Node
from oddsmith.model.quantities import Amount, Count, whole
from oddsmith.model.result import Figures


@with_labels
def explain(
    model: Model,
    event: Assignments,
    evidence: Assignments = None,
    *,
    by_finding: bool = False,
    memory_limit: Size = None,
    **given: Unpack[Given],
) -> Explanation:
    """How each finding moved the belief in `event`, such as "rain=yes" or {"rain": "yes"}.

    The findings on one item of a block, such as a witness, have one ratio, unless `by_finding`.
    It takes a few passes, and a part of one for each finding. Raises ImpossibleEvidence.
    """
    limit, event = memory_bytes(memory_limit), rereadable(event=event)["event"]
    model, event = with_event(model, event)
    question = Question(
        lambda model: [named_states(model, event)[0]], "posteriors", subsets=True, findings="varied"
    )

    def ask(plain: ConditionedModel) -> Explanation:
        situation = with_policy(plain, limit)
        hypothesis = read_hypothesis(situation, event, limit)
        return explain_hypothesis(situation, hypothesis, limit, flag(by_finding, "by_finding"))

    def figures(found: Explanation) -> Figures:
        ratios = {f"{f.node}={f.state}": f.log_ratio_given_others for f in found.findings}
        whole = {"prior": found.prior, "posterior": found.posterior}
        return whole | {"log_likelihood_ratio": found.log_likelihood_ratio, "log_ratios": ratios}

    return averaged(conditioned(model, evidence, question, limit, **given), ask, figures, limit)


@with_labels
def likely(
    model: Model,
    nodes: Nodes = None,
    evidence: Assignments = None,
    *,
    top: Count = 1,
    memory_limit: Size = None,
    time_limit: Amount | None = None,
    scheduler: Any = None,
    progress: Tell | None = None,
    **given: Unpack[Given],
) -> Likeliest:
    """The `top` most probable joint states of `nodes`, or of every unobserved node.

    The other nodes are summed out first, which can take far more memory than a query does. Past
    `memory_limit` it searches, or works in pieces as `query` does, and raises TooLarge if it cannot
    prove an answer the best within `time_limit`.
    """
    limit, count = memory_bytes(memory_limit), whole(top, "the number to list", 1, limits.ACCOUNTS)
    nodes = several(nodes)
    viterbi = partial(series_likeliest, nodes=nodes, top=count, limit=limit)

    def ask(plain: ConditionedModel) -> Likeliest:
        situation = with_policy(plain, limit)
        model = situation.model  # parameters may have given it other copies
        targets = targets_of(situation, [with_states(n).name for n in model.nodes_named(nodes)])
        discrete = [name for name in targets if model.nodes[name].states]
        return most_probable(situation, discrete, count, limit)

    def figures(found: Likeliest) -> Figures:
        places = enumerate(found.explanations, start=1)
        return {"probability": {str(place): account.probability for place, account in places}}

    with time_allowed(time_limit, scheduler, progress):
        if answer := along_series(model, evidence, given, viterbi):
            return answer
        plain = conditioned(model, evidence, about(nodes, "posteriors", "kept"), limit, **given)
        return averaged(plain, ask, figures, limit)


@with_labels
def effect(
    model: Model,
    cause: Assignments,
    nodes: Nodes = None,
    evidence: Assignments = None,
    *,
    seed: Seed = 0,
    memory_limit: Size = None,
    **given: Unpack[Given],
) -> Effect:
    """The posteriors of `nodes` on seeing each state of `cause`, beside those on bringing it about.

    `cause` is a node, or some of its states: "sprinkler=yes". The findings are taken as made after
    the intervention. Any decisions keep to one policy, unless the cause is one of them.

    An outcome that depends on undirected arcs has `bounds`, over their directions. Unknowns and
    counts give 95% credible intervals, from `samples` draws with this `seed`.

    Raises NotIdentifiable where latent nodes leave the effect open.
    """
    limit, nodes, cause = memory_bytes(memory_limit), several(nodes), rereadable(c=cause)["c"]

    def named(model: Model) -> list[Node]:
        return [*model.nodes_named(nodes), named_states(model, cause)[0]] if nodes else []

    def figures(found: Effect) -> Figures:
        ways = {
            c.state: {"seeing": c.seeing or {}, "doing": c.doing or {}} for c in found.contrasts
        }
        gaps = {c.state: c.difference.values for c in found.contrasts if c.difference}
        return {"baseline": found.baseline, "contrasts": ways, "differences": gaps}

    seed, samples = seed_of(seed), sample_count(given.get("samples"))
    plain = conditioned(model, evidence, Question(named, findings="varied"), limit, seed, **given)
    compare = partial(_comparison, cause, nodes, limit)
    first = cache(partial(compare, plain))  # whose interventions serve the intervals too

    def ask(situation: ConditionedModel) -> Effect:
        return (first() if situation is plain else compare(situation)).effect()

    found = averaged(plain, ask, figures, limit)
    if not is_uncertain(plain):
        return found
    try:
        return first().with_intervals(found, plain, samples, seed)
    except (ArgumentError, NoReliableAnswer, TooLarge) as error:
        return replace(found, no_interval=reason_for(error))


def _comparison(
    cause: Assignments, nodes: Nodes, limit: int, plain: ConditionedModel
) -> Comparison:
    situation = with_policy(plain, limit)
    node, states = named_states(plain.model, cause)
    if node.name in situation.evidence or node.name in situation.do:
        remedy = f"leave it out of what is given, or compare one state with `{node.name}=STATE`"
        raise ArgumentError(f"the cause, `{node.name}`, is already observed or set", help=remedy)
    targets = tuple(name for name in targets_of(situation, nodes) if name != node.name)
    if not targets:
        raise ArgumentError(f"there is no node but `{node.name}` to see the effect on")

    chosen = node.kind == "decision"

    def doing(state: int) -> ConditionedModel:
        forced = {**plain.interventions, node.name: state}
        if chosen:  # the other decisions make the best of it
            return with_policy(replace(plain, interventions=forced), limit)
        return replace(situation, interventions={**situation.interventions, **forced})

    def seeing(state: int) -> ConditionedModel:
        if chosen and plain.advised:
            return doing(state)
        return supposing(situation, among(node, [state]))

    states = states or list(range(len(node.states)))
    return Comparison(situation, node, targets, seeing, doing, states, limit)


@with_labels
def independent(
    model: Model,
    first: str,
    second: str,
    given: Nodes = None,
    evidence: Assignments = None,
    *,
    memory_limit: Size = None,
    **others: Unpack[Given],
) -> Independence:
    """Whether the arcs make two nodes independent once the `given` ones are known, in any state.

    If not, the result has a shortest open path. It takes one walk over the arcs, and no numbers.
    """
    situation = conditioned(model, evidence, UNBINNED._replace(findings="varied"), **others)
    model = situation.model
    pair, known = [model.node(first), model.node(second)], model.nodes_named(given)
    for node in (*pair, *known):
        if node.kind == "utility":
            raise ArgumentError(
                f"`{node.name}` is a utility", help="name chance nodes or decisions"
            )
    if pair[0] is pair[1]:
        raise ArgumentError(f"`{pair[0].name}` is named twice", help="name two different nodes")
    if model.decisions:
        situation = with_policy(situation, memory_bytes(memory_limit))
    names = list(dict.fromkeys(node.name for node in known))
    constant = [name for name in model.decisions if not situation.model.parents[name]]
    found = independence(situation, pair[0].name, pair[1].name, names, constant)
    hidden = situation.unknowns
    if hidden and hidden.rule.method == "draws" and hidden.nodes[0] in found.path:
        message = (
            f"the arcs do not tell {listed(hidden.survey.owners)} apart, as they are drawn together"
        )
        raise ArgumentError(
            message, help="fix some with --set, or take all as known with --plug-in"
        )
    return found
