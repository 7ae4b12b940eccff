"""Updating a project's records. The slow work is done from a snapshot, and one transaction hands it over."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial, reduce

import numpy as np
import pyarrow as pa
from sqlalchemy import select, update

from reviewapp.domain import Label, LinkType, Progress, Status, TaskState, TrainedOn, counted
from reviewapp.errors import InputError, Remedy
from reviewapp.evaluation.outputs import Output, as_output
from reviewapp.formats.labels import Use
from reviewapp.formats.links import read_links
from reviewapp.formats.records import RecordsInput, read_records
from reviewapp.importing.matchers import default_name, pairs_for_pool, pool_changes, probes_for
from reviewapp.importing.partners import KEYS_ONLY, open_records, project_names, with_partners_filled
from reviewapp.importing.revising import Revision
from reviewapp.importing.sampling import Part, describe_sample, read_part
from reviewapp.importing.successors import Successor, carried, renewed
from reviewapp.importing.widening import Search, widened
from reviewapp.keys.numbering import number_links
from reviewapp.keys.presence import Mask, both, renumbered, rows_in
from reviewapp.keys.register import Register
from reviewapp.keys.sample import RecordSample
from reviewapp.review.imports import whole_labels
from reviewapp.review.labels import pool_labels, settle
from reviewapp.review.rounds import ASK_AGAIN, cut_short
from reviewapp.similarity.growing import candidates_for, extended_features, features_among
from reviewapp.stats.pair_groups import NO_PAIRS
from reviewapp.stats.pairs import Codes
from reviewapp.store.matchers import change_matcher, list_matcher, matchers
from reviewapp.store.models import PairRow, RecordTaskRow, TaskRow, now
from reviewapp.store.parts import staging
from reviewapp.store.pool import (
    Features,
    features_table,
    pool_codes,
    proposed,
    stored_features,
    with_proposed,
)
from reviewapp.store.records import (
    present,
    register,
    source_infos,
    source_table,
    stored_source,
    versions,
    versions_table,
    whole_register,
)
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.updates import MatcherFigures, Update, list_update, present_pairs
from reviewapp.tables.options import ReadOptions, check_options
from reviewapp.tables.reading import TableInput

_INPUTS = ("records", "features", "matchers", "settings")


@dataclass(frozen=True)
class Request:
    records: RecordsInput
    pairs: TableInput | None
    threshold: float | None
    trained_on: TrainedOn | None
    hide: Sequence[str]
    band: tuple[float, float] | None
    options: ReadOptions


@dataclass(frozen=True)
class _Draft:
    revision: Revision
    link_type: LinkType
    output: Output | None
    successors: list[Successor]  # The main matcher's first.
    new: Mask  # The records that have come, changed or come back.
    candidates: Codes | None  # Of a sample, which are found as its records are read.


def update_project(
    store: ProjectStore,
    request: Request,
    figures: Callable[[Transaction], list[MatcherFigures]],
    confirm: Callable[[list[str]], bool],
    progress: Progress,
) -> list[str]:
    """`confirm` is shown what will change before anything does. `figures` are kept in the history."""
    check_options(request.options)
    if request.pairs is None and (request.threshold is not None or request.trained_on):
        raise InputError("A threshold, and what was trained on, go with the main matcher's new output.")
    with store.read() as tx:
        part = _read_sample(tx, sample, request, progress) if (sample := register(tx).sample) else None
    if part is None and request.band:
        raise InputError("This project holds every pair already. Choose its band with `reviewapp configure`.")
    if part is None:
        progress("Reading the records")
        given, read = read_records(request.records, request.options)
        part = Part(given, None, read)
    read, shown = part.notes, None
    while True:  # Again, if the records, the fields or the matchers change meanwhile.
        with whole_labels(store) as tx:
            draft, seen = _draft(tx, part, request, progress), tx.version(*_INPUTS)
            notes = [*read, *_describe(tx, draft)]
            if _changes_nothing(tx, draft):
                return [*read, "The project has all this already. Nothing was changed."]
        if shown != (shown := list(draft.revision.changes.values())) and not confirm(notes):
            return [*notes, "Nothing has been changed."]
        with whole_labels(store) as tx:
            if tx.version(*_INPUTS) != seen:
                continue
            with ThreadPoolExecutor(1) as thread:  # Each leaves a core idle for much of its time.
                candidates = thread.submit(_search(tx, draft, progress))
                entry = _entry(tx, draft, figures(tx))
            listed, tables = _joining(tx, draft, candidates.result())
            compared = with_proposed(tx, listed)[0]
            values = _features(tx, draft, compared, progress)
            progress("Saving")
            stored = {
                name: tx.table(name)
                for name in tables.keys() & tx.stamps.keys()
                if name.startswith("source/")
            }
            stored |= features_table(stored_features(tx))
        with staging(store.database, tables, stored) as staged:
            # Labelled pairs have probably joined the pool meanwhile, and hold the next positions.
            with store.read() as tx:
                pool_seen, (joined, pool) = tx.version("pool"), pool_changes(tx, listed, compared, values)
            with staging(store.database, pool, stored) as staged_pool, store.write() as tx:
                if tx.version(*_INPUTS) != seen:
                    continue
                entry, again = (
                    replace(entry, pool_size=len(pool_codes(tx))),
                    _to_ask_again(tx, draft.revision),
                )
                if draft.output:  # Its sample of oversized clusters was of the old output.
                    tx.drop(f"probes/{draft.successors[0].matcher.name}")
                is_current = tx.version("pool") == pool_seen
                tx.put(staged_pool if is_current else pool_changes(tx, listed, compared, values)[1])
                tx.put({**staged, ASK_AGAIN: pa.table({"code": again})})
                _hand_over(tx, draft, entry)
        return [*notes, f"Updated: {counted(joined, 'new pair')} joined the pool."]


def _read_sample(tx: Transaction, sample: RecordSample, request: Request, progress: Progress) -> Part:
    """The new files, through the project's hash. Partners that it ever held are kept, for their labels."""
    held, opened = whole_register(tx), open_records(tx, request.records, request.options, progress)
    if missing := [name for name in held.names if name not in opened.names]:
        raise InputError(
            f"This project is a sample, and its new partners can be in any source. Give {missing[0]} too.",
            Remedy("Even if it has not changed", records=f"{missing[0]}=FILE"),
        )
    names = [*held.names, *(name for name in opened.names if name not in held.names)]
    sample = sample.of(names)
    if request.pairs is not None:
        sample = _with_band(tx, sample, request.band, default_name(request.pairs, set()))
    elif request.band:
        raise InputError(
            "A band is taken from the main matcher's output.", Remedy("To give it", pairs="FILE")
        )
    part = read_part(opened, request.pairs, sample, names, request.options, Use.OUTPUT, progress, held)
    if not tx.project.widened:
        return part
    revision = reduce(
        lambda so_far, each: so_far.with_source(each, request.hide), part.sources, Revision.of(tx)
    )
    search = Search(revision.fields, _link_type(tx, len(names)), tx.settings.budget, tx.settings.blocking)
    return widened(part, opened, search, progress)


