"""Which unknowns a question needs, and to what degree, once what it saw has been absorbed."""

from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from oddsmith.errors import ArgumentError, Faults, ModelError
from oddsmith.model.binding import Binder, item_parameters
from oddsmith.model.evidence import ConditionedModel, Question
from oddsmith.model.model import Model
from oddsmith.model.names import names_of
from oddsmith.model.unknowns.laws import Parameters
from oddsmith.model.unknowns.points import scattered
from oddsmith.model.unknowns.uses import CountsUse, ParameterUse, Use
from oddsmith.model.variables import Variable, numbered_states

WAYS_OUT = "fix a parameter with --set, or use the means with --plug-in"


class Uses:
    """A model's uses of unknowns, each made and checked when it is first needed."""

    def __init__(self, model: Model) -> None:
        self.model, self.parameters = model, Parameters(model)
        self.users = {user for name in model.uncertain for user in model.users_of(name)}
        self._binder = Binder(model.params, Faults())
        self._made: dict[Hashable, Use] = {}
        self._tried: dict[Hashable, dict[str, Any]] = {}  # values, which the copies of a node share
        for name in (name for name in model.uncertain if name in model.structural):
            message = f"`{name}` is uncertain, but the model's copies or states depend on it"
            remedy = f"make it a node, under `chance`, to work out an amount from it; or {WAYS_OUT}"
            raise ModelError(message, model.params[name].place, remedy)

    def __getitem__(self, name: str) -> Use:
        node: Any = self.model.nodes[name]
        key: Hashable = name
        if node.copy:
            own = item_parameters(node.copy.address, node.cpd.mentioned)
            key = id(node.cpd), node.tie, *own.values()
        if key not in self._made:
            if name in self.users:
                use = ParameterUse(self.model, name, self.parameters, self._binder)
                self._check_ranges(use)
            self._made[key] = use if name in self.users else CountsUse(self.model, name)
        return self._made[key]

    def _check_ranges(self, use: ParameterUse) -> None:
        """Try values far into the tails, which an exact rule of a few points would never meet."""
        count = max(
            min(512 * len(use.unknowns), 2048, 2**21 // max(use.cpd.rows.values.size, 1)), 64
        )
        scores, chances = scattered(len(use.unknowns), count)
        if (key := (*use.unknowns, count)) not in self._tried:
            at = dict(zip(use.unknowns, scores))
            self._tried[key] = self.parameters.values(use.unknowns, at, {}, chances)
        values = self._tried[key]
        if not use.cpd.formula:  # which is never left to such a rule
            use.varied([Variable(" ", numbered_states(count))], values, chances)


class Survey:
    """An unknown in which the answer is linear stays at its mean, which is then exact."""

    def __init__(self, situation: ConditionedModel, question: Question, uses: Uses) -> None:
        self.situation, self.question, self.parameters = situation, question, uses.parameters
        self.model, self.wanted = situation.model, question.parameters
        # What another policy or world does not know, or a question takes away, cannot be absorbed.
        self.keeps_findings = question.findings == "kept" and not (
            situation.had or (self.model.decisions and situation.onlooker)
        )
        self._refuse_uncertain_likelihoods()
        self.uses: dict[Use, list[str]] = {}
        self.degrees: Any = Counter()
        behind = [far for near in self.wanted for far in self.parameters.behind[near]]
        self.unknowns = {name: self.parameters.unknowns[name] for name in behind}
        self.degrees.update(dict.fromkeys(behind, inf))
        counted = _sure_counts(self.model) if question.rounds else self.model.shared_counts
        needed = filter(self.needed.__contains__, self.model.order)
        users = [name for name in needed if name in uses.users or name in counted]
        self._absorb((name, uses[name]) for name in users)
        if situation.had:  # each world has a copy
            self.degrees.update(self.degrees)
        if question.rounds:
            self.degrees = dict.fromkeys(self.unknowns, inf)
        self.varying = [name for name, degree in self.degrees.items() if degree > 1]

    @cached_property
    def owners(self) -> tuple[str, ...]:
        """The unknowns that vary, as a user knows them."""
        return tuple(dict.fromkeys(self.unknowns[name].owner for name in self.varying))

    @cached_property
    def means(self) -> dict[str, Any]:
        """Those that do not vary, but have absorbed something."""
        varying = set(self.varying)
        still = (u for u in self.unknowns.values() if u.learnt and u.name not in varying)
        return {u.name: np.asarray(u.law.mean()) for u in still if u.law}

    @property
    def log_gain(self) -> float:
        """What the lowered model's log evidence lacks, as absorbed nodes keep their old means."""
        return sum(unknown.log_gain for unknown in self.unknowns.values())

    @cached_property
    def taught(self) -> bool:
        """Whether any finding that was not absorbed can bear on an unknown that varies."""
        above = self.model.ancestors(finding.node for finding in self.situation.findings)
        moving = (
            n for use, n in self.uses.items() if not use.unknowns.keys().isdisjoint(self.varying)
        )
        return any(not above.isdisjoint(names) for names in moving)

    @cached_property
    def needed(self) -> set[str]:
        """The nodes that bear on the question."""
        model, situation = self.model, self.situation
        asked = [node.name for node in self.question.about(model)]
        if not (asked or self.wanted):
            return set(model.nodes)
        asked += [finding.node for finding in situation.findings]
        asked += [*model.decisions, *model.utilities] if model.decisions else []
        forced = () if situation.had else situation.interventions.keys() - set(model.decisions)
        return model.ancestors(asked, cut=forced).difference(forced)

    def _absorb(self, users: Iterable[tuple[str, Use]]) -> None:
        known: dict[str, Any] = {}
        if self.keeps_findings:
            known = {f.node: f.state for f in self.situation.findings if f.state is not None}
            known |= self.situation.interventions
        entries: Counter[tuple[Use, tuple[Any, ...]]] = Counter()
        for name, use in users:
            entry: Any = tuple(map(known.get, (*self.model.parents[name], name)))
            if name in self.situation.interventions and not self.situation.had:
                continue
            entries[use, entry] += 1
            if None in entry or use.tallies(entry) is None:
                self.uses.setdefault(use, []).append(name)
        tallies: dict[str, Any] = {}
        for (use, entry), count in entries.items():
            self.unknowns |= use.unknowns
            if None in entry or (seen := use.tallies(entry)) is None:
                self.degrees.update({n: count * d for n, d in use.degrees(entry[:-1]).items()})
            else:
                for name, tally in seen.items():
                    tallies[name] = tallies.get(name, 0) + count * np.array(tally)
        for name, tally in tallies.items():
            self.unknowns[name] = self.unknowns[name].after(*tally.tolist())

    def _refuse_uncertain_likelihoods(self) -> None:
        uncertain = names_of(tuple(self.parameters.behind))
        for finding in self.situation.findings:
            for name in (n for number in finding.written for n in number.names):
                if uncertain.candidates(name):
                    message = (
                        f"the likelihood of `{finding.node}` uses `{name}`, which is uncertain"
                    )
                    raise ArgumentError(message, help=f"make the report a node, {WAYS_OUT}")


def _sure_counts(model: Model) -> set[str]:
    return {name for name, cpd in model.counted.items() if not cpd.expected}
