"""The erase command."""

import csv
import io
from pathlib import Path

import click

from reviewapp.cli.common import confirm, open_workspace, say
from reviewapp.domain import counted
from reviewapp.errors import InputError


@click.command()
@click.argument("name")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--source", help="The records' source, where several have one of the ids.")
@click.option(
    "--file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A list of ids, one a line. Or a CSV file with the column id, and perhaps source.",
)
@click.option("--known-only", is_flag=True, help="Pass over the ids that the project does not have.")
@click.option("--reveal", is_flag=True, help="Show the records' masked values too. It is logged.")
@click.option("--yes", is_flag=True, help="Do not ask for confirmation.")
def erase(
    name: str,
    ids: tuple[str, ...],
    source: str | None,
    file: Path | None,
    known_only: bool,
    reveal: bool,
    yes: bool,
) -> None:
    """Erase records for good: their ids, values and comments. It shows them first, and asks.

    \b
    reviewapp erase patients 4417 4420
    reviewapp erase shops --source buy --file requests.txt
    """
    keys = [*((source, id) for id in ids), *(_listed(file, source) if file else ())]
    if not keys:
        raise click.UsageError("Give the records' ids, or a --file that lists them.")
    # At a lower priority it would only hold the database for longer.
    project = open_workspace(give_way=False).project(name)
    erasure = project.preview_erasure(keys, known_only=known_only, reveal=reveal)
    for record in erasure.records:
        say([f"{record.source} {record.id}"])
        for field, value in record.fields.items():
            say([f"  {field}: {value if isinstance(value, str) else ', '.join(value or '-')}"])
    say(erasure.consequences)
    if erasure.records and not yes:
        confirm(f"Erase {counted(len(erasure.records), 'record')} for good?", "Nothing was erased.")
    say([f"Erased {counted(project.erase(keys, known_only=known_only), 'record')}."])


def _listed(file: Path, source: str | None) -> list[tuple[str | None, str]]:
    try:
        text = file.read_text(encoding="utf-8-sig")
        rows = csv.DictReader(io.StringIO(text), restval="")
        if "id" in (rows.fieldnames or ()):
            return [(row.get("source") or source, row["id"]) for row in rows]
    except UnicodeDecodeError, csv.Error:
        raise InputError(f"{file.name} is not a list of ids. Save it as text, in UTF-8.") from None
    return [(source, line) for line in text.split("\n") if line.strip()]
