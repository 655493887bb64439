"""How sure advice is under uncertain parameters, and what research is worth.

The right values come from closed forms, and from cohorts that are written here in NumPy.
"""

import numpy as np
import pytest
from scipy import stats

import oddsmith
from benchmarks import cohorts
from oddsmith.views.plots.advice import plot_advice
from oddsmith.views.plots.sensitivity import plot_sensitivity
from tests.decision.test_outcomes import DRUG, loaded
from tests.written import model_of

UNSURE = DRUG.replace("0.08", '"beta(8, 92)"').replace("0.7", '"lognormal(median=0.7, sigma=0.2)"')


def drug_gain(wtp=20000):
    """The drug's extra net benefit, on an even grid of the two parameters' quantiles."""
    shares = (np.arange(600) + 0.5) / 600
    p_sick = stats.beta(8, 92).ppf(shares)[:, None]
    ratio = stats.lognorm(0.2, scale=0.7).ppf(shares)

    def benefit(falls, price):
        well, sick, total = 1.0, 0.0, 0.0
        for year in range(20):
            total = total + (well * (wtp - price) + sick * (0.6 * wtp - 8000)) / 1.03**year
            well, sick = well * (0.99 - falls), well * falls + sick * 0.85
        return total

    return benefit(p_sick * ratio, 1500) - benefit(p_sick, 0)


def worth_knowing(gains):
    return np.maximum(gains, 0).mean() - max(gains.mean(), 0)


def normals(sds, **more):
    """To go pays 0.2 and a sum of normals."""
    params = {name: f"normal(0, {sd})" for name, sd in sds.items()}
    data = {"params": params, "decisions": {"go": {"options": ["yes", "no"]}}}
    data["utilities"] = {"gain": f"0.2 + {' + '.join(sds)} if go else 0"}
    return oddsmith.from_dict(data | more)


def normal_loss(sd):
    return sd * stats.norm.pdf(0.2 / sd) - 0.2 * stats.norm.sf(0.2 / sd)


def test_the_chance_of_being_best_and_the_evpi_of_a_cohort(tmp_path):
    advice, gains = oddsmith.decide(loaded(tmp_path, UNSURE), interval=True), drug_gain()
    yes, no = advice.options
    assert no.outcomes == pytest.approx({"cost": 23390, "qaly": 9.792}, rel=3e-4)
    assert yes.outcomes == pytest.approx({"cost": 32780, "qaly": 10.71}, rel=3e-4)
    assert yes.icer == pytest.approx(10190, abs=5)
    chance = (gains > 0).mean()
    assert advice.doubt.chance_best == pytest.approx(chance, abs=0.002)
    assert advice.doubt.chances == pytest.approx({"yes": chance, "no": 1 - chance}, abs=0.002)
    assert advice.doubt.value_of_knowing == pytest.approx(worth_knowing(gains), rel=0.005)


def test_each_parameter_of_a_cohort_is_a_candidate(tmp_path):
    model, gains = loaded(tmp_path, UNSURE), drug_gain()
    ratio, p_sick = oddsmith.next_observation(model, candidates=["p_sick", "risk_ratio"]).candidates
    assert (ratio.node, ratio.standard_error) == ("risk_ratio", None)
    assert ratio.value == pytest.approx(worth_knowing(gains.mean(axis=0)), rel=0.003)
    assert p_sick.value == pytest.approx(worth_knowing(gains.mean(axis=1)), rel=0.015)


def test_quadrature_gives_the_normal_loss_integral():
    found = oddsmith.next_observation(normals({"a": 1, "b": 0.5}), costs={"a": 0.3, "b": 0.01})
    assert [c.node for c in found.candidates] == ["b", "a"]
    values = [c.value for c in found.candidates]
    assert values == pytest.approx([normal_loss(0.5), normal_loss(1)], rel=1e-6)


