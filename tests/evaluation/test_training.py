"""Matchers that learnt from the labels, and predictions that no label speaks for."""

import numpy as np
import pandas as pd
import pytest

from reviewapp import InputError, score
from reviewapp.demo.matchers import MATCHERS
from reviewapp.demo.people import invent_people
from reviewapp.domain import Label

KEYS = ["id_l", "id_r"]


@pytest.fixture(scope="module")
def crowd():
    people = invent_people(1500, seed=4, flat=True)
    return people, MATCHERS["fuzzy-text"](people), people[["id", "entity"]]


@pytest.fixture
def labelled(workspace, crowd):
    people, pairs, entities = crowd
    project = workspace.create_project("p", records=people, pairs=pairs, hide=["entity"], widen=False, seed=1)
    project.answer_from(project.oracle(entities), 300)
    return project


def memorising(pairs, labels):
    """The first matcher, with the answers that it was shown in place of its scores."""
    said = {frozenset(row[:2]): row[2] for row in labels[[*KEYS, "label"]].itertuples(index=False)}
    return pairs.assign(
        score=[said.get(frozenset(row[:2]), row[2]) for row in pairs[[*KEYS, "score"]].to_numpy()]
    )


def assert_covers(result, output, entities):
    assert result.basis == "estimated"
    assert result.precision.low <= score(output, truth=entities).precision.value <= result.precision.high


def test_the_splits_are_halves_that_never_change(labelled, crowd):
    train, test = (set(map(tuple, labelled.truth(split)[KEYS].to_numpy())) for split in ("train", "test"))
    assert (
        not train & test
        and len(train | test) == len(labelled.truth())
        and 0.4 < len(train) / len(train | test) < 0.6
    )
    labelled.answer_from(labelled.oracle(crowd[2]), 100)
    assert train < set(map(tuple, labelled.truth("train")[KEYS].to_numpy()))
    assert labelled.truth("test").weight.sum() == pytest.approx(len(labelled.pool()))


def test_a_matcher_that_fits_too_well_is_no_estimate_until_fresh_answers_come(labelled, crowd, tmp_path):
    output = memorising(crowd[1], labelled.truth())
    labelled.export(frozen := tmp_path / "p.truth")
    for result in (labelled.score(output), score(output, truth=frozen)):
        assert (result.basis, result.check(["precision>=0.1"])[0].verdict) == (
            "labelled-only",
            "more labels needed",
        )
        assert "--trained-on none" in " ".join(result.cautions)
        assert 'notice warning">It fits the labels so well' in result.report()
    assert (
        labelled.score(output, trained_on="none").basis
        == labelled.score(crowd[1], threshold=0.6).basis
        == "estimated"
    )
    before = labelled.score().f1
    labelled.add_matcher(output, name="learnt")
    assert labelled.score().f1 == before
    labelled.answer_from(labelled.oracle(crowd[2]), 300)
    assert_covers(labelled.score("learnt"), output, crowd[2])
    assert labelled.score(output).f1 == labelled.score("learnt").f1


def test_a_matcher_trained_on_the_train_split_is_scored_by_the_rest(labelled, crowd, tmp_path):
    output = memorising(crowd[1], labelled.truth("train"))
    assert_covers(result := labelled.score(output, trained_on="train"), output, crowd[2])
    labelled.export(frozen := tmp_path / "p.truth")
    assert score(output, truth=frozen, trained_on="train").f1 == result.f1
    assert_covers(score(output, truth=labelled.truth("test")), output, crowd[2])
    with pytest.raises(InputError, match="test split"):
        score(output, truth=labelled.truth(), trained_on="train")
    assert score(output, truth=labelled.truth(), trained_on="all").basis == "labelled-only"


def test_adding_an_output_again_declares_its_training(labelled, crowd):
    output = crowd[1].assign(score=crowd[1].score ** 2)
    labelled.add_matcher(output, name="second", trained_on="all")
    assert labelled.score("second").basis == "labelled-only"
    assert "trained on none" in labelled.add_matcher(output, trained_on="none")[0]
    assert labelled.score("second").basis == "estimated"


