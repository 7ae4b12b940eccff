"""The queue as reviewers meet it: answer one task, get the next."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

from reviewapp.domain import Answer, Task
from reviewapp.errors import ReviewAppError
from reviewapp.review.history import Pace, pace_of
from reviewapp.review.loans import Loan
from reviewapp.review.pair_loans import PairLoans
from reviewapp.review.rounds import TURNS, head_start, open_round, round_count, round_sizes, undrawn
from reviewapp.store.transaction import ProjectStore, Transaction

SMALLEST_LEAD = 6


@dataclass(frozen=True)
class QueuePosition:
    """Where one reviewer is in the queue."""

    pace: Pace
    left: int  # About how many pairs they could still get, with the one in hand.
    undoable: int | None  # The task that `undo` would reopen.


class Planner:
    """Opens one project's rounds, one at a time.

    With `ahead`, as in a server, it plans the next round in the background shortly before this one runs
    out, so that nobody waits. Without, the queue depends on nothing but the seed and the answers.
    """

    def __init__(self, *, ahead: bool) -> None:
        self._ahead = ahead
        self._busy = threading.Lock()
        self._lead = SMALLEST_LEAD  # How many draws before a round's end to start on the next.
        self._lent = 0

    def open(self, store: ProjectStore, after: int) -> bool:
        """Makes sure that there are more than `after` rounds. False when nothing is left to draw."""
        with self._busy:
            with store.read() as tx:
                if round_count(tx) > after:
                    return True
            lent_before = self._lent
            opened = open_round(store, at_least=2 * self._lead if self._ahead else 0)
            # Stay ahead of the team's pace: allow for three times what went out during this planning.
            self._lead = max(SMALLEST_LEAD, self._lead * 3 // 4, 3 * (self._lent - lent_before))
            return opened

    def note_loan(self, tx: Transaction, loan: Loan) -> None:
        self._lent += 1
        if not self._ahead or loan.rank is None or self._busy.locked():
            return
        number, turn = divmod(loan.rank, TURNS)
        lead = max(self._lead, head_start(tx))
        if number == round_count(tx) - 1 and round_sizes(tx)[number] - turn <= lead:
            threading.Thread(target=self._open_quietly, args=(tx.store, number + 1), daemon=True).start()

    def _open_quietly(self, store: ProjectStore, after: int) -> None:
        try:
            self.open(store, after)
        except ReviewAppError as error:  # Whoever next needs the round tries again, and is told.
            logging.getLogger(__name__).warning("The next round could not be opened: %s", error)


class Queue:
    def __init__(self, store: ProjectStore, planner: Planner) -> None:
        self._store = store
        self._planner = planner

    def next_task(self, reviewer: str) -> Task | None:
        """The task that this reviewer holds, else a new one. None when nothing is left for them."""
        return self._then_next(reviewer, lambda loans: None)

    def judge(self, reviewer: str, task_id: int, answer: str, comment: str | None = None) -> None:
        """Stores an answer, or changes one."""
        with self._store.write() as tx:
            PairLoans.writing(tx, reviewer).answer(task_id, Answer(answer), comment)

    def judge_and_next(
        self, reviewer: str, task_id: int, answer: str, comment: str | None = None
    ) -> Task | None:
        return self._then_next(reviewer, lambda loans: loans.answer(task_id, Answer(answer), comment))

    def skip_and_next(self, reviewer: str, task_id: int) -> Task | None:
        return self._then_next(reviewer, lambda loans: loans.skip(task_id))

    def undo(self, reviewer: str, task_id: int | None = None) -> Task | None:
        """Reopens the last task answered or skipped. Naming the task makes a repeated request harmless."""
        with self._store.write() as tx:
            loans = PairLoans.writing(tx, reviewer)
            loan = loans.undo(task_id)
            return loans.task(loan) if loan else None

    def position(self, reviewer: str) -> QueuePosition:
        with self._store.read() as tx:
            loans = PairLoans.reading(tx, reviewer)
            last = loans.last_closed()
            left = undrawn(tx) + loans.waiting()
            if tx.settings.known_share:  # An exact count would stand still after a known-answer pair.
                left += -left % 50
            return QueuePosition(pace_of(tx, loans.id), left, last.id if last else None)

    def is_set_aside(self, reviewer: str) -> bool:
        with self._store.read() as tx:
            return PairLoans.reading(tx, reviewer).is_set_aside()

    def task(self, reviewer: str, task_id: int) -> Task:
        """One of this reviewer's own tasks, open or not."""
        with self._store.read() as tx:
            loans = PairLoans.reading(tx, reviewer)
            return loans.task(loans.get(task_id))

    def held(self, reviewer: str) -> int:
        """How many pairs this reviewer would get if they were not on loan to others."""
        with self._store.read() as tx:
            return PairLoans.reading(tx, reviewer).held_by_others()

    def _then_next(self, reviewer: str, first: Callable[[PairLoans], None]) -> Task | None:
        """One transaction for both steps, and so one wait for the disk."""
        with self._store.write() as tx:
            loans = PairLoans.writing(tx, reviewer)
            first(loans)
            if loan := loans.next():
                self._planner.note_loan(tx, loan)
                return loans.task(loan)
            set_aside, rounds = loans.is_set_aside(), round_count(tx)
        if set_aside or not self._planner.open(self._store, rounds):
            return None
        return self.next_task(reviewer)