def _with_band(
    tx: Transaction, sample: RecordSample, band: Sequence[float] | None, name: str
) -> RecordSample:
    """For a new output of the main matcher, which is called `name` if there is none yet."""
    main = matchers(tx)[0].name if matchers(tx) else name
    band = band or (sample.band if sample.band_of == main else None)
    sample = replace(sample, band=list(band) if band else None, band_of=main if band else None)
    sample.check_band(tx.settings.active_band, main)
    return sample


def _link_type(tx: Transaction, sources: int) -> LinkType:
    return LinkType.LINK_AND_DEDUPE if tx.link_type is LinkType.DEDUPE and sources > 1 else tx.link_type


def _draft(tx: Transaction, part: Part, request: Request, progress: Progress) -> _Draft:
    known = {info.name for info in source_infos(tx)}
    names = project_names(tx, request.records, [source.name for source in part.sources])
    given = [replace(source, name=name) for source, name in zip(part.sources, names, strict=True)]
    hideable = {
        name.casefold() for each in given if each.name not in known for name in each.fields.column_names
    }
    if missing := [name for name in request.hide if name.casefold() not in hideable]:
        raise InputError(f"No new source has a column {missing[0]!r} to hide.")
    revision = replace(Revision.of(tx), stored=with_partners_filled(tx, given), sample=part.sample)
    for source in given:
        revision = revision.with_source(source, request.hide)
    new = revision.present & ~np.pad(present(tx), (0, len(revision.rows) - len(present(tx))))
    output, successors = None, []
    if request.pairs is not None:
        progress("Reading the matcher's output")
        links = part.links or read_links(
            request.pairs, request.options, records=revision.sources, use=Use.OUTPUT
        )
        output, name = as_output(number_links(links, revision.register)), default_name(request.pairs, set())
        successors.append(renewed(tx, output, revision, name, request.threshold, request.trained_on))
    successors += [
        carried(tx, each, revision, outdated=bool(new.any())) for each in matchers(tx)[len(successors) :]
    ]
    return _Draft(
        revision, _link_type(tx, len(revision.stored)), output, successors, new, _renumbered(part, revision)
    )


