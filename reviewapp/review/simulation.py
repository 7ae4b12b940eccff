"""Answering the queue from a known truth, to see what a label budget would buy."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert, select

from reviewapp.domain import Kind, Label, Status, TaskState
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.review import judgements
from reviewapp.review.labels import ANSWER_OF
from reviewapp.review.loans import term
from reviewapp.review.rounds import open_round
from reviewapp.stats.pairs import Codes, decode, locate
from reviewapp.store.models import PairRow, TaskRow
from reviewapp.store.pool import Positions, pool_codes
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.users import ensure_user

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
        return np.append(truth.labels, Label.UNSURE)[found].clip(min=Label.UNSURE).astype(np.int8)

    return labels_of


def answer_from(store: ProjectStore, truth: Oracle, count: int) -> Positions:
    """Answers the queue's next pairs, a round at a time, and marks the project as simulated.

    Returns their positions in the order served.
    """
    served: list[int] = []
    waiting = select(PairRow.id, PairRow.position).filter_by(project_id=store.id, status=Status.WAITING)
    waiting = waiting.where(PairRow.wanted > 0).order_by(PairRow.rank)
    while len(served) < count:
        with store.write() as tx:
            if rows := tx.connection.execute(waiting.limit(count - len(served))).all():
                ids, positions = map(list, zip(*rows, strict=True))
                _answer(tx, ids, truth(pool_codes(tx)[positions]))
                served += positions
        if len(served) < count and not open_round(store):
            break
    return np.array(served, dtype=np.int64)


def _answer(tx: Transaction, pair_ids: list[int], labels: NDArray[np.int8]) -> None:
    user = ensure_user(tx.connection, SIMULATED_REVIEWER)
    task = {
        **term(tx),
        "project_id": tx.project_id,
        "reviewer_id": user,
        "kind": Kind.REVIEW,
        "state": TaskState.ANSWERED,
    }
    tx.connection.execute(insert(TaskRow), [{**task, "pair_id": pair} for pair in pair_ids])
    made = zip(pair_ids, labels.tolist(), strict=True)
    judgements.append(
        tx, [judgements.NewJudgement(pair, user, ANSWER_OF[label], Kind.REVIEW) for pair, label in made]
    )
    tx.update(simulated=True)
