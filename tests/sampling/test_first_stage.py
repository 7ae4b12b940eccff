"""Projects of some records give the figures of the whole linkage."""

import numpy as np
import pytest

from reviewapp import score
from reviewapp.evaluation.frozen import read_frozen
from reviewapp.stats.first_stage import FirstStage, brought_by
from reviewapp.stats.pair_groups import Inside, Listed, touching
from reviewapp.stats.pairs import decode
from tests.review.test_one_queue import work


def test_intervals_allow_for_pairs_that_come_and_go_together():
    rng = np.random.default_rng(0)
    clusters = np.arange(600).repeat(rng.integers(2, 15, 600))
    codes = np.concatenate(list(Inside(clusters).batches()))
    is_match = (rng.random(600) < 0.8)[clusters[decode(codes)[0]]]
    covered, widths = [], []
    for _ in range(200):
        brought = brought_by(codes, rng.random(len(clusters)) < 0.05)
        stage = FirstStage(0.05, brought, is_match * 1.0, np.ones(len(codes)))
        estimate = stage.estimate(np.ones(len(codes), dtype=bool))
        figures = ((estimate.precision, is_match.mean()), (estimate.tp, is_match.sum()))
        covered.append([figure.low <= true <= figure.high for figure, true in figures])
        widths.append(estimate.precision.high - estimate.precision.low)
    assert np.mean(covered, axis=0).min() >= 0.92 and np.mean(widths) < 0.14


def test_the_pairs_of_some_records_are_counted_as_if_listed():
    rng = np.random.default_rng(1)
    clusters, source, some = rng.integers(-1, 9, 80), rng.integers(2, size=80), rng.random(80) < 0.3
    inside = Inside(clusters, source)
    codes = np.sort(np.concatenate(list(inside.batches())))
    counted, listed = touching(inside, some), touching(Listed(codes), some)
    assert 0 < counted.count == listed.count < len(codes)
    assert np.array_equal(np.sort(np.concatenate(list(counted.batches()))), listed.codes)
    assert np.array_equal(counted.partners_of(np.arange(80)), listed.partners_of(np.arange(80)))
    assert np.array_equal(counted.tally(source, 2), listed.tally(source, 2))


@pytest.fixture
def part(workspace, people, people_pairs):
    return workspace.create_project(
        "part", records=people, pairs=people_pairs, hide=["entity"], seed=3, sample_records=0.2
    )


def test_labelling_all_of_a_sample_leaves_its_own_uncertainty(part, people, people_pairs, tmp_path):
    truth = people[["id", "entity"]]
    part.answer_from(part.oracle(truth, known_only=True), 10_000)
    result, whole = part.score(), score(people_pairs, truth=truth)
    for key in ("precision", "recall", "matches"):
        figure = getattr(result, key)
        assert figure.low < getattr(whole, key).value < figure.high
    assert result.matches.value == pytest.approx((part.truth().label == 1).sum() / 0.36, rel=0.02)
    assert part.truth().query("label == 1").weight.sum() == pytest.approx(result.matches.value)
    listed = 1 - result.measure("reduction_ratio").value
    assert listed == pytest.approx(len(people_pairs) / (300 * 299 / 2), rel=0.25)
    assert result.labels_needed(0.01) is None
    part.export(frozen := tmp_path / "part.truth")
    sample = read_frozen(frozen).sample
    assert sample.estimate(sample.proposed).recall == result.recall


def test_only_sampled_records_are_reviewed(part, people):
    work(part, people, 60, searches=False)
    reviewed = part.score().assessment.truth.project
    assert len(reviewed.reviewed_records) >= 16 and reviewed.register.sampled[reviewed.reviewed_records].all()
    assert reviewed.sample.record_weight == pytest.approx(
        reviewed.register.sampled.sum() / len(reviewed.reviewed_records)
    )
