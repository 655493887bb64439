"""Read `--vary`: which number to sweep, and over what range."""

from collections.abc import Iterable, Sequence

from oddsmith.errors import ArgumentError
from oddsmith.inference.dials import Dial, Read
from oddsmith.inference.entries import Entries, squeezed
from oddsmith.inference.influences import Sweep
from oddsmith.model.evidence import Assignments, Situation, pairs
from oddsmith.model.names import Names, as_name, several, suggest
from oddsmith.model.numbers import Number


def sweep(
    vary: Assignments, situation: Situation, entries: Entries, read: Read, others: Iterable[Dial]
) -> Sweep:
    """Sweep what `vary` names: `base_rate=1%..30%`, or {"P(rain=yes | cloudy=no)": (0, 1)}.

    It is a parameter, one of the `entries`, or one of the `others`.
    """
    model, (name, ends) = situation.model, _range(vary)
    dial = _named(name, situation, entries, read, others)
    low, high = sorted(Number.parse(end).value(model.values) for end in ends)
    if low == high:
        raise ArgumentError(f"the range of `{name}` starts and ends at {low:g}")
    if dial.kind == "probability" and not 0 <= low <= high <= 1:
        raise ArgumentError(f"`{name}` is a probability, so its range must lie between 0 and 1")
    for end in (low, high) if dial.kind == "parameter" else ():
        model.with_params({dial.label.name: end})  # to say why an end is out of bounds
    return dial.sweep(low, high)


def _named(
    name: str, situation: Situation, entries: Entries, read: Read, others: Iterable[Dial]
) -> Dial:
    params = situation.model.params
    if found := Names(params).candidates(name):
        return Dial.of_parameter(situation, found[0], read)
    if (position := entries.find(name)) is not None:
        return Dial.of_entry(entries, position, read)
    for dial in others:
        if squeezed(dial.label.name) == squeezed(name):
            return dial
    remedy = "name a table's entry as `sensitivity` lists it, such as P(rain=yes | cloudy=no)"
    if params and "(" not in name:
        remedy = suggest(name, params, "parameter")
    raise ArgumentError(f"the model has no parameter or entry `{name}`", help=remedy)


def _range(vary: Assignments) -> tuple[str, Sequence[object]]:
    # An entry's name holds `=` too, so it is the last one that counts.
    named = [vary.rpartition("=")[::2]] if isinstance(vary, str) else list(pairs(vary, Names(())))
    name, ends = named[0] if len(named) == 1 else ("", "")
    name = as_name(name).strip()
    ends = ends.split("..") if isinstance(ends, str) else [str(end) for end in several(ends)]
    if not name or len(ends) != 2 or "" in ends:
        remedy = "write one name and its range, as in base_rate=1%..30%"
        raise ArgumentError(f"cannot read `{vary}` as a range to sweep", help=remedy)
    return name, ends
