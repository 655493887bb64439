from typing import Any

import click

import oddsmith
from oddsmith_cli import completion, options
from oddsmith_cli.output import emit


@click.command("report")
@options.model
@click.argument("event", metavar="[NODE=STATE]", required=False, shell_complete=completion.findings)
@options.output("The report: .html.")
@options.given
@click.option("--title", metavar="TEXT", help="The heading.  [default: the model's name]")
@click.option("--threshold", metavar="P", help="The probability at which the verdict changes.")
@options.attitude
@options.memory_limit
@options.as_json
def command(as_json: bool, **arguments: Any) -> None:
    """Write one page to send or print: the answer, and why.

    With no event, it is about a decision model's best policy, or else about all the beliefs.

    \b
    oddsmith report sprinkler rain=yes -e wet=yes -o rain.html
    oddsmith report oil_wildcatter --risk-tolerance 500 -o oil.html
    """
    emit(oddsmith.report(**arguments), as_json)
