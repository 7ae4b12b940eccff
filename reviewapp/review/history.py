"""Reading judgements back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Select, and_, bindparam, false, func, literal, null, select

from reviewapp.domain import Answer, Kind, Record, Status, TaskState
from reviewapp.review.labels import NOT_SET_ASIDE, OF_TASK
from reviewapp.review.loans import LARGEST_ID
from reviewapp.review.records import having_id
from reviewapp.similarity.text import fold
from reviewapp.store.models import JudgementRow, PairRow, RecordTaskRow, TaskRow, UserRow
from reviewapp.store.records import record, shown_table
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.users import find_user

PACE_WINDOW = 50  # The latest answers that a reviewer's pace is taken over.

_WHOSE: dict[str, Any] = {"project_id": bindparam("project"), "reviewer_id": bindparam("reviewer")}
_ANSWERED = select(
    *(
        select(func.count(table.id)).filter_by(**_WHOSE, state=TaskState.ANSWERED).scalar_subquery()
        for table in (TaskRow, RecordTaskRow)
    )
)
# A record review makes many judgements with no time. The inner limit keeps the search past them short.
_LATEST = (
    select(JudgementRow.id, JudgementRow.seconds)
    .filter_by(**_WHOSE)
    .order_by(JudgementRow.id.desc())
    .limit(1000)
).subquery()
_LATEST_TIMES = (
    select(_LATEST.c.seconds)
    .where(_LATEST.c.seconds.is_not(None))
    .order_by(_LATEST.c.id.desc())
    .limit(PACE_WINDOW)
)
_HISTORY_SCHEMA = pa.schema(
    {
        "left": pa.int64(),
        "right": pa.int64(),
        "answer": pa.string(),
        "reviewer": pa.string(),
        "kind": pa.string(),
        "comment": pa.string(),
        "made_at": pa.timestamp("us", "UTC"),
        "seconds": pa.float64(),
        "standing": pa.bool_(),
    }
)


@dataclass(frozen=True)
class Judgement:
    answer: Answer
    reviewer: str
    kind: Kind
    comment: str | None
    made_at: datetime
    seconds: float | None
    standing: bool  # False once superseded, undone or set aside.


@dataclass(frozen=True)
class OwnAnswer:
    task_id: int
    left: Record
    right: Record
    answer: Answer | None  # None for a skipped pair.
    comment: str | None
    made_at: datetime
    from_record_review: bool
    judgement: int  # Its id, or 0 for a skip.


@dataclass(frozen=True)
class Page[T]:
    items: list[T]
    total: int


@dataclass(frozen=True)
class Pace:
    answered: int  # Pairs and record reviews.
    seconds: float | None  # The median for one pair, lately.


class History:
    def __init__(self, store: ProjectStore) -> None:
        self._store = store

    def own(
        self, reviewer: str, *, answer: str | None = None, text: str = "", offset: int = 0, limit: int = 25
    ) -> Page[OwnAnswer]:
        """Newest first. `answer` may also be "skipped"; `text` is looked for in comments and records."""
        with self._store.read() as tx:
            query = _own_answers(tx, reviewer)
            if answer == TaskState.SKIPPED:
                query = query.where(TaskRow.state == TaskState.SKIPPED)
            elif answer:
                query = query.where(JudgementRow.answer == Answer(answer))
            if text.strip():
                rows = tx.connection.execute(query).all()
                pairs = [([row.left_record, row.right_record], row.comment) for row in rows]
                rows = [rows[at] for at in fitting(tx, text, pairs)]
                total, rows = len(rows), rows[offset : offset + limit]
            else:
                rows, total = page_of(tx, query, offset, limit)
            return Page([_own_answer(tx, row) for row in rows], total)

    def own_answer(self, reviewer: str, task_id: int) -> OwnAnswer | None:
        """None unless the task is this reviewer's, and is answered or skipped."""
        if not 0 < task_id <= LARGEST_ID:
            return None
        with self._store.read() as tx:
            row = tx.connection.execute(_own_answers(tx, reviewer).where(TaskRow.id == task_id)).first()
            return _own_answer(tx, row) if row else None

    def pace(self, reviewer: str) -> Pace:
        with self._store.read() as tx:
            return pace_of(tx, find_user(tx.connection, reviewer) or 0)

    def counts(self) -> dict[Status, int]:
        """How many of the pairs that were drawn or judged stand where."""
        with self._store.read() as tx:
            return status_counts(tx)


def pace_of(tx: Transaction, reviewer_id: int) -> Pace:
    times = tx.run(_LATEST_TIMES, reviewer=reviewer_id).scalars().all()
    return Pace(sum(tx.run(_ANSWERED, reviewer=reviewer_id).one()), median(times) if times else None)


