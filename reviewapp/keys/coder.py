"""Gives each distinct text a number, for columns too long for one hash table to be fast or small.

Texts are dealt into buckets by the sum of their bytes, and each bucket is coded alone. Its table then stays
in the processor's cache, which is three times as fast at a million distinct ids.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.tables.arrays import distinct

BUCKETS = 64
PIECE_ROWS = 1 << 17
PIECES_AT_ONCE = 16
WAITING_BYTES = 1 << 28
"""How much text is held before it is coded. Each coding goes over all the distinct texts again."""

Given = TypeVar("Given")
Made = TypeVar("Made")


@dataclass(frozen=True)
class _Piece:
    """Some rows of a column: each one's bucket, and how many went to each bucket."""

    buckets: NDArray[np.uint8]
    sizes: list[int]


def _deal(texts: pa.Array) -> tuple[_Piece, pa.Array]:
    """Also gives the texts in the order of their buckets."""
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    filled = starts[1:] > starts[:-1]
    buckets = np.zeros(len(texts), dtype=np.uint8)
    if filled.any():
        contents = np.frombuffer(data, np.uint8)[: starts[-1]]
        buckets[filled] = np.add.reduceat(contents, starts[:-1][filled], dtype=np.uint8) % BUCKETS
    piece = _Piece(buckets, np.bincount(buckets, minlength=BUCKETS).tolist())
    return piece, texts.take(pa.array(np.argsort(buckets, kind="stable")))


def _in_threads(work: Callable[[Given], Made], jobs: Iterable[Given]) -> list[Made]:
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        return list(threads.map(work, jobs))


class Coder:
    """`add` columns of text, then `finish`."""

    def __init__(self) -> None:
        self._columns: list[list[_Piece]] = []
        self._known = [pa.nulls(0, pa.string())] * BUCKETS
        self._waiting: list[list[pa.Array]] = [[] for _ in range(BUCKETS)]
        self._waiting_bytes = 0
        self._places: list[list[NDArray[np.int32]]] = [[] for _ in range(BUCKETS)]

    def add(self, column: pa.ChunkedArray) -> None:
        chunks = column.cast(pa.string()).chunks
        slices = [chunk.slice(at, PIECE_ROWS) for chunk in chunks for at in range(0, len(chunk), PIECE_ROWS)]
        self._columns.append([])
        for first in range(0, len(slices), PIECES_AT_ONCE):
            for piece, texts in _in_threads(_deal, slices[first : first + PIECES_AT_ONCE]):
                self._hold(piece, texts)
            if self._waiting_bytes >= WAITING_BYTES:
                self._code_waiting()

    def _hold(self, piece: _Piece, texts: pa.Array) -> None:
        self._columns[-1].append(piece)
        start = 0
        for bucket, size in enumerate(piece.sizes):
            if size:
                self._waiting[bucket].append(texts.slice(start, size))
            start += size
        self._waiting_bytes += texts.nbytes

    def finish(self) -> tuple[pa.ChunkedArray, Iterator[NDArray[np.int32]]]:
        """The distinct texts, and each column in turn as positions in them."""
        self._code_waiting()
        firsts = np.cumsum([0, *map(len, self._known)]).tolist()
        words = [
            np.concatenate([np.zeros(0, np.int32), *self._places.pop(0)]) + first for first in firsts[:-1]
        ]
        texts, self._known = pa.chunked_array(self._known), []
        return texts, self._gather(words)

    def _code_waiting(self) -> None:
        def code(bucket: int) -> None:
            known, waiting = self._known[bucket], self._waiting[bucket]
            self._known[bucket], places = distinct(pa.chunked_array([known, *waiting]))
            # Copied into Arrow's memory, which, unlike a thread's own, can be given back.
            self._places[bucket].append(np.asarray(pa.concat_arrays([pa.array(places[len(known) :])])))
            waiting.clear()

        _in_threads(code, [bucket for bucket in range(BUCKETS) if self._waiting[bucket]])
        self._waiting_bytes = 0

    def _gather(self, words: list[NDArray[np.int32]]) -> Iterator[NDArray[np.int32]]:
        while self._columns:
            pieces = self._columns.pop(0)
            column, start = np.empty(sum(len(piece.buckets) for piece in pieces), dtype=np.int32), 0
            for piece in pieces:
                dealt = np.concatenate([own[:size] for own, size in zip(words, piece.sizes, strict=True)])
                words = [own[size:] for own, size in zip(words, piece.sizes, strict=True)]
                column[start:][np.argsort(piece.buckets, kind="stable")] = dealt
                start += len(dealt)
            yield column
