"""How often reviewers are wrong, and how likely each label is to be.

Each answer is taken to be wrong with one probability, independently of the others, as in the latent class
model of Dawid and Skene (1979). A mistake that every reviewer shares cannot be seen.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reviewapp.stats import tuning
from reviewapp.stats.pool import Floats, Labels, Mask, Positions

PRIOR_MISTAKES, PRIOR_ANSWERS = 0.5, 25  # Before any recheck, one answer in fifty is expected to be wrong.


@dataclass(frozen=True)
class Votes:
    """The labels that rest on reviewers' answers alone, with no ruling or import."""

    positions: Positions
    agreeing: NDArray[np.int64]
    dissenting: NDArray[np.int64]
    as_pair: Mask  # First asked as a pair. Most of a record's list is too easy to show the error rate.


@dataclass(frozen=True)
class ErrorRate:
    """Outvoted answers to pairs, among the `answers` in which a mistake would have come to light."""

    mistakes: float = 0
    answers: float = 0
    rechecked: int = 0  # Labels with more than one answer.

    @property
    def measured(self) -> float | None:
        return self.mistakes / max(self.answers, 1) if self.rechecked else None

    @property
    def assumed(self) -> float:
        """For weighing labels. It is never 0: a few answers with no mistake prove no flawless reviewer."""
        mistakes = tuning.ON_HARD_PAIRS * self.mistakes + PRIOR_MISTAKES
        return min(mistakes / (self.answers + PRIOR_ANSWERS), 0.4)

    @property
    def shown(self) -> float:
        """The part of `assumed` that comes from mistakes that were seen, and not from the prior."""
        return 1 - PRIOR_MISTAKES / (tuning.ON_HARD_PAIRS * self.mistakes + PRIOR_MISTAKES)


def weigh_votes(votes: Votes, labels: Labels, chance: Floats) -> tuple[ErrorRate, Floats]:
    """The error rate, and the probability that each of the votes' labels is wrong."""
    foreseen = np.abs(1 - labels[votes.positions] - chance[votes.positions]).astype(np.float64)
    against = (1 - foreseen) / np.maximum(foreseen, tuning.LEAST_PRIOR)
    lead, answers = votes.agreeing - votes.dissenting, votes.agreeing + votes.dissenting
    mistakes, asked = (float(each[votes.as_pair].sum()) for each in (votes.dissenting, answers))
    rate = ErrorRate(mistakes, asked, int(np.count_nonzero(answers > 1)))
    for _ in range(4):  # Expectation-maximisation.
        odds = against * (rate.assumed / (1 - rate.assumed)) ** lead
        wrong: Floats = odds / (1 + odds)
        unnoticed = float((wrong * lead)[votes.as_pair].sum()) / rate.assumed
        rate = ErrorRate(mistakes, max(asked - unnoticed, asked / 2), rate.rechecked)
    return rate, wrong
