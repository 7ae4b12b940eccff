import pandas as pd
import pytest

from reviewapp import score

pytestmark = pytest.mark.storage


def test_numbers_and_labels_stay_when_the_first_source_grows(workspace, tmp_path):
    sources = {
        name: pd.DataFrame({"id": list(ids), "name": list(ids.upper())})
        for name, ids in {"n": "ab", "s": "cd"}.items()
    }
    clusters = pd.DataFrame({"id": list("abcd"), "cluster_id": [1, 2, 1, 3]})
    project = workspace.create_project("p", records=sources, pairs=clusters, widen=False)
    project.judge(project.next_task("kim"), "match")
    project.update({"n": pd.DataFrame({"id": list("abe"), "name": list("ABE")})})

    found = [project.records.get(number) for number in range(5)]
    assert [each.source + each.id + each.fields["name"] for each in found] == [
        "naA",
        "nbB",
        "scC",
        "sdD",
        "neE",
    ]
    assert project.records.table()["name"].to_pylist() == list("ABCDE")
    assert project.records.find("n", "e").number == 4
    project.add_matcher(pairs := pd.DataFrame({"id_l": ["e"], "id_r": ["d"]}), name="later")
    project.judge(project.next_task("kim"), "match")
    assert [(row.id_l, row.id_r) for row in project.truth().itertuples()] == [("a", "c"), ("e", "d")]
    project.export(tmp_path / "p.truth")
    assert score(pairs, truth=tmp_path / "p.truth").counts == project.score("later").counts
    assert project.score().counts["fn"] == 1
    project.erase_record("n", "e")
    assert project.records.table()["name"].to_pylist() == [*"ABCD", None]
