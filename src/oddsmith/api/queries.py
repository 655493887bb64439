"""`query` and `prepare`: what to believe, in one case or in one after another."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack, cast, get_args

from oddsmith.api.arguments import (
    Nodes,
    Seed,
    Size,
    about,
    believed,
    choice,
    conditioned,
    flag,
    is_flag,
    memory_bytes,
    rereadable,
    seed_of,
    with_findings,
    with_policy,
)
from oddsmith.api.labels import labels_of, with_labels
from oddsmith.api.time_limits import time_allowed
from oddsmith.api.unknowns import as_written, averaged, belief_figures, together
from oddsmith.engine.allowance import ASIDE, Allowing, Tell
from oddsmith.errors import ArgumentError, NoReliableAnswer, TooLarge
from oddsmith.inference.beliefs import Beliefs, Intervals, targets_of
from oddsmith.inference.loops import loop_of, next_case
from oddsmith.inference.marginals import believe, exact
from oddsmith.model.assignments import with_parameters
from oddsmith.model.evidence import Assignments, ConditionedModel, Counterfactuals, Given
from oddsmith.model.model import Model, checked_model
from oddsmith.model.names import Names, as_name, fold, listed, several
from oddsmith.model.quantities import Amount, Count, proportion

if TYPE_CHECKING:
    from oddsmith.inference.prepared import Prepared


Engine = Literal["exact", "sampling", "pgmpy"]
_ENGINES: tuple[Engine, ...] = get_args(Engine)


class _Options(NamedTuple):
    """Those of `query`'s that a plain question leaves alone, once they are checked."""

    engine: Engine = "exact"
    filtering: bool = False
    joint: bool = False
    priors: bool = False
    level: float = 0.0  # of the credible intervals, or 0 for none


_PLAIN = _Options()


@with_labels
def query(
    model: Model,
    nodes: Nodes = None,
    evidence: Assignments = None,
    *,
    filter: bool = False,
    joint: bool = False,
    priors: bool = False,
    interval: bool | Amount = False,
    engine: Engine = "exact",
    seed: Seed = 0,
    memory_limit: Size = None,
    time_limit: Amount | None = None,
    scheduler: Any = None,
    progress: Tell | None = None,
    **given: Unpack[Given],
) -> Beliefs:
    """The posteriors of `nodes`, or of every unobserved node, from one pass each way.

    A question that is asked of many cases moves by itself to a circuit, as `prepare` makes.

    With `filter`, the belief about each copy in a block rests only on the findings up to its item.
    `joint` adds their joint table, and `priors` the exact beliefs with nothing observed or done.
    `interval` adds credible intervals (95%, or the level given) over unknowns and counts.
    `samples` is the number of draws for those, for the sampling engine, or for many unknowns.
    A parameter among `nodes` has its belief under `measurements`.

    With `had`, the findings are what happened, and the posteriors are of what would have been. A
    node below a plain table may then have `bounds` instead.

    Past `memory_limit` it works in pieces, on every core or on the Dask cluster of `scheduler`, if
    they should take under `time_limit` seconds (60), and calls `progress` with the share done.

    Raises ImpossibleEvidence, TooLarge past both limits, NoReliableAnswer where sampling has
    too little to go on, and NotIdentifiable where `do` or `had` has no one answer.
    """
    is_plain = filter is joint is priors is interval is False and str(engine) == "exact"
    options = _PLAIN if is_plain else _options(engine, filter, joint, priors, interval)
    limit, nodes = memory_bytes(memory_limit), [] if nodes is None else several(nodes)
    model, seed = checked_model(model), seed_of(seed)
    with time_allowed(time_limit, scheduler, progress):
        if is_plain and type(evidence) is dict and not given:
            again = next_case(model, nodes, evidence, limit)
            if again is not None:
                return again
        return _beliefs(model, nodes, evidence, options, seed, limit, given)


def _options(engine: str, filter: bool, joint: bool, priors: bool, interval: object) -> _Options:
    engine, filtering = choice(engine, _ENGINES, "engine"), flag(filter, "filter")
    joint, priors, level = flag(joint, "joint"), flag(priors, "priors"), _level(interval)
    if level and engine != "exact":
        raise ArgumentError("credible intervals need the exact engine")
    if filtering:
        _refuse_beside_filter(joint=joint, interval=level, engine=engine != "exact")
    return _Options(engine, filtering, joint, priors, level)


