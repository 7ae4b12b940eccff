import numpy as np
import pytest

from reviewapp.domain import Interval, Label, Order
from reviewapp.stats.pool import MatcherView

pytestmark = pytest.mark.filterwarnings("error")


def width(interval):
    return interval.high - interval.low


def test_a_model_that_has_foreseen_nothing_earns_no_trust(campaign):
    covered = []
    for seed in range(40):
        review = campaign(20_000, seed=seed)
        review.truth = review.rng.random(20_000) < 0.01
        review.answer(100)
        covered.append(review.covered(review.estimate()))
    assert np.mean(covered, axis=0).min() >= 0.92


def hard_first(review):
    review.answer(200)


def no_matcher(review):
    review.use()
    review.answer(200)


def changing_orders(review):
    review.answer(60, order=Order.UNIFORM)
    review.answer(90)
    review.answer(40, order=Order.HARDEST_ONLY)
    review.answer(40, order=Order.BAND, band=abs(review.scores - 0.5) <= 0.05)


def matches_imported_first(review):
    review.labels[np.flatnonzero(review.truth)[::2]] = Label.MATCH
    review.answer(200)


def matches_imported_later(review):
    review.answer(200)
    review.labels[np.flatnonzero(review.truth)[::2]] = Label.MATCH


def growing_pool(review):
    whole = review.pool
    review.use(MatcherView(review.scores[:2500], review.predicted[:2500], 0.5), size=2500)
    review.answer(120)
    review.pool = whole
    review.answer(120)


@pytest.mark.parametrize(
    "work",
    [hard_first, no_matcher, changing_orders, matches_imported_first, matches_imported_later, growing_pool],
)
def test_intervals_cover_and_are_worth_having(campaign, work):
    covered, errors, margins = [], [], []
    for seed in range(40):
        review = campaign(seed=seed)
        work(review)
        estimate = review.estimate()
        covered.append(review.covered(estimate))
        errors.append(estimate.f1.value - review.true()["f1"])
        margins.append(estimate.margin)
    assert np.mean(covered, axis=0).min() >= 0.92
    assert abs(np.mean(errors)) < 0.01
    assert np.mean(margins) < 0.09


def test_intervals_cover_when_the_model_cannot_see_some_matches(campaign):
    covered = []
    for seed in range(60):
        review = campaign(seed=seed, hidden=0.02)
        review.answer(300)
        sample, other = review.sample(), review.features[:, 2] >= 0.6
        estimate, gap = sample.estimate(review.predicted), sample.difference(review.predicted, other).f1
        true_gap = review.true()["f1"] - review.true(other)["f1"]
        covered.append(
            [
                *review.covered(estimate),
                *review.covered(sample.estimate(other), other),
                gap.low <= true_gap <= gap.high,
                estimate.recall_bound <= review.true()["recall"],
            ]
        )
    assert np.mean(covered, axis=0).min() >= 0.92


def test_the_width_is_zero_only_when_the_last_pair_is_labelled(campaign):
    review = campaign(80)
    review.answer(79)
    assert width(review.estimate().matches) > 0
    review.answer(1)
    for name, true in review.true().items():
        assert getattr(review.estimate(), name) == Interval(true, true, true)
    assert review.weights().tolist() == [1] * 80


def test_no_errors_seen_is_not_certainty(campaign):
    review = campaign()
    review.truth = review.predicted
    review.answer(300)
    precision, recall = review.estimate().precision, review.estimate().recall
    assert precision.value > 0.99 > precision.low
    assert recall.value > 0.99 > recall.low


def test_an_unsure_draw_spans_both_answers(campaign):
    review = campaign(40)
    review.answer(40)
    matches = review.truth.sum()
    review.labels[np.flatnonzero(review.truth)[0]] = Label.UNSURE
    estimate = review.estimate()
    assert (estimate.matches.low, estimate.matches.high) == pytest.approx((matches - 1, matches))
    assert estimate.unsure == 1


