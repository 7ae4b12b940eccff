"""The sampled records' candidates among all the records of a linkage, which pass a chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.domain import Field, LinkType, Progress, counted
from reviewapp.formats.large import LargeRecords
from reviewapp.importing.sampling import Part, by_id
from reviewapp.keys.inputs import Source
from reviewapp.keys.presence import Mask, renumbered, rows_in
from reviewapp.keys.register import Register
from reviewapp.similarity.candidates import find_candidates
from reviewapp.similarity.columns import places_in_runs, read_columns
from reviewapp.similarity.fields import stack, unify
from reviewapp.similarity.text import Floats, Ints
from reviewapp.similarity.vectors import cosines, gram_vectors
from reviewapp.stats.pairs import Codes, decode
from reviewapp.tables.arrays import chained
from reviewapp.tables.progress import paced

CHUNK_RECORDS = 400_000


@dataclass(frozen=True)
class Search:
    fields: Sequence[Field]
    link_type: LinkType
    budget: int
    blocking: Sequence[str]

    def candidates(self, sources: Sequence[Source], only: Mask | None = None) -> Codes:
        table, source = self.table(sources), Register.of(sources).source
        return find_candidates(
            table, source, self.link_type, budget=self.budget, blocking=self.blocking, only=only
        )

    def table(self, sources: Sequence[Source]) -> pa.Table:
        return unify([source.fields for source in sources], self.fields)


def widened(part: Part, everyone: LargeRecords, search: Search, progress: Progress) -> Part:
    """With its candidates, and their records.

    The best few that any chunk offers each sampled record go on to one last search among themselves.
    """
    held, records = part.sources, Register.of(part.sources, sample=part.sample)
    size = sum(everyone.totals.values())
    pace = paced(progress, f"Finding candidates among {counted(size, 'record')}")
    sampled, searched = _where(held, records.sampled), 0
    shortlist = _Shortlist([source.take(np.arange(0)) for source in held], *np.zeros((3, 0), dtype=np.int64))
    for chunk, is_all in _chunks(everyone.pieces(), held):
        if is_all:
            finalists = chunk
            break
        shortlist = _shortlisted(shortlist, sampled, chunk, search)
        searched += sum(len(source.ids) for source in chunk)
        pace(searched / (size + CHUNK_RECORDS))  # The last search takes about as long as a chunk.
    else:
        finalists = shortlist.sources
    finalists = [
        by_id(both, np.ones(len(both.ids), bool)) for both in map(_union, held, finalists, strict=False)
    ]
    among = Register.of(finalists, sample=records.sample)
    found = search.candidates(finalists)
    found = found[among.in_sample(found)]
    kept = np.array(rows_in(records, among).is_valid())
    kept[np.concatenate(decode(found))] = True
    return replace(part, sources=_where(finalists, kept), candidates=renumbered(found, kept.cumsum() - 1))


@dataclass(frozen=True)
class _Shortlist:
    """Records, and for each pair its sampled record, its other record's number here, and their similarity."""

    sources: list[Source]
    seekers: Ints
    found: Ints
    scores: Floats


def _shortlisted(
    before: _Shortlist, sampled: list[Source], chunk: list[Source], search: Search
) -> _Shortlist:
    both = list(map(_union, sampled, chunk, strict=False))
    is_sampled = _are_first(sampled, both)
    left, right = decode(search.candidates(both, only=is_sampled))
    seekers, found = (
        np.where(is_sampled[left], *ends)[is_sampled[left] != is_sampled[right]]
        for ends in ((left, right), (right, left))
    )
    involved = is_sampled.copy()
    involved[found] = True
    table, row = search.table(both).filter(involved), involved.cumsum() - 1
    scores = cosines(gram_vectors(read_columns(table), len(table), 4), row[seekers], row[found])

    offered = involved & ~is_sampled
    pooled = list(map(_joined, before.sources, _where(both, offered), strict=False))
    is_old = _are_first(before.sources, pooled)
    seekers = np.append(before.seekers, (is_sampled.cumsum() - 1)[seekers])
    found = np.append(
        np.flatnonzero(is_old)[before.found], np.flatnonzero(~is_old)[(offered.cumsum() - 1)[found]]
    )
    scores = np.append(before.scores, scores)
    order = np.lexsort((-scores, seekers))
    best = order[places_in_runs(seekers[order]) < search.budget]
    kept = np.bincount(found[best], minlength=len(is_old)) > 0
    return _Shortlist(_where(pooled, kept), seekers[best], (kept.cumsum() - 1)[found[best]], scores[best])


def _chunks(everyone: Iterable[Source], like: Sequence[Source]) -> Iterator[tuple[list[Source], bool]]:
    """Each with all the sources, and whether it is the only one."""
    empty = {source.name: source.take(np.arange(0)) for source in like}
    chunk, room, is_first = dict(empty), CHUNK_RECORDS, True
    for piece in everyone:
        while len(piece.ids):
            if not room:
                yield list(chunk.values()), False
                chunk, room, is_first = dict(empty), CHUNK_RECORDS, False
            chunk[piece.name] = _joined(
                chunk[piece.name], Source(piece.name, piece.ids[:room], piece.fields[:room])
            )
            piece, room = (
                Source(piece.name, piece.ids[room:], piece.fields[room:]),
                max(0, room - len(piece.ids)),
            )
    yield list(chunk.values()), is_first


def _joined(first: Source, more: Source) -> Source:
    """With the columns of `first`."""
    ids = chained(first.ids, more.ids)
    return Source(first.name, ids, stack([first.fields, more.fields], first.fields.column_names))


def _union(first: Source, more: Source) -> Source:
    is_new = pc.invert(pc.is_in(more.ids, first.ids))
    return _joined(first, Source(more.name, more.ids.filter(is_new), more.fields.filter(is_new)))


def _are_first(first: Sequence[Source], joined: Sequence[Source]) -> Mask:
    return np.concatenate(
        [np.arange(len(both.ids)) < len(one.ids) for one, both in zip(first, joined, strict=True)]
    )


def _where(sources: Sequence[Source], kept: Mask) -> list[Source]:
    own = np.split(kept, np.cumsum([len(source.ids) for source in sources])[:-1])
    return [source.take(np.flatnonzero(rows)) for source, rows in zip(sources, own, strict=True)]
