"""`show` and `check`: what a model holds, and whether it is sound.

A check has three parts: the reader's faults, remarks on what is valid but probably not meant, and
the answers that each scenario expects. Only the last two import the engine.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from oddsmith.api.arguments import Nodes, Size, conditioned, memory_bytes
from oddsmith.api.files import checked_path, load_quietly
from oddsmith.engine.allowance import ASIDE, Allowing
from oddsmith.errors import (
    ModelError,
    OddsmithError,
    Place,
    Problem,
    Source,
    TooLarge,
    in_file_order,
)
from oddsmith.formats.files import PathLike
from oddsmith.model.assignments import find_scenario, parameter_values, states_named
from oddsmith.model.evidence import Assignments, ConditionedModel, Question
from oddsmith.model.model import Model, checked_model
from oddsmith.model.names import Names, listed
from oddsmith.model.nodes import Node, as_uniform, row_title
from oddsmith.model.numbers import Number
from oddsmith.model.numerals import plain_form, plain_number
from oddsmith.model.outline import Outline, outline
from oddsmith.model.parameters import with_sources
from oddsmith.model.result import Result
from oddsmith.model.scenarios import Scenario

_RARE = 1e-100
_EXACT = 1e-9
_LOOSEST_PROBABILITY = 0.005
# Each test gives None if the expectation is met, and otherwise what went wrong.
Verdicts = Iterator[Problem | None]


@dataclass(frozen=True, slots=True)
class Checked:
    """One model's tally. `nodes` is None where it could not be opened."""

    name: str
    nodes: int | None
    expectations: int
    met: int
    errors: int
    warnings: int


@dataclass(frozen=True, slots=True)
class Checkup(Result):
    """`ok` is false if there is any error. Warnings and notes leave it true."""

    ok: bool
    problems: tuple[Problem, ...]
    models: tuple[Checked, ...]


def show(
    model: Model,
    nodes: Nodes = None,
    *,
    params: Assignments = None,
    scenario: str | None = None,
) -> Outline:
    """A model's nodes, parameters and scenarios or, for the `nodes` named, their tables in full.

    The numbers are those under `params`, or under a `scenario`'s parameters.
    """
    checked_model(model)
    inherited = None if scenario is None else find_scenario(model, scenario).params
    values = parameter_values(model, inherited) | parameter_values(model, params)
    return outline(model.with_params(values), nodes)


def check(*models: Model | PathLike, memory_limit: Size = None) -> Checkup:
    """Find the faults of models or their files, and test each scenario's expectations.

    Warns of priors of 0 or 1, states that cannot be reached and unused parameters. A fault in a
    model is reported in the result, and never raised.
    """
    limit = memory_bytes(memory_limit)
    checked = [_check(model, limit) for model in models]
    problems = tuple(problem for _, found in checked for problem in found)
    ok = not any(tally.errors for tally, _ in checked)
    return Checkup(ok, problems, tuple(tally for tally, _ in checked))


def _check(source: Model | PathLike, memory_limit: Size) -> tuple[Checked, tuple[Problem, ...]]:
    name = (source.name or "the model") if isinstance(source, Model) else str(checked_path(source))
    nodes, expected, met = None, 0, 0
    try:
        model = source if isinstance(source, Model) else load_quietly(source)
    except OddsmithError as error:
        found = list(error.problems)
    else:
        copies = sum(block.copies * len(block.nodes) for block in model.blocks.values())
        nodes, found = len(model.outside) + copies, [*model.notices]
        try:
            found += _remarks(model, memory_limit)
        except TooLarge:
            message = "the model has too many copies to search for what is probably not meant"
            found.append(Problem(message, help="check it with a shorter range", severity="note"))
        for key, scenario in model.scenarios.items():
            passed, failures = _try_scenario(model, key, memory_limit)
            expected, met = expected + _expectations_in(scenario), met + passed
            found += failures
    problems = in_file_order(_placed(found, name))
    severities = [problem.severity for problem in problems]
    counts = severities.count("error"), severities.count("warning")
    return Checked(name, nodes, expected, met, *counts), problems


def _placed(problems: Iterable[Problem], name: str) -> Iterator[Problem]:
    """Among several files, every problem must say which one it is in."""
    return (p if p.place else replace(p, place=Place(Source(name))) for p in problems)


def _remarks(model: Model, memory_limit: Size) -> Iterator[Problem]:
    if model.bare:
        message = f"there are no probabilities yet for {listed(model.bare)}"
        remedy = "write them, or learn them from data with `oddsmith fit`"
        yield Problem(message, model.nodes[model.bare[0]].place, remedy, "note")
    for remark in (_rescaled_rows, _certain_prior):
        yield from _once((node, remark(model, node)) for node in model.nodes.values())
    yield from _once((model.nodes[name], _misordered(model, name)) for name in model.misordered)
    yield from list(_out_of_range(model)) or _unreachable_states(model, memory_limit)
    yield from _unused_parameters(model)


