"""A Markov cohort of 4 states, 4 options and 20 uncertain parameters, as a model and in NumPy."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from oddsmith.arrays import Floats

OPTIONS = ("none", "a", "b", "both")
WTP = 50_000
BETAS = {
    "fall_ill": (30, 170),
    "recover": (60, 60),
    "worsen": (84, 716),
    "die_well": (4, 1996),
    "die_sick": (12, 1988),
    "die_severe": (40, 1960),
    "q_well": (200, 3),
    "q_sick": (130, 45),
    "q_severe": (230, 230),
    "q_treated": (300, 15),
}
GAMMAS = {  # shape and scale
    "c_well": (100, 20),
    "c_sick": (178, 22.5),
    "c_severe": (225, 67),
    "c_a": (74, 163),
    "c_b": (86, 75),
    "c_visits": (25, 8),
}
LOGNORMALS = {  # median and sigma
    "rr_worsen": (0.6, 0.2),
    "rr_recover": (1.1, 0.05),
    "rr_die": (0.9, 0.1),
    "rr_fall": (0.98, 0.03),
}


def description(years: int = 75, ageing: float = 1.0) -> dict[str, Any]:
    """Each year, the chance of dying when well is multiplied by `ageing`."""
    dying = "die_well" if ageing == 1 else f"die_well * {ageing} ** (year - 2)"
    params: dict[str, Any] = {name: f"beta({a}, {b})" for name, (a, b) in BETAS.items()}
    params |= {name: f"gamma(shape={k}, scale={s})" for name, (k, s) in GAMMAS.items()}
    params |= {name: f"lognormal(median={m}, sigma={s})" for name, (m, s) in LOGNORMALS.items()}
    table = {
        "well, none | a": {"sick": "fall_ill", "dead": dying, "well": "rest"},
        "well, b | both": {"sick": "fall_ill * rr_fall", "dead": dying, "well": "rest"},
        "sick, none | a": {"well": "recover", "severe": "worsen", "dead": "die_sick"},
        "sick, b | both": {
            "well": "recover * rr_recover",
            "severe": "worsen * rr_worsen",
            "dead": "die_sick * rr_die",
        },
        "severe, _": {"dead": "die_severe", "severe": "rest"},
        "dead, _": {"dead": 1},
    }
    for row in ("sick, none | a", "sick, b | both"):
        table[row] = {**table[row], "sick": "rest"}  # type: ignore[dict-item]
    drugs = "(0 if care == none else c_a if care == a else c_b if care == b else c_a + c_b)"
    cost = (
        "c_well + c_visits if health == well else 0 if health == dead"
        f" else {drugs} + (c_sick if health == sick else c_severe)"
    )
    quality = (
        "q_well if health == well else q_severe if health == severe else 0 if health == dead"
        " else q_treated if care == a or care == both else q_sick"
    )
    health = {
        "states": ["well", "sick", "severe", "dead"],
        "first": {"p": "well"},
        "given": ["previous(health)", "care"],
        "table": table,
    }
    utilities = {
        "spent": {"outcome": "cost", "is": f"({cost}) / 1.03 ** (year - 1)"},
        "lived": {"outcome": "qaly", "is": f"({quality}) / 1.03 ** (year - 1)"},
    }
    return {
        "params": {"wtp": WTP} | params,
        "outcomes": {"cost": -1, "qaly": "wtp"},
        "decisions": {"care": {"options": list(OPTIONS)}},
        "repeat": {
            "year": {"over": f"1..{years}", "chance": {"health": health}, "utilities": utilities}
        },
    }


def drawn(count: int, seed: int = 0) -> dict[str, Floats]:
    random = np.random.default_rng(seed)
    draws = {name: random.beta(a, b, count) for name, (a, b) in BETAS.items()}
    draws |= {name: random.gamma(k, s, count) for name, (k, s) in GAMMAS.items()}
    return draws | {n: random.lognormal(np.log(m), s, count) for n, (m, s) in LOGNORMALS.items()}


def simulated(
    p: Mapping[str, Floats], years: int = 75, ageing: float = 1.0
) -> tuple[Floats, Floats]:
    """The costs and the QALYs, each of shape (options, draws), as an analyst would script them."""
    count = len(p["fall_ill"])
    costs, qalys = np.zeros((2, len(OPTIONS), count))
    for number, option in enumerate(OPTIONS):
        a, b = option in ("a", "both"), option in ("b", "both")
        moves = np.zeros((count, 4, 4))
        moves[:, 0, 1] = p["fall_ill"] * p["rr_fall"] ** b
        moves[:, 1, 0] = p["recover"] * p["rr_recover"] ** b
        moves[:, 1, 2] = p["worsen"] * p["rr_worsen"] ** b
        moves[:, 0, 3], moves[:, 2, 3] = p["die_well"], p["die_severe"]
        moves[:, 1, 3] = p["die_sick"] * p["rr_die"] ** b
        moves[:, range(4), range(4)] = 1 - moves.sum(axis=2)
        drugs, zero = a * p["c_a"] + b * p["c_b"], np.zeros(count)
        spent = [p["c_well"] + p["c_visits"], p["c_sick"] + drugs, p["c_severe"] + drugs, zero]
        lived = [p["q_well"], p["q_treated" if a else "q_sick"], p["q_severe"], zero]
        state, time = np.tile([1.0, 0, 0, 0], (count, 1)), np.zeros((count, 4))
        for year in range(years):
            time += state / 1.03**year
            state = np.einsum("ni,nij->nj", state, moves)
            if ageing != 1:
                moves[:, 0, 3] *= ageing
                moves[:, 0, 0] = 1 - moves[:, 0, 1] - moves[:, 0, 3]
        costs[number], qalys[number] = (np.einsum("ni,in->n", time, v) for v in (spent, lived))
    return costs, qalys
