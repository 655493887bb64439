"""A diagram in each of many draws of all that is uncertain, as cases side by side."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.decision.collapsing import collapsed
from oddsmith.decision.influence_diagram import InfluenceDiagram, with_decisions_fixed
from oddsmith.decision.potentials import Potentials
from oddsmith.decision.solution import Solution, cases_at_once, solve
from oddsmith.decision.utility import Attitude
from oddsmith.inference.unknowns.draws import JointDraws, for_weighing, with_draws
from oddsmith.inference.weighing import require_enough, weights_of
from oddsmith.model.names import listed
from oddsmith.model.quantities import Count

_FEWEST_DRAWS, _MOST_DRAWS = 2_000, 100_000  # by default
_CHUNKS = 8  # that the default draws fill, between those two


def along_draws(
    problem: InfluenceDiagram,
    attitude: Attitude,
    memory_limit: int,
    samples: Count | None = None,
    seed: int = 0,
) -> InfluenceDiagram:
    """The problem `with_draws`."""
    if (lowered := with_draws(problem.situation, samples, seed)) is not problem.situation:
        problem = InfluenceDiagram(with_decisions_fixed(lowered, memory_limit))
    if _draws_of(problem).counts:
        return problem.whole
    return collapsed(problem, attitude, memory_limit)


def _draws_of(problem: InfluenceDiagram) -> JointDraws:
    situation = problem.situation
    return JointDraws(situation, {*situation.hidden, *problem.tabled, *situation.measured})


class SolvedDraws:
    """Of a problem that lies `along_draws`."""

    def __init__(
        self,
        problem: InfluenceDiagram,
        attitude: Attitude,
        memory_limit: int,
        samples: Count | None = None,
        seed: int = 0,
    ) -> None:
        self.problem, self.attitude, self.memory_limit = problem, attitude, memory_limit
        self.seed, self.draws = seed, _draws_of(problem)
        self.rests_on, one = self.draws.rests_on, problem.diagram
        if problem.hidden:
            one = self._as_cases(one.with_cases(1), range(1))
        self.chunk = cases_at_once(one, attitude, memory_limit)
        usual = min(max(_CHUNKS * self.chunk, _FEWEST_DRAWS), _MOST_DRAWS)
        self.count = self.draws.count(samples, usual)
        if problem.hidden and attitude.bankroll is not None:
            self.chunk = self.count  # the states of a running total must be the same in every draw
        few = self.rests_on and self.count <= _CHUNKS * self.chunk
        self._kept = list(self._drawn(problem.diagram)) if few else None

    def _drawn(self, plain: Potentials) -> Iterator[Potentials]:
        """With the payoffs of `plain`."""
        for span, tables in self.draws.batches(self.count, self.chunk, self.seed):
            diagram = plain.with_cases(len(span))
            if tables:
                drawn = dict(zip(self.draws.counts, tables))
                diagram = replace(self.problem.varied(drawn), payoffs=plain.payoffs)
            yield self._as_cases(diagram, span) if self.problem.hidden else diagram

    def _as_cases(self, diagram: Potentials, span: range) -> Potentials:
        (hidden,), (case,) = self.problem.hidden, diagram.kept
        others = tuple(table for table in diagram.tables if table.scope[-1] != hidden)
        part = replace(diagram, tables=others).narrowed(hidden, list(span))
        names = tuple(case if v == hidden else v for v in range(len(diagram.sizes)))
        tables, weights, payoffs = (
            tuple(factor.renamed(names) for factor in factors)
            for factors in (part.tables, part.weights, part.payoffs)
        )
        return replace(part, tables=tables, weights=weights, payoffs=payoffs)

    def solutions(
        self, change: Callable[[Potentials], Potentials] = lambda diagram: diagram
    ) -> Iterator[Solution]:
        """Of a changed diagram, in each chunk of the draws."""
        diagrams = self._kept or self._drawn(self.problem.diagram)
        return (solve(change(each), self.attitude, self.memory_limit) for each in diagrams)

    def values(self, change: Callable[[Potentials], Potentials]) -> Floats:
        return np.concatenate([each.value for each in self.solutions(change)])

    def best(self) -> tuple[Floats, Floats, Floats]:
        """In each draw: the best policy's value, each first option's, and the draw's weight.

        Raises NoReliableAnswer if too few draws explain the findings.
        """
        found = [(s.value, s.options.value, s.log_evidence) for s in self.solutions()]
        values, options, logs = (np.concatenate(arrays, axis=-1) for arrays in zip(*found))
        if (weighing := for_weighing(self.problem.situation)) is not self.problem.situation:
            arguments = self.attitude, self.memory_limit, self.count, self.seed
            scales = SolvedDraws(InfluenceDiagram(weighing), *arguments)
            logs = np.concatenate([each.log_evidence for each in scales.solutions()])
        weights = weights_of(logs)
        require_enough(weights, listed(self.rests_on), "raise --samples")
        return values, options, weights

    def means(self, outcome: str, each: Solution) -> Floats:
        """An outcome by option and draw, with later decisions as in the solution for `each`."""
        diagrams = self._drawn(
            replace(self.problem.diagram, payoffs=self.problem.payoffs_in(outcome))
        )
        kept = (each.imposed_on(diagram.keeping(diagram.first)) for diagram in diagrams)
        return np.hstack([solve(d, Attitude(), self.memory_limit).value for d in kept])