def test_draws_give_it_within_their_error_and_next_to_nothing_for_noise():
    sds = {"a": 1, "b": 0.5, "c": 0.7, "d": 0.001}
    for candidate in oddsmith.next_observation(normals(sds)).candidates:
        gap = abs(candidate.value - normal_loss(sds[candidate.node]))
        assert gap <= 3 * candidate.standard_error + 1e-3
        assert candidate.standard_error < 0.005


def test_findings_weigh_the_draws_and_counts_are_drawn_beside_them():
    """After three heads the bias is Beta(4, 1), which beats a uniform rate four times in five."""
    toss = {"over": "1..4", "chance": {"heads": "bias", "seen": {"is": "heads"}}}
    model = oddsmith.from_dict(
        {
            "params": {"bias": "beta(1, 1)"},
            "chance": {"other": {"counts": {"yes": 0, "no": 0}}},
            "repeat": {"toss": toss},
            "decisions": {"coin": {"options": ["yes", "no"]}},
            "utilities": {"win": "1 if (heads.4 if coin else other) else 0"},
        }
    )
    doubt = oddsmith.decide(model, {"seen": ["yes"] * 3 + [None]}, interval=True).doubt
    assert doubt.rests_on == ("bias", "other")
    assert doubt.chance_best == pytest.approx(0.8, abs=0.02)
    assert doubt.value_of_knowing == pytest.approx(1 / 30, abs=0.005)


@pytest.mark.parametrize("attitude", [{}, {"risk_tolerance": 1e6}, {"bankroll": 1e6}])
def test_a_later_decision_is_valued_too(attitude):
    both = {"wait": {"options": ["yes", "no"]}, "go": {"options": ["yes", "no"]}}
    model = normals({"a": 1, "b": 0.5, "c": 0.7}, decisions=both)
    doubt = oddsmith.decide(model, interval=True, samples=2048, **attitude).doubt
    assert doubt.value_of_knowing == pytest.approx(normal_loss(1.74**0.5), rel=0.02)
    found = oddsmith.next_observation(model, candidates="a", before="go", samples=2048, **attitude)
    assert found.candidates[0].value == pytest.approx(normal_loss(1), rel=0.03)


@pytest.mark.parametrize("ageing", [1.0, 1.05])
def test_a_large_cohort_agrees_draw_for_draw_with_numpy(ageing, monkeypatch):
    from oddsmith.model.unknowns.rules import Draws

    drawn, points = [], Draws.points
    monkeypatch.setattr(Draws, "points", lambda *a: drawn.append(points(*a)) or drawn[-1])
    model = oddsmith.from_dict(cohorts.description(ageing=ageing))
    advice = oddsmith.decide(model, interval=True, samples=2000)
    costs, qalys = cohorts.simulated(drawn[0].values, ageing=ageing)
    benefits, errors = cohorts.WTP * qalys - costs, advice.unknowns.standard_errors["options"]
    for option in advice.options:
        at = cohorts.OPTIONS.index(option.option)
        assert option.outcomes == pytest.approx(
            {"cost": costs[at].mean(), "qaly": qalys[at].mean()}
        )
        assert advice.doubt.chances[option.option] == pytest.approx(
            (benefits.argmax(0) == at).mean()
        )
        scrambles = benefits[at].reshape(8, -1).mean(axis=1)
        assert errors[option.option] == pytest.approx(stats.sem(scrambles))
    evpi = benefits.max(axis=0).mean() - benefits.mean(axis=1).max()
    assert advice.doubt.value_of_knowing == pytest.approx(evpi)
    assert advice.risk is None
    apart = cohorts.simulated(cohorts.drawn(2000), ageing=ageing)[1].mean(axis=1)
    assert qalys.mean(axis=1) == pytest.approx(apart, rel=0.005)


def test_rates_that_change_by_year_take_the_draws_that_fit(monkeypatch):
    monkeypatch.setattr(oddsmith.limits, "MODEL_ENTRIES", 2_000_000)
    model = oddsmith.from_dict(cohorts.description(10, 1.05))
    advice = oddsmith.decide(model, interval=True)
    assert advice.unknowns.draws == advice.doubt.draws == 2048
    with pytest.raises(oddsmith.TooLarge, match="lower --samples"):
        oddsmith.decide(model, samples=8192)


