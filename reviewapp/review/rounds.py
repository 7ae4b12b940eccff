"""The stored rounds, and the pool as the sampler sees it."""

import numpy as np
import pyarrow as pa
from sqlalchemy import bindparam, delete, exists, insert, select, update

from reviewapp.domain import Order, Status
from reviewapp.evaluation.outputs import predicts, scores_of
from reviewapp.keys.sets import PairSet
from reviewapp.review.band import in_band
from reviewapp.review.labels import QUEUED, enqueue, pool_labels
from reviewapp.review.loans import under_review
from reviewapp.sampling.rounds import Round
from reviewapp.stats.pair_groups import Listed
from reviewapp.stats.pairs import locate
from reviewapp.stats.pool import Floats, Mask, MatcherView, Pool
from reviewapp.store.matchers import Matcher, matcher_output, matchers
from reviewapp.store.models import PairRow, RoundRow, TaskRow
from reviewapp.store.pool import features, pool_codes
from reviewapp.store.records import register
from reviewapp.store.transaction import Transaction

TURNS = 1 << 32  # A pair's rank in the queue is its round times this, plus its turn.
ASK_AGAIN = "ask again"  # The table of the pairs that were judged before one of their records changed.

_SIZES = select(RoundRow.size).filter_by(project_id=bindparam("project")).order_by(RoundRow.number)


def sampling_pool(tx: Transaction) -> Pool:
    return tx.cached(
        "sampling pool",
        ["pool", "features", "matchers"],
        lambda: Pool(features(tx), [matcher_view(tx, matcher) for matcher in matchers(tx)], _represents(tx)),
    )


def matcher_view(tx: Transaction, matcher: Matcher) -> MatcherView:
    output, codes = matcher_output(tx, matcher), pool_codes(tx)
    scores = scores_of(output, codes)
    predicted = predicts(output, codes, matcher.threshold, register(tx), tx.link_type)
    if not isinstance(output, PairSet) or scores is None or matcher.threshold is None:
        return MatcherView(None, predicted, None, matcher.untrained)
    signed = output.signed(scores).astype(np.float32)
    return MatcherView(signed, predicted, output.signed(matcher.threshold), matcher.untrained)


def _represents(tx: Transaction) -> Floats:
    represents = np.zeros(len(pool_codes(tx)), dtype=np.float32)
    for matcher in matchers(tx):
        if (name := f"probes/{matcher.name}") in tx.stamps:
            probes = tx.table(name)
            represents[locate(np.asarray(probes["code"]), pool_codes(tx))] = probes["represents"]
    return represents


def to_ask_again(tx: Transaction) -> Mask:
    """The pairs of changed records that had been judged, and are not yet back in the queue."""
    if ASK_AGAIN not in tx.stamps:
        return np.zeros(len(pool_codes(tx)), dtype=bool)
    return Listed(np.asarray(tx.table(ASK_AGAIN)["code"])).holds(pool_codes(tx)) & ~pool_labels(tx).taken


def round_sizes(tx: Transaction) -> list[int]:
    """By round number."""
    return tx.cached("round sizes", ["rounds"], lambda: list(tx.run(_SIZES).scalars()))


def round_count(tx: Transaction) -> int:
    return len(round_sizes(tx))


def stored_round(tx: Transaction, number: int) -> Round:
    draws = tx.table(f"draws/{number}").slice(0, round_sizes(tx)[number])
    return Round(np.asarray(draws["position"]), np.asarray(draws["chance"]), tx.table(f"round/{number}"))


def stored_rounds(tx: Transaction) -> list[Round]:
    return [stored_round(tx, number) for number in range(round_count(tx))]


def undrawn(tx: Transaction) -> int:
    """How many pairs later rounds can still draw. It is counted once a round, not for every answer."""

    def count() -> int:
        free = ~pool_labels(tx).taken
        if tx.settings.order == Order.BAND:
            free &= in_band(tx)
        return int(free.sum())

    return tx.cached("undrawn", ["pool", "matchers", "settings", "rounds", "imports"], count)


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
    spared = head_start(tx) if gently and under_review(tx) else 0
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
    ours = RoundRow.project_id == tx.project_id
    tx.connection.execute(delete(RoundRow).where(ours, RoundRow.number >= number + bool(turn)))
    tx.connection.execute(update(RoundRow).where(ours, RoundRow.number == number).values(size=turn))
    tx.stamp("rounds")
    tx.stamp_labels()


def store_round(tx: Transaction, number: int, plan: Round) -> None:
    tx.connection.execute(
        insert(RoundRow).values(project_id=tx.project_id, number=number, size=len(plan.positions))
    )
    tx.stamp("rounds")
    tx.append(f"round/{number}", plan.design, compress=True)
    tx.append(f"draws/{number}", pa.table({"position": plan.positions, "chance": plan.chances}))
    enqueue(tx, plan.positions, number * TURNS)
