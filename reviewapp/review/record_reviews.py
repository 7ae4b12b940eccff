"""Record review: the reviewer picks every record of one record's entity.

A record is drawn at random, which samples its likely pairs and sees outside the pool. Or it is taken from a
matcher's cluster, and what is not picked comes back as a smaller cluster, until the cluster is split.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import Result, Select, String, bindparam, exists, func, select

from reviewapp.domain import Answer, LinkType, RecordTask, TaskState
from reviewapp.errors import InputError, NotAllowedError
from reviewapp.keys.sets import ClusterSet
from reviewapp.review import judgements, record_answers
from reviewapp.review.history import Page, fitting, page_of
from reviewapp.review.loans import LARGEST_ID, PROJECT, REVIEWER, Loan, Loans, StaleAnswerError, live
from reviewapp.review.records import beside_first, candidate_lists, kept_lately, pairable, partners, search
from reviewapp.sampling.records import LISTED, Cohorts, RecordDraws
from reviewapp.store.matchers import find_matcher, matcher_output
from reviewapp.store.models import RecordTaskRow, SetAsideRow, now
from reviewapp.store.pool import Positions, pool_codes
from reviewapp.store.records import blank, erased, present, record, record_sample, register, sampled
from reviewapp.store.settings import Settings
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.updates import present_pairs, updates

LIKELY = 20
CLUSTER_SHOWN = 100
PICK_LIMIT = 1000

_COUNTS = ~exists().where(
    SetAsideRow.project_id == RecordTaskRow.project_id, SetAsideRow.user_id == RecordTaskRow.reviewer_id
)
_SAME_QUEUE = RecordTaskRow.matcher.is_not_distinct_from(bindparam("matcher", type_=String()))
# The records whose tasks are answered, held by anyone, or skipped by this reviewer.
_TAKEN = select(RecordTaskRow.record).where(
    RecordTaskRow.project_id == PROJECT,
    _SAME_QUEUE,
    _COUNTS,
    (RecordTaskRow.state == TaskState.ANSWERED)
    | (RecordTaskRow.state == TaskState.SKIPPED) & (RecordTaskRow.reviewer_id == REVIEWER)
    | live(RecordTaskRow),
)
_REVIEWS = (
    select(RecordTaskRow.record, func.coalesce(RecordTaskRow.pool_size, LARGEST_ID))
    .filter_by(project_id=PROJECT, matcher=None, state=TaskState.ANSWERED)
    .where(_COUNTS)
    .order_by(RecordTaskRow.id)
)
_IS_TAKEN = _TAKEN.where(RecordTaskRow.record == bindparam("record"))
_TAKEN_WITH_PICKS = _TAKEN.add_columns(RecordTaskRow.state, RecordTaskRow.picked)


@dataclass(frozen=True, kw_only=True)
class OwnReview(RecordTask):
    made_at: datetime


class RecordLoans(Loans):
    noun, table, columns = "record task", RecordTaskRow, select(RecordTaskRow.__table__)
    same_queue = (_SAME_QUEUE,)

    def answer(
        self,
        task_id: int,
        picked: Collection[int],
        comment: str | None = None,
        seen: Collection[int] | None = None,
    ) -> None:
        """`picked` are record numbers, shown or searched for. The rest of those shown are non-matches.

        `seen` are those that the screen began with. A match that was given since is not overturned.
        """
        loan = self.get(task_id)
        chosen = _checked_picks(self.tx, loan.record, picked)
        listed, before, _ = self._listing(loan)
        check_listed(self.tx.settings, chosen, [*listed, *loan.shown])
        if seen is not None and set(before) - {*seen, *chosen}:
            raise StaleAnswerError("You have given this record a match elsewhere since this page was opened.")
        others = [number for number in listed if number not in chosen]
        if erased(self.tx)[[loan.record, *loan.shown, *chosen]].any():  # The comment may quote that record.
            comment = None
        record_answers.store(self.tx, loan, chosen, others, judgements.checked_comment(comment))
        self.mark_answered(loan, picked=chosen)
        self.tx.stamp_labels()

    def task(self, loan: Loan) -> RecordTask:
        listed, picked, unsure = self._listing(loan)
        first, *candidates = (record(self.tx, number) for number in (loan.record, *listed))
        return RecordTask(loan.id, self.reviewer, first, candidates, picked, loan.matcher, unsure)

    def _listing(self, loan: Loan) -> tuple[list[int], list[int], list[int]]:
        """The records that are listed, those that are picked, and those that the reviewer was unsure of.

        Their present matches start out picked, or leaving them alone would overturn them.
        """
        said, is_blank = record_answers.present_answers(self.tx, loan), blank(self.tx)
        undone = [] if loan.state == TaskState.ANSWERED else loan.picked
        picked = sorted({*undone, *(other for other in said if said[other] == Answer.MATCH)})
        picked = [other for other in picked if present(self.tx)[other]]
        unsure = sorted(other for other in said if said[other] == Answer.UNSURE)
        # Nobody could tell a blank record from a non-match, so it is not offered.
        offered = [number for number in [*loan.shown, *loan.picked] if not is_blank[number]]
        return list(dict.fromkeys([*offered, *picked])), picked, unsure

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
                if not _spoken_for(tx, _IS_TAKEN, loans.id, matcher, record=chosen[0]).first():
                    loan = loans.lend(matcher=matcher, record=chosen[0], shown=chosen[1], pool_size=pool_size)
                    return loans.task(loan)

    def prepare(self, reviewer: str) -> None:
        """Does the slow part of their next random record's review ahead of time. It lends nothing."""
        with self._store.read() as tx:
            if chosen := _choose(tx, RecordLoans.reading(tx, reviewer).id, None):
                beside_first(tx, (chosen[0], *chosen[1]))

    def task(self, reviewer: str, task_id: int) -> RecordTask:
        with self._store.read() as tx:
            loans = RecordLoans.reading(tx, reviewer)
            return loans.task(loans.get(task_id))

    def judge(
        self,
        reviewer: str,
        task_id: int,
        picked: Collection[int],
        comment: str | None = None,
        *,
        seen: Collection[int] | None = None,
    ) -> None:
        with self._store.write() as tx:
            RecordLoans.writing(tx, reviewer).answer(task_id, picked, comment, seen)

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

    def own(self, reviewer: str, *, text: str = "", offset: int = 0, limit: int = 25) -> Page[OwnReview]:
        """Their saved reviews, newest first. `text` is looked for in each record and its matches."""
        with self._store.read() as tx:
            loans = RecordLoans.reading(tx, reviewer)
            mine = _tasks(tx).filter_by(reviewer_id=loans.id, state=TaskState.ANSWERED)
            mine = mine.order_by(RecordTaskRow.changed_at.desc())
            if text.strip():
                found = tx.connection.execute(mine).all()
                found = [
                    found[at]
                    for at in fitting(tx, text, [([each.record, *each.picked], None) for each in found])
                ]
                found, total = found[offset : offset + limit], len(found)
            else:
                found, total = page_of(tx, mine, offset, limit)
            return Page(
                [OwnReview(**vars(loans.task(each)), made_at=each.changed_at) for each in found], total
            )

    def answered(self, *, matcher: str | None = None) -> int:
        with self._store.read() as tx:
            done = select(func.count(RecordTaskRow.id)).where(_COUNTS)
            done = done.filter_by(project_id=tx.project_id, matcher=matcher, state=TaskState.ANSWERED)
            return tx.connection.scalar(done) or 0


