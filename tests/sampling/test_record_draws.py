import numpy as np
import pytest

from reviewapp.sampling.records import RecordDraws
from reviewapp.stats.pairs import encode


def test_a_review_counts_by_the_population_of_its_time_and_only_for_records_that_were_there():
    codes, listed = encode([0, 0], [1, 150]), np.array([[True, True], [False, False]])
    draws = RecordDraws(200, np.arange(20), np.repeat([1, 2], 10), codes, listed, [(1, 100, 100)])
    assert -np.expm1(-draws.hazard) == pytest.approx([10 / 100 + 10 / 200, 10 / 200])
    assert 1 / draws.weights(np.arange(2)) == pytest.approx([1 - 0.85**2, 1 - 0.95**2])
