"""Planning what to ask next: a round of draws, and the labels to recheck."""

import numpy as np
from sqlalchemy import func, select

from reviewapp.domain import Order
from reviewapp.evaluation.training import fresh_sample
from reviewapp.review.band import in_band
from reviewapp.review.labels import ask_again, pool_labels
from reviewapp.review.progress import outlook
from reviewapp.review.record_reviews import reviewed_records
from reviewapp.review.rounds import (
    cut_short,
    round_count,
    sampling_pool,
    store_round,
    stored_rounds,
    to_ask_again,
)
from reviewapp.review.snapshot import labelled_sample, training_of, votes
from reviewapp.sampling.rechecks import choose_rechecks
from reviewapp.sampling.rounds import Round, plan_round
from reviewapp.stats import tuning
from reviewapp.stats.first_stage import NEITHER
from reviewapp.stats.pool import Positions
from reviewapp.store.matchers import matchers
from reviewapp.store.models import PairRow
from reviewapp.store.transaction import ProjectStore, Transaction


def open_round(store: ProjectStore, *, at_least: int = 0, with_outlook: bool = False) -> bool:
    """False when nothing is left to ask. Only storing the round holds up writers; planning it does not."""
    with store.read() as tx:
        planned_from, number = tx.version("rounds", "settings"), round_count(tx)
        matchers_seen = tx.stamps.get("matchers")
        plan, rechecks = _plan(tx, at_least), _rechecks(tx)
        ahead = outlook(tx, number + bool(plan)) if with_outlook else {}
    if plan is None and not len(rechecks):
        return False
    with store.write() as tx:
        # Otherwise another process has opened it, or a coordinator has changed what it should be.
        if tx.version("rounds", "settings") == planned_from:
            ask_again(tx, rechecks)
            tx.stamp("rounds")
            tx.put(ahead)
            if plan:
                store_round(tx, number, plan)
            # It is still a sample, and its first draws keep reviewers going while a better one is planned.
            if tx.stamps.get("matchers") != matchers_seen:
                cut_short(tx, gently=True)
    return True


def _plan(tx: Transaction, at_least: int) -> Round | None:
    taken = pool_labels(tx).taken
    if taken.all():
        return None
    pool, sample = sampling_pool(tx), labelled_sample(tx)
    # The draws that a matcher was trained on say nothing of it, so their pairs are owed fresh ones.
    for matcher, view in reversed(list(zip(matchers(tx), pool.matchers, strict=True))):
        if not view.untrained and (fresh := fresh_sample(sample, training_of(tx, matcher), view.predicted)):
            sample = fresh
            break
    order, band, rounds, again = tx.settings.order, in_band(tx), stored_rounds(tx), to_ask_again(tx)
    # Labels that an update ended are asked for whole, as a band is, in turn with rounds that sample the rest.
    if again.any() and order != Order.BAND and not (rounds and rounds[-1].order == Order.BAND):
        order, band = Order.BAND, again
    if sample.brought_by is not None and order != Order.BAND:  # A band's other pairs are in no estimate.
        taken = taken | (sample.brought_by == NEITHER)
    # A script that asks only for pairs leaves the record reviews far behind their share.
    keeps_up = len(reviewed_records(tx)) * tuning.PAIR_RUN > sample.answers
    return plan_round(
        pool,
        sample,
        taken,
        rounds,
        order=order,
        band=band,
        at_least=at_least,
        with_records=tx.settings.mixes_records and keeps_up and bool(sample.record_weight),
        rng=np.random.default_rng([tx.project.seed, round_count(tx)]),
    )


def _rechecks(tx: Transaction) -> Positions:
    if (cast := votes(tx)) is None:
        return np.zeros(0, dtype=np.int64)
    asked = tx.connection.scalar(select(func.sum(PairRow.rechecks)).filter_by(project_id=tx.project_id))
    return choose_rechecks(
        labelled_sample(tx), cast, pool_labels(tx).recheckable, asked or 0, tx.project.seed
    )
