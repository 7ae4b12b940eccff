import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from reviewapp import InputError, NotFoundError, Workspace
from reviewapp.review import planning, queue, rounds
from reviewapp.review.labels import pool_labels
from reviewapp.review.rounds import stored_round

pytestmark = pytest.mark.storage


def pair(task):
    return task.left.id + task.right.id


def labels(project):
    return {row.id_l + row.id_r: row.label for row in project.truth().itertuples()}


def answer(project, reviewer, said):
    task = project.next_task(reviewer)
    project.judge(task, said)
    return task


def test_two_reviewers_get_different_pairs_and_each_keeps_theirs(tiny):
    project = tiny("ab cd")
    with ThreadPoolExecutor(2) as threads:
        kim, lee = threads.map(project.next_task, ["kim", "lee"])
    assert {pair(kim), pair(lee)} == {"ab", "cd"}
    assert project.next_task("kim") == kim


def test_a_held_pair_goes_to_another_when_its_loan_runs_out_and_a_late_answer_is_kept(tiny):
    project = tiny("ab", loan_minutes=60)
    kim = project.next_task("kim")
    assert project.next_task("lee") is None
    assert project.queue.held("lee") == 1
    project.configure(loan_minutes=1e-6)
    project.next_task("kim")
    time.sleep(0.01)
    assert pair(answer(project, "lee", "non-match")) == "ab"

    project.judge(kim, "match")
    assert labels(project) == {}
    (case,) = project.adjudication.queue().items
    assert [(each.reviewer, each.answer) for each in case.judgements] == [
        ("lee", "non-match"),
        ("kim", "match"),
    ]


def test_an_answer_sent_twice_counts_once(tiny):
    project = tiny("ab cd")
    task = project.next_task("kim")
    following = [project.queue.judge_and_next("kim", task.id, "match") for _ in range(2)]
    assert following[0] == following[1]
    assert labels(project) == {pair(task): 1}
    assert len(project.adjudication.case(task.left.number, task.right.number).judgements) == 1


def test_a_changed_answer_supersedes_and_the_first_is_kept(tiny):
    project = tiny("ab")
    task = answer(project, "kim", "match")
    project.judge(task, "non-match", "Twins")
    assert labels(project) == {"ab": 0}
    first, second = project.adjudication.case(0, 1).judgements
    assert (first.answer, first.standing, second.comment, second.standing) == ("match", False, "Twins", True)
    assert first.seconds >= 0


def test_undo_reopens_only_ones_own_pairs_latest_first(tiny):
    project = tiny("ab cd ef gh")
    first, second = answer(project, "kim", "match"), answer(project, "kim", "match")
    third = answer(project, "lee", "non-match")
    project.next_task("kim")
    assert [project.undo("kim"), project.undo("kim"), project.undo("kim")] == [second, first, None]
    assert labels(project) == {pair(third): 0}
    assert project.next_task("kim") == first


def test_unsure_and_skipped_pairs_go_to_someone_else_and_never_come_back(tiny):
    project = tiny("ab cd")
    answer(project, "kim", "unsure")
    assert project.queue.skip_and_next("kim", project.next_task("kim").id) is None
    assert project.queue.held("kim") == 0
    assert labels(project) == {}
    assert {pair(answer(project, "lee", "match")) for _ in range(2)} == {"ab", "cd"}
    assert labels(project) == {"ab": 1, "cd": 1}


def test_a_pair_that_two_are_unsure_of_waits_for_a_ruling(tiny):
    project = tiny("ab")
    answer(project, "kim", "unsure")
    answer(project, "lee", "unsure")
    assert project.next_task("ann") is None
    assert project.adjudication.queue().total == 1


def test_bad_answers_and_others_tasks_are_refused(tiny):
    project = tiny("ab")
    task = project.next_task("kim")
    with pytest.raises(InputError, match="match, non-match, unsure"):
        project.judge(task, "yes")
    for reviewer, task_id in [("lee", task.id), ("kim", 10**30)]:
        with pytest.raises(NotFoundError):
            project.queue.judge(reviewer, task_id, "match")
    assert labels(project) == {}


def test_twenty_reviewers_at_once_give_each_pair_just_the_reviews_asked_for(project):
    project.configure(reviews_per_pair=2, rechecks=False)

    def review(reviewer):
        task, seen = project.next_task(reviewer), []
        for _ in range(12):
            seen.append((task.left.number, task.right.number))
            task = project.queue.judge_and_next(reviewer, task.id, "match")
        return seen

    with ThreadPoolExecutor(20) as threads:
        seen = list(threads.map(review, [f"reviewer {n}" for n in range(20)]))
    assert all(len(set(own)) == 12 for own in seen)
    reviews = [len(project.adjudication.case(*each).judgements) for each in {p for own in seen for p in own}]
    assert (sum(reviews), max(reviews)) == (240, 2)


