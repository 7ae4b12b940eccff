"""Projects that hold only a sample of their linkage's records."""

import hashlib
from functools import partial
from itertools import combinations

import duckdb
import pandas as pd
import polars as pl
import pytest

from reviewapp import score
from reviewapp.errors import InputError
from reviewapp.evaluation.frozen import read_frozen
from reviewapp.importing import matchers, sampling, widening
from reviewapp.store.records import record, register, sampled
from reviewapp.tables import pieces, progress, scanning

FRACTION, SEED = 0.2, 7


def is_picked(id, source=""):
    return int(hashlib.md5(f"{SEED}:{source}:{id}".encode()).hexdigest(), 16) / 2**128 < FRACTION


def unordered(frame):
    return {frozenset(map(str, pair)) for pair in zip(frame["id_l"], frame["id_r"], strict=True)}


def touching(pairs):
    return {pair for pair in pairs if any(map(is_picked, pair))}


@pytest.fixture
def create(workspace, people, people_pairs):
    def make(name="part", **choices):
        usual = {"records": people, "pairs": people_pairs, "hide": ["entity"], "widen": False}
        return workspace.create_project(name, **usual | {"seed": SEED, "sample_records": FRACTION} | choices)

    return make


@pytest.mark.parametrize("widen", [False, True])
def test_the_pool_is_the_pairs_with_a_sampled_record(create, people, widen):
    part, whole = create(widen=widen), create("whole", widen=widen, sample_records=1)
    pool = unordered(part.pool())
    assert pool == touching(unordered(whole.pool()))
    with part._store.read() as tx:
        ids = register(tx).ids.to_pylist()
        assert sampled(tx).tolist() == list(map(is_picked, ids))
    assert set(ids) == set(filter(is_picked, people["id"].astype(str))).union(*pool)


def test_a_frozen_truth_set_keeps_the_sample(create, tmp_path):
    create().export(tmp_path / "part.truth", format="frozen")
    records = read_frozen(tmp_path / "part.truth").register
    assert (records.sample.fraction, records.sample.totals) == (FRACTION, [300])
    assert records.sampled.tolist() == list(map(is_picked, records.ids.to_pylist()))


def ids_of(project):
    with project._store.read() as tx:
        return set(register(tx).ids.to_pylist()) - {""}


def figures(score):
    return {name: score.to_dict()[name] for name in ("precision", "recall", "f1", "counts")}


def answer(project, people, count=40):
    entity = dict(zip(people["id"].astype(str), people["entity"], strict=True))
    for _ in range(count):
        if task := project.next_task("kim"):
            project.judge(task, "match" if entity[task.left.id] == entity[task.right.id] else "non-match")
    return project


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """So that 300 records are read as 300 million are."""
    for name, size in (("HEAD_ROWS", 20), ("PIECE_ROWS", 70), ("SMALL_BYTES", 0)):
        monkeypatch.setattr(scanning, name, size)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 2000)


def saved(suffix, write, parts=0):
    def save(frame, path):
        if not parts:
            write(frame, path.with_suffix(suffix), index=False)
            return path.with_suffix(suffix)
        path.mkdir()
        for part in range(parts):
            write(frame[part::parts], path / f"part-{part}{suffix}", index=False)
        return path

    return save


FORMS = {
    "parquet": saved(".parquet", pd.DataFrame.to_parquet),
    "parquet parts": saved(".parquet", pd.DataFrame.to_parquet, 3),
    "csv": saved(".csv", pd.DataFrame.to_csv),
    "gzipped parts": saved(".csv.gz", pd.DataFrame.to_csv, 2),
    "json lines": saved(".jsonl", partial(pd.DataFrame.to_json, orient="records", lines=True)),
    "duckdb": lambda frame, _: duckdb.connect().from_df(frame),
    "polars": lambda frame, _: pl.from_pandas(frame),
    "lazy polars": lambda frame, _: pl.from_pandas(frame).lazy(),
}


@pytest.fixture(scope="module")
def strangers(people, people_pairs):
    """Another matcher's output, with partners that the first did not bring."""
    ids = list(people["id"])
    more = pd.DataFrame({"id_l": ids, "id_r": ids[101:] + ids[:101], "score": 0.99})
    return pd.concat([people_pairs[more.columns], more]).drop_duplicates(["id_l", "id_r"])


def assert_has_the_values(project, people):
    names = dict(zip(people["id"], people["last_name"].fillna(""), strict=True))
    with project._store.read() as tx:
        held = [record(tx, number) for number in range(len(register(tx)))]
    assert all((each.fields["last_name"] or "") == names[each.id] for each in held)


