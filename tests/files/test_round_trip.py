"""Export then import changes nothing, and order changes no score."""

import random
from itertools import combinations, count
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reviewapp import score
from reviewapp.formats.links import read_links
from reviewapp.tables.writing import write_table

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)

AWKWARD = [
    "007",
    "7",
    "1.0",
    "9007199254740993",
    "=1+1",
    "'=x",
    "-5",
    " a",
    "a ",
    "NA",
    'a"b',
    "a,b",
    "a;b",
    "a\nb",
    "Zoë",
]
texts = st.sampled_from(AWKWARD) | st.text(
    st.sampled_from("'=+-@\t\r\n \",;|#_x0é李"), min_size=1, max_size=5
)
PAIR_FORMATS = ["csv", "xlsx", "parquet", "jsonl", "splink", "dedupe", "zingg", "magellan", "bpid", "history"]
TRUTH_SET = ["source_l", "id_l", "source_r", "id_r", "label", "weight"]
numbers = count()


def labels_of(project):
    return project.truth().iloc[:, :5].sort_values(["id_l", "id_r", "source_l", "source_r"]).values.tolist()


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".tsv", ".xlsx", ".parquet", ".jsonl"])
@settings(seeded, max_examples=40)
@given(rows=st.lists(st.tuples(texts, texts, texts, texts), min_size=1, max_size=4))
def test_any_keys_come_back_from_any_kind_of_file(suffix, rows):
    columns = list(map(list, zip(*rows, strict=True)))
    with TemporaryDirectory() as folder:
        write_table(
            pa.table([*columns, *[[1] * len(rows)] * 2], TRUTH_SET), path := f"{folder}/pairs{suffix}"
        )
        pairs = read_links(path, {})
    assert [c.to_pylist() for keys in (pairs.left, pairs.right) for c in (keys.sources, keys.ids)] == columns


@settings(seeded, max_examples=4)
@given(ids=st.lists(texts, min_size=4, max_size=4, unique=True), seed=st.integers(0, 99))
@pytest.mark.parametrize("link_type", ["dedupe", "link", "link-and-dedupe"])
def test_labels_survive_export_and_import(workspace, tmp_path, link_type, ids, seed):
    chance = random.Random(seed)
    names = ["a"] if link_type == "dedupe" else ["a", "b"]  # Both sources have the same ids.
    records = {name: pd.DataFrame({"id": ids, "name": [f"={name} {n}" for n in range(4)]}) for name in names}
    pairs = combinations([(name, each) for name in names for each in ids], 2)
    pairs = [(*one, *other) for one, other in pairs if link_type != "link" or one[0] != other[0]]
    given = pd.DataFrame(chance.sample(pairs, 5), columns=["source_l", "id_l", "source_r", "id_r"])

    def create(pairs):
        return workspace.create_project(
            f"p{next(numbers)}", records=records, pairs=pairs, link_type=link_type, widen=False
        )

    project = create(given.assign(label=[1, 0, *chance.choices([0, 1], k=3)]))
    for format in PAIR_FORMATS:
        project.export(path := tmp_path / "export", format=format)
        assert labels_of(create(path)) == labels_of(project), format


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_a_history_imports_unchanged_and_only_once(tiny, tmp_path, suffix):
    first, second = tiny("ab cd ef", reviews_per_pair=2), tiny("ab cd ef", name="second")
    first.judge(first.next_task("kim"), "match")
    first.judge(first.undo("kim"), "non-match", "=typo,\nsee file")
    first.judge(first.next_task("kim"), "unsure")
    first.judge(first.next_task("lee"), "match")
    first.judge(first.next_task("lee"), "match")
    first.export(history := tmp_path / f"history{suffix}", format="history")
    second.import_labels(history)
    assert "Imported 0" in second.import_labels(history)[-1]
    for project in (first, second):
        project.export(tmp_path / f"{project.name}.parquet", format="history")
    before, after = (pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("tiny", "second"))
    assert len(before) == 5
    pd.testing.assert_frame_equal(before, after)
    assert labels_of(second) == labels_of(first)


pairs_of_ids = st.lists(st.sampled_from(list(combinations(AWKWARD[:6], 2))), min_size=1, unique=True)


@settings(seeded, max_examples=30)
@given(predicted=pairs_of_ids, true=pairs_of_ids, chance=st.randoms(use_true_random=False))
def test_neither_row_order_nor_order_in_a_pair_changes_a_score(predicted, true, chance):
    def counts(*files):
        output, truth = (pd.DataFrame(rows, columns=["id_l", "id_r"]) for rows in files)
        found = score(output, truth=truth, link_type="dedupe", ids_are="text").to_dict()["counts"]
        return found["tp"], found["fp"], found["fn"]

    def shuffled(rows):
        return [chance.sample(pair, 2) for pair in chance.sample(rows, len(rows))]

    expected = tuple(
        map(len, (set(predicted) & set(true), set(predicted) - set(true), set(true) - set(predicted)))
    )
    assert counts(predicted, true) == counts(shuffled(predicted), shuffled(true)) == expected
