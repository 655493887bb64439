"""Uncertain parameters and shared counts, against closed forms and plain integration."""

from collections import Counter
from functools import cache
from itertools import pairwise, product
from math import log

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import oddsmith
from oddsmith.errors import ArgumentError, ModelError, NoReliableAnswer, TooLarge


def tosses(bias="beta(1, 1)", count=12, heads="bias", chance=None, **params):
    block = {"over": f"1..{count}", "chance": {"heads": heads}}
    outside = {"chance": chance} if chance else {}
    return oddsmith.from_dict(
        {"params": {"bias": bias, **params}, **outside, "repeat": {"toss": block}}
    )


def record(heads, tails):
    return {"heads": ["yes"] * heads + ["no"] * tails}


def test_tosses_teach_about_the_bias():
    found = oddsmith.query(tosses(), ["heads.11", "bias"], record(9, 1))
    assert found["heads.11"]["yes"] == approx(10 / 12)
    assert found.log_evidence == approx(special.betaln(10, 2))
    bias, law = found.measurements["bias"], stats.beta(10, 2)
    assert (bias.mean, bias.sd) == approx((law.mean(), law.std()))
    assert bias.quantiles == approx({share: law.ppf(float(share)) for share in bias.quantiles})
    later = oddsmith.query(tosses(), None, record(9, 1) | {"heads.11": "yes"})
    assert (later["heads.12"]["yes"], later.method) == (approx(11 / 13), "exact")
    assert list(later) == ["heads.12"]


@pytest.mark.parametrize(("a", "b"), [(1, 1), (0.5, 0.5), (0.01, 3), (2e4, 1e4)])
def test_a_count_of_heads_is_beta_binomial(a, b):
    model = tosses(f"beta({a}, {b})", 9, chance={"total": {"is": "count(heads)"}})
    found = oddsmith.query(model, "total")
    assert found.method == "exact"
    assert list(found["total"].values()) == approx(stats.betabinom(9, a, b).pmf(range(10)))


def test_a_finding_on_the_total_teaches_as_the_tosses_would():
    model = tosses(count=40, chance={"total": {"is": "count(heads)"}})
    found = oddsmith.query(model, ["bias", "heads.1"], {"total": "39"})
    bias, law = found.measurements["bias"], stats.beta(40, 2)
    assert found.log_evidence == approx(log(1 / 41))
    assert bias.mean == approx(law.mean())
    expected = {share: law.ppf(float(share)) for share in bias.quantiles}
    assert bias.quantiles == approx(expected, abs=1e-3 * law.std())


def test_shared_counts_are_dirichlet_multinomial():
    face = {"counts": {"a": 2, "b": 0, "c": 5}, "prior": 1}
    model = oddsmith.from_dict({"repeat": {"roll": {"over": "1..6", "chance": {"face": face}}}})
    found = oddsmith.query(model, ["face.4", "face.5"], {"face": "a,b,b"}, joint=True)
    after = np.array([4, 3, 6])
    expected = (np.outer(after, after) + np.diag(after)) / (13 * 14)
    assert [row.probability for row in found.joint] == approx(expected.ravel())
    assert (found.method, found.log_evidence) == ("exact", approx(log(3 / 10 * 1 / 11 * 2 / 12)))


def test_a_threshold_on_a_parameter_is_an_edge():
    model = tosses(chance={"good": {"is": "bias > 0.6"}, "fair": {"is": "0.499 < bias < 0.501"}})
    found, law = oddsmith.query(model, ["good", "fair"], record(9, 1)), stats.beta(10, 2)
    assert found.method == "quadrature"
    assert found["good"]["yes"] == approx(law.sf(0.6), rel=1e-8)
    assert found["fair"]["yes"] == approx(law.cdf(0.501) - law.cdf(0.499), rel=1e-8)


