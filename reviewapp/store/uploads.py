"""Uploaded files between their preview and their import.

They wait in the database, so that any server process can take the next request.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO

from sqlalchemy import ColumnElement, delete, insert, select

from reviewapp.errors import NotFoundError
from reviewapp.store.database import Database
from reviewapp.store.models import ProjectRow, UploadRow, now
from reviewapp.store.parts import PART_BYTES
from reviewapp.store.purging import UnfinishedError, owe_purge, purge

KEPT_FOR = timedelta(hours=6)


class Uploads:
    def __init__(self, database: Database) -> None:
        self._database = database

    def stage(
        self, user_id: int, files: Iterable[tuple[str, str, IO[bytes]]], project_id: int | None = None
    ) -> str:
        """Keeps each (form field, file name, contents), and returns the token that fetches them."""
        token = secrets.token_hex(16)
        self._discard(UploadRow.made_at < now() - KEPT_FOR)
        for number, (field, name, contents) in enumerate(files):
            row = {"token": token, "user_id": user_id, "field": field, "number": number, "name": _bare(name)}
            while True:
                data = contents.read(PART_BYTES)
                # A transaction for each part, so that a large upload never keeps reviewers waiting.
                with self._database.write() as connection:
                    connection.execute(insert(UploadRow), {**row, "project_id": project_id, "data": data})
                if not data:
                    break
        return token

    @contextmanager
    def fetch(self, user_id: int, token: str) -> Iterator[dict[str, list[Path]]]:
        """The files of each form field, under their own names in a temporary folder."""
        query = select(UploadRow.field, UploadRow.number, UploadRow.name, UploadRow.data).order_by(
            UploadRow.id
        )
        query = query.filter_by(user_id=user_id, token=token).execution_options(yield_per=1)
        paths: dict[str, list[Path]] = defaultdict(list)
        with TemporaryDirectory() as folder:
            with self._database.read() as connection:
                for field, number, name, data in connection.execute(query):
                    path = Path(folder, str(number), name)
                    if not path.exists():
                        path.parent.mkdir()
                        paths[field].append(path)
                    with path.open("ab") as file:
                        file.write(data)
            if not paths:
                raise NotFoundError("These files are no longer here. Upload them again.")
            yield dict(paths)

    def discard(self, user_id: int, token: str) -> None:
        self._discard(UploadRow.user_id == user_id, UploadRow.token == token)

    def _discard(self, *which: ColumnElement[bool]) -> None:
        its_project = ProjectRow.id.in_(select(UploadRow.project_id).where(*which))
        with self._database.write() as connection:
            stamps = connection.scalars(select(ProjectRow.stamps).where(its_project)).all()
            connection.execute(delete(UploadRow).where(*which))
            if not any("erased" in each for each in stamps):
                return
            owe_purge(connection)  # The files may still have held an erased record.
        with suppress(UnfinishedError):  # It stays owed.
            purge(self._database, wait=False)


def _bare(name: str) -> str:
    """The last part of a path of either kind, short enough for any file system."""
    last = "".join(filter(str.isprintable, PureWindowsPath(name).name)).replace(":", "_").strip(". ")
    return last.encode()[-200:].decode(errors="ignore") or "upload"
