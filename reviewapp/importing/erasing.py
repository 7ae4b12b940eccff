"""Erasing records for good.

An erased record is gone, as if an update had taken it away: its labels stop counting, and estimates are of
the records that remain. It keeps its number. Its id, its values and what came from them are deleted.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import null, select, update

from reviewapp.domain import Label, Record, counted
from reviewapp.errors import InputError, NotFoundError
from reviewapp.evaluation.outputs import predicts
from reviewapp.importing.updating import withdraw_work
from reviewapp.keys.erased import ERASED_ID
from reviewapp.keys.inputs import Source
from reviewapp.keys.presence import Mask, among, both, carried_over
from reviewapp.keys.sets import EXAMPLES
from reviewapp.review.imports import is_whole, whole_labels
from reviewapp.review.judgements import COMMENT_LIMIT
from reviewapp.review.labels import batches, pool_labels
from reviewapp.review.records import unmasked
from reviewapp.review.rounds import cut_short
from reviewapp.similarity.text import items
from reviewapp.stats.pairs import decode
from reviewapp.store.erasing import drop_copies, find_copies, forget
from reviewapp.store.matchers import (
    Matcher,
    change_matcher,
    digest_of,
    matcher_output,
    matchers,
    output_table,
    stored_output,
)
from reviewapp.store.models import JudgementRow, PairRow, TaskRow
from reviewapp.store.parts import staging
from reviewapp.store.pool import feature_rows, features_table, pool_codes, stored_features
from reviewapp.store.quotes import QUOTE_LENGTHS, Quotes
from reviewapp.store.records import (
    erased,
    erased_keys,
    place_of,
    present,
    record,
    source_infos,
    source_table,
    stored_source,
    versions,
    versions_table,
    whole_register,
)
from reviewapp.store.transaction import ProjectStore, Transaction

_INPUTS = ("records", "features", "matchers")
_MATCHES_NAMED = 20

type Keys = Iterable[str | int | tuple[str | None, str]]
"""Each is a source and an id, or the id alone where only one source has it."""


@dataclass(frozen=True)
class Erasure:
    """What erasing some records would do."""

    records: list[Record]  # With their own ids.
    matches: list[str]  # Other records that a label, or else the main matcher, joins to them.
    already: int  # Keys that were erased before.
    unknown: int
    labels: int
    comments: int
    uploads: int
    backups: list[Path]

    @property
    def consequences(self) -> list[str]:
        named = ", ".join(self.matches[:_MATCHES_NAMED]) + ", …" * (len(self.matches) > _MATCHES_NAMED)
        backups = ", ".join(each.name for each in self.backups)
        lines = {
            f"Labels that stop counting: {self.labels:,}.": self.labels,
            f"Comments that are deleted, or lose what they quote: {self.comments:,}.": self.comments,
            f"Waiting uploads that are discarded: {self.uploads:,}.": self.uploads,
            f"Backups from upgrades that are deleted: {backups}.": backups,
            f"Matched by a label or the main matcher, and not erased with them: {named}.": self.matches,
            f"Erased before: {counted(self.already, 'record')}.": self.already,
            f"Not in this project, and passed over: {counted(self.unknown, 'id')}.": self.unknown,
        }
        return [line for line, applies in lines.items() if applies]


def preview(store: ProjectStore, keys: Keys, known_only: bool, reveal: bool) -> Erasure:
    with store.write() if reveal else store.read() as tx:
        latest, already, unknown = _find(tx, _with_sources(keys), known_only)
        shown = unmasked(tx, latest) if reveal and latest else [record(tx, number) for number in latest]
    with whole_labels(store) as tx:
        doomed, records = _every_version(tx, latest), whole_register(tx)
        quotes = _quotes(tx, doomed)
        theirs, copies = ~both(~doomed, pool_codes(tx)), find_copies(tx, quotes)
        codes, labels = pool_codes(tx)[theirs], pool_labels(tx).labels[theirs]
        is_match = labels == Label.MATCH
        for main in matchers(tx)[:1]:  # Few pairs have a label.
            predicted = predicts(matcher_output(tx, main), codes, main.threshold, records, tx.link_type)
            is_match |= predicted & (labels != Label.NON_MATCH)
        matched = np.unique(np.concatenate(decode(codes[is_match])))
        return Erasure(
            records=[replace(each, id=records.key(each.number).id) for each in shown],
            matches=[records.describe(number) for number in matched[~doomed[matched]]],
            already=already,
            unknown=unknown,
            labels=int(np.count_nonzero(labels >= 0)),
            comments=sum(len(ids) for *_, ids in _comment_changes(tx, doomed, quotes)),
            uploads=len(copies.uploads),
            backups=copies.backups,
        )


def erase(store: ProjectStore, keys: Keys, known_only: bool) -> int:
    """All of them or none. Returns how many had not been erased before."""
    wanted = _with_sources(keys)
    while True:  # Again, if the records or the matchers change meanwhile, or an import of labels begins.
        with whole_labels(store) as tx:
            (latest, *_), seen = _find(tx, wanted, known_only), tx.version(*_INPUTS)
            if not latest:
                break
            doomed = _every_version(tx, latest)
            quotes = _quotes(tx, doomed)
            copies, (left, outputs) = find_copies(tx, quotes), _matchers_without(tx, doomed, quotes)
            tables = _records_without(tx, doomed) | _features_without(tx, doomed) | outputs
        with staging(store.database, tables) as staged, store.write() as tx:
            if tx.version(*_INPUTS) != seen or not is_whole(tx):
                continue
            tx.audit("records erased", ", ".join(place_of(tx, number) for number in latest))
            for column, text, ids in _comment_changes(tx, doomed, quotes):
                for some in batches(ids):
                    table = column.class_
                    tx.connection.execute(update(table).where(table.id.in_(some)).values({column: text}))
            tx.update(sources=_sources_without(tx, doomed))
            for name in staged:  # Now: as loose parts, they could outlast the purge.
                tx.drop(name)
            tx.put(staged)
            for name in ("records", "settings"):
                tx.stamp(name)
            for matcher in left:
                change_matcher(tx, matcher.name, **vars(matcher))
            cut_short(tx, gently=not tx.settings.active_band)
            withdraw_work(tx, present(tx))
            drop_copies(tx, copies)
        break
    forget(store)
    return len(latest)


def _with_sources(keys: Keys) -> list[tuple[str | None, str]]:
    """A text is never unpacked: "12" is not the records 1 and 2, nor "a1" record 1 of source a."""
    if hasattr(keys, "columns"):  # Going through a frame gives its columns' names.
        raise InputError(
            "Give the records to erase as a list of ids, or of (source, id), and not as a frame."
        )
    keys = [keys] if isinstance(keys, str) else keys
    return [(None, str(key)) if isinstance(key, str | int | np.integer) else key for key in keys]


def _find(
    tx: Transaction, keys: list[tuple[str | None, str]], known_only: bool
) -> tuple[list[int], int, int]:
    """The latest version of each record, and how many keys were erased before or are unknown."""
    records, ids = whole_register(tx), pa.chunked_array([[str(id) for _, id in keys]], pa.string())
    holders: dict[str, dict[str, int]] = defaultdict(dict)
    named = np.flatnonzero(np.asarray(pc.is_in(records.ids, ids.combine_chunks())) & ~erased(tx))
    for number in named[np.argsort(present(tx)[named], kind="stable")].tolist():
        source, id = records.key(number)
        holders[id][source] = number
    was_erased = {name: records.erased.among(index, ids) for index, name in enumerate(records.names)}
    latest, already, unknown = [], 0, []
    for at, ((wanted, _), id) in enumerate(zip(keys, ids.to_pylist(), strict=True)):
        if wanted is not None and wanted not in records.names:
            raise NotFoundError(
                f"There is no source {wanted!r}. This project has: {', '.join(records.names)}."
            )
        sources = [
            name
            for name in records.names
            if wanted in (None, name) and (name in holders[id] or was_erased[name][at])
        ]
        if len(sources) > 1:
            raise InputError(
                f"Nothing was erased: {' and '.join(sources)} each have the id {id!r}. Say which source."
            )
        if not sources:
            unknown.append(repr(id) + (f" in source {wanted!r}" if wanted else ""))
        elif sources[0] in holders[id]:
            latest.append(holders[id][sources[0]])
        else:
            already += 1
    if unknown and not known_only:
        more = f", nor {len(unknown) - EXAMPLES:,} more" if len(unknown) > EXAMPLES else ""
        raise NotFoundError(f"Nothing was erased: there is no record {', '.join(unknown[:EXAMPLES])}{more}.")
    return list(dict.fromkeys(latest)), already, len(unknown)


def _every_version(tx: Transaction, numbers: list[int]) -> Mask:
    origins = versions(tx)[1]
    return np.isin(origins, origins[numbers])


def _by_source(tx: Transaction, doomed: Mask) -> Iterator[tuple[int, Source, Mask]]:
    """Each stored source, and which of its rows are to go."""
    for index in range(len(tx.project.sources)):
        yield index, stored_source(tx, index), doomed[whole_register(tx).source == index]


def _quotes(tx: Transaction, doomed: Mask) -> Quotes:
    """Their ids and values, but for those that another record has too: the project keeps those anyway."""
    columns = [
        (c, rows) for _, each, rows in _by_source(tx, doomed) for c in (each.ids, *each.fields.columns)
    ]
    theirs = {text for column, rows in columns for text in items(column.filter(rows))[1].to_pylist()}
    wanted = pa.array(theirs, pa.large_string())
    for column, rows in columns:
        holders, texts = items(column)
        theirs -= set(texts.filter(np.asarray(pc.is_in(texts, wanted)) & ~rows[holders]).unique().to_pylist())
    return Quotes({text.strip() for text in theirs if len(text.strip()) in QUOTE_LENGTHS})


def _records_without(tx: Transaction, doomed: Mask) -> dict[str, pa.Table]:
    rows, origins = versions(tx)
    tables, keys = versions_table(np.where(doomed, -1, rows), origins), erased_keys(tx)
    digests = set(keys.digests)
    for index, source, theirs in _by_source(tx, doomed):
        if theirs.any():
            digests.update(keys.digests_of(index, source.ids.filter(theirs).to_pylist()))
            # `take` builds new buffers. Only masking the rows would leave their bytes in them.
            kept = pa.array(np.arange(len(theirs)), mask=theirs)
            ids = source.ids.take(kept).fill_null(ERASED_ID)
            tables |= source_table(index, Source(source.name, ids, source.fields.take(kept)))
    return tables | {
        "erased": pa.table({"number": np.flatnonzero(erased(tx) | doomed)}),
        "erased keys": pa.table({"digest": sorted(digests)}),
    }


def _sources_without(tx: Transaction, doomed: Mask) -> list[dict[str, Any]]:
    plain = []
    for index, info in enumerate(source_infos(tx)):
        rows = versions(tx)[0][doomed & present(tx) & (whole_register(tx).source == index)].tolist()
        plain.append(
            asdict(replace(info, size=info.size - len(rows), erased_rows=sorted([*info.erased_rows, *rows])))
        )
    return plain


def _features_without(tx: Transaction, doomed: Mask) -> dict[str, pa.Table]:
    """A pair's features say which of the other record's values the erased one had."""
    values = stored_features(tx)
    stays = both(~doomed, pool_codes(tx)[: len(values)])
    return features_table(feature_rows(values, np.where(stays, np.arange(len(values)), -1)))


def _matchers_without(
    tx: Transaction, doomed: Mask, quotes: Quotes
) -> tuple[list[Matcher], dict[str, pa.Table]]:
    """A pair's rule can be any text, such as the value that its records share."""
    left: list[Matcher] = []
    tables: dict[str, pa.Table] = {}
    for matcher in matchers(tx):
        output = carried_over(among(stored_output(tx, matcher), ~doomed), np.arange(len(doomed)), len(doomed))
        digest = digest_of(among(output, present(tx)), matcher.threshold)
        left.append(replace(matcher, digest=digest, notes=quotes.blanked(matcher.notes)))
        tables |= output_table(matcher, output)
    return left, tables


def _comment_changes(
    tx: Transaction, doomed: Mask, quotes: Quotes
) -> list[tuple[Any, str | None, list[int]]]:
    """As (column, new text, rows). Comments on their pairs go, and others lose what they quote."""
    changes = []
    for column, review in ((JudgementRow.comment, JudgementRow.record_task_id), (TaskRow.draft, null())):
        table = column.class_
        query = select(table.id, column, review, PairRow.left_record, PairRow.right_record).join(PairRow)
        rows = tx.connection.execute(
            query.where(table.project_id == tx.project_id, column.is_not(None))
        ).all()
        is_theirs = [doomed[left] or doomed[right] for *_, left, right in rows]
        # A record review's comment stands on each of its pairs.
        reviews = {row[2] for row in compress(rows, is_theirs)} - {None}
        by_text = defaultdict(list)
        for row, goes, blanked in zip(
            rows, is_theirs, quotes.blanked([str(row[1]) for row in rows]), strict=True
        ):
            if (text := None if goes or row[2] in reviews else blanked[:COMMENT_LIMIT]) != row[1]:
                by_text[text].append(row[0])
        changes += [(column, text, ids) for text, ids in by_text.items()]
    return changes
