import numpy as np
import pytest

from reviewapp.sampling.records import Cohorts, RecordDraws
from reviewapp.stats.pairs import encode

# A hundred first records, with a pool of one pair, and then twenty new ones.
COHORTS = Cohorts(np.repeat([0, 1], [100, 20]).astype(np.int16), np.array([0, 2]))


def test_a_review_counts_within_its_cohort_and_only_for_records_that_were_there():
    codes, listed = encode([0, 0], [1, 110]), np.array([[True, True], [False, True]])
    draws = RecordDraws(
        COHORTS, np.r_[:15, 100:104], np.repeat([1, 2], [10, 9]), codes, listed, np.ones(2, bool)
    )
    assert -np.expm1(-draws.hazard) == pytest.approx([0.15, 1 - 0.95 * 0.8])
    assert 1 / draws.weights(np.arange(2)) == pytest.approx([1 - 0.85**2, 1 - 0.95 * 0.8])


@pytest.mark.parametrize(("new", "first"), [(0, 1), (3, 1), (5, 0)])
def test_new_records_are_reviewed_until_their_pairs_have_caught_up(new, first):
    records, sizes = np.r_[:10, 100 : 100 + new], np.repeat([1, 2], [10, new])
    assert COHORTS.most_owed(records, sizes)[0] == first
