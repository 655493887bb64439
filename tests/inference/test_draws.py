"""Intervals over unknowns, counts and measurements together, against draws made in NumPy."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import oddsmith
from oddsmith.errors import ArgumentError, ModelError, NoReliableAnswer

pytestmark = pytest.mark.filterwarnings("error")
MANY = 400_000


def ends(values, weights=None, level=0.95):
    shares = [(1 - level) / 2, (1 + level) / 2]
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")


def counts(yes, no):
    return {"yes": yes, "no": no}


def assert_within_errors(intervals, node, expected):
    found, errors = (each[node]["yes"] for each in (intervals.bounds, intervals.standard_errors))
    assert (abs(found - expected) < 4 * np.array(errors)).all()
    assert max(errors) < 0.03


def signs(number):
    """One unknown rate, and signs that have been seen, each with few cases behind it."""
    sign = {"given": ["ill"], "counts": {"yes": counts(0, 3), "no": counts(0, 4)}}
    chance = {"ill": "rate"} | {
        f"s{i}": {**sign, "counts": {**sign["counts"]}} for i in range(number)
    }
    model = oddsmith.from_dict({"params": {"rate": "beta(2, 6)"}, "chance": chance})
    return model, {f"s{i}": "yes" for i in range(number)}


@pytest.mark.parametrize("number", [1, 6])
def test_an_unknown_beside_counts(number):
    """Six findings leave few of the prior's draws, so the counts are drawn given them."""
    random = np.random.default_rng(0)
    chance = 0.25 / 5**number / (0.25 / 5**number + 0.75 / 6**number)
    ill = random.random(MANY) < chance
    rate = random.beta(2 + ill, 6 + ~ill)
    if_ill = random.beta(1 + ill, 4, (number, MANY)).prod(axis=0) * rate
    if_not = random.beta(1 + ~ill, 5, (number, MANY)).prod(axis=0) * (1 - rate)
    model, seen = signs(number)
    beliefs = oddsmith.query(model, "ill", seen, interval=0.5)
    assert beliefs.intervals.effective_draws > 2000
    assert beliefs["ill"]["yes"] == approx(chance)
    assert_within_errors(beliefs.intervals, "ill", ends(if_ill / (if_ill + if_not), level=0.5))


def test_batches_change_nothing():
    model, seen = signs(2)
    whole, pieces = (
        oddsmith.query(model, "ill", seen, interval=True, memory_limit=limit).intervals
        for limit in (None, "1MB")
    )
    assert pieces.bounds["ill"]["yes"] == approx(whole.bounds["ill"]["yes"], rel=1e-12)


def test_counts_below_an_amount_are_drawn_given_its_bin():
    rare = {"states": ["yes", "no"], "given": ["size"]}
    chance = {"size": {"follows": "normal(100, 10)", "bins": [100]}, "big": {"is": "size > 100"}}
    chance |= {name: {**rare, "counts": [[0, 30], [0, 10]]} for name in "abc"}
    random = np.random.default_rng(0)
    big = random.random(MANY) < 12**-3 / (12**-3 + 32**-3)
    above = random.beta(1 + big, 11, (3, MANY)).prod(axis=0)
    below = random.beta(1 + ~big, 31, (3, MANY)).prod(axis=0)
    model, seen = oddsmith.from_dict({"chance": chance}), dict.fromkeys("abc", "yes")
    found = oddsmith.query(model, "big", seen, interval=0.5).intervals
    assert found.effective_draws == found.draws
    assert_within_errors(found, "big", ends(above / (above + below), level=0.5))


@pytest.mark.parametrize("seed", range(4))
def test_an_interval_keeps_to_the_policy_of_its_posterior(seed):
    """The arms tie, and the draws alone would favour one by chance."""
    model = oddsmith.from_dict(
        {
            "params": {"a": "beta(2, 2)", "b": "beta(20, 20)"},
            "decisions": {"arm": {"options": ["left", "right"]}},
            "chance": {"win": {"given": ["arm"], "table": {"left": "a", "right": "b"}}},
            "utilities": {"pay": "1 if win else 0"},
        }
    )
    beliefs = oddsmith.query(model, interval=True, seed=seed)
    assert beliefs.intervals.bounds["arm"]["left"] == approx((1, 1))
    assert beliefs.intervals.bounds["win"]["yes"] == approx(
        stats.beta(2, 2).interval(0.95), abs=3e-3
    )


