import pandas as pd
import pytest

from reviewapp import InputError
from tests.review.test_queue import answer, labels

pytestmark = pytest.mark.storage


def test_picks_become_labels_and_new_pairs_join_the_pool(tiny):
    project = tiny("ab")
    reviews = project.record_reviews
    task = reviews.next_task("kim")
    assert reviews.next_task("kim") == task
    assert reviews.next_task("lee").record != task.record
    one, other = [n for n in (5, 6, 7) if n != task.record.number][:2]
    for _ in range(2):
        reviews.judge("kim", task.id, [one, other])

    entity = sorted("abcdefgh"[n] for n in (task.record.number, one, other))
    matches = {pair for pair, label in labels(project).items() if label}
    assert matches == {entity[0] + entity[1], entity[0] + entity[2], entity[1] + entity[2]}
    assert len(labels(project)) == 3 + len({c.number for c in task.candidates} - {one, other})
    assert matches <= set(project.pool()["id_l"] + project.pool()["id_r"])
    assert project.status().counts.record_reviews == 1


def test_undo_brings_back_the_pair_answers_that_a_record_review_superseded(tiny):
    project = tiny("ab cd ef gh")
    for _ in range(4):
        answer(project, "kim", "match")
    before = labels(project)
    task = project.record_reviews.next_task("kim")
    project.record_reviews.judge("kim", task.id, [])
    assert sum(labels(project).values()) == 3
    project.record_reviews.undo("kim", task.id)
    assert labels(project) == before
    assert project.status().counts.record_reviews == 0


def test_a_wrong_merge_is_split_one_entity_at_a_time(tiny):
    project = tiny("ab")
    project.add_matcher(pd.DataFrame({"cluster_id": [1, 1, 1, 1, 2], "id": list("abcde")}), name="merged")
    twin = {0: 1, 1: 0, 2: 3, 3: 2}
    sizes = []
    while task := project.record_reviews.next_task("kim", matcher="merged"):
        assert project.record_reviews.next_task("lee", matcher="merged") is None
        sizes.append(len(task.candidates))
        project.record_reviews.judge("kim", task.id, [twin[task.record.number]])
    assert sizes == [3, 1]
    assert {pair for pair, label in labels(project).items() if label} == {"ab", "cd"}
    assert project.status().counts.record_reviews == 0
    with pytest.raises(InputError, match="no clusters"):
        project.record_reviews.next_task("kim", matcher="matcher")


def test_ones_own_matches_come_picked_and_outlive_an_undo_of_the_pair_task(tiny):
    project = tiny("ab cd ef gh")
    tasks = [answer(project, "kim", "match") for _ in range(4)]
    task = project.record_reviews.next_task("kim")
    assert task.picked == [task.record.number ^ 1]
    assert project.record_reviews.next_task("lee").picked == []
    project.record_reviews.judge("kim", task.id, task.picked)
    for each in tasks:
        project.queue.undo("kim", each.id)
    assert sum(labels(project).values()) == 1


def test_ones_own_unsure_answers_and_comments_outlive_a_record_review(tiny):
    for said, expected in (("unsure", {}), ("non-match", dict.fromkeys(["ab", "cd", "ef", "gh"], 0))):
        project = tiny("ab cd ef gh", name=said)
        for _ in range(4):
            project.judge(project.next_task("kim"), said, "twins?")
        task = project.record_reviews.next_task("kim")
        assert task.unsure == [task.record.number ^ 1] * (said == "unsure")
        project.record_reviews.judge("kim", task.id, [])
        assert {k: v for k, v in labels(project).items() if k in ("ab", "cd", "ef", "gh")} == expected
        assert [(own.answer, own.comment) for own in project.history.own("kim").items] == [
            (said, "twins?")
        ] * 4


def test_an_erased_record_is_neither_drawn_nor_offered(tiny):
    project = tiny("ab")
    answer(project, "kim", "match")
    project.erase_record("records", "a")
    seen = set()
    while task := project.record_reviews.next_task("max"):
        seen |= {record.id for record in (task.record, *task.candidates)}
        project.record_reviews.judge("max", task.id, [])
    assert seen == set("bcdefgh")
    assert "ab" not in labels(project)


