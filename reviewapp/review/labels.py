"""Keeping each pair's row in step with its judgements, and reading the rows back as arrays."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2s
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    Integer,
    String,
    bindparam,
    case,
    cast,
    exists,
    func,
    insert,
    literal_column,
    or_,
    select,
    update,
)

from reviewapp.domain import Kind, Label, TaskState
from reviewapp.evaluation.training import TRAIN_SHARE
from reviewapp.review.resolving import MOST_RECHECKS, RULINGS, Rechecks, resolve, stale
from reviewapp.stats.mistakes import Votes
from reviewapp.stats.pairs import decode
from reviewapp.store.models import JudgementRow, PairRow, SetAsideRow, TaskRow
from reviewapp.store.pool import Positions, pool_codes
from reviewapp.store.records import is_updated, present
from reviewapp.store.settings import Settings
from reviewapp.store.transaction import Transaction
from reviewapp.store.updates import present_pairs

QUEUED = PairRow.wanted > literal_column("0")  # A literal, or the partial index is not used.
IS_RULING = or_(*(JudgementRow.kind == kind for kind in RULINGS))
IS_VOTE = ~IS_RULING & (JudgementRow.kind != Kind.RECHECK)  # A reviewer has one on a pair.
OF_TASK = (
    (JudgementRow.pair_id == TaskRow.pair_id)
    & (JudgementRow.reviewer_id + 0 == TaskRow.reviewer_id)
    & JudgementRow.standing
    & ((JudgementRow.recheck_task_id == TaskRow.id) | (TaskRow.kind != Kind.RECHECK) & IS_VOTE)
)
"""Joins a task to the answer that stands for it."""
# Setting a reviewer aside silences their votes. A coordinator's rulings stand.
NOT_SET_ASIDE = IS_RULING | ~exists().where(
    SetAsideRow.project_id == JudgementRow.project_id, SetAsideRow.user_id == JudgementRow.reviewer_id
)
IDS = bindparam("ids", expanding=True, type_=PairRow.id.type)
_COUNTING = (JudgementRow.pair_id == PairRow.id) & JudgementRow.standing & NOT_SET_ASIDE
_RECHECKS_DONE = (
    select(func.count())
    .where(TaskRow.pair_id == PairRow.id, TaskRow.kind == Kind.RECHECK, TaskRow.state != TaskState.OPEN)
    .scalar_subquery()
)
_JUDGED = (
    select(
        PairRow.id,
        PairRow.position,
        PairRow.rank,
        PairRow.left_record,
        PairRow.right_record,
        exists().where(TaskRow.pair_id == PairRow.id, TaskRow.state == TaskState.SKIPPED),
        exists().where(
            TaskRow.pair_id == PairRow.id, TaskRow.state != TaskState.OPEN, TaskRow.kind == Kind.REVIEW
        ),
        PairRow.rechecks,
        _RECHECKS_DONE,
        JudgementRow.kind,
        JudgementRow.answer,
    )
    .outerjoin_from(PairRow, JudgementRow, _COUNTING)
    .where(PairRow.id.in_(IDS))
    .order_by(JudgementRow.id + 0)
)
_SETTLE = update(PairRow).where(PairRow.id.in_(IDS))
_RANK = update(PairRow).where(PairRow.id == bindparam("pair"), PairRow.rank.is_(None))


def reviews_asked(settings: Settings, position: int, rank: int | None) -> int:
    if rank is None:
        return 0
    # A hash, so that the same pairs stay in the overlap when the share is raised.
    in_overlap = zlib.crc32(position.to_bytes(8)) < settings.overlap * 2**32
    return max(settings.reviews_per_pair, 2 if in_overlap else 1)


def batches(ids: Sequence[int], size: int = 5000) -> Iterator[Sequence[int]]:
    """Few enough for one IN list."""
    return (ids[start : start + size] for start in range(0, len(ids), size))


def settle(tx: Transaction, pair_ids: Sequence[int]) -> None:
    """Brings pairs up to date with their judgements. Every change to either ends here."""
    for ids in batches(pair_ids):
        judgements: dict[tuple[Any, ...], list[tuple[str, str]]] = defaultdict(list)
        for *pair, kind, answer in tx.run(_JUDGED, ids=ids).all():
            judgements[tuple(pair)] += [(kind, answer)] if kind else []
        # Many pairs stand alike, and each such group takes one statement.
        alike = defaultdict(list)
        for (pair_id, position, rank, left, right, skipped, served, asked, done), given in judgements.items():
            rechecks = Rechecks(asked, done) if tx.settings.rechecks else None
            reviews = reviews_asked(tx.settings, position, rank)
            is_stale = is_updated(tx) and not present(tx)[[left, right]].all()
            alike[tuple(given), reviews, skipped, rechecks, served, is_stale].append(pair_id)
        for (said, reviews, skipped, rechecks, served, is_stale), group in alike.items():
            outcome = resolve(said, reviews=reviews, skipped=skipped, rechecks=rechecks)
            tx.run(_SETTLE, ids=group, served=served, **vars(stale(outcome) if is_stale else outcome))
    tx.stamp_labels()


def ask_again(tx: Transaction, positions: Positions) -> None:
    """Queues one more recheck of each."""
    ids = list(_existing(tx, positions).values())
    for some in batches(ids):
        tx.run(_SETTLE.values(rechecks=_RECHECKS_DONE + 1), ids=some)
    settle(tx, ids)


def pair_ids(tx: Transaction, positions: Positions, *, drawn_with: int | None = None) -> list[int]:
    """The row of each pair that is about to be judged, made if it has none yet.

    They are hand-picked, unless they come from the review of a record that was `drawn_with` them.
    """
    found = _existing(tx, positions)
    origin: dict[str, object] = {"hand_picked": drawn_with is None}
    for some in batches(list(found.values())):
        tx.run(_SETTLE.where(PairRow.label == Label.UNSEEN.value), ids=some, **origin)
    if (
        drawn_with is not None
    ):  # A sampling unit is not split, or its train half would speak for its test half.
        origin["train"] = _in_train(tx, f"record {drawn_with}")
    if new := {position: None for position in positions.tolist() if position not in found}:
        made = insert(PairRow).returning(PairRow.position, PairRow.id)
        found.update(tx.connection.execute(made, [row | origin for row in _new_rows(tx, new)]).all())
    return [found[position] for position in positions.tolist()]


def enqueue(tx: Transaction, positions: Positions, first_rank: int) -> None:
    """Queues distinct pairs in this order."""
    ranks = {position: rank for rank, position in enumerate(positions.tolist(), first_rank)}
    if found := _existing(tx, positions):
        ranked = [{"pair": pair, "rank": ranks.pop(position)} for position, pair in found.items()]
        tx.connection.execute(_RANK, ranked)
    # New pairs have no judgements to settle, which keeps a large round from holding up reviewers.
    if ranks:
        tx.connection.execute(insert(PairRow), _new_rows(tx, ranks))
    settle(tx, list(found.values()))


def _existing(tx: Transaction, positions: Positions) -> dict[int, int]:
    here = select(PairRow.position, PairRow.id).filter_by(project_id=tx.project_id)
    queries = (here.where(PairRow.position.in_(some)) for some in batches(positions.tolist()))
    return {position: pair for query in queries for position, pair in tx.connection.execute(query)}


def _in_train(tx: Transaction, unit: str) -> bool:
    return blake2s(f"{tx.project.seed} {unit}".encode()).digest()[0] < 256 * TRAIN_SHARE


def _new_rows(tx: Transaction, ranks: Mapping[int, int | None]) -> list[dict[str, object]]:
    blank = {"project_id": tx.project_id, **vars(resolve([], reviews=0))}
    lefts, rights = decode(pool_codes(tx)[list(ranks)])
    return [
        {
            **blank,
            "position": position,
            "left_record": left,
            "right_record": right,
            "rank": rank,
            "train": _in_train(tx, f"pair {position}"),
            "wanted": reviews_asked(tx.settings, position, rank),
        }
        for (position, rank), left, right in zip(ranks.items(), lefts.tolist(), rights.tolist(), strict=True)
    ]


@dataclass(frozen=True)
class PoolLabels:
    """By position in the pool."""

    labels: NDArray[np.int8]
    taken: NDArray[np.bool_]  # Judged, queued or gone.
    lapsed: Positions  # Seen, before one of their records changed or went. They have no label.
    served: NDArray[np.bool_]
    train: NDArray[np.bool_]
    hand_picked: NDArray[np.bool_]
    recheckable: NDArray[np.bool_]
    split: Positions
    votes: Votes


def _at_most_15(count: Any) -> Any:
    return case((count > 15, 15), else_=count)


# Each takes four bits of one integer, below the pair's position.
_PACKED = {
    "label": PairRow.label - Label.UNSEEN.value,
    "wanted": _at_most_15(PairRow.wanted),
    "agreeing": _at_most_15(PairRow.agreeing),
    "dissenting": _at_most_15(PairRow.dissenting),
    "flags": cast(PairRow.served, Integer)
    + 2 * cast(PairRow.train, Integer)
    + 4 * cast(PairRow.hand_picked, Integer)
    + 8 * cast(PairRow.split, Integer),
    "held": cast((PairRow.recheck_due > 0) | (PairRow.rechecks >= MOST_RECHECKS), Integer),
}


def pool_labels(tx: Transaction) -> PoolLabels:
    return tx.cached("labels", ["labels", "pool", "versions"], lambda: _read_pool_labels(tx))


def _read_pool_labels(tx: Transaction) -> PoolLabels:
    # Every pair as one integer, and all in one text. With 100,000 labels, fetching rows instead added
    # over a second to each report, and made answers beside it wait 0.3 s instead of 0.02 s.
    packed: Any = cast(PairRow.position, BigInteger)
    for column in reversed(_PACKED.values()):
        packed = packed * 16 + column
    query = select(func.aggregate_strings(cast(packed, String), " "))
    text = tx.connection.scalar(query.where(PairRow.project_id == tx.project_id))
    rows = np.sort(np.fromstring(text or "", dtype=np.int64, sep=" "))
    positions = rows >> 4 * len(_PACKED)
    label, wanted, agreeing, dissenting, flags, held = (rows >> 4 * at & 15 for at in range(len(_PACKED)))

    def by_position(values: NDArray[Any], dtype: type = np.bool_) -> NDArray[Any]:
        spread: NDArray[Any] = np.zeros(len(pool_codes(tx)), dtype=dtype)
        spread[positions] = values
        return spread

    voted, is_present = agreeing > 0, present_pairs(tx)
    return PoolLabels(
        labels=by_position(label, np.int8) * is_present + np.int8(Label.UNSEEN),
        taken=by_position(label + wanted) | ~is_present,
        lapsed=positions[(label > 0) & ~is_present[positions]],
        served=by_position(flags & 1),
        train=by_position(flags & 2),
        hand_picked=by_position(flags & 4),
        recheckable=by_position(held + wanted == 0) & is_present,
        split=positions[flags & 8 > 0],
        votes=Votes(positions[voted], agreeing[voted], dissenting[voted], flags[voted] & 1 > 0),
    )
