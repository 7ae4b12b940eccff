"""Copying rows from one database to another."""

from sqlalchemy import ColumnElement, Connection, func, insert, select

from reviewapp.errors import InputError
from reviewapp.store.database import Database
from reviewapp.store.models import Base, PartDataRow, PartRow, ProjectRow, UserRow


def copy_workspace(source: Database, target: Database) -> None:
    """Everything, as it is at one moment, into a database that has the schema and nothing else."""
    with source.read() as reading, target.write(exclusive=True) as writing:
        if any(writing.scalar(select(func.count(row.id))) for row in (ProjectRow, UserRow)):
            raise InputError(f"{target.location} already holds a workspace. Copy into an empty database.")
        for table in Base.metadata.sorted_tables:
            _copy_rows(reading, writing, table.name)
            if not target.is_sqlite and "id" in table.c:
                sequence = func.pg_get_serial_sequence(table.name, "id")
                writing.execute(select(func.setval(sequence, func.max(table.c.id))))


def copy_project(reading: Connection, project_id: int) -> Database:
    """One project and the users' names, in memory."""
    target = Database.in_memory()
    with target.write() as writing:
        Base.metadata.create_all(writing, checkfirst=False)
        _copy_rows(reading, writing, "users")
        _copy_rows(reading, writing, "projects", ProjectRow.id == project_id)
        for table in Base.metadata.sorted_tables:
            if "project_id" in table.c and table.name not in ("uploads", "jobs"):
                _copy_rows(reading, writing, table.name, table.c.project_id == project_id)
        its_parts = select(PartRow.id).filter_by(project_id=project_id)
        _copy_rows(reading, writing, "part_data", PartDataRow.part_id.in_(its_parts))
    return target


def _copy_rows(reading: Connection, writing: Connection, name: str, *only: ColumnElement[bool]) -> None:
    table = Base.metadata.tables[name]
    at_once = 1 if "data" in table.c else 5000
    rows = reading.execute(select(table).where(*only).execution_options(yield_per=at_once))
    for batch in rows.mappings().partitions():
        writing.execute(insert(table), [dict(row) for row in batch])
