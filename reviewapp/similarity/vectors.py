"""Records as sparse vectors of hashed n-grams or of words.

N-grams are of UTF-8 bytes, so one spans about a single Chinese character, two Arabic letters or several
Latin ones: roughly the same information in each script.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from reviewapp.similarity.batches import batches, in_parallel
from reviewapp.similarity.columns import Column
from reviewapp.similarity.text import Floats, Ints, number_texts, text_bytes

_SHORT = 60  # The n-grams of a value longer than this weigh less, so that a description cannot drown a name.


def gram_vectors(columns: Sequence[Column], records: int, size: int) -> csr_array:
    """One TF-IDF vector of unit length for each record, of the n-grams (up to 4) in any of the columns."""
    costs = np.zeros(records, dtype=np.int64)
    for column in columns:
        sizes = pc.binary_length(column.folded).to_numpy()
        costs += np.bincount(column.rows, sizes[column.values], records).astype(np.int64)
    bits = int(np.clip(int(costs.sum()).bit_length() + 1, 16, 12 + 2 * size))
    indices, data = np.empty(costs.sum(), np.int32), np.empty(costs.sum(), np.float32)
    starts = np.zeros(records + 1, dtype=np.int32 if len(data) < 2**31 else np.int64)
    parts = batches(costs)
    found = in_parallel(partial(_grams, columns, size, bits), parts)
    for batch, (hashes, weights, ends) in zip(parts, found, strict=True):
        at = starts[batch.start]
        indices[at : at + len(hashes)], data[at : at + len(hashes)] = hashes, weights
        starts[batch.start + 1 : batch.stop + 1] = at + ends
    used = starts[-1]
    return _weigh(csr_array((data[:used], indices[:used], starts), shape=(records, 1 << bits)))


def _grams(columns: Sequence[Column], size: int, bits: int, batch: slice) -> tuple[Ints, Ints, Ints]:
    """The distinct n-grams of some records in order, their weights, and where each record's end."""
    # A key has 32 bits of record, 24 of hash and 8 of lightness.
    keys = [np.empty(0, np.int64)]
    for column in columns:
        entries = slice(*np.searchsorted(column.rows, np.array([batch.start, batch.stop], np.int32)))
        if entries.start < entries.stop:
            hashes, counts = _hashes(column.folded.take(column.values[entries]), size, bits)
            lightness = 255 - (255 * np.minimum(1, _SHORT / np.maximum(counts, 1)) ** 0.75).astype(int)
            rows = column.rows[entries].astype(np.int64)
            keys.append(np.repeat(rows << 32 | lightness, counts) | hashes << 8)
    found = np.concatenate(keys)
    found.sort()
    # Of a record's repeats of one n-gram, the heaviest sorts first and is kept.
    first = np.ones(len(found), dtype=bool)
    np.greater(found[1:] ^ found[:-1], 255, out=first[1:])
    found = found[first]
    ends = np.searchsorted(found, np.arange(batch.start + 1, batch.stop + 1) << 32)
    return found.astype(np.uint32) >> 8, ~found.astype(np.uint8), ends


def _hashes(texts: pa.Array, size: int, bits: int) -> tuple[Ints, Ints]:
    """The n-grams of all the texts, each with a space at both ends, and how many each text has."""
    space, nothing = pa.scalar(" ", pa.large_string()), pa.scalar("", pa.large_string())
    data, ends = text_bytes(pc.binary_join_element_wise(space, texts, space, nothing))
    data = np.concatenate([data, np.zeros(4, np.uint8)])
    windows = np.ndarray(ends[-1], "<u4", data, strides=(1,))
    inside = np.ones(ends[-1], dtype=bool)
    for back in range(1, size):
        inside[ends[1:] - back] = False
    grams = windows[inside] & np.uint32(256**size - 1)
    grams *= np.uint32(2654435761)
    return grams >> np.uint32(32 - bits), np.diff(ends) - (size - 1)


def _weigh(vectors: csr_array) -> csr_array:
    """Scale in place by inverse document frequency, and then to unit length."""
    weights = rarity(frequencies(vectors), vectors.shape[0])
    sizes = np.diff(vectors.indptr)

    def scale(batch: slice) -> None:
        entries = slice(vectors.indptr[batch.start], vectors.indptr[batch.stop])
        data = vectors.data[entries]
        data *= weights.take(vectors.indices[entries])
        filled = sizes[batch] > 0
        norms = np.sqrt(np.add.reduceat(data * data, vectors.indptr[batch][filled] - entries.start))
        data /= np.repeat(norms, sizes[batch][filled])

    list(in_parallel(scale, batches(sizes)))
    return vectors


def word_counts(columns: Sequence[Column], records: int) -> tuple[csr_array, pa.Array]:
    """Which records have which words, and the words."""
    empty = pa.array([], pa.large_string())
    split = pc.ascii_split_whitespace(pa.concat_arrays([empty, *(column.folded for column in columns)]))
    numbers, words = number_texts(split.flatten())
    by_value = csr_array(
        (np.ones(len(numbers), bool), numbers, split.offsets.to_numpy()), shape=(len(split), len(words))
    )
    firsts = np.cumsum([0, *(len(column.folded) for column in columns)], dtype=np.int32)
    none = np.empty(0, np.int32)
    rows = np.concatenate([none, *(column.rows for column in columns)])
    values = np.concatenate([none, *(c.values + first for c, first in zip(columns, firsts, strict=False))])
    found = csr_array((np.ones(len(rows), bool), (rows, values)), shape=(records, len(split))) @ by_value
    found.sort_indices()
    return found, words


def frequencies(vectors: csr_array) -> Ints:
    """How many rows have each term."""
    counts = np.zeros(vectors.shape[1], dtype=np.int64)
    step = 4_000_000  # bincount copies its input to 64 bits.
    for start in range(0, vectors.nnz, step):
        counts += np.bincount(vectors.indices[start : start + step], minlength=len(counts))
    return counts


def rarity(counts: Ints, records: int) -> Floats:
    """From near 0 for what every record has to near 1 for what only one has."""
    scaled: Floats = np.log((records + 1) / np.clip(counts, 1, max(records, 1))) / np.log(records + 2)
    return scaled.astype(np.float32)


def summarise_products(
    vectors: csr_array, left: Ints, right: Ints, summarise: Callable[[csr_array], Floats]
) -> Floats:
    """Multiply pairs of rows term by term, and `summarise` each product in one row of the result."""
    sizes = np.diff(vectors.indptr)

    def work(batch: slice) -> Floats:
        lefts, rights = left[batch], right[batch]
        ones, others = vectors[lefts], vectors[rights]
        products = ones.multiply(others)
        return summarise(csr_array(products))

    return np.concatenate(list(in_parallel(work, batches(sizes[left] + sizes[right]) or [slice(0)])))


def cosines(vectors: csr_array, left: Ints, right: Ints) -> Floats:
    return summarise_products(vectors, left, right, lambda shared: np.minimum(shared.sum(axis=1), 1))
