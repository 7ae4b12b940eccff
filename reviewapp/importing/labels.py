"""Importing labels, or another project's judgement history. They are facts about their own pairs only."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from sqlalchemy import exists, select

from reviewapp.domain import Answer, Kind, Label, LinkType, Progress, counted
from reviewapp.errors import InputError
from reviewapp.formats.labels import Use
from reviewapp.formats.large import read_for
from reviewapp.formats.records import RecordsInput
from reviewapp.importing.matchers import across_sources, pairs_for_pool
from reviewapp.importing.partners import hold_partners, read_with_partners
from reviewapp.keys.inputs import Clusters, Pairs
from reviewapp.keys.known import left_out_note
from reviewapp.keys.numbering import number_links, number_rows
from reviewapp.keys.partners import with_new_partners
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.review import imports
from reviewapp.review.judgements import WITHDRAWN, checked_comment
from reviewapp.review.labels import pool_labels
from reviewapp.review.resolving import ANSWER_OF
from reviewapp.review.simulation import oracle
from reviewapp.stats.pairs import Codes, decode, encode, locate
from reviewapp.store.models import JudgementRow, PairRow
from reviewapp.store.parts import staging
from reviewapp.store.pool import pool_codes
from reviewapp.store.records import register, sources
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.updates import present_pairs
from reviewapp.store.users import checked_name
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.reading import TableInput


@dataclass(frozen=True)
class Labelled:
    codes: Codes
    rows: pa.Table  # For each code its `answer` and, if the file is a judgement history, the rest of that.
    notes: tuple[str, ...]


def import_labels(
    store: ProjectStore,
    given: TableInput,
    records: RecordsInput | None,
    options: ReadOptions,
    progress: Progress,
) -> list[str]:
    progress("Reading the labels")
    with imports.whole_labels(store) as tx:
        links, grown, found = read_with_partners(tx, given, records, options, Use.TRUTH, progress)
        labelled = number_labels(links, grown, tx.link_type, pool_codes(tx)[present_pairs(tx)])
        new, seen = ~_exported_from_here(tx, labelled), tx.version("versions", "records")
    progress("Saving")
    hold_partners(store, seen, grown, found)
    codes = labelled.codes[new]
    rows = imports.in_batches(codes, labelled.rows.filter(new))
    with staging(store.database, {"rows": rows}) as staged, store.write() as tx:
        number = imports.begin(tx, links.origin, codes, staged["rows"])
    with imports.whole_labels(store) as tx:
        done = imports.find(tx, number)
    repeats = f" {len(new) - done.added:,} were here already." if done.added < len(new) else ""
    undone = f" Withdrew {done.retired:,} that the history has since taken back." if done.retired else ""
    return [*labelled.notes, f"Imported {counted(done.added, 'judgement')}.{repeats}{undone}"]


def store_labels(tx: Transaction, labelled: Labelled, origin: str) -> str:
    """Begins the import of a new project's labels."""
    imports.begin(tx, origin, labelled.codes, imports.in_batches(labelled.codes, labelled.rows))
    return f"Imported {counted(len(labelled.codes), 'judgement')}."


def read_truth(tx: Transaction, given: TableInput, options: ReadOptions) -> PairSet | ClusterSet:
    links = read_for(register(tx), given, options, records=sources(tx), use=Use.TRUTH)
    return number_links(*with_new_partners(links, register(tx), tx.link_type, held_too=True))


def number_labels(links: Pairs | Clusters, records: Register, link_type: LinkType, pool: Codes) -> Labelled:
    if isinstance(links, Pairs) and links.history is not None:
        one, other = number_rows(links, records)
        known = (one >= 0) & (other >= 0)  # The others are an error, unless the user said to leave them out.
        kept = known & np.asarray(links.history["answer"].is_valid())
        notes = links.notes + (() if known.all() else (left_out_note(links.origin, (one, other)),))
        labelled = Labelled(encode(one, other)[kept], _checked_history(links.history.filter(kept)), notes)
    else:
        labelled = _from_set(number_links(links, records), records, link_type, pool)
    left, right = decode(labelled.codes)
    wrong = ~across_sources(labelled.codes, records) if link_type == LinkType.LINK else left == right
    if len(rows := np.flatnonzero(wrong)):
        raise InputError(
            f"{links.origin} labels {counted(len(rows), 'pair')} that a {link_type} project cannot have, "
            f"such as {records.describe(left[rows[0]])} and {records.describe(right[rows[0]])}. Remove them, "
            "or create the project with the link type link-and-dedupe."
        )
    if records.sample is None:
        return labelled
    kept = records.in_sample(labelled.codes) | (locate(labelled.codes, pool) >= 0)
    note = f"The project is a sample, so it takes only the labels of its sampled records from {links.origin}."
    return Labelled(labelled.codes[kept], labelled.rows.filter(kept), (*labelled.notes, note))


def _from_set(found: PairSet | ClusterSet, records: Register, link_type: LinkType, pool: Codes) -> Labelled:
    if isinstance(found, ClusterSet):
        codes = np.union1d(pairs_for_pool(found, records, link_type), pool)
        labels = oracle(found)(codes)
        note = "Pairs inside a cluster are matches; the pool's pairs between two clusters are non-matches."
        return Labelled(codes[labels >= 0], _answers(labels[labels >= 0]), (*found.notes, note))
    if found.labels is not None:
        given = found.labels != Label.UNSEEN
        return Labelled(found.codes[given], _answers(found.labels[given]), found.notes)
    note = (
        f"{found.origin} has no label column: its pairs are taken as matches, and no other pair is labelled."
    )
    return Labelled(found.codes, _answers(np.ones(len(found.codes), dtype=np.int8)), (*found.notes, note))


def _answers(labels: NDArray[np.int8]) -> pa.Table:
    words = pa.array([ANSWER_OF[label].value for label in (Label.UNSURE, Label.NON_MATCH, Label.MATCH)])
    return pa.table({"answer": words.take(labels - Label.UNSURE)})


def _checked_history(history: pa.Table) -> pa.Table:
    """Nothing may be refused once an import has begun."""
    checks: dict[str, Callable[[str], object]] = {
        "answer": Answer,
        "kind": Kind,
        "comment": checked_comment,
        "reviewer": lambda name: checked_name(name, "user"),
    }
    for column, check in checks.items():
        for value in filter(None, history[column].unique().to_pylist()):
            check(value)
    return history


def _exported_from_here(tx: Transaction, labelled: Labelled) -> NDArray[np.bool_]:
    """A project's own export must not come back as a second opinion. It has no pair that was never judged."""
    positions = locate(labelled.codes, pool_codes(tx))
    judged = select(PairRow.position).filter_by(project_id=tx.project_id)
    judged = judged.where(exists().where(JudgementRow.pair_id == PairRow.id, ~WITHDRAWN))
    if labelled.rows.num_columns > 1 or not np.isin(positions, tx.connection.scalars(judged).all()).all():
        return np.zeros(len(positions), dtype=bool)
    labels = pool_labels(tx).labels[positions]
    same = pc.equal(_answers(labels.clip(min=0))["answer"], labelled.rows["answer"])
    known: NDArray[np.bool_] = np.where(labels >= 0, same, False)
    return known
