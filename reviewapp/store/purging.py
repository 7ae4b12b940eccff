"""Taking what was deleted out of the files. It is owed from the deletion's transaction until it succeeds."""

import json
import secrets
import time
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection, delete, insert, select, text

from reviewapp.errors import StorageError
from reviewapp.store.database import Database
from reviewapp.store.models import ServerValueRow

# Those that can quote a record. A project's guidelines can.
TABLES = ("part_data", "uploads", "jobs", "judgements", "tasks", "matchers", "projects")
PATIENCE_SECONDS = 10  # With readers. On SQLite, writers wait meanwhile.

_OWED = select(ServerValueRow.name, ServerValueRow.value).where(ServerValueRow.name.startswith("unpurged/"))
# VACUUM keeps each row that one of these could still see. Its own snapshot counts the whole server's writers.
_HELD_BACK = text("""
    WITH horizons AS (
        SELECT backend_xmin AS oldest FROM pg_stat_activity
        WHERE datname = current_database() OR datid IS NULL
        UNION ALL SELECT xmin FROM pg_replication_slots)
    SELECT EXISTS (SELECT FROM horizons WHERE age(oldest) >= age(CAST(CAST(:marker AS text) AS xid)))""")


class UnfinishedError(StorageError):
    """The data is deleted, but its remains are still in the files."""


def owe_purge(connection: Connection, files: Sequence[Path] = ()) -> None:
    """`files`, of the workspace's folder, go with it."""
    names = json.dumps([file.name for file in files])
    connection.execute(insert(ServerValueRow).values(name=f"unpurged/{secrets.token_hex(8)}", value=names))


def purge(database: Database, *, wait: bool = True) -> None:
    """Does what is owed, if anything. Without `wait`, it gives way to other programs almost at once."""
    with database.read() as connection:
        owed = dict(connection.execute(_OWED).all())
    if not owed:
        return
    patience = PATIENCE_SECONDS if wait else PATIENCE_SECONDS / 10
    try:
        obstacle = _remove(database, [name for names in owed.values() for name in json.loads(names)])
        with database.unwrapped(patience) as connection:
            rewrite = _rewrite_sqlite if database.is_sqlite else _rewrite_postgresql
            obstacle = rewrite(connection, patience) or obstacle
        if not obstacle:
            with database.write() as connection:
                connection.execute(delete(ServerValueRow).where(ServerValueRow.name.in_(owed)))
            return
    except StorageError as error:
        obstacle = str(error).partition(". ")[2]
    raise UnfinishedError(
        "Erasing is not finished. The data is out of every page and export, but remains of it are still in "
        f"the files of {database.location}. {obstacle} A running server finishes it as soon as it can, and "
        "so does the next command."
    )


def _remove(database: Database, names: list[str]) -> str | None:
    for name in names if database.path else ():
        try:
            Path(database.location).with_name(name).unlink(missing_ok=True)
        except OSError as error:
            return f"{name} cannot be deleted: {error.strerror}."
    return None


def _rewrite_sqlite(connection: Connection, patience: float) -> str | None:
    # `secure_delete` misses the copies left in a page when rows move to another, so VACUUM is needed.
    # It can take a while, and is not begun for a reader that will not let go.
    for statement in ("PRAGMA wal_checkpoint(TRUNCATE)", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
        result = connection.exec_driver_sql(statement)
        if result.returns_rows and result.scalar():
            return "Another program is reading them, and must let go."
    return None


def _rewrite_postgresql(connection: Connection, patience: float) -> str | None:
    marker, deadline = connection.scalar(text("SELECT txid_current()")), time.monotonic() + patience
    while connection.scalar(_HELD_BACK, {"marker": marker % 2**32}):
        if time.monotonic() > deadline:
            return "An older transaction, or a replica, can still see it, and must end or catch up."
        time.sleep(0.05)
    file = text("SELECT pg_relation_filenode(CAST(:table AS regclass))")
    for table in TABLES:
        before = connection.scalar(file, {"table": table})
        connection.exec_driver_sql(f"VACUUM FULL {table}")
        if connection.scalar(file, {"table": table}) == before:  # It only warns of a table that it skips.
            return f"This role may not rewrite the table {table}. Run any command as the role that owns it."
    return None
