"""Numbers, odds and situations in words, the same way in every view.

Ratios, odds and chances come as natural logs, since they may be past what a float holds.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from oddsmith.model.names import listed, yes_state
from oddsmith.views.document import Paragraph, Span

if TYPE_CHECKING:
    from oddsmith.model.evidence import AssumedPolicy
    from oddsmith.model.labels import Labels

Key = TypeVar("Key")
_PLAIN_LOG = 14.0  # beyond about a million either way, a number is shown with an exponent
UNDEFINED = "undefined"
MOST_COPIES = 12  # of one node that are all shown
_MOST_SAID, _MOST_SPELLED, _MOST_TALLIED = 24, 6, 4  # in a sentence: findings, copies and states


def percent(probability: float, complement: float | None = None) -> str:
    """A probability that is never rounded to 0% or 100% unless it is exactly that.

    Pass the `complement` where it is known: a float cannot tell 1 - 1e-20 from 1.
    """
    rest = _steady(1 - probability if complement is None else complement)
    probability = _steady(probability)
    if probability == 0 or (rest <= 0 and probability >= 0.5):
        return "0%" if probability == 0 else "100%"
    if probability >= 1e-3 and rest >= 1e-3:
        return f"{probability:.2%}"
    small = min(probability, rest) * 100
    if small < 1e-6:
        return f"{small:.2e}%" if probability < 0.5 else f"100% - {small:.1e}%"
    digits = 1 - math.floor(math.log10(small))
    return f"{probability * 100:.{digits + (probability < 0.5)}f}".rstrip("0") + "%"


def percents(distribution: Mapping[Key, float]) -> dict[Key, str]:
    """`percent` of each probability, where the largest takes the others' sum as its complement."""
    shown = {key: percent(probability) for key, probability in distribution.items()}
    top = max(distribution, key=distribution.__getitem__)
    shown[top] = percent(distribution[top], sum(p for key, p in distribution.items() if key != top))
    return shown


def natural(probability: float) -> str:
    """As a person would say it: `70%`, `2.99%`, or `1 in 25,000`."""
    if 0 < probability < 0.01:
        cases = float(f"{1 / probability:.4g}")
        return f"1 in {cases:,.0f}" if cases < 1e12 else f"1 in {cases:.3g}"
    return re.sub(r"\.00%|(\.\d)0%", lambda zeros: f"{zeros[1] or ''}%", percent(probability))


def in_other_words(probability: float) -> str:
    """To follow a small percentage: ` (1 in 25,000)`."""
    return f" ({said})" if (said := natural(probability)).startswith("1 in") else ""


def telling_states(weights: Mapping[str, float], node: str, labels: Labels) -> list[str]:
    """What a sentence speaks of: `yes`, whatever its label, or else the weightiest states."""
    written = labels.id_of(node)
    ids = labels.states.get(written) or labels.states.get(written.partition(".")[0], {})
    by_label = {label: state for state, label in ids.items()}
    if (yes := yes_state(tuple(by_label.get(state, state) for state in weights))) is not None:
        return [list(weights)[yes]]
    most = max(weights.values())
    return [state for state, weight in weights.items() if math.isclose(weight, most)]


def in_words(names: Collection[str], conjunction: str = "and") -> str:
    """`a, b and c`, with no backquotes."""
    return listed(names, conjunction).replace("`", "")


def level(share: float) -> str:
    """A share that the user chose, such as an interval's: `95%`, or `99.9%`."""
    return f"{100 * share:.10g}%"


def interval_basis(draws: int, error: float) -> str:
    return f"Intervals are from {draws:,} draws, with standard errors of at most {percent(error)}."


def tiny(log: float) -> str:
    """A number from its natural log, such as `1.15e-342`, even if no float can hold it."""
    exponent, mantissa = divmod(log / math.log(10), 1)
    return f"{10**mantissa:.3g}e{exponent:.0f}"


