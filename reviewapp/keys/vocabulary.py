"""Ids as small integers, called words, so that everything after reading works on arrays of numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from reviewapp.errors import InputError, Remedy
from reviewapp.keys.inputs import Clusters, Keys, Pairs
from reviewapp.stats.clusters import Integers
from reviewapp.tables.arrays import code_texts, distinct
from reviewapp.tables.values import RESPELLED_NUMBER, as_whole_numbers, matches

NO_IDS = pa.chunked_array([], pa.string())


@dataclass(frozen=True)
class Vocabulary:
    """Every distinct id, whose position is its word, and the words of the known records."""

    ids: pa.ChunkedArray
    of_records: Integers


@dataclass(frozen=True)
class Coded:
    """A file with its keys coded: two sides for pairs, one for clusters. `links` has all but the keys."""

    links: Pairs | Clusters
    words: Sequence[Integers]
    names: tuple[str, ...]  # Of the sources, as this file calls them.
    groups: Sequence[Integers]  # Each row's index in `names`, if there are any.


def code_files(
    files: Iterable[Pairs | Clusters], records: pa.ChunkedArray = NO_IDS
) -> tuple[Vocabulary, list[Coded]]:
    """One vocabulary for the ids of the records and the files. It keeps none of the files' text."""
    read = [
        (links, [links.left, links.right] if isinstance(links, Pairs) else [links.keys]) for links in files
    ]
    columns = [records, *(keys.ids for _, sides in read for keys in sides)]
    ids, places = code_texts(_joined(columns))
    words = iter(np.split(places, np.cumsum([len(column) for column in columns])))
    vocabulary, coded, none = Vocabulary(ids, next(words)), [], Keys(NO_IDS)
    for links, sides in read:
        names, groups = distinct(_joined(keys.sources for keys in sides if keys.sources is not None))
        bare = (
            replace(links, left=none, right=none) if isinstance(links, Pairs) else replace(links, keys=none)
        )
        coded.append(
            Coded(bare, [next(words) for _ in sides], tuple(names.to_pylist()), np.split(groups, len(sides)))
        )
    return vocabulary, coded


def _joined(columns: Iterable[pa.ChunkedArray]) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.string())


def check_spellings(files: Sequence[Coded], ids: pa.ChunkedArray) -> None:
    """With no records to say otherwise, 7 in one column and 7.0 in another are probably one id."""
    is_odd = matches(ids, RESPELLED_NUMBER)
    if not is_odd.any() or any(file.links.file.told.get("ids_are") == "text" for file in files):
        return
    numbers = distinct(as_whole_numbers(ids))[1]

    def spellings(columns: Sequence[Integers]) -> Integers:
        """For each word, how many spellings of its number these columns hold."""
        return np.bincount(numbers[seen(columns, len(ids))], minlength=len(ids))[numbers]

    clashes = is_odd & (np.bincount(numbers)[numbers] > 1)
    for words in (words for file in files for words in file.words):
        clashes &= spellings([words]) < 2
    is_padded = matches(ids, r"^0\d+$")
    if any((is_padded & (spellings(file.words) > 1)).any() for file in files):
        clashes &= ~is_padded  # One source pads its ids, and the other does not.
    if (clashes := clashes | (is_odd & matches(ids, r"[eE]\+"))).any():
        word = int(clashes.argmax())
        origin = next(file.links.origin for file in files if seen(file.words, len(ids))[word])
        other = [
            f"; elsewhere it is {ids[int(at)].as_py()!r}"
            for at in np.flatnonzero(numbers == numbers[word])
            if at != word
        ]
        raise InputError(
            f"{origin} spells an id as {ids[word].as_py()!r}{''.join(other[:1])}.",
            Remedy("If ids are whole numbers, however they are spelled", ids_are="numbers"),
            Remedy("If each spelling is another id", ids_are="text"),
        )


def seen(columns: Iterable[Integers], words: int) -> np.ndarray:
    held = np.zeros(words, dtype=bool)
    for column in columns:
        held[column] = True
    return held
