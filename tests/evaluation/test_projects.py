"""Scoring against a project's labels, and against its frozen truth set."""

import gc
import weakref

import pandas as pd
import pytest

from reviewapp import InputError, score
from reviewapp.demo.matchers import MATCHERS


def figures(result):
    return {key: value for key, value in result.to_dict().items() if key not in ("name", "notes")}


def test_with_no_labels_nothing_is_claimed(project):
    result = project.score()
    assert (result.basis, result.precision.value, result.recall.value) == ("labelled-only", None, None)
    assert result.check(["precision>=0.1"])[0].verdict == "more labels needed"
    assert "no labels yet" in result.report()


def test_estimates_hold_the_truth_and_say_what_recall_covers(reviewed, people_pairs, entities):
    result, exact = reviewed.score(), score(people_pairs, truth=entities)
    assert result.basis == "estimated"
    assert result.precision.low <= exact.precision.value <= result.precision.high
    assert result.recall.high >= exact.recall.value
    assert "at most" in result.headline and any("upper bound" in note for note in result.notes)


def test_a_widened_pool_is_no_upper_bound(workspace, people, people_pairs, entities):
    project = workspace.create_project("wide", records=people, pairs=people_pairs, hide=["entity"], seed=1)
    project.answer_from(project.oracle(entities), 50)
    notes = " ".join(project.score().notes)
    assert "built-in candidates" in notes and "upper bound" not in notes


def test_the_slider_and_the_breakdowns_agree_with_the_score(reviewed):
    result = reviewed.score()
    for point in result.curves()["points"][20:90:23]:
        assert point["f1"] == pytest.approx(result.at(point["threshold"]).to_dict()["f1"], abs=1e-5)
    (whole,) = result.breakdown("source pair")
    assert whole.f1.value == pytest.approx(result.f1.value, abs=1e-5)
    assert len({part.recall.value for part in result.breakdown("city")}) > 2


def test_a_requirement_is_judged_by_the_cautious_end(reviewed):
    result = reviewed.score()
    low, high = result.f1.low, result.f1.high
    checks = result.check([f"f1>={low - 0.001}", f"f1>={low + 0.001}", f"f1>{high}", f"f1<{high - 0.001}"])
    assert [check.verdict for check in checks] == [
        "met",
        "more labels needed",
        "not met",
        "more labels needed",
    ]


def test_the_comparison_has_an_interval_of_its_own(reviewed, people_pairs):
    stricter, poor = (people_pairs[people_pairs.score >= cut] for cut in (0.502, 0.9))
    close, worse, _ = reviewed.compare([people_pairs, stricter, poor]).contrasts
    assert (close.verdict, worse.verdict) == ("too close to call", "worse")
    gap = worse.differences["f1"]
    assert gap.low < gap.value == pytest.approx(worse.matcher.f1.value - worse.baseline.f1.value, abs=0.02)


def test_an_output_with_labels_predicts_only_its_matches(reviewed, people_pairs):
    decided = people_pairs.assign(label=(people_pairs.score >= 0.5).astype(int)).drop(columns="score")
    reviewed.add_matcher(decided, name="decided")
    assert reviewed.score("decided").counts == reviewed.score(decided).counts == reviewed.score().counts


def test_a_history_is_no_truth_set(reviewed, people_pairs, tmp_path):
    reviewed.export(path := tmp_path / "history.csv", format="history")
    with pytest.raises(InputError, match="history of judgements"):
        score(people_pairs, truth=path)


def review_records(project, people, count):
    entity = people.entity.to_numpy()
    for _ in range(count):
        task = project.record_reviews.next_task("kim")
        same = [
            n
            for n in range(len(people))
            if entity[n] == entity[task.record.number] and n != task.record.number
        ]
        project.record_reviews.judge("kim", task.id, same)