def test_the_same_seed_and_answers_give_the_same_queue(workspace, people, people_pairs):
    entity = dict(zip(people["id"], people["entity"], strict=True))

    def served(name, seed):
        project = workspace.create_project(
            name, records=people, pairs=people_pairs, hide=["entity"], seed=seed
        )
        for _ in range(60):
            task = project.next_task("kim")
            project.judge(task, "match" if entity[task.left.id] == entity[task.right.id] else "non-match")
            yield pair(task)

    first = list(served("one", 5))
    assert first == list(served("two", 5))
    assert first != list(served("three", 6))


def test_a_change_of_order_takes_effect_at_once(project, people_pairs):
    for _ in range(3):
        answer(project, "kim", "match")
    project.configure(order="band", band=(0.45, 0.55))
    before, served = set(labels(project)), set()
    while task := project.next_task("kim"):
        project.judge(task, "non-match")
        served.add(frozenset((task.left.id, task.right.id)))
    band = people_pairs[people_pairs["score"].between(0.45, 0.55)]
    expected = {frozenset(p) for p in zip(band["id_l"], band["id_r"], strict=True)}
    assert served == {p for p in expected if not before & {"".join(p), "".join(reversed(list(p)))}}


def test_a_server_has_the_next_round_ready_before_this_one_ends(tmp_path, people, people_pairs, monkeypatch):
    planned_in = []
    plan = queue.open_round
    monkeypatch.setattr(
        queue, "open_round", lambda *a, **k: planned_in.append(threading.get_ident()) or plan(*a, **k)
    )
    with Workspace(tmp_path, plan_ahead=True) as workspace:
        project = workspace.create_project(
            "p", records=people, pairs=people_pairs, hide=["entity"], widen=False
        )
        others = set(threading.enumerate())
        for _ in range(70):
            answer(project, "kim", "match")
            for thread in set(threading.enumerate()) - others:
                thread.join()
    assert len(planned_in) >= 3
    assert threading.get_ident() not in planned_in[1:]


@pytest.mark.parametrize(("reviewing", "left_queued"), [(True, 1 + 4), (False, 0)])
def test_a_new_matcher_leaves_a_few_draws_only_to_those_who_are_reviewing(
    project, people_pairs, monkeypatch, reviewing, left_queued
):
    monkeypatch.setattr("reviewapp.review.rounds.head_start", lambda tx: 4)
    answer(project, "kim", "match")
    if reviewing:
        project.next_task("kim")
    project.add_matcher(people_pairs.head(10))
    with project._store.read() as tx:
        assert pool_labels(tx).taken.sum() == len(stored_round(tx, 0).positions) == 1 + left_queued


@pytest.mark.parametrize(("reviewing", "left_queued"), [(True, 4), (False, 0)])
def test_a_round_overtaken_by_a_new_matcher_keeps_only_a_few_draws(
    project, people_pairs, monkeypatch, reviewing, left_queued
):
    def plan_slowly(*arguments, **options):
        project.add_matcher(people_pairs.head(10))
        return plan(*arguments, **options)

    for _ in range(24):
        answer(project, "kim", "match")
    last = project.next_task("kim")
    if not reviewing:
        project.judge(last, "match")
    plan = planning.plan_round
    monkeypatch.setattr(planning, "plan_round", plan_slowly)
    monkeypatch.setattr(rounds, "head_start", lambda tx: 4)
    planning.open_round(project._store)
    with project._store.read() as tx:
        assert pool_labels(tx).taken.sum() == 25 + left_queued


def test_undo_takes_the_last_pair_reviewed_and_not_the_last_one_changed(tiny):
    project = tiny("ab cd")
    first, last = answer(project, "kim", "match"), answer(project, "kim", "match")
    project.judge(first, "non-match")
    assert project.undo("kim") == last


def test_labels_from_elsewhere_stand_without_the_reviewer_who_agreed(tiny):
    project = tiny("ab cd")
    answer(project, "kim", "match")
    project.import_labels(project.truth())
    project.quality.set_aside("kim")
    assert labels(project) == {}
    project.quality.restore("kim")
    project.import_labels(project.pool().assign(label=1))
    project.quality.set_aside("kim")
    assert labels(project) == {"ab": 1, "cd": 1}


def test_the_count_of_pairs_left_does_not_give_known_answers_away(tiny):
    project = tiny("ab cd ef", known_share=0.5, order="band", band=(0, 1))
    answer(project, "kim", "match")
    before = project.queue.progress("kim").left
    answer(project, "kim", "match")
    assert project.queue.progress("kim").left == before == 50


def test_a_band_holds_its_ends_and_no_score_that_only_rounds_to_them(workspace):
    records = pd.DataFrame({"id": list("abcde"), "name": list("vwxyz")})
    scored = pd.DataFrame({"id_l": "a", "id_r": list("bcde"), "score": [0.3 - 1e-10, 0.3, 0.7, 0.7 + 1e-10]})
    project = workspace.create_project("p", records=records, pairs=scored, widen=False)
    project.configure(order="band", band=(0.3, 0.7))
    while task := project.next_task("kim"):
        project.judge(task, "match")
    assert sorted(project.truth()["id_r"]) == ["c", "d"]
