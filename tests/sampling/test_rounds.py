import numpy as np
import pytest

from reviewapp.domain import Order
from reviewapp.errors import InputError
from reviewapp.sampling.rounds import exposure, plan_round
from reviewapp.stats.pool import MatcherView, Pool


def test_the_same_seed_and_answers_give_the_same_queue(campaign):
    first, again, other = (campaign(seed=seed).answer(80).tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_hard_cases_come_first(campaign):
    review = campaign()
    wrong = review.truth != review.predicted
    assert wrong[review.answer(200)].mean() > 2.5 * wrong.mean()


def test_pairs_are_drawn_as_often_as_their_stated_chances_say(campaign):
    review = campaign(300)
    drawn, stated = np.zeros(300), np.zeros(300)
    for _ in range(400):
        planned = review.plan()
        drawn[planned.positions] += 1
        stated += -np.expm1(-exposure(300, [planned], [np.ones(25, dtype=bool)]))
    assert stated.min() > 0
    assert np.abs((drawn - stated) / np.sqrt(stated + 1)).max() < 4


def test_queued_pairs_are_not_drawn_again_before_they_are_answered(campaign):
    review = campaign(60)
    taken = np.zeros(60, dtype=bool)
    while planned := plan_round(review.pool, review.sample(), taken, review.rounds, rng=review.rng):
        assert not taken[planned.positions].any()
        taken[planned.positions] = True
        review.rounds.append(planned)
    assert taken.all()


def test_a_band_is_served_whole(campaign):
    review = campaign(400)
    served = review.answer(400, order=Order.BAND, band=abs(np.arange(400) - 200) <= 80).tolist()
    assert served != sorted(served) == list(range(120, 281))
    assert not review.sample().sampled


def test_the_band_order_needs_a_band(campaign):
    with pytest.raises(InputError, match="needs a band"):
        campaign(100).plan(order=Order.BAND)


def test_hardest_only_is_a_balanced_training_set_and_no_sample(campaign):
    review = campaign()
    assert 0.3 < review.truth[review.answer(150, order=Order.HARDEST_ONLY)].mean() < 0.7
    assert not review.sample().sampled


def test_several_matchers_are_drawn_most_where_they_disagree(campaign):
    other = campaign().features[:, 2] >= 0.5
    shares = []
    for further in ([], [MatcherView(None, other, None)]):
        reviews = [campaign(seed=seed) for seed in range(5)]
        for review in reviews:
            review.use(*review.pool.matchers, *further)
        shares.append(np.mean([(other & ~review.predicted)[review.answer(300)] for review in reviews]))
    assert shares[1] > 1.3 * shares[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("scores", "threshold"),
    [
        ([np.inf, -np.inf, 3e38, -3e38, np.nan, 1], 0),
        ([np.inf] * 6, 0),
        ([0, 1, 2, 3, 4, np.inf], np.inf),
        ([1] * 6, 1),
        ([0, 0, 1, 1, np.nan, np.nan], 0),
        ([np.nan] * 6, 0.5),
    ],
)
def test_scores_of_any_scale_give_every_pair_a_chance(campaign, scores, threshold):
    review = campaign(60)
    scores = np.tile(np.array(scores, dtype=np.float32), 10)
    review.use(MatcherView(scores, scores >= threshold, threshold))
    assert review.plan().grades.min() > 0
    assert len(review.answer(100)) == 60


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("order", [Order.HARD_FIRST, Order.HARDEST_ONLY, Order.UNIFORM])
def test_identical_pairs_and_no_matcher_still_give_a_round(campaign, order):
    review = campaign(100)
    review.pool = Pool(np.zeros((100, 1), dtype=np.float16))
    planned = review.plan(order=order, at_least=30)
    assert len(set(planned.positions)) == 30
