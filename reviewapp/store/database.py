"""The connection to a workspace's database, and its transactions."""

import os
import shutil
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, StaticPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError

from reviewapp.errors import InputError, StorageError

LOCK_WAIT_SECONDS = 20
OLDEST_SQLITE = (3, 35)  # The first with RETURNING.

_REMEDIES = {
    "SQLITE_FULL": "The disk is full. Free some space, then try again.",
    "SQLITE_IOERR": "The disk could not be read or written, and may be full. Check it, then try again.",
    "SQLITE_READONLY": "It is read-only. Make the file and its folder writable, then try again.",
    "SQLITE_CANTOPEN": "It cannot be opened. Check that you may write to the file and its folder.",
    "SQLITE_BUSY": "Another program has it locked. Try again once that has ended.",
    "SQLITE_CORRUPT": "It is damaged. Keep the file, and restore the latest backup.",
    "SQLITE_NOTADB": "It is damaged, or not a database. Keep the file, and restore the latest backup.",
}


class DatabaseError(StorageError):
    """Its message names the database's file, or its user and host. `for_visitors` names neither."""

    for_visitors: str


class Database:
    def __init__(self, engine: Engine, path: Path | None = None) -> None:
        self.engine = engine
        self.path = path
        self.is_sqlite = engine.dialect.name == "sqlite"
        self._turns: dict[int | None, threading.Lock] = {}
        if self.is_sqlite:
            if sqlite3.sqlite_version_info < OLDEST_SQLITE:
                raise StorageError(
                    f"This Python has SQLite {sqlite3.sqlite_version}, and reviewapp needs 3.35 or later. "
                    "Install a newer Python, or use PostgreSQL."
                )
            event.listen(engine, "connect", _configure_sqlite)

    @classmethod
    def in_file(cls, path: Path) -> Self:
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": LOCK_WAIT_SECONDS},
            hide_parameters=True,
            pool_size=16,
            max_overflow=-1,
        )
        return cls(engine, path)

    @classmethod
    def on_server(cls, url: str) -> Self:
        try:
            parsed = make_url(url)
        except ArgumentError, ValueError:
            parsed = None
        if parsed is None or parsed.get_backend_name() not in ("postgresql", "postgres"):
            raise InputError("The database URL must look like postgresql://USER:PASSWORD@HOST/DATABASE.")
        try:
            engine = create_engine(
                parsed.set(drivername="postgresql+psycopg"),
                connect_args={"client_encoding": "utf8"},
                hide_parameters=True,
                pool_pre_ping=True,
                pool_size=10,
            )
        except ImportError:
            raise InputError('PostgreSQL needs its driver: run pip install ".[postgresql]".') from None
        return cls(engine)

    @classmethod
    def in_memory(cls) -> Self:
        return cls(
            create_engine("sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False})
        )

    @property
    def location(self) -> str:
        return str(self.path) if self.path else self.engine.url.set(query={}).render_as_string()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One unchanging view of the database. It holds up no writer."""
        with self._explaining_failures(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, *, project: int | None = None, exclusive: bool = False) -> Iterator[Connection]:
        """All or nothing, and on disk once the block ends. Keep slow work outside it.

        SQLite has one writer at a time. On PostgreSQL only those of one `project` take turns, and so do
        `exclusive` ones. None waits for longer than `LOCK_WAIT_SECONDS`, however many are ahead of it.
        """
        with self._turn(project) as seconds, self._explaining_failures(), self.engine.begin() as connection:
            if self.is_sqlite:
                _begin_writing(connection.connection.driver_connection, seconds)
            else:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = {max(1, round(1000 * seconds))}")
                if exclusive:
                    connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('reviewapp'))")
            yield connection

    def back_up(self, target: Path) -> None:
        """Copies a SQLite database as it is at one moment, while others go on writing."""
        partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
        try:
            with self._explaining_failures(), self.engine.connect() as connection:
                partial.touch(mode=0o600)
                source: Any = connection.connection.driver_connection
                with closing(sqlite3.connect(partial)) as copy:
                    source.backup(copy)
                    if copy.execute("PRAGMA quick_check").fetchone() != ("ok",):
                        raise self.damaged()
            partial.replace(target)
        except OSError as error:
            raise StorageError(f"Cannot write {target}: {error.strerror}.") from error
        finally:
            with suppress(OSError):
                partial.unlink()

    @contextmanager
    def unwrapped(self, patience: float) -> Iterator[Connection]:
        """A connection in no transaction, as VACUUM needs. It waits `patience` seconds for each lock."""
        turn = self._turn(None) if self.is_sqlite else nullcontext()
        setting, usual = (
            ("PRAGMA busy_timeout", LOCK_WAIT_SECONDS * 1000)
            if self.is_sqlite
            else ("SET lock_timeout", "DEFAULT")
        )
        with turn, self._explaining_failures(), self.engine.connect() as connection:
            if not self.is_sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql(f"{setting} = {max(1, round(1000 * patience))}")
            try:
                yield connection
            finally:
                connection.exec_driver_sql(f"{setting} = {usual}")

    def require_room(self, size: int) -> None:
        """Refuses to grow by `size` bytes unless there is room. On a full disk SQLite cannot even delete."""
        if not self.path:
            return
        room = shutil.disk_usage(self.path.parent).free
        if sys.platform != "win32":
            import resource

            if (limit := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) != resource.RLIM_INFINITY:
                room = min(room, limit - self.path.stat().st_size)
        with self.read() as connection:
            unused = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
            if room + connection.exec_driver_sql(unused).scalar_one() < size:
                raise self._failure("SQLITE_FULL")

    def damaged(self) -> StorageError:
        return self._failure("SQLITE_CORRUPT")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _turn(self, project: int | None) -> Iterator[float]:
        """This process's writers queue here, holding no connection. Gives the seconds left to wait."""
        lock = self._turns.setdefault(None if self.is_sqlite else project, threading.Lock())
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        if not lock.acquire(timeout=LOCK_WAIT_SECONDS):
            raise self._failure("SQLITE_BUSY")
        try:
            yield deadline - time.monotonic()
        finally:
            lock.release()

    def _failure(self, code: str, drivers_words: str = "") -> StorageError:
        told = "Nothing was saved to, or read from, {}. {}"
        error = DatabaseError(told.format(self.location, _REMEDIES.get(code, drivers_words)))
        error.for_visitors = told.format("the database", _REMEDIES.get(code, "The server's log says why."))
        return error

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except (DBAPIError, sqlite3.DatabaseError) as error:
            cause = getattr(error, "orig", error)
            code = "_".join(getattr(cause, "sqlite_errorname", "").split("_")[:2])
            if getattr(cause, "sqlstate", None) == "55P03":  # PostgreSQL's lock timeout.
                code = "SQLITE_BUSY"
            raise self._failure(code, str(cause).partition("\n")[0]) from error


def _begin_writing(connection: Any, seconds: float) -> None:
    """SQLite's own waiting tries only ten times a second, and so misses the gaps in another's writes."""
    deadline = time.monotonic() + seconds
    connection.execute("PRAGMA busy_timeout=1")
    try:
        while not connection.in_transaction:
            try:
                connection.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
    finally:
        connection.execute(f"PRAGMA busy_timeout={LOCK_WAIT_SECONDS * 1000:.0f}")


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # The driver begins no transaction before a SELECT or DDL, so `read` and `write` begin their own.
    connection.isolation_level = None
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