def new_partners(project, output):
    return set().union(*touching(unordered(output))) - ids_of(project)


@pytest.mark.parametrize("numbers", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_engine_picks_the_same_records(create, people, people_pairs, tmp_path, form, numbers):
    if numbers:
        number = dict(zip(people["id"], range(len(people)), strict=True))
        people = people.assign(id=people["id"].map(number))
        people_pairs = people_pairs.assign(**{end: people_pairs[end].map(number) for end in ("id_l", "id_r")})
    records, pairs = FORMS[form](people, tmp_path / "people"), FORMS[form](people_pairs, tmp_path / "pairs")
    part = create(records=records, pairs=pairs)
    assert unordered(part.pool()) == touching(unordered(people_pairs))
    assert ids_of(part) == set(filter(is_picked, people["id"].astype(str))).union(*unordered(part.pool()))
    assert part.record_sample.totals == [300]
    assert " as records of " in part.notes[0]  # How many rows an engine gave is not how many are kept.
    assert figures(answer(part, people, 10).score(pairs)) == figures(part.score())


@pytest.mark.parametrize("form", ["duckdb", "polars", "lazy polars"])
def test_other_frames_serve_wherever_a_pandas_frame_does(create, people, people_pairs, form):
    records, pairs = FORMS[form](people, None), FORMS[form](people_pairs, None)
    whole = create(records=records, pairs=pairs, sample_records=None)
    assert whole.record_sample is None
    assert unordered(whole.pool()) == unordered(people_pairs)
    truth = people[["id", "entity"]].rename(columns={"entity": "cluster_id"})
    assert figures(score(pairs, truth=FORMS[form](truth, None))) == figures(score(people_pairs, truth=truth))


@pytest.mark.parametrize("form", ["parquet", "csv", "duckdb", "polars"])
def test_sources_with_the_same_ids_are_sampled_apart(create, people, tmp_path, form):
    ids = [f"k{row}" for row in range(150)]
    records = {
        name: FORMS[form](people[at::2].assign(id=ids), tmp_path / name) for at, name in enumerate("ab")
    }
    frames = [pd.DataFrame({"id_l": ids, "id_r": ids[n:] + ids[:n], "score": 0.9}) for n in (3, 9)]
    first, second = (FORMS[form](frame, tmp_path / f"pairs{at}") for at, frame in enumerate(frames))
    wanted = [
        {(a, b) for a, b in zip(f["id_l"], f["id_r"], strict=True) if is_picked(a, "a") or is_picked(b, "b")}
        for f in frames
    ]
    part = create(records=records, pairs=first)
    assert part.score(second).assessment.confusion.predicted.count == len(wanted[1])
    part.add_matcher(second, records=records)
    assert set(zip(part.pool()["id_l"], part.pool()["id_r"], strict=True)) == wanted[0] | wanted[1]
    assert " ".join(part.update(records, pairs=first)).count(": 0 new, 0 changed, 0 gone") == 2


def test_ids_that_a_large_file_spells_as_decimals_have_a_remedy(create, people, tmp_path):
    pairs = pd.DataFrame({"id_l": range(150), "id_r": range(150, 300), "score": 0.9})
    given = {"records": people.assign(id=range(300)), "pairs": FORMS["csv"](pairs * 1.0, tmp_path / "pairs")}
    with pytest.raises(InputError, match=r"(?s)no sampled record.*--ids-are .*=numbers"):
        create(**given)
    assert unordered(create(**given, ids_are="numbers").pool()) == touching(unordered(pairs))


def test_a_large_linkage_is_sampled_unasked_and_says_so(create, monkeypatch):
    for name, size in (("MOST_RECORDS", 299), ("SAMPLED_RECORDS", 60), ("SAMPLED_PAIRS", 200)):
        monkeypatch.setattr(sampling, name, size)
    part = create(sample_records=None)
    assert part.record_sample.fraction == 0.2
    assert any("too large" in note and "fraction 0.2" in note for note in part.notes)
    assert create("whole", sample_records=1).record_sample is None


def test_pairs_to_unheld_partners_are_predicted_and_unjudged(create, people, strangers, tmp_path):
    part = answer(create(), people)
    held = ids_of(part)
    assert new_partners(part, strangers)
    scored = part.score(strangers, threshold=0)
    assert scored.assessment.confusion.predicted.count == len(touching(unordered(strangers)))
    assert scored.precision.low >= 0
    assert scored.precision.high > part.score(threshold=0).precision.high
    assert ids_of(part) == held
    assert figures(part.compare(["matcher", strangers], threshold=0).scores[1]) == figures(scored)
    part.export(tmp_path / "part.truth")
    assert figures(score(strangers, truth=tmp_path / "part.truth", threshold=0)) == figures(scored)
    assert "Precision" in scored.report(values=True, by=["last_name"])


def test_a_matcher_s_new_partners_are_reviewed_once_their_records_are_given(create, people, strangers):
    part = create()
    before, pool = figures(answer(part, people).score(strangers)), unordered(part.pool())
    assert "--records" in part.add_matcher(strangers, name="other")[-1]
    assert figures(part.score("other"))["counts"] == before["counts"]
    assert unordered(part.pool()) < touching(unordered(strangers))
    part.add_matcher(strangers, name="other", records=people)
    assert pool < unordered(part.pool()) == touching(unordered(strangers))
    assert_has_the_values(part, people)


@pytest.mark.parametrize("form", ["parquet", "csv", "duckdb", "polars"])
def test_clusters_are_followed_whole(create, people, tmp_path, form):
    clusters = people[["id"]].assign(cluster_id=[row % 90 for row in range(300)])
    groups = [set(ids.astype(str)) for _, ids in clusters.groupby("cluster_id")["id"]]
    wanted = touching({frozenset(pair) for ids in groups for pair in combinations(ids, 2)})
    given = FORMS[form](clusters, tmp_path / "clusters")
    assert unordered(create("clustered", pairs=given).pool()) == wanted
    part = create()
    assert part.compare(["matcher", given]).scores[1].assessment.confusion.predicted.count == len(wanted)
    part.add_matcher(given, records=people)
    assert wanted <= unordered(part.pool())


def test_only_the_labels_of_sampled_records_are_imported(create, people, strangers):
    part = create()
    part.import_labels(strangers[["id_l", "id_r"]].assign(label=0))
    assert unordered(part.truth()) == touching(unordered(strangers))
    assert "records: 0 new, 0 changed" in " ".join(part.update(people))  # New partners get their values.
    assert unordered(part.truth()) == touching(unordered(strangers))
    assert_has_the_values(part, people)


@pytest.mark.parametrize("widen", [False, True])
def test_an_update_goes_through_the_same_hash(create, people, people_pairs, widen):
    old = people[:200]
    among = people_pairs[people_pairs["id_l"].isin(old["id"]) & people_pairs["id_r"].isin(old["id"])]
    part = answer(create(records=old, pairs=among, widen=widen), people)
    labelled = unordered(part.truth())
    part.update(people, pairs=people_pairs)
    assert set(filter(is_picked, ids_of(part))) == set(filter(is_picked, people["id"].astype(str)))
    assert touching(unordered(people_pairs)) <= unordered(part.pool()) == touching(unordered(part.pool()))
    assert unordered(part.truth()) == labelled
    assert part.record_sample.totals == [300]
    assert "Nothing was changed" in part.update(people, pairs=people_pairs)[-1]


def test_times_in_parquet_are_unchanged_whichever_way_they_were_read(create, people, tmp_path):
    seen = pd.Series(pd.date_range("2020-06-01 12:30:00.5", periods=300, unit="ms"))
    people = people.assign(seen=seen, local=seen.dt.tz_localize("Europe/London"))
    records = FORMS["parquet"](people, tmp_path / "people")
    assert "Nothing was changed" in create(records=records, widen=True).update(records)[-1]


@pytest.mark.parametrize("fraction", [FRACTION, 1])
def test_times_do_not_change_with_the_zone_of_a_duckdb_session(create, people, fraction):
    people = people.assign(seen=pd.date_range("2020-06-01", periods=300, unit="us", tz="UTC"))
    (engine := duckdb.connect()).execute("SET TimeZone = 'Asia/Tokyo'")
    part = create(records=engine.from_df(people), widen=True, sample_records=fraction)
    assert "Nothing was changed" in part.update(people)[-1]


def test_partners_come_back_with_their_labels_after_a_wrong_file(create, people, people_pairs, strangers):
    part = create()
    part.import_labels(strangers[["id_l", "id_r"]].assign(label=0), records=people)
    labelled = unordered(part.truth())
    part.update(people[:150], pairs=people_pairs, known_only=True)
    assert unordered(part.truth()) < labelled
    part.update(people, pairs=people_pairs)
    assert unordered(part.truth()) == labelled


@pytest.mark.parametrize("of_the_sample", [False, True])
def test_an_erased_record_never_comes_back(create, people, strangers, of_the_sample):
    part = create(widen=True)
    linked = set().union(*touching(unordered(strangers))) & ids_of(part)
    erased = min(id for id in linked if is_picked(id) == of_the_sample)
    part.erase([(None, erased)])
    left = {pair for pair in touching(unordered(strangers)) if erased not in pair}
    assert part.score(strangers, threshold=0).assessment.confusion.predicted.count == len(left)
    for step in (
        lambda: part.add_matcher(strangers, records=people),
        lambda: part.import_labels(strangers[["id_l", "id_r"]].assign(label=0), records=people),
        lambda: part.update(people, pairs=strangers),
    ):
        step()
        assert erased not in ids_of(part)
        assert left <= unordered(part.pool())


def test_records_that_an_output_carries_are_too_few_to_search(create, people, people_pairs):
    pairs = people_pairs[["id_l", "id_r", "score"]]
    for end in ("_l", "_r"):
        pairs = pairs.merge(people[["id", "last_name", "city"]].add_suffix(end))
    part = create(records=None, pairs=duckdb.connect().from_df(pairs), hide=(), widen=True)
    assert unordered(part.pool()) == touching(unordered(pairs))
    assert not part.status().widened
    assert any("needs the linkage's records" in note for note in part.notes)


def test_widening_searches_every_chunk(create, people, monkeypatch):
    monkeypatch.setattr(widening, "CHUNK_RECORDS", 80)
    groups = [ids.astype(str) for _, ids in people.groupby("entity")["id"]]
    matches = touching({frozenset(pair) for ids in groups for pair in combinations(ids, 2)})
    found = unordered(create(pairs=None).pool())
    assert (
        matches & unordered(create("whole", pairs=None, sample_records=1).pool()) <= found == touching(found)
    )


@pytest.mark.parametrize("form", ["parquet", "csv", "duckdb", "polars"])
def test_the_band_order_has_every_pair_of_its_band(create, people, people_pairs, tmp_path, form):
    band, pairs = (0.5, 0.6), FORMS[form](people_pairs, tmp_path / "pairs")
    wanted = unordered(people_pairs[people_pairs["score"].between(*band)])
    assert wanted - touching(wanted)
    later = create("later", pairs=pairs)
    with pytest.raises(InputError, match=r"--band 0\.5 0\.6"):
        later.configure(order="band", band=band)
    later.update(people, pairs=pairs, band=band)
    later.configure(order="band", band=band)
    for part in (later, create(pairs=pairs, band=band)):
        assert part.settings.active_band == band
        part.configure(rechecks=False)
        assert unordered(answer(part, people, 1000).truth()) == wanted


@pytest.mark.parametrize("format", ["links", "entities", "clusters"])
def test_a_sample_cannot_speak_of_every_record(create, tmp_path, format):
    with pytest.raises(InputError, match=r"only a sample.*decisions"):
        create().export(tmp_path / "out.csv", format=format)
    assert not (tmp_path / "out.csv").exists()


def test_pages_say_what_a_sample_covers(create, sign_in):
    part = create()
    client = sign_in(part, "kim")
    page = " ".join(client.get("/projects/part/records").text.split())
    assert f"Search covers only the {len(ids_of(part))} records held here, of 300 records" in page
    assert client.get("/projects/part/export").text.count("Needs all the records") == 3


def test_long_steps_say_how_much_time_is_left(monkeypatch):
    said = []
    monkeypatch.setattr(progress.time, "monotonic", iter([0, 1, 10]).__next__)
    pace = progress.paced(said.append, "Reading")
    pace(0.02)
    pace(0.2)
    assert said == ["Reading", "Reading: 20%, about 40 s left"]


def test_a_cluster_too_big_to_list_is_counted_and_its_intervals_stay_possible(create, monkeypatch):
    monkeypatch.setattr(matchers, "CLUSTER_PAIRS_AT_LEAST", 1000)
    records = pd.DataFrame({"id": range(6000), "name": [f"n{row % 977} x{row}" for row in range(6000)]})
    clusters = records[["id"]].assign(cluster_id=[77 if row < 3000 else row // 2 for row in range(6000)])
    part = create(records=records, pairs=clusters, hide=(), sample_records=0.01)
    assert len(part.pool()) < 5000
    for _ in range(12):
        task = part.next_task("kim")
        part.judge(task, "match" if int(task.left.id) >= 3000 else "non-match")
    scored = part.score()
    assert scored.assessment.confusion.predicted.count > 40_000
    assert 0 <= scored.precision.low <= 1500 / (1500 + 3000 * 2999 / 2) <= scored.precision.high
