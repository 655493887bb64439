"""`prepare`: compile once, for many cases."""

from functools import partial

from oddsmith.api.arguments import Nodes, Size, believed, memory_bytes
from oddsmith.inference.beliefs import targets_of
from oddsmith.inference.prepared import Prepared
from oddsmith.model.evidence import Assignments, situate
from oddsmith.model.model import Model
from oddsmith.model.names import several


def prepare(
    model: Model,
    targets: Nodes = None,
    observed: Nodes = None,
    *,
    params: Assignments = None,
    memory_limit: Size = None,
) -> Prepared:
    """A function from evidence to beliefs, which answers as `query` does but much sooner.

    It gives the posteriors of `targets`, by default of every unobserved node, and takes any
    evidence, or none, on the `observed` nodes, by default all. Naming either makes it quicker.
    """
    limit = memory_bytes(memory_limit)
    ask = partial(believed, situate(model, params=params).model, memory_limit=limit)
    situation = ask(None)
    asked, seen = several(targets), several(observed)
    known = targets_of(situation, seen) if seen or observed is None else ()
    return Prepared(ask, targets_of(situation, asked) if asked else None, known, limit)
