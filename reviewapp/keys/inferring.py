"""Sources and record numbers worked out from pair and cluster files alone, when no records are given."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import LinkType
from reviewapp.errors import InputError
from reviewapp.keys.numbering import to_set
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.keys.sources import Members, Placement, all_in, id_columns, place
from reviewapp.keys.vocabulary import Coded
from reviewapp.stats.clusters import Integers
from reviewapp.stats.pairs import encode

ONE_SOURCE = "records"
TWO_SOURCES = ("left", "right")
# Fewer ids than this in the opposite columns could be two sources whose ids collide by chance.
CROSSINGS_TO_SWAP = 20


def shows_sources(files: Sequence[Coded]) -> bool:
    """Whether a source column or a cluster file settles if (a, b) is (b, a)."""
    return any(file.names or len(file.sides) == 1 for file in files)


def columns_overlap(files: Sequence[Coded], words: int) -> bool:
    """Whether some id is in both columns of these pair files."""
    left, right = (_seen([file.sides[side].words for file in files], words) for side in (0, 1))
    return bool((left & right).any())


def order_matters(files: Sequence[Coded]) -> bool:
    """Whether any pair is a self-pair or comes both ways round. If none does, one source counts as two do."""
    columns = [(file.sides[0].words, file.sides[1].words) for file in files]
    if any((left == right).any() for left, right in columns):
        return True
    marked, start = np.empty(sum(len(left) for left, _ in columns), dtype=np.int64), 0
    for left, right in columns:
        own, start = marked[start : start + len(left)], start + len(left)
        np.left_shift(encode(left, right), 1, out=own)
        own |= left > right
    marked.sort()
    return bool(((marked[1:] ^ marked[:-1]) == 1).any())


def number_files(
    files: Sequence[Coded], vocabulary: pa.ChunkedArray, link_type: LinkType | None
) -> tuple[Register, list[PairSet | ClusterSet]]:
    """A register of the records that the files mention, and each file in its numbers."""
    names, placements, holds = _place_files(files, len(vocabulary), link_type)
    if len(names) == 1:
        register = Register(names, (len(vocabulary),), vocabulary)
        numbered = [[side.words for side in file.sides] for file in files]
    else:
        chunks = [chunk for held in holds for chunk in vocabulary.filter(pa.array(held)).chunks]
        ids = pa.chunked_array(chunks, pa.string())
        register = Register(names, tuple(holds.sum(axis=1).tolist()), ids)
        numbers = holds.cumsum(dtype=np.int32).reshape(holds.shape)
        numbers -= 1
        numbered = [
            [numbers[source, side.words] for source, side in zip(placement.sources, file.sides, strict=True)]
            for file, placement in zip(files, placements, strict=True)
        ]
    return register, [
        to_set(file, sides, placement.notes, register)
        for file, sides, placement in zip(files, numbered, placements, strict=True)
    ]


def _place_files(
    files: Sequence[Coded], words: int, link_type: LinkType | None
) -> tuple[tuple[str, ...], list[Placement], NDArray[np.bool_]]:
    named = any(file.names for file in files)
    if not named and link_type is not LinkType.LINK:
        alone = [Placement(tuple(all_in(side, 0) for side in file.sides)) for file in files]
        return (ONE_SOURCE,), alone, np.ones((1, words), dtype=bool)

    # Files that show their sources go first, and the others are placed by what those have shown.
    order = sorted(
        range(len(files)), key=lambda at: (not files[at].names, not named and len(files[at].sides) == 1)
    )
    members = Members((), np.zeros((0, words), dtype=bool), complete=False, linking=True)
    placements = {}
    for at in order:
        file = files[at]
        if not members.names:
            placements[at] = _place_first(file)
        elif not named and len(file.sides) == 2:
            placements[at] = _place_in_columns(file, members, files[order[0]])
        else:
            placements[at] = place(file, members)
        members = _extended(members, file, placements[at])
    return members.names, [placements[at] for at in range(len(files))], members.holds


def _place_first(file: Coded) -> Placement:
    if not file.names:
        if len(file.sides) == 1:
            raise InputError(
                f"{file.links.origin} has no source column, so pairs across sources cannot be told from "
                "pairs within one. Give the sources with --records, or leave out --link-type link."
            )
        return Placement((all_in(file.sides[0], 0), all_in(file.sides[1], 1)), TWO_SOURCES)
    # The first source is the one most often on the left. The order of the rows means nothing.
    lefts = {
        name: np.count_nonzero(file.sides[0].groups == group) * (len(file.sides) == 2)
        for group, name in enumerate(file.names)
    }
    names = tuple(sorted(file.names, key=lambda name: (-lefts[name], name)))
    by_group = np.array([names.index(name) for name in file.names], dtype=np.int32)
    return Placement(tuple(by_group[side.groups] for side in file.sides), names)


def _place_in_columns(file: Coded, members: Members, first: Coded) -> Placement:
    left, right = file.sides
    straight = members.found(left.words, 0) + members.found(right.words, 1)
    crossed = members.found(left.words, 1) + members.found(right.words, 0)
    is_named_so = bool(id_columns(file)) and id_columns(file) == id_columns(first)[::-1]
    if is_named_so or crossed >= CROSSINGS_TO_SWAP * (straight + 1):
        note = f"{file.links.origin}: its two columns of ids fit the truth only the other way round."
        return Placement((all_in(left, 1), all_in(right, 0)), notes=(note,))
    return Placement((all_in(left, 0), all_in(right, 1)))


def _extended(members: Members, file: Coded, placement: Placement) -> Members:
    holds = np.vstack([members.holds, np.zeros((len(placement.added), members.holds.shape[1]), dtype=bool)])
    for source, side in zip(placement.sources, file.sides, strict=True):
        holds[source, side.words] = True
    across = len(file.sides) == 2 and bool((placement.sources[0] != placement.sources[1]).all())
    return replace(
        members, names=members.names + placement.added, holds=holds, linking=members.linking and across
    )


def _seen(columns: Sequence[Integers], words: int) -> NDArray[np.bool_]:
    seen = np.zeros(words, dtype=bool)
    for column in columns:
        seen[column] = True
    return seen
