"""The band of the main matcher's scores that people review whole."""

from dataclasses import dataclass

import numpy as np

from reviewapp.evaluation.outputs import scores_of
from reviewapp.review.labels import pool_labels
from reviewapp.stats.pool import Floats, Mask
from reviewapp.store.matchers import matcher_output, matchers
from reviewapp.store.pool import pool_codes
from reviewapp.store.transaction import Transaction


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    pairs: int
    labelled: int
    lowest_score: float  # Of the whole pool.
    highest_score: float

    def __str__(self) -> str:
        return f"{self.low:.12g} to {self.high:.12g}: {self.labelled:,} of {self.pairs:,} pairs labelled"


def in_band(tx: Transaction) -> Mask:
    """The pairs of the band under review, by their scores as given. None is, in any other order."""
    if (band := tx.settings.active_band) and (scores := _scores(tx)) is not None:
        return (scores >= band[0]) & (scores <= band[1])
    return np.zeros(len(pool_codes(tx)), dtype=bool)


def describe_band(tx: Transaction, ends: tuple[float, float] | None) -> Band | None:
    """With no `ends`, the band of all scores. None if the main matcher has no scores."""
    scores = _scores(tx)
    if scores is None or not np.isfinite(scores).any():
        return None
    finite = scores[np.isfinite(scores)]
    whole = float(finite.min()), float(finite.max())
    low, high = ends or whole
    labels = pool_labels(tx).labels[(scores >= low) & (scores <= high)]
    return Band(low, high, len(labels), int(np.count_nonzero(labels >= 0)), *whole)


def _scores(tx: Transaction) -> Floats | None:
    return scores_of(matcher_output(tx, matchers(tx)[0]), pool_codes(tx)) if matchers(tx) else None
