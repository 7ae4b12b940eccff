"""Record review: the reviewer picks every record of one record's entity.

A record is drawn at random, which gives estimates that do not depend on the pool. Or it is taken from a
matcher's cluster, and what is not picked comes back as a smaller cluster, until the cluster is split.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, String, bindparam, exists, func, select

from reviewapp.domain import Answer, LinkType, Record, TaskState
from reviewapp.errors import InputError
from reviewapp.keys.sets import ClusterSet
from reviewapp.review import judgements, record_answers
from reviewapp.review.history import Page, page_of
from reviewapp.review.loans import Loan, Loans
from reviewapp.review.records import pairable, partners, search
from reviewapp.store.matchers import find_matcher, matcher_output
from reviewapp.store.models import RecordTaskRow, SetAsideRow, now
from reviewapp.store.records import blank, record, register
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.users import find_user

LIKELY = 20
CLUSTER_SHOWN = 100
PICK_LIMIT = 1000

_COUNTS = ~exists().where(
    SetAsideRow.project_id == RecordTaskRow.project_id, SetAsideRow.user_id == RecordTaskRow.reviewer_id
)


@dataclass(frozen=True)
class RecordTask:
    id: int
    record: Record
    candidates: list[Record]
    picked: list[int]  # Record numbers: the reviewer's earlier matches, or their picks before an undo.
    matcher: str | None
    unsure: list[int]  # The reviewer was unsure of these. Left unpicked, they stay so.


class RecordLoans(Loans):
    noun, table, columns = "record task", RecordTaskRow, select(RecordTaskRow.__table__)
    same_queue = (RecordTaskRow.matcher.is_not_distinct_from(bindparam("matcher", type_=String())),)

    def _withdraw(self, loan: Loan) -> None:
        record_answers.withdraw(self.tx, loan)
        self.tx.stamp_labels()


class RecordReviews:
    def __init__(self, store: ProjectStore) -> None:
        self._store = store

    def next_task(self, reviewer: str, *, matcher: str | None = None) -> RecordTask | None:
        """A random record or, given a matcher that clusters, the next of its clusters."""
        with self._store.write() as tx:
            loans = RecordLoans.writing(tx, reviewer, matcher=matcher)
            if loan := loans.in_hand():
                return _task(tx, loan)
            chosen = None if loans.is_set_aside() else _choose(tx, loans.id, matcher)
            if chosen is None:
                return None
            loan = loans.lend(matcher=matcher, record=chosen[0], shown=chosen[1])
        if matcher is None:
            # Between transactions, since the first search builds an index and must not hold up writers.
            with self._store.read() as tx:
                likely = _likely_matches(tx, loan.record)
            with self._store.write() as tx:
                RecordLoans.reading(tx, reviewer).change(loan.id, shown=likely)
        return self.task(reviewer, loan.id)

    def task(self, reviewer: str, task_id: int) -> RecordTask:
        with self._store.read() as tx:
            return _task(tx, RecordLoans.reading(tx, reviewer).get(task_id))

    def judge(self, reviewer: str, task_id: int, picked: Collection[int], comment: str | None = None) -> None:
        """`picked` are record numbers, shown or searched for. The rest of those shown are non-matches."""
        with self._store.write() as tx:
            loans = RecordLoans.writing(tx, reviewer)
            loan = loans.get(task_id)
            chosen = _checked_picks(tx, loan.record, picked)
            others = [each.number for each in _task(tx, loan).candidates if each.number not in chosen]
            record_answers.store(tx, loan, chosen, others, judgements.checked_comment(comment))
            loans.mark_answered(loan, picked=chosen)
            tx.stamp_labels()

    def skip(self, reviewer: str, task_id: int) -> None:
        with self._store.write() as tx:
            RecordLoans.writing(tx, reviewer).skip(task_id)

    def undo(self, reviewer: str, task_id: int) -> RecordTask:
        with self._store.write() as tx:
            loans = RecordLoans.writing(tx, reviewer)
            loans.undo(task_id)
            return _task(tx, loans.get(task_id))

    def undoable(self, reviewer: str, *, matcher: str | None = None) -> int | None:
        with self._store.read() as tx:
            last = RecordLoans.reading(tx, reviewer, matcher=matcher).last_closed()
            return last.id if last else None

    def own(self, reviewer: str, *, offset: int = 0, limit: int = 25) -> Page[RecordTask]:
        """This reviewer's saved record reviews, newest first."""
        with self._store.read() as tx:
            user = find_user(tx.connection, reviewer) or 0
            mine = _tasks(tx).filter_by(reviewer_id=user, state=TaskState.ANSWERED)
            loans, total = page_of(tx, mine.order_by(RecordTaskRow.changed_at.desc()), offset, limit)
            return Page([_task(tx, loan) for loan in loans], total)

    def answered(self, *, matcher: str | None = None) -> int:
        with self._store.read() as tx:
            done = select(func.count(RecordTaskRow.id)).where(_COUNTS)
            done = done.filter_by(project_id=tx.project_id, matcher=matcher, state=TaskState.ANSWERED)
            return tx.connection.scalar(done) or 0


