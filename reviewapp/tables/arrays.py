"""Coding a column by its distinct values."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_BUCKETS = 32
_MANY = 500_000


def distinct(values: pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    """The different values in order of appearance, null among them, and each row's place in that list."""
    encoded = pc.dictionary_encode(values, null_encoding="encode").combine_chunks()
    return encoded.dictionary, np.asarray(encoded.indices)


def chained(*texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([chunk for each in texts for chunk in each.chunks], pa.string())


def padded(table: pa.Table, size: int) -> pa.Table:
    """With rows of nulls up to that size."""
    rows = np.arange(size)
    return (
        table.take(pa.array(rows, mask=rows >= len(table)))
        if size > len(table) and table.num_columns
        else table
    )


def is_repeat(values: pa.ChunkedArray) -> NDArray[np.bool_]:
    """The rows whose value stands in an earlier row too."""
    places = distinct(values)[1]
    return places <= np.maximum.accumulate(np.r_[-1, places])[:-1]


def code_texts(chunks: list[pa.Array]) -> tuple[pa.ChunkedArray, NDArray[np.int32]]:
    """As `distinct`, in any order, of texts with no gaps. It empties `chunks`, so that they can be freed.

    Many texts are dealt into buckets by the sum of their bytes, and each bucket is coded alone. Its hash
    table then fits the processor's cache, which saves a second on five million pairs.
    """
    starts = np.cumsum([0, *map(len, chunks)], dtype=np.int32)
    if starts[-1] < _MANY:
        names, places = distinct(pa.chunked_array(chunks, pa.string()))
        return pa.chunked_array([names]), places

    def deal(at: int) -> list[tuple[pa.Array, NDArray[np.int32]]]:
        """For each bucket, its texts in one chunk, and their rows."""
        texts, chunks[at] = chunks[at], None
        offsets = np.frombuffer(texts.buffers()[1], np.int32)[texts.offset :][: len(texts) + 1]
        data = np.frombuffer(texts.buffers()[2], np.uint8)[: offsets[-1]]
        buckets = np.add.reduceat(data, offsets[:-1], dtype=np.uint8) % _BUCKETS
        order, ends = np.argsort(buckets, kind="stable"), np.bincount(buckets, minlength=_BUCKETS).cumsum()
        texts, rows = texts.take(order), order.astype(np.int32) + starts[at]
        return [(texts[start:end], rows[start:end]) for start, end in pairwise([0, *ends.tolist()])]

    names, places = [], np.empty(starts[-1], dtype=np.int32)
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        buckets = list(zip(*threads.map(deal, np.flatnonzero(np.diff(starts))), strict=True))
        coded = threads.map(lambda pieces: distinct(pa.chunked_array(texts for texts, _ in pieces)), buckets)
        for pieces, (own, own_places) in zip(buckets, coded, strict=True):
            places[np.concatenate([rows for _, rows in pieces])] = own_places + sum(map(len, names))
            names.append(own)
    return pa.chunked_array(names), places
