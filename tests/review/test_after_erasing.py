"""Labels and estimates are of the records that remain."""

import numpy as np
import pandas as pd
import pytest

from reviewapp import InputError, score


def answer(project, count, entity):
    for _ in range(count):
        task = project.next_task("kim", records=True)
        if task.kind == "pair":
            project.judge(task, "match" if entity[task.left.id] == entity[task.right.id] else "non-match")
        else:
            same = [each for each in task.candidates if entity[each.id] == entity[task.record.id]]
            project.judge_record(task, [(each.source, each.id) for each in same])


def test_the_estimates_are_of_the_rest_whether_or_not_a_file_still_names_the_erased(
    project, people, people_pairs, tmp_path
):
    entity, gone = dict(zip(people["id"], people["entity"], strict=True)), set(people["id"][::4])

    def without(pairs):
        return pairs[~pairs["id_l"].isin(gone) & ~pairs["id_r"].isin(gone)].reset_index(drop=True)

    answer(project, 120, entity)
    before = project.truth()
    project.erase([("people", id) for id in gone])
    columns = ["id_l", "id_r", "label"]
    assert project.truth()[columns].equals(without(before)[columns])

    answer(project, 30, entity)
    assert not gone & {*project.truth()["id_l"], *project.truth()["id_r"]}
    stored = project.score()
    project.export(tmp_path / "frozen.truth")
    for same in (
        project.score(people_pairs),
        project.score(without(people_pairs)),
        score(without(people_pairs), truth=tmp_path / "frozen.truth"),
    ):
        assert (same.counts, same.f1.value) == (stored.counts, pytest.approx(stored.f1.value))
    true = score(
        without(people_pairs),
        truth=people[~people["id"].isin(gone)][["id", "entity"]],
        cluster_column="entity",
    )
    for key in ("precision", "recall", "f1"):
        assert stored.measure(key).low <= true.measure(key).value <= stored.measure(key).high
    assert "already stored" in project.add_matcher(people_pairs)[0]


def test_row_numbers_still_mean_the_same_records(tiny):
    project, rows = tiny("ab"), pd.DataFrame({"id_l": [0, 2, 6], "id_r": [1, 3, 7]})
    records = pd.DataFrame({"id": list("abcdefgh"), "name": [f"Name {letter}" for letter in "abcdefgh"]})
    project.erase([("records", "b"), ("records", "h")])
    assert "has all this already" in project.update(records)[-1]
    project.update(records.assign(note=list("12345678")))
    project.import_labels(rows, ids_are="rows-from-0")
    assert project.truth()[["id_l", "id_r"]].to_numpy().tolist() == [["c", "d"]]
    assert project.score().hidden_fields["note"].to_pylist() == ["1", None, *"34567", None]


def test_an_id_that_was_never_known_is_still_an_error(tiny):
    project = tiny("ab cd")
    project.erase_record("records", "a")
    with pytest.raises(InputError, match=r"1 id unknown to the records of records: 'z'\."):
        project.score(pd.DataFrame({"id_l": ["a", "c"], "id_r": ["b", "z"]}))


def test_a_training_export_has_no_blank_record(workspace, tmp_path):
    """0.1.0 erased a record's values, and left it in place."""
    records = pd.DataFrame({"id": list("abcd"), "name": [np.nan, "Ada", "Ben", "Benn"]})
    labels = pd.DataFrame({"id_l": ["a", "c"], "id_r": ["b", "d"], "label": [1, 1]})
    project = workspace.create_project("p", records=records, pairs=labels, widen=False)
    notes = project.export(tmp_path / "out.csv", format="magellan")
    assert pd.read_csv(tmp_path / "out.csv")["ltable_id"].tolist() == ["c"]
    assert "It leaves out 1 pair in which a record has no values." in notes


def test_a_project_with_every_record_erased_still_opens(tiny, sign_in):
    project = tiny("ab")
    project.judge(project.next_task("kim"), "match")
    project.erase([("records", id) for id in "abcdefgh"])
    kim = sign_in(project, "kim")
    for page in ("", "/review", "/records", "/history", "/report", "/export", "/settings", "/adjudication"):
        assert kim.get(f"/projects/tiny{page}").status_code == 200
