"""Arguments and results that commands share behave alike in all of them."""

import pytest

import oddsmith

SPRINKLER = oddsmith.load("sprinkler")


pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize(
    "ask",
    [
        lambda found: oddsmith.query(SPRINKLER, evidence=found),
        lambda found: oddsmith.effect(SPRINKLER, "sprinkler", evidence=found),
        lambda found: oddsmith.sensitivity(SPRINKLER, "rain=yes", evidence=found),
        lambda found: oddsmith.bet(1, 1, model=SPRINKLER, on="rain=yes", evidence=found),
    ],
)
def test_findings_may_come_from_a_generator(ask):
    assert ask(iter(["wet=yes"])).to_json() == ask({"wet": "yes"}).to_json()


@pytest.mark.parametrize(("write", "suffix"), [(oddsmith.draw, "svg"), (oddsmith.report, "html")])
def test_pictures_take_findings_from_a_generator(write, suffix, tmp_path):
    path = tmp_path / f"picture.{suffix}"
    write(SPRINKLER, path, evidence=iter(["wet=yes"]))
    assert "70.79%" in path.read_text()


@pytest.mark.parametrize(
    ("command", "spelled", "plain"),
    [
        ("query coin_gamble toss --interval --level", "90%", "0.9"),
        ("query coin_gamble toss --interval --samples", "1e3", "1000"),
        ("query sprinkler rain --engine sampling --samples", "1e3", "1000"),
        ("decide coin_gamble --interval --samples", "1e3", "1000"),
        ("sample sprinkler -o cases.csv -n", "1e3", "1000"),
        ("bet --win 1 --lose 1 --seen 9/10 --rounds", "1e3", "1000"),
        ("rate --seen 9/10 --level", "90%", "0.9"),
    ],
)
def test_every_number_is_read_the_same_way(run, command, spelled, plain):
    words = command.split()
    assert run(*words, spelled, "--json").json == run(*words, plain, "--json").json
    refused = run(*words, "lots")
    assert (refused.status, "must be a finite number, not `lots`" in refused.err) == (1, True)


@pytest.mark.parametrize(
    "command",
    [
        "fit sprinkler cases.csv -o out.yaml",
        "learn cases.csv -o out.yaml",
        "score sprinkler cases.csv rain -o out.csv",
        "rank cases.csv --successes up --failures down -o out.csv",
    ],
)
def test_commands_on_data_report_alike(run, tmp_path, command):
    (tmp_path / "cases.csv").write_text("wet,up,down\nyes,1,2\nno,3,1\nyes,1,1\n,,\n")
    words = command.split()
    report = run(*words, "--json").json
    assert (report["empty_rows"], report["output"]) == (1, words[-1])
    said = " ".join(run(*words).out.split())
    assert f"Wrote {words[-1]}." in said
    assert "Note: left out 1 empty row." in said