def _renumbered(part: Part, revision: Revision) -> Codes | None:
    """Its candidates in the project's numbers, less those of erased records."""
    if part.candidates is None:
        return None
    numbers = np.asarray(rows_in(revision.register, Register.of(part.sources)).fill_null(-1), np.int64)
    return renumbered(part.candidates[both(numbers >= 0, part.candidates)], numbers)


def _changes_nothing(tx: Transaction, draft: _Draft) -> bool:
    revision = draft.revision
    return (
        np.array_equal(revision.rows, versions(tx)[0])
        and revision.sample == register(tx).sample
        and [(each.matcher.digest, each.matcher.trained_on) for each in draft.successors]
        == [(each.digest, each.trained_on) for each in matchers(tx)]
        and all(revision.stored[at].fields.equals(stored_source(tx, at).fields) for at in revision.changes)
    )


def _describe(tx: Transaction, draft: _Draft) -> list[str]:
    revision, notes = draft.revision, list(draft.output.notes if draft.output else ())
    for index, change in revision.changes.items():
        name = change.source + " (a new source)" * (index >= len(tx.project.sources))
        counts = (f"{getattr(change, kind):,} {kind}" for kind in ("new", "changed", "gone", "unchanged"))
        notes.append(f"{name}: {', '.join(counts)}.")
        if left_out := len(revision.infos[index].erased_rows):
            notes.append(f"Left out of {change.source}: {counted(left_out, 'erased record')}.")
        if change.hidden:
            notes.append(f"Hidden from reviewers in {change.source}: {', '.join(change.hidden)}.")
    if revision.sample:
        notes.append(f"These are counts of the sample. {describe_sample(revision.register, revision.sample)}")
    labelled = pool_codes(tx)[pool_labels(tx).labels >= 0]
    stay = int(both(revision.present, labelled).sum())
    gone = int((~both(revision.present[revision.successors], labelled)).sum())
    again = int((_is_worth_asking(tx) & (pool_labels(tx).labels >= 0) & _is_changed(tx, revision)).sum())
    notes.append(
        f"Labels: {stay:,} stay. {len(labelled) - stay - gone:,} are on changed records and stop counting, "
        f"of which {again:,} will be asked again. {gone:,} are on records that are gone."
    )
    if back := int(draft.new[: len(present(tx))].sum()):
        notes.append(f"Back as before, with any labels from then: {counted(back, 'record')}.")
    if draft.link_type is not tx.link_type:
        notes.append(f"The link type becomes {draft.link_type}.")
    if outdated := [each.matcher.name for each in draft.successors[bool(draft.output) :] if draft.new.any()]:
        notes.append(f"Warning: the output of {', '.join(outdated)} is from before these records.")
    return notes


def _is_changed(tx: Transaction, revision: Revision) -> Mask:
    """By position: the pairs that go on under other numbers."""
    codes = pool_codes(tx)
    goes_on = present_pairs(tx) & both(revision.present[revision.successors], codes)
    return goes_on & ~both(revision.present, codes)


def _is_worth_asking(tx: Transaction) -> Mask:
    """The judged pairs, but for the many that a record review only left unticked."""
    state = pool_labels(tx)
    worth: Mask = (state.labels != Label.UNSEEN) & (
        state.served | state.hand_picked | (state.labels == Label.MATCH)
    )
    return worth


def _to_ask_again(tx: Transaction, revision: Revision) -> Codes:
    codes = pool_codes(tx)[_is_changed(tx, revision) & _is_worth_asking(tx)]
    if ASK_AGAIN in tx.stamps:
        codes = np.append(codes, tx.table(ASK_AGAIN)["code"])
    return np.unique(renumbered(codes, revision.successors))


