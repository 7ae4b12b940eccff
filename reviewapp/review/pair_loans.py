"""Lending a queued pair to one reviewer, and taking the answer back."""

import random

from sqlalchemy import Select, bindparam, exists, func, select

from reviewapp.domain import Answer, Kind, Task, TaskState
from reviewapp.review import judgements
from reviewapp.review.judgements import NewJudgement
from reviewapp.review.labels import IS_RULING, QUEUED, settle
from reviewapp.review.loans import PROJECT, REVIEWER, SET_ASIDE, Loan, Loans, live
from reviewapp.store.models import JudgementRow, PairRow, TaskRow
from reviewapp.store.records import record

_NEW_TO_ME = (
    PairRow.project_id == PROJECT,
    ~exists().where(
        TaskRow.pair_id == PairRow.id, TaskRow.reviewer_id == REVIEWER, TaskRow.state != TaskState.OPEN
    ),
    ~exists().where(
        JudgementRow.pair_id == PairRow.id, JudgementRow.reviewer_id + 0 == REVIEWER, JudgementRow.standing
    ),
)
_ON_LOAN = select(func.count()).where(TaskRow.pair_id == PairRow.id, live(TaskRow)).scalar_subquery()
_LAPSED = select(TaskRow.id).where(TaskRow.pair_id == PairRow.id, TaskRow.reviewer_id == REVIEWER)
_TO_LEND = (
    select(PairRow.id, _LAPSED.scalar_subquery().label("lapsed")).where(~SET_ASIDE, *_NEW_TO_ME).limit(1)
)
_FIRST_FREE = _TO_LEND.where(QUEUED, PairRow.wanted > _ON_LOAN).order_by(PairRow.rank)
_HELD = select(func.count(PairRow.id)).where(QUEUED, *_NEW_TO_ME, PairRow.wanted <= _ON_LOAN)
_WAITING = select(func.count(PairRow.id)).where(QUEUED, *_NEW_TO_ME)
# Scattered, so that a run of checks does not follow the order of the file that they were imported from.
_KNOWN = _TO_LEND.where(PairRow.known, ~QUEUED).order_by(PairRow.id % 1009 * 619 % 1009)
_MY_ANSWER = select(JudgementRow.answer, JudgementRow.comment).where(
    JudgementRow.pair_id == bindparam("pair"),
    JudgementRow.reviewer_id + 0 == REVIEWER,
    JudgementRow.standing,
    ~IS_RULING,
)


class PairLoans(Loans):
    noun, table = "task", TaskRow
    columns = select(TaskRow.__table__, PairRow.left_record, PairRow.right_record, PairRow.rank).join(PairRow)

    def next(self) -> Loan | None:
        """The task in hand, else the first free pair in the queue."""
        if loan := self.in_hand():
            return loan
        if (pair := self.first(_FIRST_FREE)) is None:
            return None
        known = self.first(_KNOWN) if self._due_for_check(pair.id) else None
        pair, kind = (known, Kind.CHECK) if known else (pair, Kind.REVIEW)
        if not pair.lapsed:
            return self.lend(pair_id=pair.id, kind=kind)
        self.reopen(pair.lapsed, kind=kind)
        return self.get(pair.lapsed)

    def held_by_others(self) -> int:
        return self._count(_HELD)

    def waiting(self) -> int:
        return self._count(_WAITING)

    def answer(self, task_id: int, answer: Answer, comment: str | None = None) -> None:
        """The same answer sent again changes nothing."""
        loan, text = self.get(task_id), judgements.checked_comment(comment)
        if loan.state == TaskState.ANSWERED:
            before = self.first(_MY_ANSWER, pair=loan.pair_id)
            if before and before.answer == answer and (comment is None or text == before.comment):
                return
        seconds = self.mark_answered(loan)
        judgements.append(self.tx, [NewJudgement(loan.pair_id, self.id, answer, loan.kind, text, seconds)])

    def task(self, loan: Loan) -> Task:
        return Task(
            loan.id, self.reviewer, record(self.tx, loan.left_record), record(self.tx, loan.right_record)
        )

    def _skipped(self, loan: Loan) -> None:
        settle(self.tx, [loan.pair_id])

    def _withdraw(self, loan: Loan) -> None:
        judgements.withdraw(self.tx, loan.pair_id, self.id, loan.kind)

    def _count(self, query: Select[int]) -> int:
        return row[0] if (row := self.first(query)) else 0

    def _due_for_check(self, pair_id: int) -> bool:
        share = self.tx.settings.known_share
        if not share:
            return False
        last = self.last_closed()
        return random.Random(f"{self.tx.project.seed} {pair_id} {last and last.id}").random() < share
