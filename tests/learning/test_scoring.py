import io
import sys
from math import log

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import norm

import oddsmith
from oddsmith.errors import ArgumentError, DataError, ImpossibleEvidence, ModelError
from oddsmith.learning import scoring
from tests.enumeration import enumerate_posteriors, random_given, random_model

SPRINKLER = oddsmith.load("sprinkler")
CASES = {"id": ["a", "b", "c"], "wet": ["yes", None, "yes"], "sprinkler": [None, None, "no"]}
RAIN = [0.707928, 0.5, 1.0]


@pytest.fixture
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(CASES).write_csv("cases.csv")
    return tmp_path / "cases.csv"


def random_cell(rng, node):
    if rng.random() < 0.3:
        return None
    return str(rng.choice(node.states)) if node.states else float(rng.normal(0, 2))


@pytest.mark.parametrize("seed", range(40))
def test_every_row_matches_enumeration(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng)
    given = random_given(rng, model) if seed % 2 else {"evidence": {}, "do": {}}
    target = next(name for name, node in model.nodes.items() if node.states)
    said = {target, *given["evidence"], *given["do"]}
    columns = [name for name in model.nodes if name not in said and rng.random() < 0.8]
    rows = [{name: random_cell(rng, model.nodes[name]) for name in columns} for _ in range(8)]
    frame = pl.DataFrame([row | {target: None} for row in rows])
    if enumerate_posteriors(model, **given)[1] == 0:
        with pytest.raises(ImpossibleEvidence):
            oddsmith.score(model, frame, target, **given)
        return
    scored = oddsmith.score(model, frame, target, log_likelihood=True, **given)
    for row, found in zip(rows, scored.iter_rows(named=True), strict=True):
        evidence = given["evidence"] | {n: cell for n, cell in row.items() if cell is not None}
        posteriors, chance = enumerate_posteriors(model, **given | {"evidence": evidence})
        assert found["impossible"] == (chance == 0)
        assert np.exp(found["log_likelihood"]) == pytest.approx(chance, rel=1e-9)
        for state in model.nodes[target].states:
            expected = pytest.approx(posteriors[target][state]) if chance else None
            assert found[f"{target}={state}"] == expected


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 7, 3], name="twice"),
        pd.MultiIndex.from_tuples([("x", 2), ("x", 1), ("y", 1)]),
        pd.date_range("2026-01-01", periods=3),
    ],
)
def test_pandas_keeps_its_index_and_its_columns(index):
    frame = pd.DataFrame(CASES | {0: [[1], None, {}]}, index=index).astype({"wet": "category"})
    before = frame.copy()
    scored = oddsmith.score(SPRINKLER, frame, ["rain"])
    assert list(scored.columns) == [*CASES, 0, "rain=yes", "rain=no", "impossible"]
    pd.testing.assert_frame_equal(scored.iloc[:, :4], before)
    pd.testing.assert_frame_equal(frame, before)
    assert scored["rain=yes"].tolist() == pytest.approx(RAIN, abs=1e-6)


@pytest.mark.parametrize(
    ("make", "kind"),
    [(pl.DataFrame, pl.DataFrame), (pl.LazyFrame, pl.LazyFrame), (dict, pl.DataFrame)],
)
def test_polars_comes_back(make, kind):
    scored = oddsmith.score(SPRINKLER, make(CASES), "rain")
    assert type(scored) is kind
    found = scored.lazy().collect()
    assert found[:, :3].equals(pl.DataFrame(CASES))
    assert found["rain=yes"].to_list() == pytest.approx(RAIN, abs=1e-6)


@pytest.mark.parametrize("library", [pl, pd])
def test_no_rows(library):
    scored = oddsmith.score(SPRINKLER, library.DataFrame(CASES)[:0], "rain")
    assert scored.shape == (0, 6)


def test_the_default_targets_are_the_nodes_with_no_column():
    added = oddsmith.score(SPRINKLER, CASES).columns[3:]
    assert added == ["cloudy=yes", "cloudy=no", "rain=yes", "rain=no", "impossible"]


def test_a_targets_column_is_the_truth_and_never_evidence():
    frame = {"wet": ["yes", "yes", None, "yes"], "rain": ["yes", "no", "yes", None]}
    p = 0.4581 / 0.6471
    assert oddsmith.score(SPRINKLER, frame, "rain")["rain=yes"].to_list() == pytest.approx(
        [p, p, 0.5, p]
    )
    quality = oddsmith.score(SPRINKLER, frame, "rain", summary=True).quality["rain"]
    assert (quality.cases, quality.accuracy) == (3, pytest.approx(1.5 / 3))
    assert quality.log_loss == pytest.approx(-log(p * (1 - p) * 0.5) / 3)
    assert quality.brier == pytest.approx(2 * ((1 - p) ** 2 + p**2 + 0.25) / 3)
    assert [(b.count, b.observed) for b in quality.calibration] == [(1, 1.0), (2, 0.5)]


