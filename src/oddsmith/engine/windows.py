"""The window of states that a case leaves each variable: from its value, and the tables' zeros."""

from typing import NamedTuple

from oddsmith.arrays import Codes, Floats, Ints
from oddsmith.engine.compiled import compiled

COLUMN, SIZE = range(2)
SLOT, FIRST, END, LEADS = range(4)
VARIABLE, STRIDE = range(2)
LOW, WIDTH = range(2)  # of a window


class Layout(NamedTuple):
    """A network as tables of integers. Its variables are numbered in the order of elimination."""

    variables: Ints  # COLUMN of the cases, or -1 if there is none; and SIZE
    factors: Ints  # first SLOT; FIRST and END of its `scopes`; and whether it LEADS to a read
    scopes: Ints  # VARIABLE and STRIDE, in the variables' order
    sparse: Ints  # the factors that may rule out a state
    reads: Ints  # the first slot, and the one past the last, of each factor that is read


@compiled
def set_windows(
    layout: Layout, values: Floats, states: Codes, row: int, windows: Ints, digits: Ints
) -> None:
    """`digits` is room for a number beside each of the layout's `scopes`."""
    for variable in range(len(windows)):
        column = layout.variables[variable, COLUMN]
        state = -1 if column < 0 else states[row, column]
        windows[variable, LOW] = max(state, 0)
        windows[variable, WIDTH] = layout.variables[variable, SIZE] if state < 0 else 1
    # Tables with one open variable are quick to search, and shrink the search of the others.
    for several in (False, True):
        for factor in layout.sparse:
            first, end, count = layout.factors[factor, FIRST], layout.factors[factor, END], 0
            for axis in range(first, end):
                count += windows[layout.scopes[axis, VARIABLE], WIDTH] > 1
            for axis in range(first, end if count == 1 or (several and count) else first):
                _narrow(layout, factor, layout.scopes[axis, VARIABLE], values, windows, digits)


@compiled
def _narrow(
    layout: Layout, factor: int, variable: int, values: Floats, windows: Ints, digits: Ints
) -> None:
    """Drop the states at a window's ends for which a table has only zeros. One always stays."""
    low = windows[variable, LOW]
    high, windows[variable, WIDTH] = low + windows[variable, WIDTH] - 1, 1
    for rising in (True, False):
        while low < high:
            windows[variable, LOW] = low if rising else high
            if not _all_zero(layout, factor, values, windows, digits):
                break
            low, high = (low + 1, high) if rising else (low, high - 1)
    windows[variable, LOW], windows[variable, WIDTH] = low, high - low + 1


@compiled
def _all_zero(layout: Layout, factor: int, values: Floats, windows: Ints, digits: Ints) -> bool:
    """Whether a table has nothing but zeros within the windows."""
    scopes, slot = layout.scopes, layout.factors[factor, SLOT]
    first, end = layout.factors[factor, FIRST], layout.factors[factor, END]
    for axis in range(first, end):
        slot += windows[scopes[axis, VARIABLE], LOW] * scopes[axis, STRIDE]
        digits[axis] = 1
    while not values[slot]:
        axis = first
        while axis < end and digits[axis] == windows[scopes[axis, VARIABLE], WIDTH]:
            slot -= (digits[axis] - 1) * scopes[axis, STRIDE]
            digits[axis] = 1
            axis += 1
        if axis == end:
            return True
        digits[axis] += 1
        slot += scopes[axis, STRIDE]
    return False
