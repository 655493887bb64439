from typing import Any

import click

import oddsmith
from oddsmith_cli import completion, options
from oddsmith_cli.output import emit


@click.command("next")
@options.model
@click.argument("node", required=False, shell_complete=completion.nodes)
@options.given
@click.option(
    "--candidate",
    "candidates",
    multiple=True,
    metavar="NODE",
    shell_complete=completion.nodes,
    help="A node that can be observed. Repeat for more.  [default: all]",
)
@click.option(
    "--cost", "costs", multiple=True, metavar="NODE=COST", help="What it costs to observe a node."
)
@click.option(
    "--before",
    metavar="DECISION",
    shell_complete=completion.nodes,
    help="When it would be observed.  [default: the first open decision]",
)
@options.attitude
@options.memory_limit
@options.as_json
def command(as_json: bool, **arguments: Any) -> None:
    """Choose what to observe next.

    Nodes are ranked by what they would tell about NODE. With no NODE, a decision model ranks them
    by what they are worth.

    \b
    oddsmith next infidelity unfaithful -e underwear_found=yes
    oddsmith next forensic_match guilty --cost match=500 --cost witness=20
    oddsmith next oil_wildcatter
    """
    emit(oddsmith.next_observation(**arguments), as_json)
