"""Credible intervals on posteriors, by importance sampling (Owen 2013).

Each draw t of all that is uncertain is one case of a batch, and gives P(x | e, t). The evidence
tells something about t, so the draw has the weight P(e | t). The interval runs between weighted
quantiles. Situations must be `with_draws`, and a drawn table is logs: (*parents, states, draws).
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.engine.contraction import Contraction, Run
from oddsmith.engine.contraction_plan import batch_size
from oddsmith.engine.factor_graph import Conditioned
from oddsmith.errors import NoReliableAnswer
from oddsmith.inference.beliefs import Distribution, Intervals
from oddsmith.inference.d_separation import reach_of
from oddsmith.inference.factors import Factors, case_of
from oddsmith.inference.remedies import memory_remedy
from oddsmith.inference.unknowns.draws import JointDraws, for_weighing
from oddsmith.inference.weighing import FEWEST_DRAWS, central, effective, require_enough, weights_of
from oddsmith.memory import too_large
from oddsmith.model.cpds.tables import DirichletTable
from oddsmith.model.evidence import ConditionedModel
from oddsmith.model.names import listed
from oddsmith.model.quantities import Count

Batch = tuple[Ints, list[Floats]]  # for some draws, the hidden node's states and the tables

_ROUNDING = 1e-14  # of a difference between posteriors
_CELLS_PER_ENTRY = 4  # drawing one takes about as long
_CELLS_PER_ROW = 256  # and a measurement's mean and sd
_USUAL_DRAWS, _MOST_USUAL_DRAWS = 2_000, 20_000
_QUICK_CELLS = 2**23  # a small model has more draws, up to this much work
_WORTH_WEIGHING = 0.25  # effective draws for each draw, below which the weights are given up
_HOPELESS = 6  # effective draws among the first `FEWEST_DRAWS`
_WAYS_OUT = "raise --samples, fix a parameter with --set, or ask without --interval"


def credible_intervals(
    situation: ConditionedModel,
    means: Mapping[str, Distribution],
    level: float,
    samples: Count | None,
    seed: int,
    memory_limit: int,
    versus: ConditionedModel | None = None,
) -> Intervals:
    """Central intervals around `means`: posteriors, less those of any situation `versus`.

    Where nothing that is uncertain bears on them, the intervals are single points. Raises
    NoReliableAnswer for too few effective draws, or if the findings weigh them otherwise `versus`.
    """
    worlds, nodes = [situation, versus] if versus else [situation], situation.model.nodes
    bounds = {name: {s: (p, p) for s, p in found.items()} for name, found in means.items()}
    errors = {name: dict.fromkeys(found, (0.0, 0.0)) for name, found in means.items()}
    free = [name for name in means if name not in situation.settled and nodes[name].states[1:]]
    reaches = [reach_of(world, free) for world in worlds]
    bearing = tuple(f for f in situation.findings if any(reach.bears(f) for reach in reaches))
    tables = set().union(*(reach.tables for reach in reaches))
    if situation.hidden:
        # Even behind a finding, the hidden node is far quicker to fix than to sum out.
        above = situation.model.ancestors(finding.node for finding in bearing)
        tables |= above.intersection(situation.hidden)
    if not (draws := JointDraws(situation, tables)).rests_on:
        return Intervals(level, bounds, errors, 0, 0.0)
    worlds = [replace(world, findings=bearing) for world in worlds]
    drawn, weights, worth = _Sampler(worlds, free, draws, samples, seed, memory_limit).weighted()
    if versus:
        drawn[np.abs(drawn) < _ROUNDING] = 0.0
    found = iter(central(drawn.clip(-1, 1, out=drawn), weights, worth, level))
    for name in free:
        for state, (ends, error) in zip(nodes[name].states, found):
            bounds[name][state], errors[name][state] = ends, error
    return Intervals(level, bounds, errors, len(weights), worth)


def cells_of_a_draw(situation: ConditionedModel, targets: Sequence[str], memory_limit: int) -> int:
    """About how much work each draw will take, in a situation that need not have them yet."""
    model, pattern = situation.model, case_of(situation).pattern
    factors = Factors(model, pattern._replace(forced=(*pattern.forced, *situation.hidden)), targets)
    with memory_remedy():
        plan = Contraction(factors.network, memory_limit, effort=0.0).plan
    entries = sum(c.probabilities.size for n, c in model.counted.items() if n in factors.relevant)
    measured = situation.measured.keys() & situation.unlowered.sampled
    rows = sum(len(situation.unlowered.measurements[name].rows.values) for name in measured)
    return sum(plan.cells) + _CELLS_PER_ENTRY * entries + _CELLS_PER_ROW * rows


class _World:
    """A situation whose hidden node, and whose tables of counts, are given by each case."""

    def __init__(
        self, situation: ConditionedModel, targets: Sequence[str], draws: JointDraws, limit: int
    ) -> None:
        self.limit = limit
        (pattern, states, logs), hidden = case_of(situation), [draws.hidden] if draws.hidden else []
        pattern = pattern._replace(forced=(*pattern.forced, *hidden))
        probes = [(name,) for name in targets]
        self.factors = Factors(situation.model, pattern, probes=probes, opened=list(draws.counts))
        self.logs = logs + self.factors.blank_probes()
        whole, each = self.factors.network, frozenset(self.factors.variables(hidden))
        self.conditioned = Conditioned(replace(whole, fixed=whole.fixed - each), states)
        self.network = replace(self.conditioned.network, fixed=each)
        self._solvers: dict[int, Contraction] = {}
        # A world with no targets only weighs the draws of another.
        self.weighing = for_weighing(situation) if targets else situation
        self._scales = (
            None if self.weighing is situation else _World(self.weighing, (), draws, limit)
        )

    def solver(self, cases: int) -> Contraction:
        if cases not in self._solvers:
            with memory_remedy():
                self._solvers[cases] = Contraction(self.network, self.limit, cases=cases)
        return self._solvers[cases]

    def run(self, points: Ints, tables: list[Floats]) -> tuple[Floats, Floats]:
        """In each draw, the log weight and each state's posterior."""
        run = self._run(points, tables)
        weighed = self._scales._run(points, tables) if self._scales else run
        return weighed.log_evidence, np.concatenate(run.posteriors(self.factors.probes))

    def _run(self, points: Ints, tables: list[Floats]) -> Run:
        size, whole, probes = len(points), self.factors.network, self.factors.probes
        logs = [np.broadcast_to(each[..., None], (*each.shape, size)) for each in self.logs]
        for factor, table in enumerate(tables, start=probes.stop):
            logs.append(table.reshape(*whole.shape(factor), size))
        states = dict.fromkeys(self.network.fixed, points)
        return self.solver(size).run(states, self.conditioned.logs(logs))


