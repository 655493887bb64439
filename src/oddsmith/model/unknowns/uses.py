"""How a node's numbers rest on unknowns, and the node with those as arrays along hidden parents."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.errors import ArgumentError, Faults, ModelError
from oddsmith.model.binding import Binder, item_parameters
from oddsmith.model.blocks import Address
from oddsmith.model.cpds import CPD
from oddsmith.model.cpds.noisy_max import NoisyMax
from oddsmith.model.cpds.normal import DrawnNormal, Normal
from oddsmith.model.cpds.tables import Table, table_of
from oddsmith.model.cpds.varying import NEGLIGIBLE, with_arrays
from oddsmith.model.distributions import Distribution
from oddsmith.model.model import Model
from oddsmith.model.names import names_of
from oddsmith.model.nodes import cpd_of
from oddsmith.model.rows import Rows, check_table_size
from oddsmith.model.unknowns.degrees import (
    Degrees,
    degrees_of,
    expressions_of,
    highest,
    product,
    unbounded,
)
from oddsmith.model.unknowns.laws import Parameters, Unknown
from oddsmith.model.unknowns.sticks import Sticks
from oddsmith.model.variables import Variable

Tallies = Mapping[str, tuple[int, int]]  # for each Beta, successes and failures


class Use:
    """The nodes that have one CPD, and the same unknowns in it."""

    unknowns: Mapping[str, Unknown]
    arrays: Sequence[str]  # the keys of the values that `varied` reads

    def __init__(self, model: Model, name: str) -> None:
        self.node, self.parents = model.as_written(name)
        self.cpd = cpd_of(self.node)

    def degrees(self, setting: Sequence[int | None]) -> Degrees:
        """Of one node's factor, where some of its parents are in known states."""
        raise NotImplementedError

    def tallies(self, entry: tuple[int, ...]) -> Tallies | None:
        """What it is to observe one entry of the table, if that is a conjugate update."""
        raise NotImplementedError

    def varied(
        self, hidden: Sequence[Variable], values: Mapping[str, Floats], chances: Floats
    ) -> CPD:
        """The CPD with `hidden` as further parents, along which `values` and `chances` lie."""
        raise NotImplementedError


class CountsUse(Use):
    """Each free share of the table's `Sticks` is an unknown."""

    def __init__(self, model: Model, name: str) -> None:
        super().__init__(model, name)
        first, owner = model.tied.get(name, [name])[0], model.table_name(name)
        self.sticks = sticks = Sticks(model.counted[name].concentrations)
        self.keys: list[dict[int, str]] = [{} for _ in sticks.concentrations]  # by row and state
        unknowns = []
        for row, state in np.argwhere(sticks.free.T).tolist():
            self.keys[row][state] = key = f"{first}[{row}, {state}]"
            beta = sticks.own[state, row], sticks.later[state, row]
            unknowns.append(Unknown.share(key, owner, *beta))
        self.unknowns = {unknown.name: unknown for unknown in unknowns}
        self.arrays = list(self.unknowns)

    def degrees(self, setting: Sequence[int | None]) -> Degrees:
        rows = self.cpd.rows.serving[tuple(slice(None) if s is None else s for s in setting)]
        return {key: 1 for row in np.unique(rows) for key in self.keys[row].values()}

    def tallies(self, entry: tuple[int, ...]) -> Tallies | None:
        row, seen = self.cpd.rows.serving[entry[:-1]], entry[-1]
        sticks = self.keys[row].items()
        return {key: (1, 0) if state == seen else (0, 1) for state, key in sticks if state <= seen}

    def varied(
        self, hidden: Sequence[Variable], values: Mapping[str, Floats], chances: Floats
    ) -> CPD:
        width = self.sticks.concentrations.shape[1]
        shape = (*self.cpd.rows.shape, *chances.shape, width)
        check_table_size(self.node.name, shape, self.node.place)
        shares = np.multiply.outer(self.sticks.means, np.ones(chances.shape))
        for row, keys in enumerate(self.keys):
            for state, key in keys.items():
                shares[state, row] = values.get(key, self.sticks.means[state, row])
        rows = self.sticks.rows(((taken, 1 - taken) for taken in shares), chances.shape)
        return table_of(self.cpd.rows.spread(np.ascontiguousarray(np.moveaxis(rows, 1, -1))))


