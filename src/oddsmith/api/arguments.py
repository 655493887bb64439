"""Arguments that the public functions share."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from numbers import Integral
from operator import methodcaller
from typing import Any, TypeAlias, TypeVar, Unpack

import numpy as np

from oddsmith import limits
from oddsmith.engine.allowance import Tell, silent
from oddsmith.errors import ArgumentError
from oddsmith.model.assignments import pairs, with_parameters
from oddsmith.model.conditioning import situate
from oddsmith.model.evidence import (
    ANY_QUESTION,
    Assignments,
    ConditionedModel,
    Counterfactuals,
    Findings,
    Given,
    Question,
)
from oddsmith.model.model import Model, checked_model
from oddsmith.model.names import Names, fold, suggest
from oddsmith.model.result import Averaging

_WHOLE = (int, np.integer, np.bool_)
Choice = TypeVar("Choice", bound=str)
Nodes = str | Iterable[str] | None
Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | np.random.SeedSequence"
Size = int | float | str | None  # bytes, or text such as "500MB"; None is the default limit


def memory_bytes(size: Size) -> int:
    if size is None:
        return limits.MEMORY
    found = re.fullmatch(
        r"(\d{1,30}+(?:\.\d*)?(?:e\+?\d\d?)?)\s*(?:([kmgt])i?)?b?", str(size).strip().lower()
    )
    if not found or float(found[1]) == 0:
        raise ArgumentError(f"`{size}` is not an amount of memory", help="write it as 500MB or 8GB")
    return int(float(found[1]) * 2 ** (10 * " kmgt".index(found[2] or " ")))


def seed_of(seed: object) -> int:
    """A NumPy generator gives a number, and so moves on. Results can then say which it was."""
    if type(seed) is int and seed >= 0:  # and so NumPy's random numbers need not be loaded
        return seed
    if isinstance(seed, np.random.Generator | np.random.RandomState | np.random.SeedSequence):
        return int(np.random.default_rng(seed).integers(2**32))
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise ArgumentError(f"the seed must be a whole number from 0 up, not `{seed}`")
    return int(seed)


def is_flag(value: object) -> bool:
    return value is None or (isinstance(value, _WHOLE) and value in (0, 1))


def flag(value: object, name: str) -> bool:
    """Anything else would be true by Python's rules, even the text `no`."""
    if not is_flag(value):
        raise ArgumentError(f"`{name}` must be True or False, not `{value}`")
    return bool(value)


def teller(progress: object) -> Tell:
    """What to call with the share of the work that is done."""
    if progress is None:
        return silent
    if not callable(progress):
        raise ArgumentError(f"`progress` must be a function, not {type(progress).__name__}")
    return progress


def conditioned(
    model: Model,
    evidence: Assignments = None,
    question: Question | None = ANY_QUESTION,
    memory_limit: int = limits.MEMORY,
    seed: int = 0,
    **given: Unpack[Given],
) -> ConditionedModel:
    """The one place where a question's model, findings and parameters are put together."""
    evidence, rest = with_findings(model, evidence, given)
    situation = situate(model, evidence, question=None, **rest)
    return lowered_for(situation, question, memory_limit, seed, given) if question else situation


def lowered_for(
    situation: ConditionedModel, question: Question, memory_limit: int, seed: int, given: Given
) -> ConditionedModel:
    """A situation as it was read, with its unknowns, its twin and its bins for a question."""

    def finished(situation: ConditionedModel) -> ConditionedModel:
        if situation.interventions or situation.had:
            from oddsmith.model.causal_questions import answerable

            situation = answerable(situation, question)
        return binned(situation, question, memory_limit) if question.binned else situation

    model = situation.model
    if "plug_in" in given and flag(given["plug_in"], "plug_in"):
        estimated = map(model.table_name, (*model.counted, *model.guessed, *model.sampled))
        names = tuple(dict.fromkeys([*model.unknowns, *estimated]))
        return replace(
            finished(situation), averaging=Averaging("plug-in", names) if names else None
        )
    if not (model.unknowns or question.rounds):
        return finished(situation)
    from oddsmith.inference.unknowns.placing import with_hidden_nodes

    return with_hidden_nodes(situation, question, given.get("samples"), seed, finished=finished)


def binned(situation: ConditionedModel, question: Question, memory_limit: int) -> ConditionedModel:
    """The situation with bins for any amounts, chosen for its findings and for the question."""
    if not situation.model.amounts or situation.model.bare:
        return situation
    from oddsmith.inference.discretisation import discretised

    asked = [node.name for node in question.about(situation.model)]
    given = question.had == "bounds"  # any other command may take findings away again
    return discretised(situation, asked, given, question.subsets, memory_limit)


def with_event(model: Model, event: Assignments) -> tuple[Model, Assignments]:
    """An event on an amount, such as `cost>250`, becomes a yes/no node of that name."""
    if event is None or not checked_model(model).amounts:
        return model, event
    from oddsmith.model.amounts.events import as_node

    return as_node(model, event)


def with_findings(model: Model, evidence: Assignments, given: Given) -> tuple[Assignments, Any]:
    """`evidence` after any `findings` from a table, and the rest of what `situate` reads."""
    rest: dict[str, Any] = {k: v for k, v in given.items() if k not in ("plug_in", "samples")}
    if (table := rest.pop("findings", None)) is None:
        return evidence, rest
    from oddsmith.data.series import read_findings

    model = with_parameters(checked_model(model), rest.get("params"), rest.get("scenario"))
    names = Names([*model.outside, *model.blocks.homes])
    both: list[Any] = [*read_findings(table, model), *pairs(evidence, names)]
    return both, rest


def about(nodes: Nodes, had: Counterfactuals = "nothing", findings: Findings = None) -> Question:
    """The question about some nodes, as a user named them, or about all."""
    return Question(methodcaller("nodes_named", nodes), had, findings=findings)


def believed(
    model: Model,
    evidence: Assignments,
    memory_limit: int,
    question: Question = ANY_QUESTION,
    **given: Unpack[Given],
) -> ConditionedModel:
    """The situation for a question about beliefs."""
    return with_policy(conditioned(model, evidence, question, memory_limit, **given), memory_limit)


def with_policy(
    situation: ConditionedModel, memory_limit: int, risk_tolerance: float | None = None
) -> ConditionedModel:
    """The situation as a Bayesian network, in which any decisions follow the best policy."""
    situation.model.require_numbers()
    if not situation.model.decisions:
        return situation
    from oddsmith.decision.policy import under_best_policy

    return under_best_policy(situation, memory_limit, risk_tolerance)


def rereadable(**arguments: Any) -> dict[str, Any]:
    """Arguments that can be read more than once, even where they came as generators."""
    return {
        key: [*value] if isinstance(value, Iterator) else value for key, value in arguments.items()
    }


def choice(given: str, choices: Collection[Choice], what: str) -> Choice:
    spelled = fold(str(given)).replace("_", "-")
    for known in choices:
        if known == spelled:
            return known
    raise ArgumentError(f"there is no {what} `{given}`", help=suggest(str(given), choices, what))
