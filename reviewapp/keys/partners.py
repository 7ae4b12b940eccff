"""What a file says of a sample's records, and of their partners."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.domain import LinkType
from reviewapp.errors import InputError
from reviewapp.keys.inputs import Clusters, Keys, Pairs, Source
from reviewapp.keys.known import ERASED, UNKNOWN, left_out_note
from reviewapp.keys.numbering import number_coded, numbers_by_word
from reviewapp.keys.presence import Mask
from reviewapp.keys.register import Register
from reviewapp.keys.sources import Members, Placement, place
from reviewapp.keys.vocabulary import Coded, code_files
from reviewapp.stats.clusters import Integers
from reviewapp.tables.arrays import distinct


def with_sampled_end(links: Pairs | Clusters, register: Register) -> tuple[Pairs | Clusters, Integers]:
    """The rows that a new sample keeps, and their records' numbers. `register` must have all their keys."""
    vocabulary, (file,) = code_files([links], register.ids)
    sides, notes = number_coded(file, vocabulary, register)
    if not (known := (sides[0] >= 0) & (sides[-1] >= 0)).all():
        notes += (left_out_note(links.origin, sides),)
    kept = _has_sampled(links, sides, register)
    if register.sample and register.sample.band and isinstance(links, Pairs) and links.scores is not None:
        kept |= known & (links.scores >= register.sample.band[0]) & (links.scores <= register.sample.band[1])
    return _only(links, kept, sides, register, notes), np.concatenate([side[kept] for side in sides])


def with_new_partners(
    links: Pairs | Clusters,
    register: Register,
    link_type: LinkType,
    *,
    held_too: bool = False,
    beside: Sequence[Source] = (),
) -> tuple[Pairs | Clusters, Register]:
    """The rows of a later file that have a sampled record, and `register` with the partners that it lacked.

    A key that the hash picks is no partner, so it stays unknown. `held_too` keeps the rows of held partners.
    The records `beside` only show which sources have an id.
    """
    if register.sample is None:
        return links, register
    shown = reduce(lambda known, source: known.with_more(source.name, source.ids), beside, register)
    vocabulary, (file,) = code_files([links], shown.ids)
    numbers, held = numbers_by_word(file, vocabulary, shown), vocabulary.of_records[: len(register)]
    placement = _place(file, register.names, numbers != UNKNOWN, held[register.sampled])
    if placement.added and isinstance(links, Clusters) and link_type is LinkType.LINK:
        raise InputError(
            f"{links.origin} does not say which source each id is from, and the project holds only a sample "
            "of the records. Add a source column.",
            links.file.remedy("If it has one", source_column="COLUMN"),
        )
    ends = [
        source.astype(np.int64) << 32 | word
        for source, word in zip(placement.sources, file.words, strict=True)
    ]
    keys, places = np.unique(np.concatenate(ends), return_inverse=True)
    names, sources, words = register.names + placement.added, keys >> 32, keys % (1 << 32)
    sizes = tuple(np.bincount(sources, minlength=len(names)).tolist())
    own = Register(names, sizes, vocabulary.ids.take(words), sample=register.sample)
    is_held = np.isin(keys, register.source.astype(np.int64) << 32 | held)
    if len(own) and not is_held.any():
        raise InputError(
            f"{links.origin} has none of the sample's ids: it has {own.key(0).id!r}, and they look like "
            f"{register.key(0).id!r}. A short file can miss a sample by chance. If it is long, check "
            "that it was made from the same records, with the same id column."
        )
    is_erased = np.concatenate(
        [register.erased.among(at, own.ids.filter(sources == at)) for at in range(len(names))]
    )
    sides, notes = np.split(np.where(is_erased[places], ERASED, places), len(ends)), placement.notes
    if is_erased.any():
        notes += (left_out_note(links.origin, sides),)
    kept = _has_sampled(links, sides, own)
    if held_too:
        kept |= np.isin(sides, np.flatnonzero(is_held)).all(axis=0)
    is_new = np.zeros(len(own), dtype=bool)
    is_new[np.concatenate([side[kept] for side in sides])] = True
    is_new &= ~is_held & ~own.sampled
    for source, name in enumerate(names):
        register = register.with_more(name, own.ids.filter(is_new & (sources == source)).sort())
    return _only(links, kept, sides, own, notes), register


def _place(file: Coded, names: tuple[str, ...], holds: Mask, sampled_words: Integers) -> Placement:
    """A sample holds a sampled id in every source that has it. A partner's id could be in others too."""
    if (holds[:, sampled_words].sum(axis=0) > 1).any():
        holds = holds & np.isin(np.arange(holds.shape[1]), sampled_words)
    return place(file, Members(names, holds, complete=bool(file.names)))


def _has_sampled(links: Pairs | Clusters, sides: Sequence[Integers], register: Register) -> Mask:
    """The pairs, or whole clusters, that have a sampled record. Rows of unknown or erased ones are not."""
    known: Mask = (sides[0] >= 0) & (sides[-1] >= 0)
    kept = known & (register.sampled[sides[0].clip(0)] | register.sampled[sides[-1].clip(0)])
    return known & np.isin(links.codes, links.codes[kept]) if isinstance(links, Clusters) else kept


def _only(
    links: Pairs | Clusters, kept: Mask, sides: Sequence[Integers], register: Register, notes: tuple[str, ...]
) -> Pairs | Clusters:
    """With every source named, since the rows that are left may no longer show them."""
    keys = [Keys(*reversed(register.keys(side[kept]))) for side in sides]
    links = replace(links.where(kept), notes=links.notes + notes)
    if isinstance(links, Pairs):
        return replace(links, left=keys[0], right=keys[1])
    # Engines give their rows in no fixed order, which must not show in the clusters' numbers.
    order = np.asarray(
        pc.sort_indices(pa.table(vars(keys[0])), [("sources", "ascending"), ("ids", "ascending")])
    )
    codes = np.empty_like(links.codes)
    codes[order] = distinct(pa.chunked_array([links.codes[order]]))[1]
    return replace(links, keys=keys[0], codes=codes)