def _out_of_range(model: Model) -> Iterator[Problem]:
    """Loading checks a model only at the means of its uncertain parameters."""
    if not model.uncertain:
        return
    from oddsmith.inference.unknowns.placing import with_hidden_nodes

    try:
        with_hidden_nodes(ConditionedModel(model), Question(findings="kept"))
    except ModelError as error:
        yield from error.problems


def _once(remarks: Iterable[tuple[Node, Iterable[Problem]]]) -> Iterator[Problem]:
    """Of a block's node, only the first copy that has a remark, with the number of the others."""
    written: dict[str, list[list[Problem]]] = {}
    for node, problems in remarks:
        if found := list(problems):
            written.setdefault(node.written_name, []).append(found)
    for name, (found, *others) in written.items():
        more = f" (and likewise {len(others):,} more of `{name}`)" * bool(others)
        yield from (replace(problem, message=problem.message + more) for problem in found)


def _misordered(model: Model, name: str) -> Iterator[Problem]:
    try:
        model.require_order([name])
    except ModelError as error:
        yield replace(error.problems[0], severity="warning")


def _rescaled_rows(model: Model, node: Node) -> Iterator[Problem]:
    if node.cpd and node.cpd.rescaled_rows:
        first, *others = node.cpd.rescaled_rows
        row = row_title(node, model.parents_of(node.name), first)
        message = f"{row} only nearly sums to 1, and was rescaled"
        message += f", as were {len(others):,} more of its rows" if others else ""
        yield Problem(message, node.cpd.rows.place(first) or node.place, severity="note")


def _certain_prior(model: Model, node: Node) -> Iterator[Problem]:
    cpd = node.cpd
    if node.parents or not (cpd and cpd.tabular and cpd.distributions.size):
        return
    if node.copy and node.copy.first:  # a process may well start in a known state
        return
    prior = dict(zip(node.states, model.table(node.name).tolist()))
    if ruled_out := [state for state, probability in prior.items() if probability == 0]:
        what = f"{listed(ruled_out)} a prior of exactly 0"
        if len(ruled_out) == len(prior) - 1 and prior.get("yes") != 0:
            what = f"`{max(prior, key=prior.__getitem__)}` a prior of exactly 1"
        remedy = "unless it is a logical certainty, leave a small chance of being wrong"
        message = f"`{node.name}` gives {what}, which no evidence can move"
        yield Problem(message, node.place, remedy, "warning")


def _unreachable_states(model: Model, memory_limit: Size) -> Iterator[Problem]:
    from oddsmith.api.queries import query

    unanswered = model.descendants(model.misordered)
    nodes = (node for node in model.nodes.values() if node.name not in unanswered)
    suspects = list(filter(_may_be_unreachable, nodes))
    if not suspects:
        return
    # Any option may be chosen, and a node with no numbers yet may be in any state.
    free = [model.nodes[name] for name in (*model.decisions, *model.bare)]
    network = model.with_nodes(map(as_uniform, free)) if free else model
    try:
        with Allowing(ASIDE):
            beliefs = query(network, [node.name for node in suspects], memory_limit=memory_limit)
    except TooLarge:
        message = "the model is too large to search for states that cannot be reached"
        yield Problem(message, help="allow more with `--memory-limit`", severity="note")
        return
    # Below a state this rare, a 0 may be a probability that is only too small for a float.
    rare = (
        node.name for node in suspects if any(0 < p < _RARE for p in beliefs[node.name].values())
    )
    unsure, asked = network.descendants(rare), {node.name for node in suspects}
    # A state that some copy reaches is no mistake: in a series, the first few often cannot.
    reached: dict[str, dict[str, bool]] = {}
    for node in filter(lambda node: node.kind == "chance", model.nodes.values()):
        states = reached.setdefault(node.written_name, {})
        known = beliefs[node.name] if node.name in asked and node.name not in unsure else None
        for state in node.states:
            states[state] = states.get(state, False) or known is None or known[state] > 0
    for name, states in reached.items():
        if never := [state for state, possible in states.items() if not possible]:
            message = f"`{name}` can never be {listed(never, 'or')}"
            remedy = "no possible setting of its parents reaches that: check the table"
            yield Problem(message, model.nodes_named(name)[0].place, remedy, "warning")


def _may_be_unreachable(node: Node) -> bool:
    cpd = node.cpd
    if node.kind != "chance" or not node.parents or cpd is None or not node.states:
        return False
    return cpd.formula is not None or not cpd.point_values.all()


