"""`decide --interval` on a Markov cohort, against a NumPy script that is vectorised over draws."""

from benchmarks.bench import Bench
from benchmarks.report import Findings, Table, Target, megabytes, ms, number, ratio


def cohort(bench: Bench) -> Findings:
    """A cohort of 4 states, 4 options, 75 years and 20 uncertain parameters."""
    rows = []
    for draws, ageing in ((10_000, 1.0), (100_000, 1.0), (10_000, 1.05)):
        case = f"{draws} draws, ageing by {ageing}"
        ours = bench.ours("cohorts.decide", case, draws, ageing)
        script = bench.ours("cohorts.script", case, draws, ageing)
        if not (ours.failure or script.failure):
            for mean, other, error in zip(ours["means"], script["means"], script["errors"]):
                bench.agree(f"a cohort's mean over {case}", mean - other, 4 * error)
        times = ratio(ours["seconds"], script["seconds"])
        row = {"Draws": draws, "Ageing": ageing, "Oddsmith (ms)": ms(ours["seconds"])}
        row |= {"NumPy (ms)": ms(script["seconds"]), "Ratio": number(times, "x")}
        rows.append(row | {"Peak (MB)": megabytes(ours.peak)})
        if (draws, ageing) == (10_000, 1.0):
            yield Target("`decide`, a cohort with 10,000 draws", "NumPy", times, 3, "at most")
    yield Table("`decide --interval`, a cohort over 75 years", rows)
