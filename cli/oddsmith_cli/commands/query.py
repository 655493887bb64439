from pathlib import Path
from typing import Any

import click

import oddsmith
from oddsmith_cli import options
from oddsmith_cli.output import emit


@click.command("query")
@options.model
@options.nodes
@options.given
@click.option("--joint", is_flag=True, help="Add the joint table of the nodes.")
@click.option("--interval", is_flag=True, help="Add credible intervals, where tables have counts.")
@click.option("--level", metavar="P", help="Of the intervals.  [default: 95%]")
@click.option(
    "--engine",
    type=options.choice("exact", "sampling", "pgmpy"),
    default="exact",
    show_default=True,
    help="Sampling estimates what is too large to work out; pgmpy is a second opinion.",
)
@click.option("--samples", metavar="N", help="Draws for sampling, or for intervals.")
@options.seed
@options.memory_limit
@options.plot
@options.as_json
def command(
    interval: bool, level: str | None, as_json: bool, plot: Path | None, **arguments: Any
) -> None:
    """Give the posteriors of some nodes, or of all.

    \b
    oddsmith query sprinkler -e wet=yes
    oddsmith query sprinkler rain sprinkler --joint --do cloudy=no
    """
    emit(oddsmith.query(**arguments, interval=level or interval, priors=not as_json), as_json, plot)
