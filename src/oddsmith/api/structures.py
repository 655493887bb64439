"""`learn`: a model's arcs and numbers, from cases."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from oddsmith import limits
from oddsmith.api.arguments import Nodes, Size, choice, memory_bytes, teller
from oddsmith.api.fitting_arguments import cases, check_output, em_effort, numeric_form, saved
from oddsmith.errors import ArgumentError
from oddsmith.formats.files import PathLike
from oddsmith.learning.cases.reading import Data
from oddsmith.learning.columns.kinds import Numeric
from oddsmith.learning.fitting.estimators import Estimation
from oddsmith.learning.fitting.fitter import Fitter
from oddsmith.learning.structure.graphs import Arc
from oddsmith.learning.structure.learner import SEARCHES, Learned, Learner, Search
from oddsmith.learning.structure.scores import Criterion
from oddsmith.learning.structure.sheet import read_sheet
from oddsmith.learning.structure.validation import cross_validate
from oddsmith.model.model import Model
from oddsmith.model.names import several
from oddsmith.model.quantities import Amount, Count, positive, proportion, whole

_FOLDS = 5
_LEARNING_TOLERANCE = 1e-7  # of EM: far finer than the choice of arcs can be
_CRITERIA: tuple[Literal["bic", "bdeu"], ...] = ("bic", "bdeu")


def learn(
    data: Any,
    target: str | None = None,
    *,
    method: Search | None = None,
    score: Literal["bic", "bdeu"] = "bic",
    require: Iterable[Arc] = (),
    forbid: Iterable[Arc] = (),
    max_parents: Count | None = None,
    ignore: Nodes = (),
    as_is: Nodes = (),
    numeric: Numeric = "bins",
    bins: Count = 4,
    prior: Amount = 1,
    sample_size: Amount = 1,
    significance: Amount = 0.01,
    folds: Count | None = None,
    seed: int = 0,
    output: PathLike | None = None,
    progress: Callable[[float], None] | None = None,
    memory_limit: Size = None,
) -> Learned:
    """Learn arcs and tables from `data`, a frame or a path. The result has the `.model`.

    `method` is `hill-climbing` on a `score` (BDeu has an equivalent `sample_size`), `pc` at a level
    of `significance`, `naive-bayes`, or `tan`, which is the default where there is a `target`. A
    target is cross-validated over `folds`: 5 by default, and 0 for none.

    Arcs to `require` or `forbid` are pairs or `"a->b"`, and `*` is any column. Columns of many
    numbers become `bins` or `normal` leaves, and identifiers are left out, but for those `as_is`.

    Raises DataError where the cases cannot be read, and ArgumentError where the rules clash.
    """
    usual = "hill-climbing" if target is None else "tan"
    method = choice(usual if method is None else method, SEARCHES, "method")
    asked = None if folds is None else whole(folds, "the number of folds", 0, limits.FOLDS)
    if target is None and (asked or method in ("naive-bayes", "tan")):
        what = "cross-validation" if asked else f"`{method}`"
        raise ArgumentError(f"{what} needs a target", help="name the column with `--target`")
    folds = 0 if asked == 0 else whole(asked or _FOLDS, "the number of folds", 2, limits.FOLDS)
    check_output(output)
    named = [list(map(str, several(names))) for names in (target, ignore, as_is)]
    table, tell = Data(data, list(chain(*named))), teller(progress)
    ignored, spelled = (list(map(table.column, names)) for names in named[1:])
    target = None if target is None else table.column(str(target))
    if target in ignored:
        raise ArgumentError(f"`{target}` is the target, so it cannot be ignored")
    most = limits.PARENTS if max_parents is None else max_parents
    learner = Learner(
        method,
        Criterion(choice(score, _CRITERIA, "score"), positive(sample_size, "the sample size")),
        Fitter(
            Estimation(prior=cases(prior, "prior")),
            em_effort(tolerance=_LEARNING_TOLERANCE, seed=seed),
            memory_bytes(memory_limit),
        ),
        target,
        several(require),
        several(forbid),
        whole(most, "the limit on parents", 0, limits.PARENTS),
        *numeric_form(numeric, bins),
        proportion(significance, "the significance", ends=False),
    )
    sheet, left_out, notes = read_sheet(table, target, ignored, spelled)
    result, validation = learner.learn(sheet), None
    if target is not None and folds:
        tell(1 / (folds + 1))
        validation = cross_validate(
            learner, sheet, result.model, folds, lambda done: tell((done + 1) / (folds + 1))
        )
    model, notes = _introduced(result, table), [*table.notes, *notes, *result.notes]
    result = replace(result, model=model, left_out=left_out, notes=notes)
    return saved(replace(result, cross_validation=validation), output)


def _introduced(result: Learned, table: Data) -> Model:
    """The model with a name, and a line on where it came from."""
    file = Path(table.name).name if table.shared else None
    source = f"{result.rows_used:,} cases" + (f" in {file}" if file else "")
    name = file.partition(".")[0].strip("*") or None if file else None
    description = f"Learned from {source} ({result.method})."
    return result.model.with_nodes((), name=name, description=description)