def _search(tx: Transaction, draft: _Draft, progress: Progress) -> Callable[[], Codes]:
    """For the new records' candidates. It needs no database, and so can run in any thread."""
    revision, settings = draft.revision, tx.settings
    if (found := draft.candidates) is not None:
        return lambda: found[~both(~draft.new, found)]
    if not (tx.project.widened and draft.new.any()):
        return lambda: NO_PAIRS.codes
    progress(f"Finding candidates for {counted(int(draft.new.sum()), 'record')}")
    return partial(
        candidates_for,
        revision.table,
        revision.register.source,
        draft.link_type,
        revision.present,
        draft.new,
        pool_codes(tx)[proposed(tx)],
        settings.budget,
        settings.blocking,
    )


def _joining(tx: Transaction, draft: _Draft, candidates: Codes) -> tuple[Codes, dict[str, pa.Table]]:
    """The pairs that the pool is to hold, if it does not yet, and every table but the pool's own."""
    revision, records = draft.revision, draft.revision.register
    going_on = _is_changed(tx, revision) & (proposed(tx) | _is_worth_asking(tx))
    found = [renumbered(pool_codes(tx)[going_on], revision.successors), candidates]
    if draft.output:
        found.append(pairs_for_pool(draft.output, records, draft.link_type))
    listed = np.sort(np.concatenate(found), kind="stable")
    listed, tables = listed[np.diff(listed, prepend=-1) > 0], versions_table(revision.rows, revision.origins)
    if draft.output:
        pool = with_proposed(tx, listed)[0]
        probes, table = probes_for(draft.successors[0].matcher, draft.output, records, draft.link_type, pool)
        listed, tables = np.append(listed, probes), tables | table
    if KEYS_ONLY in tx.stamps:  # Each of them has been given its values, or is gone.
        tables[KEYS_ONLY] = tx.table(KEYS_ONLY)[:0]
    for index in revision.changes:
        tables |= source_table(index, revision.stored[index])
    for successor in draft.successors:
        tables |= successor.tables
    return listed, tables


def _features(tx: Transaction, draft: _Draft, codes: Codes, progress: Progress) -> Features:
    progress("Comparing the new pairs")
    revision = draft.revision
    known = revision.table, revision.register.source, codes, revision.present
    if revision.fields != tx.settings.fields:
        return features_among(*known)
    return extended_features(*known, draft.new, stored_features(tx))


def _entry(tx: Transaction, draft: _Draft, figures: list[MatcherFigures]) -> Update:
    changes = draft.revision.changes.values()
    new, changed, gone = (sum(getattr(each, kind) for each in changes) for kind in ("new", "changed", "gone"))
    return Update(now(), new, changed, gone, len(present(tx)), len(pool_codes(tx)), figures)


def _hand_over(tx: Transaction, draft: _Draft, entry: Update) -> None:
    revision, known = draft.revision, {each.name for each in matchers(tx)}
    tx.update(
        sources=list(map(asdict, revision.infos)),
        growth=revision.growth,
        record_sample=revision.sample and asdict(revision.sample),
        link_type=draft.link_type,
        settings=asdict(replace(tx.settings, fields=revision.fields)),
    )
    for name in ("records", "settings"):
        tx.stamp(name)
    for matcher in (successor.matcher for successor in draft.successors):
        if matcher.name in known:
            change_matcher(tx, matcher.name, **vars(matcher))
        else:
            list_matcher(tx, matcher)
    list_update(tx, entry)
    cut_short(tx, gently=not tx.settings.active_band)
    withdraw_work(tx, revision.present)
    tx.audit("records updated", f"{entry.new:,} new, {entry.changed:,} changed, {entry.gone:,} gone")


def withdraw_work(tx: Transaction, is_present: Mask) -> None:
    """Settles the pairs that have gone or come back, and ends the loans of what has gone."""
    pairs = select(PairRow.id, PairRow.left_record, PairRow.right_record, PairRow.status == Status.STALE)
    rows = tx.connection.execute(pairs.filter_by(project_id=tx.project_id))
    settle(
        tx,
        [pair for pair, one, other, stale in rows.all() if stale == (is_present[one] and is_present[other])],
    )
    stale = select(PairRow.id).filter_by(project_id=tx.project_id, status=Status.STALE)
    held = {"project_id": tx.project_id, "state": TaskState.OPEN}
    tx.connection.execute(
        update(TaskRow).filter_by(**held).where(TaskRow.pair_id.in_(stale)).values(expires_at=now())
    )
    # An open record review lists no new record, so each is drawn afresh.
    tx.connection.execute(update(RecordTaskRow).filter_by(**held).values(expires_at=now()))