def test_a_measurement_has_a_mean_and_an_sd():
    scored = oddsmith.score(oddsmith.load("height_weight"), {"weight": [62, None]}, "height")
    male = norm.pdf(62, 75, 11) / (norm.pdf(62, 75, 11) + norm.pdf(62, 60, 10))
    for p, row in zip([male, 0.5], scored.iter_rows(named=True)):
        assert row["height:mean"] == pytest.approx(175 * p + 162 * (1 - p))
        variance = 49 * p + 6.5**2 * (1 - p) + p * (1 - p) * 13**2
        assert row["height:sd"] == pytest.approx(variance**0.5)


def test_rare_evidence_is_not_impossible():
    signs = {
        f"s{n}": {"given": ["x"], "table": dict(zip(["yes", "no"], [0.001, 0.002][:: (-1) ** n]))}
        for n in range(120)
    }
    model = oddsmith.from_dict({"chance": {"x": 0.3, **signs}})
    row = oddsmith.score(model, {s: ["yes"] for s in signs}, log_likelihood=True).row(0, named=True)
    assert (row["x=yes"], row["log_likelihood"]) == pytest.approx((0.3, -787.342), abs=5e-4)


def test_an_impossible_row_is_marked_and_the_rest_are_scored(run, cases):
    cases.write_text("wet,sprinkler,rain,cloudy\nyes,no,no,yes\nyes,no,yes,yes\n")
    ran = run("score", "sprinkler", "cases.csv", "cloudy", "--log-likelihood", "-o", "o.csv")
    assert ran.status == 0
    assert "rules out 1 row" in ran.out
    assert "cases.csv:2" in ran.out
    scored = pl.read_csv("o.csv")
    assert scored["impossible"].to_list() == [True, False]
    assert scored["cloudy=yes"].to_list() == [None, pytest.approx(0.72 / 0.82)]
    summary = run("score", "sprinkler", "cases.csv", "cloudy", "--log-likelihood", "--json").json
    assert (summary["rows"], summary["impossible"]) == (2, 1)
    assert summary["quality"]["cloudy"]["cases"] == 1
    assert summary["log_likelihood"] == pytest.approx(log(0.41 * 0.9))


def test_chunks_change_nothing(tmp_path, monkeypatch):
    oddsmith.sample(SPRINKLER, 100, output=tmp_path / "cases.csv")
    arguments = SPRINKLER, tmp_path / "cases.csv", "rain"
    whole, quality = oddsmith.score(*arguments), oddsmith.score(*arguments, summary=True).quality
    monkeypatch.setattr(scoring, "CHUNK_ROWS", 7)
    shares = []
    summary = oddsmith.score(*arguments, output=tmp_path / "o.parquet", progress=shares.append)
    assert pl.read_parquet(tmp_path / "o.parquet").equals(whole)
    assert summary.quality["rain"].log_loss == pytest.approx(quality["rain"].log_loss)
    assert (summary.rows, len(shares), shares[-1]) == (100, 15, 1)
    assert shares == sorted(set(shares))


def test_the_inputs_cells_are_written_as_they_were(run, cases):
    cases.write_text('*,^a$,WET\n007,"1,50", Yes \n=A1,NA,?\n')
    ran = run("score", "sprinkler", "cases.csv", "cloudy")
    assert [line.split(",0.")[0] for line in ran.out.splitlines()] == [
        "*,^a$,WET,cloudy=yes,cloudy=no,impossible",
        '007,"1,50", Yes ',
        "'=A1,NA,?",
    ]
    assert "Scored 2 rows from `wet`" in ran.err


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"wet;id\nyes;1\n")))
    scored = pl.read_csv(run("score", "sprinkler", "-", "rain").out.encode())
    assert scored["rain=yes"].to_list() == pytest.approx(RAIN[:1], abs=1e-6)


def test_all_that_is_left_out_is_said(run, cases):
    cases.write_text("Survey\n\nwet,sprinklr,cloudy\nyes,no,no\n,,\nno,no,no\n,,\n,,\n")
    summary = run("score", "sprinkler", "cases.csv", "rain", "-e", "cloudy=yes", "--json").json
    assert (summary["rows"], summary["empty_rows"]) == (3, 2)
    assert (summary["observed"], summary["unused_columns"]) == (["wet"], ["sprinklr"])
    with pytest.warns(UserWarning) as warned:
        oddsmith.score(SPRINKLER, cases.name, "rain", {"cloudy": "yes"})
    notes = [*summary["notes"], "empty rows left out: 2"]
    assert [str(warning.message) for warning in warned] == notes
    title, overruled, misspelt = summary["notes"]
    assert "is row 3" in title
    assert "`cloudy` is set for every row" in overruled
    assert "`sprinklr` means the node `sprinkler`" in misspelt


