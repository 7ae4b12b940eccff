"""What a pair's judgements come to."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    Integer,
    String,
    bindparam,
    cast,
    exists,
    func,
    insert,
    literal_column,
    or_,
    select,
    update,
)

from reviewapp.domain import Answer, Kind, Label, Status, TaskState
from reviewapp.stats.pairs import decode
from reviewapp.store.models import JudgementRow, PairRow, SetAsideRow, TaskRow
from reviewapp.store.pool import Positions, pool_codes
from reviewapp.store.settings import Settings
from reviewapp.store.transaction import Transaction

RULINGS = (Kind.RULING, Kind.CORRECTION)
LABEL_OF = {Answer.MATCH: Label.MATCH, Answer.NON_MATCH: Label.NON_MATCH, Answer.UNSURE: Label.UNSURE}
ANSWER_OF = {label: answer for answer, label in LABEL_OF.items()}
# An unsure pair goes to someone else. After this many unsure answers it is left for adjudication.
UNSURE_LIMIT = 2

QUEUED = PairRow.wanted > literal_column("0")  # A literal, or the partial index is not used.
IS_RULING = or_(*(JudgementRow.kind == kind for kind in RULINGS))
# Setting a reviewer aside silences their votes. A coordinator's rulings stand.
NOT_SET_ASIDE = IS_RULING | ~exists().where(
    SetAsideRow.project_id == JudgementRow.project_id, SetAsideRow.user_id == JudgementRow.reviewer_id
)
IDS = bindparam("ids", expanding=True, type_=PairRow.id.type)
_COUNTING = (JudgementRow.pair_id == PairRow.id) & JudgementRow.standing & NOT_SET_ASIDE
_JUDGED = (
    select(
        PairRow.id,
        PairRow.position,
        PairRow.rank,
        exists().where(TaskRow.pair_id == PairRow.id, TaskRow.state == TaskState.SKIPPED),
        exists().where(
            TaskRow.pair_id == PairRow.id, TaskRow.state != TaskState.OPEN, TaskRow.kind == Kind.REVIEW
        ),
        JudgementRow.kind,
        JudgementRow.answer,
    )
    .outerjoin_from(PairRow, JudgementRow, _COUNTING)
    .where(PairRow.id.in_(IDS))
)
_SETTLE = update(PairRow).where(PairRow.id.in_(IDS))
_RANK = update(PairRow).where(PairRow.id == bindparam("pair"), PairRow.rank.is_(None))


@dataclass(frozen=True)
class Outcome:
    label: int
    status: Status
    wanted: int
    split: bool
    known: bool


def resolve(judgements: Sequence[tuple[str, str]], *, reviews: int, skipped: bool = False) -> Outcome:
    """From the (kind, answer) of each standing judgement. A label stands until someone disagrees."""
    votes = [answer for kind, answer in judgements if kind not in (*RULINGS, Kind.CHECK)]
    sure = [answer for answer in votes if answer != Answer.UNSURE]
    split = len(set(sure)) > 1
    for kind, answer in judgements:
        if kind in RULINGS:
            decided = answer != Answer.UNSURE
            status = Status.LABELLED if decided else Status.UNDECIDABLE
            return Outcome(LABEL_OF[Answer(answer)].value, status, 0, split, decided)
    wanted = 0 if len(votes) - len(sure) >= max(UNSURE_LIMIT, reviews) else max(0, reviews - len(sure))
    if sure and not split:
        imported = (Kind.IMPORT, sure[0]) in judgements
        return Outcome(LABEL_OF[Answer(sure[0])].value, Status.LABELLED, wanted, False, imported)
    if not votes and not skipped:
        return Outcome(Label.UNSEEN.value, Status.WAITING, wanted, False, False)
    status = Status.DISPUTED if split else Status.UNSURE if votes else Status.SKIPPED
    return Outcome(Label.UNSURE.value, status, wanted, split, False)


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
        for (pair_id, position, rank, skipped, served), given in judgements.items():
            alike[tuple(given), reviews_asked(tx.settings, position, rank), skipped, served].append(pair_id)
        for (said, reviews, skipped, served), group in alike.items():
            outcome = resolve(said, reviews=reviews, skipped=skipped)
            tx.run(_SETTLE, ids=group, served=served, **vars(outcome))
    tx.stamp_labels()


def pair_ids(tx: Transaction, positions: Positions) -> list[int]:
    """The row of the pair at each position, made if it has none yet."""
    found = _existing(tx, positions)
    if new := {position: None for position in positions.tolist() if position not in found}:
        made = insert(PairRow).returning(PairRow.position, PairRow.id)
        found.update(tx.connection.execute(made, _new_rows(tx, new)).all())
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
            "wanted": reviews_asked(tx.settings, position, rank),
        }
        for (position, rank), left, right in zip(ranks.items(), lefts.tolist(), rights.tolist(), strict=True)
    ]


@dataclass(frozen=True)
class PoolLabels:
    """By position in the pool."""

    labels: NDArray[np.int8]
    taken: NDArray[np.bool_]  # Judged or queued.
    served: NDArray[np.bool_]
    split: Positions


def pool_labels(tx: Transaction) -> PoolLabels:
    def build() -> PoolLabels:
        # Every pair as one integer, and all in one text. With 100,000 labels, fetching rows instead added
        # over a second to each report, and made answers beside it wait 0.3 s instead of 0.02 s.
        packed = (
            cast(PairRow.position, BigInteger) * 32
            + cast(PairRow.served, Integer) * 16
            + (PairRow.label + 2) * 4
            + cast(PairRow.split, Integer) * 2
            + cast(PairRow.wanted > 0, Integer)
        )
        query = select(func.aggregate_strings(cast(packed, String), " "))
        text = tx.connection.scalar(query.where(PairRow.project_id == tx.project_id))
        rows = np.fromstring(text or "", dtype=np.int64, sep=" ")
        # A pair with no row is unseen, which packs as 0.
        state = np.zeros(len(pool_codes(tx)), dtype=np.int8)
        state[rows >> 5] = rows & 31
        labels = (state >> 2 & 3) - np.int8(2)
        taken = (state & 1 > 0) | (labels != Label.UNSEEN)
        return PoolLabels(labels, taken, served=state & 16 > 0, split=np.flatnonzero(state & 2))

    return tx.cached("labels", ["labels", "pool"], build)
