"""One project's members."""

from dataclasses import dataclass

from sqlalchemy import exists, select

from reviewapp.accounts import tokens
from reviewapp.accounts.accounts import JOINED, NOTEBOOK, deactivate, require_active, reset, set_role
from reviewapp.accounts.log import AuditLog
from reviewapp.accounts.tokens import Purpose
from reviewapp.domain import Role
from reviewapp.errors import InputError, NotAllowedError, NotFoundError, Remedy
from reviewapp.store.models import EventRow, MemberRow, UserRow
from reviewapp.store.transaction import LOCAL_ACTOR, ProjectStore, Transaction
from reviewapp.store.users import as_registered, ensure_user, find_user


@dataclass(frozen=True)
class Member:
    name: str
    role: Role
    active: bool
    joined: bool  # Has accepted an invitation.


class Team:
    """Acts as its store's actor, who cannot take over an account that reaches a project they do not run."""

    def __init__(self, store: ProjectStore) -> None:
        self._store = store

    def members(self) -> list[Member]:
        with self._store.read() as tx:
            query = select(UserRow.name, MemberRow.role, UserRow.active, JOINED)
            rows = tx.connection.execute(query.join(MemberRow).filter_by(project_id=tx.project_id))
            return [Member(name, Role(role), active, joined) for name, role, active, joined in sorted(rows)]

    def invite(self, name: str, role: str = Role.REVIEWER, *, existing: bool | None = None) -> str | None:
        """Adds a member, or changes their role. Returns an invitation's token, if they need one.

        A name brings its account and history, and the caller may mean another person. `existing` says that
        they do not. If it is False, any known name from outside the project is refused; by default, the name
        of someone who has been removed from a project.
        """
        name = name.strip()
        with self._store.write() as tx:
            if (known := as_registered(tx.connection, name)) != name:
                raise InputError(f"Someone is called {known!r}. Write it so, or choose another name.")
            in_doubt = (
                _was_removed(tx, name)
                if existing is None
                else not existing and find_user(tx.connection, name)
            )
            user_id = ensure_user(tx.connection, name)
            theirs = _roles(tx, user_id)
            active, joined = tx.connection.execute(select(UserRow.active, JOINED).filter_by(id=user_id)).one()
            if not active and tx.project_id in theirs:
                raise InputError(f"{name}'s account is deactivated. Reset it first.")
            if in_doubt and tx.project_id not in theirs:
                raise InputError(
                    f"Someone already has the name {name!r}, with their own answers and history. "
                    "Choose another, or confirm that you mean them.",
                    Remedy("If it is the same person", existing=True),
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
            if not active:
                return reset(tx.connection, user_id, tx.store.actor)
            if joined or not may_manage:
                return None
            tx.audit("invitation made", name)
            return tokens.issue(tx.connection, user_id, Purpose.INVITATION)

    def sign_in_link(self, name: str | None) -> str:
        """For Python, whose user has the database anyway. A name that is new here joins as a reviewer."""
        with self._store.write() as tx:
            name = as_registered(tx.connection, name or NOTEBOOK)
            user_id = ensure_user(tx.connection, name)
            require_active(tx.connection, user_id)
            if tx.project_id not in _roles(tx, user_id):
                if name != NOTEBOOK and _was_removed(tx, name):
                    raise InputError(
                        f"Someone called {name!r} was removed from a project. Choose another name, "
                        "or add them with `reviewapp user add`."
                    )
                _set_role(tx, user_id, Role.COORDINATOR if name == NOTEBOOK else Role.REVIEWER)
                # Whoever invited them to another project could use that link, and so reach this one.
                tokens.revoke(tx.connection, user_id, Purpose.INVITATION)
            return tokens.issue(tx.connection, user_id, Purpose.LINK)

    def remove(self, name: str) -> None:
        """Their judgements stay."""
        with self._store.write() as tx:
            _set_role(tx, user_id := _member(tx, name), None)
            if not _roles(tx, user_id):
                tokens.revoke(tx.connection, user_id, Purpose.INVITATION)

    def reset(self, name: str) -> str:
        """Signs them out everywhere, reactivates them, and returns the token of a new invitation."""
        with self._store.write() as tx:
            return reset(tx.connection, _managed(tx, name), tx.store.actor)

    def deactivate(self, name: str) -> None:
        with self._store.write() as tx:
            deactivate(tx.connection, _managed(tx, name), tx.store.actor)

    def log(self) -> AuditLog:
        return AuditLog(self._store.database, self._store.actor, self._store.id)


def _was_removed(tx: Transaction, name: str) -> bool:
    removal = exists().where(EventRow.action == "member removed", EventRow.detail == name)
    return name.isprintable() and bool(tx.connection.scalar(select(removal)))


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
            "or ask whoever runs the workspace."
        )
    return user_id


def _set_role(tx: Transaction, user_id: int, role: Role | None) -> None:
    coordinators = select(MemberRow.user_id).filter_by(project_id=tx.project_id, role=Role.COORDINATOR)
    if role != Role.COORDINATOR and tx.connection.scalars(coordinators).all() == [user_id]:
        raise InputError("A project needs a coordinator. Add another one first.")
    set_role(tx.connection, tx.project_id, user_id, role, tx.store.actor)
