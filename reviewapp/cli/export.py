"""The export command."""

from typing import Any

import click

from reviewapp.cli.common import open_workspace, printable
from reviewapp.domain import Split
from reviewapp.exporting.catalogue import FORMATS

_LISTED = "\n".join(f"  {name:<15} {format.title}. {format.about}" for name, format in FORMATS.items())


@click.command(epilog=f"\b\nFormats:\n{_LISTED}")
@click.argument("name")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to write.")
@click.option(
    "--format",
    type=click.Choice(list(FORMATS)),
    metavar="FORMAT",
    help="Default: what the file's ending says, else csv.",
)
@click.option(
    "--split",
    type=click.Choice([*map(str, Split)]),
    help="Only one half of the labels. Train a matcher on train, so that the rest can still score it.",
)
@click.option("--values", is_flag=True, help="Add both records' fields to each pair.")
@click.option(
    "--id",
    "id_column",
    metavar="COLUMN",
    help="What a tool's format calls the id. Default: id; unique_id for Splink.",
)
def export(name: str, output: str, **choices: Any) -> None:
    """Write a project's truth set, history, entity ids, final links or records.

    \b
    reviewapp export shops -o truth.csv
    reviewapp export shops --format dedupe --split train -o training.json
    """
    for note in open_workspace().project(name).export(output, **choices):
        click.echo(printable(note), err=True)
