"""Importing labels, or another project's judgement history. They are facts about their own pairs only."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, exists, select, true, update

from reviewapp.domain import Answer, Kind, Label, LinkType, Progress, counted
from reviewapp.errors import InputError
from reviewapp.formats.labels import as_truth
from reviewapp.formats.links import read_links
from reviewapp.importing.matchers import across_sources, pairs_for_pool
from reviewapp.keys.inputs import Clusters, Pairs
from reviewapp.keys.numbering import number_links, number_rows
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.review import judgements
from reviewapp.review.judgements import NewJudgement
from reviewapp.review.labels import ANSWER_OF, NOT_SET_ASIDE, batches, pair_ids, settle
from reviewapp.review.simulation import oracle
from reviewapp.stats.pairs import Codes, decode, encode
from reviewapp.store.models import JudgementRow, PairRow, TaskRow, now
from reviewapp.store.pool import admit, pool_codes
from reviewapp.store.records import register, sources
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.users import ensure_user
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.reading import TableInput

IMPORTED_REVIEWER = "(imported)"
UNDATED = datetime(1970, 1, 1)  # Fixed, so that a second import of the same rows is recognised.


@dataclass(frozen=True)
class Labelled:
    codes: Codes
    answers: list[Answer]
    history: Sequence[dict[str, Any]] | None  # A row for each code, if the file is a judgement history.
    notes: tuple[str, ...]


def import_labels(
    store: ProjectStore, given: TableInput, options: ReadOptions, progress: Progress
) -> list[str]:
    progress("Reading the labels")
    with store.read() as tx:
        links = as_truth(read_links(given, options, records=sources(tx)))
        labelled = number_labels(links, register(tx), tx.link_type, pool_codes(tx))
    progress("Saving")
    with store.write() as tx:
        return [*labelled.notes, store_labels(tx, labelled, links.origin)]


def read_truth(tx: Transaction, given: TableInput, options: ReadOptions) -> PairSet | ClusterSet:
    links = read_links(given, options, records=sources(tx), with_records=False)
    return number_links(as_truth(links), register(tx))


def number_labels(links: Pairs | Clusters, records: Register, link_type: LinkType, pool: Codes) -> Labelled:
    if isinstance(links, Pairs) and links.history is not None:
        codes = encode(*number_rows(links, records))
        rows = links.history.to_pylist()
        labelled = Labelled(codes, [Answer(row["answer"]) for row in rows], rows, links.notes)
    else:
        labelled = _from_set(number_links(links, records), records, link_type, pool)
    left, right = decode(labelled.codes)
    wrong = ~across_sources(labelled.codes, records) if link_type == LinkType.LINK else left == right
    if len(rows := np.flatnonzero(wrong)):
        raise InputError(
            f"{links.origin} labels {counted(len(rows), 'pair')} that a {link_type} project cannot have, "
            f"such as {records.describe(left[rows[0]])} and {records.describe(right[rows[0]])}. Remove them, "
            "or create the project with --link-type link-and-dedupe."
        )
    return labelled


def _from_set(found: PairSet | ClusterSet, records: Register, link_type: LinkType, pool: Codes) -> Labelled:
    if isinstance(found, ClusterSet):
        codes = np.union1d(pairs_for_pool(found, records, link_type), pool)
        labels = oracle(found)(codes)
        note = "Pairs inside a cluster are matches; the pool's pairs between two clusters are non-matches."
        return Labelled(codes[labels >= 0], _answers(labels[labels >= 0]), None, (*found.notes, note))
    if found.labels is not None:
        given = found.labels != Label.UNSEEN
        return Labelled(found.codes[given], _answers(found.labels[given]), None, found.notes)
    note = (
        f"{found.origin} has no label column: its pairs are taken as matches, and no other pair is labelled."
    )
    return Labelled(found.codes, [Answer.MATCH] * len(found.codes), None, (*found.notes, note))


def _answers(labels: NDArray[np.int8]) -> list[Answer]:
    return [ANSWER_OF[label] for label in labels.tolist()]


def store_labels(tx: Transaction, labelled: Labelled, origin: str) -> str:
    ids, withdrawn = pair_ids(tx, admit(tx, labelled.codes)), 0
    if labelled.history is None:
        new = _new_labels(tx, ids, labelled.answers)
    else:
        given = _from_history(tx, ids, labelled.answers, labelled.history)
        new = _not_yet_stored(given, _stored(tx).values())
        withdrawn = _withdraw_undone(tx, given)
    judgements.append(tx, new)
    tx.audit("labels imported", f"{len(new):,} from {origin}")
    repeats = f" {len(ids) - len(new):,} were here already." if len(new) < len(ids) else ""
    undone = f" Withdrew {withdrawn:,} that the history has since taken back." if withdrawn else ""
    return f"Imported {counted(len(new), 'judgement')}.{repeats}{undone}"


def _stored(tx: Transaction, *only: ColumnElement[bool]) -> dict[int, NewJudgement]:
    """By id."""
    columns = (JudgementRow.pair_id, JudgementRow.reviewer_id, JudgementRow.answer, JudgementRow.kind)
    query = select(*columns, JudgementRow.id, JudgementRow.made_at, JudgementRow.standing)
    rows = tx.connection.execute(query.where(JudgementRow.project_id == tx.project_id, *only)).all()
    return {
        id: NewJudgement(pair, reviewer, Answer(answer), Kind(kind), made_at=made_at, standing=standing)
        for pair, reviewer, answer, kind, id, made_at, standing in rows
    }


def _new_labels(tx: Transaction, ids: list[int], answers: list[Answer]) -> list[NewJudgement]:
    user, moment = ensure_user(tx.connection, IMPORTED_REVIEWER), now()
    imported = _stored(tx, JudgementRow.reviewer_id == user, JudgementRow.standing == true())
    have = {(j.pair_id, j.answer) for j in imported.values()}
    # A project's own export must not come back as a second opinion. It has no pair that was never judged.
    judged = select(PairRow.id, PairRow.label).where(
        PairRow.project_id == tx.project_id, exists().where(JudgementRow.pair_id == PairRow.id)
    )
    current = dict(tx.connection.execute(judged).all())
    if current.keys() >= set(ids):
        have |= {(pair, ANSWER_OF[Label(label)]) for pair, label in current.items() if label >= 0}
    return [
        NewJudgement(pair, user, answer, Kind.IMPORT, made_at=moment)
        for pair, answer in zip(ids, answers, strict=True)
        if (pair, answer) not in have
    ]


def _from_history(
    tx: Transaction, ids: list[int], answers: list[Answer], history: Sequence[dict[str, Any]]
) -> list[NewJudgement]:
    names = {row["reviewer"] for row in history}
    users = {name: ensure_user(tx.connection, name or IMPORTED_REVIEWER) for name in names}
    return [
        NewJudgement(
            pair_id=pair,
            reviewer_id=users[row["reviewer"]],
            answer=answer,
            kind=Kind(row["kind"] or Kind.IMPORT),
            comment=judgements.checked_comment(row["comment"]),
            seconds=row["seconds"],
            made_at=row["made_at"].replace(tzinfo=None) if row["made_at"] else UNDATED,
            standing=row["standing"] is not False,
        )
        for pair, answer, row in zip(ids, answers, history, strict=True)
    ]


def _identity(judgement: NewJudgement) -> tuple[object, ...]:
    return judgement.seat, judgement.reviewer_id, judgement.answer, judgement.made_at


def _not_yet_stored(given: list[NewJudgement], stored: Collection[NewJudgement]) -> list[NewJudgement]:
    """An old judgement joins the history, but never supersedes a newer one made here."""
    have = set(map(_identity, stored))
    newest = {j.seat: j.made_at for j in stored if j.standing}
    return [
        replace(j, standing=False) if j.made_at < newest.get(j.seat, j.made_at) else j
        for j in given
        if _identity(j) not in have
    ]


def _withdraw_undone(tx: Transaction, given: list[NewJudgement]) -> int:
    """Retires what an earlier import brought and this history has taken back. Work done here stays."""
    undone = {_identity(j) for j in given if not j.standing} - {_identity(j) for j in given if j.standing}
    had_a_task = exists().where(
        TaskRow.pair_id == JudgementRow.pair_id, TaskRow.reviewer_id == JudgementRow.reviewer_id
    )
    imported = _stored(tx, ~had_a_task, JudgementRow.record_task_id.is_(None), NOT_SET_ASIDE)
    pairs = {id: j.pair_id for id, j in imported.items() if j.standing and _identity(j) in undone}
    for some in batches(list(pairs)):
        tx.connection.execute(update(JudgementRow).where(JudgementRow.id.in_(some)).values(standing=False))
    settle(tx, list(set(pairs.values())))
    return len(pairs)
