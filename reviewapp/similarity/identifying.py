"""Which columns of a wide table are worth comparing: those on which likely duplicates agree."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from reviewapp.similarity.batches import in_parallel
from reviewapp.similarity.columns import first_of_each
from reviewapp.similarity.neighbours import in_blocks
from reviewapp.similarity.text import Ints, Mask, items, number_texts
from reviewapp.stats.pairs import Codes, decode

MOST_COLUMNS = 30
_TRIAL_PAIRS = 200  # That each column proposes.


def identifying(records: pa.Table, also: Iterable[str] = ()) -> pa.Table:
    """The table itself, unless it is wide. Variety is no guide: a measurement has as much as a surname."""
    if records.num_columns <= MOST_COLUMNS:
        return records
    trials, by_chance = zip(*in_parallel(_trial, records.columns), strict=True)
    proposer = np.repeat(np.arange(len(trials)), list(map(len, trials)))
    ends = np.concatenate(decode(np.concatenate(trials)))
    agree = np.array(list(in_parallel(lambda column: _agree(column.take(ends)), records.columns)))
    chance = np.array(by_chance, dtype=np.float32)[:, None]
    evidence = (agree - chance) * -np.log(chance)
    evidence[proposer, np.arange(len(proposer))] = 0
    # A column earns its place on the pairs that the other columns take for duplicates.
    is_vouched = evidence.sum(axis=0) - evidence > np.log(len(records) + 1)
    worth = (evidence * is_vouched).sum(axis=1) - np.log(chance[:, 0])
    best = np.argsort(-worth, kind="stable")[:MOST_COLUMNS]
    chosen = {*also, *(records.column_names[at] for at in best if worth[at] >= worth[best[0]] / 10)}
    return records.select([name for name in records.column_names if name in chosen])


def _first_values(column: pa.ChunkedArray) -> Ints:
    rows, texts = items(column)
    values: Ints = first_of_each(rows, number_texts(texts)[0], len(column), 1)[0]
    return values


def _trial(column: pa.ChunkedArray) -> tuple[Codes, float]:
    """Some pairs that share a rare value, and the chance that any two records share one."""
    values = _first_values(column)
    rows = np.flatnonzero(values >= 0)
    pairs = next(in_blocks(rows, values[rows], 1, largest=6), rows[:0])
    shares = np.bincount(values[rows]) / len(values)
    return pairs[:_TRIAL_PAIRS], float(shares @ shares) or 1.0


def _agree(ends: pa.ChunkedArray) -> Mask:
    one, other = np.split(_first_values(ends), 2)
    agree: Mask = (one == other) & (one >= 0)
    return agree
