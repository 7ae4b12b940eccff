"""Which pairs are likely to match: a Bayesian logistic regression, refitted as labels arrive."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from reviewapp.stats import tuning
from reviewapp.stats.pool import Floats, Pool, Positions

MOST_LABELS = 10_000  # More would slow the fit and hardly change it.


def sampling_units(review: NDArray[np.int32]) -> Positions:
    """The pairs of one record review are one unit. Any other, whose review is -1, is a unit of its own."""
    return np.where(review >= 0, review, review.max(initial=0) + np.cumsum(review < 0))


class Model:
    """Learns from the pairs at `drawn`, as any others may have been picked for their answers.

    `review` is the record review that drew each of them, or -1.
    """

    def __init__(self, pool: Pool, drawn: Positions, review: NDArray[np.int32]) -> None:
        self._pool, units = pool, sampling_units(review)
        kept = units % (len(drawn) // MOST_LABELS + 1) == 0
        self._lessons = drawn[kept][np.argsort(units[kept], kind="stable")]
        self._units = np.unique(np.sort(units[kept]), return_index=True, return_counts=True)[1:]
        self._rows = np.column_stack([np.ones(len(self._lessons)), pool.rows(self._lessons)])
        self._coefficients = np.zeros(self._rows.shape[1])
        details = max(self._rows.shape[1] - pool.leading, 16)
        self._spread = np.full(self._rows.shape[1], tuning.DETAILS_SPREAD / np.sqrt(details))
        self._spread[: pool.leading + 1] = tuning.LEADING_SPREAD
        self._spread[0] = tuning.DETAILS_SPREAD

    def chances(self, beliefs: Floats) -> Floats:
        """Each pair's probability of being a match, given that of each labelled one.

        A unit's own labels are left out of its probabilities, so that drawn pairs are judged as others are.
        """
        answers = beliefs[self._lessons]
        covariance = self._fit(answers)
        log_odds = (
            self._pool.times(self._coefficients[1:]) + self._pool.prior + np.float32(self._coefficients[0])
        )
        log_odds[self._lessons] -= self._own_influence(answers, expit(log_odds[self._lessons]), covariance)
        chances: Floats = 1 / (1 + np.exp(-log_odds.clip(-20, 12)))
        return chances

    def _own_influence(self, answers: Floats, fitted: Floats, covariance: Floats) -> Floats:
        """What each unit's labels add to their own log-odds, by one Newton step (Pregibon, 1981)."""
        influence, (starts, sizes) = np.zeros(len(answers)), self._units
        for size in np.unique(sizes):
            members = starts[sizes == size, None] + np.arange(size)
            rows, p = self._rows[members], fitted[members]
            variance = rows @ covariance @ rows.transpose(0, 2, 1)
            # Short of 1, or a label that alone settles a coefficient would be divided by zero.
            leverage = 0.95 * variance * (p * (1 - p))[:, None, :]
            pull = variance @ (answers[members] - p)[..., None]
            influence[members] = np.linalg.solve(np.eye(size) - leverage, pull)[..., 0]
        return influence

    def _fit(self, answers: Floats) -> Floats:
        """Finds the posterior mode by Newton's method with step halving, and returns the covariance."""
        rows, offset, penalty = self._rows, self._pool.prior[self._lessons], self._spread**-2

        def loss(coefficients: Floats) -> float:
            log_odds = offset + rows @ coefficients
            return float(np.logaddexp(0, log_odds).sum() - answers @ log_odds + penalty @ coefficients**2 / 2)

        current = loss(self._coefficients)
        for _ in range(50):
            fitted = expit(offset + rows @ self._coefficients)
            weighted = rows * np.sqrt(fitted * (1 - fitted))[:, None]
            curvature = weighted.T @ weighted + np.diag(penalty)
            gradient = rows.T @ (answers - fitted) - penalty * self._coefficients
            step = np.linalg.solve(curvature, gradient)
            if gradient @ step < 1e-3:
                break
            while (lower := loss(self._coefficients + step)) > current:
                step /= 2
            self._coefficients, current = self._coefficients + step, lower
        covariance: Floats = np.linalg.inv(curvature)
        return covariance
