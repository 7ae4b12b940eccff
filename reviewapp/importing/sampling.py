"""Cutting a linkage down to some sampled records, their pairs and their partners."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.domain import Progress, counted
from reviewapp.errors import InputError, Remedy
from reviewapp.formats.labels import Use
from reviewapp.formats.large import LargeRecords, ids_in, read_sampled_links
from reviewapp.formats.records import RecordsInput, named_inputs
from reviewapp.keys.inputs import Clusters, Keys, Pairs, Source
from reviewapp.keys.partners import with_sampled_end
from reviewapp.keys.presence import Mask, has_key, rows_in
from reviewapp.keys.register import Register
from reviewapp.keys.sample import RecordSample
from reviewapp.keys.vocabulary import NO_IDS
from reviewapp.stats.pairs import Codes
from reviewapp.tables.arrays import chained
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.reading import TableInput
from reviewapp.tables.sizing import rough_size

# A project holds a whole linkage up to these sizes, at which making it takes about 4 GB.
MOST_RECORDS = 2_000_000
MOST_PAIRS = 10_000_000
# A chosen fraction gives about so many pairs, from so many records. The labels then set most of any margin.
SAMPLED_PAIRS = 200_000
SAMPLED_RECORDS = 10_000
_LEEWAY = 5  # Times either, for a linkage with very many pairs a record, or very few.


@dataclass(frozen=True)
class Part:
    """What a project keeps of a linkage."""

    sources: list[Source]
    links: Pairs | Clusters | None
    notes: list[str]
    sample: RecordSample | None = None
    everyone: LargeRecords | None = None  # What `sources` were sampled from, unless an output carried them.
    candidates: Codes | None = None  # Once it is widened.


def automatic_fraction(records: RecordsInput | None, pairs: TableInput | None) -> float:
    """1 for a linkage that a project can hold whole."""
    items = [] if records is None else named_inputs(records)
    size = sum(len(item.ids) if isinstance(item, Source) else rough_size(item[1]) for item in items)
    rows = 0 if pairs is None else rough_size(pairs)
    if size <= MOST_RECORDS and rows <= MOST_PAIRS:
        return 1
    wanted = [SAMPLED_PAIRS / (2 * rows)] if rows else []
    wanted += [SAMPLED_RECORDS / size] if size else []
    return float(f"{min(max(wanted), _LEEWAY * min(wanted)):.1g}")


def read_part(
    records: LargeRecords,
    pairs: TableInput | None,
    sample: RecordSample,
    names: Sequence[str],
    options: ReadOptions,
    use: Use,
    progress: Progress,
    held: Register | None = None,
) -> Part:
    """`names` are the sources', in the order of the sample's salts. Those of `held`'s keys are kept too."""
    ids, links = records.sampled_ids(sample, dict(zip(names, sample.salts, strict=True))), None
    if pairs is not None and len(ids):
        links = read_sampled_links(
            pairs, options, sample, ids, records=records.heads, use=use, progress=progress
        )
    found, notes = records.having(
        chained(ids, held.ids if held else NO_IDS, ids_in(links) if links else NO_IDS)
    )
    by_name, totals = {source.name: source for source in found}, records.totals
    if missing := [name for name in names if name not in by_name]:
        raise InputError(
            f"A fraction of {sample.fraction:g} keeps none of the {counted(totals[missing[0]], 'record')} "
            f"of {missing[0]}.",
            Remedy("To keep more", sample_records="FRACTION"),
        )
    sample = replace(sample, totals=[totals[name] for name in names])
    return replace(_cut_down([by_name[name] for name in names], links, notes, sample, held), everyone=records)


def read_carried_part(
    pairs: TableInput, sample: RecordSample, options: ReadOptions, progress: Progress
) -> Part:
    """From an output whose rows hold the records' fields. How many records it has is an estimate."""
    links = read_sampled_links(pairs, options, sample, None, records=(), use=Use.EITHER, progress=progress)
    if not (sources := sorted(links.records, key=lambda source: source.name)):
        return Part([], links, [])
    if isinstance(links, Pairs) and links.left.sources is None and sources[1:]:
        sides = (
            Keys(keys.ids, pa.chunked_array([pa.repeat(source.name, len(keys.ids))]))
            for keys, source in zip((links.left, links.right), sources, strict=True)
        )
        links = replace(links, left=next(sides), right=next(sides))
    sample = sample.of([source.name for source in sources])
    records = Register.of(sources, sample=sample)
    totals = np.bincount(records.source, records.sampled) / sample.fraction
    return _cut_down(sources, links, [], replace(sample, totals=totals.round().astype(int).tolist()))


def describe_sample(records: Register, sample: RecordSample, *, chosen: bool = False) -> str:
    why = "This linkage is too large to hold whole. " * chosen
    sampled = int(records.sampled.sum())
    return (
        f"{why}Sampled {sampled:,} of {counted(sum(sample.totals), 'record')} (fraction "
        f"{sample.fraction:g}, seed {sample.seed}), and kept their pairs and "
        f"{counted(int(has_key(records).sum()) - sampled, 'partner')}. "
        "The figures stand for the whole linkage."
    )


def _cut_down(
    sources: Sequence[Source],
    links: Pairs | Clusters | None,
    notes: list[str],
    sample: RecordSample,
    held: Register | None = None,
) -> Part:
    """The engines go by ids alone, and so give some rows for the sake of another source's record."""
    records = Register.of(sources, sample=sample)
    if not records.sampled.any():
        raise InputError(
            f"A fraction of {sample.fraction:g} samples no record.",
            Remedy("To keep more", sample_records="FRACTION"),
        )
    # Which sources have a sampled id shows how to read a later file that names no sources.
    kept = np.array(pc.is_in(records.ids, records.ids.filter(records.sampled)))
    if held:
        kept |= np.asarray(rows_in(held, records).is_valid())
    if links is not None:
        links, partners = with_sampled_end(links, records)
        kept[partners] = True
    return Part(
        [by_id(source, kept[records.source == at]) for at, source in enumerate(sources)], links, notes, sample
    )


def by_id(source: Source, kept: Mask) -> Source:
    """In the order of their ids, since engines give their rows in no fixed order."""
    rows = np.flatnonzero(kept)[pc.sort_indices(source.ids.filter(kept))]
    return source.take(rows)
