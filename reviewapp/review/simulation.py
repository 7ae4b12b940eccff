"""Answering the queue from a known truth, to see what a budget of answers would buy."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert, select

from reviewapp.domain import Kind, Label, Status, TaskState
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.review import judgements
from reviewapp.review.loans import term
from reviewapp.review.pair_loans import PairLoans
from reviewapp.review.planning import open_round
from reviewapp.review.rechecks import any_pending, due_rechecks
from reviewapp.review.resolving import ANSWER_OF
from reviewapp.stats.pairs import Codes, decode, locate
from reviewapp.store.models import PairRow, TaskRow
from reviewapp.store.pool import Positions, pool_codes
from reviewapp.store.transaction import ProjectStore

SIMULATED_REVIEWER = "(simulated)"

Oracle = Callable[[Codes], NDArray[np.int8]]
"""The true `Label` of each pair; UNSURE where it is not known."""


def oracle(truth: PairSet | ClusterSet) -> Oracle:
    def labels_of(codes: Codes) -> NDArray[np.int8]:
        if isinstance(truth, ClusterSet):
            left, right = (truth.clusters[side] for side in decode(codes))
            is_open = (left < 0) & (right < 0) if truth.whole_entities else (left < 0) | (right < 0)
            return np.where(is_open, Label.UNSURE, left == right).astype(np.int8)
        found = locate(codes, truth.codes)
        if truth.labels is None:
            return (found >= 0).astype(np.int8)
        labels: NDArray[np.int8] = (
            np.append(truth.labels, Label.UNSURE)[found].clip(min=Label.UNSURE).astype(np.int8)
        )
        return labels

    return labels_of


def answer_from(store: ProjectStore, truth: Oracle, count: int) -> Positions:
    """Answers the queue's next pairs and rechecks, a round at a time, and marks the project as simulated.

    Returns their positions in the order served.
    """
    served: list[int] = []
    pairs = select(PairRow.id, PairRow.position).filter_by(project_id=store.id)
    waiting = pairs.where(PairRow.status == Status.WAITING, PairRow.wanted > 0).order_by(PairRow.rank)
    while len(served) < count:
        with store.write() as tx:
            loans = PairLoans.writing(tx, SIMULATED_REVIEWER)
            kind, query = Kind.REVIEW, waiting
            if due := due_rechecks(loans)[:5000]:
                kind, query = Kind.RECHECK, pairs.where(PairRow.id.in_(due)).order_by(PairRow.id)
            # One at a time while a recheck waits for its turn, so that it comes when a reviewer's would.
            at_once = 1 if not due and any_pending(loans) else count - len(served)
            if rows := tx.connection.execute(query.limit(at_once)).all():
                ids, positions = map(list, zip(*rows, strict=True))
                _answer(loans, ids, truth(pool_codes(tx)[positions]), kind)
                served += positions
        if not rows and not open_round(store):
            break
    return np.array(served, dtype=np.int64)


def _answer(loans: PairLoans, pair_ids: list[int], labels: NDArray[np.int8], kind: Kind) -> None:
    tx = loans.tx
    task = {"project_id": tx.project_id, "reviewer_id": loans.id, "kind": kind}
    rows = [{**task, **term(tx), "state": TaskState.ANSWERED, "pair_id": pair} for pair in pair_ids]
    tasks = dict(tx.connection.execute(insert(TaskRow).returning(TaskRow.pair_id, TaskRow.id), rows).all())
    made = [
        judgements.NewJudgement(
            pair,
            loans.id,
            ANSWER_OF[label],
            kind,
            made_at=row["changed_at"],
            recheck_task_id=tasks[pair] if kind is Kind.RECHECK else None,
        )
        for pair, label, row in zip(pair_ids, labels.tolist(), rows, strict=True)
    ]
    judgements.append(tx, made)
    tx.update(simulated=True)
