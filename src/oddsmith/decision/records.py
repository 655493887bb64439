"""Records and priors as people write them: `9/10`, `1,1`, `jeffreys`, `home=5,away=3`."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from oddsmith import limits
from oddsmith.decision.beta import Beta
from oddsmith.errors import ArgumentError
from oddsmith.model.names import Names, as_name, fold, has_items, listed, several
from oddsmith.model.quantities import positive, whole

# The imagined cases that each named prior gives to every outcome.
PRIORS = {"sceptical": 50.0, "uniform": 1.0, "jeffreys": 0.5}
SIDES = ("success", "failure")
_WEAKEST_PRIOR = 1e-6


def read_record(seen: object) -> tuple[int, int]:
    """The successes and the failures of `(9, 10)`, `9/10` or `9 of 10`."""
    parts = _parts(seen, r"/|\b(?:out of|of|in)\b")
    if len(parts) != 2:
        raise ArgumentError(f"cannot read the record `{seen}`: write successes/trials, as in 9/10")
    successes, trials = read_count(parts[0], "successes"), read_count(parts[1], "trials")
    if successes > trials:
        raise ArgumentError(f"{successes:,} of {trials:,} is more successes than trials")
    return successes, trials - successes


def read_count(written: object, what: str) -> int:
    return whole(written, f"the count of {what}", 0, limits.TRIALS)


def read_prior(prior: object) -> Beta:
    return Beta(*read_weights(prior, SIDES))


def read_weights(prior: object, outcomes: Sequence[str]) -> list[float]:
    """A prior's imagined cases of each outcome: by a name, one number for all, or one for each."""
    if is_named(prior):
        given = read_named(prior, "the prior")
        names = Names(given)
        for name in given:
            Names(outcomes).find(name, "the record", "outcome")
        parts = [list(given.values())[names.find(o, "the prior", "outcome")] for o in outcomes]
    else:
        parts = _parts("uniform" if prior is None else prior, ",")
    if len(parts) == 1 and (word := fold(str(parts[0])).replace("skep", "scep")).isalpha():
        if word not in PRIORS:
            remedy = f"write numbers such as 1,1, or {listed(PRIORS, 'or')}"
            raise ArgumentError(f"there is no prior named `{prior}`: {remedy}")
        parts = [PRIORS[word]]
    if len(parts) not in (1, len(outcomes)):
        raise ArgumentError(f"the prior `{prior}` needs one number, or {len(outcomes)}")
    weights = [positive(part, "each number of the prior") for part in parts]
    if not _WEAKEST_PRIOR <= min(weights) <= max(weights) <= limits.TRIALS:
        raise ArgumentError(f"a prior's numbers run from {_WEAKEST_PRIOR:g} to {limits.TRIALS:g}")
    return weights * (len(outcomes) // len(weights))


def is_named(written: object) -> bool:
    """Whether this gives a value for each of several outcomes."""
    texts = written if isinstance(written, list | tuple) else [written]
    return has_items(written) or any("=" in _plain(t) for t in texts if isinstance(t, str))


def read_named(written: Any, what: str) -> dict[str, Any]:
    """The values of a mapping, of `home=5,away=3`, or of a list of such texts."""
    if has_items(written):
        entries = [(as_name(name), value) for name, value in written.items()]
    else:
        texts = written if isinstance(written, list | tuple) else [written]
        entries = [entry for text in texts for entry in _entries(str(text), what)]
    named: dict[str, Any] = {}
    for name, value in entries:
        if name in named:
            raise ArgumentError(f"`{name}` comes twice in {what}")
        named[name] = value
    if not named:
        raise ArgumentError(f"there is no outcome in {what}")
    return named


def read_tally(seen: object, prior: object) -> tuple[dict[str, int], list[float]]:
    """The count and the prior weight of each outcome. A prior may name outcomes not yet seen."""
    counts = {n: read_count(c, f"`{n}`") for n, c in read_named(seen, "the record").items()}
    if is_named(prior):
        names = Names(counts)
        counts |= {n: 0 for n in read_named(prior, "the prior") if not names.candidates(n)}
    if len(counts) < 2:
        remedy = "name every outcome, with a count of 0 for one that has not come up"
        raise ArgumentError(f"the record has only the outcome {listed(counts)}: {remedy}")
    return counts, read_weights(prior, list(counts))


def _entries(text: str, what: str) -> Iterable[tuple[str, str]]:
    # A name may hold commas and `=`, so an entry ends only after its value.
    entry, text = r"(.+?)=([^,=]+)(?:,|$)", text.replace("\uff1d", "=").replace("\uff0c", ",")
    if re.sub(entry, "", text).strip():
        raise ArgumentError(f"cannot read `{text}` in {what}: write name=value for each outcome")
    return [(name.strip(), value.strip()) for name, value in re.findall(entry, text)]


def _parts(written: object, separator: str) -> list[Any]:
    if isinstance(written, str):
        return [part.strip() for part in re.split(separator, _plain(written), flags=re.IGNORECASE)]
    if isinstance(written, set | frozenset):
        raise ArgumentError(f"the set `{written}` has no order: give its numbers as a list")
    return several(written)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text)
