"""Bringing a database to this release's schema."""

import re
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from reviewapp.errors import StorageError
from reviewapp.store.database import Database
from reviewapp.store.models import now

MIGRATIONS = Path(__file__).parent / "migrations"
_BACKUP = re.compile(r"\.?backup-\d{4}-\d{8}-\d{6}\.sqlite(\.\d+\.partial)?(-wal|-shm|-journal)?")


def is_made(database: Database) -> bool:
    if database.path:
        try:
            return database.path.stat().st_size > 0
        except FileNotFoundError, NotADirectoryError:
            return False
        except OSError as error:
            raise StorageError(f"Cannot open {database.path}: {error.strerror}.") from error
    with database.read() as connection:
        return _revision(connection) is not None


def migrate(database: Database) -> None:
    """Makes the schema if there is none, backs up and upgrades an older one, and refuses a newer one."""
    # Revisions are numbered by file name, so that opening a current workspace need not load Alembic.
    known = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
    with database.read() as connection:
        found = _revision(connection)
    if found == known[-1]:
        return
    if found and found not in known:
        raise StorageError(
            f"{database.location} was written by a newer reviewapp. Upgrade reviewapp to open it."
        )
    if found and database.path:
        database.back_up(database.path.with_name(f"backup-{found}-{now():%Y%m%d-%H%M%S}.sqlite"))
    _upgrade(database)


def upgrade_backups(database: Database) -> list[Path]:
    """Those that `migrate` made, and what is left of any that was cut short."""
    found = database.path.parent.iterdir() if database.path else ()
    return sorted(path for path in found if _BACKUP.fullmatch(path.name))


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _upgrade(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    with database.write(exclusive=True) as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
