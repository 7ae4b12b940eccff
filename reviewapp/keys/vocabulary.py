"""Ids as small integers, called words, so that everything after reading works on arrays of numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
    chunks, sizes, bare = records.chunks, [len(records)], []
    for links in files:
        sides = {name: keys for name, keys in vars(links).items() if isinstance(keys, Keys)}
        chunks += [chunk for keys in sides.values() for chunk in keys.ids.chunks]
        sizes += [len(keys.ids) for keys in sides.values()]
        sources = [
            chunk for keys in sides.values() if keys.sources is not None for chunk in keys.sources.chunks
        ]
        names, groups = distinct(pa.chunked_array(sources, pa.string()))
        without_text: dict[str, Any] = dict.fromkeys(sides, Keys(NO_IDS))
        bare.append((replace(links, **without_text), tuple(names.to_pylist()), np.split(groups, len(sides))))
        del links, sides, sources
    ids, places = code_texts(chunks)
    pa.default_memory_pool().release_unused()  # NumPy cannot use what Arrow has spare.
    words = iter(np.split(places, np.cumsum(sizes)))
    vocabulary = Vocabulary(ids, next(words))
    return vocabulary, [
        Coded(links, [next(words) for _ in groups], names, groups) for links, names, groups in bare
    ]


def check_spellings(files: Sequence[Coded], ids: pa.ChunkedArray) -> None:
    """With no records to say otherwise, 7 and 7.0 are probably one id. The first file is the truth."""
    if any(file.links.file.told.get("ids_are") == "text" for file in files):
        return
    _check_clashes(files, ids)
    in_truth = seen(files[0].words, len(ids))
    for file in files[1:]:
        if len(file.words[0]) and in_truth.any() and not any(in_truth[words].any() for words in file.words):
            ours, theirs = (ids[int(each.words[0][0])].as_py() for each in (file, files[0]))
            raise InputError(
                f"{file.links.origin} and {files[0].links.origin} have no id in common: one has {ours!r}, "
                f"and the other {theirs!r}. Check that both have the same id column, written the same way.",
                Remedy("If they do", ids_are="text"),
            )


def _check_clashes(files: Sequence[Coded], ids: pa.ChunkedArray) -> None:
    is_number = matches(ids, RESPELLED_NUMBER)
    # Padding and accents that are stored apart from their letters do not show on a screen.
    is_odd = is_number | np.asarray(pc.not_equal(ids, trimmed := pc.utf8_trim_whitespace(ids)))
    if not pc.all(pc.string_is_ascii(ids)).as_py():
        is_odd, trimmed = is_odd | matches(ids, r"\pM"), pc.utf8_normalize(trimmed, "NFD")
    if not is_odd.any():
        return
    numbers = distinct(as_whole_numbers(trimmed))[1]

    def spellings(columns: Sequence[Integers]) -> Integers:
        """For each word, how many spellings of its number these columns hold."""
        return np.bincount(numbers[seen(columns, len(ids))], minlength=len(ids))[numbers]

    clashes = is_odd & (np.bincount(numbers)[numbers] > 1)
    for words in (words for file in files for words in file.words):
        clashes &= spellings([words]) < 2
    is_padded = matches(ids, r"^0\d+$")
    if any((is_padded & (spellings(file.words) > 1)).any() for file in files):
        clashes &= ~is_padded  # One source pads its ids, and the other does not.
    if (clashes := clashes | (is_number & matches(ids, r"[eE]\+"))).any():
        word = int(clashes.argmax())
        origin = next(file.links.origin for file in files if seen(file.words, len(ids))[word])
        other = [
            f"; elsewhere it is {ids[int(at)].as_py()!r}"
            for at in np.flatnonzero(numbers == numbers[word])
            if at != word
        ]
        spelled = f"{origin} spells an id as {ids[word].as_py()!r}{''.join(other[:1])}."
        as_text = Remedy("If each spelling is another id", ids_are="text")
        if not is_number[word]:
            raise InputError(f"{spelled} Write its spaces and accents the same way in every file.", as_text)
        as_numbers = Remedy("If ids are whole numbers, however they are spelled", ids_are="numbers")
        raise InputError(spelled, as_numbers, as_text)


def seen(columns: Iterable[Integers], words: int) -> np.ndarray:
    held = np.zeros(words, dtype=bool)
    for column in columns:
        held[column] = True
    return held
