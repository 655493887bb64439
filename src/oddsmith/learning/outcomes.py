"""A sequence of outcomes as people write it: `HHTH`, `yes, no, yes`, or any Python sequence."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from oddsmith.arrays import Ints
from oddsmith.errors import ArgumentError
from oddsmith.model.names import Names, as_name, fold, without_point

# Pairs in which the first is plainly the success.
_OPPOSITES = re.findall(
    r"(\w+)/(\w+)",
    "1/0 yes/no y/n true/false h/t heads/tails head/tail w/l win/loss win/lose won/lost "
    "success/failure s/f pass/fail hit/miss up/down t/f p/f successes/failures wins/losses "
    "passed/failed good/bad positive/negative",
)
_MISSING = ("", "?", "nan", "<na>")


def read_outcomes(outcomes: object) -> tuple[list[str], Ints]:
    """The distinct outcomes in order of appearance, whatever their case, and each trial's."""
    spellings: dict[Any, int] = {}
    try:
        codes = [spellings.setdefault(trial, len(spellings)) for trial in _trials(outcomes)]
    except TypeError:
        raise ArgumentError("the outcomes must be one flat sequence of names or numbers") from None
    if not codes:
        raise ArgumentError("there are no outcomes")
    names: dict[str, tuple[int, str]] = {}
    merged = []
    for spelling, code in spellings.items():
        name = without_point(as_name(spelling).strip())
        if spelling is None or fold(name) in _MISSING:
            raise ArgumentError(f"outcome {codes.index(code) + 1:,} is missing: leave it out")
        merged.append(names.setdefault(fold(name), (len(names), name))[0])
    return [name for _, name in names.values()], np.array(merged)[codes]


def _trials(outcomes: Any) -> Iterable[Any]:
    if not isinstance(outcomes, str):
        return list(outcomes.tolist() if hasattr(outcomes, "tolist") else outcomes)
    if re.search(r"\d\s*(/|of)\s*\d|=", outcomes):
        raise ArgumentError(f"`{outcomes}` holds counts, not a sequence: give it as `seen`")
    if re.search("[,;\n]", text := outcomes.strip().rstrip(",;")):
        return re.split(r"[,;]\s*|\n\s*", text)
    words = text.split()
    letters = "".join(words)
    if words[1:] and set(letters) <= {"0", "1"} and 1 < max(map(len, words)) < 4:
        remedy = "put commas between the outcomes, or leave the spaces out"
        raise ArgumentError(f"`{max(words, key=len)}` could be one outcome or several: {remedy}")
    # Tosses may come in groups, as in `HHTHH HTHHH`. A known word, such as `yes`, is one outcome.
    return letters if _pair(set(letters)) or (len(words) == 1 and not _pair(words)) else words


def _pair(names: Iterable[str]) -> tuple[str, ...] | None:
    folded = set(map(fold, names))
    return next((pair for pair in _OPPOSITES if folded <= set(pair)), None)


def completed(names: list[str], success: str | None) -> list[str]:
    """One outcome alone implies another, which has not come up."""
    if len(names) > 1:
        return names
    if success is not None and _pair(names) is None and not Names(names).candidates(success):
        return [*names, success]
    pair = _pair(names) or ("other", "the rest")
    other = next(name for name in pair if name != fold(names[0]))
    return [*names, other.upper() if names[0].isupper() else other]


def natural_success(names: list[str]) -> int:
    """Heads, yes, 1 and the like; or else the first."""
    folded = list(map(fold, names))
    return next((folded.index(pair[0]) for pair in _OPPOSITES if set(pair) <= set(folded)), 0)