def test_standard_errors_are_those_of_other_seeds():
    rows = {f"n{i}": {"counts": counts(3 + i, 5)} for i in range(14)}
    model = oddsmith.from_dict({"chance": rows | {"all": {"is": " and ".join(rows)}}})
    runs = [
        oddsmith.query(model, "all", interval=0.8, samples=1000, seed=seed).intervals
        for seed in range(60)
    ]
    spread = np.std([run.bounds["all"]["yes"] for run in runs], axis=0, ddof=1)
    said = np.mean([run.standard_errors["all"]["yes"] for run in runs], axis=0)
    assert said == approx(1.2 * spread, rel=0.3)


def test_plugging_in_takes_counts_as_known_too():
    model = oddsmith.load("coin_gamble")
    bet = oddsmith.bet(100, 150, model=model, on="toss=heads", rounds=3, plug_in=True)
    assert bet.run.risk.chance_of_loss == approx(stats.binom.cdf(1, 3, 10 / 12))
    assert (bet.unknowns.method, bet.unknowns.over) == ("plug-in", ("toss",))
    for ask in (oddsmith.query, oddsmith.decide):
        with pytest.raises(ArgumentError, match="plug_in"):
            ask(model, interval=True, plug_in=True)


def test_ends_beyond_the_draws_are_refused():
    with pytest.raises(NoReliableAnswer, match="so wide an interval"):
        oddsmith.query(oddsmith.load("coin_gamble"), "toss", interval=0.9999, samples=1000)


TRIAL = {
    "params": {"with_it": "beta(1, 1)", "without": "beta(1, 1)"},
    "repeat": {
        "patient": {
            "over": "1..21",
            "chance": {
                "drug": 0.5,
                "cured": {"given": ["drug"], "table": {"yes": "with_it", "no": "without"}},
            },
        }
    },
}
RESULTS = {
    "drug": ["yes"] * 10 + ["no"] * 10,
    "cured": ["yes"] * 9 + ["no"] + ["yes"] * 2 + ["no"] * 8,
}


def test_a_trial_teaches_about_an_effect():
    found = oddsmith.effect(oddsmith.from_dict(TRIAL), "drug.21=yes", "cured.21", RESULTS)
    (contrast,), random = found.contrasts, np.random.default_rng(0)
    gaps = random.beta(10, 2, MANY) - random.beta(3, 9, MANY)
    assert contrast.difference.values["cured.21"]["yes"] == approx(10 / 12 - 3 / 12)
    within = 2 * found.interval_error
    assert contrast.difference.interval["cured.21"]["yes"] == approx(ends(gaps), abs=within)
    assert contrast.interval["cured.21"]["yes"] == approx(
        stats.beta(10, 2).interval(0.95), abs=0.02
    )
    assert 0 < found.interval_error < 0.02
    assert "Intervals are from 8,192 draws" in " ".join(str(found).split())


def test_a_difference_has_no_interval_where_each_setting_learns_something_else():
    first = {"given": ["treat"], "table": {"yes": "rate", "no": "1 - rate"}}
    chance = {"treat": 0.5, "first": first, "second": "rate"}
    model = oddsmith.from_dict({"params": {"rate": "beta(1, 1)"}, "chance": chance})
    found = oddsmith.effect(model, "treat=yes", "second", "first=yes")
    (contrast,) = found.contrasts
    assert contrast.interval["second"]["yes"] == approx(stats.beta(2, 1).interval(0.95), abs=5e-3)
    assert contrast.difference.interval is None
    assert "follows from the cause" in found.no_interval


