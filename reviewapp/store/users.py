"""Reviewers by name. A name needs no password until its owner signs in."""

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.dialects import postgresql, sqlite

from reviewapp.errors import InputError
from reviewapp.store.models import UserRow
from reviewapp.store.transaction import LOCAL_ACTOR

NAME_LIMIT = 100

_BY_NAME = select(UserRow.id).where(UserRow.name == bindparam("name"))


def checked_name(name: str, what: str) -> str:
    name = name.strip()
    if not name or len(name) > NAME_LIMIT or not name.isprintable():
        raise InputError(f"A {what}'s name must be 1 to {NAME_LIMIT} printable characters.")
    if name == LOCAL_ACTOR:
        raise InputError(f"The name {name!r} is reserved. Choose another.")
    return name


def find_user(connection: Connection, name: str) -> int | None:
    return connection.scalar(_BY_NAME, {"name": name.strip()}) if name.isprintable() else None


def as_registered(connection: Connection, name: str) -> str:
    """The name of the one user whom it fits but for letter case; otherwise the name as given."""
    name = name.strip()
    alike = [
        known for known in connection.scalars(select(UserRow.name)) if known.casefold() == name.casefold()
    ]
    return alike[0] if len(alike) == 1 else name


def ensure_user(connection: Connection, name: str) -> int:
    if found := find_user(connection, name):
        return found
    # On PostgreSQL, a writer of another project may be adding the same name.
    insert = (sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert)(UserRow)
    connection.execute(insert.values(name=checked_name(name, "user")).on_conflict_do_nothing())
    return ensure_user(connection, name)
