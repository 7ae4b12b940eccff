"""How a project's labels were made, for a report's methods."""

from collections import Counter

from reviewapp.domain import Order
from reviewapp.evaluation.study import Study
from reviewapp.review.labels import pool_labels
from reviewapp.review.quality import TeamWork
from reviewapp.review.record_reviews import reviewed_records
from reviewapp.review.rounds import served_rounds
from reviewapp.store.transaction import Transaction


def study(tx: Transaction, work: TeamWork) -> Study:
    state, draws = pool_labels(tx), Counter[Order]()
    for round_ in served_rounds(tx):
        draws[round_.order] += int((state.labels[round_.positions] >= 0).sum())
    return Study(
        definition=tx.settings.definition,
        draws=dict(+draws),
        band=tx.settings.band,
        record_reviews=len(reviewed_records(tx)),
        hand_picked=int((state.hand_picked & (state.labels >= 0)).sum()),
        reviewers=sum(not each.set_aside for each in work.reviewers),
        agreement=work.agreement,
    )
