"""A pipeline's own engine: real Splink on Spark, and the manual's queries."""

import re
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest

MANUAL = Path(__file__).parents[2] / "docs" / "large-linkages.md"
FIELDS = ["first_name", "last_name", "date_of_birth", "postcode"]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    sql = pytest.importorskip("pyspark.sql")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java.")
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.default.parallelism": "2",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        with sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session


def predict(database, records, blocking):
    import splink
    from splink.comparison_library import ExactMatch

    settings = splink.SettingsCreator(
        link_type="dedupe_only",
        probability_two_random_records_match=0.01,
        blocking_rules_to_generate_predictions=[splink.block_on(field) for field in blocking],
        comparisons=[
            ExactMatch(field).configure(m_probabilities=[0.7, 0.3], u_probabilities=[0.02, 0.98])
            for field in FIELDS
        ],
    )
    return splink.Linker(database.register(records), settings).inference.predict()


@pytest.mark.parametrize("engine", ["spark", "duckdb"])
def test_splink_s_result_gives_the_same_figures_as_its_files(request, workspace, people, tmp_path, engine):
    splink = pytest.importorskip("splink")
    files = [tmp_path / f"{name}.parquet" for name in ("people", "first", "second")]
    people[FIELDS].astype("str").assign(unique_id=range(len(people))).to_parquet(files[0], index=False)
    if engine == "spark":
        session = request.getfixturevalue("spark")
        records = session.read.parquet(str(files[0]))
        database = splink.SparkAPI(
            spark_session=session, break_lineage_method="persist", register_udfs_automatically=False
        )
    else:
        records = (connection := duckdb.connect()).read_parquet(str(files[0]))
        database = splink.DuckDBAPI(connection)
    results = [predict(database, records, fields) for fields in (FIELDS[1:3], [FIELDS[0], FIELDS[3]])]
    for result, path in zip(results, files[1:], strict=True):
        result.to_parquet(str(path))

    found, entity = [], list(people["entity"])
    for name, (given, first, second) in {"frames": (records, *results), "files": files}.items():
        project = workspace.create_project(
            name, records={"people": given}, pairs=first, sample_records=0.3, seed=1
        )
        for _ in range(30):
            task = project.next_task("kim")
            is_match = entity[int(task.left.id)] == entity[int(task.right.id)]
            project.judge(task, "match" if is_match else "non-match")
        scores = [project.score().to_dict(), project.score(second).to_dict()]
        found.append([{key: each[key] for key in ("precision", "recall", "counts")} for each in scores])
        assert project.record_sample.totals == [len(people)]
    assert found[0] == found[1]
    assert found[0][0] != found[0][1]
    assert all(each["precision"]["value"] > 0.5 for each in found[0])


@pytest.mark.parametrize("engine", ["spark", "duckdb"])
def test_the_manual_s_queries_apply_the_decisions(request, tiny, tmp_path, engine):
    project = tiny("ab bc ac de fg")
    project.import_labels(pd.DataFrame({"id_l": [*"adg"], "id_r": [*"ceh"], "label": [0, 0, 1]}))
    project.export(tmp_path / "decisions.parquet", format="decisions")
    pd.DataFrame({"id_l": [*"abcdf"], "id_r": [*"bcaeg"]}).to_parquet(tmp_path / "links.parquet")
    entities = pd.DataFrame({"id": [*"abcdefgh"], "entity_id": [1, 1, 1, 2, 3, 4, 4, 4]})
    entities.to_parquet(tmp_path / "entities.parquet")
    session = request.getfixturevalue("spark") if engine == "spark" else duckdb.connect()
    for path in tmp_path.glob("*.parquet"):
        if engine == "spark":
            session.read.parquet(str(path)).createOrReplaceTempView(path.stem)
        else:
            session.read_parquet(str(path)).create_view(path.stem)
    results = map(session.sql, re.findall(r"```sql\n(.*?)```", MANUAL.read_text(), re.S))
    links, joined = (each.collect() if engine == "spark" else each.fetchall() for each in results)
    assert sorted(map("".join, links)) == ["ab", "bc", "fg", "gh"]
    assert list(map(tuple, joined)) == [(1,)]
