"""What a record review does to its reviewer's judgements, and how that is taken back."""

from collections.abc import Sequence
from itertools import chain, product
from typing import Any

import numpy as np
from sqlalchemy import Select, bindparam, select, union

from reviewapp.domain import Answer, Kind, LinkType
from reviewapp.review import judgements
from reviewapp.review.judgements import NewJudgement, Vote
from reviewapp.review.labels import IS_RULING, IS_VOTE, pair_ids
from reviewapp.review.loans import PROJECT, REVIEWER, Loan
from reviewapp.stats.pairs import decode, encode
from reviewapp.store.models import JudgementRow, PairRow
from reviewapp.store.pool import admit
from reviewapp.store.records import register
from reviewapp.store.transaction import Transaction

# Up to this size every pair of an entity is judged; beyond it only those with the record under review.
ALL_PAIRS_LIMIT = 50

Ends = tuple[int, int]
"""A pair's record numbers, the lower first."""

# "+ 0" keeps the database from starting at all the reviewer's judgements, instead of at these few pairs.
_STANDING = (
    select(PairRow.left_record, PairRow.right_record, JudgementRow.__table__)
    .join_from(JudgementRow, PairRow)
    .where(JudgementRow.reviewer_id + 0 == REVIEWER, JudgementRow.standing)
    .order_by(JudgementRow.id + 0)
)
_THEIR_PAIRS = union(
    *(
        select(PairRow.id).where(
            PairRow.project_id == PROJECT, side.in_(bindparam("records", expanding=True))
        )
        for side in (PairRow.left_record, PairRow.right_record)
    )
)
_ANSWERS_ABOUT = _STANDING.where(JudgementRow.pair_id.in_(_THEIR_PAIRS), ~IS_RULING)
_VOTES_ABOUT = _STANDING.where(JudgementRow.pair_id.in_(_THEIR_PAIRS), IS_VOTE)
_OF_REVIEW = _STANDING.where(JudgementRow.record_task_id == bindparam("task"))


def present_answers(tx: Transaction, loan: Loan) -> dict[int, Answer]:
    """What the reviewer last said, in any way, of the task's record and each other one."""
    votes = _votes(tx, loan, _ANSWERS_ABOUT, records=[loan.record])
    return {sum(ends) - loan.record: Answer(vote.answer) for ends, vote in votes.items()}


def store(tx: Transaction, loan: Loan, picked: list[int], others: Sequence[int], comment: str | None) -> None:
    """Saves a review, or a change to it. `others` are the records that were listed and not picked."""
    answers = {_ends(loan.record, other): Answer.NON_MATCH for other in others}
    if loan.matcher is not None:  # A split parts each record that stays from each that does not.
        answers |= dict.fromkeys(_between(tx, picked, others), Answer.NON_MATCH)
    answers |= dict.fromkeys(_matches(tx, loan.record, picked), Answer.MATCH)
    implied = {ends: vote for ends, vote in _votes(tx, loan, _OF_REVIEW).items() if loan.record not in ends}
    judgements.take_back(tx, [vote for ends, vote in implied.items() if answers.get(ends) != vote.answer])
    votes = _votes(tx, loan, _VOTES_ABOUT, records=[loan.record, *picked])
    new = {ends: said for ends, said in answers.items() if _replaces(loan, ends, said, votes.get(ends))}
    lefts, rights = np.array(list(new), dtype=np.int64).reshape(-1, 2).T
    ids = pair_ids(
        tx, admit(tx, encode(lefts, rights)), drawn_with=loan.record if loan.matcher is None else None
    )
    made = []
    for pair, (ends, said) in zip(ids, new.items(), strict=True):
        before = votes.get(ends)
        text = comment or (before.comment if before and before.answer == said else None)
        replaced = before.id if before else None
        made.append(NewJudgement(pair, loan.reviewer_id, said, Kind.RECORD, text, None, loan.id, replaced))
    judgements.append(tx, made)


def withdraw(tx: Transaction, loan: Loan) -> None:
    judgements.take_back(tx, _votes(tx, loan, _OF_REVIEW).values())


def _ends(one: int, other: int) -> Ends:
    return min(one, other), max(one, other)


def _matches(tx: Transaction, number: int, picked: list[int]) -> list[Ends]:
    entity = np.full(len(register(tx)), -1, dtype=np.int8)
    entity[picked if len(picked) < ALL_PAIRS_LIMIT else []] = 0
    implied = (
        zip(*decode(codes), strict=True) for codes in register(tx).inside(entity, tx.link_type).batches()
    )
    return [*(_ends(number, other) for other in picked), *((int(a), int(b)) for a, b in chain(*implied))]


def _between(tx: Transaction, picked: Sequence[int], others: Sequence[int]) -> list[Ends]:
    source, across_only = register(tx).source, tx.link_type == LinkType.LINK
    pairs = product(picked if len(picked) < ALL_PAIRS_LIMIT else [], others)
    return [_ends(one, other) for one, other in pairs if not across_only or source[one] != source[other]]


def _replaces(loan: Loan, ends: Ends, said: Answer, vote: Vote | None) -> bool:
    if vote is None:
        return True
    if vote.kind == Kind.CHECK:  # It measures the reviewer, and must never become a vote.
        return False
    if vote.answer == said:
        return bool(vote.record_task_id != loan.id)
    # A pair that is only implied keeps what was said of it, and so comes up as a contradiction.
    return loan.record in ends and (said == Answer.MATCH or vote.answer != Answer.UNSURE)


def _votes(tx: Transaction, loan: Loan, query: Select[*tuple[Any, ...]], **values: Any) -> dict[Ends, Vote]:
    rows = tx.run(query, reviewer=loan.reviewer_id, task=loan.id, **values)
    return {(row.left_record, row.right_record): row for row in rows}