def _beliefs(
    model: Model,
    nodes: list[Any],
    evidence: Assignments,
    options: _Options,
    seed: int,
    limit: int,
    given: Given,
) -> Beliefs:
    engine, filtering, joint, priors, level = options
    only_posteriors = joint or level or engine != "exact"
    nodes, parameters = _apart_from_parameters(model, nodes)
    if model.blocks and not parameters:
        from oddsmith.api.series import along_series
        from oddsmith.inference.series.answers import series_beliefs

        how = partial(series_beliefs, nodes=nodes, filtering=filtering, priors=priors, limit=limit)
        if not only_posteriors and (along := along_series(model, evidence, given, how)) is not None:
            return along
    samples = given.get("samples")
    if engine == "sampling":
        given["samples"] = None
    if parameters:
        from oddsmith.api.parameters import parameter_beliefs

        if joint or filtering:
            message = f"`{parameters[0]}` is a parameter, so it cannot take `filter` or `joint`"
            raise ArgumentError(message, help="ask about it by itself")
        if not nodes and (level or engine != "exact"):
            option = "interval" if level else "engine"
            message = f"`{parameters[0]}` is a parameter, so `{option}` does not bear on it"
            raise ArgumentError(message, help="leave that out: its belief comes with quantiles")
        given = cast(Given, rereadable(**given))
        evidence = with_findings(model, rereadable(e=evidence)["e"], given)[0]
        given["findings"] = None
        amounts = parameter_beliefs(model, parameters, evidence, given, seed, limit)
        if not nodes:
            return amounts
    had: Counterfactuals = "posteriors" if only_posteriors else "bounds"
    question = about(nodes, had, "varied" if filtering else "kept")
    plain = conditioned(model, evidence, question, limit, seed, **given)
    if engine != "exact" and plain.unknowns and plain.unknowns.rule.method != "exact":
        message = f"only the exact engine can average over {listed(plain.unknowns.survey.owners)}"
        raise ArgumentError(message, help="leave out --engine, or use the means with --plug-in")

    def ask(
        plain: ConditionedModel, nodes: Nodes = nodes, joint: bool = joint, step: bool = filtering
    ) -> Beliefs:
        situation, twin = with_policy(plain, limit), plain.twin
        targets = targets_of(situation, nodes)
        if twin:
            targets = tuple(name for name in targets if name not in twin.bounded)
        if step:
            return _filtered(plain, situation, targets, limit)
        if engine == "sampling":
            from oddsmith.inference.sampling import estimate

            return estimate(situation, targets, joint, samples, seed, limit)
        if engine == "pgmpy":
            from oddsmith.interop.pgmpy import ask_pgmpy

            return believe(
                situation, targets, partial(ask_pgmpy, memory_limit=limit), joint, engine
            )
        if only_posteriors or twin or situation.interventions or model.unknowns:
            return believe(situation, targets, partial(exact, memory_limit=limit), joint)
        return believe(
            situation, targets, loop_of(situation.model, targets if nodes else (), limit)
        )

    beliefs = averaged(plain, ask, belief_figures, limit)
    if plain.model.blocks:
        beliefs = replace(beliefs, blocks=plain.model.blocks)
    twin, shown = plain.twin, tuple(beliefs.posteriors)
    moved = not twin and (plain.findings or plain.interventions)
    if priors and moved and shown and engine != "sampling":
        # Findings can make a network easier, and the posteriors stand without the priors.
        with suppress(TooLarge, NoReliableAnswer), Allowing(ASIDE):
            # Any bins and hidden nodes were chosen for the findings.
            kept: Any = {key: given.get(key) for key in ("plug_in", "samples")}
            source = with_parameters(model, given.get("params"), given.get("scenario"))
            unmoved = conditioned(source, None, about(shown, findings="kept"), limit, seed, **kept)
            if plain.model.binned:
                from oddsmith.inference.spreads import shown_alike

                unmoved = shown_alike(unmoved, plain.model)
            alone = partial(ask, nodes=shown, joint=False, step=False)
            before = averaged(unmoved, alone, belief_figures, limit)
            beliefs = replace(beliefs, priors=before.posteriors)
    if level:
        beliefs = replace(
            beliefs, intervals=_intervals(plain, beliefs, level, samples, seed, limit)
        )
    if twin and twin.bounded:
        from oddsmith.inference.counterfactuals import with_bounds

        beliefs = with_bounds(beliefs, with_policy(plain, limit), twin, limit)
    if twin:
        beliefs = replace(
            beliefs, evidence=twin.evidence, do=twin.do, had=twin.had, by_gates=twin.by_gates
        )
    return together(beliefs, amounts) if parameters else beliefs