def test_an_unknown_behind_a_finding_leaves_the_counts_alone():
    life = {"follows": "exponential(mean=mu)", "bins": [1]}
    claim = {"given": ["life"], "counts": {"<1": counts(8, 1), "else": counts(3, 7)}}
    model = oddsmith.from_dict(
        {"params": {"mu": "uniform(2, 4)"}, "chance": {"life": life, "claim": claim}}
    )
    found = oddsmith.query(model, "claim", "life=2", interval=True).intervals
    assert found.bounds["claim"]["yes"] == approx(stats.beta(4, 8).interval(0.95), abs=2e-3)


def test_the_effect_of_a_decision_has_an_interval():
    model = oddsmith.from_dict(
        {
            "params": {"ratio": "uniform(0.5, 1)"},
            "decisions": {"treat": {}},
            "chance": {"ill": {"given": ["treat"], "table": {"yes": "0.4 * ratio", "no": 0.4}}},
            "utilities": {"harm": "-1 if ill else 0"},
        }
    )
    treated, untreated = oddsmith.effect(model, "treat", "ill").contrasts
    assert treated.difference.interval["ill"]["yes"] == approx((-0.195, -0.005), abs=1e-3)
    assert untreated.interval["ill"]["yes"] == approx((0.4, 0.4))
    assert "plugged in" in oddsmith.effect(model, "treat", "ill", plug_in=True).no_interval


FEVER = {
    "fever": 0.3,
    "reading": {
        "given": ["fever"],
        "normal": {"yes": {"mean": 39, "sd": 0.7, "n": 6}, "no": {"mean": 37, "sd": 0.5}},
    },
}


def fever_draws(*readings):
    """For each reading and draw, its density with a fever and without."""
    random = np.random.default_rng(0)
    sd = 0.7 * np.sqrt(5 / random.chisquare(5, MANY))
    hot = stats.norm(random.normal(39, sd / 6**0.5), sd)
    return [(0.3 * hot.pdf(x), 0.7 * stats.norm(37, 0.5).pdf(x)) for x in readings]


def test_a_sample_s_mean_and_sd_are_uncertain():
    ((hot, cold),) = fever_draws(37.9)
    model = oddsmith.from_dict({"chance": FEVER})
    found = oddsmith.query(model, "fever", {"reading": 37.9}, interval=True).intervals
    assert_within_errors(found, "fever", ends(hot / (hot + cold)))


def test_copies_share_their_sample():
    first, second = fever_draws(37.8, 37.9)
    days = {"repeat": {"day": {"over": "1..2", "chance": FEVER}}}
    model = oddsmith.from_dict(days | {"chance": {"both": {"is": "all(fever)"}}})
    found = oddsmith.query(model, "both", {"reading": [37.8, 37.9]}, interval=True).intervals
    assert_within_errors(found, "both", ends(first[0] / sum(first) * second[0] / sum(second)))


def with_cold_mean(mean, **more):
    rows = FEVER["reading"]["normal"] | {"no": {"mean": mean, "sd": 0.5}}
    reading = {"given": ["fever"], "normal": rows}
    return oddsmith.from_dict({"chance": FEVER | {"reading": reading}} | more)


def test_a_sample_beside_an_unknown_mean():
    """The reading teaches about the unknown, as it does in the answer."""
    ((hot, _),) = fever_draws(37.9)
    cold = 0.7 * stats.norm(np.random.default_rng(1).normal(37, 0.3, MANY), 0.5).pdf(37.9)
    weights = 0.3 * stats.norm(39, 0.7).pdf(37.9) + cold
    model = with_cold_mean("usual", params={"usual": "normal(37, 0.3)"})
    found = oddsmith.query(model, "fever", {"reading": 37.9}, interval=True).intervals
    assert_within_errors(found, "fever", ends(hot / (hot + cold), weights))


def test_a_sample_beside_a_node_s_number_is_refused():
    with pytest.raises(ArgumentError, match="has an `n`, but"):
        oddsmith.query(
            with_cold_mean("37 + 0 if fever else 37"), "fever", "reading=38", interval=True
        )


