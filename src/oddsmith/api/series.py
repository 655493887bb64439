"""The one place where a question about a long series is sent along it, not written out."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from oddsmith.api.arguments import flag, with_findings
from oddsmith.inference.series.findings import NotCovered
from oddsmith.inference.series.question import SeriesQuestion, read_question, shared_counts
from oddsmith.inference.series.template import template_of
from oddsmith.model.assignments import with_parameters
from oddsmith.model.evidence import Assignments, Given
from oddsmith.model.model import Model
from oddsmith.model.result import Averaging

Answer = TypeVar("Answer")


def along_series(
    model: Model, evidence: Assignments, given: Given, ask: Callable[[SeriesQuestion], Answer]
) -> Answer | None:
    """What `ask` finds or, if the model or the question is not of that kind, None."""
    if not (isinstance(model, Model) and model.blocks):
        return None
    arguments: list[Any] = [evidence, *given.values()]
    if any(isinstance(argument, Iterator) for argument in arguments):
        return None  # it could not be read again
    settled = with_parameters(model, given.get("params"), given.get("scenario"))
    plug_in = flag(given.get("plug_in"), "plug_in")
    if (plug_in or not settled.uncertain) and (template := template_of(settled)):
        if (unknowns := (*settled.uncertain, *shared_counts(template))) and not plug_in:
            return None
        with suppress(NotCovered):
            answer: Any = ask(
                read_question(settled, template, *with_findings(model, evidence, given))
            )
            said = Averaging("plug-in", unknowns)
            found: Answer = replace(answer, unknowns=said) if unknowns else answer
            return found
    return None
