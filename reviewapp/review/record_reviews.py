"""Record review: the reviewer picks every record of one record's entity.

A record is drawn at random, which samples its likely pairs and sees outside the pool. Or it is taken from a
matcher's cluster, and what is not picked comes back as a smaller cluster, until the cluster is split.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Select, String, bindparam, exists, func, select

from reviewapp.domain import Answer, LinkType, RecordTask, TaskState
from reviewapp.errors import InputError
from reviewapp.keys.sets import ClusterSet
from reviewapp.review import judgements, record_answers
from reviewapp.review.history import Page, page_of
from reviewapp.review.loans import LARGEST_ID, Loan, Loans, live
from reviewapp.review.records import candidate_lists, pairable, partners, search
from reviewapp.sampling.records import LISTED, RecordDraws
from reviewapp.store.matchers import find_matcher, matcher_output
from reviewapp.store.models import RecordTaskRow, SetAsideRow, now
from reviewapp.store.pool import pool_codes
from reviewapp.store.records import blank, record, register
from reviewapp.store.transaction import ProjectStore, Transaction

LIKELY = 20
CLUSTER_SHOWN = 100
PICK_LIMIT = 1000

_COUNTS = ~exists().where(
    SetAsideRow.project_id == RecordTaskRow.project_id, SetAsideRow.user_id == RecordTaskRow.reviewer_id
)


class RecordLoans(Loans):
    noun, table, columns = "record task", RecordTaskRow, select(RecordTaskRow.__table__)
    same_queue = (RecordTaskRow.matcher.is_not_distinct_from(bindparam("matcher", type_=String())),)

    def answer(self, task_id: int, picked: Collection[int], comment: str | None = None) -> None:
        """`picked` are record numbers, shown or searched for. The rest of those shown are non-matches."""
        loan = self.get(task_id)
        chosen = _checked_picks(self.tx, loan.record, picked)
        others = [each.number for each in self.task(loan).candidates if each.number not in chosen]
        record_answers.store(self.tx, loan, chosen, others, judgements.checked_comment(comment))
        self.mark_answered(loan, picked=chosen)
        self.tx.stamp_labels()

    def task(self, loan: Loan) -> RecordTask:
        """The reviewer's present matches start out picked, or leaving them alone would overturn them."""
        tx = self.tx
        said, is_blank = record_answers.present_answers(tx, loan), blank(tx)
        undone = [] if loan.state == TaskState.ANSWERED else loan.picked
        picked = sorted({*undone, *(other for other in said if said[other] == Answer.MATCH)})
        unsure = sorted(other for other in said if said[other] == Answer.UNSURE)
        # Nobody could tell a blank record from a non-match, so it is not offered.
        listed = dict.fromkeys(
            [*(number for number in [*loan.shown, *loan.picked] if not is_blank[number]), *picked]
        )
        candidates = [record(tx, number) for number in listed]
        return RecordTask(
            loan.id, self.reviewer, record(tx, loan.record), candidates, picked, loan.matcher, unsure
        )

    def _withdraw(self, loan: Loan) -> None:
        record_answers.withdraw(self.tx, loan)
        self.tx.stamp_labels()