def test_an_outlier_s_interval_holds_its_posterior():
    beliefs = oddsmith.query(
        oddsmith.from_dict({"chance": FEVER}), "fever", "reading=34", interval=True
    )
    low, high = beliefs.intervals.bounds["fever"]["yes"]
    assert low < beliefs["fever"]["yes"] < 0.01 < 0.99 < high


def test_an_answer_that_small_samples_flatter_is_pointed_out():
    rows = {"yes": {"mean": 0, "sd": 1, "n": 5}, "no": {"mean": 0.3, "sd": 1, "n": 200}}
    signs = {f"m{i}": {"given": ["c"], "normal": dict(rows)} for i in range(20)}
    model = oddsmith.from_dict({"chance": {"c": 0.5} | signs})
    for seen, said in ((dict.fromkeys(signs, 0), True), ({"m0": 0}, False)):
        text = " ".join(str(oddsmith.query(model, "c", seen, interval=True)).split())
        assert ("outside the interval" in text) == said


def test_a_reading_below_the_cause_teaches_nothing_so_the_difference_has_a_range():
    ((hot, cold),) = fever_draws(37.9)
    fever = {"given": ["bug"], "table": {"yes": 0.6, "no": 0.3}}
    model = oddsmith.from_dict({"chance": {"bug": 0.5, **FEVER, "fever": fever}})
    (contrast,) = oddsmith.effect(model, "bug=yes", "fever", "reading=37.9").contrasts
    gaps = 3.5 * hot / (3.5 * hot + cold) - hot / (hot + cold)
    assert contrast.difference.interval["fever"]["yes"] == approx(ends(gaps), abs=0.005)


def test_an_effect_has_the_interval_of_its_query():
    data = oddsmith.to_dict(
        with_cold_mean("a + b", params={"a": "normal(36, 1)", "b": "pert(0, 1, 2)"})
    )
    model = oddsmith.from_dict(data | {"chance": {"bug": 0.5} | data["chance"]})
    (contrast,) = oddsmith.effect(model, "bug=yes", "fever", "reading=37.9").contrasts
    asked = oddsmith.query(model, "fever", "reading=37.9", do="bug=yes", interval=True)
    assert contrast.interval == asked.intervals.bounds


def test_a_mean_says_that_it_has_no_interval():
    model = oddsmith.from_dict({"chance": FEVER | {"fever": {"counts": counts(3, 7)}}})
    with pytest.raises(ArgumentError, match="not the mean of `reading`"):
        oddsmith.query(model, "reading", interval=True)
    assert "not the mean of `reading`" in oddsmith.effect(model, "fever").no_interval
    with pytest.raises(ArgumentError, match="number of samples"):
        oddsmith.effect(model, "fever", samples=50)


def test_a_sample_s_doubt_reaches_a_decision():
    ((hot, cold),) = fever_draws(37.9)
    payoff = {"gain": "(2 if fever else -1) if treat else 0"}
    model = oddsmith.from_dict({"chance": FEVER, "decisions": {"treat": {}}, "utilities": payoff})
    advice = oddsmith.decide(model, {"reading": 37.9}, interval=True)
    treats = np.mean(2 * hot > cold)
    assert advice.doubt.chances["yes"] == approx(treats, abs=0.01)
    assert advice.doubt.rests_on == ("reading",)


def test_a_sample_s_doubt_reaches_the_acceptability_curves():
    ((hot, _),) = fever_draws(37.9)
    rows = FEVER["reading"]["normal"] | {"no": {"mean": "37 + wtp / 20", "sd": 0.5}}
    model = oddsmith.from_dict(
        {
            "params": {"wtp": 2},
            "outcomes": {"cost": -1, "health": "wtp"},
            "chance": FEVER | {"reading": {"given": ["fever"], "normal": rows}},
            "decisions": {"treat": {}},
            "utilities": {
                "fee": {"outcome": "cost", "is": "1 if treat else 0"},
                "cure": {"outcome": "health", "is": "1 if treat and fever else 0"},
                "dearer": {"outcome": "cost", "is": "0.01 * wtp if treat else 0"},
            },
        }
    )
    sweep = oddsmith.sensitivity(model, evidence={"reading": 37.9}, vary={"wtp": (0, 8)}).sweep
    colds = 0.7 * stats.norm(37 + np.array(sweep.values) / 20, 0.5).pdf(37.9)
    expected = [np.mean(w * (hot / (hot + c) - 0.01) > 1) for w, c in zip(sweep.values, colds)]
    assert sweep.acceptability.chances["yes"] == approx(expected, abs=0.01)


