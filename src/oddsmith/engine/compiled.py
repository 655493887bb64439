"""The one place that imports Numba, which a plain query never does."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc"},
    "forceinline": True,  # a call counts references to its arrays, which can outweigh its work
}


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the machine code for later processes if it can be kept.

    Numba goes by the date of the function's own file, so after a change to one that it calls from
    another, delete `__pycache__`.
    """
    try:
        return cast(Function, njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return cast(Function, njit(**_OPTIONS)(function))
