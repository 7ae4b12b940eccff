import numpy as np
import pyarrow as pa
import pytest

from reviewapp.demo.people import invent_people
from reviewapp.domain import LinkType
from reviewapp.similarity.candidates import find_candidates
from reviewapp.similarity.identifying import MOST_COLUMNS, identifying
from reviewapp.stats.pairs import decode


def wide(size):
    people, rng = (
        invent_people(size, seed=4, flat=True).drop(columns=["id", "entity"]),
        np.random.default_rng(0),
    )
    noise = {f"x{at}": rng.integers(10 ** (at % 7), size=size).astype(str) for at in range(100)}
    own = {name: pa.array(people[name], pa.string()) for name in people}
    return pa.table(noise | own | {"empty": pa.nulls(size, pa.string())}), set(own)


def test_the_fields_of_a_person_are_found_among_measurements():
    table, own = wide(2000)
    chosen = set(identifying(table).column_names)
    assert chosen <= own and len(chosen) >= len(own) - 2


@pytest.mark.parametrize("size", [0, 1, 3])
def test_a_wide_table_with_no_duplicates_to_learn_from(size):
    assert 0 < identifying(wide(50)[0].slice(0, size)).num_columns <= MOST_COLUMNS


def test_any_column_of_a_wide_table_can_block():
    table, _ = wide(500)
    left, right = decode(find_candidates(table, np.zeros(500, int), LinkType.DEDUPE, blocking=["x1+x8"]))
    assert len(left) and table["x8"].take(left) == table["x8"].take(right)
