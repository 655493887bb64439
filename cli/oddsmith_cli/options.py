"""The arguments and options that commands share. Each is named as the library's keyword is."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from oddsmith_cli import completion
from oddsmith_cli.output import open_model

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _opened(ctx: click.Context, parameter: click.Parameter, name: str | None) -> Any:
    return name if name is None or ctx.resilient_parsing else open_model(name)


def _drawable(ctx: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    """Refuse a wrong name before the work, not after it."""
    if path is None or ctx.resilient_parsing:
        return path
    from oddsmith.views.publishing import plot_path

    return plot_path(path)


model = click.argument("model", callback=_opened, shell_complete=completion.models)
model_option = click.option(
    "--model",
    metavar="MODEL",
    callback=_opened,
    shell_complete=completion.models,
    help="A model's file, or a bundled network.",
)
nodes = click.argument("nodes", nargs=-1, metavar="[NODE]...", shell_complete=completion.nodes)

scenario = click.option(
    "--scenario",
    metavar="NAME",
    shell_complete=completion.scenarios,
    help="Start from one of the model's scenarios.",
)
params = click.option(
    "--set", "params", multiple=True, metavar="PARAM=VALUE", help="Change a parameter."
)


def _given(had: bool) -> Callable[[Command], Command]:
    """A command that cannot answer `--had` still takes it, so that its refusal says why."""
    return together(
        click.option(
            "-e",
            "--evidence",
            multiple=True,
            metavar="NODE=STATE",
            shell_complete=completion.findings,
            help="A finding; also NODE=a|b, NODE!=a or NODE=37.9. Repeat for more.",
        ),
        click.option(
            "--findings",
            type=click.Path(allow_dash=True, readable=False),
            metavar="FILE",
            help="A table of findings: columns `node` and `state`, or one for each block and node.",
        ),
        click.option(
            "--likelihood",
            multiple=True,
            metavar="NODE=a:4,b:1",
            help="An uncertain finding: how likely it is under each state.",
        ),
        click.option(
            "--do",
            multiple=True,
            metavar="NODE=STATE",
            shell_complete=completion.findings,
            help="Force a node into a state, cutting it off from its causes.",
        ),
        click.option(
            "--had",
            multiple=True,
            metavar="NODE=STATE",
            shell_complete=completion.findings,
            help="Ask what would have been in this same case, had a node been otherwise.",
            hidden=not had,
        ),
        click.option(
            "--onlooker/--no-onlooker",
            default=None,
            help="Only watch someone who follows the best policy, and is not told the findings.",
        ),
        scenario,
        params,
        click.option("--plug-in", is_flag=True, help="Take unknowns and counts at their means."),
        click.option(
            "--samples", metavar="N", help="The number of draws, where an answer needs them."
        ),
    )


given, given_or_had = _given(had=False), _given(had=True)
attitude = together(
    click.option("--risk-tolerance", metavar="R", help="Judge a decision by exponential utility."),
    click.option(
        "--bankroll", metavar="AMOUNT", help="Judge it by the log of this plus the total."
    ),
)
memory_limit = click.option(
    "--memory-limit", metavar="SIZE", help="The most that a calculation may use.  [default: 2GB]"
)
time_limit = together(
    click.option(
        "--time-limit",
        metavar="SECONDS",
        help="The most that it may take in pieces, past the memory limit.  [default: 60]",
    ),
    click.option(
        "--scheduler", metavar="ADDRESS", help="Share those pieces among a Dask cluster's workers."
    ),
)
seed = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="Seeds the random draws.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON at full precision.")
plot = click.option(
    "--plot",
    type=click.Path(path_type=Path),
    callback=_drawable,
    metavar="FILE",
    help="Also draw it: .svg, .png or .pdf.",
)


def output(help: str, required: bool = True) -> Callable[[Command], Command]:
    path = click.Path(path_type=Path)
    return click.option("-o", "--output", type=path, required=required, metavar="FILE", help=help)


def choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)
