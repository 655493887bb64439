"""A report's frame: the page, the parts that sections are made of, and the question it states."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from oddsmith.api.labels import labels_of
from oddsmith.api.sensitivities import CannotAverage
from oddsmith.errors import TooLarge
from oddsmith.model.assignments import find_scenario
from oddsmith.model.evidence import ConditionedModel
from oddsmith.model.labels import Labels
from oddsmith.model.model import Model
from oddsmith.model.names import listed
from oddsmith.model.scenarios import Scenario
from oddsmith.views.document import Block, Cell, Grid, Paragraph, Span, as_shown, describe
from oddsmith.views.html import blocks_html, escape
from oddsmith.views.plots.rendering import NothingToPlot, plot_html
from oddsmith.views.wording import assignments, situation

# The page runs nothing and fetches nothing, whatever a model's text may hold.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MOST_TABLED = 20  # findings, past which they go to the end of the report


def page(title: str, sections: Mapping[str, str]) -> str:
    """`sections` are HTML by their headings. An empty one is left out."""
    sheets = files(__package__) / "report.css", files("oddsmith.views") / "tables.css"
    style = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    body = "\n".join(
        f"<section>\n<h2>{escape(heading)}</h2>\n{html}\n</section>"
        for heading, html in sections.items()
        if html
    )
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)}</title>
<style>
{style}</style>
</head>
<body>
<h1>{escape(title)}</h1>
{body}
<footer>Worked out from the assumptions above by Oddsmith {version("oddsmith")}.</footer>
</body>
</html>
"""


def html(*blocks: Block) -> str:
    return blocks_html(blocks) if blocks else ""


def aside(text: str) -> Paragraph:
    return Paragraph(Span(text, "faint"))


def lead(*blocks: Block) -> str:
    """The answer in a sentence, set to catch the eye."""
    return f'<div class="lead">{html(*blocks)}</div>'


def chart(result: object) -> str:
    with suppress(NothingToPlot):
        return f'<figure class="broad">{plot_html(result)}</figure>'
    return ""


def without_evidence(result: object, *told: Paragraph) -> Iterator[Block]:
    """A result's blocks, less the evidence and whatever else the report has `told` already."""
    result = as_shown(result)
    given = situation(getattr(result, "evidence", {}), getattr(result, "do", {}))
    said = [paragraph.parts for paragraph in (*given, *told)]
    for block in describe(result):
        if not (isinstance(block, Paragraph) and block.parts in said):
            yield block


def if_it_fits(work: Callable[[], Iterable[str]]) -> str:
    """The answer stands without its analysis, so one that cannot be had just says so."""
    try:
        return "".join(work())
    except (TooLarge, CannotAverage) as error:
        return html(aside(f"This was not worked out: {error.problems[0].message}."))


def folded(summary: str, content: str) -> str:
    """What is too long to print unasked."""
    return (
        f"<details><summary>{escape(summary)} (open to read or print)</summary>{content}</details>"
    )


@dataclass(frozen=True, slots=True)
class ReportRequest:
    """`arguments` go with `model` to any public function, and `situation` is what they come to."""

    model: Model
    arguments: Mapping[str, Any]
    situation: ConditionedModel

    @property
    def labels(self) -> Labels:
        return labels_of(self.model)

    @property
    def changed(self) -> dict[str, float]:
        """The parameters that the question gives other values."""
        values = self.situation.model.values
        return {name: value for name, value in values.items() if value != self.model.values[name]}

    @property
    def scenario(self) -> Scenario | None:
        name = self.arguments.get("scenario")
        return None if name is None else find_scenario(self.model, name)


def stated(question: ReportRequest, asked: str) -> Iterator[Block]:
    yield Paragraph(Span(asked, "strong"))
    if question.scenario and question.scenario.note:
        yield Paragraph(question.scenario.note.strip())
    yield from _circumstances(question)


def background(question: ReportRequest) -> Iterator[Block]:
    """The description may give an answer of its own, so it stands apart from the question."""
    if description := question.model.description:
        changed = listed([*map(question.labels.name, question.changed)])
        but = f", before this report's change to {changed}" * bool(changed)
        yield aside(f"The model as its author describes it{but}:")
        yield from (Paragraph(part.strip()) for part in description.split("\n\n"))


def _circumstances(question: ReportRequest) -> Iterator[Block]:
    model, situation = question.model, question.situation
    changed = {
        question.labels.name(name): f"{value:.10g}, in place of {model.values[name]:.10g}"
        for name, value in question.changed.items()
    }
    rows: list[tuple[Cell, ...]] = []
    for how, said in _known(question).items():
        if len(said) > _MOST_TABLED:
            rows.append((Span(how, "faint"), f"{len(said):,} nodes, which are listed at the end"))
        else:
            rows += [(Span(how, "faint"), text) for text in said]
    rows += [(Span("supposed", "faint"), f"{name} = {text}") for name, text in changed.items()]
    if rows:
        yield Grid((), rows, "<<")
    if not situation.findings:
        yield Paragraph("Nothing has been observed.")


def long_lists(question: ReportRequest) -> Iterator[Block]:
    """What is too long to stand between the question and its answer."""
    for how, said in _known(question).items():
        if len(said) > _MOST_TABLED:
            yield Paragraph(Span(f"{how.capitalize()}: ", "strong"), ", ".join(said))


def _known(question: ReportRequest) -> dict[str, list[str]]:
    labels, situation = question.labels, question.situation
    return {
        how: [assignments({labels.name(name): labels.state(name, values[name])}) for name in values]
        for how, values in (("observed", situation.evidence), ("set", situation.do))
    }
