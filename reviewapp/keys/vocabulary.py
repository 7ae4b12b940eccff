"""Ids as small integers, called words, so that everything after reading works on arrays of numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.keys.coder import Coder
from reviewapp.keys.inputs import Clusters, Keys, Pairs
from reviewapp.stats.clusters import Integers
from reviewapp.tables.arrays import distinct

NO_IDS = pa.chunked_array([], pa.string())


@dataclass(frozen=True)
class Vocabulary:
    """Every distinct id, whose position is its word, and the words of the known records."""

    ids: pa.ChunkedArray
    of_records: Integers

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class Side:
    """One column of keys: each row's word and, if the file names sources, its index in their names."""

    words: Integers
    groups: Integers | None


@dataclass(frozen=True)
class Coded:
    """A file with its keys coded: two sides for pairs, one for clusters. `links` has all but the keys."""

    links: Pairs | Clusters
    sides: tuple[Side, ...]
    names: tuple[str, ...]  # Of the sources, as this file calls them.


def code_files(
    files: Sequence[Iterable[Pairs | Clusters]], records: pa.ChunkedArray = NO_IDS
) -> tuple[Vocabulary, list[Coded]]:
    """One vocabulary for the ids of the records and of files that come in batches."""
    coder = Coder()
    coder.add(records)
    read = [_read(batches, coder) for batches in files]
    ids, columns = coder.finish()
    vocabulary, coded = Vocabulary(ids, next(columns)), []
    for links, names, batches in read:
        words = [[next(columns) for _ in groups] for groups in batches]
        sides = [
            Side(_joined(own), _joined(groups) if names else None)
            for own, groups in zip(zip(*words, strict=True), zip(*batches, strict=True), strict=True)
        ]
        coded.append(Coded(links, tuple(sides), names))
    pa.default_memory_pool().release_unused()  # NumPy cannot use what Arrow has spare.
    return vocabulary, coded


def _read(
    batches: Iterable[Pairs | Clusters], coder: Coder
) -> tuple[Pairs | Clusters, tuple[str, ...], list[list[Integers]]]:
    """Hands the ids to the coder. Gives the rest of the file, its sources, and each batch's groups."""
    names: dict[str, int] = {}
    bare: list[tuple[Pairs | Clusters, int]] = []
    groups = []
    for batch in batches:
        sides = (batch.left, batch.right) if isinstance(batch, Pairs) else (batch.keys,)
        for keys in sides:
            coder.add(keys.ids)
        groups.append([_groups(keys, names) for keys in sides])
        none = Keys(NO_IDS)
        rest = (
            replace(batch, left=none, right=none) if isinstance(batch, Pairs) else replace(batch, keys=none)
        )
        bare.append((rest, len(sides[0].ids)))
    return _whole(bare), tuple(names), groups


def _groups(keys: Keys, names: dict[str, int]) -> Integers:
    """Each row's index in `names`, to which new ones are added."""
    groups = [np.zeros(0, dtype=np.uint8)]
    for chunk in filter(len, [] if keys.sources is None else keys.sources.chunks):
        own, places = distinct(pa.chunked_array([chunk]))
        indexes = [names.setdefault(name or "", len(names)) for name in own.to_pylist()]
        groups.append(np.array(indexes, dtype=np.min_scalar_type(len(names)))[places])
    return np.concatenate(groups)


def _joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _whole(batches: list[tuple[Pairs | Clusters, int]]) -> Pairs | Clusters:
    first = batches[0][0]
    if not isinstance(first, Pairs):
        return first

    def column(name: str) -> NDArray[Any] | None:
        parts = [(getattr(batch, name), rows) for batch, rows in batches]
        if all(values is None for values, _ in parts):
            return None
        return _joined([np.full(rows, np.nan) if values is None else values for values, rows in parts])

    rules = [chunk for batch, _ in batches if batch.rules is not None for chunk in batch.rules.chunks]
    return replace(
        first,
        scores=column("scores"),
        labels=column("labels"),
        weights=column("weights"),
        rules=pa.chunked_array(rules) if rules else None,
    )
