"""One project's members, and its audit log."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select, update

from reviewapp.accounts import tokens
from reviewapp.accounts.accounts import NOTEBOOK, reset, set_role
from reviewapp.accounts.tokens import Purpose
from reviewapp.domain import Role
from reviewapp.errors import InputError, NotAllowedError, NotFoundError
from reviewapp.store.models import EventRow, MemberRow, UserRow
from reviewapp.store.transaction import LOCAL_ACTOR, ProjectStore, Transaction
from reviewapp.store.users import as_registered, ensure_user, find_user


@dataclass(frozen=True)
class Member:
    name: str
    role: Role
    active: bool
    joined: bool  # Has set a password.


@dataclass(frozen=True)
class Event:
    made_at: datetime
    actor: str
    action: str
    detail: str


class Team:
    """Acts as its store's actor, who cannot take over an account that reaches a project they do not run."""

    def __init__(self, store: ProjectStore) -> None:
        self._store = store

    def members(self) -> list[Member]:
        with self._store.read() as tx:
            query = select(UserRow.name, MemberRow.role, UserRow.active, UserRow.password_hash.is_not(None))
            rows = tx.connection.execute(query.join(MemberRow).filter_by(project_id=tx.project_id))
            return [Member(name, Role(role), active, joined) for name, role, active, joined in sorted(rows)]

    def invite(self, name: str, role: str = Role.REVIEWER, *, existing: bool = True) -> str | None:
        """Adds a member, or changes their role. Returns an invitation's token, if they need one.

        Without `existing`, a name that belongs to someone outside the project is refused, since the
        coordinator may mean another person.
        """
        with self._store.write() as tx:
            if (known := as_registered(tx.connection, name)) != name.strip():
                raise InputError(f"Someone is called {known!r}. Write it so, or choose another name.")
            user_id = ensure_user(tx.connection, name)
            theirs = _roles(tx, user_id)
            account = select(UserRow.active, UserRow.password_hash.is_not(None)).filter_by(id=user_id)
            active, joined = tx.connection.execute(account).one()
            if not active and tx.project_id in theirs:
                raise InputError(f"{name}'s account is deactivated. Reset it first.")
            if not existing and (theirs or joined or not active) and tx.project_id not in theirs:
                raise InputError(
                    f"Someone already has the name {name!r}. Choose another, or confirm that you mean them."
                )
            may_manage = _may_manage(tx, user_id)
            if not active and not may_manage:
                raise InputError(
                    f"{name}'s account is deactivated. A coordinator of their project can reset it."
                )
            if not joined and not may_manage and tx.project_id not in theirs:
                # Whoever made that invitation could use it themselves, and so reach this project.
                raise InputError(
                    f"{name} has yet to accept an invitation to another project. Add them after that."
                )
            _set_role(tx, user_id, Role(role))
            tx.audit("member added", f"{name} as {role}")
            if not active and may_manage:
                tx.audit("account reset", name)
                return reset(tx.connection, user_id)
            if joined or not may_manage:
                return None
            return tokens.issue(tx.connection, user_id, Purpose.INVITATION)

    def sign_in_link(self, name: str | None) -> str:
        """For Python, whose user has the database anyway. A name that is new here joins as a reviewer."""
        with self._store.write() as tx:
            user_id = ensure_user(tx.connection, as_registered(tx.connection, name) if name else NOTEBOOK)
            if not tx.connection.scalar(select(UserRow.active).filter_by(id=user_id)):
                raise InputError(
                    f"{name or NOTEBOOK} is deactivated. `reviewapp user reset` restores the account."
                )
            if tx.project_id not in _roles(tx, user_id):
                role = Role.REVIEWER if name else Role.COORDINATOR
                _set_role(tx, user_id, role)
                tx.audit("member added", f"{name or NOTEBOOK} as {role}")
                # Whoever invited them to another project could use that link, and so reach this one.
                tokens.revoke(tx.connection, user_id, Purpose.INVITATION)
            return tokens.issue(tx.connection, user_id, Purpose.LINK)

    def remove(self, name: str) -> None:
        """Their judgements stay."""
        with self._store.write() as tx:
            _set_role(tx, _member(tx, name), None)
            tx.audit("member removed", name)

    def reset(self, name: str) -> str:
        """Signs them out everywhere, reactivates them, and returns the token of a link to set a password."""
        with self._store.write() as tx:
            tx.audit("account reset", name)
            return reset(tx.connection, _managed(tx, name))

    def deactivate(self, name: str) -> None:
        with self._store.write() as tx:
            user_id = _managed(tx, name)
            tx.connection.execute(update(UserRow).filter_by(id=user_id).values(active=False))
            tokens.revoke(tx.connection, user_id, *Purpose)
            tx.audit("account deactivated", name)

    def log(self, *, offset: int = 0, limit: int = 50) -> tuple[list[Event], int]:
        """The project's events and its members' sign-ins, newest first; and how many there are."""
        with self._store.read() as tx:
            members = select(UserRow.name).join(MemberRow).filter_by(project_id=tx.project_id)
            own = EventRow.project_id.is_(None) & (EventRow.actor.in_(members) | EventRow.detail.in_(members))
            relevant = (EventRow.project_id == tx.project_id) | own
            total = tx.connection.scalar(select(func.count()).where(relevant)) or 0
            query = select(EventRow.made_at, EventRow.actor, EventRow.action, EventRow.detail).where(relevant)
            rows = tx.connection.execute(
                query.order_by(EventRow.id.desc()).offset(min(offset, total)).limit(limit)
            )
            return [Event(*row) for row in rows], total


def _roles(tx: Transaction, user_id: int | None) -> dict[int, str]:
    query = select(MemberRow.project_id, MemberRow.role).filter_by(user_id=user_id)
    return dict(tx.connection.execute(query).all())


def _may_manage(tx: Transaction, user_id: int) -> bool:
    if tx.store.actor == LOCAL_ACTOR:
        return True
    mine = _roles(tx, find_user(tx.connection, tx.store.actor))
    beyond = any(mine.get(project) != Role.COORDINATOR for project in _roles(tx, user_id))
    return not beyond and not tx.connection.scalar(select(UserRow.owner).filter_by(id=user_id))


def _member(tx: Transaction, name: str) -> int:
    user_id = find_user(tx.connection, name)
    if user_id is None or tx.project_id not in _roles(tx, user_id):
        raise NotFoundError(f"{name} is not a member of this project.")
    return user_id


def _managed(tx: Transaction, name: str) -> int:
    user_id = _member(tx, name)
    if name.strip() == tx.store.actor:
        raise NotAllowedError("You cannot reset or deactivate your own account.")
    if not _may_manage(tx, user_id):
        raise NotAllowedError(
            f"{name}'s account reaches beyond the projects that you run. Remove them from this project, "
            "or ask whoever runs the server to use `reviewapp user reset`."
        )
    return user_id


def _set_role(tx: Transaction, user_id: int, role: Role | None) -> None:
    coordinators = select(MemberRow.user_id).filter_by(project_id=tx.project_id, role=Role.COORDINATOR)
    if role != Role.COORDINATOR and tx.connection.scalars(coordinators).all() == [user_id]:
        raise InputError("A project needs a coordinator. Add another one first.")
    set_role(tx.connection, tx.project_id, user_id, role)
