"""A workspace's accounts: signing in, links and API tokens."""

import secrets
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, exists, insert, select, update

from reviewapp.accounts import passwords, tokens
from reviewapp.accounts.tokens import Purpose, User
from reviewapp.domain import Role
from reviewapp.errors import InputError, NotFoundError
from reviewapp.store.database import Database
from reviewapp.store.models import EventRow, MemberRow, ProjectRow, ServerValueRow, TokenRow, UserRow
from reviewapp.store.transaction import LOCAL_ACTOR, log_event
from reviewapp.store.users import as_registered, checked_name, ensure_user, find_user

FIRST_COORDINATOR = "(first coordinator)"  # Until they choose a name.
NOTEBOOK = "(notebook)"  # Whoever calls `Project.review` without a name.


@dataclass(frozen=True)
class ApiToken:
    id: int
    made_at: datetime


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def secret_key(self) -> str:
        """Made on first use and kept in the database, so that every server process has the same."""
        stored = select(ServerValueRow.value).filter_by(name="secret key")
        with self._database.write(exclusive=True) as connection:
            key = connection.scalar(stored)
            if key is None:
                key = secrets.token_hex(32)
                connection.execute(insert(ServerValueRow).values(name="secret key", value=key))
            return key

    def url(self) -> str | None:
        """Where the workspace was last served."""
        with self._database.read() as connection:
            return connection.scalar(select(ServerValueRow.value).filter_by(name="url"))

    def remember_url(self, url: str) -> None:
        with self._database.write(exclusive=True) as connection:
            connection.execute(delete(ServerValueRow).filter_by(name="url"))
            connection.execute(insert(ServerValueRow).values(name="url", value=url))

    def holder(self, token: str, purpose: Purpose) -> User | None:
        with self._database.read() as connection:
            return tokens.holder(connection, token, purpose)

    def has_deleted_a_project(self, name: str) -> bool:
        """Deleting their only project must not cost a coordinator the right to make another."""
        with self._database.read() as connection:
            return bool(
                connection.scalar(
                    select(exists().where(EventRow.actor == name, EventRow.action == "project deleted"))
                )
            )

    def first_link(self) -> str | None:
        """The token of a link that makes the first coordinator, or None once there is one."""
        with self._database.write(exclusive=True) as connection:
            owner = connection.execute(select(UserRow.id, UserRow.password_hash).where(UserRow.owner)).first()
            if owner and owner.password_hash:
                return None
            user_id = owner.id if owner else ensure_user(connection, FIRST_COORDINATOR)
            _change(connection, user_id, owner=True)
            adopt_projects(connection)
            return tokens.issue(connection, user_id, Purpose.INVITATION)

    def demo_link(self, name: str) -> str:
        with self._database.write() as connection:
            user_id = _existing(connection, name)
            tokens.revoke(connection, user_id, Purpose.LINK)
            return tokens.issue(connection, user_id, Purpose.LINK)

    def recovery_link(self, name: str) -> str:
        """For the command line, whose user has the database anyway."""
        with self._database.write() as connection:
            log_event(connection, LOCAL_ACTOR, "account reset", name)
            return reset(connection, _existing(connection, name))

    def accept(self, token: str, password: str, *, name: str | None = None) -> str:
        """Uses up an invitation and returns a session. Only the first coordinator chooses a name."""
        password_hash = passwords.hash_password(password)
        with self._database.write(exclusive=True) as connection:
            user = tokens.holder(connection, token, Purpose.INVITATION)
            if user is None:
                raise NotFoundError("This link has been used or has run out. Ask for a new one.")
            if user.name == NOTEBOOK:  # Its password would open every project that a notebook ever serves.
                raise InputError(f"{NOTEBOOK} signs in only from a notebook. Ask for an account of your own.")
            name = user.name if user.name != FIRST_COORDINATOR else checked_name(name or "", "user")
            if find_user(connection, name) not in (None, user.id):
                raise InputError(f"The name {name!r} is taken. Choose another.")
            _change(connection, user.id, name=name, password_hash=password_hash)
            tokens.revoke(connection, user.id, Purpose.INVITATION, Purpose.LINK, Purpose.SESSION)
            return _start_session(connection, user.id, name, "by invitation")

    def sign_in_by_link(self, token: str) -> str:
        with self._database.write() as connection:
            user = tokens.holder(connection, token, Purpose.LINK)
            if user is None:
                raise NotFoundError("This link has run out. Run the cell or command that printed it again.")
            return _start_session(connection, user.id, user.name, "by a link")

    def sign_in(self, name: str, password: str, address: str) -> str:
        """Returns a session."""
        with self._database.write(exclusive=True) as connection:
            name = as_registered(connection, name)  # Tablets capitalise the first letter unasked.
            passwords.count_attempt(connection, name, address)
            active = select(UserRow.id, UserRow.password_hash).where(UserRow.active)
            user = connection.execute(active.filter_by(id=find_user(connection, name) or 0)).first()
        right = passwords.is_right(user.password_hash if user else None, password)
        with self._database.write() as connection:
            if user and right:
                return _start_session(connection, user.id, name, f"from {address}")
            if user:
                log_event(connection, name, "sign-in refused", f"from {address}")
        raise InputError("The name or the password is wrong.")

    def end(self, token: str) -> None:
        with self._database.write() as connection:
            connection.execute(delete(TokenRow).filter_by(digest=tokens.digest(token)))

    def change_password(self, user: User, old: str, new: str, address: str) -> str:
        """Ends the user's other sessions, and returns a new one."""
        password_hash = passwords.hash_password(new)
        self.sign_in(user.name, old, address)
        with self._database.write() as connection:
            _change(connection, user.id, password_hash=password_hash)
            tokens.revoke(connection, user.id, Purpose.SESSION)
            log_event(connection, user.name, "password changed")
            return tokens.issue(connection, user.id, Purpose.SESSION)

    def new_api_token(self, name: str, *, by: str = LOCAL_ACTOR) -> str:
        with self._database.write() as connection:
            user_id = _existing(connection, name)
            if not connection.scalar(select(UserRow.active).filter_by(id=user_id)):
                raise InputError(f"{name} is deactivated. `reviewapp user reset` restores the account.")
            log_event(connection, by, "API token made", name)
            return tokens.issue(connection, user_id, Purpose.API)

    def api_tokens(self, name: str) -> list[ApiToken]:
        with self._database.read() as connection:
            query = select(TokenRow.id, TokenRow.made_at).order_by(TokenRow.id)
            rows = connection.execute(
                query.filter_by(user_id=_existing(connection, name), purpose=Purpose.API)
            )
            return [ApiToken(*row) for row in rows]

    def revoke_api_tokens(self, name: str, token_id: int | None = None, *, by: str = LOCAL_ACTOR) -> int:
        """One of a user's tokens, or all. Returns how many were revoked."""
        with self._database.write() as connection:
            theirs = delete(TokenRow).filter_by(user_id=_existing(connection, name), purpose=Purpose.API)
            log_event(connection, by, "API token revoked", name)
            return connection.execute(theirs if token_id is None else theirs.filter_by(id=token_id)).rowcount


