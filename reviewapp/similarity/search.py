"""Finding records by a few words, in any order, with a slip of the keys forgiven."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from reviewapp.similarity.columns import Column, read_columns
from reviewapp.similarity.text import LONGEST, Ints, Mask, fold, lengths
from reviewapp.similarity.vectors import rarity, word_counts

_MOST_WORDS = 8
_PART, _TYPO = 0.7, 0.6  # What a word is worth when it is found only as part of another, or misspelt.


class RecordSearch:
    """An index of every word of every record. Build it once; `find` may be called from any thread."""

    def __init__(self, records: pa.Table) -> None:
        columns = read_columns(records)
        columns += [_unspaced(column) for column in columns if column.share_matching(r"^\d+( \d+)+$")]
        found, words = word_counts(columns, records.num_rows)
        # Sorted, so that the words with one beginning are a run of numbers, and those with one ending too.
        order = np.asarray(pc.sort_indices(words), dtype=np.int64)
        self._words, self._holders = words.take(order), found.T.tocsr()[order]
        backwards = pc.utf8_reverse(self._words)
        self._by_ending = np.asarray(pc.sort_indices(backwards), dtype=np.int64)
        self._backwards = backwards.take(self._by_ending)
        self._lengths = lengths(self._words)

    def find(self, text: str, limit: int, among: Mask | None = None) -> list[int]:
        """The numbers of the records that best fit the words, best first. Rare words count most."""
        words = fold(pa.array([text[:LONGEST]]))[0].as_py().split()
        if len(words) > 1 and "".join(words).isdigit():
            words.insert(0, "".join(words))
        records = self._holders.shape[1]
        scores = np.zeros(records, dtype=np.float32)
        for word in list(dict.fromkeys(words))[:_MOST_WORDS]:
            worth = np.zeros(records, dtype=np.float32)
            for value, spellings in self._spellings(word):
                worth[self._holding(spellings)] = value
            # The constant makes a record with more of the words beat one with a single rare word.
            scores += worth * (1 + rarity(np.array(np.count_nonzero(worth > 0)), records))
        if among is not None:
            scores *= among
        found = np.flatnonzero(scores > 0)
        if 0 < limit < len(found):
            found = found[scores[found] >= np.partition(scores[found], -limit)[-limit]]
        best: list[int] = found[np.argsort(-scores[found], kind="stable")[: max(limit, 0)]].tolist()
        return best

    def _holding(self, words: Ints) -> Ints:
        """The records that have any of these words."""
        starts, ends = self._holders.indptr[words], self._holders.indptr[words + 1]
        sizes = ends - starts
        holders: Ints = self._holders.indices[
            np.repeat(ends - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        ]
        return holders

    def _spellings(self, word: str) -> Iterator[tuple[float, Ints]]:
        """The indexed words that may be meant, from the least worth to the most."""
        middle = len(word) // 2
        if len(word) >= 4:
            # One slip leaves either the start or the end of a word as it was.
            ending = self._by_ending[_starting(self._backwards, word[:middle:-1])]
            near = np.concatenate([_starting(self._words, word[:middle]), ending])
            near = near[np.abs(self._lengths[near] - len(word)) <= 1]
            slips = cdist([word], self._words.take(near).to_numpy(False), scorer=OSA.distance, score_cutoff=1)
            yield _TYPO, near[slips[0] <= 1]
        if word.isascii():
            parts = _starting(self._words, word)
        else:  # Some scripts have no spaces, so a word may lie anywhere in a run of text.
            parts = np.flatnonzero(pc.match_substring(self._words, word).to_numpy(False))
        yield _PART, parts
        yield 1, parts[self._lengths[parts] == len(word)]


def _starting(words: pa.Array, start: str) -> Ints:
    """Where the sorted `words` begin so."""

    def beginning(word: pa.Scalar) -> str:
        return str(word.as_py())[: len(start)]

    return np.arange(bisect_left(words, start, key=beginning), bisect_right(words, start, key=beginning))


def _unspaced(column: Column) -> Column:
    """Phones and the like are found however their digits are grouped."""
    return replace(column, folded=pc.replace_substring(column.folded, " ", ""))
