"""Coding a column by its distinct values."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_BUCKETS = 16
_MANY = 500_000


def distinct(values: pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    """The different values in order of appearance, null among them, and each row's place in that list."""
    encoded = pc.dictionary_encode(values, null_encoding="encode").combine_chunks()
    return encoded.dictionary, np.asarray(encoded.indices)


def is_repeat(values: pa.ChunkedArray) -> NDArray[np.bool_]:
    """The rows whose value stands in an earlier row too."""
    places = distinct(values)[1]
    return places <= np.maximum.accumulate(np.r_[-1, places])[:-1]


def code_texts(texts: pa.ChunkedArray) -> tuple[pa.ChunkedArray, NDArray[np.int32]]:
    """As `distinct`, in any order. Many texts are coded a bucket at a time, so that its hash table fits the
    processor's cache: on five million pairs that saves a second, and on fifty million, gigabytes."""
    if len(texts) < _MANY or texts.null_count:
        names, places = distinct(texts)
        return pa.chunked_array([names]), places
    buckets = np.concatenate([_byte_sums(chunk) for chunk in texts.chunks if len(chunk)]) % _BUCKETS
    places = np.empty(len(texts), dtype=np.int32)

    def code(bucket: int) -> pa.Array:
        rows = buckets == bucket
        names, places[np.flatnonzero(rows)] = distinct(texts.filter(rows))
        return names

    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        parts = list(threads.map(code, range(_BUCKETS)))
    places += np.cumsum([0, *map(len, parts)], dtype=np.int32)[buckets]
    return pa.chunked_array(parts), places


def _byte_sums(texts: pa.Array) -> NDArray[np.uint8]:
    """Of texts that are not empty."""
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return np.add.reduceat(np.frombuffer(data, np.uint8)[: starts[-1]], starts[:-1], dtype=np.uint8)
