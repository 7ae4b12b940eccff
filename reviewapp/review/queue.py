"""The queue as reviewers meet it: answer one task, get the next."""

import logging
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from reviewapp.domain import Answer, Kind, RecordTask, Task
from reviewapp.errors import ReviewAppError
from reviewapp.review import tickets
from reviewapp.review.history import Pace, pace_of
from reviewapp.review.judgements import checked_comment, on_erased
from reviewapp.review.loans import Loan
from reviewapp.review.pair_loans import PairLoans
from reviewapp.review.planning import open_round
from reviewapp.review.progress import TeamProgress, answered, progress, update_outlook
from reviewapp.review.record_reviews import RecordLoans, RecordReviews
from reviewapp.review.rounds import TURNS, head_start, round_count, round_sizes
from reviewapp.stats import tuning
from reviewapp.store.transaction import ProjectStore, Transaction

SMALLEST_LEAD = 6


@dataclass(frozen=True)
class QueuePosition:
    """Where one reviewer is in the queue."""

    pace: Pace
    undoable: int | None  # The ticket of the task that `undo` would reopen.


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
            opened = open_round(
                store, at_least=2 * self._lead if self._ahead else 0, with_outlook=self._ahead
            )
            # Stay ahead of the team's pace: allow for three times what went out during this planning.
            self._lead = max(SMALLEST_LEAD, self._lead * 3 // 4, 3 * (self._lent - lent_before))
            return opened

    def note_loan(self, tx: Transaction, loan: Loan) -> None:
        self._lent += 1
        if not self._ahead or loan.rank is None or loan.kind == Kind.RECHECK or self._busy.locked():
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

    def next_task(self, reviewer: str, *, records: bool = False) -> Task | RecordTask | None:
        """The task that this reviewer holds, else a new one. None when nothing is left for them.

        Only with `records` can it be a record review.
        """
        return self._then_next(reviewer, records, lambda tx: None)

    def judge(
        self, reviewer: str, task_id: int, answer: str, comment: str | None = None, *, seen: int | None = None
    ) -> None:
        """Stores an answer, or changes one."""
        with self._store.write() as tx:
            PairLoans.writing(tx, reviewer).answer(task_id, Answer(answer), comment, seen)

    def judge_and_next(
        self,
        reviewer: str,
        task_id: int,
        answer: str,
        comment: str | None = None,
        *,
        records: bool = False,
        seen: int | None = None,
    ) -> Task | RecordTask | None:
        return self._then_next(
            reviewer,
            records,
            lambda tx: PairLoans.writing(tx, reviewer).answer(task_id, Answer(answer), comment, seen),
        )

    def judge_record_and_next(
        self,
        reviewer: str,
        task_id: int,
        picked: Collection[int],
        comment: str | None = None,
        *,
        records: bool = True,
        seen: Collection[int] | None = None,
    ) -> Task | RecordTask | None:
        return self._then_next(
            reviewer,
            records,
            lambda tx: RecordLoans.writing(tx, reviewer).answer(task_id, picked, comment, seen),
        )

    def skip_and_next(
        self, reviewer: str, ticket: int, comment: str | None = None, *, records: bool = False
    ) -> Task | RecordTask | None:
        def skip(tx: Transaction) -> None:
            loans, task_id = _by_ticket(PairLoans.writing(tx, reviewer), ticket)
            if isinstance(loans, PairLoans) and not on_erased(tx, [loans.get(task_id).pair_id]):
                loans.skip(task_id, draft=checked_comment(comment))
            else:
                loans.skip(task_id)

        return self._then_next(reviewer, records, skip)

    def undo(self, reviewer: str, ticket: int) -> Task | RecordTask:
        """Reopens a task of either kind. Since it is named, a repeated request is harmless."""
        with self._store.write() as tx:
            return _reopened(PairLoans.writing(tx, reviewer), ticket)

    def undo_last(self, reviewer: str) -> Task | RecordTask | None:
        with self._store.write() as tx:
            pairs = PairLoans.writing(tx, reviewer)
            return _reopened(pairs, ticket) if (ticket := _last_ticket(pairs)) else None

    def position(self, reviewer: str) -> QueuePosition:
        with self._store.read() as tx:
            pairs = PairLoans.reading(tx, reviewer)
            return QueuePosition(pace_of(tx, pairs.id), _last_ticket(pairs))

    def progress(self, reviewer: str, *, update: bool = False) -> TeamProgress:
        """With `update` it may wait for an estimate. A server otherwise makes one as it plans each round."""
        if update:
            update_outlook(self._store)
        with self._store.read() as tx:
            return progress(PairLoans.reading(tx, reviewer))

    def answered(self) -> int:
        """By the whole team. Unlike the number of labels, it moves for a recheck too."""
        with self._store.read() as tx:
            return answered(tx)

    def is_set_aside(self, reviewer: str) -> bool:
        with self._store.read() as tx:
            return PairLoans.reading(tx, reviewer).is_set_aside()

    def task(self, reviewer: str, task_id: int) -> Task:
        """One of this reviewer's own tasks, open or not."""
        with self._store.read() as tx:
            loans = PairLoans.reading(tx, reviewer)
            return loans.task(loans.get(task_id))

    def draft(self, reviewer: str, task_id: int) -> str | None:
        """The comment that came with a pair's skip, or with its answer before that was undone."""
        with self._store.read() as tx:
            draft: str | None = PairLoans.reading(tx, reviewer).get(task_id).draft
            return draft

    def held(self, reviewer: str) -> int:
        """How many pairs this reviewer would get if they were not on loan to others."""
        with self._store.read() as tx:
            return PairLoans.reading(tx, reviewer).held_by_others()

    def _then_next(
        self, reviewer: str, records: bool, first: Callable[[Transaction], None]
    ) -> Task | RecordTask | None:
        """A pair is lent in the transaction of the first step, so there is one wait for the disk."""
        with self._store.write() as tx:
            first(tx)
            pairs = PairLoans.writing(tx, reviewer)
            records = records and tx.settings.mixes_records
            wants_record = records and _record_is_next(pairs)
            if not wants_record and (loan := pairs.in_hand() or pairs.lend_next()):
                self._planner.note_loan(tx, loan)
                return pairs.task(loan)
            set_aside, rounds = pairs.is_set_aside(), round_count(tx)
        if set_aside:
            return None
        reviews = RecordReviews(self._store)
        if wants_record:
            return reviews.next_task(reviewer) or self.next_task(reviewer)
        if self._planner.open(self._store, rounds):
            return self.next_task(reviewer, records=records)
        return reviews.next_task(reviewer) if records else None


def _records_of(pairs: PairLoans) -> RecordLoans:
    return RecordLoans(pairs.tx, pairs.reviewer, pairs.id, {"matcher": None})


def _by_ticket(pairs: PairLoans, ticket: int) -> tuple[PairLoans | RecordLoans, int]:
    return (pairs, ticket) if ticket < tickets.RECORDS else (_records_of(pairs), ticket - tickets.RECORDS)


def _reopened(pairs: PairLoans, ticket: int) -> Task | RecordTask:
    loans, task_id = _by_ticket(pairs, ticket)
    return loans.task(loans.undo(task_id))


def _last_ticket(pairs: PairLoans) -> int | None:
    kinds = ((0, pairs), (tickets.RECORDS, _records_of(pairs)))
    closed = [(loan.changed_at, first + loan.id) for first, loans in kinds if (loan := loans.last_closed())]
    return max(closed)[1] if closed else None


def _record_is_next(pairs: PairLoans) -> bool:
    """What was shown or undone last comes back first. Otherwise the two kinds take turns, in runs."""
    records = _records_of(pairs)
    pair, record = pairs.held(), records.held()
    if pair or record:
        return record is not None and (pair is None or record.changed_at > pair.changed_at)
    last_pair, last_record = (
        loan.changed_at if (loan := loans.last_closed()) else datetime.min for loans in (pairs, records)
    )
    if last_record > last_pair:
        return (
            last_pair > datetime.min
            and records.closed_since(last_pair, tuning.RECORD_RUN) < tuning.RECORD_RUN
        )
    # A short round says that few pairs are left that need thought.
    run = min([tuning.PAIR_RUN, *round_sizes(pairs.tx)[-1:]])
    return pairs.closed_since(last_record, run) >= run