def amount(value: float, signed: bool = False) -> str:
    """A payoff or a ratio: two decimals at most, but three digits of a small one."""
    value, sign = _steady(value), "+" if signed and value > 0 else ""
    if math.isinf(value):
        return "infinite" if value > 0 else "-infinite"
    if value == 0:
        return "0"
    if not 1 <= abs(value) < 1e12:
        return f"{sign}{value:.3g}"
    return sign + f"{value:,.2f}".removesuffix(".00")


def _steady(value: float) -> float:
    """Without its last digits, so that one figure reached by two routes is rounded one way."""
    return float(f"{value:.14g}")


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """`1 node`, or `2,000 nodes`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def assignments(values: Mapping[str, str]) -> str:
    """`rain = yes, cost > 250`."""
    said = (f"{name} = {value}" for name, value in values.items())
    return ", ".join(re.sub(r" = ([<>]=?|!=) ?(?=[-.\d])", r" \1 ", each) for each in said)


def by_group(names: Iterable[str]) -> dict[str, list[str]]:
    """Copies, such as `says.ann`, under their node's name. Any other name is a group of one."""
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(name.partition(".")[0], []).append(name)
    return groups


def few_assignments(values: Mapping[str, str]) -> str:
    """With a long series summed up, and only the first of very many nodes."""
    every, said, told = dict(values.items()), list[str](), 0
    for group, names in by_group(every).items():
        if len(said) >= _MOST_SAID:
            said.append(f"and {len(every) - told:,} more")
            break
        if len(names) > _MOST_SPELLED:
            said.append(_series(group, [every[name] for name in names]))
        else:
            said += [assignments({name: every[name]}) for name in names]
        told += len(names)
    return ", ".join(said)


def _series(group: str, values: Sequence[str]) -> str:
    """`alarm for 30 items (18 no, 12 yes)`."""
    counts = Counter(values)
    if len(counts) > _MOST_TALLIED or any(value[:1].isdigit() for value in counts):
        return f"{group} for {len(values):,} items ({', '.join(values[:3])}, ...)"
    tally = ", ".join(f"{count:,} {state}" for state, count in counts.most_common())
    return f"{group} for {len(values):,} items ({tally})"


def situation(evidence: Mapping[str, str], do: Mapping[str, str]) -> Iterator[Paragraph]:
    """What was observed and what was done, if anything."""
    parts: list[str | Span] = []
    for lead, values in (("Given ", evidence), ("Setting ", do)):
        if values:
            parts += [lead, Span(few_assignments(values), "strong"), ". "]
    if parts:
        yield Paragraph(*parts)


def written(output: str | None) -> str:
    """The end of a sentence on what was done, where that made a file."""
    return "" if output in (None, "-") else f" Wrote {output}."


def left_out(count: int, noun: str) -> Span:
    """A remark on what a table had no room for."""
    return Span(
        f"--json has {counted(count, noun)}.", "faint", f"Not shown: {counted(count, noun)}."
    )


def unsure(chance: float, complement: float | None = None) -> str:
    """The chance of what is neither certain nor impossible, though a float may have it so."""
    shown = percent(chance, complement)
    return f"all but {shown}" if shown in ("0%", "100%") else shown


def describe_count(column: str | None, cases: float) -> Iterator[Paragraph]:
    if column is not None:
        yield Paragraph(f"By the column `{column}`, the rows stand for {counted(cases, 'case')}.")


def describe_notes(notes: Iterable[str], empty_rows: int) -> Iterator[Paragraph]:
    """What a command that read a table has to remark."""
    for note in [*notes, *[f"left out {counted(empty_rows, 'empty row')}"] * bool(empty_rows)]:
        yield Paragraph(Span(f"Note: {note}.", "faint"))


