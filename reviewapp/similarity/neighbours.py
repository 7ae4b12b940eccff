"""Cheap ways to propose pairs. Each does a bounded amount of work for each record, and may repeat itself."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sparse_dot_topn import sp_matmul_topn

from reviewapp.similarity.batches import batches, thread_count
from reviewapp.similarity.columns import Column, first_of_each, places_in_runs
from reviewapp.similarity.text import Ints, Mask
from reviewapp.similarity.vectors import frequencies, word_counts
from reviewapp.stats.pairs import Codes, encode

_KEY_FIELDS = 8
_KEY_WORDS = 5
_WINDOW = 3
_SCRAMBLE = 0x9E3779B97F4A7C15  # Odd, so multiplying by it can be undone.


def nearest(rows: csr_array, columns: csr_array, count: int) -> csr_array:
    """The product of two matrices, with only the `count` largest entries of each row."""
    if not rows.nnz or not columns.nnz:
        return csr_array(rows @ columns)
    count = min(count, columns.shape[1])
    # The library holds Python's lock, so only its own threads can share a large product between cores.
    threads = thread_count() if rows.nnz > 50_000 else 1
    return csr_array(sp_matmul_topn(csr_matrix(rows), csr_matrix(columns), top_n=count, n_threads=threads))


def by_rare_grams(
    vectors: csr_array, sources: Sequence[Ints] | None, count: int, allowance: int, only: Mask | None = None
) -> Iterator[Codes]:
    """Each record with its `count` nearest, by as many of its rarest n-grams as `allowance` pays for.

    An n-gram costs one for each record that has it. Given the records of several `sources`, each record
    looks only in the others. With `only`, no other record looks.
    """
    everyone = np.arange(vectors.shape[0])
    for asking in [everyone] if sources is None else sources:
        asked = everyone if sources is None else np.delete(everyone, asking)
        index = vectors if sources is None else vectors[asked]
        counts = frequencies(index)
        itself = sources is None
        useful = (counts > itself) & (counts <= allowance)
        holders = index[:, useful].T.tocsr()
        asking = asking if only is None else asking[only[asking]]
        probes = (vectors if len(asking) == len(everyone) else vectors[asking])[:, useful]
        for batch in batches(np.diff(probes.indptr) + 1):
            found = nearest(_affordable(probes[batch], holders, allowance), holders, count + itself).tocoo()
            yield encode(asking[batch][found.row], asked[found.col])


def _affordable(probes: csr_array, holders: csr_array, allowance: int) -> csr_array:
    costs = np.diff(holders.indptr)[probes.indices]
    # Terms are taken a band of frequency at a time, rarest first, which saves sorting them.
    bands = 64
    cells = np.repeat(np.arange(probes.shape[0]) * bands, np.diff(probes.indptr))
    cells += (2 * np.log2(costs, dtype=np.float32)).astype(np.int32)
    spent = np.bincount(cells, costs, probes.shape[0] * bands).reshape(-1, bands)
    probes.data *= (spent.cumsum(axis=1) - spent / 2 <= allowance).ravel()[cells]
    probes.eliminate_zeros()
    return probes


def by_shared_values(columns: Sequence[Column], only: Mask | None) -> Iterator[Codes]:
    """Records that share a rare value, or a rare combination of two.

    In a large table no n-gram is rare any more, but a surname with a birth date still is.
    """
    for column in columns:
        yield from in_blocks(column.rows, column.values, _WINDOW, largest=6)
    chosen = sorted(columns, key=lambda column: -column.information)[:_KEY_FIELDS]
    for one, other in combinations((_held(_repeated(column), only) for column in chosen), 2):
        yield from in_blocks(*_combine(one, other), _WINDOW, largest=20)


def _repeated(column: Column) -> Ints:
    """Each record's first value, or -1 if no other record has it."""
    values = column.slots[0]
    is_shared = column.counts[values] > 1
    repeated: Ints = np.where(is_shared, values, -1)
    return repeated


def _held(values: Ints, only: Mask | None) -> Ints:
    """With -1 for the values that none of `only` has, since they can give it no pair."""
    if only is None:
        return values
    is_held = np.isin(values, values[..., only], kind="table")
    held: Ints = np.where(is_held, values, -1)
    return held


def by_shared_words(columns: Sequence[Column], records: int, only: Mask | None) -> Iterator[Codes]:
    """Records that share two of their rarest words, in whichever fields."""
    found, _ = word_counts(columns, records)
    counts = frequencies(found)
    by_rarity = np.argsort(counts, kind="stable")
    found = found[:, by_rarity[counts[by_rarity] > 1]]
    found.sort_indices()
    rows = np.repeat(np.arange(records), np.diff(found.indptr))
    words = _held(first_of_each(rows, found.indices, records, _KEY_WORDS), only)
    if len(words) < 2:
        return
    holders, keys = zip(*(_combine(one, other) for one, other in combinations(words, 2)), strict=True)
    yield from in_blocks(np.concatenate(holders), np.concatenate(keys), _WINDOW, largest=8)


def by_identity(vectors: csr_array) -> Iterator[Codes]:
    """Each record with a few of its copies: when those are many, nothing about them is rare."""
    sizes = np.diff(vectors.indptr)
    prints = vectors @ np.random.default_rng(0).standard_normal(vectors.shape[1], dtype=np.float32)
    yield from in_blocks(*_combine(np.where(sizes > 0, sizes, -1), prints.view(np.uint32)), _WINDOW)


def _combine(one: Ints, other: Ints) -> tuple[Ints, Ints]:
    rows = np.flatnonzero((one >= 0) & (other >= 0))
    return rows, one[rows].astype(np.int64) << 32 | other[rows]


def in_blocks(rows: Ints, keys: Ints, window: int, largest: int | None = None) -> Iterator[Codes]:
    """Each row with the next `window` that have its key, but for keys that more than `largest` rows have."""
    # A hash of the key and the row share one integer, which sorts several times faster than indices do. The
    # row is scrambled to mix the sources, whose records would otherwise meet only where one source ends.
    span = 1 << int(rows.max(initial=0)).bit_length()
    scrambled = rows.astype(np.uint64) * _SCRAMBLE & span - 1
    hashed = keys.astype(np.uint64) * _SCRAMBLE
    hashed = (hashed ^ hashed >> 32) * _SCRAMBLE
    packed = np.sort(hashed & 2**64 - span | scrambled)
    rows = (packed * pow(_SCRAMBLE, -1, span) & span - 1).astype(np.int32)
    places = places_in_runs(packed & 2**64 - span)
    if largest:
        sizes = np.diff(np.flatnonzero(places == 0), append=len(rows))
        places *= np.repeat(sizes <= largest, sizes)
    for step in range(1, min(window, int(places.max(initial=0))) + 1):
        later = np.flatnonzero(places >= step)
        yield encode(rows[later], rows[later - step])
