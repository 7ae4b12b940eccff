"""Looking at a project's records as a reviewer may: no hidden column, score or label comes through here."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import LinkType, Record, RecordKey
from reviewapp.errors import InputError
from reviewapp.sampling.records import CandidateLists
from reviewapp.similarity.beside import Line, lines_beside_first
from reviewapp.similarity.differences import FieldComparison, compare_records
from reviewapp.similarity.rarity import Rarity
from reviewapp.similarity.search import RecordSearch
from reviewapp.store.pool import pool_codes, positions_in_pool, proposed, stored_features
from reviewapp.store.records import blank, present, record, register, shown_table
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.updates import present_pairs

T = TypeVar("T")
KEPT_LATELY = 100


@dataclass(frozen=True)
class OtherCandidates:
    of_left: list[Record]
    of_right: list[Record]


class RecordLookup:
    def __init__(self, store: ProjectStore) -> None:
        self._store = store

    def warm_up(self) -> None:
        """Builds the indexes that a large project's first tasks would otherwise wait for."""
        self.compare(self.get(0), self.get(0))
        with self._store.read() as tx:
            search(tx, "", None, 0)
            candidate_lists(tx)
            positions_in_pool(tx, pool_codes(tx)[:1])
            blank(tx)

    def get(self, number: int) -> Record:
        with self._store.read() as tx:
            return record(tx, number)

    def find(self, source: str, id: str) -> Record:
        with self._store.read() as tx:
            return record(tx, register(tx).number(RecordKey(source, id)))

    def numbers(self, keys: Iterable[tuple[str, str]]) -> list[int]:
        with self._store.read() as tx:
            try:
                wanted = [RecordKey(source, str(id)) for source, id in keys]
            except (TypeError, ValueError):
                raise InputError(
                    "Give each match as its source and its id, such as ('buy', '207')."
                ) from None
            return list(map(register(tx).number, wanted))

    def table(self) -> pa.Table:
        """One row a record number, one column a shown field."""
        with self._store.read() as tx:
            return shown_table(tx)

    def compare(self, left: Record, right: Record) -> list[FieldComparison]:
        with self._store.read() as tx:
            table = shown_table(tx)
            if not table.num_columns:
                return []
            rarity = tx.cached("rarity", ["records", "settings"], lambda: Rarity(table))
        one, other = (table.slice(each.number, 1).to_pylist()[0] for each in (left, right))
        return compare_records(one, other, rarity)

    def beside_first(self, records: Sequence[Record]) -> list[dict[str, list[Line]]]:
        with self._store.read() as tx:
            return beside_first(tx, tuple(each.number for each in records))

    def other_candidates(self, left: Record, right: Record, limit: int = 4) -> OtherCandidates:
        with self._store.read() as tx:
            one, other = (
                [record(tx, n) for n in partners(tx, this.number, limit + 1) if n != that.number][:limit]
                for this, that in ((left, right), (right, left))
            )
        return OtherCandidates(one, other)

    def search(self, text: str, *, beside: Record | None = None, limit: int = 20) -> list[Record]:
        """By id, and then by values. With `beside`, only records that could be paired with it."""
        with self._store.read() as tx:
            by_id = [
                n for n in register(tx).having(text.strip()) if not beside or pairable(tx, beside.number)[n]
            ]
            found = dict.fromkeys([*by_id, *search(tx, text, beside.number if beside else None, limit)])
            return [record(tx, number) for number in list(found)[:limit]]


def kept_lately(tx: Transaction, key: Hashable, build: Callable[[], T]) -> T:
    """For what is worked out for one record review, perhaps ahead of time."""
    kept: dict[Hashable, T] = tx.cached("lately", ["records", "settings", "features", "matchers"], dict)
    if (value := kept.get(key)) is None:
        if len(kept) > KEPT_LATELY:
            kept.clear()
        value = kept[key] = build()
    return value


def beside_first(tx: Transaction, numbers: tuple[int, ...]) -> list[dict[str, list[Line]]]:
    def compare() -> list[dict[str, list[Line]]]:
        table = shown_table(tx)
        # Slices, since `take` would first join a column's chunks.
        rows = pa.concat_tables(table.slice(number, 1) for number in numbers).to_pylist()
        return lines_beside_first(rows if table.num_columns else [{}] * len(numbers))

    return kept_lately(tx, numbers, compare)


def partners(tx: Transaction, number: int, limit: int) -> list[int]:
    """A record's candidates in the pool, the most alike first. Ranking by score would give the score away."""
    return candidate_lists(tx).of(number, limit)


def candidate_lists(tx: Transaction) -> CandidateLists:
    def build() -> CandidateLists:
        alike = stored_features(tx)[:, 0]
        candidate = proposed(tx) & present_pairs(tx)
        return CandidateLists(pool_codes(tx)[: len(alike)], candidate[: len(alike)], alike, len(register(tx)))

    # Pairs that join the pool by being labelled are no candidates, so they change nothing here.
    return tx.cached("candidate lists", ["features", "matchers", "records"], build)


def pairable(tx: Transaction, number: int) -> NDArray[np.bool_]:
    """Which records the project's link type lets this one be paired with."""
    source = register(tx).source
    allowed: NDArray[np.bool_] = (source != source[number]) | (tx.link_type != LinkType.LINK)
    allowed[number] = False
    return allowed & present(tx)


def search(tx: Transaction, text: str, beside: int | None, limit: int) -> list[int]:
    index = tx.cached("search", ["records", "settings"], lambda: RecordSearch(shown_table(tx)))
    return index.find(text, limit, among=present(tx) if beside is None else pairable(tx, beside))