def page_of(
    tx: Transaction, query: Select[*tuple[Any, ...]], offset: int, limit: int
) -> tuple[Sequence[Any], int]:
    """Some of a query's rows, and how many it has in all."""
    total = tx.connection.scalar(select(func.count()).select_from(query.order_by(None).subquery())) or 0
    return tx.connection.execute(query.offset(min(offset, total)).limit(limit)).all(), total


def status_counts(tx: Transaction) -> dict[Status, int]:
    query = select(PairRow.status, func.count()).filter_by(project_id=tx.project_id).group_by(PairRow.status)
    found = dict(tx.connection.execute(query).all())
    return {status: found.get(status, 0) for status in Status}


def judgements_of(tx: Transaction, pair_id: int) -> list[Judgement]:
    rows = tx.connection.execute(_all_judgements().where(JudgementRow.pair_id == pair_id))
    return [Judgement(Answer(row[2]), row[3], Kind(row[4]), *row[5:]) for row in rows]


def history_table(tx: Transaction) -> pa.Table:
    """Every judgement, oldest first, with its two record numbers; and then the skips, which never stand."""
    skips = (
        select(PairRow.left_record, PairRow.right_record, literal("skip"), UserRow.name, TaskRow.kind)
        .add_columns(TaskRow.draft, TaskRow.changed_at, null(), false())
        .join_from(TaskRow, PairRow)
        .join_from(TaskRow, UserRow)
        .where(TaskRow.project_id == tx.project_id, TaskRow.state == TaskState.SKIPPED)
        .order_by(TaskRow.changed_at)
    )
    judged = _all_judgements().where(JudgementRow.project_id == tx.project_id)
    rows = [*tx.connection.execute(judged), *tx.connection.execute(skips)]
    columns = list(zip(*rows, strict=True)) or [()] * len(_HISTORY_SCHEMA)
    return pa.table([list(column) for column in columns], schema=_HISTORY_SCHEMA)


def _all_judgements() -> Select[*tuple[Any, ...]]:
    return (
        select(
            PairRow.left_record,
            PairRow.right_record,
            JudgementRow.answer,
            UserRow.name,
            JudgementRow.kind,
            JudgementRow.comment,
            JudgementRow.made_at,
            JudgementRow.seconds,
            and_(JudgementRow.standing, NOT_SET_ASIDE),
        )
        .join_from(JudgementRow, PairRow)
        .join_from(JudgementRow, UserRow)
        .order_by(JudgementRow.id)
    )


def _own_answers(tx: Transaction, reviewer: str) -> Select[*tuple[Any, ...]]:
    pair = (PairRow.left_record, PairRow.right_record)
    return (
        select(
            TaskRow.id,
            *pair,
            JudgementRow.answer,
            func.coalesce(JudgementRow.comment, TaskRow.draft).label("comment"),
        )
        .add_columns(TaskRow.changed_at, JudgementRow.kind, JudgementRow.id.label("judgement"))
        .join_from(TaskRow, PairRow)
        .outerjoin(JudgementRow, OF_TASK)
        .where(TaskRow.project_id == tx.project_id, TaskRow.state != TaskState.OPEN)
        .where(TaskRow.reviewer_id == (find_user(tx.connection, reviewer) or 0))
        .order_by(TaskRow.changed_at.desc(), TaskRow.id.desc())
    )


def _own_answer(tx: Transaction, row: Sequence[Any]) -> OwnAnswer:
    task, left, right, said, comment, made_at, kind, judgement = row
    one, other = record(tx, left), record(tx, right)
    return OwnAnswer(
        task, one, other, said and Answer(said), comment, made_at, kind == Kind.RECORD, judgement or 0
    )


def fitting(tx: Transaction, text: str, answers: Sequence[tuple[Sequence[int], str | None]]) -> list[int]:
    """Of answers as (record numbers, comment), the places of those that have this id, or all these words."""
    numbers = list({number for records, _ in answers for number in records})
    rows = pa.array(numbers, pa.int64())
    named = set(having_id(tx, text.strip()))
    values = dict.fromkeys(numbers, "")
    for column in shown_table(tx).take(rows).columns:
        joined = pc.binary_join(column, " ") if pa.types.is_list(column.type) else column
        for number, value in zip(numbers, joined.to_pylist(), strict=True):
            values[number] += f" {value or ''}"
    texts = [" ".join([*(values[n] for n in records), comment or ""]) for records, comment in answers]
    wanted, *folded = fold(pa.array([text, *texts])).to_pylist()
    return [
        at
        for at, (records, _) in enumerate(answers)
        if named.intersection(records)
        or (all(word in folded[at] for word in wanted.split()) if wanted else text.strip() in texts[at])
    ]
