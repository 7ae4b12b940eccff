"""A project's records. Only `record` and `shown_table` are fit for a reviewer's eyes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import MASK, Field, Record, Visibility
from reviewapp.keys.aliases import alias
from reviewapp.keys.erased import ERASED_ID, ErasedKeys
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
    erased_rows: Sequence[int] = ()  # Of its latest file. They do not count in `size`.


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
    """False for a record that is erased, or that an update took away or replaced with other shown values."""
    return tx.cached("present", ["versions"], lambda: versions(tx)[0] >= 0)


def erased(tx: Transaction) -> NDArray[np.bool_]:
    def find() -> NDArray[np.bool_]:
        numbers = tx.table("erased")["number"] if "erased" in tx.stamps else []
        return np.isin(np.arange(len(present(tx))), numbers)

    return tx.cached("erased", ["versions"], find)


def erased_keys(tx: Transaction) -> ErasedKeys:
    digests = tx.table("erased keys")["digest"].to_pylist() if "erased keys" in tx.stamps else ()
    return ErasedKeys(tx.project.seed, frozenset(digests))


def in_file_order(source: Source, rows: Numbers, erased_rows: Sequence[int]) -> Source:
    """A blank keeps each erased record's place, since some tools know a record by its row."""
    rows = np.append(rows, np.array(erased_rows, dtype=np.int64))
    order = np.argsort(rows, kind="stable")[np.count_nonzero(rows < 0) :]
    kept = pa.array(order, mask=order >= len(source.ids))
    return Source(source.name, source.ids.take(kept).fill_null(ERASED_ID), source.fields.take(kept))


def _all_versions(tx: Transaction) -> list[Source]:
    def build() -> list[Source]:
        stored = [(stored_source(tx, index), info) for index, info in enumerate(source_infos(tx))]
        return [
            Source(source.name, source.ids, source.fields.select(info.columns)) for source, info in stored
        ]

    return tx.cached("sources", ["records"], build)


def sources(tx: Transaction, *, with_gaps: bool = True) -> list[Source]:
    """The present records, as their files had them. After an update, only `register` gives their numbers."""
    if not is_updated(tx):
        return _all_versions(tx)
    rows, source = versions(tx)[0], register(tx).source
    return [
        in_file_order(each, rows[source == index], info.erased_rows if with_gaps else ())
        for index, (each, info) in enumerate(zip(_all_versions(tx), source_infos(tx), strict=True))
    ]


def whole_register(tx: Transaction) -> Register:
    """With the keys of records that are gone, which can repeat."""
    return tx.cached(
        "whole register",
        ["records"],
        lambda: Register.of(_all_versions(tx), tx.project.growth, record_sample(tx), erased_keys(tx)),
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

    tables = [stored_source(tx, index).fields for index in range(len(tx.project.sources))]
    return register(tx).by_number(unify(tables, fields))


def hidden_table(tx: Transaction) -> pa.Table:
    """The columns that reviewers do not see, by record number, for a coordinator's breakdowns."""
    infos = source_infos(tx)
    names = dict.fromkeys(name for info in infos for name in info.hidden)
    fields = [Field(name, tuple(name if name in info.hidden else None for info in infos)) for name in names]
    unseen = (field for field in tx.settings.fields if field.visibility is not Visibility.SHOWN)
    return fields_table(tx, [*fields, *(field for field in unseen if field.name not in names)])


def judged_table(tx: Transaction) -> pa.Table:
    """The `fields_table` that reviewers judge by, with the masked values as they are."""
    shown = [field for field in tx.settings.fields if field.shown]
    return tx.cached("judged", ["records", "settings"], lambda: fields_table(tx, shown))


def shown_table(tx: Transaction) -> pa.Table:
    """The `fields_table` that reviewers can read, and so search."""
    return judged_table(tx).drop_columns(tx.settings.masked)


def blank(tx: Transaction) -> NDArray[np.bool_]:
    """The records of which reviewers see nothing, such as erased ones, and those that are gone."""

    def find() -> NDArray[np.bool_]:
        is_blank = np.ones(len(register(tx)), dtype=bool)
        for column in judged_table(tx).columns:
            is_blank &= np.asarray(column.is_null())
        return is_blank | ~present(tx)

    return tx.cached("blank", ["records", "settings"], find)


def shown_id(tx: Transaction, number: int) -> str:
    if tx.settings.show_ids or erased(tx)[number]:
        return whole_register(tx).key(number).id
    return alias(number, tx.project.seed)


def record(tx: Transaction, number: int, *, revealed: bool = False) -> Record:
    index, row = register(tx).locate(number)
    source, values = _all_versions(tx)[index], {}
    for field in tx.settings.fields:
        if field.shown and (name := field.columns[index]):
            value = source.fields[name][row].as_py()
            if value and field.visibility is Visibility.MASKED and not revealed:
                value = MASK if isinstance(value, str) else [MASK]
            values[name] = value
    return Record(number, source.name, shown_id(tx, number), values)


def place_of(tx: Transaction, number: int) -> str:
    """Names a record for the log, since its id may be personal."""
    index, row = register(tx).locate(number)
    return f"row {row + 1} of {register(tx).names[index]}"
