"""The update command."""

import sys
from typing import Any

import click

from reviewapp.cli.common import confirm, open_workspace, say, trained_on_option
from reviewapp.cli.reading import reading_options, records_option
from reviewapp.tables.options import ReadOptions


@click.command()
@click.argument("name")
@records_option
@click.option("--pairs", metavar="FILE", help="The main matcher's output for the new records.")
@click.option("--threshold", type=float, help="For that output. Default: the main matcher's.")
@trained_on_option
@click.option(
    "--band",
    type=(float, float),
    metavar="LOW HIGH",
    help="For a sample: keep every pair of this band of scores too.",
)
@click.option("--hide", multiple=True, metavar="COLUMN", help="Keep a new source's column from reviewers.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--yes", is_flag=True, help="Do not ask for confirmation. Only a terminal is asked.")
@reading_options
def update(name: str, dry_run: bool, yes: bool, options: ReadOptions, **choices: Any) -> None:
    """Replace a source's records with a new file, or add a source. Labels on unchanged records stay.

    \b
    reviewapp update shops --records abt=Abt-March.csv --pairs scored-March.csv
    """
    if not choices["records"]:
        raise click.UsageError("Give the new records with --records.")
    shown: list[str] = []

    def show(notes: list[str]) -> bool:
        say(notes)
        shown.extend(notes)
        if not dry_run and not yes and sys.stdin.isatty():
            confirm("Update the project?", "Nothing was changed.")
        return not dry_run

    project = open_workspace().project(name)
    notes = project.update(
        confirm=show, progress=lambda step: click.echo(f"{step}...", err=True), **choices, **options
    )
    say(note for note in notes if note not in shown)
