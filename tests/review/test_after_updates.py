"""The queue and record reviews after an update, and the split of a cluster."""

import numpy as np
import pandas as pd
import pytest

from tests.review.test_one_queue import work


def keys(frame):
    return {frozenset(pair) for pair in zip(frame.id_l, frame.id_r, strict=True)}


def test_labels_of_changed_records_are_asked_again_first(project, people):
    project.configure(rechecks=False)
    project.answer_from(project.oracle(people[["id", "entity"]]), 100)
    before, later = keys(project.truth()), people.copy()
    later.loc[:15, "city"] = "Elsewhere"
    project.update({"people": later})
    ended = before - keys(project.truth())
    assert 0 < len(ended) <= 25 and project.status().counts.pairs == len(project.pool())
    project.answer_from(project.oracle(people[["id", "entity"]]), len(ended))
    assert keys(project.truth()) == before


def test_no_record_that_is_gone_is_offered_or_found(project, people):
    truth, reviews = people[["id", "entity"]], project.record_reviews
    project.import_labels(truth)
    project.update({"people": people[::2]})
    for _ in range(10):
        task = reviews.next_task("kim")
        found = project.records.search(task.record.fields["last_name"] or "a")
        assert {each.id for each in [task.record, *task.candidates, *found]} <= set(people["id"][::2])
        reviews.judge("kim", task.id, [])


def test_a_split_cluster_keeps_its_parts_apart_and_its_rest_comes_next(workspace):
    records = pd.DataFrame({"id": map(str, range(60)), "name": map("Name {}".format, range(60))})
    clusters = pd.DataFrame({"id": records["id"], "cluster_id": records.index // 6})
    project = workspace.create_project("p", records=records, pairs=clusters, matcher="m", widen=False, seed=1)
    reviews = project.record_reviews
    first = reviews.next_task("kim", matcher="m")
    reviews.judge("kim", first.id, [first.candidates[0].number])
    rest = reviews.next_task("kim", matcher="m")
    assert {each.id for each in [rest.record, *rest.candidates]} == {each.id for each in first.candidates[1:]}
    reviews.judge("kim", rest.id, [each.number for each in rest.candidates])
    assert project.truth().label.value_counts().to_dict() == {0: 8, 1: 7}
    reviews.undo("kim", first.id)
    assert project.truth().label.value_counts().to_dict() == {1: 6}


def test_earlier_draws_of_pairs_and_records_keep_their_chances(project, people):
    def chances():
        return project.score().assessment.truth.project.sample.inclusion

    project.answer_from(project.oracle(people[["id", "entity"]]), 50)
    for _ in range(10):
        project.record_reviews.judge("kim", project.record_reviews.next_task("kim").id, [])
    before = chances()
    project.update({"people": pd.concat([people, people.assign(id=people["id"] + "-new")])})
    assert np.median(chances()[before > 0] / before[before > 0]) == pytest.approx(1, abs=0.01)


def test_pairs_that_came_or_went_after_a_review_do_not_count_against_its_search(project, people):
    work(project, people, 140)
    later = people.copy()
    later.loc[::3, "city"] = "Elsewhere"
    project.update({"people": later})
    assert project.score().assessment.sees_all_matches