@pytest.mark.parametrize(("heads", "tails", "sd"), [(7, 3, 1), (280, 20, 1), (300, 0, 0.07)])
def test_the_points_follow_the_findings(heads, tails, sd):
    model = tosses(f"normal(0, {sd})", heads + tails + 1, "logistic(bias)")
    found = oddsmith.query(model, ["heads.last", "bias"], record(heads, tails))
    x = np.linspace(-8, 8, 40_001)
    logs = (
        heads * special.log_expit(x) + tails * special.log_expit(-x) + stats.norm(0, sd).logpdf(x)
    )
    weights = special.softmax(logs)
    assert found["heads.last"]["yes"] == approx(weights @ special.expit(x), rel=1e-7)
    assert found.measurements["bias"].mean == approx(weights @ x, rel=1e-7)
    assert found.log_evidence == approx(special.logsumexp(logs) + log(x[1] - x[0]), rel=1e-7)


def test_one_unknown_may_be_the_argument_of_another():
    model = tosses("beta(4 * level, 4 - 4 * level)", 2, level="beta(3, 2)")
    found = oddsmith.query(model, "heads.2", {"heads.1": "yes"})
    both = stats.beta(3, 2).expect(lambda m: m * (4 * m + 1) / 5)
    assert found["heads.2"]["yes"] == approx(both / 0.6, rel=1e-6)


def test_a_measurement_learns_its_mean():
    block = {"over": "1..4", "chance": {"reading": {"normal": {"mean": "level", "sd": 2}}}}
    model = oddsmith.from_dict({"params": {"level": "normal(10, 3)"}, "repeat": {"day": block}})
    found = oddsmith.query(model, ["level", "reading.4"], {"reading": [14, 15, 19]})
    variance, level = 1 / (1 / 9 + 3 / 4), found.measurements["level"]
    assert (level.mean, level.sd**2) == approx((variance * (10 / 9 + 48 / 4), variance))
    assert found.measurements["reading.4"].sd ** 2 == approx(variance + 4)


def test_a_parameter_that_is_used_once_stays_at_its_mean():
    params = dict.fromkeys("pqr", "beta(2, 6)")
    chance = {"a": "p", "b": {"given": ["a"], "table": {"yes": "q", "no": "q * r"}}}
    found = oddsmith.query(oddsmith.from_dict({"params": params, "chance": chance}), "b")
    assert (found["b"]["yes"], found.method) == (approx(1 / 16 + 3 / 64), "exact")


def three_unknowns(count):
    return tosses("beta(2, 2)", count, "bias * q * r", q="beta(5, 1)", r="uniform(0.5, 1)")


def test_draws_say_so_and_repeat():
    ask = (three_unknowns(2), "heads.2", {"heads.1": "yes"})
    found = oddsmith.query(*ask)
    expected = (0.3 * 5 / 7 * 7 / 12) / (0.5 * 5 / 6 * 0.75)
    error = found.unknowns.standard_errors["heads.2"]["yes"]
    assert (found.method, found.unknowns.draws) == ("draws", 8192)
    assert abs(found["heads.2"]["yes"] - expected) < 5 * error < 1e-3
    assert found.to_json() == oddsmith.query(*ask).to_json()
    assert found.posteriors != oddsmith.query(*ask, seed=1).posteriors
    assert "error" in str(found)


def test_too_few_effective_draws_are_refused():
    with pytest.raises(NoReliableAnswer, match=r"(?s)effective draws.*--samples.*--set.*--plug-in"):
        oddsmith.query(three_unknowns(121), "heads.last", record(120, 0))


def test_a_threshold_between_two_unknowns_takes_draws():
    params = {"a": "beta(3, 2)", "b": "beta(2, 2)"}
    model = oddsmith.from_dict({"params": params, "chance": {"better": {"is": "a > b"}}})
    found, expected = oddsmith.query(model), stats.beta(3, 2).expect(stats.beta(2, 2).cdf)
    error = found.unknowns.standard_errors["better"]["yes"]
    assert found["better"]["yes"] == approx(expected, abs=5 * error)


