"""Bulk tables as checksummed parts, and storing large ones without holding up reviewers."""

import secrets
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import pyarrow as pa
from sqlalchemy import Connection, delete, insert, select, update

from reviewapp.errors import StorageError
from reviewapp.store.database import Database
from reviewapp.store.models import PartDataRow, PartRow, now

PART_BYTES = 2 << 20  # Written in about the time that a few answers take.
# SQLite keeps no queue of writers. Another process gets its turn only if it finds the database free.
PAUSE_SECONDS = 0.004
ABANDONED_AFTER = timedelta(hours=1)
LOOSE = PartRow.project_id.is_(None)


@dataclass(frozen=True)
class Staged:
    """A table that is on disk, but in no project yet."""

    key: str
    part_ids: list[int]
    is_tail: bool = False  # It goes on from the stored table, and does not replace it.


@contextmanager
def staging(
    database: Database, tables: Mapping[str, pa.Table], stored: Mapping[str, pa.Table] | None = None
) -> Iterator[dict[str, Staged]]:
    """Writes tables ahead of the transaction that will `put` them, in a short transaction for each part.

    What that transaction leaves or replaces is deleted afterwards, with any remains of a killed import.
    Of a table that begins with its `stored` self, which must then stay as it is, only the rest is written.
    """
    heads = {name: head for name, head in (stored or {}).items() if name in tables}
    tails = {
        name: tables[name][len(head) :]
        for name, head in heads.items()
        if tables[name][: len(head)].equals(head)
    }
    tables = {**tables, **tails}
    key, left = secrets.token_hex(16), sum(table.nbytes for table in tables.values())
    spare = min(left, 8 * PART_BYTES)  # For the log: of these parts, of deleting them, and of answers.

    def stage(data: memoryview) -> int:
        nonlocal left
        database.require_room(left + spare)
        left -= len(data)
        with _short_write(database) as connection:
            return write_part(connection, data, name=key, loose_since=now())

    try:
        yield {
            name: Staged(key, [stage(data) for data in split(table)], name in tails)
            for name, table in tables.items()
        }
    finally:
        with suppress(StorageError):  # It must not hide how the import ended. The next one tries again.
            _sweep(database, key)


def split(table: pa.Table, *, compress: bool = False) -> Iterator[memoryview]:
    options = pa.ipc.IpcWriteOptions(compression="zstd" if compress else None)
    rows = max(1, len(table) * PART_BYTES // max(1, table.nbytes))
    for start in range(0, max(1, len(table)), rows):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
            writer.write_table(table.slice(start, rows))
        yield memoryview(sink.getvalue())


def write_part(connection: Connection, data: memoryview, **columns: Any) -> int:
    part_id = connection.execute(insert(PartRow).returning(PartRow.id), columns).scalar_one()
    connection.execute(insert(PartDataRow), {"part_id": part_id, "checksum": zlib.crc32(data), "data": data})
    return part_id


def read_table(connection: Connection, project_id: int, name: str) -> pa.Table | None:
    """None if it is missing or damaged."""
    query = select(PartDataRow.checksum, PartDataRow.data).join(PartRow)
    parts = connection.execute(query.filter_by(project_id=project_id, name=name).order_by(PartRow.id)).all()
    if not parts or any(zlib.crc32(data) != checksum for checksum, data in parts):
        return None
    return pa.concat_tables(pa.ipc.open_stream(data).read_all() for _, data in parts)


def swap_in(connection: Connection, staged: Staged, project_id: int, name: str) -> None:
    place = {"project_id": project_id, "name": name}
    if not staged.is_tail:
        connection.execute(
            update(PartRow).filter_by(**place).values(project_id=None, name=staged.key, loose_since=now())
        )
    take = update(PartRow).where(PartRow.id.in_(staged.part_ids)).values(**place, loose_since=None)
    if connection.execute(take).rowcount != len(staged.part_ids):
        raise StorageError("Nothing was saved: data was erased from this workspace meanwhile. Try again.")


def _sweep(database: Database, key: str) -> None:
    unwanted = LOOSE & ((PartRow.name == key) | (PartRow.loose_since < now() - ABANDONED_AFTER))
    with database.read() as connection:
        part_ids = connection.scalars(select(PartRow.id).where(unwanted)).all()
    for part_id in part_ids:
        with _short_write(database) as connection:
            connection.execute(delete(PartRow).where(unwanted, PartRow.id == part_id))


@contextmanager
def _short_write(database: Database) -> Iterator[Connection]:
    with database.write() as connection:
        yield connection
    time.sleep(PAUSE_SECONDS)