class SampleUse(Use):
    """The true mean and sd behind a measurement's samples, under the prior 1/sd.

    The precision is then a Gamma, and the mean normal given that (Gelman and others 2013, 3.2).
    """

    def __init__(self, model: Model, name: str, parameters: Parameters) -> None:
        super().__init__(model, name)
        if not self.cpd.estimable:
            message = f"`{self.node.name}` has an `n`, but its numbers depend on a node"
            raise ArgumentError(message, self.node.place, "remove `n`, to take them as exact")
        first, owner = model.tied.get(name, [name])[0], model.table_name(name)
        sizes = self.cpd.rows.values[:, 2]
        self.rows, self.inner = np.flatnonzero(sizes >= 0), None
        if self.cpd.mentioned:  # its numbers must go on following the parameters
            self.inner = ParameterUse(model, name, parameters, Binder(model.params, Faults()))
        self.sizes, laws = np.maximum(sizes[self.rows], 1), {}
        for row, freedom in zip(self.rows, np.maximum(self.sizes - 1, 1)):
            laws[f"{first}[{row}, mean]"] = Distribution("normal", {"mean": 0, "sd": 1})
            precision = {"shape": freedom / 2, "scale": 2 / freedom}
            laws[f"{first}[{row}, sd]"] = Distribution("gamma", precision)
        self.unknowns = {key: Unknown(key, owner, law) for key, law in laws.items()}
        self.arrays = [*self.unknowns, *(self.inner.arrays if self.inner else ())]

    def varied(
        self, hidden: Sequence[Variable], values: Mapping[str, Floats], chances: Floats
    ) -> CPD:
        rows = self.cpd.rows
        check_table_size(self.node.name, shape := (*rows.shape, chances.size, 3), self.node.place)
        if self.inner:
            sample = self.inner.varied(hidden, values, chances)
        else:
            sample = Normal(Rows.of(np.broadcast_to(rows.full[..., None, :], shape)))
        drawn = np.array([values[key] for key in self.unknowns])
        stretch, shift = np.ones(size := (len(rows.values), chances.size)), np.zeros(size)
        stretch[self.rows] = drawn[1::2] ** -0.5
        shift[self.rows] = drawn[::2] / np.sqrt(self.sizes)[:, None]
        return DrawnNormal.around(sample, rows.spread(stretch), rows.spread(shift))


