"""Lending a queued pair to one reviewer, and taking the answer back."""

import random

from sqlalchemy import Select, bindparam, exists, func, select

from reviewapp.domain import Answer, Kind, Task, TaskState
from reviewapp.review import judgements
from reviewapp.review.judgements import NewJudgement
from reviewapp.review.labels import OF_TASK, QUEUED, settle
from reviewapp.review.loans import PROJECT, REVIEWER, SET_ASIDE, Loan, Loans, StaleAnswerError, live
from reviewapp.review.rechecks import next_recheck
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
_LAPSED = select(TaskRow.id).where(
    TaskRow.pair_id == PairRow.id, TaskRow.reviewer_id == REVIEWER, TaskRow.kind != Kind.RECHECK
)
_TO_LEND = (
    select(PairRow.id, _LAPSED.scalar_subquery().label("lapsed")).where(~SET_ASIDE, *_NEW_TO_ME).limit(1)
)
_FIRST_FREE = _TO_LEND.where(QUEUED, PairRow.wanted > _ON_LOAN).order_by(PairRow.rank)
_HELD = select(func.count(PairRow.id)).where(QUEUED, *_NEW_TO_ME, PairRow.wanted <= _ON_LOAN)
_WAITING = select(func.count(PairRow.id)).where(QUEUED, *_NEW_TO_ME)
# Scattered, so that a run of checks does not follow the order of the file that they were imported from.
_KNOWN = _TO_LEND.where(PairRow.known, ~QUEUED).order_by(PairRow.id % 1009 * 619 % 1009)
_ANSWER = select(JudgementRow.__table__).join(TaskRow, OF_TASK).where(TaskRow.id == bindparam("task"))
_MINE_OF_PAIR = select(TaskRow.id).filter_by(
    pair_id=bindparam("pair"), reviewer_id=REVIEWER, state=TaskState.ANSWERED
)


class PairLoans(Loans):
    noun, table = "task", TaskRow
    columns = select(TaskRow.__table__, PairRow.left_record, PairRow.right_record, PairRow.rank).join(PairRow)

    def lend_next(self) -> Loan | None:
        """A recheck that is due, else the first free pair in the queue."""
        if pair := next_recheck(self):
            kind = Kind.RECHECK
        elif pair := self.first(_FIRST_FREE):
            known = self.first(_KNOWN) if self._due_for_check(pair.id) else None
            pair, kind = (known, Kind.CHECK) if known else (pair, Kind.REVIEW)
        else:
            return None
        if not pair.lapsed:
            return self.lend(pair_id=pair.id, kind=kind)
        self.reopen(pair.lapsed, kind=kind)
        return self.get(pair.lapsed)

    def held_by_others(self) -> int:
        return self._count(_HELD)

    def waiting(self) -> int:
        return self._count(_WAITING)

    def answer(
        self, task_id: int, answer: Answer, comment: str | None = None, seen: int | None = None
    ) -> None:
        """The same answer sent again changes nothing. `seen` is the judgement that it may replace, or 0."""
        loan, text = self.get(task_id), judgements.checked_comment(comment)
        loans = [loan]
        if loan.state == TaskState.ANSWERED:
            before = self.first(_ANSWER, task=loan.id)
            if before and before.answer == answer and (comment is None or text == before.comment):
                return
            if before and seen not in (None, before.id):
                raise StaleAnswerError(f"You have already answered this pair: {before.answer}.")
            # A change of mind holds for every time that they were asked, or they could outvote themselves.
            loans = list(
                map(self.get, self.tx.run(_MINE_OF_PAIR, pair=loan.pair_id, reviewer=self.id).scalars().all())
            )
        judgements.append(self.tx, [self._judgement(each, answer, text) for each in loans])

    def _judgement(self, loan: Loan, answer: Answer, comment: str | None) -> NewJudgement:
        seconds, recheck = (
            self.mark_answered(loan, draft=None),
            loan.id if loan.kind == Kind.RECHECK else None,
        )
        return NewJudgement(
            loan.pair_id, self.id, answer, loan.kind, comment, seconds, recheck_task_id=recheck
        )

    def task(self, loan: Loan) -> Task:
        return Task(
            loan.id, self.reviewer, record(self.tx, loan.left_record), record(self.tx, loan.right_record)
        )

    def _skipped(self, loan: Loan) -> None:
        settle(self.tx, [loan.pair_id])

    def _withdraw(self, loan: Loan) -> None:
        own = self.first(_ANSWER, task=loan.id)
        if own:
            self.change(loan.id, draft=own.comment)
        judgements.take_back(self.tx, [own] if own and own.kind == loan.kind else [], restore=False)
        settle(self.tx, [loan.pair_id])

    def _count(self, query: Select[int]) -> int:
        return row[0] if (row := self.first(query)) else 0

    def _due_for_check(self, pair_id: int) -> bool:
        share = self.tx.settings.known_share
        if not share:
            return False
        last = self.last_closed()
        return random.Random(f"{self.tx.project.seed} {pair_id} {last and last.id}").random() < share
