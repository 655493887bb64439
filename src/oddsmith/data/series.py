"""Long tables, with a row for each item of a block: as findings, and as the cases of a fit."""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.arrays import Floats, Ints
from oddsmith.data.cells import counted_rows, is_blank, numbers_of, try_numbers, unprotect
from oddsmith.data.chunks import Chunk
from oddsmith.data.encoding import Encoder, states_of
from oddsmith.data.headings import Headings
from oddsmith.data.reading import Data
from oddsmith.errors import DataError
from oddsmith.inference.cases import BLANK, Cases
from oddsmith.model.assignments import observe
from oddsmith.model.blocks import Address, Block
from oddsmith.model.model import Model
from oddsmith.model.names import listed, names_of, suggest, without_point
from oddsmith.model.nodes import Node
from oddsmith.model.numerals import exact_text

_PAIRS = ("node", "state")
_NAME_THE_CASE = "name the column that tells the series apart with `--case`"


class LongLayout(NamedTuple):
    """What a table's columns are: nodes as they were written, and the items of blocks."""

    nodes: dict[str, Address]
    items: dict[Block, str]

    @classmethod
    def of(cls, model: Model, data: Data, case: str | None = None) -> "LongLayout":
        written, layout = Headings(written_names(model)), cls({}, {})
        for column in (column for column in data.case_columns if column != case):
            name = found[0] if len(found := written.candidates(column)) == 1 else column
            if name in model.blocks:
                layout.items[model.blocks[name]] = column
            elif name in model.outside:
                layout.nodes[column] = Address(name)
            elif address := model.address(name, data.place):
                layout.nodes[column] = address
        return layout

    @property
    def blocks(self) -> tuple[Block, ...]:
        """Those whose item differs from row to row."""
        return tuple(dict.fromkeys(b for address in self.nodes.values() for b in address.open))

    def encoder(self, model: Model) -> Encoder:
        """Each column's node. The first of its copies stands for them all."""
        nodes = zip(self.nodes, model.at(next(each.members()) for each in self.nodes.values()))
        return Encoder({column: node for column, node in nodes if node.kind != "utility"})


def written_names(model: Model) -> list[str]:
    """The columns that a long table may have."""
    return [*model.outside, *model.blocks.homes, *model.blocks]


@dataclass(frozen=True)
class LongCases:
    """All of a table's rows, in their order, each with its case and its items."""

    layout: LongLayout
    chunk: Chunk
    cases: Ints  # numbered as they first appear
    items: Mapping[Block, Ints]
    weights: Floats | None

    @classmethod
    def read(
        cls, data: Data, layout: LongLayout, case: str | None, if_repeated: str = _NAME_THE_CASE
    ) -> "LongCases":
        """With no `case` column, it is one case. `if_repeated` is the remedy for a second."""
        by_position = case is None and not layout.items and bool(layout.blocks)
        chunk, weights = counted_rows(_whole(data, keep_empty=by_position), data.count)
        cases = np.zeros(chunk.count, np.intp) if case is None else _numbered(chunk, case)
        items = {block: _positions(chunk, column, block) for block, column in layout.items.items()}
        unnamed = [block for block in layout.blocks if block not in items]
        if unnamed[1:] or any(block.outer in unnamed for block in layout.blocks):
            message = f"there is no column for the block `{unnamed[0].name}`"
            raise DataError(message, data.place, "add one that gives each row's item")
        for block in unnamed:
            items[block] = _turns([cases, *items.values()])
            if (beyond := items[block] >= len(block.items)).any():
                fault = f"the series outruns the {len(block.items):,} items of `{block.name}`"
                remedy = f"give the block more items, or {if_repeated}"
                raise chunk.error(int(beyond.argmax()), None, fault, remedy)
        if (repeated := _turns([cases, *items.values()]) > 0).any():
            fault = "an earlier row is of the same case" + " and item" * bool(items)
            raise chunk.error(int(repeated.argmax()), None, fault, if_repeated)
        return cls(layout, chunk, cases, items, weights)

    def rows_by(self, blocks: Sequence[Block]) -> Iterator[tuple[list[int], Ints]]:
        """Each setting of some blocks' items that occurs, and its rows."""
        shape = [1, *(len(block.items) for block in blocks)]
        flat = np.ravel_multi_index([self.cases * 0, *(self.items[b] for b in blocks)], shape)
        order = flat.argsort(kind="stable")
        distinct, starts = np.unique(flat[order], return_index=True)
        settings = np.transpose(np.unravel_index(distinct, shape))[:, 1:].tolist()
        return zip(settings, np.split(order, starts[1:]))

    def codes(self, column: str, node: Node, rows: Ints | None = None) -> NDArray[Any]:
        """A column's cells, or some of them, as a node's states or as its numbers."""
        chunk = self.chunk.only(column)
        if rows is not None:
            chunk = replace(chunk, frame=chunk.frame[rows], rows=chunk.rows[rows])
        return states_of(chunk, column, node) if node.states else numbers_of(chunk, column)

    @property
    def first_rows(self) -> Ints:
        """Where each case begins."""
        return np.unique(self.cases, return_index=True)[1]

    def wide(self, model: Model) -> Cases:
        """A row for each case, and a column for each copy."""
        count, columns = len(self.first_rows), {}
        for column, address in self.layout.nodes.items():
            copies = list(self.rows_by(address.open))
            nodes = model.at(address._replace(chosen=(*address.chosen, *at)) for at, _ in copies)
            if nodes and nodes[0].kind != "utility":
                alike = all(node.is_like(nodes[0]) for node in nodes)
                every = self.codes(column, nodes[0]) if alike else None
                for node, (_, rows) in zip(nodes, copies):
                    codes = self.codes(column, node, rows) if every is None else every[rows]
                    columns[node.name] = self.by_case(column, rows, codes, count)
        return Cases(count, columns)

    def by_case(self, column: str, rows: Ints, codes: NDArray[Any], count: int) -> NDArray[Any]:
        """One node's value in each case, on which the case's `rows` must agree."""
        measured = codes.dtype.kind == "f"
        known = ~np.isnan(codes) if measured else codes != BLANK
        rows, codes, cases = rows[known], codes[known], self.cases[rows[known]]
        found = np.full(count, np.nan if measured else BLANK, codes.dtype)
        found[cases[::-1]] = codes[::-1]
        if (differs := found[cases] != codes).any():
            fault = "an earlier row of the same case gives this node another value"
            raise self.chunk.error(int(rows[differs.argmax()]), column, fault)
        return found


