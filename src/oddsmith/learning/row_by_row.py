"""`score` for a model whose bins, or whose unknowns' points, are chosen for each distinct case."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from oddsmith.errors import EvidenceError, ImpossibleEvidence, NoReliableAnswer
from oddsmith.inference.beliefs import Beliefs
from oddsmith.inference.cases import Cases
from oddsmith.inference.discretisation import discretised
from oddsmith.inference.marginals import believe, exact
from oddsmith.learning.predict import Predictions, RowFault, columns_of, roughest
from oddsmith.model.assignments import observe
from oddsmith.model.evidence import ConditionedModel
from oddsmith.model.result import Averaging

Ask = Callable[[ConditionedModel, tuple[str, ...]], Beliefs]  # about some targets


class RowByRow:
    """As `Predictor`, with a mean and an sd for an amount."""

    def __init__(
        self,
        situation: ConditionedModel,
        observed: Sequence[str],
        targets: Sequence[str],
        memory_limit: int,
        ask: Ask | None = None,  # which lowers unknowns, and gives the bins too
    ) -> None:
        self.ask = ask
        self.situation, self.targets, self.memory_limit = situation, tuple(targets), memory_limit
        nodes = situation.model.nodes
        self.states = {n: () if nodes[n].amount else nodes[n].states for n in (*targets, *observed)}
        self.columns = [c for name in targets for c in columns_of(name, self.states[name])]
        self._beliefs(situation)  # the shared findings are no fault of any row

    def _beliefs(self, situation: ConditionedModel) -> Beliefs:
        if self.ask:
            return self.ask(situation, self.targets)
        binned = discretised(situation, self.targets, given=True, memory_limit=self.memory_limit)
        return believe(binned, self.targets, partial(exact, memory_limit=self.memory_limit))

    def _figures(self, case: Cases) -> tuple[list[float], Averaging | None]:
        """The log evidence and then each column, and how they were averaged."""
        situation = self.situation
        findings = list(situation.findings)
        for name in filter(case.known, case.columns):
            cell, states = case.columns[name].item(), self.states[name]
            findings.append(observe(situation.model.nodes[name], states[cell] if states else cell))
        try:
            beliefs = self._beliefs(replace(situation, findings=tuple(findings)))
        except ImpossibleEvidence:
            return [-np.inf, *[np.nan] * len(self.columns)], None
        figures = [beliefs.log_evidence]
        for name in self.targets:
            found = beliefs.measurements.get(name)
            figures += [found.mean, found.sd] if found else beliefs[name].values()
        return figures, beliefs.unknowns

    def __call__(self, cases: Cases) -> Predictions:
        distinct, kinds = cases.distinct()
        lines = np.empty((distinct.count, 1 + len(self.columns)))
        said: list[Averaging | None] = [None] * distinct.count
        for kind in range(distinct.count):
            try:
                lines[kind], said[kind] = self._figures(distinct.take(np.array([kind])))
            except (EvidenceError, NoReliableAnswer) as error:
                fault = error.problems[0]
                raise RowFault(int((kinds == kind).argmax()), fault.message, fault.help) from None
        log_evidence, *figures = lines[kinds].T
        by_name = dict(zip(self.columns, figures))
        posteriors = {
            name: np.stack(
                [by_name[column] for column in columns_of(name, self.states[name])], axis=1
            )
            for name in self.targets
            if self.states[name]
        }
        columns = [pl.Series(name, values, nan_to_null=True) for name, values in by_name.items()]
        return Predictions(columns, log_evidence, posteriors, averaging=roughest(said))
