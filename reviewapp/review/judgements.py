"""Appending judgements."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Row, bindparam, exists, insert, select, update

from reviewapp.domain import Answer, ImportState, Kind, TaskState
from reviewapp.errors import InputError
from reviewapp.review.labels import IDS, IS_RULING, IS_VOTE, batches, settle
from reviewapp.review.resolving import RULINGS
from reviewapp.store.models import ImportRow, JudgementRow, PairRow, RecordTaskRow, TaskRow, now
from reviewapp.store.records import erased
from reviewapp.store.transaction import Transaction

COMMENT_LIMIT = 2000

Vote = Row[*tuple[Any, ...]]
"""A stored judgement's columns."""

_RETIRE = (
    update(JudgementRow).where(JudgementRow.pair_id.in_(IDS), JudgementRow.standing).values(standing=False)
)
_RETIRE_RULING = _RETIRE.where(IS_RULING)
_RETIRE_VOTE = _RETIRE.where(JudgementRow.reviewer_id == bindparam("reviewer"), IS_VOTE)
_RETIRE_RECHECK = _RETIRE.where(JudgementRow.recheck_task_id == bindparam("task"))
_APPEND = insert(JudgementRow.metadata.tables["judgements"])
WITHDRAWN = exists().where(
    ImportRow.id == JudgementRow.import_id,
    ImportRow.state.in_([ImportState.WITHDRAWING, ImportState.WITHDRAWN]),
)
# Undoing a task or an import takes back its judgements, even those that have been superseded.
_UNDONE = (
    WITHDRAWN
    | exists().where(
        RecordTaskRow.id == JudgementRow.record_task_id, RecordTaskRow.state != TaskState.ANSWERED
    )
    | exists().where(
        TaskRow.pair_id == JudgementRow.pair_id,
        TaskRow.reviewer_id == JudgementRow.reviewer_id,
        TaskRow.kind == JudgementRow.kind,
        TaskRow.state != TaskState.ANSWERED,
    )
)
_EARLIER = select(JudgementRow.replaced_id, JudgementRow.record_task_id, _UNDONE).where(
    JudgementRow.id == bindparam("id")
)


@dataclass(frozen=True)
class NewJudgement:
    pair_id: int
    reviewer_id: int
    answer: Answer
    kind: Kind
    comment: str | None = None
    seconds: float | None = None
    record_task_id: int | None = None
    replaced_id: int | None = None
    made_at: datetime = field(default_factory=now)
    standing: bool = True
    import_id: int | None = None
    recheck_task_id: int | None = None


def seat(judgement: NewJudgement | Vote) -> tuple[int, int | None, object]:
    """A pair has one standing vote from each reviewer, one standing ruling from anyone, and any rechecks."""
    turn = (judgement.recheck_task_id or judgement.made_at) if judgement.kind == Kind.RECHECK else None
    return judgement.pair_id, None if judgement.kind in RULINGS else judgement.reviewer_id, turn


def checked_comment(comment: str | None) -> str | None:
    comment = (comment or "").replace("\0", "").strip()
    if len(comment) > COMMENT_LIMIT:
        raise InputError(f"A comment can have at most {COMMENT_LIMIT:,} characters.")
    return comment.encode(errors="replace").decode() or None


def append(tx: Transaction, judgements: Sequence[NewJudgement]) -> None:
    """Each standing judgement supersedes the one that had its seat."""
    if not judgements:
        return
    latest = {seat(each): each for each in judgements if each.standing}
    pairs_of = defaultdict(list)
    for (pair, reviewer, turn), each in latest.items():
        if turn is None:
            pairs_of[reviewer].append(pair)
        elif each.recheck_task_id:
            tx.run(_RETIRE_RECHECK, ids=[pair], task=each.recheck_task_id)
    for reviewer, pairs in pairs_of.items():
        for ids in batches(pairs):
            tx.run(_RETIRE_VOTE if reviewer else _RETIRE_RULING, ids=ids, reviewer=reviewer)
    mute = on_erased(tx, [each.pair_id for each in judgements if each.comment])
    rows = [
        {**vars(each), "project_id": tx.project_id, "standing": latest.get(seat(each)) is each}
        | ({"comment": None} if each.pair_id in mute else {})
        for each in judgements
    ]
    tx.connection.execute(_APPEND, rows)
    settle(tx, list({each.pair_id for each in judgements}))


def on_erased(tx: Transaction, pair_ids: Sequence[int]) -> set[int]:
    """The pairs that have an erased record. They take no comment, since it may quote that record."""
    if not pair_ids or not erased(tx).any():
        return set()
    ends = select(PairRow.id, PairRow.left_record, PairRow.right_record).where(PairRow.id.in_(IDS))
    rows = (row for ids in batches(pair_ids) for row in tx.run(ends, ids=ids).all())
    return {pair for pair, *numbers in rows if erased(tx)[numbers].any()}


def take_back(tx: Transaction, votes: Collection[Vote], *, restore: bool = True) -> None:
    """Retires standing judgements and, with `restore`, lets those that they superseded stand again."""
    earlier = [found for vote in votes if restore and (found := _superseded(tx, vote))]
    for ids, standing in (([vote.id for vote in votes], False), (earlier, True)):
        for some in batches(ids):
            tx.connection.execute(
                update(JudgementRow).where(JudgementRow.id.in_(some)).values(standing=standing)
            )
    if votes:
        settle(tx, list({vote.pair_id for vote in votes}))


def _superseded(tx: Transaction, vote: Vote) -> int | None:
    """From this judgement back, the first that is neither of the same record review nor undone."""
    judgement: int | None = vote.replaced_id
    while judgement:
        earlier, task, is_undone = tx.run(_EARLIER, id=judgement).one()
        if not is_undone and (task is None or task != vote.record_task_id):
            break
        judgement = earlier
    return judgement
