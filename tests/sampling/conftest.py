from dataclasses import replace

import numpy as np
import pytest

from reviewapp.domain import Label
from reviewapp.sampling.rounds import plan_round
from reviewapp.sampling.weights import Design, weigh_labels
from reviewapp.stats.calibration import export_columns
from reviewapp.stats.pool import MatcherView, Pool


class Campaign:
    """A generated pool under review. A tenth of its pairs match, and `hidden` more look like non-matches."""

    def __init__(self, size=4000, *, seed=0, hidden=0.0):
        rng = np.random.default_rng(size)
        alike = rng.random(size) < 0.1
        signals = rng.normal(size=(size, 5)) + 1.8 * alike[:, None] - 1.5
        self.features = (1 / (1 + np.exp(-signals))).astype(np.float16)
        self.scores = self.features[:, 1].astype(np.float32)
        self.predicted = self.scores >= 0.5
        self.rng = np.random.default_rng(seed + 1)
        self.truth = alike | (self.rng.random(size) < hidden)
        self.labels = np.full(size, Label.UNSEEN, dtype=np.int8)
        self.rounds = []
        self.use(MatcherView(self.scores, self.predicted, 0.5))

    def use(self, *matchers, size=None):
        self.pool = Pool(self.features[:size], matchers)

    def plan(self, **options):
        labels = self.labels[: self.pool.size]
        return plan_round(
            self.pool, self.sample(), labels != Label.UNSEEN, self.rounds, rng=self.rng, **options
        )

    def answer(self, count, **options):
        """Answers the next `count` pairs, and returns their positions."""
        served = np.array([], dtype=np.int64)
        while len(served) < count and (planned := self.plan(**options)):
            part = slice(count - len(served))
            self.rounds.append(
                replace(planned, positions=planned.positions[part], chances=planned.chances[part])
            )
            served = np.append(served, planned.positions[part])
            self.labels[served] = self.truth[served]
        return served

    def sample(self):
        everywhere = np.ones(self.pool.size, dtype=bool)
        design = Design(self.pool, self.rounds, everywhere, everywhere)
        return weigh_labels(design, self.labels[: self.pool.size].copy())

    def weights(self):
        weights, rows = np.zeros(len(self.labels)), np.flatnonzero(self.labels >= 0)
        weights[rows] = export_columns(self.sample(), rows)["weight"]
        return weights

    def estimate(self):
        return self.sample().estimate(self.predicted)

    def true(self, predicted=None):
        predicted = self.predicted if predicted is None else predicted
        found, claimed, matches = (predicted & self.truth).sum(), predicted.sum(), self.truth.sum()
        return {
            "precision": found / claimed,
            "recall": found / matches,
            "f1": 2 * found / (claimed + matches),
        }

    def covered(self, estimate, predicted=None):
        figures = [(getattr(estimate, name), true) for name, true in self.true(predicted).items()]
        return [figure.low - 1e-9 <= true <= figure.high + 1e-9 for figure, true in figures]


@pytest.fixture
def campaign():
    return Campaign
