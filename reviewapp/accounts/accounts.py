"""A workspace's accounts: signing in, links and API tokens."""

import secrets
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, exists, insert, select, update

from reviewapp.accounts import passwords, tokens
from reviewapp.accounts.log import AuditLog, log_for_account
from reviewapp.accounts.tokens import Purpose, User
from reviewapp.domain import Role
from reviewapp.errors import InputError, NotAllowedError, NotFoundError
from reviewapp.store.database import Database
from reviewapp.store.models import EventRow, MemberRow, ProjectRow, ServerValueRow, TokenRow, UserRow
from reviewapp.store.transaction import LOCAL_ACTOR, log_event
from reviewapp.store.users import as_registered, checked_name, ensure_user, find_user

FIRST_COORDINATOR = "(first coordinator)"  # Until they choose a name.
NOTEBOOK = "(notebook)"  # Whoever calls `Project.review` without a name.
STRANGER = "(unknown)"  # Not the name that they typed, which may be a password.

JOINED = UserRow.password_hash.is_not(None) | UserRow.identity.is_not(None)


@dataclass(frozen=True)
class ApiToken:
    id: int
    made_at: datetime


@dataclass(frozen=True)
class Identity:
    """Whom a sign-on provider vouches for. `label` is only shown: an email can pass to someone else."""

    issuer: str
    subject: str
    label: str

    @property
    def key(self) -> str:
        return f"{self.issuer} {self.subject}"


@dataclass(frozen=True)
class Account:
    name: str
    active: bool
    password: bool
    single_sign_on: bool
    roles: dict[str, str]  # By project.

    @property
    def state(self) -> str:
        ways = ["password"] * self.password + ["single sign-on"] * self.single_sign_on
        return (" or ".join(ways) or "not set up") if self.active else "deactivated"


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

    def listed(self) -> list[Account]:
        with self._database.read() as connection:
            roles = select(MemberRow.user_id, ProjectRow.name, MemberRow.role).join(ProjectRow)
            held = sorted(connection.execute(roles))
            return [
                Account(
                    row.name,
                    row.active,
                    bool(row.password_hash),
                    bool(row.identity),
                    {project: role for user_id, project, role in held if user_id == row.id},
                )
                for row in connection.execute(select(UserRow.__table__).order_by(UserRow.name))
            ]

    def log(self, *, by: str = LOCAL_ACTOR) -> AuditLog:
        return AuditLog(self._database, by)

    def first_link(self) -> str | None:
        """The token of a link that makes the first coordinator, or None once there is one."""
        with self._database.write(exclusive=True) as connection:
            if connection.scalar(select(exists().where(UserRow.owner, JOINED | ~UserRow.active))):
                return None
            user_id = connection.scalar(select(UserRow.id).where(UserRow.owner))
            user_id = user_id or ensure_user(connection, FIRST_COORDINATOR)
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
            return reset(connection, _existing(connection, name), LOCAL_ACTOR)

    def deactivate(self, name: str, *, by: str = LOCAL_ACTOR) -> None:
        """For whoever runs the workspace: any account, whichever projects it reaches."""
        with self._database.write() as connection:
            deactivate(connection, _existing(connection, name), by)

    def accept(self, token: str, proof: str | Identity, *, name: str | None = None) -> str:
        """Uses up an invitation and returns a session. `proof` is the password or identity to sign in by.

        Only the first coordinator chooses a name.
        """
        password_hash = passwords.hash_password(proof) if isinstance(proof, str) else None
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
            if isinstance(proof, Identity):
                _connect(connection, user.id, name, proof)
            tokens.revoke(connection, user.id, Purpose.INVITATION, Purpose.LINK, Purpose.SESSION)
            how = "by invitation" if name == user.name else "as the first coordinator"
            return _start_session(connection, user.id, name, how)

    def connect(self, user: User, identity: Identity) -> None:
        with self._database.write(exclusive=True) as connection:
            _connect(connection, user.id, user.name, identity)

    def sign_in_by_link(self, token: str) -> str:
        with self._database.write() as connection:
            user = tokens.holder(connection, token, Purpose.LINK)
            if user is None:
                raise NotFoundError("This link has run out. Run the cell or command that printed it again.")
            return _start_session(connection, user.id, user.name, "by a link")

    def sign_in(self, name: str, password: str, address: str) -> str:
        """Returns a session."""
        user_id, name = self._check_password(name, password, address)
        with self._database.write() as connection:
            return _start_session(connection, user_id, name, f"from {address}")

    def sign_in_as(self, identity: Identity, address: str) -> str:
        how = f"as {identity.label}, from {address}"
        with self._database.write() as connection:
            user = connection.execute(select(UserRow.__table__).filter_by(identity=identity.key)).first()
            if user and user.active:
                return _start_session(connection, user.id, user.name, how)
            user_id, name = (user.id, user.name) if user else (None, STRANGER)
            log_for_account(connection, user_id, name, "sign-in refused", how)
        raise NotAllowedError(
            f"{identity.label} has no active account here. Open the link in your invitation, "
            "or ask a coordinator for one."
        )

    def sign_out(self, user: User, session: str) -> None:
        with self._database.write() as connection:
            tokens.end(connection, session)
            log_for_account(connection, user.id, user.name, "signed out")

    def end_link(self, token: str) -> None:
        with self._database.write() as connection:
            tokens.end(connection, token)

    def change_password(self, user: User, old: str, new: str, address: str) -> str:
        """Ends the user's other sessions, and returns a new one."""
        password_hash = passwords.hash_password(new)
        self._check_password(user.name, old, address)
        with self._database.write() as connection:
            _change(connection, user.id, password_hash=password_hash)
            passwords.forget_attempts(connection, user.name)
            tokens.revoke(connection, user.id, Purpose.SESSION)
            log_for_account(connection, user.id, user.name, "password changed")
            return tokens.issue(connection, user.id, Purpose.SESSION)

    def new_api_token(self, name: str, *, by: str = LOCAL_ACTOR) -> str:
        with self._database.write() as connection:
            user_id = _existing(connection, name)
            require_active(connection, user_id)
            log_for_account(connection, user_id, by, "API token made", name)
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
            user_id = _existing(connection, name)
            theirs = delete(TokenRow).filter_by(user_id=user_id, purpose=Purpose.API)
            log_for_account(connection, user_id, by, "API token revoked", name)
            return connection.execute(theirs if token_id is None else theirs.filter_by(id=token_id)).rowcount

    def _check_password(self, name: str, password: str, address: str) -> tuple[int, str]:
        """Gives the account's id, and its name as it is registered."""
        with self._database.write(exclusive=True) as connection:
            name = as_registered(connection, name)  # Tablets capitalise the first letter unasked.
            passwords.count_attempt(connection, name, address)
            user_id = find_user(connection, name)
            stored = connection.scalar(select(UserRow.password_hash).filter_by(id=user_id, active=True))
        if passwords.is_right(stored, password) and user_id:
            return user_id, name
        with self._database.write() as connection:
            log_for_account(
                connection, user_id, name if user_id else STRANGER, "sign-in refused", f"from {address}"
            )
        raise InputError("The name or the password is wrong.")


