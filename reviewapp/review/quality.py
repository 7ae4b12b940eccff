"""How good each reviewer's work is, and setting it aside."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median
from typing import Any

from sqlalchemy import delete, insert, select

from reviewapp.domain import Answer, Kind
from reviewapp.errors import NotFoundError
from reviewapp.review.imports import whole_labels
from reviewapp.review.labels import settle
from reviewapp.review.loans import recall_loans
from reviewapp.review.resolving import LABEL_OF
from reviewapp.stats.agreement import ReviewerAgreement, agreement
from reviewapp.store.models import JudgementRow, PairRow, SetAsideRow, UserRow
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.users import find_user


@dataclass(frozen=True)
class ReviewerWork:
    name: str
    answers: int
    seconds: float | None  # The median for one pair.
    unsure_rate: float
    known_answers: int  # Known-answer pairs on which they said match or non-match.
    known_accuracy: float | None
    agreement: float | None
    set_aside: bool


@dataclass(frozen=True)
class TeamWork:
    reviewers: list[ReviewerWork]
    agreement: ReviewerAgreement  # Without those who are set aside.


class Quality:
    def __init__(self, store: ProjectStore) -> None:
        self._store = store

    def report(self) -> TeamWork:
        with whole_labels(self._store) as tx:
            return tx.cached("team work", ["labels"], lambda: _team_work(tx))

    def set_aside(self, reviewer: str) -> None:
        """Their judgements stop counting, their pairs are queued again for others, and they get no more."""
        self._change(reviewer, aside=True)

    def restore(self, reviewer: str) -> None:
        self._change(reviewer, aside=False)

    def _change(self, reviewer: str, *, aside: bool) -> None:
        with self._store.write() as tx:
            user = find_user(tx.connection, reviewer) or 0
            theirs = select(JudgementRow.pair_id).filter_by(project_id=tx.project_id, reviewer_id=user)
            pairs = tx.connection.scalars(theirs.distinct()).all()
            if not pairs:
                raise NotFoundError(f"{reviewer} has judged nothing in this project.")
            tx.connection.execute(delete(SetAsideRow).filter_by(project_id=tx.project_id, user_id=user))
            if aside:
                tx.connection.execute(insert(SetAsideRow).values(project_id=tx.project_id, user_id=user))
                recall_loans(tx, user)
            settle(tx, pairs)
            tx.audit("work set aside" if aside else "work restored", reviewer)


def _team_work(tx: Transaction) -> TeamWork:
    names = dict(tx.connection.execute(select(UserRow.id, UserRow.name)).all())
    aside = {
        names[n]
        for n in tx.connection.scalars(select(SetAsideRow.user_id).filter_by(project_id=tx.project_id))
    }
    query = (
        select(JudgementRow.reviewer_id, PairRow.id, JudgementRow.answer, JudgementRow.kind)
        .add_columns(JudgementRow.seconds, PairRow.label)
        .join_from(JudgementRow, PairRow)
        .where(JudgementRow.project_id == tx.project_id, JudgementRow.standing)
        .where(JudgementRow.kind.in_([Kind.REVIEW, Kind.RECORD, Kind.CHECK]))
    )
    work: dict[str, list[Any]] = {name: [] for name in aside}
    votes: dict[int, dict[str, bool]] = defaultdict(dict)
    for reviewer_id, pair_id, *judgement in tx.connection.execute(query).all():
        work.setdefault(names[reviewer_id], []).append(judgement)
        if judgement[0] != Answer.UNSURE:
            votes[pair_id][names[reviewer_id]] = judgement[0] == Answer.MATCH
    shared = [each for each in votes.values() if len(each) > 1]
    everyone = agreement(shared)
    counted = (
        agreement({n: v for n, v in each.items() if n not in aside} for each in shared) if aside else everyone
    )
    reviewers = [
        _work(name, work[name], everyone.by_reviewer.get(name), name in aside) for name in sorted(work)
    ]
    return TeamWork(reviewers, counted)


def _work(name: str, judgements: list[Any], agreed: float | None, aside: bool) -> ReviewerWork:
    times = [seconds for _, _, seconds, _ in judgements if seconds is not None]
    sure = [(answer, kind, label) for answer, kind, _, label in judgements if answer != Answer.UNSURE]
    right = [LABEL_OF[answer] == label for answer, kind, label in sure if kind == Kind.CHECK and label >= 0]
    return ReviewerWork(
        name=name,
        answers=len(judgements),
        seconds=median(times) if times else None,
        unsure_rate=1 - len(sure) / len(judgements) if judgements else 0.0,
        known_answers=len(right),
        known_accuracy=sum(right) / len(right) if right else None,
        agreement=agreed,
        set_aside=aside,
    )