def test_clusters_do_not_start_with_the_record_under_random_review(tiny):
    project = tiny("ab")
    project.add_matcher(
        pd.DataFrame({"cluster_id": [1, 1, 2, 2, 3, 3, 4, 4], "id": list("abcdefgh")}), name="m"
    )
    reviews = project.record_reviews
    assert reviews.next_task("kim").record != reviews.next_task("kim", matcher="m").record


EVERY_PAIR = "ab ac ad ae af ag ah bc bd be bf bg bh cd ce cf cg ch de df dg dh ef eg eh fg fh gh"


def between(one, other):
    return "".join(sorted("abcdefgh"[number] for number in (one, other)))


def answer_all(project, said):
    while task := project.next_task("kim"):
        project.judge(task, said(task.left.number, task.right.number), "seen")


def test_undo_brings_back_answers_that_came_with_a_history(tiny, tmp_path):
    old, project = tiny(EVERY_PAIR, name="old"), tiny(EVERY_PAIR)
    answer_all(old, lambda *pair: "match")
    old.export(tmp_path / "history.csv", format="history")
    project.import_labels(tmp_path / "history.csv")
    task = project.record_reviews.next_task("kim")
    for picked in (task.picked, task.picked[:2]):
        project.record_reviews.judge("kim", task.id, picked)
    project.record_reviews.undo("kim", task.id)
    assert labels(project) == labels(old)


def test_picks_follow_answers_given_since_and_a_change_touches_no_other_pair(tiny):
    project = tiny(EVERY_PAIR)
    reviews = project.record_reviews
    first = reviews.next_task("kim")
    reviews.judge("kim", first.id, [])
    second = reviews.next_task("kim")
    a, b = first.record.number, second.record.number
    c, erased = [n for n in range(8) if n not in (a, b)][:2]
    reviews.judge("kim", second.id, [a])
    project.erase_record("records", "abcdefgh"[erased])
    assert reviews.task("kim", first.id).picked == [b]
    before = labels(project)
    reviews.judge("kim", first.id, [b, c])
    assert labels(project) == before | {between(a, c): 1}
    assert project.adjudication.conflicts().total == 1
    assert reviews.undoable("kim") == second.id


def test_an_open_review_is_picked_by_the_pairs_answered_meanwhile(tiny):
    project = tiny("ab cd ef gh")
    assert project.record_reviews.next_task("kim").picked == []
    answer_all(project, lambda *pair: "match")
    task = project.record_reviews.next_task("kim")
    assert task.picked == [task.record.number ^ 1]


def test_unpicking_takes_back_the_matches_that_were_implied(tiny):
    project = tiny("ab")
    task = project.record_reviews.next_task("kim")
    one, other = [n for n in (5, 6, 7) if n != task.record.number][:2]
    for picked in ([one, other], [one]):
        project.record_reviews.judge("kim", task.id, picked)
    assert between(one, other) not in labels(project)
    assert labels(project)[between(task.record.number, other)] == 0


def test_a_wrong_known_answer_never_becomes_a_vote(tiny):
    project = tiny(EVERY_PAIR, known_share=0.5)
    known = project.pool().query("id_l < 'c'").assign(label=0)
    project.import_labels(known)
    answer_all(project, lambda *pair: "match")
    checks = project.quality.report().reviewers[0].known_answers
    while task := project.record_reviews.next_task("kim"):
        project.record_reviews.judge("kim", task.id, task.picked)
    assert project.quality.report().reviewers[0].known_answers == checks > 0


def test_a_replaced_matcher_starts_with_no_cluster_reviewed(tiny):
    project, reviews = tiny("ab"), []
    for ids in ("ab", "ac"):
        project.add_matcher(pd.DataFrame({"cluster_id": [1, 1], "id": list(ids)}), name="m")
        reviews.append(project.record_reviews.next_task("kim", matcher="m"))
        project.record_reviews.judge("kim", reviews[-1].id, [])
        project.remove_matcher("m")
    assert labels(project) == {"ab": 0, "ac": 0}