PREMIUM = '(9 if dead == "yes" else -1) if insure else 0'
GATES = {
    "noisy_or": {"noisy_or": {"leak": 0.02, "causes": {"severe": 0.3, "drug": 0.1}}},
    "noisy_max": {
        "states": ["no", "maybe", "yes"],
        "noisy_max": {
            "leak": {"yes": 0.1, "no": "rest"},
            "causes": {"severe": {"yes": 0.3, "no": "rest"}, "drug": {"maybe": 0.4, "no": "rest"}},
        },
    },
}


def fitted(description, path, blank=()):
    model = oddsmith.from_dict(description)
    cases = oddsmith.sample(model, 300)
    oddsmith.fit(model, cases.drop(*blank), output=path, restarts=1)
    return oddsmith.load(path)


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize("suffix", ["yaml", "json"])
def test_a_fitted_gate_is_not_taken_as_certain(gate, suffix, tmp_path):
    chance = {"severe": 0.3, "drug": {"given": ["severe"], "table": {"yes": 0.8, "no": 0.3}}}
    extra = {"decisions": {"insure": {}}, "utilities": {"pay": PREMIUM}}
    model = fitted({"chance": chance | {"dead": GATES[gate]}} | extra, tmp_path / f"m.{suffix}")
    for ask in (
        lambda: oddsmith.query(model, "dead", interval=True),
        lambda: oddsmith.decide(model, interval=True),
        lambda: oddsmith.bet(5, 1, model=model, on="dead=yes", rounds=5),
    ):
        with pytest.raises(ArgumentError, match="`dead` include guesses"):
            ask()
    assert "include guesses" in oddsmith.effect(model, "drug", "dead").no_interval
    assert oddsmith.query(model, "drug", interval=True).intervals.draws
    assert "mark `expected` of `dead`" in " ".join(
        str(oddsmith.save(model, tmp_path / "m.net")).split()
    )


def test_a_fitted_gate_stays_marked_in_a_block_and_in_a_counterfactual(tmp_path):
    chance = {"severe": 0.3, "drug": 0.5, "dead": GATES["noisy_or"]}
    model = fitted({"repeat": {"case": {"over": "1..2", "chance": chance}}}, tmp_path / "m.yaml")
    for given in ({}, {"evidence": {"dead.1": "yes"}, "had": {"drug.1": "no"}}):
        with pytest.raises(ArgumentError, match=r"of `dead\.1` include guesses"):
            oddsmith.query(model, "dead.1", interval=True, **given)


def test_a_measurement_from_em_is_marked_until_it_is_reset(tmp_path):
    model = fitted({"chance": FEVER}, tmp_path / "m.yaml", blank=["fever"])
    assert [*model.guessed] == ["fever", "reading"]
    cases = oddsmith.sample(model, 50)
    assert "reading" in oddsmith.fit(model, cases).model.guessed
    assert not oddsmith.fit(model, cases, reset=True).model.guessed


@pytest.mark.parametrize(
    ("node", "message"),
    [({"p": 0.5}, "goes with `counts`"), ({"noisy_or": {"causes": {"a": "a / 2"}}}, "on a node")],
)
def test_a_mark_that_cannot_hold_is_refused(node, message):
    with pytest.raises(ModelError, match=message):
        oddsmith.from_dict({"chance": {"a": 0.5, "b": node | {"expected": "yes"}}})
