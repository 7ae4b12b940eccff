"""The options that say how to read a file, shared by every command that takes one."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

from reviewapp.errors import flag_of
from reviewapp.tables.options import ANY_FILE, FILE_ROLES, ID_KINDS, ReadOptions

Command = Callable[..., Any]

_VALUES = {
    "id_column": ("COLUMN", "Each record's id."),
    "source_column": ("COLUMN", "Each record's source."),
    "cluster_column": ("COLUMN", "Each record's cluster."),
    "left_column": ("COLUMN", "A pair's first id."),
    "right_column": ("COLUMN", "A pair's second id."),
    "left_source_column": ("COLUMN", "The source of a pair's first record."),
    "right_source_column": ("COLUMN", "The source of a pair's second record."),
    "score_column": ("COLUMN", "A pair's score."),
    "distance_column": ("COLUMN", "A pair's score, where lower is better."),
    "label_column": ("COLUMN", "A pair's label. A dash says that every row is a match."),
    "weight_column": ("COLUMN", "A label's sampling weight."),
    "reviewer_column": ("COLUMN", "Who gave a label."),
    "label_words": ("YES,NO", "The words for a match, a non-match and, if there is one, unsure."),
    "missing": ("A,B", "The values that mean missing or none. A lone comma says that none does."),
    "ids_are": ("KIND", f"How to take the ids: {', '.join(ID_KINDS)}."),
    "encoding": ("NAME", "The text's encoding."),
    "delimiter": ("CHARACTER", "The separator."),
    "sheet": ("NAME", "The sheet to read, in a workbook with several."),
    "headers": ("A,B", "The columns, in order, of a file with no header row."),
}
_FLAGS = {
    "row_ids": "Use row numbers, from 0, as the records' ids.",
    "lower_is_better": "The scores are distances: a pair matches at the threshold or below.",
    "known_only": "Leave out the rows that have an unknown id, and say how many.",
    "whole_entities": "The truth's records match no others, even those that it does not list.",
}


def _by_file(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    given = {}
    for value in values:
        # A path may hold an equals sign, as Spark's partition folders do, and so may a column's name.
        files = [value[:at] for at, character in enumerate(value) if character == "=" and at]
        known = [file for file in files if file in FILE_ROLES or os.path.exists(os.path.expanduser(file))]
        if not known and (files or parameter.name == "headers"):
            raise click.BadParameter(f"{value!r} must start with a file that exists, as in truth.csv=VALUE.")
        file = os.path.expanduser(known[-1]) if known else ANY_FILE
        if file in given:
            raise click.BadParameter("It is given twice for one file. Name the file of each: FILE=VALUE.")
        given[file] = value[len(known[-1]) + 1 :] if known else value
    return given


_OPTIONS = [
    *(
        click.option(
            flag_of(name), name, metavar=f"[FILE=]{kind}", multiple=True, callback=_by_file, help=text
        )
        for name, (kind, text) in _VALUES.items()
    ),
    *(click.option(flag_of(name), is_flag=True, help=text) for name, text in _FLAGS.items()),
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


_records = functools.partial(
    click.option, "--records", metavar="[SOURCE=]FILE", multiple=True, callback=_name_sources
)
records_option = _records(help="A file of records. Repeat it for each source.")
partners_option = _records(help="For a sample: the linkage's records, from which to take new partners.")
