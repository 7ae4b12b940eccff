"""A first look at a file, with the columns that would be used, for someone to correct."""

from dataclasses import dataclass, field

from reviewapp.errors import InputError
from reviewapp.formats.columns import Columns
from reviewapp.formats.layout import cluster_fields, find_layout
from reviewapp.formats.links import open_links
from reviewapp.formats.presets import CLUSTERS, Shape, tool_columns
from reviewapp.formats.records import guess_id_column, guess_source_column
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.parts import is_index, plain
from reviewapp.tables.reading import Table, TableInput
from reviewapp.tables.writing import as_text

SHOWN_ROWS = 5


@dataclass
class Preview:
    """As much as could be found out before any `problem`."""

    stem: str | None = None
    columns: list[str] = field(default_factory=list)
    rows: list[tuple[str | None, ...]] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    fields: list[str] = field(default_factory=list)
    recognised: str | None = None
    notes: list[str] = field(default_factory=list)
    problem: str | None = None


def preview_records(given: TableInput, options: ReadOptions) -> Preview:
    preview = Preview()
    try:
        columns = Columns(_sampled(Table(given, options), preview), options)
        roles = {"id": guess_id_column(columns, options), "source": guess_source_column(columns)}
        preview.roles = {role: column for role, column in roles.items() if column}
        taken = {*roles.values(), *tool_columns(columns.names)}
        preview.fields = [name for name in columns.names if name not in taken and not is_index(name)]
    except InputError as error:
        preview.problem = str(error)
    return preview


def preview_links(given: TableInput, options: ReadOptions) -> Preview:
    preview = Preview()
    try:
        layout = find_layout(_sampled(open_links(given, options), preview), options)
        preview.roles, preview.recognised = layout.roles, layout.preset.name
        preview.notes = [*preview.notes, *filter(None, [layout.note])]
        preview.fields = list(dict.fromkeys(name for side in layout.sides for name in side))
        if layout.preset.shape is Shape.CLUSTERS:
            preview.fields = cluster_fields(preview.columns, layout)
    except InputError as error:
        preview.problem = str(error)
    return preview


def may_hold_the_answer(column: str) -> bool:
    return plain(column) in CLUSTERS


def _sampled(table: Table, preview: Preview) -> Table:
    preview.stem, preview.columns, preview.notes = table.stem, table.columns, table.notes
    if table.columns and (rows := next(table.batches(table.columns), None)):
        head = rows.head(SHOWN_ROWS)
        preview.rows = list(
            zip(*(as_text(head.field(name)).to_pylist() for name in table.columns), strict=True)
        )
    return table
