"""How often reviewers are wrong, and how likely each label is to be.

Each answer is taken to be wrong with one probability, independently of the others, as in the latent class
model of Dawid and Skene (1979). A mistake that every reviewer shares cannot be seen.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, softmax

from reviewapp.stats import tuning
from reviewapp.stats.pool import Floats, Labels, Mask, Positions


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
        return min((self.mistakes + tuning.PRIOR_MISTAKES) / (self.answers + tuning.PRIOR_ANSWERS), 0.4)

    @property
    def shown(self) -> float:
        """The part of `assumed` that comes from mistakes that were seen, and not from the prior."""
        return self.mistakes / (self.mistakes + tuning.PRIOR_MISTAKES)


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
    is_contrary = foreseen < 0.5
    ticks = ~votes.as_pair & (is_contrary | (votes.dissenting > 0))
    side = np.where(is_contrary[ticks], -1, 1)
    at_first = side * np.log(against[ticks] + 1e-12) - logit(rate.assumed)
    right = _calibrated(at_first, side * np.log(odds[ticks] + 1e-300))
    wrong[ticks] = np.where(is_contrary[ticks], 1 - right, right)
    return rate, wrong


def _calibrated(at_first: Floats, now: Floats) -> Floats:
    """The probability that each surprising answer is right, from its log-odds before and after rechecks.

    Slips in a list and matches that the model cannot see look alike. Those that were rechecked show which
    of the two is commoner, as a shift of them all that has a normal prior.
    """
    shifts = np.linspace(-3, 3, 25)[:, None]
    first, last = (each + tuning.SURPRISE_SPREAD * shifts for each in (at_first, now))
    weights = softmax((np.logaddexp(0, last) - np.logaddexp(0, first)).sum(axis=1) - shifts[:, 0] ** 2 / 2)
    right: Floats = weights @ expit(last)
    return right
