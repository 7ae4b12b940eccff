"""Projects that hold only a sample of their linkage's records."""

import hashlib

import pytest

from reviewapp.evaluation.frozen import read_frozen
from reviewapp.store.records import register, sampled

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