def test_a_row_that_goes_wrong_in_a_late_year_names_it():
    with pytest.raises(oddsmith.ModelError, match=r"sums to .* \(for year = 1\d\)") as caught:
        oddsmith.decide(oddsmith.from_dict(cohorts.description(20, 1.5)))
    assert "`rest`" not in str(caught.value)


def test_an_uncertain_weight_is_refused_by_name(tmp_path):
    with pytest.raises(oddsmith.ModelError, match="cannot be uncertain, and `wtp` is"):
        loaded(tmp_path, DRUG.replace("20000", '"uniform(1, 2)"'))


def test_acceptability_curves_and_the_flip_at_the_icer(tmp_path):
    found = oddsmith.sensitivity(loaded(tmp_path, UNSURE), vary="wtp", only="params")
    sweep, curves = found.sweep, found.to_json()["sweep"]["acceptability"]["chances"]
    assert (sweep.values[0], sweep.values[-1]) == (0, 50000)
    assert [crossing.at for crossing in sweep.crossings] == pytest.approx([10190], abs=5)
    for step in (4, 8, 40):
        chance = (drug_gain(sweep.values[step]) > 0).mean()
        assert (curves["yes"][step], curves["no"][step]) == pytest.approx(
            (chance, 1 - chance), abs=0.003
        )
    assert "The chance that each option is the best" in str(found)
    assert plot_sensitivity(found).get_label() == "The chance that each option is the best, by wtp"


def test_the_plane_has_a_cloud_of_draws_around_each_mean(tmp_path):
    advice = oddsmith.decide(loaded(tmp_path, UNSURE), interval=True, samples=1024)
    lines = plot_advice(advice).axes[0].lines
    (cloud,) = [line.get_xydata() for line in lines if len(line.get_xdata()) > 100]
    assert cloud.mean(axis=0) == pytest.approx([10.71 - 9.792, 32780 - 23390], rel=0.1)
    assert "cloud" not in advice.to_json()["doubt"]


def test_shared_counts_are_one_unknown_however_many_copies_were_seen():
    model = model_of("""
        chance:
          next_toss: &coin {counts: {yes: 1, no: 1}, prior: 0}
        decisions: {bet: {options: [yes, no]}}
        utilities: {gain: {is: (1 if next_toss else -1) if bet else 0}}
        repeat:
          toss: {over: 1..40, chance: {heads: *coin}}
    """)
    doubt = oddsmith.decide(model, {"heads": ["yes"] * 22 + ["no"] * 18}, interval=True).doubt
    assert list(doubt.rests_on) == ["next_toss"]
    assert doubt.chance_best == pytest.approx(stats.beta(23, 19).sf(0.5), abs=1e-3)
    loss = stats.beta(23, 19).expect(lambda p: 1 - 2 * p, ub=0.5)
    assert doubt.value_of_knowing == pytest.approx(loss, rel=0.005)


def test_a_tie_is_reported_while_averaging_and_flips_at_once():
    payoffs = {"given": ["call", "up"], "table": {"heads, yes": 1, "tails, no": 1, "else": 0}}
    model = oddsmith.from_dict(
        {
            "params": {"bias": "beta(2, 2)"},
            "chance": {"up": "bias", "again": "bias"},
            "decisions": {"call": {"options": ["heads", "tails"]}},
            "utilities": {"won": payoffs},
        }
    )
    assert oddsmith.sensitivity(model, "up=yes").verdict == "up=yes tied with up=no"
    assert oddsmith.sensitivity(model, "up=yes", threshold=0.5).verdict == "at least 50%"
    result = oddsmith.sensitivity(model)
    assert result.verdict == "call=heads tied with call=tails"
    wins = [number for number in result.parameters if number.value == 1]
    assert [number.flips_at for number in wins] == pytest.approx([1, 1], abs=1e-8)
