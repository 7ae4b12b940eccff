"""Settling what reviewers could not. A ruling makes the label, and every vote is kept."""

from dataclasses import dataclass, replace
from itertools import islice, pairwise

import numpy as np
from sqlalchemy import Select, select

from reviewapp.domain import Answer, Kind, Label, Record, Status
from reviewapp.errors import InputError
from reviewapp.review import judgements
from reviewapp.review.history import Judgement, Page, judgements_of, page_of
from reviewapp.review.imports import whole_labels
from reviewapp.review.labels import IS_RULING, pair_ids, pool_labels
from reviewapp.review.records import pairable
from reviewapp.review.resolving import ANSWER_OF, RULINGS
from reviewapp.review.snapshot import labelled_sample
from reviewapp.stats.contradictions import Contradictions
from reviewapp.stats.pairs import decode, encode
from reviewapp.store.models import JudgementRow, PairRow
from reviewapp.store.pool import admit, pool_codes, positions_in_pool
from reviewapp.store.records import place_of, record, register
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.users import ensure_user

WEIGHTIEST = 25


@dataclass(frozen=True)
class Case:
    """A pair with all that was said of it."""

    left: Record
    right: Record
    status: Status
    label: Answer | None
    judgements: list[Judgement]


@dataclass(frozen=True)
class Conflict:
    """Labels that cannot all be right: a chain of matches, and any non-match between its ends."""

    cases: list[Case]
    one_to_one: bool


class AlreadyRuledError(InputError):
    """Another coordinator has ruled on the pair since it was shown."""