def _unused_parameters(model: Model) -> Iterator[Problem]:
    names = Names(model.params)
    numbers = [
        number
        for scenario in model.scenarios.values()
        for weights in (scenario.params, *scenario.likelihood.values())
        for number in weights.values()
    ]
    used = {name for n in numbers for written in n.names for name in names.candidates(written)}
    used |= {name for name in model.params if model.users_of(name) or name in model.structural}
    used |= set(filter(model.weighed_by, model.params))
    sources = with_sources(model.params)
    used = {source for name in used for source in sources[name]}
    written: dict[str, list[str]] = {}  # the items' numbers of one name are one
    for name, parameter in model.params.items():
        own = (n for b in model.blocks.values() for n in b.numbers if name.startswith(f"{n}."))
        written.setdefault(next(own) if parameter.of_item else name, []).append(name)
    for name, each in written.items():
        if used.isdisjoint(each):
            parameter = model.params[each[0]]
            message = f"the parameter `{name}` is never used"
            yield Problem(message, parameter.place, "use it in a number, or remove it", "warning")


def _expectations_in(scenario: Scenario) -> int:
    return len(scenario.expect) + bool(scenario.expect_utility) + len(scenario.expect_choice)


def _try_scenario(model: Model, name: str, memory_limit: Size) -> tuple[int, list[Problem]]:
    """How many expectations are met, and an error for each that is not."""
    scenario = model.scenarios[name]
    verdicts: list[Problem | None] = []
    try:
        values = conditioned(model, question=None, scenario=name).model.values
        verdicts += _beliefs(model, name, values, memory_limit)
        verdicts += _decisions(model, name, values, memory_limit)
    except OddsmithError as error:
        for fault in error.problems:
            message = f"the scenario `{name}` cannot be run: {fault.message}"
            remedy = fault.help and fault.help.replace("`--onlooker`", "`onlooker: yes`")
            verdicts.append(Problem(message, scenario.place, remedy))
    return verdicts.count(None), [problem for problem in verdicts if problem]


def tolerance(number: Number) -> float:
    """Half the last digit of a decimal or a percentage. An integer or a fraction is exact."""
    from decimal import Decimal  # not at the top: `show` never needs it

    text = plain_form(number.text).strip()
    if plain_number(text) is None or text.lstrip("+-").isdigit():
        return _EXACT
    last_digit = int(Decimal(text.rstrip("% ")).as_tuple().exponent) - 2 * text.endswith("%")
    return float(f"5e{last_digit - 1}")


def _beliefs(model: Model, name: str, values: Mapping[str, float], memory_limit: Size) -> Verdicts:
    from oddsmith.api.queries import query

    scenario = model.scenarios[name]
    # With nothing expected, a query still shows whether the findings are possible.
    named = [*scenario.had, *scenario.observe, *scenario.likelihood]
    targets = [expected.node for expected in scenario.expect] or named[:1]
    if not targets or (model.bare and not scenario.expect):
        return
    beliefs = query(model, targets, scenario=name, memory_limit=memory_limit)
    for expected in scenario.expect:
        node = model.node(expected.node)
        found = sum(beliefs[node.name][node.states[s]] for s in states_named(node, expected.state))
        allowed = min(tolerance(expected.probability), _LOOSEST_PROBABILITY)
        subject = f"in the scenario `{name}`, P({node.name}={expected.state})"
        yield _compare(subject, found, expected.probability, allowed, values)


def _decisions(model: Model, name: str, values: Mapping[str, float], limit: Size) -> Verdicts:
    scenario = model.scenarios[name]
    if not scenario.expect_utility and not scenario.expect_choice:
        return
    from oddsmith.api.decisions import decide

    plan = decide(model, scenario=name, memory_limit=limit)
    if utility := scenario.expect_utility:
        subject = f"in the scenario `{name}`, the expected utility"
        yield _compare(subject, plan.expected_utility, utility, tolerance(utility), values)
    for decision, option in scenario.expect_choice.items():
        rules = [rule for rule in plan.policy[decision] if rule.reachable]
        chosen = list(dict.fromkeys(str(rule.choose) for rule in rules))
        message = f"in the scenario `{name}`, the best choice for `{decision}` is "
        message += listed(chosen, "or") + (", depending on what is seen" * (len(chosen) > 1))
        met = all(option in (rule.choose, *rule.ties) for rule in rules)
        yield None if met else Problem(f"{message}, not `{option}`", scenario.place)


def _compare(
    subject: str, found: float, expected: Number, allowed: float, values: Mapping[str, float]
) -> Problem | None:
    if abs(found - expected.value(values)) <= allowed + 1e-12 * abs(found):
        return None
    remedy = f"it must match within {allowed:g}"
    if allowed == _EXACT:
        remedy = "an integer or a fraction must match exactly: write a decimal to allow rounding"
    return Problem(f"{subject} is {found:.10g}, not {expected.text}", expected.place, remedy)
