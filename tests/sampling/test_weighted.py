import numpy as np
import pytest

from reviewapp.errors import InputError
from reviewapp.stats.weighted import WeightedLabels

LABELS = np.array([1] * 12 + [0] * 8, dtype=np.int8)
WEIGHTS = np.repeat([90.0, 10.0], 10)
ALL = np.ones(20, dtype=bool)


@pytest.mark.parametrize("scale", [1, 0.001])
def test_weights_undo_an_uneven_sample_whatever_their_unit(scale):
    labels = WeightedLabels(LABELS, WEIGHTS * scale)
    precision = labels.estimate(ALL).precision
    assert precision.value == pytest.approx(0.92)
    assert 0.6 < precision.low < 0.85 < 0.92 < precision.high < 1
    assert labels.shortfall(ALL, 1000) is None


def test_light_rows_among_heavy_ones_may_stand_for_no_others():
    labels = np.repeat([1, 1, 0], [100, 80, 50]).astype(np.int8)
    weights, predicted = np.repeat([1, 1.25, 400], [100, 80, 50]), np.arange(230) < 100
    missed = WeightedLabels(labels, weights).estimate(predicted).fn
    assert missed.value == 100
    assert missed.low <= 80


def test_far_more_predictions_than_the_weights_account_for_are_noticed():
    assert "about 1,000 of the 3,000" in WeightedLabels(LABELS, WEIGHTS).shortfall(ALL, 3000)


@pytest.mark.parametrize("weight", [np.nan, np.inf, -1])
def test_an_impossible_weight_is_refused(weight):
    with pytest.raises(InputError, match="weights"):
        WeightedLabels(LABELS, np.append(WEIGHTS[1:], weight))


def test_exported_weights_score_another_matcher_on_the_same_pool(campaign):
    covered = []
    for seed in range(40):
        review = campaign(seed=seed)
        rows, other = review.answer(300), review.features[:, 2] >= 0.6
        labels = WeightedLabels(review.labels[rows], review.weights()[rows])
        assert labels.weights.min() >= 1
        assert labels.estimate(review.predicted[rows]).f1.value == pytest.approx(review.estimate().f1.value)
        accounted = labels.shortfall(other[rows], other.sum()) is None
        estimate = labels.estimate(other[rows], other.sum() - other[rows].sum())
        covered.append([*review.covered(estimate, other), accounted])
    assert np.mean(covered, axis=0).min() >= 0.92
