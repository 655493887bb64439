"""Numbers given as arguments: read from Python or from text, and refused in one line."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from oddsmith.errors import ArgumentError, ModelError
from oddsmith.model.numbers import read_number

Amount = float | str
Count = int | str
Amounts = Amount | Sequence[Amount] | Mapping[Any, Amount]

_LARGEST = 1e100  # so that products of a few of them are still finite


def finite(written: object, what: str) -> float:
    """`what` names the number in a message: "the stake"."""
    try:
        value = read_number(written)
    except (ArgumentError, ModelError) as error:
        hint = f": {error.problems[0].help}" if "comma" in error.problems[0].message else ""
        raise ArgumentError(f"{what} must be a finite number, not `{written}`{hint}") from None
    if value and not 1 / _LARGEST <= abs(value) <= _LARGEST:
        raise ArgumentError(f"{what} is `{written}`, and sizes run from 1e-100 to 1e100")
    return value


def positive(written: object, what: str) -> float:
    if (value := finite(written, what)) <= 0:
        raise ArgumentError(f"{what} must be above 0, not `{written}`")
    return value


def proportion(written: object, what: str, ends: bool = True) -> float:
    """A number from 0 to 1 or, without the `ends`, strictly between them."""
    value = finite(written, what)
    if not (0 <= value <= 1 if ends else 0 < value < 1):
        span = "from 0 to 1" if ends else "above 0 and below 1"
        hint = f": for a percentage, write {value:g}%" if 1 < value < 100 else ""
        raise ArgumentError(f"{what} must be {span}, not `{written}`{hint}")
    return value


def whole(written: object, what: str, least: int, most: int) -> int:
    value = finite(written, what)
    if isinstance(written, str) and re.fullmatch(r"[1-9]\d{0,2}\.000", written.strip()):
        raise ArgumentError(f"{what} is ambiguous as `{written}`: write nothing between thousands")
    if not value.is_integer() or not least <= value <= most:
        span = f"from {least:,} to {most:,}"
        raise ArgumentError(f"{what} must be a whole number {span}, not `{written}`")
    return int(value)
