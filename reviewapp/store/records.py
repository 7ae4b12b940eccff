"""A project's records. Hidden columns are stored, but only `stored_source` gives them out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import Field, Record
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
    return tx.cached("register", ["records"], lambda: Register.of(sources(tx), tx.project.growth))


def append_records(tx: Transaction, index: int, new: Source) -> None:
    """They get the next numbers. They need new ids and the source's columns, and `tx` must end after this."""
    [(name, table)] = source_table(index, new).items()
    tx.append(name, table.cast(tx.table(name).schema))
    infos = [dict(info) for info in tx.project.sources]
    infos[index]["size"] += len(table)
    tx.update(sources=infos, growth=[*tx.project.growth, [index, len(table)]])
    tx.stamp("records")


def fields_table(tx: Transaction, fields: Sequence[Field]) -> pa.Table:
    """One row a record number and one column a field."""
    from reviewapp.similarity.fields import unify

    return register(tx).by_number(unify([source.fields for source in sources(tx)], fields))


def shown_table(tx: Transaction) -> pa.Table:
    """The `fields_table` that reviewers see."""
    shown = [field for field in tx.settings.fields if field.shown]
    return tx.cached("shown", ["records", "settings"], lambda: fields_table(tx, shown))


def blank(tx: Transaction) -> NDArray[np.bool_]:
    """The records of which reviewers see nothing, such as erased ones."""

    def find() -> NDArray[np.bool_]:
        is_blank = np.ones(len(register(tx)), dtype=bool)
        for column in shown_table(tx).columns:
            is_blank &= np.asarray(column.is_null())
        return is_blank

    return tx.cached("blank", ["records", "settings"], find)


def record(tx: Transaction, number: int) -> Record:
    index, row = register(tx).locate(number)
    source = sources(tx)[index]
    shown = [name for field in tx.settings.fields if field.shown and (name := field.columns[index])]
    values = {name: source.fields[name][row].as_py() for name in shown}
    return Record(number, source.name, source.ids[row].as_py(), values)
