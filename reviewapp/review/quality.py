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
from reviewapp.review.snapshot import labelled_sample
from reviewapp.stats.agreement import ReviewerAgreement, agreement
from reviewapp.stats.mistakes import ErrorRate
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
    outvoted: int  # Answers to pairs that later answers or a ruling went against.
    outvoted_rate: float | None  # Of their answers to pairs that have a label.
    set_aside: bool


@dataclass(frozen=True)
class TeamWork:
    reviewers: list[ReviewerWork]
    agreement: ReviewerAgreement  # Without those who are set aside.
    error_rate: ErrorRate


class Quality:
    def __init__(self, store: ProjectStore) -> None:
        self._store = store

    def report(self) -> TeamWork:
        with whole_labels(self._store) as tx:
            return tx.cached("team work", ["labels", "matchers", "settings"], lambda: _team_work(tx))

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
        .where(JudgementRow.kind.in_([Kind.REVIEW, Kind.RECORD, Kind.CHECK, Kind.RECHECK]))
    )
    work: dict[str, list[Any]] = {name: [] for name in aside}
    votes: dict[int, dict[str, bool]] = defaultdict(dict)
    for reviewer_id, pair_id, *judgement in tx.connection.execute(query).all():
        work.setdefault(names[reviewer_id], []).append(judgement)
        # Known-answer pairs are easier than most, and rechecks harder, so neither measures agreement.
        if judgement[0] != Answer.UNSURE and judgement[1] in (Kind.REVIEW, Kind.RECORD):
            votes[pair_id][names[reviewer_id]] = judgement[0] == Answer.MATCH
    shared = [each for each in votes.values() if len(each) > 1]

    def without(left_out: set[str]) -> ReviewerAgreement:
        return agreement({n: vote for n, vote in each.items() if n not in left_out} for each in shared)

    counted = without(aside)
    agreed = {
        **counted.by_reviewer,
        **{name: without(aside - {name}).by_reviewer.get(name) for name in aside},
    }
    reviewers = [_work(name, work[name], agreed.get(name), name in aside) for name in sorted(work)]
    return TeamWork(reviewers, counted, labelled_sample(tx).error_rate)


def _work(name: str, judgements: list[Any], agreed: float | None, aside: bool) -> ReviewerWork:
    times = [seconds for _, _, seconds, _ in judgements if seconds is not None]
    sure = [(answer, kind, label) for answer, kind, _, label in judgements if answer != Answer.UNSURE]
    right = [LABEL_OF[answer] == label for answer, kind, label in sure if kind == Kind.CHECK and label >= 0]
    against = [
        LABEL_OF[answer] != label
        for answer, kind, label in sure
        if kind in (Kind.REVIEW, Kind.RECHECK) and label >= 0
    ]
    return ReviewerWork(
        name=name,
        answers=len(judgements),
        seconds=median(times) if times else None,
        unsure_rate=1 - len(sure) / len(judgements) if judgements else 0.0,
        known_answers=len(right),
        known_accuracy=sum(right) / len(right) if right else None,
        agreement=agreed,
        outvoted=sum(against),
        outvoted_rate=sum(against) / len(against) if against else None,
        set_aside=aside,
    )
