"""The life of a task, whether of a pair or a record: lent, then answered or skipped, and perhaps reopened.

An open task holds its pair or record until it expires. It can still be answered after that.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, ClassVar, Self

from sqlalchemy import (
    ColumnElement,
    DateTime,
    Integer,
    Row,
    Select,
    bindparam,
    exists,
    func,
    insert,
    or_,
    select,
    update,
)

from reviewapp.domain import TaskState
from reviewapp.errors import InputError, NotFoundError
from reviewapp.store.models import LoanRow, RecordTaskRow, SetAsideRow, TaskRow, now
from reviewapp.store.transaction import Transaction
from reviewapp.store.users import ensure_user, find_user

Loan = Row[*tuple[Any, ...]]
"""A task's columns."""

LARGEST_ID = 2**31 - 1

REVIEWER, PROJECT = bindparam("reviewer", type_=Integer()), bindparam("project", type_=Integer())
SET_ASIDE = exists().where(SetAsideRow.project_id == PROJECT, SetAsideRow.user_id == REVIEWER)


class StaleAnswerError(InputError):
    """An answer would replace one that its reviewer gave elsewhere, and that the screen did not show."""


def live(table: type[LoanRow]) -> ColumnElement[bool]:
    return (table.state == TaskState.OPEN) & (table.expires_at > bindparam("now", type_=DateTime()))


def term(tx: Transaction) -> dict[str, Any]:
    """The columns of a loan that starts now."""
    start = now()
    end = start + timedelta(minutes=tx.settings.loan_minutes)
    return {"state": TaskState.OPEN, "changed_at": start, "expires_at": end}


def under_review(tx: Transaction) -> bool:
    """Whether anyone holds a task."""
    held = (exists().where(table.project_id == PROJECT, live(table)) for table in (TaskRow, RecordTaskRow))
    return any(tx.run(select(*held), now=now()).one())


def recall_loans(tx: Transaction, reviewer_id: int) -> None:
    """Frees what a reviewer holds."""
    for table in (TaskRow, RecordTaskRow):
        held = update(table).filter_by(
            project_id=tx.project_id, reviewer_id=reviewer_id, state=TaskState.OPEN
        )
        tx.connection.execute(held.values(expires_at=now()))


class _Statements:
    """Built once for each kind of task, since building one takes longer than running it."""

    def __init__(self, kind: type[Loans]) -> None:
        table = kind.table
        self.mine = kind.columns.where(table.project_id == PROJECT, table.reviewer_id == REVIEWER)
        self.by_id = self.mine.where(table.id == bindparam("task"))
        queue = self.mine.where(*kind.same_queue)
        # The earliest first, so that what was undone comes back before the task that was on screen.
        self.in_hand = queue.where(live(table)).order_by(table.id + 0).limit(1)
        self.last = queue.where(table.state == bindparam("state")).order_by(table.changed_at.desc()).limit(1)
        closed = or_(*(table.state == state for state in (TaskState.ANSWERED, TaskState.SKIPPED)))
        lately = queue.where(closed, table.changed_at > bindparam("moment")).limit(bindparam("at_most"))
        self.closed_since = select(func.count()).select_from(lately.subquery())
        self.lend = insert(table).returning(table.id)
        self.change = update(table).where(table.id == bindparam("task"))


class Loans:
    """One reviewer's tasks of one kind, within one transaction. A subclass says what to lend and to store."""

    noun: ClassVar[str]
    table: ClassVar[type[LoanRow]]
    columns: ClassVar[Select[*tuple[Any, ...]]]
    same_queue: ClassVar[tuple[ColumnElement[bool], ...]] = ()  # Where a kind has several: `queue` binds it.
    sql: ClassVar[_Statements]

    def __init_subclass__(cls) -> None:
        cls.sql = _Statements(cls)

    def __init__(self, tx: Transaction, reviewer: str, reviewer_id: int, queue: Mapping[str, Any]) -> None:
        self.tx, self.reviewer, self.id, self.queue = tx, reviewer, reviewer_id, queue

    @classmethod
    def writing(cls, tx: Transaction, reviewer: str, **queue: Any) -> Self:
        return cls(tx, reviewer, ensure_user(tx.connection, reviewer), queue)

    @classmethod
    def reading(cls, tx: Transaction, reviewer: str, **queue: Any) -> Self:
        """A name that is new is not registered, and has no tasks."""
        return cls(tx, reviewer, find_user(tx.connection, reviewer) or 0, queue)

    def get(self, task_id: int) -> Loan:
        loan = self.first(self.sql.by_id, task=task_id) if 0 < task_id <= LARGEST_ID else None
        if loan is None:
            raise NotFoundError(f"{self.reviewer} has no {self.noun} {task_id} in this project.")
        return loan

    def held(self) -> Loan | None:
        return self.first(self.sql.in_hand)

    def in_hand(self) -> Loan | None:
        """Asking for it starts its term afresh."""
        if loan := self.held():
            self.reopen(loan.id)
        return loan

    def closed_since(self, moment: datetime, at_most: int) -> int:
        row = self.first(self.sql.closed_since, moment=moment, at_most=at_most)
        return row[0] if row else 0

    def last_closed(self) -> Loan | None:
        last = [self.first(self.sql.last, state=state) for state in (TaskState.ANSWERED, TaskState.SKIPPED)]
        return max(filter(None, last), key=lambda loan: (loan.changed_at, loan.id), default=None)

    def is_set_aside(self) -> bool:
        return bool(self.tx.run(select(SET_ASIDE), reviewer=self.id).scalar())

    def lend(self, **columns: Any) -> Loan:
        row = {"project_id": self.tx.project_id, "reviewer_id": self.id, **columns, **term(self.tx)}
        return self.get(self.tx.connection.execute(self.sql.lend, row).scalar_one())

    def reopen(self, task_id: int, **columns: Any) -> None:
        self.change(task_id, **columns, **term(self.tx))

    def mark_answered(self, loan: Loan, **columns: Any) -> float | None:
        """Returns the seconds since it was shown, if it was open."""
        # A changed answer keeps its place, so that undo still goes back through the tasks as they came.
        moment = loan.changed_at if loan.state == TaskState.ANSWERED else now()
        self.change(loan.id, state=TaskState.ANSWERED, changed_at=moment, **columns)
        return (moment - loan.changed_at).total_seconds() if loan.state == TaskState.OPEN else None

    def skip(self, task_id: int, **columns: Any) -> None:
        """A task that is answered stays so."""
        if (loan := self.get(task_id)).state == TaskState.OPEN:
            self.change(task_id, state=TaskState.SKIPPED, changed_at=now(), **columns)
            self._skipped(loan)

    def undo(self, task_id: int) -> Loan:
        if (loan := self.get(task_id)).state != TaskState.OPEN:
            self.reopen(task_id)
            self._withdraw(loan)
        return self.get(task_id)

    def change(self, task_id: int, **columns: Any) -> None:
        self.tx.run(self.sql.change, task=task_id, **columns)

    def first(self, statement: Select[*tuple[Any, ...]], **values: Any) -> Loan | None:
        """Runs a query in which `:reviewer` is this reviewer and `:now` the time."""
        return self.tx.run(statement, reviewer=self.id, now=now(), **self.queue, **values).first()

    def _skipped(self, loan: Loan) -> None:
        """What else a skip changes."""

    def _withdraw(self, loan: Loan) -> None:
        """Takes back the judgements of a task that was reopened."""
        raise NotImplementedError