def reset(connection: Connection, user_id: int) -> str:
    """Ends every way into an account but the link whose token this returns."""
    _change(connection, user_id, password_hash=None, active=True)
    tokens.revoke(connection, user_id, *Purpose)
    return tokens.issue(connection, user_id, Purpose.INVITATION)


def adopt_projects(connection: Connection) -> None:
    """Gives the first coordinator each project that has no coordinator."""
    owner = connection.scalar(select(UserRow.id).where(UserRow.owner))
    run = exists().where(MemberRow.project_id == ProjectRow.id, MemberRow.role == Role.COORDINATOR)
    run = run.where(MemberRow.user_id == UserRow.id, UserRow.name != NOTEBOOK)
    for project_id in connection.scalars(select(ProjectRow.id).where(~run)).all() if owner else []:
        set_role(connection, project_id, owner, Role.COORDINATOR)


def set_role(connection: Connection, project_id: int, user_id: int | None, role: Role | None) -> None:
    connection.execute(delete(MemberRow).filter_by(project_id=project_id, user_id=user_id))
    if role:
        connection.execute(insert(MemberRow).values(project_id=project_id, user_id=user_id, role=role))


def _existing(connection: Connection, name: str) -> int:
    user_id = find_user(connection, name)
    if user_id is None:
        names = ", ".join(connection.scalars(select(UserRow.name).order_by(UserRow.name).limit(20))) or "none"
        raise NotFoundError(f"There is no user {name!r}. Users: {names}. `reviewapp user add` makes one.")
    return user_id


def _change(connection: Connection, user_id: int, **values: object) -> None:
    connection.execute(update(UserRow).filter_by(id=user_id).values(values))


def _start_session(connection: Connection, user_id: int, name: str, how: str) -> str:
    passwords.forget_attempts(connection, name)
    log_event(connection, name, "signed in", how)
    return tokens.issue(connection, user_id, Purpose.SESSION)