def test_plugging_in_and_setting_learn_nothing():
    plugged = oddsmith.query(tosses(), "heads.11", record(9, 1), plug_in=True)
    assert (plugged["heads.11"]["yes"], plugged.method) == (0.5, "plug-in")
    assert "Plugged in" in str(plugged)
    fixed = oddsmith.query(tosses(), "heads.11", record(9, 1), params={"bias": 0.5})
    assert (fixed["heads.11"]["yes"], fixed.unknowns) == (0.5, None)


def test_a_long_series_does_not_answer_from_the_means():
    model = tosses(count=2_000)
    found = oddsmith.query(model, "heads.last", record(1_500, 499))
    assert found["heads.2000"]["yes"] == approx(1_501 / 2_001)
    assert oddsmith.query(model, "heads.last", record(9, 1), plug_in=True).method == "plug-in"


def test_values_that_spoil_a_row_are_an_error_unless_negligible():
    with pytest.raises(ModelError, match=r"`bias` is"):
        oddsmith.query(tosses("normal(0.5, 0.15)", 1))
    assert oddsmith.query(tosses("normal(0.5, 0.09)", 1))["heads.1"]["yes"] == approx(0.5)


def test_an_uncertain_number_cannot_be_set():
    with pytest.raises(ArgumentError, match="only to a known number"):
        oddsmith.query(tosses(other=0.5), params={"other": "bias / 2"})


def test_a_policy_explores_as_dynamic_programming_does():
    rounds, priors = 5, ((1, 1), (11, 9))
    block = {
        "over": f"1..{rounds}",
        "decisions": {"arm": {"options": ["new", "old"], "knows": ["previous(paid)"]}},
        "chance": {"paid": {"given": ["arm"], "table": {"new": "p_new", "old": "p_old"}}},
        "utilities": {"prize": "1 if paid else 0"},
    }
    params = {"p_new": f"beta{priors[0]}", "p_old": f"beta{priors[1]}"}
    model = oddsmith.from_dict({"params": params, "repeat": {"pull": block}})

    @cache
    def best(arms, left):
        def pulling(arm):
            a, b = arms[arm]
            won, lost = ((*arms[:arm], new, *arms[arm + 1 :]) for new in ((a + 1, b), (a, b + 1)))
            return (a * (1 + best(won, left - 1)) + b * best(lost, left - 1)) / (a + b)

        return max(pulling(0), pulling(1)) if left else 0.0

    advice = oddsmith.decide(model)
    assert (advice.choice, advice.expected_utility) == ("new", approx(best(priors, rounds)))
    assert oddsmith.decide(model, plug_in=True).choice == "old"


def test_a_payoff_may_be_uncertain():
    model = oddsmith.from_dict(
        {
            "params": {"gain": "normal(10, 20)"},
            "decisions": {"go": ["yes", "no"]},
            "utilities": {"profit": "gain if go else 0"},
        }
    )
    assert oddsmith.decide(model).risk.chance_of_loss == approx(stats.norm.cdf(-0.5), abs=0.01)
    assert oddsmith.decide(model, risk_tolerance=40).certainty_equivalent == approx(10 - 400 / 80)


def test_both_peaks_of_a_sharp_posterior_are_found():
    chance = {"up": {"is": "x > 0"}, "square": {"normal": {"mean": "x * x", "sd": 0.01}}}
    model = oddsmith.from_dict({"params": {"x": "normal(0.1, 1)"}, "chance": chance})
    x = np.linspace(-1.5, 1.5, 30_000)
    weights = stats.norm(0.1, 1).pdf(x) * stats.norm(1.7, 0.01).pdf(x * x)
    found = oddsmith.query(model, "up", {"square": 1.7})
    assert found["up"]["yes"] == approx(weights[x > 0].sum() / weights.sum())


