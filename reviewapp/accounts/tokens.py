"""Sessions, links and API tokens. The database holds only their digests, so a copy of it lets nobody in."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from sqlalchemy import Connection, bindparam, delete, insert, select

from reviewapp.domain import Role
from reviewapp.store.models import MemberRow, ProjectRow, TokenRow, UserRow, now


class Purpose(StrEnum):
    SESSION = "session"
    API = "api"
    INVITATION = "invitation"  # Sets a password or connects an identity, once.
    LINK = "demo"  # Signs in from the demo or a notebook.


LIFETIMES = {
    Purpose.SESSION: timedelta(hours=12),
    Purpose.INVITATION: timedelta(days=7),
    Purpose.LINK: timedelta(hours=12),
}

# One query for the user and their projects, since every request asks.
_HOLDER = (
    select(UserRow.id, UserRow.name, UserRow.owner, TokenRow.expires_at)
    .add_columns(ProjectRow.name.label("project"), MemberRow.project_id, MemberRow.role)
    .join_from(TokenRow, UserRow)
    .outerjoin(MemberRow, MemberRow.user_id == UserRow.id)
    .outerjoin(ProjectRow, ProjectRow.id == MemberRow.project_id)
    .where(TokenRow.digest == bindparam("digest"), TokenRow.purpose == bindparam("purpose"), UserRow.active)
)


@dataclass(frozen=True)
class Membership:
    project_id: int
    project: str
    role: Role


@dataclass(frozen=True)
class User:
    id: int
    name: str
    owner: bool
    memberships: dict[str, Membership]  # By project name.


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def issue(connection: Connection, user_id: int, purpose: Purpose) -> str:
    """A new invitation replaces the user's last one."""
    connection.execute(delete(TokenRow).where(TokenRow.expires_at < now()))
    if purpose is Purpose.INVITATION:
        revoke(connection, user_id, purpose)
    token = secrets.token_hex(24)
    expires_at = now() + LIFETIMES[purpose] if purpose in LIFETIMES else None
    connection.execute(
        insert(TokenRow).values(user_id=user_id, purpose=purpose, digest=digest(token), expires_at=expires_at)
    )
    return token


def holder(connection: Connection, token: str, purpose: Purpose) -> User | None:
    rows = connection.execute(_HOLDER, {"digest": digest(token), "purpose": purpose}).all()
    if not rows or (rows[0].expires_at and rows[0].expires_at < now()):
        return None
    memberships = {
        row.project: Membership(row.project_id, row.project, Role(row.role)) for row in rows if row.role
    }
    return User(rows[0].id, rows[0].name, rows[0].owner, memberships)


def end(connection: Connection, token: str) -> None:
    connection.execute(delete(TokenRow).filter_by(digest=digest(token)))


def revoke(connection: Connection, user_id: int, *purposes: Purpose) -> None:
    connection.execute(delete(TokenRow).where(TokenRow.user_id == user_id, TokenRow.purpose.in_(purposes)))
