"""A plan whose operands may each have one more axis in front, which its steps broadcast."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.engine.kernels import Kernel, in_lanes, kernel_of, log_kernel
from oddsmith.engine.plan import Fold, Plan, Step


def layered(plan: Plan, in_logs: bool) -> Plan:
    def widened(step: Step) -> Step:
        axes = bool(step.summed), bool(step.columns), bool(step.rows)
        kernel = _kernel(in_logs, step.kernel.lanes, axes)
        return step._replace(kernel=kernel, shape=(-1, *step.shape))

    return replace(plan, steps=[*map(widened, plan.steps)], folds=[*map(_fold, plan.folds)])


def _fold(fold: Fold) -> Fold:
    if not fold.permutation:
        return Fold(fold.axes, (-1, *fold.folded))
    return Fold(
        fold.axes,
        (-1, *fold.folded),
        (0, *[axis + 1 for axis in fold.permutation]),
        (-1, *fold.shape),
        (0, *[axis + 1 for axis in fold.inverse]),
        (-1, *fold.permuted),
    )


@cache
def _kernel(in_logs: bool, lanes: bool, sums: tuple[bool, bool, bool]) -> Kernel:
    if in_logs:
        return kernel_of(partial(_in_logs, lanes), np.add, sums, lanes)
    return kernel_of(in_lanes if lanes else np.matmul, np.multiply, sums, lanes)


def _in_logs(lanes: bool, left: Floats, right: Floats) -> Floats:
    if lanes:
        return np.moveaxis(
            _in_logs(False, *(np.moveaxis(x, -1, -3) for x in (left, right))), -3, -1
        )
    front = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    stacks = (
        np.broadcast_to(x, front + x.shape[-2:]).reshape(-1, *x.shape[-2:]) for x in (left, right)
    )
    product = log_kernel(False, False).forward(*stacks)
    return product.reshape(front + product.shape[1:])