def test_a_hidden_series_shares_its_counts():
    """Against every path, with each table as a Polya urn."""
    worn = {"yes": {"yes": 9, "no": 1}, "no": {"yes": 1, "no": 19}}
    alarm = {"yes": {"yes": 7, "no": 3}, "no": {"yes": 1, "no": 9}}
    chance = {
        "worn": {"first": 0.05, "given": ["previous(worn)"], "counts": worn},
        "alarm": {"given": ["worn"], "counts": alarm},
    }
    seen, totals = ["no", "no", "yes", "yes", "no"], Counter()
    for path in product(["yes", "no"], repeat=5):
        weight = 0.05 if path[0] == "yes" else 0.95
        for counts, pairs in ((worn, pairwise(path)), (alarm, zip(path, seen))):
            urns = {row: Counter(line) + Counter(yes=1, no=1) for row, line in counts.items()}
            for row, state in pairs:
                weight *= urns[row][state] / urns[row].total()
                urns[row][state] += 1
        totals[path[-1]] += weight
    model = oddsmith.from_dict({"repeat": {"day": {"over": "1..5", "chance": chance}}})
    found = oddsmith.query(model, "worn.5", {"alarm": seen})
    assert found["worn.5"]["yes"] == approx(totals["yes"] / totals.total())
    assert found.log_evidence == approx(log(totals.total()))


@pytest.mark.parametrize(
    "cured",
    [
        {"given": ["arm"], "table": {"x": "a", "y": "1 - b", "z": "c"}},
        'a if arm == "x" else 1 - b if arm == "y" else c',
    ],
)
def test_each_arm_of_a_trial_learns_its_own_rate(cured):
    """Three unknowns in one table would leave no effective draws, were they not conjugate."""
    nodes = {"arm": {"p": dict.fromkeys("xyz", "1/3")}, "cured": cured}
    trial = {"patient": {"over": "1..901", "chance": nodes}}
    model = oddsmith.from_dict({"params": dict.fromkeys("abc", "beta(2, 1)"), "repeat": trial})
    seen = {"arm": [*"xyz" * 300, "y"], "cured": ["yes"] * 600 + ["no"] * 300}
    beliefs = oddsmith.query(model, "cured.901", seen, interval=True)
    assert beliefs.unknowns.method == "exact"
    assert beliefs["cured.901"]["yes"] == approx(201 / 303)
    ends = stats.beta(201, 102).interval(0.95)
    assert beliefs.intervals.bounds["cured.901"]["yes"] == approx(ends, abs=1e-3)
    arms = 2 * special.betaln(202, 101) + special.betaln(102, 201) - 3 * special.betaln(2, 1)
    assert beliefs.log_evidence == approx(arms - 901 * np.log(3))


def test_a_chance_that_only_seems_constant_at_the_means_still_teaches():
    nodes = {"differ": "a * (1 - b) + b * (1 - a)"}
    trial = {"pair": {"over": "1..2", "chance": nodes}}
    model = oddsmith.from_dict({"params": dict.fromkeys("ab", "beta(1, 1)"), "repeat": trial})
    assert oddsmith.query(model, "differ.2", "differ.1=yes")["differ.2"]["yes"] == approx(5 / 9)


@pytest.mark.parametrize(("states", "samples"), [(145, 1000), (50, 100_000)])
def test_too_many_unknown_numbers_are_refused(states, samples):
    chain = {
        "states": [f"s{i}" for i in range(states)],
        "first": {"p": "s0"},
        "given": ["previous(at)"],
        "counts": np.ones((states, states)),
    }
    model = oddsmith.from_dict({"repeat": {"step": {"over": "1..3", "chance": {"at": chain}}}})
    with pytest.raises(TooLarge, match=r"numbers are (unknown|too many)"):
        oddsmith.query(model, "at.3", samples=samples)


def test_draws_of_a_beta_that_crowds_its_end_stay_inside():
    params = {"a": "beta(0.3, 5)", "b": "beta(300, 0.3)", "c": "beta(1, 1)"}
    model = tosses(heads="(1 - b) * a * c", count=2, **params)
    found = oddsmith.query(model, "heads.2")["heads.2"]["yes"]
    assert found == approx(0.3 / 300.3 * 0.3 / 5.3 / 2, rel=0.05)