def read_findings(source: Any, model: Model) -> list[tuple[str, Any]]:
    """The findings in a table, as `evidence` takes them. Raises DataError at a faulty cell.

    Warns of what was guessed or left out in reading it.
    """
    names = written_names(model)
    data = Data(source, [*_PAIRS, *names], {*names, *_written_states(model)})
    findings = _findings(data, model, names)
    for note in data.notes:
        warnings.warn(note, stacklevel=2)
    return findings


def _findings(data: Data, model: Model, names: Collection[str]) -> list[tuple[str, Any]]:
    layout, headings = LongLayout.of(model, data), Headings(data.columns)
    if all(map(headings.candidates, _PAIRS)) and len(layout.nodes) + len(layout.items) < 2:
        return list(
            _listed_findings(_whole(data), data.column("node"), data.column("state"), model)
        )
    known = {*layout.nodes, *layout.items.values()}
    if unknown := [column for column in data.columns if column not in known]:
        remedy = suggest(unknown[0], names, "name")
        remedy += " (findings have the columns `node` and `state`, or those of blocks and nodes)"
        raise DataError(f"there is no node or block for {listed(unknown)}", data.place, remedy)
    table = LongCases.read(
        data, layout, None, "use `oddsmith score` for several cases, with a column for each copy"
    )
    return [found for column in layout.nodes for found in _column_findings(table, column, model)]


def _written_states(model: Model) -> Iterator[str]:
    groups = filter(None, map(model.address, model.blocks.homes))
    firsts = [*map(Address, model.outside), *(next(group.members()) for group in groups)]
    return (state for node in model.at(firsts) for state in node.states)


def _listed_findings(
    chunk: Chunk, nodes: str, states: str, model: Model
) -> Iterator[tuple[str, str]]:
    names, texts = _texts(chunk, nodes), _texts(chunk, states)
    single: dict[int, Node] = {}  # by position; the other rows hold a series for a group
    for position, name in enumerate(names):
        with chunk.blaming(position):
            if not ((address := model.address(name)) and address.open):
                single[position] = model.node(name)
    numeric = [at for at, node in single.items() if node.bins or node.is_measurement]
    plain = _plain_texts(chunk.where(np.isin(np.arange(chunk.count), numeric)), states)
    for position, text in zip(numeric, plain):
        texts[position] = texts[position] if texts[position] in single[position].states else text
    for position, (name, text) in enumerate(zip(names, texts)):
        with chunk.blaming(position):
            if position not in single or _finding(single[position], text) is not None:
                yield name, text


