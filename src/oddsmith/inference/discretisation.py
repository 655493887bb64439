"""Dynamic discretisation (Neil, Tailor and Marquez 2007): bins that follow the posterior.

Each round answers the question over some bins, and then places more of them where that posterior,
and the posterior given each rare outcome, need them. The error mostly falls as the square of the
bins' widths, so the change from one round to the next, with 1.6 times as many, estimates it from
above. Tails are cut, and taken further in whenever the posterior reaches what was cut off.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import NamedTuple, cast

import numpy as np

from oddsmith import limits
from oddsmith.arrays import Floats
from oddsmith.errors import (
    EvidenceError,
    ImpossibleEvidence,
    ModelError,
    NoReliableAnswer,
    TooLarge,
)
from oddsmith.inference.factors import case_of
from oddsmith.inference.marginals import marginals_of
from oddsmith.inference.memo import MOST_CELLS
from oddsmith.inference.spreads import QUANTILES
from oddsmith.model.amounts.binning import FIRST_LEVEL, Binning, shares_of
from oddsmith.model.amounts.grid import BinGrid
from oddsmith.model.amounts.probes import check_ties
from oddsmith.model.amounts.steps import as_shown, fine
from oddsmith.model.assignments import observe
from oddsmith.model.evidence import ConditionedModel, Finding
from oddsmith.model.model import Model
from oddsmith.model.names import listed
from oddsmith.model.nodes import Node, as_uniform, cpd_of

OF_SD, OF_CHANCE, LEAST_CHANCE = 0.005, 0.01, 1e-5  # the stated accuracy
_MARGIN = 0.6  # of that, which the last change must be within
_SLOW_MARGIN = 0.5  # where a crease runs across cells, the error is 1 / 0.6 times the last change
_LAST_MARGIN = 0.9  # of the error itself, as extrapolated
_GROWTH = 1.6
_FIRST_ROUNDS, _MOST_ROUNDS = 30, 100
_MOST_LEVEL = 1_200
_BYTES_PER_ENTRY = 20  # of a table, with a plan's copy of it, and the last round's smaller table
_RARE = 0.02
_MOST_RARE = 4  # outcomes, given each of which bins are placed
_MOST_WEIGHED = 100  # findings, each of which takes three passes a round
_PROFILED = QUANTILES[1:-1]  # of a payoff
_CUT_OFF = 1e-9  # of the posterior, or of its variance, that may lie beyond the bins


class _Answer(NamedTuple):
    masses: dict[str, Floats]
    log_evidence: float


def discretised(
    situation: ConditionedModel,
    asked: Collection[str] = (),
    given: bool = False,
    subsets: bool = False,
    memory_limit: int = limits.MEMORY,
) -> ConditionedModel:
    """The situation over bins that give the `asked` nodes, or all, to the stated accuracy.

    If the findings are `given`, the result serves only questions with all of them. With `subsets`
    it is as accurate for each of them, for all but each, and for those up to each.
    Raises NoReliableAnswer where no bins that fit in memory are enough.
    """
    if subsets and len(situation.findings) > _MOST_WEIGHED:
        message = f"with amounts, at most {_MOST_WEIGHED} findings can be weighed one by one"
        raise TooLarge(message, help="`query` takes any number of them")
    refiner = _Refiner(situation, asked, given, subsets, memory_limit)
    with np.errstate(all="ignore"):
        return refiner.run()


@dataclass
class _Refiner:
    situation: ConditionedModel
    asked: Collection[str]
    given: bool
    subsets: bool
    memory_limit: int

    def __post_init__(self) -> None:
        model, findings = self.situation.model, self.situation.findings
        seen = {f.node: f.value for f in findings if f.span and f.value is not None}
        most = self.memory_limit // _BYTES_PER_ENTRY
        self.binning = binning = Binning(
            model, self.situation.set_to, seen, self.given, most_entries=most
        )
        if self.subsets and self.asked:
            binning.leaves = set(seen).difference(self.asked, *model.parents.values())
        for finding in findings:
            binning.marks[fine(finding.node)] += finding.span.ends if finding.span else ()
        asked = {*(self.asked or model.nodes), *model.utilities}
        self.sds: dict[str, float] = {}
        self.wanted = model.ancestors([*asked, *(f.node for f in findings)])
        moved = model.descendants(self.wanted.intersection(model.amounts))
        moved |= model.descendants(model.ancestors(f.node for f in findings))
        self.is_creased = any(s.is_creased for s in binning.steps if s.owner.name in self.wanted)
        self.amounts = [
            s.name for s in binning.steps if s.is_amount and s.owner.name in self.wanted
        ]
        self.watched = [fine(name) for name in model.amounts if name in asked]
        payoffs = (step for step in binning.steps if step.name in model.utilities)
        self.payoffs = [name for step in payoffs for name in step.amounts]
        self.watched += self.payoffs
        # A payoff or a measurement rests on the chances of the states and tests that give it.
        asked.update(*[model.parents[name] for name in asked if not model.nodes[name].states])
        own = (n for n in model.chance if n in asked and n in moved and model.nodes[n].states[1:])
        tests = (s.name for s in binning.steps if s.owner.kind == "utility" and s.states)
        self.watched += [*own, *tests]
        inputs = (p.name for s in binning.steps if s.owner.name in self.wanted for p in s.discrete)
        self.targets = tuple(dict.fromkeys([*self.amounts, *self.watched, *inputs]))

    def run(self) -> ConditionedModel:
        level, settling, before, worst = FIRST_LEVEL, _FIRST_ROUNDS, None, (inf, "")
        remedy = "look for a tail too heavy to have an sd, or ask about fewer nodes"
        for turn in range(_MOST_ROUNDS):
            try:
                self.last = level, self.binning.for_model(self.situation.model)
                nodes = self.binning.nodes(level, self.wanted)
                if not turn:
                    check_ties(self.binning, nodes, self.wanted)
                answers, others = self._answers(nodes)
            except TooLarge:
                if before is None:
                    raise
                remedy = "ask about fewer nodes, or raise --memory-limit"
                break
            if not answers or self._reaches_cut([*answers, *others]):
                self._widen(nodes, impossible=not answers)
                level, settling, before, worst = FIRST_LEVEL, _FIRST_ROUNDS, None, (inf, "")
                continue
            now = [self._figures(answer) for answer in answers]
            if before is not None and len(before) == len(now):
                changes = (change for old, new in zip(before, now) for change in _changes(old, new))
                earlier, worst = worst[0], max([*changes, *self._coarseness(answers)])
                if self._has_settled(worst[0], earlier):
                    self.figures = now
                    return self._result(nodes, answers[0], worst[0])
            crowded = self._adapt(answers, others)
            if before is None and settling and (crowded or settling == _FIRST_ROUNDS):
                settling -= 1
                continue
            if (level := round(level * _GROWTH)) > _MOST_LEVEL:
                break
            before = now
        if self.is_creased:
            remedy = "leave out what cancels: for `max(a, b) - a > 0`, write `b > a`"
        what = f"`{as_shown(worst[1])}`" if worst[1] else "the findings"
        raise NoReliableAnswer(f"no bins that fit give {what} to the stated accuracy", help=remedy)

    def _has_settled(self, change: float, earlier: float) -> bool:
        """The earlier change counts too, lest the last one be small by luck."""
        if self.is_creased:
            return max(change, earlier / _GROWTH) <= _SLOW_MARGIN
        if self.binning.entries * _GROWTH**3 > self.binning.most_entries and change < earlier < inf:
            # No finer bins would fit, so go by the sum of the changes still to come (Richardson).
            fall = min(earlier / max(change, 1e-300), _GROWTH**2)
            if change <= _LAST_MARGIN * (fall - 1) and earlier <= _MARGIN * _GROWTH**4:
                return True
        return change <= _MARGIN and earlier <= _MARGIN * _GROWTH**4

    def _findings(self, nodes: Mapping[str, Node]) -> tuple[Finding, ...]:
        return tuple(self._finding(finding, nodes) for finding in self.situation.findings)

    def _finding(self, finding: Finding, nodes: Mapping[str, Node]) -> Finding:
        name, hidden = finding.node, fine(finding.node)
        if finding.span is None:
            measured = finding.value is not None
            return observe(nodes[name], finding.value) if measured else finding
        if finding.value is not None and finding.value == self.binning.seen[name]:
            scope, logs = self.binning.likelihoods[hidden]
            if np.isposinf(logs).any():
                message = f"the density of `{name}` at {finding.text} is infinite"
                raise EvidenceError(message, help="give a range around that value")
        else:
            scope, logs = (hidden,), np.log(finding.span.holds(self.binning.grids[hidden].centres))
        return finding._replace(scope=scope, log_weights=logs.astype(float))

    def _views(self, nodes: Mapping[str, Node]) -> Iterator[tuple[Finding, ...]]:
        """The sets of findings under which the answers must be right, the question's own first."""
        findings, model = self._findings(nodes), self.situation.model
        yield findings
        if self.subsets and findings:
            yield ()
            for at in range(len(findings) if findings[1:] else 0):
                yield from (findings[at : at + 1], findings[:at] + findings[at + 1 :])
            yield from (findings[:at] for at in range(2, len(findings) - 1))
        free = (name for name in model.decisions if name not in self.situation.settled)
        options = [Finding(n, "", s) for n in free for s in range(len(model.nodes[n].states))]
        yield from ((*findings, option) for option in options)

    def _answers(self, nodes: Mapping[str, Node]) -> tuple[list[_Answer], list[_Answer]]:
        """Under each view, and given each rare outcome. Every option of a decision is as likely."""
        chance = [as_uniform(n) if n.kind == "decision" else n for n in nodes.values()]
        model = self.binning.as_model(node for node in chance if node.kind == "chance")

        def answer(findings: tuple[Finding, ...]) -> _Answer | None:
            if any(f.log_weights is not None and f.log_weights.max() == -inf for f in findings):
                return None
            case = case_of(ConditionedModel(model, findings, self.situation.interventions))
            found = marginals_of(model, case, self.targets, (), self.memory_limit)
            if self.binning.entries > MOST_CELLS // 4:
                model.memo.clear()  # each plan holds its own copy of the tables
            if found is None:
                return None
            masses = {n: np.array([*p.values()]) for n, p in found.posteriors.items()}
            return _Answer(masses, found.log_evidence)

        views = list(self._views(nodes))
        if (main := answer(views[0])) is None:
            return [], []
        outcomes = [
            (chance, name, state)
            for name in self.watched
            if name not in self.binning.grids
            for state, chance in enumerate(main.masses[name].tolist())
            if LEAST_CHANCE / 100 < chance < _RARE
        ]
        rare = sorted(outcomes)[:_MOST_RARE]
        supposed = ((*views[0], Finding(name, "", state)) for _, name, state in rare)
        more, others = (list(filter(None, map(answer, each))) for each in (views[1:], supposed))
        return [main, *more], others

    def _posterior(self, name: str, answer: _Answer) -> BinGrid:
        return self.binning.grids[name].holding(answer.masses[name])

    def _reaches_cut(self, answers: Sequence[_Answer]) -> bool:
        for grid in (self._posterior(name, each) for name in self.amounts for each in answers):
            mean, sd = grid.moments
            far = ((grid.centres[grid.beyond] - mean) / sd) ** 2 / 1e3 if sd else 0
            if (grid.masses[grid.beyond] * (1 + far)).sum() > _CUT_OFF:
                return True
        return False

    def _widen(self, nodes: Mapping[str, Node], impossible: bool) -> None:
        binning = self.binning
        if binning.tail > 1e-300 and any(any(binning.grids[n].cut) for n in self.amounts):
            binning.forget_ranges()
            return
        if not impossible:
            message = "the answer lies too far in a tail to be worked out"
            raise NoReliableAnswer(message, help="check the findings, and their units")
        findings = self._findings(nodes)
        for finding in findings:
            if finding.span and finding.log_weights.max() == -inf:  # type: ignore[union-attr]
                message = f"`{finding}` is outside the values that `{finding.node}` can take"
                raise ImpossibleEvidence(message, help="check the finding, and its units")
        said = listed([str(finding) for finding in findings])
        raise ImpossibleEvidence(
            f"the findings {said} cannot happen, or have a chance below 1e-300"
        )

    def _adapt(self, answers: Sequence[_Answer], others: Sequence[_Answer]) -> bool:
        """Say where the next bins go, and whether a few of these hold most of a posterior."""
        binning, main, crowded = self.binning, answers[0], False
        binning.needs = {name: grid.need() for name, grid in binning.grids.items()}
        for name in self.amounts:
            grid, rest = self._posterior(name, main), [*answers[1:], *others]
            further = sum(self._posterior(name, each).need() for each in rest) / max(len(rest), 1)
            binning.needs[name] = binning.needs[name] / 16 + grid.need() + further
            crowded |= bool(grid.masses[grid.halves > 0].max(initial=0) > 0.4)
            crowded |= grid.moments[1] < self.sds.get(name, 0) / 2  # it is still closing in
            self.sds[name] = grid.moments[1]
            if grid.whole:
                low, high = grid.quantiles([LEAST_CHANCE / 100, 1 - LEAST_CHANCE / 100])
                binning.spans[name] = low, high
        binning.needs = {name: need for name, need in binning.needs.items() if need.any()}
        for name in self.payoffs:
            grids = (self._posterior(name, each) for each in answers)
            binning.pins[name] = [
                at + side * OF_SD * grid.moments[1]
                for grid in grids
                for at in grid.quantiles(_PROFILED).tolist()
                for side in (-_MARGIN, _MARGIN)
            ]
        binning.chances = {n: p for n, p in main.masses.items() if n not in binning.grids}
        return crowded

    def _coarseness(self, answers: Sequence[_Answer]) -> Iterator[tuple[float, str]]:
        """A risk profile takes each bin as one total, so those at its quantiles must be thin."""
        for name in self.payoffs:
            for grid in (self._posterior(name, each) for each in answers):
                found = grid.quantiles(_PROFILED)
                gap = abs(grid.means[grid.bin(found)] - found).max()
                yield gap / max(OF_SD * grid.moments[1], 1e-9 * abs(found).max(), 1e-300), name

    def _figures(self, answer: _Answer) -> dict[str, "BinGrid | Floats | float"]:
        grids, watched = self.binning.grids, self.watched
        found: dict[str, BinGrid | Floats | float] = {
            n: self._posterior(n, answer) if n in grids else answer.masses[n] for n in watched
        }
        for name in self.payoffs:
            found[f"{name} < 0"] = self._posterior(name, answer).below(0.0) @ answer.masses[name]
        return found | {"": answer.log_evidence}

    def _result(self, nodes: dict[str, Node], answer: _Answer, share: float) -> ConditionedModel:
        for name in self.situation.model.amounts:
            if fine(name) in answer.masses:
                grid = self._posterior(fine(name), answer)
                nodes[name] = self.binning.shown(name, grid, error=share * OF_SD * grid.moments[1])
        return self._situation(nodes)

    def _situation(self, nodes: Mapping[str, Node]) -> ConditionedModel:
        model, findings = self.binning.as_model(nodes.values(), BinnedModel), self._findings(nodes)
        vars(model).update(
            refiner=self, findings=findings, structural=self.situation.model.structural
        )
        return replace(self.situation, model=model, findings=findings)

    def moved(self, source: Model, slightly: bool, shown: Mapping[str, Node]) -> Model:
        """For other parameters. Bins stay put for a slight change, so that slopes are smooth."""
        other = replace(self, situation=replace(self.situation, model=source))
        if slightly:
            level, other.binning = self.last[0], self.last[1].for_model(source)
            nodes = other.binning.nodes(level, self.wanted)
        else:
            try:
                nodes = dict(other.run().model.nodes)
            except (NoReliableAnswer, TooLarge) as error:
                raise ModelError(error.problems[0].message) from None
        for name, like in shown.items():
            rows = shares_of(other.binning.grids[fine(name)], like.bins)
            nodes[name] = replace(like, cpd=cpd_of(like).with_rows(rows))
        return other._situation(nodes).model


