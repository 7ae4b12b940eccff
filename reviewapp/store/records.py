"""A project's records. Hidden columns come out only through `stored_source` and `hidden_table`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import Field, Record
from reviewapp.keys.inputs import Source
from reviewapp.keys.presence import Numbers, without_keys
from reviewapp.keys.register import Register
from reviewapp.keys.sample import RecordSample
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


def is_updated(tx: Transaction) -> bool:
    return "versions" in tx.stamps


def versions(tx: Transaction) -> tuple[Numbers, Numbers]:
    """By number: a record's row in its latest file, or -1 if it is gone, and its key's first number."""
    if is_updated(tx):
        table = tx.table("versions")
        return np.asarray(table["row"], dtype=np.int64), np.asarray(table["origin"], dtype=np.int64)
    rows = np.concatenate([np.arange(info.size) for info in source_infos(tx)])
    return rows, np.arange(len(rows))


def versions_table(rows: Numbers, origins: Numbers) -> dict[str, pa.Table]:
    return {"versions": pa.table({"row": rows.astype(np.int32), "origin": origins.astype(np.int32)})}


def present(tx: Transaction) -> NDArray[np.bool_]:
    """False for a record that an update took away, or replaced with other shown values."""
    return tx.cached("present", ["versions"], lambda: versions(tx)[0] >= 0)


def in_file_order(source: Source, rows: Numbers) -> Source:
    kept = np.argsort(rows, kind="stable")[np.count_nonzero(rows < 0) :]
    return Source(source.name, source.ids.take(kept), source.fields.take(kept))


def _all_versions(tx: Transaction) -> list[Source]:
    def build() -> list[Source]:
        stored = [(stored_source(tx, index), info) for index, info in enumerate(source_infos(tx))]
        return [
            Source(source.name, source.ids, source.fields.select(info.columns)) for source, info in stored
        ]

    return tx.cached("sources", ["records"], build)


def sources(tx: Transaction) -> list[Source]:
    """The present records, as their files had them. After an update, only `register` gives their numbers."""
    if not is_updated(tx):
        return _all_versions(tx)
    rows, source = versions(tx)[0], register(tx).source
    return [in_file_order(each, rows[source == index]) for index, each in enumerate(_all_versions(tx))]


def whole_register(tx: Transaction) -> Register:
    """With the keys of records that are gone, which can repeat."""
    return tx.cached(
        "whole register",
        ["records"],
        lambda: Register.of(_all_versions(tx), tx.project.growth, record_sample(tx)),
    )


def record_sample(tx: Transaction) -> RecordSample | None:
    """None if the project holds every record."""
    return RecordSample.from_plain(tx.project.record_sample)


def sampled(tx: Transaction) -> NDArray[np.bool_]:
    """By number, gone records too: false for those that are held only as partners of sampled ones."""
    return whole_register(tx).sampled


def register(tx: Transaction) -> Register:
    return tx.cached("register", ["records"], lambda: without_keys(whole_register(tx), present(tx)))


def fields_table(tx: Transaction, fields: Sequence[Field]) -> pa.Table:
    """One row a record number and one column a field."""
    from reviewapp.similarity.fields import unify

    return register(tx).by_number(unify([source.fields for source in _all_versions(tx)], fields))


def hidden_table(tx: Transaction) -> pa.Table:
    """The columns that reviewers do not see, by record number, for a coordinator's breakdowns."""
    from reviewapp.similarity.fields import unify

    infos = source_infos(tx)
    names = dict.fromkeys(name for info in infos for name in info.hidden)
    fields = [Field(name, tuple(name if name in info.hidden else None for info in infos)) for name in names]
    fields += [field for field in tx.settings.fields if not field.shown and field.name not in names]
    tables = [stored_source(tx, index).fields for index in range(len(infos))]
    return register(tx).by_number(unify(tables, fields))


def shown_table(tx: Transaction) -> pa.Table:
    """The `fields_table` that reviewers see."""
    shown = [field for field in tx.settings.fields if field.shown]
    return tx.cached("shown", ["records", "settings"], lambda: fields_table(tx, shown))


def blank(tx: Transaction) -> NDArray[np.bool_]:
    """The records of which reviewers see nothing, such as erased ones, and those that are gone."""

    def find() -> NDArray[np.bool_]:
        is_blank = np.ones(len(register(tx)), dtype=bool)
        for column in shown_table(tx).columns:
            is_blank &= np.asarray(column.is_null())
        return is_blank | ~present(tx)

    return tx.cached("blank", ["records", "settings"], find)


def record(tx: Transaction, number: int) -> Record:
    index, row = register(tx).locate(number)
    source = _all_versions(tx)[index]
    shown = [name for field in tx.settings.fields if field.shown and (name := field.columns[index])]
    values = {name: source.fields[name][row].as_py() for name in shown}
    return Record(number, source.name, source.ids[row].as_py(), values)
