"""Deleting what holds a project's data outside its own tables, and deleting a project."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Select, delete, exists, select

from reviewapp.errors import StorageError
from reviewapp.keys.erased import ERASED_ID
from reviewapp.similarity.text import items
from reviewapp.store.models import JobRow, MemberRow, PartDataRow, PartRow, ProjectRow, UploadRow
from reviewapp.store.parts import LOOSE
from reviewapp.store.purging import owe_purge, purge
from reviewapp.store.quotes import QUOTE_LENGTHS, Quotes
from reviewapp.store.records import stored_source
from reviewapp.store.schema import upgrade_backups
from reviewapp.store.transaction import ProjectStore, Transaction

_FIRST_RECORDS = 20  # Of each source. A file is known by them as one that a project was made from.


@dataclass(frozen=True)
class Copies:
    """What may hold the same data as a project does."""

    uploads: list[str]  # Tokens.
    staged: list[str]  # The keys of the loose parts of imports, killed or under way.
    backups: list[Path]


def find_copies(tx: Transaction, quotes: Quotes) -> Copies:
    """Its own uploads, and what is in no project yet and holds any of the `quotes`."""
    is_ours = UploadRow.project_id == tx.project_id
    by_member = exists().where(MemberRow.project_id == tx.project_id, MemberRow.user_id == UploadRow.user_id)
    waiting = select(UploadRow.token, UploadRow.project_id, by_member).where(
        is_ours | UploadRow.project_id.is_(None)
    )
    uploads = []
    for token, project, is_members in tx.connection.execute(waiting.distinct()).all():
        data = select(UploadRow.data).filter_by(token=token).order_by(UploadRow.id)
        # A workbook or a packed file cannot be looked into here. Unlike text, it has zero bytes.
        if (
            project
            or (is_members and any(b"\0" in part for part in _parts(tx, data)))
            or quotes.are_in(_parts(tx, data), as_words=True)
        ):
            uploads.append(token)
    staged = [
        key
        for key in tx.connection.scalars(select(PartRow.name).where(LOOSE).distinct()).all()
        if quotes.are_in(
            _parts(tx, select(PartDataRow.data).join(PartRow).where(LOOSE, PartRow.name == key)),
            as_words=False,
        )
    ]
    return Copies(uploads, staged, upgrade_backups(tx.store.database))


def drop_copies(tx: Transaction, copies: Copies) -> None:
    """`forget` must follow the transaction."""
    is_ours = UploadRow.project_id == tx.project_id
    tx.connection.execute(delete(UploadRow).where(is_ours | UploadRow.token.in_(copies.uploads)))
    tx.connection.execute(delete(PartRow).where(LOOSE, PartRow.name.in_(copies.staged)))
    # A message can quote any part of a file, and a refused new project has no id to be known by.
    is_unplaced = JobRow.project_id.is_(None) & (JobRow.state != "running")
    tx.connection.execute(delete(JobRow).where((JobRow.project_id == tx.project_id) | is_unplaced))
    owe_purge(tx.connection, copies.backups)


def forget(store: ProjectStore) -> None:
    store.cache.clear()
    purge(store.database)


def delete_project(store: ProjectStore) -> None:
    with store.read() as tx:
        copies = find_copies(tx, Quotes(_longest_texts(tx)))
    with store.write() as tx:
        tx.audit("project deleted", tx.project.name)
        drop_copies(tx, copies)
        tx.connection.execute(delete(ProjectRow).filter_by(id=tx.project_id))
    forget(store)


def _longest_texts(tx: Transaction) -> set[str]:
    """One of each of the first records."""
    texts = set()
    for index in range(len(tx.project.sources)):
        with suppress(StorageError):  # A damaged project can still be deleted.
            source = stored_source(tx, index)
            for row in range(min(len(source.ids), _FIRST_RECORDS)):
                columns = (source.ids, *source.fields.columns)
                texts.add(max((t for c in columns for t in items(c.slice(row, 1))[1].to_pylist()), key=len))
    return {text for text in texts if text != ERASED_ID and len(text) in QUOTE_LENGTHS}


def _parts(tx: Transaction, query: Select[bytes]) -> Iterator[bytes]:
    with tx.connection.execute(query.execution_options(yield_per=1)) as rows:
        yield from rows.scalars()
