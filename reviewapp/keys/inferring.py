"""Sources and record numbers worked out from pair and cluster files alone, when no records are given."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import LinkType
from reviewapp.errors import InputError, Remedy
from reviewapp.keys.inputs import ONE_SOURCE, TWO_SOURCES
from reviewapp.keys.numbering import to_set
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.keys.sources import Members, Placement, all_in, id_columns, place
from reviewapp.keys.vocabulary import Coded
from reviewapp.stats.pairs import encode

# Fewer ids than this in the opposite columns could be two sources whose ids collide by chance.
CROSSINGS_TO_SWAP = 20


def order_matters(files: Sequence[Coded]) -> bool:
    """Whether any pair is a self-pair or comes both ways round. If none does, one source counts as two do."""
    if any((left == right).any() for left, right in (file.words for file in files)):
        return True
    marked = np.concatenate([encode(*file.words) << 1 | (file.words[0] > file.words[1]) for file in files])
    marked.sort()
    return bool(((marked[1:] ^ marked[:-1]) == 1).any())


def number_files(
    files: Sequence[Coded], vocabulary: pa.ChunkedArray, link_type: LinkType | None
) -> tuple[Register, list[PairSet | ClusterSet]]:
    """A register of the records that the files mention, and each file in its numbers."""
    if link_type is not LinkType.LINK and not any(file.names for file in files):
        register = Register((ONE_SOURCE,), (len(vocabulary),), vocabulary)
        return register, [to_set(file, file.words, (), register) for file in files]
    names, placements, holds = _place_files(files, len(vocabulary))
    if len(names) == 1:
        register = Register(names, (len(vocabulary),), vocabulary)
        numbered = [file.words for file in files]
    else:
        chunks = [chunk for held in holds for chunk in vocabulary.filter(pa.array(held)).chunks]
        ids = pa.chunked_array(chunks, pa.string())
        register = Register(names, tuple(holds.sum(axis=1).tolist()), ids)
        numbers = holds.cumsum(dtype=np.int32).reshape(holds.shape) - 1
        numbered = [
            [numbers[at] for at in zip(placement.sources, file.words, strict=True)]
            for file, placement in zip(files, placements, strict=True)
        ]
    return register, [
        to_set(file, sides, placement.notes, register)
        for file, sides, placement in zip(files, numbered, placements, strict=True)
    ]


def _place_files(
    files: Sequence[Coded], words: int
) -> tuple[tuple[str, ...], list[Placement], NDArray[np.bool_]]:
    named = any(file.names for file in files)
    # Files that show their sources go first, and the others are placed by what those have shown.
    order = sorted(
        range(len(files)), key=lambda at: (not files[at].names, not named and len(files[at].words) == 1)
    )
    members = Members((), np.zeros((0, words), dtype=bool), complete=False, linking=True)
    placements = {}
    for at in order:
        file = files[at]
        if not members.names:
            placements[at] = _place_first(file)
        elif not named and len(file.words) == 2:
            placements[at] = _place_in_columns(file, members, files[order[0]])
        else:
            placements[at] = place(file, members)
        members = _extended(members, file, placements[at])
    return members.names, [placements[at] for at in range(len(files))], members.holds


def _place_first(file: Coded) -> Placement:
    if not file.names:
        if len(file.words) == 1:
            raise InputError(
                f"{file.links.origin} has no source column, so pairs across sources cannot be told from "
                "pairs within one.",
                Remedy("To give each source", records="FILE"),
            )
        return Placement(all_in(file, 0, 1), TWO_SOURCES)
    # The first source is the one most often on the left. The order of the rows means nothing.
    lefts = {
        name: np.count_nonzero(file.groups[0] == group) * (len(file.words) == 2)
        for group, name in enumerate(file.names)
    }
    names = tuple(sorted(file.names, key=lambda name: (-lefts[name], name)))
    by_group = np.array([names.index(name) for name in file.names], dtype=np.int32)
    return Placement(tuple(by_group[groups] for groups in file.groups), names)


def _place_in_columns(file: Coded, members: Members, first: Coded) -> Placement:
    left, right = file.words
    straight = members.found(left, 0) + members.found(right, 1)
    crossed = members.found(left, 1) + members.found(right, 0)
    is_named_so = all(id_columns(file)) and id_columns(file) == id_columns(first)[::-1]
    if is_named_so or crossed >= CROSSINGS_TO_SWAP * (straight + 1):
        note = f"{file.links.origin}: its two columns of ids fit the truth only the other way round."
        return Placement(all_in(file, 1, 0), notes=(note,))
    return Placement(all_in(file, 0, 1))


def _extended(members: Members, file: Coded, placement: Placement) -> Members:
    holds = np.vstack([members.holds, np.zeros((len(placement.added), members.holds.shape[1]), dtype=bool)])
    for at in zip(placement.sources, file.words, strict=True):
        holds[at] = True
    across = len(file.words) == 2 and bool((placement.sources[0] != placement.sources[1]).all())
    return replace(
        members, names=members.names + placement.added, holds=holds, linking=members.linking and across
    )
