"""The audit log. Lines are only ever added, and they outlive the members and projects that they name."""

from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa
from sqlalchemy import Connection, func, select, true

from reviewapp.store.database import Database
from reviewapp.store.models import EventRow, MemberRow, ProjectRow
from reviewapp.store.transaction import log_event


@dataclass(frozen=True)
class Event:
    time: datetime
    project: str  # Empty for a line that is of the workspace alone.
    actor: str
    action: str
    detail: str


def log_for_account(
    connection: Connection, user_id: int | None, actor: str, action: str, detail: str = ""
) -> None:
    """A line in each project that the account belongs to now, or else one in the workspace's log alone."""
    projects = connection.scalars(select(MemberRow.project_id).where(MemberRow.user_id == user_id)).all()
    for project_id in [*projects] or (None,):
        log_event(connection, actor, action, detail, project_id)


@dataclass(frozen=True)
class AuditLog:
    """One project's or, without a `project_id`, the whole workspace's, as `actor` reads it."""

    database: Database
    actor: str
    project_id: int | None = None

    def page(self, *, offset: int = 0, limit: int | None = 50) -> tuple[list[Event], int]:
        """Newest first; and how many lines there are."""
        relevant = true() if self.project_id is None else EventRow.project_id == self.project_id
        with self.database.read() as connection:
            total = connection.scalar(select(func.count(EventRow.id)).where(relevant)) or 0
            query = select(EventRow.__table__).where(relevant)
            query = query.order_by(EventRow.made_at.desc(), EventRow.id.desc())
            rows = connection.execute(query.offset(min(offset, total)).limit(limit)).all()
            names = _project_names(connection)
        return [
            Event(r.made_at, names.get(r.project_id, ""), r.actor, r.action, r.detail) for r in rows
        ], total

    def export(self) -> pa.Table:
        """Oldest first. Its last line is this export."""
        with self.database.write(project=self.project_id) as connection:
            log_event(connection, self.actor, "exported", "audit log", self.project_id)
        events = reversed(self.page(limit=None)[0])
        return pa.Table.from_pylist([vars(each) | {"time": f"{each.time:%FT%T}Z"} for each in events])


def _project_names(connection: Connection) -> dict[int | None, str]:
    deleted = select(EventRow.project_id, EventRow.detail).filter_by(action="project deleted")
    # With its number, since a later project can take its name.
    names = {number: f"{name} (deleted, no. {number})" for number, name in connection.execute(deleted)}
    return names | dict(connection.execute(select(ProjectRow.id, ProjectRow.name)).all())
