"""A number as a person wrote it: `0.3`, `30%`, `1/3`, `1e-3`, or arithmetic over parameters."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from oddsmith.errors import ModelError, Place

if TYPE_CHECKING:
    from oddsmith.model.expressions import Expression

_PLAIN = re.compile(r"\s*([-+]?(?:\d++\.?\d*|\.\d+))(?:[eE]([-+]?\d{1,4}))?\s*+(%?)\s*", re.ASCII)
_COMMA = re.compile(r"\s*[-+]?\d+(,\d+)+(\.\d+)?\s*+%?\s*")


def plain_form(text: str) -> str:
    """Text with full-width forms, and the typeset minus sign, as they are on a keyboard."""
    # Superscripts and the like stay as they are, or ten squared would become 102.
    forms = (
        c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in text
    )
    return "".join(forms).replace("\u2212", "-")


@lru_cache(maxsize=4096)
def plain_number(text: str) -> float | None:
    """The value of a decimal or a percentage, or None if `text` is anything else."""
    found = _PLAIN.fullmatch(text if text.isascii() else plain_form(text))
    if not found:
        return None
    digits, exponent, percent = found.groups()
    # Shifting the exponent makes 7% the same float as 0.07, which dividing by 100 may not.
    return float(f"{digits}e{int(exponent or 0) - 2}" if percent else found[0])


@dataclass(frozen=True, slots=True)
class Number:
    """Keeps its text and place, so that it is saved, and reported, as it was written."""

    text: str
    meaning: "float | Expression" = field(compare=False)
    place: Place | None = field(default=None, compare=False)

    @classmethod
    def parse(cls, written: object, place: Place | None = None) -> "Number":
        text = str(written)
        if (value := plain_number(text)) is not None:
            return cls(text, value, place)
        if _COMMA.fullmatch(text):
            remedy = "write a point for decimals, and nothing between thousands"
            raise ModelError(f"the comma in `{text}` makes it ambiguous", place, remedy)
        if text.strip().lower().lstrip("+-.") in ("nan", "inf", "infinity"):
            raise ModelError(f"`{text}` is not a finite number", place)
        from oddsmith.model.expressions import Expression

        return cls(text, Expression.parse(text, place), place)

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters that it mentions, as written."""
        return () if isinstance(self.meaning, float) else self.meaning.names

    def value(self, params: Mapping[str, float]) -> float:
        value = self.meaning if isinstance(self.meaning, float) else self.meaning.number(params)
        if not math.isfinite(value):
            raise ModelError(f"`{self.text}` is not a finite number", self.place)
        return value


def read_number(written: object, place: Place | None = None) -> float:
    """The value of a Python number, or of text such as `30%` or `1/3`."""
    return Number.parse(written, place).value({})


def exact_text(value: float) -> str:
    """The fewest digits that read back as `value`."""
    return repr(float(value)).removesuffix(".0")
