import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

from benchmarks.candidates import true_pairs
from reviewapp.demo.people import invent_people
from reviewapp.domain import LinkType
from reviewapp.similarity.agreement import agreement
from reviewapp.similarity.candidates import find_candidates
from reviewapp.similarity.columns import Column
from reviewapp.similarity.features import pair_features
from reviewapp.stats.pairs import encode


def features(records, left, right):
    codes = encode(np.array(left, int), np.array(right, int))
    return pair_features(records, np.zeros(records.num_rows, int), codes)


def agree(values, left, right, name="field"):
    return agreement(Column.of(name, pa.array(values)), np.array(left), np.array(right))


def test_overall_similarity_runs_from_nothing_shared_to_identical():
    names = ["北京大学图书馆", "北京大学图书馆", "北京大学", "محمد علي", None]
    same, part, unrelated, empty = features(pa.table({"name": names}), [0] * 4, [1, 2, 3, 4])[:, 0]
    assert same == pytest.approx(1, abs=0.01)
    assert same > part > unrelated == empty == 0


def test_agreement_on_a_rare_value_counts_for_more():
    found = agree(["Smith"] * 8 + ["Quaresma"] * 2 + [None], [0, 8, 0, 0], [1, 9, 8, 10])
    assert found.rare[1] > found.rare[0] > found.rare[2] == 0
    assert found.both.tolist() == [True, True, True, False]


def test_named_differences_count_as_near_agreement():
    found = agree(["Peggy", "Margaret", "Bernard", "1990-03-25", "25 March 1990"], [0, 2, 3], [1, 1, 4])
    assert found.named.tolist() == [True, False, True]
    assert found.similarity[2] == 1 > found.similarity[0] > 0.5 > found.similarity[1]


def test_prices_are_compared_as_numbers():
    near, far, unknown = agree(["$1,000.00", "999", "100", "0"], [0, 0, 0], [1, 2, 3]).amounts
    assert near > unknown == 0 > far


def test_lists_agree_by_their_best_items():
    found = agree([["a@x.test", "kim@y.test"], ["KIM@y.test"], []], [0, 0], [1, 2])
    assert found.similarity.tolist() == [1, 0]


@pytest.mark.parametrize(
    "records",
    [
        pa.table({"id": ["1", "2"]}).select([]),
        pa.table({"empty": pa.nulls(2, pa.string()), "lists": pa.array([[], None], pa.list_(pa.string()))}),
        pa.table(
            {"same": ["x", "x"], "signs": ["-3", "0"], "marks": ["?", "\x00"], "huge": ["9" * 400, "1"]}
        ),
        pa.table({"long": ["word " * 100_000, "other 1 " * 50_000]}),
        pa.table({f"field {number}": [f"a{number} " * 20, None] for number in range(60)}),
    ],
)
def test_odd_tables_give_finite_features_of_one_width(records):
    none, one = features(records, [], []), features(records, [0], [1])
    assert none.shape == (0, one.shape[1])
    assert one.shape[1] <= 48
    assert one.dtype == np.float16
    assert np.isfinite(one).all()


def test_a_few_hundred_labels_learn_far_more_than_from_similarity_alone():
    people = invent_people(2000, seed=5)
    records = pa.Table.from_pandas(people.drop(columns=["id", "entity"]), preserve_index=False)
    source = np.zeros(len(people), int)
    pool = np.random.default_rng(0).permutation(find_candidates(records, source, LinkType.DEDUPE, budget=2))
    matches = np.isin(pool, true_pairs(pd.factorize(people["entity"])[0]))
    inputs = scale(pair_features(records, source, pool).astype(float))

    def loss(columns):
        model = LogisticRegression(alpha=2).fit(columns[:400], matches[:400])
        return log_loss(matches[400:], model.predict_proba(columns[400:]))

    assert loss(inputs) < 0.7 * loss(inputs[:, :1])
