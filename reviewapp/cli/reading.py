"""The options that say how to read a file, shared by every command that takes one."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

from reviewapp.tables.options import ReadOptions

Command = Callable[..., Any]

_COLUMN_OPTIONS = {
    "--source-column": "The column that names each record's source.",
    "--left-column": "The column with a pair's first id.",
    "--right-column": "The column with a pair's second id.",
    "--left-source-column": "The column with the source of a pair's first record.",
    "--right-source-column": "The column with the source of a pair's second record.",
    "--score-column": "The column with a pair's score.",
    "--label-column": "The column with a pair's label.",
    "--cluster-column": "The column with a record's cluster.",
}


def _name_columns(
    context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    headers = {}
    for value in values:
        path, _, names = value.rpartition("=")
        if not names or not os.path.exists(path := os.path.expanduser(path)):
            raise click.BadParameter(f"{value!r} must be a file and its columns, as in truth.csv=id_l,id_r.")
        headers[path] = names
    return headers


_OPTIONS = [
    click.option(
        "--id", "id_column", metavar="COLUMN", help="The column with each record's id; A,B if files differ."
    ),
    click.option("--row-ids", is_flag=True, help="Use row numbers, from 0, as the records' ids."),
    *(click.option(flag, metavar="COLUMN", help=text) for flag, text in _COLUMN_OPTIONS.items()),
    click.option("--encoding", metavar="NAME", help="The encoding, if not UTF-8, UTF-16 or Windows-1252."),
    click.option(
        "--delimiter", metavar="CHARACTER", help="The separator, if not a comma, semicolon, tab or pipe."
    ),
    click.option("--sheet", metavar="NAME", help="The sheet to read, in a workbook with several."),
    click.option(
        "--header",
        "headers",
        metavar="FILE=A,B",
        multiple=True,
        callback=_name_columns,
        help="The columns, in order, of a file with no header row. Repeat it for each such file.",
    ),
]


def reading_options(command: Command) -> Command:
    """Add the options, and pass those that were given as one argument, `options`."""

    @functools.wraps(command)
    def with_options(*arguments: Any, **named: Any) -> Any:
        given = {key: value for key in ReadOptions.__annotations__ if (value := named.pop(key))}
        return command(*arguments, options=given, **named)

    decorated: Command = with_options
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def _name_sources(
    context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
) -> list[tuple[str | None, str]] | None:
    # A path may itself hold an equals sign, as Spark's partition folders do.
    return [
        (None, value) if "=" not in value or os.path.exists(value) else _split(value) for value in values
    ] or None


def _split(value: str) -> tuple[str | None, str]:
    name, _, path = value.partition("=")
    return name or None, os.path.expanduser(path)


records_option = click.option(
    "--records",
    metavar="[SOURCE=]FILE",
    multiple=True,
    callback=_name_sources,
    help="A file of records. Repeat it for each source.",
)
