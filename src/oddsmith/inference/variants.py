"""The same findings on a model whose numbers have changed."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from oddsmith.errors import ArgumentError, ModelError
from oddsmith.model.evidence import Finding, Situation
from oddsmith.model.model import Model

# The findings under other values of the parameters, which a likelihood may mention.
Refind = Callable[[Model], tuple[Finding, ...]]


def variant(situation: Situation, refind: Refind, changed: Model) -> Situation:
    """Measurements and likelihoods are weighed again."""
    moved = likelihoods(situation.findings) and changed.values != situation.model.values
    fresh = iter(likelihoods(refind(changed) if moved else situation.findings))

    def again(finding: Finding) -> Finding:
        if finding.value is None:
            return next(fresh) if finding.state is None else finding
        law = changed.measurements[finding.node]
        return finding._replace(log_weights=law.log_density(finding.value))

    return replace(situation, model=changed, findings=tuple(map(again, situation.findings)))


def likelihoods(findings: Iterable[Finding]) -> list[Finding]:
    """The findings that weigh a node's states."""
    return [finding for finding in findings if finding.state is None and finding.value is None]


def in_likelihoods(situation: Situation, refind: Refind, name: str) -> bool:
    """Whether a likelihood follows a parameter, or may, as nothing else does."""
    model, now = situation.model, likelihoods(situation.findings)
    if not now or not model.users_of(name):
        return bool(now)
    value = model.values[name]
    for nudge in (1e-3, -1e-3):
        with suppress(ArgumentError, ModelError):
            moved = likelihoods(refind(model.with_params({name: value + nudge * (value or 1)})))
            return any(np.any(a.log_weights != b.log_weights) for a, b in zip(now, moved))
    return False