def check_listed(settings: Settings, numbers: Iterable[int], listed: Collection[int]) -> None:
    """Naming records one after another would be a way to read them all."""
    if not settings.search and not set(numbers) <= set(listed):
        raise NotAllowedError("This project has no search, so only the listed records can be picked.")


def reviewed_records(tx: Transaction) -> Positions:
    """The records that were drawn at random and reviewed."""
    records: Positions = np.sort(random_reviews(tx)[0])
    return records


def record_draws(tx: Transaction) -> RecordDraws | None:
    records, pool_sizes = random_reviews(tx)
    if not len(records):
        return None
    codes, listed = pool_codes(tx), candidate_lists(tx).listed
    listed = np.pad(listed, ((0, 0), (0, len(codes) - listed.shape[1])))
    ends = 1 if record_sample(tx) else 2
    return RecordDraws(cohorts(tx), records, pool_sizes, codes, listed, present_pairs(tx), ends)


def cohorts(tx: Transaction) -> Cohorts:
    def build() -> Cohorts:
        era = np.searchsorted([each.numbered for each in updates(tx)], np.arange(len(blank(tx))), "right")
        starts = np.array([0, *(each.pool_size + 1 for each in updates(tx))])
        return Cohorts(np.where(sampled(tx) & ~blank(tx), era, -1).astype(np.int16), starts)

    return tx.cached("cohorts", ["records", "settings"], build)


