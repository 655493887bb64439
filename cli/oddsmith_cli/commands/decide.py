from pathlib import Path
from typing import Any

import click

import oddsmith
from oddsmith_cli import options
from oddsmith_cli.output import emit


@click.command("decide")
@options.model
@options.given
@options.attitude
@click.option("--interval", is_flag=True, help="Say how sure the advice is, if tables have counts.")
@click.option("--samples", metavar="N", help="Draws for --interval.")
@options.seed
@options.memory_limit
@options.plot
@options.as_json
def command(as_json: bool, plot: Path | None, **arguments: Any) -> None:
    """Find the best policy, its worth and its risks.

    \b
    oddsmith decide oil_wildcatter
    oddsmith decide oil_wildcatter -e test=yes -e seismic=open
    oddsmith decide party --risk-tolerance 70
    oddsmith decide coin_gamble --interval
    """
    emit(oddsmith.decide(**arguments), as_json, plot)
