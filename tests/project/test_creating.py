import pandas as pd
import pytest

from reviewapp import InputError, Workspace
from tests.review.test_queue import answer, labels
from tests.review.test_teams import label_frame

pytestmark = pytest.mark.storage


def frame(ids):
    return pd.DataFrame({"id": list(ids), "name": [f"Name {each}" for each in ids]})


def pairs(*listed):
    return pd.DataFrame(listed, columns=["id_l", "id_r"])


def test_ids_stay_text_and_colliding_ids_are_different_pairs(workspace):
    ids = ["9007199254740992", "9007199254740993", "1", "007"]
    listed = [("1", "007"), ("007", "1"), ("1", "1"), (ids[0], ids[1])]
    project = workspace.create_project(
        "p", records={"x": frame(ids), "y": frame(ids)}, pairs=pairs(*listed), widen=False
    )
    while project.next_task("kim"):
        answer(project, "kim", "match")
    truth = project.truth()
    assert list(truth)[:6] == ["source_l", "id_l", "source_r", "id_r", "label", "weight"]
    assert set(zip(truth["id_l"], truth["id_r"], strict=True)) == set(listed)
    assert project.link_type == "link"


def test_pairs_within_a_source_change_the_default_link_type(workspace):
    listed = pd.DataFrame(
        [["x", "a", "x", "b"], ["x", "a", "y", "c"]], columns=["source_l", "id_l", "source_r", "id_r"]
    )
    given = {"records": {"x": frame("ab"), "y": frame("cd")}, "pairs": listed, "widen": False}
    assert workspace.create_project("both", **given).link_type == "link-and-dedupe"
    across = workspace.create_project("across", link_type="link", **given)
    assert across.pool().to_numpy().tolist() == [["x", "a", "y", "c"]]
    assert any("Left out 1 pair" in note for note in across.notes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pairs": pairs(("a", "zz"))}, "zz"),
        ({"hide": ["nmae"]}, "no column 'nmae'"),
        ({"hide": ["name"]}, "no column for reviewers"),
        ({"records": frame("aab")}, "'a'"),
        ({"records": None}, "--records"),
        ({"link_type": "link"}, "two sources"),
        ({"pairs": pairs(("a", "b")).assign(score=7)}, "--threshold"),
        ({"name": "a/b"}, "slash"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_named_and_makes_no_workspace(tmp_path, change, message):
    given = {"name": "p", "records": frame("ab"), "pairs": pairs(("a", "b"))} | change
    with pytest.raises(InputError, match=message):
        Workspace(tmp_path / "new").create_project(**given)
    assert not (tmp_path / "new").exists()


def test_a_name_is_never_reused(tiny):
    tiny("ab")
    with pytest.raises(InputError, match="already a project"):
        tiny("cd")


def test_hidden_columns_and_ids_reach_neither_reviewers_nor_the_queue(workspace, people, people_pairs):
    def first_tasks(name, records, **options):
        project = workspace.create_project(name, records=records, seed=1, **options)
        return [
            (task.left.fields, task.right.fields)
            for task in (answer(project, "kim", "match") for _ in range(30))
        ]

    telling_ids = people.assign(id=people["entity"].astype(str) + "-" + people["id"])
    assert first_tasks("hidden", telling_ids, hide=["Entity"]) == first_tasks(
        "absent", people.drop(columns="entity")
    )


def test_a_project_with_no_candidates_works(workspace):
    project = workspace.create_project("p", records=frame("a"))
    assert project.next_task("kim") is None
    assert project.truth().empty
    assert project.status().counts.pairs == 0


def test_a_second_matcher_joins_the_pool_once_and_labels_are_kept(tiny):
    project = tiny("ab cd")
    answer(project, "kim", "match")
    before = labels(project)
    for _ in range(2):
        project.add_matcher(pairs(("a", "b"), ("e", "f")))
    assert [matcher.name for matcher in project.matchers] == ["matcher", "matcher-2"]
    assert (len(project.pool()), labels(project)) == (3, before)
    with pytest.raises(InputError, match="--as"):
        project.add_matcher(pairs(("g", "h")), name="matcher")
    for _ in range(2):
        answer(project, "kim", "match")
    assert set(labels(project)) == {"ab", "cd", "ef"}


def test_an_imported_label_can_be_changed_and_stays_in_the_history(tiny):
    project = tiny("ab cd")
    project.import_labels(label_frame(ab=1))
    project.adjudication.rule("kim", 0, 1, "non-match")
    assert "Imported 0 judgements" in project.import_labels(label_frame(ab=1))[-1]
    assert labels(project) == {"ab": 0}
    assert [each.answer for each in project.adjudication.case(0, 1).judgements] == ["match", "non-match"]
    assert project.next_task("kim").left.id == "c"


def test_a_later_history_withdraws_what_was_undone_since(tiny, tmp_path):
    first, second = tiny("ab cd"), tiny("ab cd", name="second")
    for _ in range(2):
        answer(first, "kim", "match")
    first.export(earlier := tmp_path / "earlier.csv", format="history")
    first.undo("kim")
    first.export(later := tmp_path / "later.csv", format="history")
    second.import_labels(earlier)
    assert "Withdrew 1" in second.import_labels(later)[-1]
    second.import_labels(earlier)
    assert labels(second) == labels(first)
    assert len(labels(second)) == 1


def test_a_projects_own_history_withdraws_none_of_its_work(tiny, tmp_path):
    project = tiny("ab")
    answer(project, "kim", "match")
    project.quality.set_aside("kim")
    project.export(history := tmp_path / "history.csv", format="history")
    project.quality.restore("kim")
    project.import_labels(history)
    assert labels(project) == {"ab": 1}


def test_an_import_is_whole_or_not_at_all(tiny):
    project = tiny("ab")
    with pytest.raises(InputError, match="'z'"):
        project.import_labels(label_frame(ab=1, az=1))
    with pytest.raises(InputError, match="add it as a matcher"):
        project.import_labels(pairs(("a", "b")).assign(score=0.4))
    assert labels(project) == {}


def test_imported_clusters_label_only_pairs_of_the_records_they_list(tiny):
    project = tiny("ac ah")
    project.import_labels(pd.DataFrame({"cluster_id": [1, 1, 2], "id": list("abc")}))
    assert labels(project) == {"ab": 1, "ac": 0}


def test_a_simulation_and_a_score_change_nothing(project, people, people_pairs):
    truth = people[["id", "entity"]].rename(columns={"entity": "cluster_id"})
    before = project.status().to_dict()
    simulated = project.simulate(truth, 120)
    project.score(people_pairs.head(50))
    assert (
        simulated.simulated and 0.85 * 120 <= simulated.counts.labels < 120
    )  # The other answers are rechecks.
    assert simulated.matchers[0].score.basis == "estimated"
    assert project.status().to_dict() == before


def test_a_rehearsal_serves_what_a_reviewer_would_be_served(project, people):
    oracle = project.oracle(people[["id", "entity"]].rename(columns={"entity": "cluster_id"}))
    with project.rehearsal() as copy:
        rehearsed = project.pool().iloc[copy.answer_from(oracle, 60)]
    entity = dict(zip(people["id"], people["entity"], strict=True))
    for row in rehearsed.itertuples():
        task = answer(project, "kim", "match" if entity[row.id_l] == entity[row.id_r] else "non-match")
        assert (task.left.id, task.right.id) == (row.id_l, row.id_r)
