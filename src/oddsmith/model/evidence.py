"""What is known, what is done and what is asked: findings, and a model conditioned on them."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

import numpy as np

from oddsmith.arrays import Floats
from oddsmith.model.model import Model
from oddsmith.model.names import (
    listed,
)
from oddsmith.model.nodes import Node
from oddsmith.model.numbers import Number
from oddsmith.model.quantities import Count
from oddsmith.model.result import Averaging

if TYPE_CHECKING:
    from oddsmith.model.amounts.findings import Interval
    from oddsmith.model.twin import Twin
    from oddsmith.model.unknowns.lowering import Hidden


@dataclass(frozen=True, slots=True)
class AssumedPolicy:
    """What an answer about beliefs says of the policy that the decisions were taken to follow.

    `ties` has each decision at which options can be equally good. The first is then taken.
    """

    ties: Mapping[str, Sequence[str]]
    local_optimum: bool
    at_random: bool  # the model has no payoffs, so every option is as likely
    decisions: Sequence[str] = field(repr=False)
    abridged: bool = field(repr=False)  # some arcs between decisions were left out
    onlooker: bool = False  # the policy does not know the findings, which someone else has made
    worth: float | None = None  # of a local optimum: its expected payoff
    upper_bound: float | None = None  # and the most that any policy's can be

    def within(self, nodes: Collection[str]) -> "AssumedPolicy":
        """With only the ties that can bear on an answer which rests on these nodes."""
        ties = {name: tied for name, tied in self.ties.items() if self.abridged or name in nodes}
        return replace(self, ties=ties)

    def remedy(self, culprits: Collection[str]) -> str | None:
        """What to do about findings that these nodes rule out, if any of them is a decision."""
        if tied := [name for name in self.ties if name in culprits]:
            return f"where options of {listed(tied)} tie, it takes the first: set another with --do"
        if decided := [name for name in self.decisions if name in culprits]:
            return f"to ask about another choice of {listed(decided)}, set it with --do"
        return None


# A mapping from names to values, or text as on the command line: "wet=yes", or a list of such.
Assignments = Mapping[Any, Any] | Iterable[str] | None
Counterfactuals = Literal["nothing", "posteriors", "bounds"]
Findings = Literal["kept", "varied"] | None


class Given(TypedDict, total=False):
    """The keywords that come with `evidence=` in every public function."""

    findings: Any  # a table of them: a file's name, or a frame
    likelihood: Assignments
    do: Assignments
    had: Assignments
    params: Assignments
    scenario: str | None
    onlooker: bool | None
    plug_in: bool  # take each unknown as known, at its mean
    samples: Count | None  # the number of draws, for an answer that needs them


class Question(NamedTuple):
    """What a command will ask, which decides whether a causal question has one answer.

    `about` gives its nodes, or none for all. `had` is what it can make of a counterfactual.
    One that can average over unknowns says whether its `findings` are kept in all that it asks.
    """

    about: Callable[[Model], Iterable[Node]] = methodcaller("nodes_named", None)
    had: Counterfactuals = "nothing"
    subsets: bool = False  # it will also ask with only some of the findings
    binned: bool = True  # or else amounts stay as they are, to be given bins later or not at all
    findings: Findings = None
    parameters: tuple[str, ...] = ()  # the uncertain ones that it is about
    rounds: bool = False  # it is about many cases, which share all that is uncertain


ANY_QUESTION = Question()
UNBINNED = Question(binned=False)


class Finding(NamedTuple):
    """One observation: a `state` for certain, or else `log_weights` over the nodes in `scope`.

    The scope is the node itself for a set of states or a likelihood, and its parents for a
    measurement, which also has a `value`.
    """

    node: str
    text: str  # `yes`, `a | b`, `not a`, `a:4, b:1` or `37.9`
    state: int | None = None
    scope: tuple[str, ...] = ()
    log_weights: Floats | None = None
    value: float | None = None
    written: tuple[Number, ...] = ()  # a likelihood's weights, which may mention parameters
    span: "Interval | None" = None  # on an amount, whose weights wait for its bins

    def __str__(self) -> str:
        compares = self.span and self.text.startswith(("<", ">", "!"))
        return f"{self.node}{'' if compares else '='}{self.text}"


@dataclass(frozen=True, slots=True)
class ConditionedModel:
    """A model with its parameters set, what was observed, and the state of each forced node."""

    model: Model
    findings: tuple[Finding, ...] = ()
    interventions: Mapping[str, int] = field(default_factory=dict)
    under_policy: AssumedPolicy | None = None  # set once the decisions have become chance nodes
    onlooker: bool = False  # the findings are those of someone who only watches the decisions
    twin: "Twin | None" = None  # under `had`, where `model` is its network
    set_to: Mapping[str, float] = field(default_factory=dict)  # the amounts that are forced
    had: Mapping[str, int] = field(default_factory=dict)  # as read, before there is a twin
    unknowns: "Hidden | None" = None  # where `model` has them as hidden nodes
    averaging: Averaging | None = None

    @property
    def log_gain(self) -> float:
        """What the log evidence of `model` lacks, once unknowns have been lowered."""
        return self.unknowns.log_gain if self.unknowns else 0.0

    @property
    def hidden(self) -> tuple[str, ...]:
        """The nodes that stand for its unknowns."""
        return self.unknowns.nodes if self.unknowns else ()

    @property
    def unlowered(self) -> Model:
        """The model before any unknowns became those nodes."""
        return self.unknowns.survey.model if self.unknowns else self.model

    @property
    def plugged_in(self) -> bool:
        """Whether what is uncertain is taken as known, at its mean."""
        return self.averaging is not None and self.averaging.method == "plug-in"

    @property
    def advised(self) -> bool:
        """Whether there is a best policy to find, and it knows the findings."""
        return bool(self.model.decisions and self.model.utilities) and not self.onlooker

    @property
    def evidence(self) -> dict[str, str]:
        """The findings, as results show them."""
        shown: dict[str, str] = {}
        for finding in self.findings:
            node = finding.node
            shown[node] = f"{shown[node]}; {finding.text}" if node in shown else finding.text
        return shown

    @property
    def do(self) -> dict[str, str]:
        """The interventions, as results show them."""
        states = {n: self.model.nodes[n].states[state] for n, state in self.interventions.items()}
        return states | {name: f"{value:.15g}" for name, value in self.set_to.items()}

    @property
    def weighted(self) -> bool:
        """Whether any finding is a likelihood or a measurement, rather than a set of states."""
        weights = (f.log_weights for f in self.findings if f.log_weights is not None)
        return any(logs[np.isfinite(logs)].any() for logs in weights)

    @property
    def measured(self) -> dict[str, float]:
        """The value of each measurement that was observed."""
        return {f.node: f.value for f in self.findings if f.value is not None and not f.span}

    @property
    def unasked(self) -> set[str]:
        """The nodes that a question about all of them leaves out."""
        return self.settled | self.twin.helpers if self.twin else self.settled

    @property
    def settled(self) -> set[str]:
        """The nodes about which nothing is left to ask."""
        exact = {f.node for f in self.findings if f.state is not None or f.value is not None}
        return exact.union(self.interventions, self.set_to)

    def policy_behind(self, nodes: Iterable[str]) -> AssumedPolicy | None:
        """`under_policy`, with only the ties that can bear on these nodes or on the findings."""
        if not (self.under_policy and self.under_policy.ties):
            return self.under_policy
        asked = [*nodes, *(finding.node for finding in self.findings)]
        return self.under_policy.within(self.model.ancestors(asked, cut=self.interventions))
