"""Long diagrams under limited memory, against a hidden Markov chain worked out directly."""

import numpy as np
import pytest
from pytest import approx

import oddsmith
from oddsmith.decision.diagrams import elimination, stages
from oddsmith.model.binding import table_of
from oddsmith.model.model import Model
from oddsmith.model.nodes import Node
from tests.decision.diagrams import Paths, pigs, utility

THREE = ("a", "b", "c")


class Upkeep:
    """A machine whose wear is hidden. Each period has a reading, a repair and a reward."""

    def __init__(self, seed, periods):
        rng = np.random.default_rng(seed)
        self.moves, self.signs = rng.dirichlet([0.5] * 3, (3, 3)), rng.dirichlet([0.5] * 3, 3)
        self.rewards = rng.uniform(-5, 10, (3, 3))
        nodes = [Node("wear0", THREE, (), table_of(np.full(3, 1 / 3)))]
        for n in range(periods):
            now = (f"wear{n}", f"repair{n}")
            nodes.append(Node(f"reading{n}", THREE, now[:1], table_of(self.signs)))
            nodes.append(Node(now[1], THREE, (f"reading{n}",), kind="decision"))
            nodes.append(utility(f"reward{n}", now, self.rewards[..., None]))
            nodes.append(Node(f"wear{n + 1}", THREE, now, table_of(self.moves)))
        self.model = Model(nodes, memory="limited")

    def worth(self, choices, tolerance):
        """Of taking `choices[period, reading]`."""
        values = np.ones(3) if tolerance else np.zeros(3)
        for row in choices[::-1]:
            later = self.moves @ values
            felt = np.exp(-self.rewards / tolerance) * later if tolerance else self.rewards + later
            values = (self.signs * felt[:, row]).sum(axis=1)
        return -tolerance * np.log(values.mean()) if tolerance else values.mean()


def choices_of(advice):
    def choice(rules, reading):
        return next(THREE.index(r.choose) for r in rules if set(r.when.values()) <= {reading})

    return np.array([[choice(rules, seen) for seen in THREE] for rules in advice.policy.values()])


@pytest.mark.parametrize(("seed", "tolerance"), [(0, None), (1, 30), (2, None)])
def test_no_one_choice_improves_a_local_optimum(seed, tolerance):
    upkeep = Upkeep(seed, 20)
    advice = oddsmith.decide(upkeep.model, risk_tolerance=tolerance)
    choices = choices_of(advice)
    assert advice.local_optimum
    assert advice.certainty_equivalent == approx(upkeep.worth(choices, tolerance))
    for period, reading, option in np.ndindex(20, 3, 3):
        changed = choices.copy()
        changed[period, reading] = option
        assert upkeep.worth(changed, tolerance) <= advice.certainty_equivalent + 1e-9


def test_the_steps_grow_with_the_periods_and_not_with_their_square(monkeypatch):
    def counted(*arguments):
        steps[-1] += len((schedule := schedule_within(*arguments)).steps)
        return schedule

    steps, schedule_within = [], elimination.schedule_within
    monkeypatch.setattr(elimination, "schedule_within", counted)
    for periods in (15, 60):
        steps.append(0)
        oddsmith.decide(pigs(periods, "limited"))
    assert steps[1] < 5 * steps[0]


def test_stages_that_are_too_large_give_way_to_the_whole_diagram(monkeypatch):
    def refuse(*_):
        raise oddsmith.TooLarge("a stage")

    monkeypatch.setattr(stages, "summary_of", refuse)
    advice = oddsmith.decide(model := pigs(4, "limited"))
    assert advice.expected_utility == approx(Paths(model).best())