def test_record_reviews_show_that_the_pool_misses_matches(workspace, people, people_pairs, entities):
    narrow = people_pairs[people_pairs.score >= 0.7]
    project = workspace.create_project(
        "narrow", records=people, pairs=narrow, hide=["entity"], widen=False, seed=1
    )
    project.answer_from(project.oracle(entities), 1000)
    assert project.score().check(["recall>=0.9"])[0].verdict == "met"
    review_records(project, people, 40)
    result, true_recall = project.score(), score(narrow, truth=entities).recall.value
    assert result.recall.low <= true_recall <= result.recall.high < 0.9
    assert result.to_dict()["record_reviews"]["pool_completeness"]["high"] < 0.9
    assert result.headline.endswith("of the true matches.") and "at most" not in result.headline
    assert result.check(["recall>=0.9"])[0].verdict == "not met"
    assert "in 40 record reviews" in result.report()


def test_split_pairs_are_scored_both_ways_also_when_frozen(tiny, tmp_path):
    project = tiny("ab cd", reviews_per_pair=2)
    for reviewer in ("kim", "lee"):
        while task := project.next_task(reviewer):
            split = reviewer == "lee" and "c" in (task.left.id, task.right.id)
            project.judge(task, "non-match" if split else "match")
    moved = project.score().to_dict()["disagreement"]
    assert [moved[side]["precision"]["value"] for side in ("as_match", "as_non_match")] == [1, 0.5]
    project.export(path := tmp_path / "tiny.truth")
    assert score(project.pool(), truth=path).to_dict()["disagreement"] == moved


@pytest.fixture
def frozen(reviewed, people, tmp_path):
    review_records(reviewed, people, 5)
    reviewed.export(tmp_path / "people.truth")
    return tmp_path / "people.truth"


def test_a_frozen_set_gives_the_projects_own_figures(reviewed, frozen, people, people_pairs):
    for output in (people_pairs, MATCHERS["exact-rules"](people)):
        assert figures(score(output, truth=frozen)) == figures(reviewed.score(output))
    checksum = frozen.read_bytes().split(b"\n")[0].split()[-1].decode()
    assert checksum in reviewed.score().report() and checksum in score(people_pairs, truth=frozen).report()


def test_a_frozen_set_refuses_damage_other_versions_and_unknown_records(frozen, people_pairs):
    with pytest.raises(InputError, match="unknown"):
        score(pd.DataFrame({"id_l": ["x"], "id_r": ["y"]}), truth=frozen)
    data = frozen.read_bytes()
    changed = data[:500] + bytes([data[500] ^ 1]) + data[501:]
    for contents, message in (
        (changed, "checksum"),
        (data[:-1], "checksum"),
        (data.replace(b"version 2", b"version 9", 1), "version 9"),
    ):
        frozen.write_bytes(contents)
        with pytest.raises(InputError, match=message):
            score(people_pairs, truth=frozen)


def test_the_exported_weights_give_the_projects_estimate(reviewed, people_pairs):
    result = score(people_pairs, truth=reviewed.truth())
    assert result.basis == "estimated"
    assert result.f1.value == pytest.approx(reviewed.score().f1.value, abs=0.02)


def test_a_report_holds_record_values_only_on_request(reviewed, people):
    result = reviewed.score()
    wrong = result.errors("scored-too-low").id_l[0]
    plain, full = result.report(), result.report(values=True)
    assert wrong in plain
    assert not any(city in plain for city in people.city.dropna())
    assert people.city.mode()[0] in full and "entity</bdi>" not in full


def test_the_headline_gives_ranges_while_labels_are_few(project, entities):
    project.answer_from(project.oracle(entities), 3)
    headline = project.score().headline
    assert headline.count("% to ") == 2 and "about" not in headline


def test_the_labels_of_an_old_score_are_freed_without_the_garbage_collector(project):
    project.judge(project.next_task("kim"), "match")
    gc.disable()
    try:
        old = weakref.ref(project.score().assessment.truth.project)
        project.judge(project.next_task("kim"), "match")
        project.score()
        assert old() is None
    finally:
        gc.enable()


def test_the_page_compares_the_best_six_and_lists_every_matcher(project, people_pairs, sign_in):
    for number in range(7):
        project.add_matcher(people_pairs, name=f"cut {number}", threshold=0.6 + number / 20)
    client = sign_in(project, "ann")
    page = client.get("/projects/people/report/compare").text
    assert all(matcher.name in page for matcher in project.matchers)
    assert page.count('<div class="kind">') == 15
    assert client.get("/projects/people/report/download?all=1").text.count('<div class="kind">') == 28
