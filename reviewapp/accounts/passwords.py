"""Passwords, and the limit on guessing them."""

import threading
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection, delete, func, insert, select

from reviewapp.accounts.tokens import digest
from reviewapp.errors import InputError, NotAllowedError
from reviewapp.store.models import AttemptRow, now

SHORTEST, LONGEST = 10, 500
WINDOW = timedelta(minutes=10)
# The tight limit is for one name from one address, so that a stranger cannot cheaply lock someone out.
TRIES_FROM_ONE_ADDRESS, TRIES_IN_ALL = 5, 50

_HASHER = PasswordHasher()
_FEW_AT_ONCE = threading.Semaphore(4)  # Each hash takes 64 MiB, and strangers can ask for them.


def hash_password(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise InputError(f"Choose a password of {SHORTEST} to {LONGEST} characters.")
    with _FEW_AT_ONCE:
        return _HASHER.hash(password)


def is_right(password_hash: str | None, password: str) -> bool:
    """Takes as long without an account as with one, so that timing does not show who has one."""
    try:
        with _FEW_AT_ONCE:
            return _HASHER.verify(password_hash or _stand_in(), password) and password_hash is not None
    except VerificationError:
        return False


@cache
def _stand_in() -> str:
    return _HASHER.hash("no account")


def count_attempt(connection: Connection, name: str, address: str) -> None:
    """Counted before the password is checked, or many guesses at once would all get under the limit."""
    connection.execute(delete(AttemptRow).where(AttemptRow.made_at < now() - WINDOW))
    # A digest, because people type passwords into the name box.
    same_name, same_address = AttemptRow.name_digest == digest(name), AttemptRow.address == address
    for which, limit in [
        (same_name & same_address, TRIES_FROM_ONE_ADDRESS),
        (same_name, TRIES_IN_ALL),
        (same_address, TRIES_IN_ALL),
    ]:
        if (connection.scalar(select(func.count()).where(which)) or 0) >= limit:
            raise NotAllowedError(f"Too many tries. Wait {WINDOW.seconds // 60} minutes, then try again.")
    connection.execute(insert(AttemptRow).values(name_digest=digest(name), address=address))


def forget_attempts(connection: Connection, name: str) -> None:
    connection.execute(delete(AttemptRow).filter_by(name_digest=digest(name)))
