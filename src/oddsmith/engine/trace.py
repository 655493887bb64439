"""Walk a run backward, choosing a state for each variable: the best one, or one at random."""

from collections.abc import Callable

import numpy as np

from oddsmith.arrays import Floats, Ints
from oddsmith.engine.kernels import stack
from oddsmith.engine.ordering import Scope
from oddsmith.engine.sampling import flat_index
from oddsmith.engine.solver import Run


def trace(run: Run, count: int, choose: Callable[[Floats], Ints]) -> dict[int, Ints]:
    """`count` settings of the free variables or, where the plan maximises some, of just those.

    `choose` picks a column in each row of weights, which are logs if the run is.
    """
    plan = run.solver.plan
    chosen: dict[int, Ints] = {}

    def position(variables: Scope) -> Ints:
        return np.broadcast_to(flat_index(variables, plan.sizes, chosen), count)

    for step in reversed(plan.steps):
        if not step.summed or (plan.maximised and plan.maximised.isdisjoint(step.summed)):
            continue
        batch = position(step.batch)
        left = stack(run.values[step.left], step.kernel.lanes)[batch, position(step.rows)]
        right = stack(run.values[step.right], step.kernel.lanes)[batch, :, position(step.columns)]
        picks = choose(left + right if run.in_logs else left * right)
        shape = [plan.sizes[variable] for variable in step.summed]
        chosen.update(zip(step.summed, np.unravel_index(picks, shape)))
    return chosen