def _plain_texts(chunk: Chunk, column: str) -> list[str]:
    """The cells, with any number read as `score` would, and spelled as a finding is."""
    cells = zip(_texts(chunk, column), try_numbers(chunk, column)[0].tolist())
    return [exact_text(number) if isfinite(number) else text for text, number in cells]


def _finding(node: Node, text: str) -> str | None:
    if is_blank(text) and not names_of(node.states).candidates(text):
        return None
    observe(node, text)
    return text


def _column_findings(table: LongCases, column: str, model: Model) -> Iterator[tuple[str, Any]]:
    """A series for the innermost block, so that a long one is never written out."""
    address, texts = table.layout.nodes[column], np.array(_texts(table.chunk, column), object)
    if (first := model.at([next(address.members())])[0]).bins:
        texts = np.where(np.isin(texts, first.states), texts, _plain_texts(table.chunk, column))
    for outer, rows in table.rows_by(address.open[:-1]):
        group = address._replace(chosen=(*address.chosen, *outer))
        values = _checked(table, column, model, group, rows, texts[rows])
        if not group.open:
            yield from ((group.name, each) for each in dict.fromkeys(values) if each is not None)
            continue
        positions = table.items[group.open[0]][rows]
        for turn in range(int((turns := _turns([positions])).max()) + 1):
            series = np.full(positions.max() + 1, None, object)
            series[positions[turns == turn]] = np.array(values, object)[turns == turn]
            yield group.name, series.tolist()


def _checked(
    table: LongCases, column: str, model: Model, group: Address, rows: Ints, texts: Any
) -> list[Any]:
    """Each cell as a finding, or None. A spelling is tried on the first copy that has it."""
    first = model.at([next(group.members())])[0]
    if first.is_measurement:
        return [None if np.isnan(x) else x for x in table.codes(column, first, rows).tolist()]
    found: dict[str, str | None] = {}
    for row, text in zip(rows.tolist(), texts):
        if text not in found:
            items = (int(table.items[block][row]) for block in group.open)
            (node,) = model.at([group._replace(chosen=(*group.chosen, *items))])
            with table.chunk.blaming(row, column):
                found[text] = _finding(node, text)
    return list(map(found.get, texts))


def _whole(data: Data, keep_empty: bool = False) -> Chunk:
    """An empty row that is kept is a step at which nothing was seen."""
    chunks = list(data.chunks(keep_empty=keep_empty))
    frame = pl.concat([chunk.frame for chunk in chunks], how="vertical_relaxed")
    rows, skipped = np.concatenate([chunk.rows for chunk in chunks]), [c.skipped for c in chunks]
    return replace(chunks[-1], frame=frame, rows=rows, source=data.name, skipped=sum(skipped))


def _texts(chunk: Chunk, column: str) -> list[str]:
    cells = chunk.text(column).fill_null("")
    tidy = {text: unprotect(text) for text in cells.unique()}
    return [tidy[text] for text in cells.to_list()]


def _numbered(chunk: Chunk, column: str) -> Ints:
    texts = _texts(chunk, column)
    if "" in (numbers := {text: n for n, text in enumerate(dict.fromkeys(texts))}):
        raise chunk.error(texts.index(""), column, "the case is missing", "name each row's case")
    return np.array([numbers[text] for text in texts], np.intp)


def _positions(chunk: Chunk, column: str, block: Block) -> Ints:
    texts, items = _texts(chunk, column), block.items
    positions = {text: items.position(text) for text in dict.fromkeys(texts)}
    for text in [text for text, position in positions.items() if position is None]:
        positions[text] = items.position(without_point(text))
        if positions[text] is None:
            fault = f"the block `{block.name}` has no item `{text}`"
            raise chunk.error(texts.index(text), column, fault, items.remedy(text))
    return np.array([positions[text] for text in texts], np.intp)


def _turns(keys: Sequence[Ints]) -> Ints:
    """For each row, how many earlier ones have the same keys."""
    order = np.lexsort(keys)
    rank, turns = np.arange(len(order)), np.empty(len(order), np.intp)
    is_first = np.any([np.diff(key[order], prepend=-1) != 0 for key in keys], axis=0)
    turns[order] = rank - np.maximum.accumulate(rank * is_first)
    return turns
