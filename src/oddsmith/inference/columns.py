"""Where columns of cases become the engine's rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from oddsmith.arrays import Codes, Floats
from oddsmith.errors import ArgumentError
from oddsmith.inference.cases import Cases
from oddsmith.inference.encoding import Encoding, NameScope, Pattern, as_factor
from oddsmith.model.evidence import Situation, too_far

_MOST_FIGURES = 2**23  # given to the engine, and read from it, at once


class Columns:
    """The network for cases with the `observed` columns, beside the situation's own findings."""

    def __init__(
        self, situation: Situation, observed: Sequence[str], probes: Sequence[NameScope] = ()
    ) -> None:
        model, nodes = situation.model, situation.model.nodes
        self.measured = {n: model.measurements[n] for n in observed if n in model.measurements}
        self.discrete = tuple(name for name in observed if name not in self.measured)
        self._marked = [name for name in self.discrete if nodes[name].states[1:]]
        self._forced = {n: s for n, s in situation.interventions.items() if nodes[n].states[1:]}
        if both := self._forced.keys() & self._marked:
            raise ArgumentError(f"`{min(both)}` is set for every case, so it cannot have a column")
        factors = [as_factor(finding, nodes[finding.node]) for finding in situation.findings]
        self._shared = np.concatenate([np.empty(0), *(logs for _, logs in factors)], axis=None)
        weighted = (*(scope for scope, _ in factors), *(model.parents[n] for n in self.measured))
        pattern = Pattern(self.discrete, tuple(situation.interventions), weighted)
        self.encoding = Encoding(model, pattern, probes=probes)
        self.variables = self.encoding.variables((*self._marked, *self._forced))

    def of(self, cases: Cases) -> Cases:
        """Just the columns that are used."""
        return Cases(cases.count, {n: cases.columns[n] for n in (*self.discrete, *self.measured)})

    def chunks(self, cases: Cases, figures: int) -> Iterator[tuple[slice, Codes, Floats]]:
        """Runs of cases, with their states and logs, where each case needs `figures` more."""
        weights = sum(law.rows.full.size for law in self.measured.values()) + self._shared.size
        size = max(_MOST_FIGURES // (figures + weights + len(self.variables) + 1), 1)
        for first in range(0, cases.count, size):
            count = min(size, cases.count - first)
            rows = slice(first, first + count)
            columns = [cases.columns[name][rows] for name in self._marked]
            columns += [np.full(count, state) for state in self._forced.values()]
            states = np.array(columns).reshape(-1, count).T.astype(np.int32, order="C")
            logs = [np.broadcast_to(self._shared, (count, self._shared.size))]
            for name, law in self.measured.items():
                values = cases.columns[name][rows]
                densities = law.log_density(values).reshape(-1, count).T
                if len(far := values[np.isinf(densities).any(axis=1)]):
                    raise too_far(name, far[0])
                logs.append(np.where(np.isnan(densities), 0.0, densities))
            yield rows, states, np.hstack(logs)
