"""Storing rounds, and opening the next."""

import numpy as np
import pyarrow as pa
from sqlalchemy import exists, select, update

from reviewapp.domain import Order, Status, TaskState
from reviewapp.evaluation.outputs import predicts, scores_of
from reviewapp.review.labels import QUEUED, enqueue, pool_labels
from reviewapp.sampling.rounds import Round, in_band, plan_round
from reviewapp.stats.pool import MatcherView, Pool
from reviewapp.store.matchers import Matcher, matcher_output, matchers
from reviewapp.store.models import PairRow, TaskRow, now
from reviewapp.store.pool import features, pool_codes
from reviewapp.store.records import register
from reviewapp.store.transaction import ProjectStore, Transaction

TURNS = 1 << 32  # A pair's rank in the queue is its round times this, plus its turn.


def sampling_pool(tx: Transaction) -> Pool:
    return tx.cached(
        "sampling pool",
        ["pool", "features", "matchers"],
        lambda: Pool(features(tx), [matcher_view(tx, matcher) for matcher in matchers(tx)]),
    )


def matcher_view(tx: Transaction, matcher: Matcher) -> MatcherView:
    output, codes = matcher_output(tx, matcher), pool_codes(tx)
    scores = scores_of(output, codes)
    predicted = predicts(output, codes, matcher.threshold, register(tx), tx.link_type)
    return MatcherView(None if scores is None else scores.astype(np.float32), predicted, matcher.threshold)


def round_count(tx: Transaction) -> int:
    return sum(name.startswith("round/") for name in tx.stamps)


def stored_round(tx: Transaction, number: int) -> Round:
    def load() -> Round:
        draws = tx.load(f"draws/{number}")
        return Round(np.asarray(draws["position"]), np.asarray(draws["chance"]), tx.load(f"round/{number}"))

    return tx.cached(f"round/{number}", [f"draws/{number}"], load)


def stored_rounds(tx: Transaction) -> list[Round]:
    return [stored_round(tx, number) for number in range(round_count(tx))]


def undrawn(tx: Transaction) -> int:
    """How many pairs later rounds can still draw. It is counted once a round, not for every answer."""

    def count() -> int:
        free = ~pool_labels(tx).taken
        if tx.settings.order == Order.BAND:
            free &= in_band(sampling_pool(tx), tx.settings.band)
        return int(free.sum())

    return tx.cached("undrawn", ["pool", "matchers", "settings", f"round/{round_count(tx) - 1}"], count)


def served_rounds(tx: Transaction) -> list[Round]:
    """The draws as far as reviewers have come. A label beyond that came from elsewhere, so it is no draw."""
    rounds, served = stored_rounds(tx), pool_labels(tx).served
    while rounds and not served[rounds[-1].positions].any():
        rounds.pop()
    if rounds:
        last = rounds[-1]
        end = np.flatnonzero(served[last.positions])[-1] + 1
        rounds[-1] = Round(last.positions[:end], last.chances[:end], last.design)
    return rounds


def open_round(store: ProjectStore, *, at_least: int = 0) -> bool:
    """False when nothing is left to draw. Only storing the round holds up writers; planning it does not."""
    with store.read() as tx:
        planned_from, number, state = _inputs(tx), round_count(tx), pool_labels(tx)
        matchers_seen = tx.stamps.get("matchers")
        if state.taken.all():
            return False
        plan = plan_round(
            sampling_pool(tx),
            state.labels,
            state.taken,
            stored_rounds(tx),
            order=tx.settings.order,
            band=tx.settings.band,
            at_least=at_least,
            rng=np.random.default_rng([tx.project.seed, number]),
        )
    if plan is None:
        return False
    with store.write() as tx:
        # Otherwise another process has opened it, or a coordinator has changed what it should be.
        if _inputs(tx) == planned_from:
            _store(tx, number, plan)
            # It is still a sample, and its first draws keep reviewers going while a better one is planned.
            if tx.stamps.get("matchers") != matchers_seen:
                cut_short(tx, gently=True)
    return True


def head_start(tx: Transaction) -> int:
    """Draws enough to keep a team busy while a round is planned, which takes longer in a larger pool."""
    return len(pool_codes(tx)) // 5000


def cut_short(tx: Transaction, *, gently: bool = False) -> None:
    """Drops every draw from the first that nobody has been given, so that a change takes effect at once.

    Any first part of the draws is a valid sample. Later ones cannot just lie there: one that a new round
    chose for being hard would then count as drawn at random. `gently` leaves a `head_start` to those
    who are reviewing now.
    """
    never_lent = ~exists().where(TaskRow.pair_id == PairRow.id)
    unserved = (
        (PairRow.project_id == tx.project_id) & QUEUED & (PairRow.status == Status.WAITING) & never_lent
    )
    on_loan = select(TaskRow.id).filter_by(project_id=tx.project_id, state=TaskState.OPEN)
    spared = (
        head_start(tx) if gently and tx.connection.scalar(on_loan.where(TaskRow.expires_at > now())) else 0
    )
    first = tx.connection.scalar(
        select(PairRow.rank).where(unserved).order_by(PairRow.rank).offset(spared).limit(1)
    )
    if first is None:
        return
    number, turn = divmod(first, TURNS)
    tx.connection.execute(update(PairRow).where(unserved, PairRow.rank >= first).values(rank=None, wanted=0))
    for emptied in range(number + bool(turn), round_count(tx)):
        tx.drop(f"round/{emptied}")
        tx.drop(f"draws/{emptied}")
    if turn:
        tx.put({f"draws/{number}": tx.load(f"draws/{number}").slice(0, turn)})
    tx.stamp_labels()


def _inputs(tx: Transaction) -> tuple[object, ...]:
    count = round_count(tx)
    return count, tx.stamps.get(f"draws/{count - 1}"), tx.stamps.get("settings")


def _store(tx: Transaction, number: int, plan: Round) -> None:
    tx.append(f"round/{number}", plan.design, compress=True)
    tx.append(
        f"draws/{number}",
        pa.table({"position": pa.array(plan.positions), "chance": pa.array(plan.chances)}),
    )
    enqueue(tx, plan.positions, number * TURNS)
