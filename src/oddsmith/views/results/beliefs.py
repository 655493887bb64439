"""Posteriors: a bar for each state, with the prior beside it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from oddsmith.inference.beliefs import Beliefs, Bounds, Intervals, Moments, Setting, Spread, risen
from oddsmith.views.amounts import QUANTILES, ends, figure, heights, likely_range, spreads_among
from oddsmith.views.copies import FILTERED, by_block
from oddsmith.views.document import Bar, Block, Cell, Grid, Heading, Paragraph, Span, Sparkline
from oddsmith.views.results.copies import describe_copies
from oddsmith.views.wording import (
    amount,
    assignments,
    chance,
    circumstances,
    in_other_words,
    in_words,
    interval_basis,
    level,
    percent,
    percents,
    telling_states,
)

_ROUNDING = 1e-9
_MOST_BUT_FOR = 3  # sentences
_SEVERAL_STATES = re.compile(r"^not |[|:]")  # in a finding that leaves a node in doubt


def describe_beliefs(beliefs: Beliefs) -> Iterator[Block]:
    yield from headline(beliefs)
    yield from circumstances(beliefs.evidence, beliefs.do, beliefs.under_policy)
    if beliefs.filtered:
        yield Paragraph(FILTERED)
    if beliefs.had:
        yield Heading(f"Had {_supposition(beliefs.had)}")
    alone, blocks = by_block(beliefs)
    if alone.posteriors:
        yield _posteriors(alone)
    if beliefs.bounds:
        yield _bounds(beliefs.bounds)
    if spreads := spreads_among(alone.measurements):
        yield _spreads(spreads)
    if plain := {n: found for n, found in alone.measurements.items() if n not in spreads}:
        yield _measurements(beliefs, plain)
    for copies in blocks:
        yield from describe_copies(beliefs, copies)
    if not (beliefs.posteriors or beliefs.measurements or beliefs.bounds):
        yield Paragraph("Every node is observed or set, so none is left to ask about.")
    if beliefs.joint:
        yield Heading("Jointly")
        yield _joint(beliefs.joint, beliefs.sampling.joint_errors if beliefs.sampling else None)
    if remarks := " ".join(_remarks(beliefs)):
        yield Paragraph(Span(remarks, "faint"))


def headline(beliefs: Beliefs) -> Iterator[Paragraph]:
    """The answer in a sentence, where one node was asked for, or one stands out."""
    if beliefs.had:
        yield from _but_for(beliefs, beliefs.had)
        return
    if beliefs.joint:
        return
    alone, blocks = by_block(beliefs)
    spreads, priors = spreads_among(alone.measurements), beliefs.priors or {}
    posteriors = {node: found for node, found in alone.posteriors.items() if node not in spreads}
    if blocks or len(posteriors) > 1:
        doubtful = [n for n, found in posteriors.items() if n in priors and max(found.values()) < 1]
        rises = risen(posteriors, priors, doubtful)[:2]
        gains = [posteriors[node][state] - priors[node][state] for node, state in rises]
        of_all = len(doubtful) == len(beliefs.posteriors) + len(beliefs.measurements)
        largest = of_all and all(gains[0] > g + _ROUNDING for g in gains[1:])
        for node, state in rises[:1]:
            yield _belief(beliefs, node, state, " That is the largest rise." * largest)
    elif posteriors:
        ((node, posterior),) = posteriors.items()
        state, *ties = telling_states(posterior, node, beliefs.labels)
        is_given = (node in beliefs.evidence or node in beliefs.do) and 1 in posterior.values()
        if not is_given:
            yield _belief(beliefs, node, state, f" It ties with {in_words(ties)}." * bool(ties))
    elif len(alone.measurements) == 1:
        for node, found in spreads.items():
            mean = Span(figure(found.mean, found), "strong")
            likely = f", with a 90% range of {likely_range(found)}."
            yield Paragraph(Span(node, "strong"), " has a mean of ", mean, likely)


def _belief(beliefs: Beliefs, node: str, state: str, remark: str) -> Paragraph:
    posterior, prior = beliefs.posteriors[node], (beliefs.priors or {}).get(node)
    shown, change = percents(posterior)[state], ""
    if prior and (before := percents(prior)[state]) != shown:
        change = f", {'up' if posterior[state] > prior[state] else 'down'} from {before}"
        change += in_other_words(prior[state])
    return Paragraph(
        Span(assignments({node: state}), "strong"),
        f" has a probability of {'about ' * bool(beliefs.sampling)}",
        Span(shown + in_other_words(posterior[state]), "strong"),
        f"{change}.{remark}",
    )


def _posteriors(beliefs: Beliefs) -> Grid:
    sampling, intervals, priors = beliefs.sampling, beliefs.intervals, beliefs.priors
    kind = "posterior" if beliefs.evidence or beliefs.do else "probability"
    header = ["", "", "would have been" if beliefs.had else kind, ""]
    header += ["standard error"] if sampling else []
    header += [f"{level(intervals.level)} interval"] if intervals else []
    header += ["prior"] if priors else []
    rows = []
    for node, posterior in beliefs.posteriors.items():
        shown, before = (
            percents(posterior),
            percents(priors[node]) if priors and node in priors else {},
        )
        for position, (state, share) in enumerate(posterior.items()):
            row: list[Cell] = [
                "" if position else Span(node, "strong"),
                state,
                shown[state],
                Bar(share),
            ]
            if sampling:
                row.append(percent(sampling.standard_errors[node][state]))
            if intervals:
                row.append(" to ".join(map(percent, intervals.bounds[node][state])))
            rows.append([*row, Span(before.get(state, ""), "faint")] if priors else row)
    return Grid(header, rows, "<<><".ljust(len(header), ">"))


def _supposition(had: Mapping[str, str]) -> str:
    return " and ".join(f"{node} been {state}" for node, state in had.items())


def _bounds(bounds: Bounds) -> Grid:
    rows: list[list[Cell]] = [
        ["" if position else Span(node, "strong"), state, *map(percent, pair)]
        for node, states in bounds.items()
        for position, (state, pair) in enumerate(states.items())
    ]
    return Grid(["", "", "at least", "at most"], rows, "<<>>")


def _but_for(beliefs: Beliefs, had: Mapping[str, str]) -> Iterator[Paragraph]:
    """For the things that happened, the chance that they would not have, greatest first."""
    facts = {node: beliefs.evidence.get(node, beliefs.do.get(node, "")) for node in had}
    contrary = all(
        fact not in ("", had[node]) and not _SEVERAL_STATES.search(fact)
        for node, fact in facts.items()
    )
    causes = " and ".join(assignments({node: fact}) for node, fact in facts.items())
    lead = f"But for {causes}" if contrary else f"Had {_supposition(had)}"
    undone = sorted(_undone(beliefs, had), key=lambda each: -each[2])
    for node, low, high in [each for each in undone if each[2]][:_MOST_BUT_FOR] or undone[:1]:
        shown = " and ".join(dict.fromkeys(map(percent, (low, high))))
        hedge = "between " if " and " in shown else "about " * bool(beliefs.sampling)
        verdict = f" {_verdict(low, high, 'the combination' if len(had) > 1 else 'it')}"
        yield Paragraph(
            f"{lead}, the chance that {node} would not have been {beliefs.evidence[node]} is ",
            Span(hedge + shown, "strong"),
            "." + verdict * contrary,
        )


def _undone(beliefs: Beliefs, had: Mapping[str, str]) -> Iterator[tuple[str, float, float]]:
    """Each observed node, with the least and the most chance that it would have been otherwise."""
    for node, posterior in beliefs.posteriors.items():
        if node not in had and (actual := beliefs.evidence.get(node)) in posterior:
            others = sum(share for state, share in posterior.items() if state != actual)
            yield node, others, others
    for node, states in (beliefs.bounds or {}).items():
        if pair := states.get(beliefs.evidence.get(node, "")):
            yield node, 1 - pair[1], 1 - pair[0]


def _verdict(low: float, high: float, cause: str) -> str:
    """On the balance of probabilities."""
    if low > 0.5 + _ROUNDING:
        return f"That {cause} was a but-for cause is more likely than not."
    if high > 0.5 + _ROUNDING:
        return f"The model leaves open whether {cause} is more likely than not a but-for cause."
    evens = high > 0.5 - _ROUNDING
    return f"That {cause} was a but-for cause is {'no more' if evens else 'less'} likely than not."


def _spreads(spreads: Mapping[str, Spread]) -> Grid:
    rows: list[list[Cell]] = []
    for node, found in spreads.items():
        values = found.mean, found.sd, *(found.quantiles[share] for share in QUANTILES.values())
        low, high = (Span(end, "faint") for end in ends(found))
        shape: list[Cell] = [low, Sparkline(heights(found)), high] if low != high else [""] * 3
        rows.append([Span(node, "strong"), *(figure(value, found) for value in values), *shape])
    return Grid(["", "mean", "sd", *QUANTILES, "", "", ""], rows, "<>>>>>>>>")


def _measurements(beliefs: Beliefs, measurements: Mapping[str, Moments]) -> Grid:
    def shown(node: str, what: str, value: float) -> str:
        if not beliefs.sampling:
            return amount(value)
        return f"{amount(value)} +/- {amount(beliefs.sampling.standard_errors[node][what])}"

    rows: list[list[Cell]] = [
        [Span(node, "strong"), shown(node, "mean", found.mean), shown(node, "sd", found.sd)]
        for node, found in measurements.items()
    ]
    return Grid(["", "mean", "sd"], rows, "<>>")


def _joint(joint: Sequence[Setting], errors: Sequence[float] | None) -> Grid:
    shown = percents({row: setting.probability for row, setting in enumerate(joint)})
    rows: list[list[Cell]] = [
        [
            *setting.states.values(),
            shown[row],
            Bar(setting.probability),
            percent(errors[row]) if errors else "",
        ]
        for row, setting in enumerate(joint)
    ]
    header = [*joint[0].states, "probability", "", "standard error" if errors else ""]
    return Grid(header, rows, "<" * len(joint[0].states) + "><>")


def _remarks(beliefs: Beliefs) -> Iterator[str]:
    if beliefs.bounds:
        yield "A table gives the chances in each setting, but not what one case would have done in"
        yield "another, so there are only bounds" + ("." if beliefs.tight else ", maybe too wide.")
    if beliefs.by_gates:
        yield "This takes each cause in a gate to work, or fail, apart from the others."
    if beliefs.evidence and beliefs.weighted:
        yield f"The log likelihood of the evidence is {beliefs.log_evidence:.6g}."
    elif beliefs.evidence:
        shown = chance(beliefs.log_evidence)
        yield f"The evidence had a probability of {'about ' * bool(beliefs.sampling)}{shown}."
    if beliefs.sampling:
        drawn, effective = beliefs.sampling.samples, beliefs.sampling.effective_samples
        yield f"Estimated from {drawn:,} samples, worth {effective:,.0f} independent ones."
    if (intervals := beliefs.intervals) and intervals.draws:
        yield interval_basis(intervals.draws, intervals.largest_error)
    if intervals and (outside := _outside(beliefs.posteriors, intervals)):
        yield f"The probability lies outside the interval for {in_words(outside)}: it is a mean,"
        yield "and takes any measurement's sample as exact."
    if intervals and beliefs.measurements:
        yield "Only states have intervals, and not means."
    if beliefs.method == "pgmpy":
        yield "Answered by pgmpy."


def _outside(posteriors: Mapping[str, Mapping[str, float]], intervals: Intervals) -> list[str]:
    """The nodes with a probability that is plainly outside its own interval."""
    slack = intervals.largest_error + 0.005
    return [
        node
        for node, bounds in intervals.bounds.items()
        if any(not a - slack < posteriors[node][s] < b + slack for s, (a, b) in bounds.items())
    ]