class Adjudication:
    def __init__(self, store: ProjectStore) -> None:
        self._store = store

    def queue(self, *, offset: int = 0, limit: int = 1) -> Page[Case]:
        """The disputed pairs, then the unsure ones."""
        with whole_labels(self._store) as tx:
            query = (
                select(PairRow.left_record, PairRow.right_record)
                .where(
                    PairRow.project_id == tx.project_id, PairRow.status.in_([Status.DISPUTED, Status.UNSURE])
                )
                .order_by(PairRow.status, PairRow.id)
            )
            return _cases(tx, query, offset, limit)

    def ruled(self, *, offset: int = 0, limit: int = 1) -> Page[Case]:
        """The pairs with a ruling, newest first."""
        with whole_labels(self._store) as tx:
            query = (
                select(PairRow.left_record, PairRow.right_record)
                .join(JudgementRow)
                .where(JudgementRow.project_id == tx.project_id, JudgementRow.standing, IS_RULING)
                .order_by(JudgementRow.id.desc())
            )
            return _cases(tx, query, offset, limit)

    def weightiest(self, *, offset: int = 0, limit: int = 1) -> Page[Case]:
        """The labels with no ruling that move the estimates most: surprises that stand for many pairs."""
        with whole_labels(self._store) as tx:
            sample = labelled_sample(tx)
            ruled = select(PairRow.position).join(JudgementRow)
            ruled = ruled.where(JudgementRow.project_id == tx.project_id, JudgementRow.standing, IS_RULING)
            at = np.setdiff1d(np.flatnonzero(sample.labels >= 0), tx.connection.scalars(ruled).all())
            weight = (1 + sample.stands_for[at]) * np.abs(sample.labels[at] - sample.chance[at])
            first = at[np.argsort(-weight, kind="stable")[:WEIGHTIEST]]
            lefts, rights = decode(pool_codes(tx)[first[offset : offset + limit]])
            cases = [_case(tx, *ends) for ends in zip(lefts.tolist(), rights.tolist(), strict=True)]
            return Page(cases, len(first))

    def conflicts(self, *, offset: int = 0, limit: int = 10) -> Page[Conflict]:
        with whole_labels(self._store) as tx:
            found, conflicts = contradictions(tx), []
            for each in islice(found.trace(offset), limit):
                links = [
                    *pairwise(each.chain),
                    *([] if each.one_to_one else [(each.chain[0], each.chain[-1])]),
                ]
                conflicts.append(Conflict([_case(tx, *sorted(link)) for link in links], each.one_to_one))
            return Page(conflicts, len(found))

    def case(self, left: int, right: int) -> Case:
        """By record numbers."""
        with whole_labels(self._store) as tx:
            return _case(tx, *sorted((left, right)))

    def rule(
        self,
        coordinator: str,
        left: int,
        right: int,
        answer: str,
        comment: str | None = None,
        *,
        seen: bool = False,
        shown: int | None = None,
    ) -> None:
        """`seen` says that a matcher's answer was in view, which the history keeps.

        `shown` is how many of the pair's judgements were in view. Another's ruling since is not overruled.
        """
        with self._store.write() as tx:
            one, other = record(tx, left), record(tx, right)
            if not pairable(tx, left)[right]:
                raise InputError(f"{one.id} and {other.id} cannot be a pair in a {tx.link_type} project.")
            kind, comment = Kind.CORRECTION if seen else Kind.RULING, judgements.checked_comment(comment)
            (pair_id,) = pair_ids(tx, admit(tx, encode([left], [right])))
            ruling = (Answer(answer), coordinator, kind, comment, True)
            before = judgements_of(tx, pair_id)
            for since in [] if shown is None else before[shown:]:
                if since.kind in RULINGS and since.reviewer != coordinator:
                    raise AlreadyRuledError(f"{since.reviewer} has just ruled on that pair.")
            if not any((j.answer, j.reviewer, j.kind, j.comment, j.standing) == ruling for j in before):
                user = ensure_user(tx.connection, coordinator)
                old = _standing_ruling(tx, pair_id)
                new = judgements.NewJudgement(pair_id, user, Answer(answer), kind, comment)
                judgements.append(tx, [replace(new, replaced_id=old.id if old else None)])
                tx.audit(f"{kind} made", f"{answer}: {place_of(tx, left)} and {place_of(tx, right)}")

    def undo_correction(self, coordinator: str, left: int, right: int) -> None:
        """Takes back their ruling made with a matcher's answer in view. Any ruling before it stands again."""
        with self._store.write() as tx:
            latest = _case(tx, *sorted((left, right))).judgements[-1:]
            if [(j.reviewer, j.kind, j.standing) for j in latest] != [(coordinator, Kind.CORRECTION, True)]:
                raise InputError("Nothing was undone: that correction is no longer the pair's latest answer.")
            (pair_id,) = pair_ids(tx, positions_in_pool(tx, encode([left], [right])))
            judgements.take_back(tx, list(filter(None, [_standing_ruling(tx, pair_id)])))
            tx.audit("correction undone", f"{place_of(tx, left)} and {place_of(tx, right)}")


def _standing_ruling(tx: Transaction, pair_id: int) -> judgements.Vote | None:
    query = select(JudgementRow).where(JudgementRow.pair_id == pair_id, JudgementRow.standing, IS_RULING)
    return tx.connection.execute(query).first()


def contradictions(tx: Transaction) -> Contradictions:
    def find() -> Contradictions:
        codes, labels = pool_codes(tx), pool_labels(tx).labels
        matches, non_matches = codes[labels == Label.MATCH], codes[labels == Label.NON_MATCH]
        return Contradictions(matches, non_matches, register(tx).source, tx.settings.one_to_one)

    return tx.cached("contradictions", ["labels", "settings"], find)


def _cases(tx: Transaction, pairs: Select[int, int], offset: int, limit: int) -> Page[Case]:
    rows, total = page_of(tx, pairs, offset, limit)
    return Page([_case(tx, left, right) for left, right in rows], total)


def _case(tx: Transaction, left: int, right: int) -> Case:
    one, other = record(tx, left), record(tx, right)
    positions = positions_in_pool(tx, encode([left], [right])).tolist()
    query = select(PairRow.id, PairRow.status, PairRow.label).filter_by(project_id=tx.project_id)
    row = tx.connection.execute(query.where(PairRow.position.in_(positions))).first()
    if row is None:
        return Case(one, other, Status.WAITING, None, [])
    label = ANSWER_OF[Label(row.label)] if row.label >= 0 else None
    return Case(one, other, Status(row.status), label, judgements_of(tx, row.id))