class BinnedModel(Model):
    """A model over the bins of one question. Its `findings` are that question's."""

    refiner: _Refiner
    findings: tuple[Finding, ...]

    @cached_property
    def rebinning(self) -> frozenset[str]:
        source, stepped = self.refiner.situation.model, self.refiner.binning.by_node.keys()
        return frozenset(name for name in source.params if stepped & source.users_of(name))

    def users_of(self, parameter: str) -> list[str]:
        return [] if parameter in self.rebinning else super().users_of(parameter)

    def with_params(self, values: Mapping[str, float]) -> Model:
        changes = {n: abs(v - self.values[n]) for n, v in values.items() if v != self.values[n]}
        if self.rebinning.isdisjoint(changes):
            return super().with_params(values)
        slightly = all(by <= 1e-4 * abs(self.values[n]) + 1e-8 for n, by in changes.items())
        source = self.refiner.situation.model.with_params(values)
        with np.errstate(all="ignore"):
            return self.refiner.moved(source, slightly, {n: self.nodes[n] for n in self.binned})


def are_alike(first: Model, second: Model, unless: Collection[str]) -> bool:
    """Whether two binnings of one question give all but some nodes the same figures."""
    ours, theirs = (cast(BinnedModel, model).refiner.figures for model in (first, second))
    theirs = [{n: figure for n, figure in view.items() if n not in unless} for view in theirs]
    changes = (change for old, new in zip(ours, theirs) for change, _ in _changes(old, new))
    return max(changes) <= _MARGIN


def _changes(
    before: Mapping[str, object], now: Mapping[str, object]
) -> Iterator[tuple[float, str]]:
    """How far each figure has moved, as a share of what the stated accuracy allows."""
    for name, new in now.items():
        old = before[name]
        if isinstance(new, BinGrid) and isinstance(old, BinGrid):
            mean, sd = new.moments
            # A quantile jumps across a gap, so it is held against those just beside it.
            low, high = (old.quantiles(np.add(QUANTILES, slack)) for slack in (-1e-5, 1e-5))
            found = new.quantiles(QUANTILES)
            gaps = [*(low - found), *(found - high), *abs(np.subtract(new.moments, old.moments))]
            change = max(gaps) / max(OF_SD * sd, 1e-12 * abs(mean), 1e-300)
        elif isinstance(new, np.ndarray):
            change = (abs(new - old) / np.maximum(new, LEAST_CHANCE)).max() / OF_CHANCE
        else:
            change = abs(new - old) / OF_CHANCE  # type: ignore[operator]
        yield float(np.nan_to_num(change, nan=inf)), name
