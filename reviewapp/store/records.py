"""A project's records. Hidden columns are stored, but only `stored_source` gives them out."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import Record
from reviewapp.errors import NotFoundError
from reviewapp.keys.inputs import Source
from reviewapp.keys.register import Register
from reviewapp.store.transaction import Transaction


@dataclass(frozen=True)
class SourceInfo:
    name: str
    size: int
    columns: list[str]  # Without the hidden ones.
    hidden: list[str]


def describe(source: Source, hide: set[str]) -> dict[str, Any]:
    names = source.fields.column_names
    hidden = [name for name in names if name in hide]
    return asdict(SourceInfo(source.name, len(source.ids), [n for n in names if n not in hide], hidden))


def source_infos(tx: Transaction) -> list[SourceInfo]:
    return [SourceInfo(**plain) for plain in tx.project.sources]


def source_table(index: int, source: Source) -> dict[str, pa.Table]:
    # The ids come first, under a name that no column can have.
    columns = [source.ids, *source.fields.columns]
    return {f"source/{index}": pa.table(columns, names=["", *source.fields.column_names])}


def stored_source(tx: Transaction, index: int) -> Source:
    table = tx.table(f"source/{index}")
    return Source(tx.project.sources[index]["name"], table.column(0), table.remove_column(0))


def sources(tx: Transaction) -> list[Source]:
    def build() -> list[Source]:
        stored = [(stored_source(tx, index), info) for index, info in enumerate(source_infos(tx))]
        return [
            Source(source.name, source.ids, source.fields.select(info.columns)) for source, info in stored
        ]

    return tx.cached("sources", ["records"], build)


def register(tx: Transaction) -> Register:
    return tx.cached("register", [], lambda: Register.of(sources(tx)))


def shown_table(tx: Transaction) -> pa.Table:
    """One row a record and one column a field, as reviewers see them."""
    from reviewapp.similarity.fields import unify

    def build() -> pa.Table:
        shown = [field for field in tx.settings.fields if field.shown]
        return unify([source.fields for source in sources(tx)], shown)

    return tx.cached("shown", ["records", "settings"], build)


def blank(tx: Transaction) -> NDArray[np.bool_]:
    """The records of which reviewers see nothing, such as erased ones."""

    def find() -> NDArray[np.bool_]:
        is_blank = np.ones(len(register(tx)), dtype=bool)
        for column in shown_table(tx).columns:
            is_blank &= np.asarray(column.is_null())
        return is_blank

    return tx.cached("blank", ["records", "settings"], find)


def locate_record(tx: Transaction, number: int) -> tuple[int, int]:
    """A record's source and its row there."""
    row = number
    for index, source in enumerate(tx.project.sources):
        if 0 <= row < source["size"]:
            return index, row
        row -= source["size"]
    raise NotFoundError(f"This project has no record number {number}.")


def record(tx: Transaction, number: int) -> Record:
    index, row = locate_record(tx, number)
    source = sources(tx)[index]
    shown = [name for field in tx.settings.fields if field.shown and (name := field.columns[index])]
    values = {name: source.fields[name][row].as_py() for name in shown}
    return Record(number, source.name, source.ids[row].as_py(), values)