def figure(log: float) -> str:
    """A ratio or a weight. It is never rounded to 1 unless it is exactly that."""
    if math.isnan(log):
        return UNDEFINED
    if math.isfinite(log) and abs(log) > _PLAIN_LOG:
        return tiny(log)
    if 0 < abs(log) < 0.01:
        return f"{math.exp(log):.{min(1 - math.floor(math.log10(abs(log))), 12)}f}"
    return amount(math.exp(log))


def odds(log: float) -> str:
    """`24 to 1`, or `1 to 24`."""
    if math.isinf(log):
        return "1 to 0" if log > 0 else "0 to 1"
    return f"{figure(log)} to 1" if log >= 0 else f"1 to {figure(-log)}"


def chance(log: float) -> str:
    """A probability."""
    if math.isnan(log):
        return UNDEFINED
    return tiny(log) if -math.inf < log < -_PLAIN_LOG else percent(math.exp(min(log, 0.0)))


def belief(log_odds: float) -> str:
    """A probability from its odds, which keep the digits near both ends."""
    if math.isfinite(log_odds) and abs(log_odds) > 700:
        small = f"{tiny(math.log(100) - abs(log_odds))}%"
        return small if log_odds < 0 else f"100% - {small}"
    return percent(1 / (1 + math.exp(-log_odds)), 1 / (1 + math.exp(log_odds)))


def circumstances(
    evidence: Mapping[str, str], do: Mapping[str, str], under_policy: AssumedPolicy | None
) -> Iterator[Paragraph]:
    yield from situation(evidence, do)
    if under_policy and not (under_policy.at_random or under_policy.onlooker):
        yield Paragraph(
            "The decisions follow the best policy",
            Span(", which `oddsmith decide` shows", on_page=""),
            ".",
        )
    yield from policy_caveats(under_policy)


def is_held(evidence: Mapping[str, str], policy: AssumedPolicy | None) -> bool:
    """Whether the policy was chosen for these findings, and so might differ without them."""
    return bool(evidence and policy and not (policy.onlooker or policy.at_random))


def under(policy: AssumedPolicy | None) -> str:
    """The end of a sentence about beliefs, where the decisions follow a best policy."""
    return ", under the best policy" if policy and not policy.at_random else ""


def policy_caveats(policy: AssumedPolicy | None) -> Iterator[Paragraph]:
    """Why other beliefs would be as well founded, if they would."""
    if policy and policy.at_random:
        yield Paragraph("The model has no payoffs, so each decision picks an option at random.")
    elif policy and policy.onlooker:
        yield Paragraph(
            "This is an onlooker's view: the decisions follow the best policy, and see only what "
            "the model says they know."
        )
    if policy and policy.local_optimum:
        yield Paragraph(Span("That policy is a local optimum", "warning"), f": {_bounds(policy)}.")
    if policy and policy.ties:
        (decision, options), *others = policy.ties.items()
        more = f", as can options of {listed([name for name, _ in others])}" if others else ""
        yield Paragraph(
            Span("The policy has a tie", "warning"),
            f": {listed(options)} can be equally good for `{decision}`{more}. These figures take "
            "the first of the options that tie, and another may give others.",
        )


def _bounds(policy: AssumedPolicy) -> str:
    assert policy.worth is not None
    assert policy.upper_bound is not None
    return f"worth {amount(policy.worth)}, and the best at most {amount(policy.upper_bound)}"


def policy_key(policy: AssumedPolicy) -> list[str]:
    """For a picture's key: what its decisions do, and then `policy_caveats` in fewer words."""
    if policy.at_random:
        return ["picks at random", "The model has no payoffs."]
    lines = ["follows the best policy"]
    if policy.local_optimum:
        lines = ["follows the best policy found", f"It is a local optimum: {_bounds(policy)}."]
    if policy.onlooker:
        lines.append("An onlooker's view: the policy is not told the findings.")
    if policy.ties:
        first, *others = policy.ties
        more = f" and of {len(others)} more" if others else ""
        lines.append(f"Options of {first}{more} tie: another may give other bars.")
    return lines
