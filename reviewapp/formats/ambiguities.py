"""Where the columns' names leave two readings open, the cells settle it, or the user is asked."""

import re
from collections.abc import Sequence

from reviewapp.errors import InputError
from reviewapp.formats.presets import IDS, LABELS, SCORES
from reviewapp.tables.parts import is_index, plain
from reviewapp.tables.reading import Table

_ID_WORD = re.compile(r"(?i:(^|[\W_])(id|key)($|[\W\d_]))|[a-z]I[dD]\d?$|^id[A-Z]")
_SIDE_MARK = re.compile(r"^(left|right|[lr]table|[lrab][\W_])|(left|right|[\W_][lrabxy])$", re.IGNORECASE)
_USUAL_NAMES = {*IDS, *SCORES, *LABELS, "source", "target", "from", "to"} - {"match"}  # That is a label too.
_RECORD_WORDS = re.compile(r"^(record|rec|row|index|idx|node|entity|item|ref|ur[il])(id|no|number)?$")
_NUMBERED_NAME = re.compile(r"([^\W\d]{3,}|V|X|_c)\W?[012]")
_OTHER_THINGS = re.compile("pair|batch|run|task|match|cluster|entity|group|reviewer|annotator|^id$")
_CODE = re.compile(r"(?![-+]?\d*[.,]\d+$|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}$)\S*\d\S*")  # No decimal or date.
_AS_A_FIELD = "For a field, give --left-column - --right-column -"


def header_remedy(table: Table) -> str:
    """A sentence to append, for the kinds of file that can lack a header."""
    remedy = f" If it has no header row, name its columns in order with --header {table.path}=NAME,NAME."
    return remedy if table.top else ""


def check_header(table: Table, ids: Sequence[str]) -> None:
    """Before two columns are taken for a pair's `ids`, something must set the header apart from the rows."""
    if any(map(is_index, ids)) or _are_numbered_names(table, ids):
        return
    is_code = (
        re.search(r"\d", first) and _could_be_among(cells, first) for first, *cells in _columns(table, ids)
    )
    has_usual_name = any(plain(first) in _USUAL_NAMES for first, *_ in _columns(table))
    if (any(is_code) and not has_usual_name) or _is_like_the_rows(table):
        raise InputError(
            f"{_starts(table)}{header_remedy(table)} If that row is the header, give --left-column "
            f"{ids[0]} --right-column {ids[1]}."
        )


def refuse_headerless(table: Table) -> None:
    """Words stand above words in any file of records, so here it takes a number or a code to show it."""
    is_code = [
        bool(re.search(r"\d", first)) and _pattern(first) in map(_pattern, cells)
        for first, *cells in _columns(table)
    ]
    if any(is_code if _is_like_the_rows(table) else is_code[:1]):
        raise InputError(f"{_starts(table)}{header_remedy(table)} If it has, rename its numbered columns.")


def names_records(stem: str) -> bool:
    return bool(_RECORD_WORDS.search(stem))


def could_name_a_record(column: str) -> bool:
    return not _OTHER_THINGS.search(plain(column))


def could_be_ids(table: Table, twin: Sequence[str]) -> bool:
    return _are_filled_and_differ(_first_cells(table, twin))


def check_lone_field(table: Table, twin: Sequence[str]) -> None:
    """One twin, such as left_name and right_name, may be ids or the records' only field."""
    check_header(table, twin)
    if not _are_codes(_first_cells(table, twin)):
        raise InputError(
            f"{table.name}: {twin[0]!r} and {twin[1]!r} could be the records' ids, or their only field. "
            f"{_AS_A_FIELD}; for ids, --left-column {twin[0]} --right-column {twin[1]}."
        )


def check_no_rival(table: Table, ids: Sequence[str], twin: Sequence[str]) -> None:
    cells = _first_cells(table, twin)
    if _are_filled_and_differ(cells) and _are_codes(cells):
        raise InputError(
            f"{table.name}: the records' ids could be {ids[0]!r} and {ids[1]!r}, or {twin[0]!r} and "
            f"{twin[1]!r}. Name them with --left-column and --right-column."
        )


def _are_filled_and_differ(rows: Sequence[tuple[object, ...]]) -> bool:
    """A field such as tax_id has gaps, or agrees within a pair. The records' own ids do neither."""
    return all(left and right and left != right for left, right in rows)


def _are_codes(rows: Sequence[tuple[object, ...]]) -> bool:
    return all(_CODE.fullmatch(str(cell)) for row in rows for cell in row if cell)


def taken_for_ids(table: Table, twin: Sequence[str]) -> str:
    return f"{table.name}: {twin[0]!r} and {twin[1]!r} were taken for ids. {_AS_A_FIELD}."


def _first_cells(table: Table, columns: Sequence[str]) -> list[tuple[object, ...]]:
    rows = next(table.batches(columns, keep_empty=True), None)
    cells = (rows.head(1000).field(column).to_pylist() for column in columns) if rows else ()
    return [row for row in zip(*cells, strict=True) if any(row)]


def _are_numbered_names(table: Table, ids: Sequence[str]) -> bool:
    """Such as record1 and record2, or R's V1 and V2, above ids of another form."""
    names = [_NUMBERED_NAME.fullmatch(one) for one in ids]
    if len(stems := {name and name[1] for name in names}) > 1 or None in stems:
        return False
    below = [cell for _, *cells in _columns(table, ids) for cell in cells]
    is_alike = _pattern(ids[0]) in map(_pattern, below) or all(map(_NUMBERED_NAME.fullmatch, below))
    return not is_alike


def _starts(table: Table) -> str:
    shown = ", ".join(repr(cell[:40]) for cell in table.top[0][:4])
    return f"{table.name} starts with {shown}, which could be a row of data."


def _columns(table: Table, only: Sequence[str] = ()) -> list[list[str]]:
    """The filled cells of each column that has a name, from that name down."""
    rows = [[cell.strip() for cell in row] for row in table.top if len(row) == len(table.top[0])]
    named = (column for column in zip(*rows, strict=True) if column[0])
    return [list(filter(None, column)) for column in named if not only or column[0] in only]


def _is_like_the_rows(table: Table) -> bool:
    return bool(table.top) and all(_could_be_among(cells, first) for first, *cells in _columns(table))


def _could_be_among(cells: list[str], first: str) -> bool:
    has_letters, _, *marks = looks = _looks(first)
    return not has_letters or (looks in map(_looks, cells) if cells else not any(marks))


def _looks(text: str) -> tuple[bool, ...]:
    """Whether it has letters and digits, then the marks of a column's name."""
    marks = (r"[^\W\d_]", r"\d", _ID_WORD, _SIDE_MARK)
    return (*(bool(re.search(mark, text)) for mark in marks), plain(text) in _USUAL_NAMES)


def _pattern(text: str) -> str:
    return re.sub(r"\d+", "0", text)
