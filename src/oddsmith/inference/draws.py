"""Random draws of the tables that come from counts."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from math import prod

import numpy as np

from oddsmith import limits
from oddsmith.arrays import Floats, Ints
from oddsmith.engine.underflow import SMALLEST
from oddsmith.errors import ArgumentError
from oddsmith.model.laws import Counts
from oddsmith.model.model import Model
from oddsmith.model.names import listed
from oddsmith.model.quantities import Count, whole

FEWEST_DRAWS = 100
_MOST_STRATIFIED = 12  # free numbers in all; with more, stratifying each gains too little
_LARGEST_STRATIFIED = 1e6  # of a row's counts, past which Beta quantiles are slow and less exact
_BLOCK = 64  # entries


def sample_count(samples: Count | None) -> int | None:
    """The number of draws that a user asked for, if any."""
    if samples is None:
        return None
    return whole(samples, "the number of samples", FEWEST_DRAWS, limits.DRAWS)


def counted_tables(model: Model, names: Sequence[str]) -> dict[str, Counts]:
    """The laws of those of `names` that come from counts. Counts that EM filled in are refused."""
    laws = {name: law for name in names if isinstance(law := model.nodes[name].law, Counts)}
    if guessed := [name for name, law in laws.items() if law.expected]:
        raise ArgumentError(
            f"the counts of {listed(guessed)} include guesses for blanks, so they would make "
            "the answer look surer than the data allow",
            model.nodes[guessed[0]].place,
            "fit the model to complete rows only",
        )
    return laws


def draw_tables(
    laws: Sequence[Counts], count: int, chunk: int, seed: int
) -> Iterator[list[Floats]]:
    """`count` draws, `chunk` at a time: each table's logs, as (*parents, states, draws).

    A row that serves several settings is drawn once. The draws do not depend on `chunk`.
    """
    tables = [law.concentrations for law in laws]
    few = sum(table.size - len(table) for table in tables) <= _MOST_STRATIFIED
    evenly = few and all(table.max() <= _LARGEST_STRATIFIED for table in tables)
    blocks = [[table] for table in tables] if evenly else [*_blocks(tables)]
    streams = [
        (_stratified if evenly else _independent)(np.concatenate(block), count, chunk, random)
        for block, random in zip(blocks, np.random.default_rng(seed).spawn(len(blocks)))
    ]
    spans = [[*pairwise(accumulate(map(len, block), initial=0))] for block in blocks]
    for drawn in zip(*streams):
        parts = (logs[start:stop] for logs, each in zip(drawn, spans) for start, stop in each)
        yield [law.rows.spread(logs) for law, logs in zip(laws, parts)]


def _blocks(tables: Sequence[Floats]) -> Iterator[list[Floats]]:
    """Small neighbouring tables of one shape, which are quicker to draw together."""
    for shape, alike in groupby(tables, key=np.shape):
        group, step = [*alike], max(_BLOCK // prod(shape), 1)
        yield from (group[start : start + step] for start in range(0, len(group), step))


def _independent(
    table: Floats, count: int, chunk: int, random: np.random.Generator
) -> Iterator[Floats]:
    """Gamma(a) is Gamma(a + 1) * U**(1/a), whose log stays finite however small `a` is."""
    gammas, uniforms = random.spawn(2)
    small = table < 1
    for start in range(0, count, chunk):
        size = min(chunk, count - start)
        drawn = gammas.standard_gamma(table + small, (size, *table.shape))
        if not small.any():
            drawn = np.ascontiguousarray(drawn.transpose(1, 2, 0))
            yield np.log(drawn / drawn.sum(axis=1, keepdims=True))
            continue
        logs = np.log(drawn)
        with np.errstate(divide="ignore"):
            logs[:, small] -= uniforms.standard_exponential((size, small.sum())) / table[small]
        logs = np.ascontiguousarray(np.moveaxis(logs, 0, -1))
        logs -= logs.max(axis=1, keepdims=True)
        yield logs - np.log(np.exp(logs).sum(axis=1, keepdims=True))


def _stratified(
    table: Floats, count: int, chunk: int, random: np.random.Generator
) -> Iterator[Floats]:
    """Each state takes a Beta share of what is left, at evenly spaced quantiles in random order."""
    from scipy.special import betaincinv

    quantiles = (np.arange(count) + 0.5) / count
    logs = np.full((*table.shape, count), -np.inf)
    for row, concentrations in zip(logs, table):
        *states, last = np.flatnonzero(concentrations)
        row[last] = 0.0
        for state in states:
            own, later = concentrations[state], concentrations[state + 1 :].sum()
            shares = random.permutation(quantiles)
            taken = betaincinv(own, later, shares)
            left, most = 1 - taken, taken > 0.999
            left[most] = betaincinv(later, own, 1 - shares[most])
            row[state], row[last] = row[last] + np.log(np.maximum([taken, left], SMALLEST))
    for start in range(0, count, chunk):
        yield logs[..., start : start + chunk]


def with_case(
    law: Counts, logs: Floats, case: Sequence[Ints], random: np.random.Generator
) -> Floats:
    """Draws of a table, turned into draws from its counts and one more case each.

    `case` has the states of the parents and then of the node. Counting it moves a Beta(1, total)
    share of its row onto its state.
    """
    *parents, states = case
    draws = np.arange(len(states))
    rows = law.rows.serving
    used = np.broadcast_to(rows[tuple(parents)], draws.shape)
    kept = -random.standard_exponential(len(draws)) / law.concentrations.sum(axis=1)[used]
    moved = np.full(logs.shape[-2:], -np.inf)
    moved[states, draws] = np.log(-np.expm1(kept))
    return np.where(rows[..., None, None] == used, np.logaddexp(logs + kept, moved), logs)