class _Sampler:
    def __init__(
        self,
        situations: Sequence[ConditionedModel],
        targets: Sequence[str],
        draws: JointDraws,
        samples: Count | None,
        seed: int,
        memory_limit: int,
    ) -> None:
        self.draws, self.seed, self.limit = draws, seed, memory_limit // len(situations)
        self.worlds = [_World(each, targets, draws, self.limit) for each in situations]
        self.weighing = self.worlds[0].weighing
        plan = max((world.solver(0).plan for world in self.worlds), key=lambda p: p.peak_bytes)
        entries = sum(cpd.probabilities.size for cpd in draws.counts.values())
        quick = _QUICK_CELLS // (sum(plan.cells) + entries) // 1000 * 1000
        self.count = draws.count(samples, min(max(quick, _USUAL_DRAWS), _MOST_USUAL_DRAWS))
        width = sum(self.worlds[0].factors.shape(targets))
        if (needed := 8 * self.count * (width + 8)) > memory_limit:
            remedy = "ask about fewer nodes, lower --samples, or raise --memory-limit"
            raise too_large(f"keeping {self.count:,} draws", needed, memory_limit, remedy)
        self.size = batch_size(plan, self.count, self.limit, beside=entries)
        self.drawn = np.empty((width, self.count))
        self.logs = np.empty(self.count)

    def weighted(self) -> tuple[Floats, Floats, float]:
        """Each state's figure in each draw, the draws' weights, and how many they are worth."""
        names = listed(self.draws.rests_on)
        if self._does_the_prior_serve():
            weights = weights_of(self.logs)
            return self.drawn, weights, require_enough(weights, names, _WAYS_OUT)
        # A few draws have all the weight, so draw from what the evidence makes of the tables.
        worth = 0.0
        if self.draws.hidden:
            from oddsmith.inference.unknowns.averaging import effective_draws

            worth = effective_draws(self.weighing, self.limit, _WAYS_OUT)
        deque(self._fill(self._informed_batches()), maxlen=0)
        weights = (self.logs > -np.inf).astype(float)
        kept = require_enough(weights, names, _WAYS_OUT)
        # To pick among the hidden node's draws adds its own noise to theirs.
        return self.drawn, weights, kept * worth / (kept + worth) if worth else kept

    def _does_the_prior_serve(self) -> bool:
        """Fill in its draws, unless it proves better to draw the counts given the evidence."""
        for done in self._fill(self._batches()):
            is_poor = done >= FEWEST_DRAWS and self._worth(FEWEST_DRAWS) < _HOPELESS
            if is_poor and self.draws.counts:
                return False
        enough = max(_WORTH_WEIGHING * self.count, FEWEST_DRAWS)
        return not self.draws.counts or round(self._worth(self.count)) >= enough

    def _worth(self, count: int) -> float:
        """Of the first draws."""
        return effective(weights_of(self.logs[:count]))

    def _batches(self) -> Iterator[Batch]:
        for span, tables in self.draws.batches(self.count, self.size, self.seed):
            with np.errstate(divide="ignore"):
                tables = [np.log(table) for table in tables]
            yield np.arange(span.start, span.stop), tables

    def _informed_batches(self) -> Iterator[Batch]:
        """Each draw also counts one whole case, drawn given the evidence. That is exact."""
        from oddsmith.inference.sampling import simulate

        hidden, counts = self.draws.hidden, self.draws.counts
        families = [(*self.weighing.model.parents[name], name) for name in counts]
        names = [*dict.fromkeys(name for family in families for name in family)]
        names += [hidden] if hidden else []
        chunks = list(simulate(self.weighing, self.count, self.seed, self.limit, names))
        cases = {name: np.concatenate([chunk.columns[name] for chunk in chunks]) for name in names}
        random = np.random.default_rng([self.seed, 1])
        for span, tables in self._batches():
            informed = [
                with_case(cpd, logs, [cases[name][span] for name in family], random)
                for cpd, logs, family in zip(counts.values(), tables, families)
            ]
            yield cases[hidden][span] if hidden else span, informed

    def _fill(self, batches: Iterable[Batch]) -> Iterator[int]:
        """Write in each batch's figures and log evidence, and yield how many draws are done."""
        done, offset, (first, *others) = 0, None, self.worlds
        for points, tables in batches:
            span = slice(done, done := done + len(points))
            self.logs[span], self.drawn[:, span] = first.run(points, tables)
            for other in others:
                theirs, found = other.run(points, tables)
                self.drawn[:, span] -= found
                offset = _common_offset(self.logs[span], theirs, offset)
            del tables  # or two batches would be held at once
            yield done