class RecordReviews:
    def __init__(self, store: ProjectStore) -> None:
        self._store = store

    def next_task(self, reviewer: str, *, matcher: str | None = None) -> RecordTask | None:
        """A random record or, given a matcher that clusters, the next of its clusters."""
        while True:
            # Chosen from a snapshot, since the first search builds an index and must not hold up writers.
            with self._store.read() as tx:
                loans = RecordLoans.reading(tx, reviewer, matcher=matcher)
                chosen = None if loans.held() or loans.is_set_aside() else _choose(tx, loans.id, matcher)
                pool_size = len(pool_codes(tx))
            with self._store.write() as tx:
                loans = RecordLoans.writing(tx, reviewer, matcher=matcher)
                if (loan := loans.in_hand()) or chosen is None:
                    return loans.task(loan) if loan else None
                if not _spoken_for(tx, loans.id, matcher, RecordTaskRow.record == chosen[0]):
                    loan = loans.lend(matcher=matcher, record=chosen[0], shown=chosen[1], pool_size=pool_size)
                    return loans.task(loan)

    def task(self, reviewer: str, task_id: int) -> RecordTask:
        with self._store.read() as tx:
            loans = RecordLoans.reading(tx, reviewer)
            return loans.task(loans.get(task_id))

    def judge(self, reviewer: str, task_id: int, picked: Collection[int], comment: str | None = None) -> None:
        with self._store.write() as tx:
            RecordLoans.writing(tx, reviewer).answer(task_id, picked, comment)

    def skip(self, reviewer: str, task_id: int) -> None:
        with self._store.write() as tx:
            RecordLoans.writing(tx, reviewer).skip(task_id)

    def undo(self, reviewer: str, task_id: int) -> RecordTask:
        with self._store.write() as tx:
            loans = RecordLoans.writing(tx, reviewer)
            return loans.task(loans.undo(task_id))

    def undoable(self, reviewer: str, *, matcher: str | None = None) -> int | None:
        with self._store.read() as tx:
            last = RecordLoans.reading(tx, reviewer, matcher=matcher).last_closed()
            return last.id if last else None

    def own(self, reviewer: str, *, offset: int = 0, limit: int = 25) -> Page[RecordTask]:
        """This reviewer's saved record reviews, newest first."""
        with self._store.read() as tx:
            loans = RecordLoans.reading(tx, reviewer)
            mine = _tasks(tx).filter_by(reviewer_id=loans.id, state=TaskState.ANSWERED)
            found, total = page_of(tx, mine.order_by(RecordTaskRow.changed_at.desc()), offset, limit)
            return Page(list(map(loans.task, found)), total)

    def answered(self, *, matcher: str | None = None) -> int:
        with self._store.read() as tx:
            done = select(func.count(RecordTaskRow.id)).where(_COUNTS)
            done = done.filter_by(project_id=tx.project_id, matcher=matcher, state=TaskState.ANSWERED)
            return tx.connection.scalar(done) or 0


def reviewed_records(tx: Transaction) -> NDArray[np.int64]:
    """The records that were drawn at random and reviewed."""
    return np.array(sorted(_pool_sizes(tx)), dtype=np.int64)


def record_draws(tx: Transaction) -> RecordDraws | None:
    if not (sizes := _pool_sizes(tx)):
        return None
    codes, listed = pool_codes(tx), candidate_lists(tx).listed
    listed = np.pad(listed, ((0, 0), (0, len(codes) - listed.shape[1])))
    population = max(int(np.count_nonzero(~blank(tx))), len(sizes))
    return RecordDraws(population, np.array(list(sizes)), np.array(list(sizes.values())), codes, listed)


def _pool_sizes(tx: Transaction) -> dict[int, int]:
    """By reviewed record, in the order of the reviews."""
    done = select(RecordTaskRow.record, func.coalesce(RecordTaskRow.pool_size, LARGEST_ID))
    done = done.filter_by(project_id=tx.project_id, matcher=None, state=TaskState.ANSWERED)
    return dict(tx.connection.execute(done.where(_COUNTS).order_by(RecordTaskRow.id)).all())


def _tasks(tx: Transaction) -> Select[*tuple[Any, ...]]:
    return select(RecordTaskRow.__table__).filter_by(project_id=tx.project_id)


def _spoken_for(
    tx: Transaction, reviewer_id: int, matcher: str | None, *only: ColumnElement[bool]
) -> Sequence[Loan]:
    """The tasks that are answered, held by anyone, or skipped by this reviewer."""
    task = RecordTaskRow
    skipped = (task.state == TaskState.SKIPPED) & (task.reviewer_id == reviewer_id)
    query = select(task.record, task.state, *([task.picked] if matcher else []))
    query = query.filter_by(project_id=tx.project_id, matcher=matcher).where(_COUNTS, *only)
    return tx.run(query.where((task.state == TaskState.ANSWERED) | skipped | live(task)), now=now()).all()


def _choose(tx: Transaction, reviewer_id: int, matcher: str | None) -> tuple[int, list[int]] | None:
    """The next record and its likely matches or, for a matcher, the rest of its cluster."""
    size, taken = len(register(tx)), _spoken_for(tx, reviewer_id, matcher)
    order = tx.cached(
        "record order", ["records"], lambda: np.random.default_rng(tx.project.seed).permutation(size)
    )
    if matcher is None:
        is_blank, records = blank(tx), {each.record for each in taken}
        free = next((int(number) for number in order if number not in records and not is_blank[number]), None)
        return None if free is None else (free, _likely_matches(tx, free))
    done, blocked = blank(tx).copy(), np.zeros(size, dtype=bool)
    for each in taken:
        if each.state == TaskState.ANSWERED:
            done[[each.record, *each.picked]] = True
        else:
            blocked[each.record] = True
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
    found = [*partners(tx, number, LISTED), *search(tx, text, number, LIKELY)]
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
