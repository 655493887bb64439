"""Seeing against doing, side by side, and d-separation with the open path that breaks it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from oddsmith.model.names import listed
from oddsmith.views.document import Block, Cell, Grid, Heading, Paragraph, Span
from oddsmith.views.wording import (
    MOST_COPIES,
    amount,
    assignments,
    by_group,
    circumstances,
    in_words,
    interval_basis,
    percent,
    percents,
    telling_states,
)

if TYPE_CHECKING:
    from oddsmith.analysis.effects import Difference, Effect, Outcomes
    from oddsmith.inference.beliefs import Bounds
    from oddsmith.inference.independence import Independence

Texts = Mapping[str, Mapping[str, str]]  # by outcome, and then by state
Ranges = Mapping[str, tuple[float, float]]  # by state

_SPACED = 6  # copies that stand for a long series
_MOST_NAMED = 3  # outcomes, in a headline


def describe_effect(result: Effect) -> Iterator[Block]:
    yield from _headline(result)
    yield from circumstances(result.evidence, result.do, result.under_policy)
    for contrast in result.contrasts:
        yield Heading(f"{result.cause} = {contrast.state}")
        seen = {"now": result.baseline, "seeing it": contrast.seeing}
        columns = {title: _shown(result, outcomes, {}) for title, outcomes in seen.items()}
        columns["doing it"] = _shown(result, contrast.doing, contrast.bounds)
        if contrast.interval:
            columns["95% interval"] = _shown(result, {}, contrast.interval)
        yield _grid(result.baseline, columns)
    for contrast in result.contrasts:
        if contrast.difference:
            yield from _difference(result, contrast.state, contrast.difference)
    for sentences in (_remarks(result), _adjustments(result), _assumptions(result)):
        if text := " ".join(sentences):
            yield Paragraph(text)


def _headline(result: Effect) -> Iterator[Paragraph]:
    """The largest difference to a probability, or else the first to a mean."""
    moved = {c.state: _moved(c.difference) for c in result.contrasts if c.difference}
    changes = [(state, *change) for state, nodes in moved.items() for change in nodes.items()]

    def setting(state: str) -> str:
        return f"Setting {result.cause} to {state}, rather than {result.versus}, "

    if not changes:
        if moved and result.baseline:
            nothing = Span("makes no difference", "strong")
            count = len(result.baseline)
            nodes = f"any of these {count:,} nodes"
            nodes = nodes if count > _MOST_NAMED else in_words(result.baseline, "or")
            yield Paragraph(setting(in_words(moved, "or")), nothing, f" to {nodes}.")
        return

    def reach(node: str, ranges: Ranges) -> float:
        return 0 if node in result.measurements else max(max(-a, b) for a, b in ranges.values())

    state, node, ranges = max(changes, key=lambda change: reach(*change[1:]))
    if node in result.measurements:
        key = "mean" if any(ranges["mean"]) else "sd"
        what, unit, ends = f"the {key} of {node}", "", [amount(end, True) for end in ranges[key]]
    else:
        highs = {key: high for key, (_, high) in ranges.items()}
        key = telling_states(highs, node, result.labels)[0]
        what, unit = f"the chance of {assignments({node: key})}", " percentage points"
        ends = [_signed(end).replace("%", "") for end in ranges[key]]
    size = ends[0] if ends[0] == ends[1] else f"between {ends[0]} and {ends[1]}"
    yield Paragraph(setting(state), f"changes {what} by ", Span(size + unit, "strong"), ".")


def _moved(difference: Difference) -> dict[str, Ranges]:
    """For the outcomes that it moves, each figure as a range."""
    values = {
        n: {key: (v, v) for key, v in found.items()}
        for n, found in difference.values.items()
        if any(found.values())
    }
    return {**values, **difference.bounds}


def _signed(gap: float) -> str:
    return "-" * (gap < 0) + "+" * (gap > 0) + percent(abs(gap))


def _grid(outcomes: Outcomes, columns: Mapping[str, Texts | None]) -> Grid:
    rows: list[list[Cell]] = []
    shown = [name for copies in by_group(outcomes).values() for name in _some(copies)]
    for node in shown:
        for position, state in enumerate(outcomes[node]):
            figures = [
                "impossible" if column is None else column.get(node, {}).get(state, "")
                for column in columns.values()
            ]
            rows.append(["" if position else Span(node, "strong"), state, *figures])
    if hidden := len(outcomes) - len(shown):
        rows.append([Span(f"and {hidden:,} more", "faint"), *[""] * (len(columns) + 1)])
    return Grid(["", "", *columns], rows, "<<" + ">" * len(columns))


def _some(copies: list[str]) -> list[str]:
    """Of a long series, evenly spaced copies from the first to the last."""
    if len(copies) <= MOST_COPIES:
        return copies
    return [copies[(len(copies) - 1) * step // (_SPACED - 1)] for step in range(_SPACED)]


def _shown(result: Effect, outcomes: Outcomes | None, bounds: Bounds) -> Texts | None:
    if outcomes is None:
        return None
    measured = result.measurements
    texts = {
        node: {key: amount(v) for key, v in found.items()} if node in measured else percents(found)
        for node, found in outcomes.items()
    }
    return texts | _ranges(bounds, lambda node, v: amount(v) if node in measured else percent(v))


def _ranges(bounds: Bounds, text: Callable[[str, float], str]) -> dict[str, dict[str, str]]:
    return {
        node: {
            key: " to ".join(dict.fromkeys(text(node, end) for end in ends))
            for key, ends in found.items()
        }
        for node, found in bounds.items()
    }


def _difference(result: Effect, state: str, difference: Difference) -> Iterator[Block]:
    def signed(node: str, gap: float) -> str:
        return amount(gap, signed=True) if node in result.measurements else _signed(gap)

    columns = {"difference": _ranges(_moved(difference), signed)}
    if difference.interval:
        columns["95% interval"] = _ranges(difference.interval, signed)
    if moved := {n: found for n, found in result.baseline.items() if n in columns["difference"]}:
        yield Heading(f"Setting {result.cause} to {state}, rather than {result.versus}")
        yield _grid(moved, columns)


def _adjustments(result: Effect) -> Iterator[str]:
    groups: dict[tuple[str, ...] | None, list[str]] = {}
    for outcome, names in result.adjust_for.items():
        groups.setdefault(None if names is None else tuple(names), []).append(outcome)
    for chosen, outcomes in groups.items():
        lead = f"To find the effect on {listed(outcomes)} from cases,"
        if chosen is None:
            yield f"{lead} no adjustment set was found, and the model is used whole."
        else:
            beside = " beside what is given" * bool(result.evidence)
            yield f"{lead} adjust for {listed(chosen) or 'nothing'}{beside}."


def _assumptions(result: Effect) -> Iterator[str]:
    if result.undirected:
        edges = listed([f"{parent} - {child}" for parent, child in result.undirected])
        yield f"The data leave the direction of {edges} open, and each range is over all that they"
        yield "allow. To settle it, learn again with `--require`, or edit `undirected` in the file."
    which = "other arcs" if result.undirected else "arcs"
    yield f"This assumes that the {which} are causal, and that the model lacks no common cause."
    if result.latent:
        yield f"The arcs identify the effect, though no case showed {listed(result.latent)}."
    if result.interval_draws:
        yield interval_basis(result.interval_draws, result.interval_error)
    if result.no_interval:
        some = any(contrast.interval for contrast in result.contrasts)
        yield f"{'Not all have an' if some else 'There is no'} interval: {result.no_interval}."


def _remarks(result: Effect) -> Iterator[str]:
    cause, differs = f"`{result.cause}`", set(result.differs)
    signs = [node for node in result.unmoved if node in differs]
    differs.difference_update(signs)
    if signs:
        yield f"Seeing {cause} tells about {listed(signs)}, but setting it does nothing there."
    if mixed := [node for node in result.differs if node in differs]:
        yield f"For {listed(mixed)}, what is seen misstates what setting {cause} would do."
    possible = [c.seeing is not None and c.doing is not None for c in result.contrasts]
    if any(possible) and not (result.differs or result.undirected):
        yield "Seeing and doing agree here."
    if not all(possible):
        yield "A column is impossible where the model gives it no chance, with what is given."


def _few(names: Sequence[str]) -> Iterator[str]:
    for group, copies in by_group(names).items():
        yield from [f"{len(copies):,} of {group}"] if len(copies) > MOST_COPIES else copies


def describe_independence(result: Independence) -> Iterator[Block]:
    yield from _separation(result)
    yield from circumstances(result.evidence, result.do, result.under_policy)


def _separation(result: Independence) -> Iterator[Paragraph]:
    pair = f"{result.first} and {result.second} are "
    known = f" given {', '.join(_few(result.given))}" if result.given else ""
    if result.independent:
        if result.evidence or result.do:  # without which they may well be linked
            known += (
                f" {'and' if known else 'given'} what is {'known' if result.evidence else 'set'}"
            )
        why = "No open path links them, so neither tells anything about the other."
        yield Paragraph(pair, Span("independent", "strong"), f"{known}. {why}")
        return
    why = "One can tell about the other along this open path:"
    yield Paragraph(pair, Span("not independent", "strong"), f"{known}. {why}")
    steps = [f" {arrow} {node}" for arrow, node in zip(result.arrows, result.path[1:])]
    if len(steps) > 2 * MOST_COPIES:
        steps[_SPACED:-_SPACED] = [f" ... ({len(steps) - 2 * _SPACED:,} more)"]
    yield Paragraph(Span(result.first + "".join(steps), "strong"))
    for collider in result.colliders[:MOST_COPIES]:
        seen = "it" if collider.opened_by == collider.node else f"its effect {collider.opened_by}"
        yield Paragraph(
            f"The arrows meet at {collider.node}. That would block the path, but evidence on "
            f"{seen} opens it: one cause can then explain the other away."
        )