def random_reviews(tx: Transaction) -> Positions:
    """A row of the reviewed records, in the order of the reviews, and one of the pool's size at each."""
    return np.array(list(dict(tx.run(_REVIEWS).all()).items()), dtype=np.int64).reshape(-1, 2).T


def _tasks(tx: Transaction) -> Select[*tuple[Any, ...]]:
    return select(RecordTaskRow.__table__).filter_by(project_id=tx.project_id)


def _spoken_for(
    tx: Transaction, query: Select[*tuple[Any, ...]], reviewer_id: int, matcher: str | None, **values: Any
) -> Result[*tuple[Any, ...]]:
    return tx.run(query, reviewer=reviewer_id, matcher=matcher, now=now(), **values)


def _choose(tx: Transaction, reviewer_id: int, matcher: str | None) -> tuple[int, list[int]] | None:
    """The next record and its likely matches or, for a matcher, the rest of its cluster."""
    size = len(register(tx))
    order = tx.cached(
        "record order", ["records"], lambda: np.random.default_rng(tx.project.seed).permutation(size)
    )
    if matcher is None:
        cohort = cohorts(tx).of.copy()
        cohort[_spoken_for(tx, _TAKEN, reviewer_id, None).scalars().all()] = -1
        wanted = (each for each in cohorts(tx).most_owed(*random_reviews(tx)) if (cohort == each).any())
        free = next((int(number) for each in wanted for number in order if cohort[number] == each), None)
        return None if free is None else (free, _likely_matches(tx, free))
    done, blocked = blank(tx).copy(), np.zeros(size, dtype=bool)
    for each in _spoken_for(tx, _TAKEN_WITH_PICKS, reviewer_id, matcher):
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
    waiting = order[crowded[order]][::-1]
    begun = np.isin(clusters[waiting], output.clusters[done & ~blank(tx)])  # The rest of a split one is next.
    for number in np.append(waiting[begun], waiting[~begun]).tolist():
        if len(rest := np.flatnonzero((clusters == clusters[number]) & pairable(tx, number))):
            return int(number), rest[:CLUSTER_SHOWN].tolist()
    return None


def _likely_matches(tx: Transaction, number: int) -> list[int]:
    """Its candidates in the pool, and then what a search for its own values finds beyond them."""

    def find() -> list[int]:
        values = record(tx, number, revealed=True).fields.values()
        text = " ".join(value if isinstance(value, str) else " ".join(value) for value in values if value)
        found = [*partners(tx, number, LISTED), *search(tx, text, number, LIKELY, masked_too=True)]
        return list(dict.fromkeys(found))[:LIKELY]

    return kept_lately(tx, ("likely matches", number), find)


def _checked_picks(tx: Transaction, number: int, picked: Collection[int]) -> list[int]:
    chosen = sorted({int(each) for each in picked} - {number})
    if len(chosen) > PICK_LIMIT:
        raise InputError(f"Pick at most {PICK_LIMIT:,} records.")
    own_source = register(tx).locate(number)[0]
    for each in chosen:
        if register(tx).locate(each)[0] == own_source and tx.link_type == LinkType.LINK:
            raise InputError("This project links across sources: pick records of another source only.")
    return chosen