class ParameterUse(Use):
    def __init__(self, model: Model, name: str, parameters: Parameters, binder: Binder) -> None:
        super().__init__(model, name)
        self.parameters, mentioned = parameters, self.cpd.mentioned
        address = copy.address if (copy := model.nodes[name].copy) else Address(name)
        self._of = f" (for {copy.whose})" if copy and address.path else ""
        self.numbers = binder.values_at(address, mentioned)
        meant = {each: each for each in parameters.behind} | item_parameters(address, mentioned)
        named = names_of(mentioned)
        # By the name that the node has for it, each parameter that is or follows from an unknown.
        self.local = {
            own: meaning
            for own, meaning in meant.items()
            if meaning in parameters.behind and named.candidates(own)
        }
        self.arrays = list(self.local.values())
        behind = (far for near in self.arrays for far in parameters.behind[near])
        self.unknowns = {key: parameters.unknowns[key] for key in behind}

    def of_name(self, written: str) -> Degrees:
        found = names_of(tuple(self.local)).candidates(written)
        return degrees_of_parameter(self.parameters, self.local[found[0]]) if found else {}

    @cached_property
    def _degrees(self) -> Degrees:
        origin = getattr(self.cpd, "origin", self.cpd)
        if type(origin) not in (Table, NoisyMax) or self.node.amount:
            return unbounded(self.unknowns)
        rows = [
            highest(degrees_of(each.term, self.of_name) for each in row)
            for row in expressions_of(origin)
        ]
        return highest(rows) if origin.tabular else product(rows)

    def degrees(self, setting: Sequence[int | None]) -> Degrees:
        return self._degrees

    @cached_property
    def _kinds(self) -> Ints | None:
        """For each entry: 2i if it goes as unknown i, 2i + 1 as its complement, last if constant.

        Polynomials that agree at a point in general position are the same (Schwartz 1980).
        """
        betas: Any = [unknown.beta for unknown in self.unknowns.values()]
        plain = all(beta and beta[2:] == (0, 1) for beta in betas)
        if not (plain and self.cpd.tabular and {self._degrees[n] for n in self.unknowns} == {1}):
            return None
        a, b = np.array([beta[:2] for beta in betas], dtype=float).T
        steps = np.random.default_rng(0).uniform(0.5, 1, len(a))  # in sds, which keeps rows sound
        means = a / (a + b)
        moved = means / (1 + steps * np.sqrt(b / a / (a + b + 1)))
        at = dict(zip(self.unknowns, np.stack([means, moved], axis=1)))
        values = self.parameters.values(self.unknowns, {}, at)
        cpd = self.varied([Variable(" ", ("0", "1"))], values, np.array([1.0, 0.0]))
        first, second = np.moveaxis(cpd.table(self.node), -2, 0)
        ratios = *np.stack([moved / means, (1 - moved) / (1 - means)], axis=1).ravel(), 1.0
        kinds = np.full(first.shape, -1)
        for kind, ratio in enumerate(ratios):
            kinds[np.isclose(first * ratio, second, rtol=1e-14, atol=0)] = kind
        return kinds

    def tallies(self, entry: tuple[int, ...]) -> Tallies | None:
        if self._kinds is None or (kind := self._kinds[entry]) < 0:
            return None
        number, failed = divmod(int(kind), 2)
        return dict.fromkeys([*self.unknowns][number : number + 1], (1 - failed, failed))

    def varied(
        self, hidden: Sequence[Variable], values: Mapping[str, Floats], chances: Floats
    ) -> CPD:
        def cpd_at(arrays: Mapping[str, Floats]) -> CPD:
            return cpd_of(with_arrays(*arguments, arrays, chances))

        arguments = replace(self.node, tie=None), self.parents, self.numbers, hidden
        arrays = {own: values[name] for own, name in self.local.items() if name in values}
        try:
            return cpd_at(arrays)
        except ModelError as error:
            if self.cpd.formula:
                return cpd_at(_without_negligible(arrays, chances))  # a table does this for itself
            error.problems = tuple(replace(p, message=p.message + self._of) for p in error.problems)
            raise


def degrees_of_parameter(parameters: Parameters, name: str) -> Degrees:
    def of_name(written: str) -> Degrees:
        found = names_of(tuple(parameters.behind)).candidates(written)
        return degrees_of_parameter(parameters, found[0]) if found else {}

    if name not in parameters.unknowns:
        return degrees_of(parameters.expressions[name].term, of_name)
    return {name: 1} if parameters.unknowns[name].law else unbounded(parameters.behind[name])


def _without_negligible(arrays: Mapping[str, Floats], chances: Floats) -> dict[str, Floats]:
    """The least likely settings, whose chance together is negligible, take the likeliest's."""
    flat = chances.ravel()
    order, rare = flat.argsort(), np.empty(flat.size, dtype=bool)
    rare[order] = flat[order].cumsum() < NEGLIGIBLE
    whole = {name: np.broadcast_to(a, chances.shape).ravel() for name, a in arrays.items()}
    return {n: np.where(rare, a[order[-1]], a).reshape(chances.shape) for n, a in whole.items()}
