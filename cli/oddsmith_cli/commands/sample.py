from pathlib import Path
from typing import Any

import click

import oddsmith
from oddsmith_cli import data_options, options


@click.command("sample")
@options.model
@click.option("-n", "n", required=True, metavar="N", help="The number of cases.")
@options.output("A .csv, .tsv or .parquet file.  [default: standard output]", required=False)
@options.given
@options.seed
@options.memory_limit
@options.as_json
def command(output: Path | None, as_json: bool, **arguments: Any) -> None:
    """Simulate cases from a model, given any evidence.

    \b
    oddsmith sample sprinkler -n 1000 -o cases.csv
    oddsmith sample sprinkler -n 5 -e wet=yes --seed 7
    """
    if not (output := data_options.destination(output, as_json)):
        raise click.UsageError("with --json, name a file for the cases with -o")
    with data_options.progress_bar("Sampling", output) as progress:
        result = oddsmith.sample(**arguments, output=output, progress=progress)
    data_options.report(result, output, as_json)
