"""Turning an import of labels into judgements, and withdrawing it, without holding up reviewers.

One short transaction decides either. The judgements then follow in batches, which any process can carry
on, so a killed one loses nothing. Whatever reports labels reads through `whole_labels`, and never sees half.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from time import monotonic, sleep
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Row, bindparam, exists, func, insert, select, update

from reviewapp.domain import Answer, ImportState, Kind, counted
from reviewapp.errors import NotFoundError, StorageError
from reviewapp.review import judgements
from reviewapp.review.judgements import WITHDRAWN, NewJudgement, Vote, seat
from reviewapp.review.labels import IDS, NOT_SET_ASIDE, pair_ids
from reviewapp.review.loans import LARGEST_ID, under_review
from reviewapp.stats.pairs import Codes
from reviewapp.store.models import ImportRow, JudgementRow, TaskRow
from reviewapp.store.parts import PAUSE_SECONDS, Staged
from reviewapp.store.pool import admit
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.users import ensure_user

IMPORTED_REVIEWER = "(imported)"
UNDATED = datetime(1970, 1, 1)  # Fixed, so that a second import of the same rows is recognised.
BATCH = 500  # Pairs. An answer may have to wait for one batch.

Import = Row[*tuple[Any, ...]]

_OURS = select(ImportRow.__table__).filter_by(project_id=bindparam("project")).order_by(ImportRow.id)
_UNFINISHED = _OURS.where(ImportRow.state.in_([ImportState.SAVING, ImportState.WITHDRAWING])).limit(1)
_HAD_A_TASK = exists().where(
    TaskRow.pair_id == JudgementRow.pair_id, TaskRow.reviewer_id == JudgementRow.reviewer_id
)
_MADE_ELSEWHERE = ~_HAD_A_TASK & JudgementRow.record_task_id.is_(None) & NOT_SET_ASIDE
_STORED = select(JudgementRow.__table__, _MADE_ELSEWHERE.label("made_elsewhere")).where(
    JudgementRow.pair_id.in_(IDS), ~WITHDRAWN
)
_one_batch_at_a_time = threading.Lock()  # Or threads that wait for an import would fill its pauses.


@dataclass(frozen=True)
class LabelImport:
    id: int
    origin: str
    actor: str
    made_at: datetime
    standing: dict[Answer, int]  # Its judgements that count now, which withdrawing it takes back.

    @property
    def summary(self) -> str:
        return ", ".join(f"{count:,} {answer}" for answer, count in self.standing.items()) or "none standing"


def in_batches(codes: Codes, rows: pa.Table) -> pa.Table:
    """For `begin`. `rows` has `answer`, and perhaps a history's columns. A pair's rows share a batch."""
    _, first, pair = np.unique(codes, return_index=True, return_inverse=True)
    return rows.append_column("batch", pa.array(np.argsort(np.argsort(first))[pair] // BATCH))


def begin(tx: Transaction, origin: str, codes: Codes, rows: pa.Table | Staged) -> int:
    """Once this transaction ends, the import is certain. `finish` should follow."""
    row = {
        "project_id": tx.project_id,
        "origin": origin,
        "actor": tx.store.actor,
        "state": ImportState.SAVING,
    }
    number = tx.connection.execute(insert(ImportRow).returning(ImportRow.id), row).scalar_one()
    positions = pa.table({"position": admit(tx, codes)})
    tx.put({f"import/{number}": rows, f"import/{number}/positions": positions})
    tx.audit("labels imported", f"{len(codes):,} from {origin}")
    return number


def finish(store: ProjectStore) -> None:
    """Carries every import and withdrawal that was begun to its end."""
    while True:
        with _one_batch_at_a_time:
            with store.read() as tx:
                if is_whole(tx):
                    return
            try:
                with store.write() as tx:
                    began, others_wait = monotonic(), under_review(tx)
                    if job := tx.run(_UNFINISHED).first():
                        (_save_batch if job.state == ImportState.SAVING else _withdraw_batch)(tx, job)
            except StorageError as error:
                raise StorageError(
                    "An import of labels, or its withdrawal, is stored but could not be finished. The next "
                    f"report or export finishes it. {str(error).partition('. ')[2]}"
                ) from error
            sleep(monotonic() - began if others_wait else PAUSE_SECONDS)


@contextmanager
def whole_labels(store: ProjectStore) -> Iterator[Transaction]:
    """A read in which each import is whole or absent."""
    while True:
        with store.read() as tx:
            if is_whole(tx):
                yield tx
                return
        finish(store)


def is_whole(tx: Transaction) -> bool:
    return not tx.run(_UNFINISHED).first()


def find(tx: Transaction, number: int) -> Import:
    job = tx.run(_OURS.where(ImportRow.id == number)).first() if 0 < number <= LARGEST_ID else None
    if job is None:
        raise NotFoundError(f"This project has no import {number}.")
    return job


def label_imports(store: ProjectStore) -> list[LabelImport]:
    """Those that added judgements and are not withdrawn, oldest first."""
    with whole_labels(store) as tx:
        saved = tx.run(_OURS.where(ImportRow.state == ImportState.SAVED, ImportRow.added > 0)).all()
        return [LabelImport(job.id, job.origin, job.actor, job.made_at, _standing(tx, job)) for job in saved]


def withdraw(store: ProjectStore, number: int) -> list[str]:
    finish(store)
    with store.write() as tx:
        job = find(tx, number)
        if job.state != ImportState.SAVED:
            raise NotFoundError(f"Import {number} is withdrawn already.")
        _change(tx, job, state=ImportState.WITHDRAWING)
        tx.audit("import withdrawn", f"{job.added:,} from {job.origin}")
    finish(store)
    return [f"Withdrew the {counted(job.added, 'judgement')} imported from {job.origin}."]


def _standing(tx: Transaction, job: Import) -> dict[Answer, int]:
    query = select(JudgementRow.answer, func.count()).filter_by(import_id=job.id, standing=True)
    found = dict(tx.connection.execute(query.group_by(JudgementRow.answer)).all())
    return {answer: found[answer] for answer in Answer if answer in found}


def _change(tx: Transaction, job: Import, **columns: Any) -> None:
    tx.connection.execute(update(ImportRow).filter_by(id=job.id).values(columns))
    if "state" in columns:
        tx.stamp("imports")


def _withdraw_batch(tx: Transaction, job: Import) -> None:
    standing = select(JudgementRow.__table__).filter_by(import_id=job.id, standing=True).limit(BATCH)
    judgements.take_back(tx, votes := tx.connection.execute(standing).all())
    if not votes:
        _change(tx, job, state=ImportState.WITHDRAWN)


def _save_batch(tx: Transaction, job: Import) -> None:
    names = f"import/{job.id}", f"import/{job.id}/positions"
    table = tx.table(names[0]).append_column("position", tx.table(names[1])[0])
    rows = table.filter(pc.equal(table["batch"], job.batches_done))
    if not len(rows):
        for name in names:
            tx.drop(name)
        _change(tx, job, state=ImportState.SAVED)
        return
    given = _judgements(tx, job, rows)
    stored = tx.run(_STORED, ids=list({each.pair_id for each in given})).all()
    seated = {seat(vote): vote for vote in stored if vote.standing}
    undone: list[Vote] = []
    if is_history := "made_at" in rows.column_names:
        have = set(map(_identity, stored))
        new = [each for each in given if _identity(each) not in have]
        # What an earlier import brought and this history has taken back. Work done here stays.
        gone = {_identity(j) for j in given if not j.standing} - {_identity(j) for j in given if j.standing}
        undone = [vote for vote in seated.values() if vote.made_elsewhere and _identity(vote) in gone]
    else:
        new = [each for each in given if seat(each) not in seated or seated[seat(each)].answer != each.answer]
    judgements.take_back(tx, undone, restore=False)
    judgements.append(tx, [_in_place_of(each, seated.get(seat(each)), is_history) for each in new])
    _change(
        tx,
        job,
        batches_done=job.batches_done + 1,
        added=job.added + len(new),
        retired=job.retired + len(undone),
    )


def _judgements(tx: Transaction, job: Import, table: pa.Table) -> list[NewJudgement]:
    rows = table.to_pylist()
    names = dict.fromkeys(row.get("reviewer") for row in rows)
    users = {name: ensure_user(tx.connection, name or IMPORTED_REVIEWER) for name in names}
    return [
        NewJudgement(
            pair_id=pair,
            reviewer_id=users[row.get("reviewer")],
            answer=Answer(row["answer"]),
            kind=Kind(row.get("kind") or Kind.IMPORT),
            comment=judgements.checked_comment(row.get("comment")),
            seconds=row.get("seconds"),
            made_at=(row.get("made_at", job.made_at) or UNDATED).replace(tzinfo=None),
            standing=row.get("standing") is not False,
            import_id=job.id,
        )
        for pair, row in zip(pair_ids(tx, np.asarray(table["position"])), rows, strict=True)
    ]


def _in_place_of(new: NewJudgement, old: Vote | None, is_history: bool) -> NewJudgement:
    """An old judgement joins the history, but never supersedes a newer one made here."""
    if old is None:
        return new
    return (
        replace(new, standing=False)
        if is_history and new.made_at < old.made_at
        else replace(new, replaced_id=old.id)
    )


def _identity(judgement: NewJudgement | Vote) -> tuple[object, ...]:
    return seat(judgement)[:2], judgement.reviewer_id, judgement.answer, judgement.made_at
