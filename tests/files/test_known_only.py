import pandas as pd
import pytest
from click.testing import CliRunner

from reviewapp import InputError, score
from reviewapp.cli import main


def test_last_months_frozen_truth_gates_this_months_output(project, people, people_pairs, tmp_path):
    project.answer_from(project.oracle(people[["id", "entity"]]), 100)
    project.export(frozen := tmp_path / "p.truth")
    new = pd.DataFrame({"id_l": ["new", "newer"], "id_r": ["r1", "new"], "score": 0.9})
    pd.concat([new, people_pairs]).to_csv(output := tmp_path / "output.csv", index=False)
    line = ["score", str(output), "--truth", str(frozen), "--require", "precision>=0.1"]
    refused, passed = (CliRunner().invoke(main, line + more) for more in ([], ["--known-only"]))
    assert refused.exit_code == 2 and "--known-only" in refused.output
    assert passed.exit_code == 0 and f"left out 2 of {len(people_pairs) + 2:,} rows" in passed.output
    assert score(output, truth=frozen, known_only=True).f1 == project.score().f1


@pytest.mark.parametrize(
    "labels",
    [
        {"id_l": list("xac"), "id_r": list("abd"), "label": [0, 1, 0]},
        {"id_l": list("xac"), "id_r": list("abd"), "label": [0, 1, 0], "reviewer": ["kim", "lee", "kim"]},
        {"id": list("xabcd"), "cluster_id": [1, 2, 2, 3, 4]},
    ],
)
def test_labels_of_known_records_are_imported(tiny, labels):
    project = tiny("ab cd")
    assert "left out 1 of" in " ".join(project.import_labels(pd.DataFrame(labels), known_only=True))
    assert project.truth()[["id_l", "label"]].to_numpy().tolist() == [["a", 1], ["c", 0]]


def test_a_file_with_no_known_row_is_still_refused(tiny):
    with pytest.raises(InputError, match="unknown"):
        tiny("ab").import_labels(pd.DataFrame({"id_l": ["x"], "id_r": ["a"]}), known_only=True)


def test_an_updated_projects_records_and_numbers_are_followed(project, people, tmp_path):
    project.update({"people": (later := people[:9:-1])})
    truth = later[["id", "entity"]]
    said = project.preview(truth, "truth").stored
    project.import_labels(truth)
    assert f"{(project.truth().label == 0).sum():,} non-matches" in said[0]
    project.export(frozen := tmp_path / "p.truth")
    assert (
        score(truth, truth=frozen, records=later).breakdown("city")[0].tp
        == project.score(truth).breakdown("city")[0].tp
    )