def test_the_input_may_be_named_as_the_output(run, cases):
    assert run("score", "sprinkler", "cases.csv", "rain", "-o", "cases.csv").status == 0
    assert pl.read_csv(cases)["rain=yes"].to_list() == pytest.approx(RAIN, abs=1e-6)
    again = run("score", "sprinkler", "cases.csv", "rain", "-o", "cases.csv")
    assert again.status == 1
    assert "already in the data" in again.err


def test_a_late_fault_leaves_no_output(run, cases, monkeypatch):
    monkeypatch.setattr(scoring, "CHUNK_ROWS", 2)
    cases.write_text("wet\n" + "yes\n" * 5 + "damp\n")
    ran = run("score", "sprinkler", "cases.csv", "-o", "o.csv")
    assert ran.status == 1
    assert "row 7, column `wet`" in ran.err
    assert list(cases.parent.iterdir()) == [cases]


def test_what_cannot_be_scored(run, cases):
    with pytest.raises(ArgumentError, match="nothing to infer"):
        oddsmith.score(SPRINKLER, oddsmith.sample(SPRINKLER, 2))
    with pytest.raises(ArgumentError, match="did you mean `rain`"):
        oddsmith.score(SPRINKLER, CASES, "rian")
    with pytest.raises(DataError, match="no column is named after a node"):
        oddsmith.score(SPRINKLER, {"x": [1]})
    with pytest.raises(ModelError, match="no probabilities"):
        oddsmith.score(oddsmith.from_dict({"chance": {"x": {"states": ["a"]}}}), {"x": ["a"]})
    assert run("score", "sprinkler", "cases.csv", "-o", "-", "--json").status == 2
    assert "no calibration" in run("score", "sprinkler", "cases.csv", "--plot", "p.svg").err


def test_real_votes_match_naive_bayes_by_hand(shared):
    path = shared / "corpus" / "csv" / "house_votes_84.csv"
    votes = pd.read_csv(path, na_values="?")
    parties = votes.pop("class")
    yes, no = ((votes == vote).groupby(parties).sum() + 1 for vote in "yn")
    rates, priors = yes / (yes + no), parties.value_counts(normalize=True)[yes.index]
    chance = {"class": {"p": priors.to_dict()}}
    for bill, column in rates.items():
        table = {party: {"y": rate, "n": "rest"} for party, rate in column.items()}
        chance[bill] = {"given": ["class"], "table": table}
    model = oddsmith.from_dict({"chance": chance})
    logs = (votes == "y") @ np.log(rates.T) + (votes == "n") @ np.log(1 - rates.T) + np.log(priors)
    expected = 1 / (1 + np.exp((logs["republican"] - logs["democrat"]).to_numpy(float)))
    np.testing.assert_allclose(oddsmith.score(model, path, "class")["class=democrat"], expected)
    quality = oddsmith.score(model, path, "class", summary=True).quality["class"]
    assert quality.cases == 435
    assert quality.accuracy == pytest.approx(np.mean((expected > 0.5) == (parties == "democrat")))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_names_that_polars_takes_for_patterns(tmp_path, suffix):
    level = {"given": ["*"], "normal": {"_": {"mean": 0, "sd": 1}}}
    copy = {"given": ["*"], "table": {"yes": 1, "no": 0}}
    model = oddsmith.from_dict({"chance": {"*": 0.5, "^a$": level, "^.*$": copy}})
    drawn, scored = tmp_path / f"drawn.{suffix}", tmp_path / f"scored.{suffix}"
    oddsmith.sample(model, 20, output=drawn)
    assert oddsmith.score(model, drawn, "*", output=scored).quality["*"].accuracy == 1
    (tmp_path / "loose.csv").write_text('^a$,^.*$\n"1,5",YES\n\n?, "no"\n')
    for source in tmp_path / "loose.csv", pd.DataFrame({"^a$": [1, 2], "^.*$": [True, None]}):
        assert oddsmith.score(model, source)["*=yes"][0] == 1


def test_files_of_different_types_in_one_folder(tmp_path):
    (parts := tmp_path / "parts").mkdir()
    (parts / "1.csv").write_text("id,wet\n1,yes\n")
    for name, states in ("2", ["yes", "no"]), ("3", ["no", "yes"]):
        wet = pl.Series(["yes"], dtype=pl.Enum(states))
        pl.DataFrame({"id": [int(name)], "wet": wet}).write_parquet(parts / f"{name}.parquet")
    for source, count in (parts, 3), (parts / "*.parquet", 2):
        oddsmith.score(SPRINKLER, source, "rain", output=tmp_path / "o.parquet")
        for scored in (
            oddsmith.score(SPRINKLER, source, "rain"),
            pl.read_parquet(tmp_path / "o.parquet"),
        ):
            assert scored["wet"].to_list() == ["yes"] * count
