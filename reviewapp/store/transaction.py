"""Transactions on one project, and its bulk tables."""

import secrets
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa
from sqlalchemy import Connection, Executable, Result, bindparam, delete, insert, select, update

from reviewapp.domain import LinkType
from reviewapp.errors import NotFoundError
from reviewapp.store import parts
from reviewapp.store.database import Database
from reviewapp.store.models import EventRow, PartRow, ProjectRow
from reviewapp.store.settings import Settings

Cache = dict[str, tuple[Hashable, Any]]

LOCAL_ACTOR = "(command line or Python)"

_PROJECT = select(ProjectRow.__table__).where(ProjectRow.id == bindparam("project"))
_PROJECT_LOCKED = _PROJECT.with_for_update()
_STAMP_LABELS = update(ProjectRow).where(ProjectRow.id == bindparam("project"))


@dataclass(frozen=True)
class ProjectStore:
    """One project in a database, as used by one actor. Its cache holds nothing that cannot be rebuilt."""

    database: Database
    id: int
    cache: Cache = field(default_factory=dict)
    actor: str = LOCAL_ACTOR

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self.database.read() as connection:
            yield Transaction(self, connection)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Writers of one project take turns, across processes and hosts too."""
        with self.database.write(project=self.id) as connection:
            yield Transaction(self, connection, lock=True)


class Transaction:
    def __init__(self, store: ProjectStore, connection: Connection, *, lock: bool = False) -> None:
        self.store = store
        self.connection = connection
        self.project_id = store.id
        row = self.run(_PROJECT_LOCKED if lock else _PROJECT).one_or_none()
        if row is None:
            raise NotFoundError("This project has been deleted.")
        self.project = row
        self.link_type = LinkType(row.link_type)
        self.stamps: dict[str, str] = row.stamps
        self.labels_stamp: str = row.labels_stamp

    def run(self, statement: Executable, **values: Any) -> Result[*tuple[Any, ...]]:
        """Runs a prepared statement, in which `:project` is this project."""
        return self.connection.execute(statement, {"project": self.project_id, **values})

    @cached_property
    def settings(self) -> Settings:
        return self.cached("settings", ["settings"], lambda: Settings.from_plain(self.project.settings))

    def update(self, **columns: Any) -> None:
        self.connection.execute(update(ProjectRow).where(ProjectRow.id == self.project_id).values(columns))

    def audit(self, action: str, detail: str = "") -> None:
        log_event(self.connection, self.store.actor, action, detail, self.project_id)

    def version(self, *names: str) -> tuple[str | None, ...]:
        """The stamps of these names, or of "labels". Work done from a snapshot holds while they do."""
        return tuple(self.labels_stamp if each == "labels" else self.stamps.get(each) for each in names)

    def cached[T](self, name: str, inputs: list[str], build: Callable[[], T]) -> T:
        """What `build` gives, kept until one of the stamps named by `inputs` changes."""
        key, kept = self.version(*inputs), self.store.cache.get(name)
        if kept is None or kept[0] != key:
            kept = self.store.cache[name] = (key, build())
        value: T = kept[1]
        return value

    def stamp(self, name: str) -> None:
        # Random, not counted: a stamp that was rolled back must never be given out again.
        self.stamps[name] = secrets.token_hex(6)
        self.update(stamps=self.stamps)

    def stamp_labels(self) -> None:
        self.labels_stamp = secrets.token_hex(6)
        self.run(_STAMP_LABELS, labels_stamp=self.labels_stamp)

    def table(self, name: str) -> pa.Table:
        return self.cached(f"table {name}", [name], lambda: self.load(name))

    def load(self, name: str) -> pa.Table:
        """A bulk table, without keeping it in the cache."""
        table = parts.read_table(self.connection, self.project_id, name)
        if table is None:
            raise self.store.database.damaged()
        return table

    def append(self, name: str, table: pa.Table, *, compress: bool = False) -> None:
        for data in parts.split(table, compress=compress):
            parts.write_part(self.connection, data, **self._part(name))
        self.stamp(name)

    def put(self, tables: Mapping[str, pa.Table | parts.Staged]) -> None:
        """Adds or replaces bulk tables. A staged one takes no time, however large it is."""
        for name, table in tables.items():
            if isinstance(table, parts.Staged):
                parts.swap_in(self.connection, table, **self._part(name))
                self.stamp(name)
            else:
                self.drop(name)
                self.append(name, table)

    def drop(self, name: str) -> None:
        if self.stamps.pop(name, None):
            self.connection.execute(delete(PartRow).filter_by(**self._part(name)))
            self.update(stamps=self.stamps)
            for kept in (name, f"table {name}"):
                self.store.cache.pop(kept, None)

    def _part(self, name: str) -> dict[str, Any]:
        return {"project_id": self.project_id, "name": name}


def log_event(
    connection: Connection, actor: str, action: str, detail: str = "", project_id: int | None = None
) -> None:
    connection.execute(
        insert(EventRow).values(project_id=project_id, actor=actor, action=action, detail=detail)
    )