def _common_offset(ours: Floats, theirs: Floats, offset: float | None) -> float | None:
    """Of two log evidences. If it varies, each posterior averages over other draws."""
    if offset is None and (possible := ours > -np.inf).any():
        offset = float(theirs[possible][0] - ours[possible][0])
    if offset == -np.inf or not np.allclose(ours + (offset or 0.0), theirs, rtol=1e-12, atol=1e-9):
        raise NoReliableAnswer(
            "a finding follows from the cause, and teaches something else under each setting, "
            "so their difference has no range of its own"
        )
    return offset


def with_case(
    cpd: DirichletTable, logs: Floats, case: Sequence[Ints], random: np.random.Generator
) -> Floats:
    """Draws of a table, turned into draws from its counts and one more case each.

    `case` has the states of the parents and then of the node. Counting it moves a Beta(1, total)
    share of its row onto its state.
    """
    *parents, states = case
    draws = np.arange(len(states))
    rows = cpd.rows.serving
    used = np.broadcast_to(rows[tuple(parents)], draws.shape)
    kept = -random.standard_exponential(len(draws)) / cpd.concentrations.sum(axis=1)[used]
    moved = np.full(logs.shape[-2:], -np.inf)
    moved[states, draws] = np.log(-np.expm1(kept))
    return np.where(rows[..., None, None] == used, np.logaddexp(logs + kept, moved), logs)
