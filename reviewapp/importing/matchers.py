"""Adding a matcher's output to a project, and removing it."""

from dataclasses import asdict, replace
from itertools import count
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import LinkType, Order, Progress, TrainedOn, counted
from reviewapp.errors import InputError, Remedy
from reviewapp.evaluation.outputs import as_output, listed_pairs
from reviewapp.formats.labels import Use
from reviewapp.formats.records import RecordsInput
from reviewapp.importing.partners import hold_partners, keys_only, read_with_partners
from reviewapp.keys.numbering import choose_threshold, number_links
from reviewapp.keys.presence import among, some_pairs
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.review.configuring import FEATURE_INPUTS, features_of
from reviewapp.review.rounds import cut_short
from reviewapp.review.snapshot import training_table
from reviewapp.stats.clusters import pairs_inside, random_pairs, together
from reviewapp.stats.pair_groups import touching
from reviewapp.stats.pairs import Codes, locate
from reviewapp.store.matchers import (
    Matcher,
    change_matcher,
    digest_of,
    drop_matcher,
    find_matcher,
    list_matcher,
    matcher_output,
    matchers,
    output_table,
)
from reviewapp.store.parts import staging
from reviewapp.store.pool import (
    Features,
    feature_rows,
    features_table,
    pool_codes,
    pool_table,
    proposed,
    stored_features,
    with_proposed,
)
from reviewapp.store.records import register
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.users import checked_name
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.reading import TableInput, Upload

# One bad cluster can imply billions of pairs. They are scored by counting, but cannot all join the pool.
CLUSTER_PAIRS_A_RECORD = 30
CLUSTER_PAIRS_AT_LEAST = 1_000_000
PROBES = 2000  # About so many of the others are drawn into the pool.


def pairs_for_pool(output: PairSet | ClusterSet, records: Register, link_type: LinkType) -> Codes:
    """The pairs of an output that belong in a pool of this link type."""
    across_only = link_type == LinkType.LINK
    if isinstance(output, ClusterSet):
        limit = max(CLUSTER_PAIRS_AT_LEAST, CLUSTER_PAIRS_A_RECORD * len(records))
        inside = pairs_inside(output.clusters, records.source, across_only, limit)
        return inside[records.in_sample(inside)]
    return output.codes[across_sources(output.codes, records)] if across_only else output.codes


def probes_for(
    matcher: Matcher, output: PairSet | ClusterSet, records: Register, link_type: LinkType, pool: Codes
) -> tuple[Codes, dict[str, pa.Table]]:
    """A uniform sample of the clusters' pairs that the pool cannot hold, and the table that lists it."""
    if isinstance(output, ClusterSet):
        inside = records.inside(output.clusters, link_type)
        wanted = touching(inside, records.sampled)
        if left_out := wanted.count - int(wanted.holds(pool).sum()):
            codes = random_pairs(
                inside.clusters, inside.source, min(PROBES * inside.count // left_out, 10**7)
            )
            codes = codes[(locate(codes, pool) < 0) & records.in_sample(codes)]
            represents = np.full(len(codes), left_out / max(len(codes), 1) - 1, dtype=np.float64)
            return codes, {f"probes/{matcher.name}": pa.table({"code": codes, "represents": represents})}
    return pool[:0], {}


def across_sources(codes: Codes, records: Register) -> NDArray[np.bool_]:
    return ~together(records.source, codes)


def describe_matcher(name: str, output: PairSet | ClusterSet, threshold: float | None) -> Matcher:
    threshold = choose_threshold(output, threshold)
    clustered = isinstance(output, ClusterSet)
    return Matcher(
        checked_name(name, "matcher"), threshold, clustered, digest_of(output, threshold), list(output.notes)
    )


def stored_as(tx: Transaction, output: PairSet | ClusterSet) -> Matcher | None:
    """The stored matcher that has this very output, and so the same history of training."""
    output = as_output(output)
    if isinstance(output, ClusterSet) and (output.clusters[len(register(tx)) :] < 0).all():
        output = replace(output, clusters=output.clusters[: len(register(tx))])
    kinds = (
        {matcher.threshold for matcher in matchers(tx)} - {None}
        if getattr(output, "scores", None) is not None
        else {None}
    )
    digests = {digest_of(output, threshold) for threshold in kinds}
    return next((each for each in matchers(tx) if _digest_in_sample(tx, each) in digests), None)


def _digest_in_sample(tx: Transaction, matcher: Matcher) -> str:
    """Without the pairs that only its band brought, which no later reading of its file has."""
    records = register(tx)
    has_band = records.sample and records.sample.band_of == matcher.name
    if has_band and isinstance(output := matcher_output(tx, matcher), PairSet):
        output = some_pairs(output, np.flatnonzero(records.in_sample(output.codes)))
        return digest_of(output, matcher.threshold)
    return matcher.digest


def default_name(given: TableInput, taken: set[str]) -> str:
    """A file's name without its endings, numbered if another matcher has it."""
    path = given if isinstance(given, str | PathLike) else given.name if isinstance(given, Upload) else ""
    stem = Path(Path(path).name.removesuffix(".gz")).stem[:90].strip() or "matcher"
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)


