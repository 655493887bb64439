"""One unknown number, and its values at normal scores: x = ppf(Phi(z)).

In scores, all unknowns are independent standard normals, even where one is another's argument.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.special import betaln, ndtr

from oddsmith.arrays import Floats
from oddsmith.errors import ModelError
from oddsmith.model.cpds.varying import NEGLIGIBLE
from oddsmith.model.distributions import Call, Distribution, distribution_of
from oddsmith.model.expressions import Expression
from oddsmith.model.model import Model
from oddsmith.model.parameters import sources_of, with_sources
from oddsmith.model.tabulation import Reader

_NODES, _NEAR = 32, 3.5  # of the polynomial that stands for the quantiles, and the scores it spans


class ScaledBeta(NamedTuple):
    """A Beta distribution, stretched to run from `low` over `width`."""

    a: float
    b: float
    low: float = 0.0
    width: float = 1.0


@dataclass(frozen=True)
class Unknown:
    """A parameter or, of an `owner`'s counts, one state's share of what the earlier ones left."""

    name: str
    owner: str
    law: Distribution | None  # None where its arguments are uncertain too
    log_gain: float = (
        0.0  # from the chance of what it has absorbed at its old mean, to the true one
    )
    learnt: bool = False

    @classmethod
    def share(cls, name: str, owner: str, a: float, b: float) -> "Unknown":
        return cls(name, owner, Distribution("beta", {"a": a, "b": b}))

    @cached_property
    def beta(self) -> ScaledBeta | None:
        law = self.law
        if law is None or law.truncated or law.name not in ("beta", "pert", "uniform"):
            return None
        return ScaledBeta(*map(float, (1, 1) * (law.name == "uniform") + law.standard))

    def after(self, successes: int, failures: int) -> "Unknown":
        """The conjugate update of a Beta from 0 to 1."""
        if not (self.beta and successes + failures):
            return self
        a, b, *_ = self.beta
        at_mean = successes * np.log(a / (a + b)) + failures * np.log(b / (a + b))
        gain = betaln(a + successes, b + failures) - betaln(a, b) - at_mean
        later = self.share(self.name, self.owner, a + successes, b + failures)
        return replace(later, log_gain=float(gain), learnt=True)


def at_scores(law: Distribution, scores: Floats) -> Floats:
    """For many, by interpolation where that proves as good: a quantile takes a search."""
    if scores.size > 8 * _NODES and not (law.valid.ndim or law.whole):
        with np.errstate(all="ignore"):
            curve = Chebyshev.interpolate(partial(_quantiles, law), _NODES, [-_NEAR, _NEAR])
            probes = np.linspace(-_NEAR, _NEAR, _NODES)
            if np.allclose(curve(probes), _quantiles(law, probes), rtol=1e-9, atol=0):
                values, far = np.asarray(curve(scores)).clip(*law.support()), abs(scores) > _NEAR
                values[far] = _quantiles(law, scores[far])
                return values
    return _quantiles(law, scores)


def _quantiles(law: Distribution, scores: Floats) -> Floats:
    """Each from the nearer tail, so that a far one keeps its digits."""
    tails, upper = ndtr(-abs(scores)), scores > 0
    if law.valid.ndim:
        return np.asarray(np.where(upper, law.isf(tails), law.ppf(tails)))
    values = np.empty(scores.shape)
    values[upper], values[~upper] = law.isf(tails[upper]), law.ppf(tails[~upper])
    return values


class Parameters:
    """A model's uncertain parameters, and those that are derived from them."""

    def __init__(self, model: Model) -> None:
        self.model, uncertain = model, set(model.uncertain)
        self.expressions: dict[str, Expression] = {}  # each after those that it mentions
        self.behind: dict[str, tuple[str, ...]] = {}  # the uncertain ones that each rests on
        sources = with_sources(model.params)
        for name in sources_of(model.params):
            formula: Any = model.params[name].formula
            if behind := tuple(each for each in sources[name] if each in uncertain):
                self.expressions[name], self.behind[name] = formula.meaning, behind
        self.unknowns = {name: Unknown(name, name, self._law(name)) for name in model.uncertain}

    def _law(self, name: str) -> Distribution | None:
        nested = self.behind[name][1:]
        return None if nested else distribution_of(self.expressions[name], self.model.values)

    def values(
        self,
        unknowns: Mapping[str, Unknown],
        scores: Mapping[str, Floats],
        known: Mapping[str, Floats],
        chances: Any = 1.0,
    ) -> dict[str, Floats]:
        """Some unknowns at `scores`, others at `known` values, and all that follows from them."""
        found = dict(known)
        for name, score in scores.items():
            if (law := unknowns[name].law) is not None:
                found[name] = at_scores(law, score)
        seen: dict[str, Any] = {**self.model.values, **found}
        for name, expression in self._following(found.keys() | scores.keys()):
            number = Reader(expression, (), seen).number
            with np.errstate(all="ignore"):
                if name in scores:
                    found[name] = _nested(expression, number, scores[name], chances)
                elif name not in self.unknowns:
                    found[name] = np.asarray(number(expression.term))
            seen[name] = found.get(name, seen[name])
        return found

    def _following(self, moved: Iterable[str]) -> Iterator[tuple[str, Expression]]:
        moved = set(moved)
        for name, expression in self.expressions.items():
            nested = name not in self.unknowns or self.unknowns[name].law is None
            if nested and not moved.isdisjoint(self.behind[name]):
                yield name, expression


def _nested(expression: Expression, number: Any, scores: Floats, chances: Any) -> Floats:
    call = Call.parse(expression, expression.term)
    law = call.at(number)
    if (~law.valid * chances).sum() >= NEGLIGIBLE:
        at = np.unravel_index(law.valid.argmin(), law.valid.shape)
        raise call.fault(law, at, ", at some values of the uncertain parameters")
    values = np.where(law.valid, at_scores(law, scores), np.nan)
    if np.isnan(values).all():
        raise ModelError(f"`{expression.text}` has no values", expression.place)
    return np.where(np.isnan(values), np.nanmedian(values), values)
