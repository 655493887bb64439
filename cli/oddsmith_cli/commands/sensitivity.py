from pathlib import Path
from typing import Any

import click

import oddsmith
from oddsmith_cli import completion, options
from oddsmith_cli.output import emit


@click.command("sensitivity")
@options.model
@click.argument("event", metavar="[NODE=STATE]", required=False, shell_complete=completion.findings)
@options.given
@click.option(
    "--threshold",
    metavar="P",
    help="Find where the posterior crosses this, not where the top state changes.",
)
@click.option("--vary", metavar="NAME=A..B", help="Sweep one parameter or table entry.")
@click.option("--top", metavar="N", help="How many numbers to list.  [default: 15, or all in JSON]")
@options.attitude
@options.memory_limit
@options.plot
@options.as_json
def command(as_json: bool, plot: Path | None, **arguments: Any) -> None:
    """Find the numbers that matter, and where the answer flips.

    With no event, a decision model shows where its recommendation changes.

    \b
    oddsmith sensitivity forensic_match guilty=yes -e match=yes --threshold 95%
    oddsmith sensitivity infidelity unfaithful=yes --scenario the_find --vary base_rate=0..30%
    oddsmith sensitivity oil_wildcatter
    """
    emit(oddsmith.sensitivity(**arguments), as_json, plot)