def reset(connection: Connection, user_id: int, actor: str) -> str:
    """Ends every way into an account but the link whose token this returns."""
    _change(connection, user_id, password_hash=None, identity=None, active=True)
    tokens.revoke(connection, user_id, *Purpose)
    log_for_account(connection, user_id, actor, "account reset", _name(connection, user_id))
    return tokens.issue(connection, user_id, Purpose.INVITATION)


def deactivate(connection: Connection, user_id: int, actor: str) -> None:
    if (name := _name(connection, user_id)) == actor:
        raise NotAllowedError("You cannot deactivate your own account.")
    _change(connection, user_id, active=False)
    tokens.revoke(connection, user_id, *Purpose)
    log_for_account(connection, user_id, actor, "account deactivated", name)


def require_active(connection: Connection, user_id: int) -> None:
    if not connection.scalar(select(UserRow.active).filter_by(id=user_id)):
        name = _name(connection, user_id)
        raise InputError(f"{name} is deactivated. `reviewapp user reset` restores the account.")


def adopt_projects(connection: Connection) -> None:
    """Gives the first coordinator each project that has no coordinator."""
    owner = connection.scalar(select(UserRow.id).where(UserRow.owner))
    run = exists().where(MemberRow.project_id == ProjectRow.id, MemberRow.role == Role.COORDINATOR)
    run = run.where(MemberRow.user_id == UserRow.id, UserRow.name != NOTEBOOK)
    if owner:
        for project_id in connection.scalars(select(ProjectRow.id).where(~run)).all():
            set_role(connection, project_id, owner, Role.COORDINATOR, LOCAL_ACTOR)


def set_role(connection: Connection, project_id: int, user_id: int, role: Role | None, actor: str) -> None:
    member, name = {"project_id": project_id, "user_id": user_id}, _name(connection, user_id)
    before = connection.scalar(delete(MemberRow).filter_by(**member).returning(MemberRow.role))
    if role:
        connection.execute(insert(MemberRow).values(**member, role=role))
    if not role:
        log_event(connection, actor, "member removed", name, project_id)
    elif not before:
        log_event(connection, actor, "member added", f"{name} as {role}", project_id)
    elif before != role:
        log_event(connection, actor, "role changed", f"{name} from {before} to {role}", project_id)


def _connect(connection: Connection, user_id: int, name: str, identity: Identity) -> None:
    if other := connection.scalar(
        select(UserRow.name).filter_by(identity=identity.key).where(UserRow.id != user_id)
    ):
        raise InputError(
            f"{identity.label} already signs in here as {other}. Ask to be added under that name."
        )
    _change(connection, user_id, identity=identity.key)
    log_for_account(connection, user_id, name, "single sign-on connected", identity.label)


def _name(connection: Connection, user_id: int) -> str:
    return connection.execute(select(UserRow.name).filter_by(id=user_id)).scalar_one()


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
    log_for_account(connection, user_id, name, "signed in", how)
    return tokens.issue(connection, user_id, Purpose.SESSION)
