"""Later files link a project's sampled records to partners that it does not hold."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.domain import Progress
from reviewapp.errors import InputError, Remedy
from reviewapp.formats.labels import Use
from reviewapp.formats.large import LargeRecords, ids_in, read_for
from reviewapp.formats.records import RecordsInput, named_inputs, source_name
from reviewapp.keys.inputs import Clusters, Pairs, Source
from reviewapp.keys.partners import with_new_partners
from reviewapp.keys.presence import Mask, among, resized
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet
from reviewapp.similarity.fields import stack
from reviewapp.store.matchers import change_matcher, digest_of, matchers, output_table, stored_output
from reviewapp.store.parts import staging
from reviewapp.store.records import (
    present,
    register,
    source_infos,
    source_table,
    sources,
    stored_source,
    versions,
    versions_table,
)
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.reading import TableInput

KEYS_ONLY = "keys only"
Version = tuple[str | None, ...]


def keys_only(tx: Transaction) -> Mask:
    """By number: the partners whose values were never given."""
    numbers = tx.table(KEYS_ONLY)["number"] if KEYS_ONLY in tx.stamps else []
    return np.isin(np.arange(len(register(tx))), numbers)


def project_names(tx: Transaction, records: RecordsInput, names: Sequence[str]) -> list[str]:
    """A file's own name must not add a source: next month's file is seldom called what this month's was."""
    known = [info.name for info in source_infos(tx)]
    unnamed = [item[1] for item in named_inputs(records) if isinstance(item, tuple) and not item[0]]
    if not (strangers := [name for name in names if name in map(source_name, unnamed) and name not in known]):
        return list(names)
    if len(known) == len(names) == 1:
        return known
    raise InputError(
        f"There is no source {strangers[0]!r}. This project has: {', '.join(known)}.",
        Remedy("To say which one a file replaces, or to name a new one", records="SOURCE=FILE"),
    )


def open_records(
    tx: Transaction, records: RecordsInput, options: ReadOptions, progress: Progress
) -> LargeRecords:
    """Under the project's names for its sources."""
    opened = LargeRecords(records, options, progress)
    names = project_names(tx, records, opened.names)
    return opened if names == opened.names else opened.called(names[0])


def read_with_partners(
    tx: Transaction,
    given: TableInput,
    records: RecordsInput | None,
    options: ReadOptions,
    use: Use,
    progress: Progress,
) -> tuple[Pairs | Clusters, Register, list[Source]]:
    """What a file says, the register with its new partners, and what `records` hold of its keys."""
    held = register(tx)
    if records is not None and held.sample is None:
        raise InputError("This project holds all its records, so give none. To change them, update it.")
    links, found = read_for(held, given, options, records=sources(tx), use=use, progress=progress), []
    if records is not None:
        found = open_records(tx, records, options, progress).having(ids_in(links))[0]
    if strangers := [source.name for source in found if source.name not in held.names]:
        raise InputError(f"There is no source {strangers[0]!r}. This project has: {', '.join(held.names)}.")
    links, grown = with_new_partners(links, held, tx.link_type, held_too=use is Use.TRUTH, beside=found)
    if grown.names != held.names:
        raise InputError(
            f"{links.origin} has partners that the project does not hold, and does not show their source.",
            Remedy("To look them up", records="SOURCE=FILE"),
        )
    return links, grown, found


def hold_partners(store: ProjectStore, seen: Version, grown: Register, found: Sequence[Source]) -> Version:
    """Stores the records that `grown` adds, with the values that were `found`.

    `seen` is the version of the numbering and the records from which it grew. Returns the numbering's now.
    """
    if grown.sample is None:
        return seen[:1]
    changed = InputError("Nothing was added: the records or the matchers changed meanwhile. Try again.")
    with store.read() as tx:
        if tx.version("versions", "records") != seen:
            raise changed
        lacking = np.append(keys_only(tx), np.ones(len(grown) - len(register(tx)), dtype=bool))
        tables: dict[str, pa.Table] = {}
        filled, infos = np.zeros(len(grown), dtype=bool), source_infos(tx)
        by_name = {source.name: source for source in found}
        for index, info in enumerate(infos):
            own, old = grown.source == index, stored_source(tx, index)
            if lacking[own].any():
                ids = pa.chunked_array(old.ids.chunks + grown.ids.filter(own)[len(old.ids) :].chunks)
                source, filled[own] = _filled(old, ids, lacking[own], by_name.get(info.name), info.hidden)
                tables |= source_table(index, source)
                infos[index] = replace(info, size=info.size + len(ids) - len(old.ids))
        if len(grown) == len(register(tx)) and not filled.any():
            return seen[:1]
        tables |= _renumbering(tx, grown) | {
            KEYS_ONLY: pa.table({"number": np.flatnonzero(lacking & ~filled)})
        }
        digests, is_present = {}, np.append(present(tx), lacking[len(present(tx)) :])
        for matcher in matchers(tx):
            if isinstance(output := stored_output(tx, matcher), ClusterSet):
                output = resized(output, len(grown))
                tables |= output_table(matcher, output)
                digests[matcher.name] = digest_of(among(output, is_present), None)
        seen = tx.version("records", "matchers")
    with staging(store.database, tables) as staged, store.write() as tx:
        if tx.version("records", "matchers") != seen:
            raise changed
        tx.put(staged)
        tx.update(sources=list(map(asdict, infos)), growth=grown.growth)
        tx.stamp("records")
        for name, digest in digests.items():
            change_matcher(tx, name, digest=digest)
        return tx.version("versions")


def with_partners_filled(tx: Transaction, given: Sequence[Source]) -> list[Source]:
    """The stored sources. A partner that gets its values at last has not changed, and keeps its labels."""
    by_name, lacking, stored = {source.name: source for source in given}, keys_only(tx), []
    for at, info in enumerate(source_infos(tx)):
        source, own = stored_source(tx, at), lacking[register(tx).source == at]
        if own.any():
            source, _ = _filled(source, source.ids, own, by_name.get(source.name), info.hidden)
        stored.append(source)
    return stored


def _filled(
    old: Source, ids: pa.ChunkedArray, lacking: Mask, given: Source | None, hidden: Sequence[str]
) -> tuple[Source, Mask]:
    """The source with these `ids`, and which of those that lacked values have them now."""
    given, size = given or old.take(np.arange(0)), len(old.ids)
    names, has = old.fields.column_names, given.fields.column_names
    if missing := [name for name in names if name not in has and name not in hidden]:
        raise InputError(
            f"The records of {old.name} have no column {missing[0]!r}. Give those of the project."
        )
    theirs = np.asarray(pc.index_in(ids, given.ids.combine_chunks()).fill_null(-1))
    filled = lacking & (theirs >= 0)
    rows = pa.array(np.where(filled, size + theirs, np.arange(len(ids))), mask=lacking & ~filled)
    stacked = stack([old.fields, given.fields], names)
    return Source(old.name, ids, stacked.take(rows)), filled


def _renumbering(tx: Transaction, grown: Register) -> dict[str, pa.Table]:
    """Each new record follows the last row of its source."""
    rows, origins = (np.pad(each, (0, len(grown) - len(each))) for each in versions(tx))
    is_new = np.arange(len(grown)) >= len(register(tx))
    origins[is_new] = np.flatnonzero(is_new)
    for index, info in enumerate(source_infos(tx)):
        own = is_new & (grown.source == index)
        rows[own] = info.size + len(info.erased_rows) + np.arange(own.sum())
    return versions_table(rows, origins)
