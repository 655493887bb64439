"""Probabilistic sensitivity analysis (Doubilet and others 1985).

The diagram is solved for many draws of the uncertain parameters and counts, each weighted by
P(findings | draw). That gives the chance that each option is best, and the EVPI of all those
numbers: CE(the best policy of each draw) - CE(today's policy). Arrays have the shape (draws,).
"""

from functools import cache

import numpy as np

from oddsmith.analysis.draws import SolvedDraws, along_draws
from oddsmith.analysis.sensitivity.parameters import with_model
from oddsmith.analysis.sensitivity.results import Acceptability, Sweep
from oddsmith.analysis.value_of_information import buying_price, charged, require_solvent
from oddsmith.arrays import Floats
from oddsmith.decision.advice import Doubt
from oddsmith.decision.collapsing import Collapsed
from oddsmith.decision.frontier import trade_of
from oddsmith.decision.influence_diagram import InfluenceDiagram
from oddsmith.decision.solution import Solution
from oddsmith.decision.utility import Attitude
from oddsmith.errors import ArgumentError
from oddsmith.inference.weighing import effective
from oddsmith.model.quantities import Count

_PLOTTED = 400  # draws


def doubt_of(
    problem: InfluenceDiagram, solution: Solution, samples: Count | None, seed: int
) -> Doubt:
    """Each draw is weighted by how well it explains the findings.

    The recommendation stands in a draw if keeping to it, and deciding later as that draw would,
    loses nothing. Raises NoReliableAnswer if too few draws carry the weight.
    """
    if not problem.decisions:
        raise ArgumentError("no decision is open, so there is no advice to doubt")
    require_solvent(solution)
    first, attitude, limit = solution.diagram.first, solution.attitude, solution.memory_limit
    advice = {first: solution.policies[first]}
    if (drawn := along_draws(problem, attitude, limit, samples, seed)) is not problem:
        solution = drawn.solved(attitude, limit)
    draws = SolvedDraws(drawn, attitude, limit, samples, seed)
    if not draws.rests_on:
        return Doubt(1.0, 0.0, {"chance_best": 0.0, "value_of_knowing": 0.0}, (), 0, 0.0)
    known, options, weights = draws.best()
    advised = draws.values(lambda diagram: diagram.following(advice))
    stands = solution.diagram.matches(advised, known)
    chance = float(weights[stands].sum() / weights.sum())
    # Against today's policy in the same draws, and not its exact value, most of the noise cancels.
    today = advised if len(solution.policies) == 1 else draws.values(solution.imposed_on)

    def value_after(fee: float) -> float:
        values = draws.values(lambda diagram: charged(diagram, fee)) if fee else known
        return attitude.certainty_equivalent(values, weights)

    without, value = attitude.certainty_equivalent(today, weights), 0.0
    if not solution.diagram.matches(without, value_after(0.0)):
        value = buying_price(value_after(0.0), without, attitude, cache(value_after))
    gains = _influence_function(known, weights, attitude)
    gains = gains - _influence_function(today, weights, attitude)
    errors = {
        # Where every draw agrees, one more might not have.
        "chance_best": max(_standard_error(stands - chance, weights), float(weights @ weights)),
        "value_of_knowing": _standard_error(gains, weights),
    }
    return Doubt(
        chance_best=chance,
        value_of_knowing=value,
        standard_errors=errors,
        rests_on=draws.rests_on,
        draws=draws.count,
        effective_draws=effective(weights),
        chances=_chances(drawn, options, weights),
        cloud=_cloud(draws, solution, weights),
    )


def acceptability(
    problem: InfluenceDiagram, sweep: Sweep, attitude: Attitude, limit: int, samples: Count | None
) -> Acceptability | None:
    """Acceptability curves (van Hout and others 1994), by the same draws at each value."""
    drawn, curves = along_draws(problem, attitude, limit, samples), []
    for value in sweep.values:
        model = drawn.model.with_params({sweep.name: value})
        if isinstance(drawn, Collapsed) and not model.users_of(sweep.name):
            changed: InfluenceDiagram = drawn.weighed_as(model)
        else:
            changed = InfluenceDiagram(with_model(drawn.situation, model))
            changed = along_draws(changed, attitude, limit)
        if not (draws := SolvedDraws(changed, attitude, limit, samples)).rests_on:
            return None
        _, options, weights = draws.best()
        curves.append(_chances(changed, options, weights))
    chances = {option: [point[option] for point in curves] for option in curves[0]}
    return Acceptability(chances, draws.count, 0.5 * float(np.linalg.norm(weights)))


def _chances(problem: InfluenceDiagram, options: Floats, weights: Floats) -> dict[str, float]:
    """That each first option is the best. Those that tie in a draw share it."""
    best = problem.diagram.matches(options, options.max(axis=0))
    names = problem.model.nodes[problem.decisions[0]].states
    return dict(zip(names, (best / best.sum(axis=0) @ weights).clip(max=1).tolist()))


def _cloud(draws: SolvedDraws, solution: Solution, weights: Floats) -> dict[str, dict[str, Floats]]:
    """Each option's cost and effect in a few draws, picked by their weights."""
    model = draws.problem.model
    if (trade := trade_of(model.weights)) is None or solution.diagram.totals:
        return {}
    picked = np.random.default_rng(draws.seed).choice(draws.count, _PLOTTED, p=weights)
    each = solution.options
    means = {name: draws.means(name, each)[:, picked] for name in (trade.cost, trade.effect)}
    options = enumerate(model.nodes[draws.problem.decisions[0]].states)
    return {option: {name: means[name][o] for name in means} for o, option in options}


def _influence_function(values: Floats, weights: Floats, attitude: Attitude) -> Floats:
    """The influence function of the certainty equivalent: each draw's effect, by unit weight."""
    sure = attitude.certainty_equivalent(values, weights)
    gaps = np.where(weights > 0, values, sure) - sure
    if (tolerance := attitude.risk_tolerance) is not None:
        return -tolerance * np.expm1(-gaps / tolerance)
    if attitude.bankroll is not None:
        return (wealth := attitude.bankroll + sure) * np.log1p(gaps / wealth)
    return gaps


def _standard_error(influences: Floats, weights: Floats) -> float:
    """The standard error of a weighted mean of independent draws. Stratified ones do better."""
    return float(np.linalg.norm(weights * influences))