def add_matcher(
    store: ProjectStore,
    given: TableInput,
    name: str | None,
    threshold: float | None,
    trained_on: TrainedOn | None,
    records: RecordsInput | None,
    options: ReadOptions,
    progress: Progress,
) -> list[str]:
    progress("Reading the matcher's output")
    with store.read() as tx:
        links, grown, found = read_with_partners(tx, given, records, options, Use.OUTPUT, progress)
        output, seen = as_output(number_links(links, grown)), tx.version("versions", "records")
        matcher = describe_matcher(
            name or default_name(given, {m.name for m in matchers(tx)}), output, threshold
        )
        _already_stored(tx, matcher, named=bool(name))
    numbered = hold_partners(store, seen, grown, found)
    while True:  # Again, if the fields change or another matcher is added meanwhile.
        with store.read() as tx:
            if tx.version("versions") != numbered:
                raise InputError("Nothing was added: the records were updated meanwhile. Try again.")
            shown = among(output, ~keys_only(tx))
            listed = pairs_for_pool(shown, register(tx), tx.link_type)
            stored = _already_stored(tx, matcher, named=bool(name))
            if stored and not (records is not None and (locate(listed, pool_codes(tx)) < 0).any()):
                break
            probes, own = probes_for(
                stored or matcher, shown, register(tx), tx.link_type, with_proposed(tx, listed)[0]
            )
            listed, training = np.append(listed, probes), training_table(tx, matcher.name)
            own |= {} if stored else training | output_table(matcher, output)
            lacking = _lacking_note(tx, output, shown)
            pool, _ = with_proposed(tx, listed)
            progress(f"Comparing {counted(len(pool), 'pair')}")
            values = (
                features_of(tx, tx.settings.fields, pool) if len(pool) > len(stored_features(tx)) else None
            )
            joined, tables = pool_changes(tx, listed, pool, values)
            pool_seen, seen = tx.version("pool"), tx.version("matchers", *FEATURE_INPUTS)
        progress("Saving")
        with staging(store.database, tables | own) as staged, store.write() as tx:
            if tx.version("matchers", *FEATURE_INPUTS) != seen:
                continue
            if tx.version("pool") == pool_seen:
                tx.put(staged)
            else:  # Labelled pairs have joined meanwhile, and hold the positions that were meant for these.
                joined, again = pool_changes(tx, listed, pool, values)
                tx.put({name: table for name, table in staged.items() if name not in tables} | again)
            if not stored:
                list_matcher(tx, replace(matcher, trained_on=trained_on, after_labels=bool(training)))
            elif trained_on:
                change_matcher(tx, stored.name, trained_on=trained_on)
            cut_short(tx, gently=True)
            tx.audit("matcher's partners added" if stored else "matcher added", (stored or matcher).name)
        added = f"the partners of {stored.name!r}" if stored else f"the matcher {matcher.name!r}"
        return [*output.notes, f"Added {added}: {counted(joined, 'new pair')} joined the pool.", *lacking]
    if trained_on in (None, stored.trained_on):
        return [f"This output is already stored, as {stored.name!r}. Nothing was added."]
    with store.write() as tx:
        change_matcher(tx, find_matcher(tx, stored.name).name, trained_on=trained_on)
        cut_short(tx, gently=True)
        tx.audit("matcher's training declared", f"{stored.name}: {trained_on}")
    return [f"This output is already stored, as {stored.name!r}. It now counts as trained on {trained_on}."]


def _lacking_note(tx: Transaction, output: PairSet | ClusterSet, shown: PairSet | ClusterSet) -> list[str]:
    if not keys_only(tx).any():
        return []
    records = register(tx)
    every, some = (
        touching(listed_pairs(each, records, tx.link_type), records.sampled) for each in (output, shown)
    )
    note = (
        f"Warning: {counted(every.count - some.count, 'pair')} cannot be reviewed, since the sample lacks "
        "the partner's values. They count as unjudged, which widens the intervals. To have them reviewed, "
        "add the same output again, with the records that it was made from: --records FILE (records=)."
    )
    return [note] if every.count > some.count else []


def remove_matcher(store: ProjectStore, name: str) -> None:
    with store.write() as tx:
        if find_matcher(tx, name) == matchers(tx)[0] and tx.settings.order == Order.BAND:
            raise InputError(
                f"The band under review is of the scores of {name!r}. Choose another order first."
            )
        drop_matcher(tx, name)
        if (sample := register(tx).sample) and sample.band_of == name:
            tx.update(record_sample=asdict(replace(sample, band=None, band_of=None)))
            tx.stamp("records")
        cut_short(tx, gently=True)
        tx.audit("matcher removed", name)


def pool_changes(
    tx: Transaction, listed: Codes, compared: Codes, values: Features | None
) -> tuple[int, dict[str, pa.Table]]:
    """How many of the listed pairs are new, and the tables to replace. `values` are those of `compared`."""
    codes, flags = with_proposed(tx, listed)
    tables = {} if np.array_equal(flags, proposed(tx)) else pool_table(codes, flags)
    if values is not None:
        in_order = np.array_equal(codes, compared)
        tables |= features_table(values if in_order else feature_rows(values, locate(codes, compared)))
    return len(codes) - len(pool_codes(tx)), tables


def _already_stored(tx: Transaction, matcher: Matcher, *, named: bool) -> Matcher | None:
    for stored in matchers(tx):
        if _digest_in_sample(tx, stored) == matcher.digest and (stored.name == matcher.name or not named):
            return stored
        if stored.name == matcher.name:
            raise InputError(
                f"Another matcher is called {matcher.name!r}.", Remedy("To name this one", matcher="NAME")
            )
    return None
