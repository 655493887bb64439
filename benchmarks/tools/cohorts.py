"""Each option's mean, its chance of being best and the EVPI of a cohort, in two ways."""

import numpy as np

import oddsmith
from benchmarks.cohorts import OPTIONS, WTP, description, drawn, simulated
from benchmarks.tools.timing import Figures, typical, warmed


def decide(draws: int, ageing: float) -> Figures:
    def advice(model: oddsmith.Model) -> dict[str, float]:
        found = oddsmith.decide(model, interval=True, samples=draws)
        return {option.option: option.expected_utility for option in found.options}

    means = advice(oddsmith.from_dict(description(ageing=ageing)))
    yield {"means": [means[option] for option in OPTIONS]}
    yield {"seconds": typical(advice, lambda: oddsmith.from_dict(description(ageing=ageing)))}


def script(draws: int, ageing: float) -> Figures:
    def analysis() -> dict[str, object]:
        costs, qalys = simulated(drawn(draws), ageing=ageing)
        benefits = WTP * qalys - costs
        return {
            "means": benefits.mean(axis=1).tolist(),
            "errors": (benefits.std(axis=1) / draws**0.5).tolist(),
            "chances": (np.bincount(benefits.argmax(axis=0)) / draws).tolist(),
            "evpi": benefits.max(axis=0).mean() - benefits.mean(axis=1).max(),
        }

    seconds, figures = warmed(analysis)
    yield figures | {"seconds": seconds}