def _intervals(
    plain: ConditionedModel,
    beliefs: Beliefs,
    level: float,
    samples: Count | None,
    seed: int,
    limit: int,
) -> Intervals:
    from oddsmith.inference.credible_intervals import credible_intervals
    from oddsmith.inference.unknowns.draws import carried_over, is_uncertain, with_draws

    if plain.plugged_in:
        raise ArgumentError("`interval` cannot be combined with `plug_in`", help="leave one out")
    if not is_uncertain(plain):
        raise ArgumentError(
            "no table comes from counts, no parameter is left unknown, and no reading has an `n`, "
            "so nothing says how sure the numbers are",
            help="write a table as `counts`, or see what the answer rests on with `sensitivity`",
        )
    if beliefs.measurements and not beliefs.posteriors:
        raise ArgumentError(
            f"only states have intervals, and not the mean of {listed(beliefs.measurements)}",
            help="leave out `interval`, or ask about a node that compares it with a threshold",
        )
    drawn = carried_over(plain, with_policy(plain, limit), with_draws(plain, samples, seed))
    return credible_intervals(drawn, beliefs.posteriors, level, samples, seed, limit)


def _apart_from_parameters(model: Model, names: list[Any]) -> tuple[list[Any], list[str]]:
    """The nodes that were named, and the parameters. An items' number is that of every item."""
    if not (names and model.params):
        return names, []
    known, nodes, parameters = Names(model.params), [], []
    groups = {name: fold(name.split(".")[0]) for name, p in model.params.items() if p.of_item}
    for name in names:
        text = as_name(name)
        found = [*known.candidates(text)[:1]] or [n for n in groups if groups[n] == fold(text)]
        nodes += [] if found else [name]
        parameters += found
    return nodes, list(dict.fromkeys(parameters))


def _filtered(
    plain: ConditionedModel, situation: ConditionedModel, targets: tuple[str, ...], limit: int
) -> Beliefs:
    from oddsmith.inference.filtering import filtered, times_of

    _refuse_beside_filter(had=plain.twin)
    if plain.advised and plain.findings:
        remedy = "add --onlooker, for findings that the decisions do not know"
        raise ArgumentError("the best policy would know of later findings", help=remedy)
    return filtered(situation, targets, times_of(plain.model), limit)


def _refuse_beside_filter(**asked: object) -> None:
    for name in (name for name, value in asked.items() if value):
        raise ArgumentError(f"`filter` cannot be combined with `{name}`", help="leave one out")


def _level(interval: object) -> float:
    if is_flag(interval):
        return 0.95 if interval else 0.0
    return proportion(interval, "the level", ends=False)


def prepare(
    model: Model,
    targets: Nodes = None,
    observed: Nodes = None,
    *,
    params: Assignments = None,
    onlooker: bool = False,
    memory_limit: Size = None,
) -> "Prepared":
    """A function from evidence to beliefs, which answers as `query` does but much sooner.

    It gives the posteriors of `targets`, by default of every unobserved node, and takes any
    evidence, or none, on the `observed` nodes, by default all. Naming either makes it quicker.
    A decision model is solved for each new set of findings, unless they are an `onlooker`'s.
    """
    from oddsmith.inference.prepared import Prepared, Requeried

    limit = memory_bytes(memory_limit)
    base = as_written(model, None, {"params": params, "onlooker": onlooker})
    # Unless it is set here, `onlooker` is left to each call's scenario.
    asked, seen = several(targets), several(observed)
    ask = partial(
        believed,
        base.model,
        memory_limit=limit,
        question=about(asked),
        onlooker=base.onlooker or None,
    )
    if base.model.unknowns:  # their points depend on each case's findings
        answer = partial(
            query, base.model, asked, memory_limit=limit, onlooker=base.onlooker or None
        )
        known = targets_of(base, seen) if seen or observed is None else ()
        return Requeried(answer, base.model, targets_of(base, asked) if asked else None, known)
    situation = ask(None)
    known = targets_of(situation, seen) if seen or observed is None else ()
    return Prepared(
        ask, targets_of(situation, asked) if asked else None, known, limit, labels_of(model)
    )
