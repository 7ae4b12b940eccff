"""Blind rechecks: who gets them, what they do to a label, and what is kept."""

import numpy as np
import pandas as pd
import pytest

from reviewapp.domain import Status
from reviewapp.review.labels import ask_again
from reviewapp.review.resolving import Rechecks, resolve

pytestmark = pytest.mark.storage

YES, NO = "match", "non-match"


def pair(task):
    return task.left.id, task.right.id


def work(project, people, reviewers, count, slips=()):
    """Gives each task with its reviewer. The answers at the turns in `slips` are wrong."""
    entity, seen = dict(zip(people["id"], people["entity"], strict=True)), []
    for turn in range(count):
        task = project.next_task(reviewers[turn % len(reviewers)])
        is_match = (entity[task.left.id] == entity[task.right.id]) != (turn in slips)
        project.judge(task, YES if is_match else NO)
        seen.append((pair(task), task.reviewer))
    return seen


def recheck_first_pair(project):
    with project._store.write() as tx:
        ask_again(tx, np.array([0]))


@pytest.mark.parametrize(
    ("first", "again", "done", "label", "due"),
    [
        ([YES], [], 0, 1, 1),
        ([YES], [YES], 1, 1, 0),
        ([YES], [NO], 1, 1, 1),
        ([YES], [NO, NO], 2, 0, 0),
        ([YES], ["unsure"], 1, 1, 0),
        ([YES], [NO, "unsure", "unsure"], 4, -1, 0),
        ([YES, NO], [], 0, -1, 1),
        ([YES, NO], [NO], 1, 0, 0),
    ],
)
def test_a_label_stands_until_it_is_outvoted(first, again, done, label, due):
    said = [("review", answer) for answer in first] + [("recheck", answer) for answer in again]
    outcome = resolve(said, reviews=1, rechecks=Rechecks(asked=1, done=done))
    assert (outcome.label, outcome.recheck_due) == (label, due)


def test_an_ordered_double_review_still_goes_to_the_coordinator():
    outcome = resolve([("review", YES), ("review", NO)], reviews=2, rechecks=Rechecks())
    assert (outcome.status, outcome.recheck_due) == (Status.DISPUTED, 0)


def test_a_lone_reviewer_gets_a_few_pairs_again_well_after(project, people):
    pairs = [each for each, _ in work(project, people, ["kim"], 200)]
    gaps = [turn - pairs.index(each) for turn, each in enumerate(pairs) if pairs.index(each) < turn]
    assert 0 < len(gaps) <= 30 and min(gaps) > 20
    assert len(project.truth()) == 200 - len(gaps)
    assert project.status().error_rate == 0


def test_in_a_team_a_recheck_goes_to_someone_else(project, people):
    seen = work(project, people, ["kim", "lee"], 200)
    assert len(set(seen)) == 200 > len({each for each, _ in seen})


def test_rechecks_wait_for_a_colleague_who_has_not_started(project, people):
    project.team.invite("lee")
    assert len(set(work(project, people, ["kim"], 120))) == 120
    judged = set(zip(project.truth().id_l, project.truth().id_r, strict=True))
    assert pair(project.next_task("lee")) in judged


def test_without_rechecks_no_pair_comes_twice(project, people):
    project.configure(rechecks=False)
    assert len(set(work(project, people, ["kim"], 150))) == 150
    assert project.status().error_rate is None


def test_slips_are_found_and_outvoted(project, people):
    work(project, people, ["kim"], 400, slips=range(5, 300, 20))
    entity, truth = people.set_index("id")["entity"], project.truth()
    wrong = (entity[truth.id_l].to_numpy() == entity[truth.id_r].to_numpy()) != truth.label
    assert wrong.sum() <= 3
    assert 0.02 < project.status().error_rate < 0.08
    assert "every reviewer shares" in project.score().report()


def test_a_tie_keeps_its_label_in_exports_until_a_third_answer(tiny):
    project = tiny("ab")
    project.judge(project.next_task("kim"), YES)
    recheck_first_pair(project)
    project.judge(project.next_task("lee"), NO)
    assert project.truth().label.tolist() == [1]
    assert project.next_task("kim") is None
    project.judge(project.next_task("max"), NO)
    assert (project.truth().label.tolist(), project.adjudication.queue().total) == ([0], 0)
    project.undo("max")
    assert project.truth().label.tolist() == [1]


def test_a_change_of_mind_holds_for_ones_own_recheck_too(tiny, monkeypatch):
    monkeypatch.setattr(
        "reviewapp.review.rechecks.WAITS", dict.fromkeys(("alone", "in_team"), (1, pd.Timedelta(0)))
    )
    project = tiny("ab")
    project.judge(first := project.next_task("kim"), YES)
    for _ in range(2):
        recheck_first_pair(project)
        project.judge(project.next_task("kim"), YES)
    assert [each.answer for each in project.history.own("kim").items] == [YES] * 3
    project.judge(first, NO)
    assert project.truth().label.tolist() == [0]


def test_a_history_with_rechecks_gives_the_same_labels_elsewhere(
    workspace, project, people, people_pairs, tmp_path
):
    work(project, people, ["kim"], 200, slips=range(3, 100, 10))
    project.export(history := tmp_path / "history.csv", format="history")
    other = workspace.create_project("other", records={"people": people}, pairs=people_pairs, widen=False)
    other.import_labels(history)
    pd.testing.assert_frame_equal(other.truth().iloc[:, :5], project.truth().iloc[:, :5])
    assert "Imported 0" in other.import_labels(history)[-1]
