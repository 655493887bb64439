"""Write Hugin NET."""

from collections.abc import Iterator
from math import prod

import numpy as np

from oddsmith.errors import Problem
from oddsmith.formats.exporting import Dialect, Export, numbers_of, positions, row_texts
from oddsmith.formats.hugin import MEMORY
from oddsmith.formats.lexer import quote
from oddsmith.formats.renaming import Spelling
from oddsmith.model.cpds.normal import Normal
from oddsmith.model.cpds.tables import DirichletTable
from oddsmith.model.model import Model
from oddsmith.model.nodes import Node

_KEYWORDS = (
    *("net", "class", "instance", "node", "decision", "utility", "function", "temporal"),
    *("discrete", "continuous", "potential", "data", "experience", "normal"),
)
_DIALECT = Dialect(
    "Hugin NET",
    "% {}",
    Spelling(r"(?a)[A-Za-z_]\w*", keywords=_KEYWORDS),
    Spelling(r'[^"\\\x00-\x1f]+', r'["\\\x00-\x1f]+'),
    ("decisions", "forgetting", "measurements", "counts", "bins", "state_labels"),
)


def write(model: Model) -> tuple[str, tuple[Problem, ...]]:
    export = Export(model, _DIALECT)
    model = export.model
    texts = {"name": model.name, "HR_Desc": model.description}
    texts[MEMORY] = "limited" if model.memory == "limited" else None
    lines = [*export.header, "net", "{", "    node_size = (100 40);"]
    lines += [*_attributes(export, model.name or "the model", texts), "}"]
    places = positions(model)
    for name, node in zip(model.nodes, export.nodes.values()):
        lines += _node(export, node, places[name])
    for node in export.nodes.values():
        given = f" | {' '.join(node.parents)}" if node.parents else ""
        lines += ["", f"potential ({node.name}{given})", "{", *_tables(export, node), "}"]
    return "\n".join([*lines, ""]), export.remark.notices()


def _attributes(export: Export, owner: str, texts: dict[str, str | None]) -> Iterator[str]:
    for key, text in texts.items():
        if text and '"' in text:  # aGrUM, for one, knows no way to escape it
            export.remark("double quotes in the text of {} become single ones", owner)
            text = text.replace('"', "'")
        if text:
            yield f"    {key} = {quote(text)};"


def _node(export: Export, node: Node, position: tuple[int, int]) -> Iterator[str]:
    kind = "node" if node.kind == "chance" else node.kind
    yield f"\n{'continuous ' * node.is_measurement}{kind} {node.name}\n{{"
    if node.states:
        yield f"    states = ({' '.join(map(quote, node.states))});"
    yield f"    position = ({position[0]} {position[1]});"
    if node.bins:
        edges = " ".join(repr(float(edge)) for edge in node.bins).replace("inf", "infinity")
        yield f"    subtype = interval;\n    state_values = ({edges});"
    labels = {f"HR_State_{n}": node.state_labels.get(s) for n, s in enumerate(node.states)}
    yield from _attributes(export, node.name, {"label": node.label, "HR_Desc": node.note} | labels)
    yield "}"


def _tables(export: Export, node: Node) -> Iterator[str]:
    cpd = node.cpd
    if cpd is None:
        return
    table = numbers_of(node)
    if isinstance(cpd, Normal):
        if not np.isnan(table[..., 2]).all():
            export.remark("the sample sizes of {} are left out", node.name)
        pairs = row_texts(np.stack([table[..., 0], table[..., 1] ** 2], axis=-1), ", ")
        rows = [f"normal ({pair})" for pair in pairs]
    else:
        rows = [f"({row})" for row in row_texts(table)] if node.states else row_texts(table)
    yield f"    data = {_nested(rows, table.shape[:-1])};"
    if isinstance(cpd, DirichletTable):
        if cpd.prior.values.any():
            export.remark("the priors of {} are added to their counts", node.name)
        if len(cpd.rows.values) < prod(cpd.rows.shape):
            export.remark("settings that shared a row of {} each get its counts", node.name)
        sizes = cpd.rows.spread(cpd.concentrations.sum(axis=1, keepdims=True))
        yield f"    experience = {_nested(row_texts(sizes), cpd.rows.shape)};"


def _nested(rows: list[str], sizes: tuple[int, ...]) -> str:
    """A pair of brackets for each parent, the last one innermost."""
    for depth, size in reversed(list(enumerate(sizes))):
        gap = "\n" + " " * (12 + depth)
        rows = [f"({gap.join(group)})" for group in zip(*[iter(rows)] * size)]
    return rows[0] if rows[0].startswith("(") else f"({rows[0]})"
