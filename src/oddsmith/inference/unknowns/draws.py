"""Draws of all that is uncertain, for every question about how sure an answer is.

Unknowns vary along one hidden node, whose states are the draws. Counts that only one table uses
are drawn in step with it, a batch at a time, so that a large fitted network never holds them all.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import repeat

from oddsmith import limits
from oddsmith.arrays import Floats
from oddsmith.errors import ArgumentError
from oddsmith.inference.weighing import FEWEST_DRAWS
from oddsmith.model.evidence import ConditionedModel
from oddsmith.model.names import listed
from oddsmith.model.quantities import Count, whole
from oddsmith.model.unknowns.sticks import draw_tables


def sample_count(samples: Count | None) -> int | None:
    """The number of draws that a user asked for, if any."""
    if samples is None:
        return None
    return whole(samples, "the number of samples", FEWEST_DRAWS, limits.DRAWS)


def is_uncertain(situation: ConditionedModel) -> bool:
    """Whether any number is known to be only an estimate."""
    model = situation.model
    return bool(model.unknowns or model.counted or model.guessed) or needs_node(situation)


def needs_node(situation: ConditionedModel) -> bool:
    return bool(situation.unknowns or situation.measured.keys() & situation.model.sampled)


def with_draws(situation: ConditionedModel, samples: Count | None, seed: int) -> ConditionedModel:
    """The situation with its hidden node of draws, if it needs one.

    The mean and sd of a measurement that was observed vary along it too, where they have an `n`.
    """
    if not needs_node(situation):
        return situation
    from oddsmith.inference.unknowns.relowering import all_drawn

    return all_drawn(situation, samples, seed, sampled=True)


def for_weighing(situation: ConditionedModel) -> ConditionedModel:
    """The situation whose evidence weighs the draws: most often, itself.

    Answers take a measurement's sample as it stands, so here too its readings teach nothing about
    its true mean and sd (a cut model: Plummer 2015).
    """
    cpds = {n: c.undrawn for n, c in situation.model.measurements.items() if c.undrawn is not c}
    findings = (
        f._replace(log_weights=cpds[f.node].log_factor(f.node, f.value))
        if f.node in cpds and f.value is not None
        else f
        for f in situation.findings
    )
    return replace(situation, findings=tuple(findings)) if cpds else situation


def carried_over(
    plain: ConditionedModel, changed: ConditionedModel, drawn: ConditionedModel
) -> ConditionedModel:
    """`drawn`, with what has `changed` in `plain`: a policy, turned arcs, and interventions.

    A policy that was found afresh, from the draws, could break a tie the other way.
    """
    if drawn is plain:
        return changed
    before, model = plain.model.nodes, drawn.model
    nodes = [
        node
        for name, node in changed.model.nodes.items()
        if (node.kind, node.parents) != (before[name].kind, before[name].parents)
    ]
    uses = plain.unknowns.survey.uses.values() if plain.unknowns else ()
    for name in (node.name for node in nodes if any(node.name in names for names in uses)):
        raise ArgumentError(f"`{name}` uses an unknown, and has an arc that may point either way")
    forced = {n: s for n, s in changed.interventions.items() if n not in plain.interventions}
    seen = changed.evidence
    return replace(
        drawn,
        model=model.with_nodes(nodes) if nodes else model,
        findings=tuple(finding for finding in drawn.findings if finding.node in seen),
        interventions={**drawn.interventions, **forced},
        under_policy=changed.under_policy,
    )


class JointDraws:
    """Of those among some `tables` that are uncertain, in a situation that is `with_draws`."""

    def __init__(self, situation: ConditionedModel, tables: Collection[str]) -> None:
        refuse_guesses(situation, tables)
        model, unknowns = situation.model, situation.unknowns
        # A node that still has shared counts was observed, and its unknown has absorbed that.
        shared = situation.unlowered.shared_counts
        self.counts = {n: c for n, c in model.counted.items() if n in tables and n not in shared}
        self.hidden = next((name for name in situation.hidden if name in tables), None)
        self._points = len(model.nodes[self.hidden].states) if self.hidden else 0
        owners = unknowns.survey.owners if unknowns and self.hidden else ()
        self.rests_on = (*owners, *self.counts)

    def count(self, samples: Count | None, usual: int) -> int:
        """The hidden node's, or else as many as were asked for."""
        return self._points or sample_count(samples) or usual

    def batches(self, count: int, size: int, seed: int) -> Iterator[tuple[range, list[Floats]]]:
        """Which draws each has, and each of the `counts` in them: (*parents, states, draws)."""
        spans = (range(start, min(start + size, count)) for start in range(0, count, size))
        cpds = list(self.counts.values())
        return zip(spans, draw_tables(cpds, count, size, seed) if cpds else repeat([]))


def refuse_guesses(situation: ConditionedModel, tables: Collection[str]) -> None:
    """What EM estimated does not say how sure it is."""
    model, twin = situation.model, situation.twin
    written = {copy: name for name, copy in twin.actual.items()} if twin else {}
    used = {written.get(name, name) for name in tables}
    marked = dict.fromkeys([*situation.unlowered.guessed, *model.guessed])
    if guessed := [name for name in marked if name in used]:
        raise ArgumentError(
            f"the numbers of {listed(guessed)} include guesses for blanks, or for which cause "
            "acted, so they would make the answer look surer than the data allow",
            model.nodes[guessed[0]].place,
            "fit complete rows only, and a table in place of a gate",
        )