def reviewed_records(tx: Transaction) -> NDArray[np.int64]:
    """The records that were drawn at random and reviewed."""
    done = select(RecordTaskRow.record).filter_by(
        project_id=tx.project_id, matcher=None, state=TaskState.ANSWERED
    )
    return np.unique(np.array(tx.connection.scalars(done.where(_COUNTS)).all(), dtype=np.int64))


def _tasks(tx: Transaction) -> Select[*tuple[Any, ...]]:
    return select(RecordTaskRow.__table__).filter_by(project_id=tx.project_id)


def _task(tx: Transaction, loan: Loan) -> RecordTask:
    """The reviewer's present matches start out picked, or leaving them alone would overturn them."""
    said, is_blank = record_answers.present_answers(tx, loan), blank(tx)
    undone = [] if loan.state == TaskState.ANSWERED else loan.picked
    picked = sorted({*undone, *(other for other in said if said[other] == Answer.MATCH)})
    unsure = sorted(other for other in said if said[other] == Answer.UNSURE)
    # Nobody could tell a blank record from a non-match, so it is not offered.
    listed = dict.fromkeys(
        [*(number for number in [*loan.shown, *loan.picked] if not is_blank[number]), *picked]
    )
    candidates = [record(tx, number) for number in listed]
    return RecordTask(loan.id, record(tx, loan.record), candidates, picked, loan.matcher, unsure)


def _choose(tx: Transaction, reviewer_id: int, matcher: str | None) -> tuple[int, list[int]] | None:
    """The next record and, for a matcher, the rest of its cluster."""
    size, moment = len(register(tx).source), now()
    done, blocked = blank(tx).copy(), np.zeros(size, dtype=bool)
    for each in tx.connection.execute(_tasks(tx).filter_by(matcher=matcher).where(_COUNTS)):
        if each.state == TaskState.ANSWERED:
            done[[each.record, *(each.picked if matcher else [])]] = True
        elif each.reviewer_id == reviewer_id if each.state == TaskState.SKIPPED else each.expires_at > moment:
            blocked[each.record] = True
    order = tx.cached(
        "record order", ["records"], lambda: np.random.default_rng(tx.project.seed).permutation(size)
    )
    if matcher is None:
        free = order[~(done | blocked)[order]]
        return (int(free[0]), []) if len(free) else None
    output = matcher_output(tx, find_matcher(tx, matcher))
    if not isinstance(output, ClusterSet):
        raise InputError(f"The matcher {matcher!r} lists pairs, so it has no clusters to review.")
    clusters = np.where(done | np.isin(output.clusters, output.clusters[blocked]), -1, output.clusters)
    crowded = (clusters >= 0) & (np.bincount(clusters + 1)[clusters + 1] > 1)
    # From the other end, or this would show the matcher's answer for the records under random review.
    for number in order[crowded[order]][::-1]:
        if len(rest := np.flatnonzero((clusters == clusters[number]) & pairable(tx, number))):
            return int(number), rest[:CLUSTER_SHOWN].tolist()
    return None


def _likely_matches(tx: Transaction, number: int) -> list[int]:
    """Its candidates in the pool, and then what a search for its own values finds beyond them."""
    values = record(tx, number).fields.values()
    text = " ".join(value if isinstance(value, str) else " ".join(value) for value in values if value)
    found = [*partners(tx, number, LIKELY - 5), *search(tx, text, number, LIKELY)]
    return list(dict.fromkeys(found))[:LIKELY]


def _checked_picks(tx: Transaction, number: int, picked: Collection[int]) -> list[int]:
    chosen = sorted({int(each) for each in picked} - {number})
    if len(chosen) > PICK_LIMIT:
        raise InputError(f"Pick at most {PICK_LIMIT:,} records.")
    own_source = register(tx).locate(number)[0]
    for each in chosen:
        if register(tx).locate(each)[0] == own_source and tx.link_type == LinkType.LINK:
            raise InputError("This project links across sources: pick records of another source only.")
    return chosen
