"""The pool as the model sees it: what the records and the matchers say of each pair, and no label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from reviewapp.stats import tuning

Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]
Labels = NDArray[np.int8]
Positions = NDArray[np.int64]

STEPS = 16  # Columns are held as int8, in this many steps to a standard deviation.
SAMPLE = 50_000  # Rows enough to tell the centre and spread of a column.
CHUNK = 4096  # Rows turned into floats at a time: few enough to stay in the processor's cache.


@dataclass(frozen=True)
class MatcherView:
    """One matcher's output by position. A NaN score marks a pair that it does not list."""

    scores: Floats | None
    predicted: Mask
    threshold: float | None
    untrained: bool = True  # Otherwise it would bring the labels into the model that is to judge them.


class Pool:
    """The model's inputs for every pair. The first matcher, if there is any, is the main one.

    Column 0 of `features` is the overall similarity of the two records, in [0, 1]. `represents` is, for a
    pair drawn into the pool from clusters too large to list, how many of their other pairs it speaks for.
    """

    def __init__(
        self, features: Floats, matchers: Sequence[MatcherView] = (), represents: Floats | None = None
    ) -> None:
        self.matchers = tuple(matchers)
        self.size = len(features)
        self.represents = np.zeros(self.size, dtype=np.float32) if represents is None else represents
        self.votes = np.zeros(self.size, dtype=np.float32)
        """The share of the matchers that predict a match."""
        for matcher in self.matchers:
            self.votes += matcher.predicted / np.float32(len(self.matchers))
        similarity = features[:, 0].astype(np.float32)
        inputs = [matcher for matcher in self.matchers if matcher.untrained]
        opinions = [_opinion(matcher) for matcher in inputs]
        predicted = sum(int(matcher.predicted.sum()) for matcher in inputs) / max(len(inputs), 1)
        self.prior = _prior(similarity, opinions, predicted)
        """The log-odds of a match before any label: it follows the matchers and the similarity."""
        leading: list[Floats | Mask] = [similarity]
        for matcher, opinion in zip(inputs, opinions, strict=True):
            leading += [opinion, matcher.predicted]
            if matcher.scores is not None:
                leading.append(np.isnan(matcher.scores))
        self.leading = len(leading)
        """How many of the first columns sum up the whole pair; the others each tell of one detail."""
        self._columns = np.hstack([_standardise(np.column_stack(leading)), _standardise(features[:, 1:])])

    def rows(self, positions: Positions) -> Floats:
        """The standardised columns of some pairs."""
        rows: Floats = self._columns[positions] / STEPS
        return rows

    def unalike(self, chance: Floats) -> float:
        """The share of the expected matches that are less alike than half of the non-matches."""
        steps = self._columns[:, 0].astype(np.intp) + 128
        matches, others = (np.bincount(steps, each, 256).cumsum() for each in (chance, 1 - chance))
        return float(matches[np.searchsorted(others, others[-1] / 2)] / max(matches[-1], 1))

    def times(self, coefficients: Floats) -> Floats:
        """Every pair's standardised columns, weighted by `coefficients` and summed."""
        scaled = (coefficients / STEPS).astype(np.float32)
        product = np.empty(self.size, dtype=np.float32)
        for start in range(0, self.size, CHUNK):
            part = slice(start, start + CHUNK)
            product[part] = self._columns[part].astype(np.float32) @ scaled
        return product


def _prior(similarity: Floats, opinions: Sequence[Floats], predicted: float) -> Floats:
    if not opinions or not len(similarity):
        return 2 * tuning.PRIOR_SLOPE * (similarity - tuning.EVEN_SIMILARITY)
    stride = len(similarity) // SAMPLE + 1
    cut = np.quantile(similarity[::stride], 1 - min(predicted / len(similarity), 1))
    prior: Floats = (np.mean(opinions, axis=0) + tuning.PRIOR_SLOPE * (similarity - cut)).astype(np.float32)
    # In a huge pool even small chances add up to more matches than any matcher is likely to have missed.
    unlikely = prior[::stride][prior[::stride] < 0]
    steepness = 1.0
    while steepness < tuning.STEEPEST and stride * expit(steepness * unlikely).sum() > max(predicted / 2, 10):
        steepness *= 1.2
    prior[prior < 0] *= steepness
    return prior


def _opinion(matcher: MatcherView) -> Floats:
    """A matcher's view as cautious log-odds, zero at its threshold, whatever the scale of its scores."""
    unscored = np.where(matcher.predicted, np.float32(2), np.float32(-3))
    if matcher.scores is None or matcher.threshold is None:
        return unscored
    listed = ~np.isnan(matcher.scores)
    scores = np.append(matcher.scores[listed].astype(np.float64), matcher.threshold)
    if scores.min() >= 0 and scores.max() <= 1:
        scores = logit(scores.clip(1e-7, 1 - 1e-7))
    finite = scores[np.isfinite(scores)]
    if not len(finite) or finite.min() == finite.max():
        return unscored
    scores = scores.clip(finite.min(), finite.max())
    margins = scores[:-1] - scores[-1]
    # The logarithmic tails of arcsinh keep a few enormous scores from flattening all the others.
    opinions = 3 * np.arcsinh(margins / np.median(np.abs(margins[margins != 0])) * 1.5).clip(-3, 3)
    unscored[listed] = opinions
    return unscored


def _standardise(columns: Floats) -> NDArray[np.int8]:
    standard = np.empty(columns.shape, dtype=np.int8)
    if not len(columns):
        return standard
    sample = columns[:: len(columns) // SAMPLE + 1].astype(np.float32)
    centre = sample.mean(axis=0)
    # A column that is nearly always the same must not turn its rare values into outliers.
    spread = np.maximum(sample.std(axis=0), np.ptp(sample, axis=0) / 6)
    scale = STEPS / np.where(spread > 0, spread, 1)
    for start in range(0, len(columns), CHUNK):
        part = slice(start, start + CHUNK)
        standard[part] = np.rint((columns[part].astype(np.float32) - centre) * scale).clip(-127, 127)
    return standard