def test_splink_trains_on_the_matches_of_the_train_split(labelled, tmp_path):
    notes = labelled.export(out := tmp_path / "out.csv", format="splink-training", split="train")
    assert pd.read_csv(out).clerical_match_score.tolist() == [1] * labelled.truth("train").label.sum()
    assert "--trained-on train" in " ".join(notes)
    assert "--split train" in " ".join(labelled.export(out, format="splink-training"))
    with pytest.raises(InputError, match="whole project"):
        labelled.export(out, format="links", split="train")


def test_many_predictions_outside_the_pool_leave_a_range_and_no_value(labelled, crowd):
    people, pairs, entities = crowd
    ids = np.random.default_rng(0).choice(people["id"], (3000, 2))
    output = pd.concat([pairs, pd.DataFrame(ids, columns=KEYS).assign(score=0.9)])
    result = labelled.score(output)
    assert_covers(result, output, entities)
    assert result.precision.value is None and "outside the pool" in result.cautions[-1]
    assert "somewhere from" in repr(result) and "no single value" in result.report()
    summary = result.report().partition('<dl class="stats">')[2].partition("data-stops")[0]
    assert "only a range" in summary and "undefined" not in summary and "error rate" in summary
    labelled.add_matcher(output, name="noisy")
    assert "no chance to be drawn" in labelled.status().matchers[1].advice
    labelled.answer_from(labelled.oracle(entities), 200)
    true = score(output, truth=entities).precision.value
    assert labelled.score("noisy").precision.value == pytest.approx(true, abs=0.05)


def test_a_cluster_too_large_to_list_is_sampled(workspace, crowd, monkeypatch):
    monkeypatch.setattr("reviewapp.importing.matchers.CLUSTER_PAIRS_AT_LEAST", 1000)
    people, _, entities = crowd
    output = pd.DataFrame(
        {"id": people["id"], "cluster_id": people["entity"].where(people.index >= 800, "one")}
    )
    project = workspace.create_project(
        "p", records=people, pairs=output, hide=["entity"], widen=False, seed=1
    )
    assert len(project.pool()) < 5000
    project.answer_from(project.oracle(entities), 200)
    assert_covers(project.score(), output, entities)
    assert project.score().precision.high < 0.1


def test_a_recommended_threshold_is_scored_less_its_luck(labelled):
    best = labelled.score().recommend()
    assert best.f1.value < labelled.score(threshold=best.threshold).f1.value
    assert any("corrected" in note for note in best.notes)


@pytest.mark.parametrize("answers", [300, 100_000])
def test_a_csv_truth_set_spans_the_unsure_pairs_as_the_project_does(
    workspace, people, people_pairs, answers, tmp_path
):
    project = workspace.create_project(
        "p", records=people, pairs=people_pairs, hide=["entity"], widen=False, seed=1
    )
    oracle = project.oracle(people[["id", "entity"]])
    project.answer_from(lambda codes: np.where(codes % 4 == 0, Label.UNSURE, oracle(codes)), answers)
    project.export(out := tmp_path / "truth.csv")
    ours, theirs = project.score(), score(people_pairs, truth=out)
    assert set(pd.read_csv(out).label) == {0, 1} and theirs.basis == "estimated"
    for key in ("precision", "recall", "f1"):
        assert theirs.measure(key).low <= ours.measure(key).low + 0.01


def test_a_target_that_the_interval_only_just_meets_is_not_yet_met(labelled):
    targets = [f"f1>={labelled.score().f1.low - gap}" for gap in (0.0001, 0.1)]
    assert [check.verdict for check in labelled.score().check(targets)] == ["met", "met"]
    labelled.configure(targets=targets)
    assert [check.verdict for check in labelled.status().matchers[0].checks] == ["more labels needed", "met"]