def test_an_unsure_draw_spans_the_pairs_that_it_stands_for(campaign):
    review = campaign()
    review.answer(200)
    before, heaviest = review.estimate().matches, review.sample().stands_for.argmax()
    review.labels[heaviest] = Label.UNSURE
    assert review.estimate().matches.high > before.high + 0.8 * review.sample().stands_for[heaviest]


def test_the_estimate_follows_a_changed_label(campaign):
    review = campaign()
    served = review.answer(100)
    found = served[review.predicted[served] & review.truth[served]]
    before, changed = review.estimate(), found[review.sample().stands_for[found].argmax()]
    review.labels[changed] = Label.NON_MATCH
    assert review.estimate().precision.value < before.precision.value
    review.labels[changed] = Label.UNSEEN
    assert review.weights()[changed] == 0
    review.labels[changed] = Label.MATCH
    assert review.estimate().f1 == before.f1


def test_draws_not_yet_answered_change_nothing(campaign):
    review = campaign()
    review.answer(50)
    before = review.estimate().f1
    review.rounds.append(review.plan())
    assert review.estimate().f1 == before


def test_imported_labels_stand_for_no_others(campaign):
    review = campaign()
    imported = np.flatnonzero(review.truth)
    review.labels[imported] = Label.MATCH
    assert not review.sample().sampled
    review.answer(50)
    assert review.sample().sampled
    assert (review.weights()[imported] == 1).all()


def test_pairs_with_no_chance_yet_are_spanned_and_then_sought(campaign):
    review = campaign()
    whole = review.pool
    review.use(MatcherView(review.scores[:3000], review.predicted[:3000], 0.5), size=3000)
    review.answer(200)
    review.pool = whole
    assert width(review.estimate().matches) > 1000
    assert review.estimate().late == 1000
    assert (review.answer(50) >= 3000).mean() > 0.4
    assert width(review.estimate().matches) < 400


def test_predictions_outside_the_pool_are_spanned(campaign):
    review = campaign(80)
    review.answer(80)
    found, claimed = (review.truth & review.predicted).sum(), review.predicted.sum()
    estimate = review.sample().estimate(review.predicted, outside=10)
    assert estimate.precision.low == pytest.approx(found / (claimed + 10))
    assert estimate.precision.high == pytest.approx((found + 10) / (claimed + 10))
    assert estimate.precision.value is None
    assert review.sample().estimate(review.predicted, outside=0.1).precision.value is not None
    assert estimate.labels_needed(0.01) is None


def test_precision_of_no_predictions_is_undefined(campaign):
    review = campaign()
    review.answer(50)
    estimate = review.sample().estimate(np.zeros(4000, dtype=bool))
    assert estimate.precision == Interval(None, None, None)
    assert estimate.recall.value == 0


def test_thresholds_and_breakdowns_agree_with_single_estimates(campaign):
    review = campaign()
    review.answer(150)
    sample = review.sample()
    for threshold, estimate in zip((0.7, 0.5), sample.along(review.scores, [0.7, 0.5]), strict=True):
        alone = sample.estimate(review.scores >= threshold).f1
        assert (estimate.f1.value, estimate.f1.low) == pytest.approx((alone.value, alone.low))
    groups = np.arange(4000) % 3
    part = sample.breakdown(review.predicted, groups, 2)[1]
    assert part.recall == sample.estimate(review.predicted, within=groups == 1).recall


def test_the_labels_said_to_be_needed_about_reach_the_margin(campaign):
    reached = []
    for seed in range(10):
        review = campaign(seed=seed)
        review.answer(100)
        target = review.estimate().margin / 2
        review.answer(review.estimate().labels_needed(target))
        reached.append(review.estimate().margin / target)
    assert 0.7 < np.median(reached) < 1.2
    assert review.estimate().labels_needed(0.5) == 0
