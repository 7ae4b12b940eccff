"""Looking at a project's records as a reviewer may: no masked value, score or label comes through here."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import LinkType, Record, RecordKey, RecordTask, Task, Value
from reviewapp.errors import InputError, NotAllowedError, NotFoundError
from reviewapp.keys.aliases import number_of
from reviewapp.sampling.records import CandidateLists
from reviewapp.similarity.beside import Line, lines_beside_first
from reviewapp.similarity.differences import FieldComparison, compare_records
from reviewapp.similarity.masking import masked_comparison, masked_line
from reviewapp.similarity.rarity import Rarity
from reviewapp.similarity.search import RecordSearch
from reviewapp.store.pool import pool_codes, positions_in_pool, proposed, stored_features
from reviewapp.store.records import blank, judged_table, place_of, present, record, register, shown_table
from reviewapp.store.transaction import ProjectStore, Transaction
from reviewapp.store.updates import present_pairs

KEPT_LATELY = 100


@dataclass(frozen=True)
class OtherCandidates:
    of_left: list[Record]
    of_right: list[Record]


@dataclass(frozen=True)
class Revealed:
    """A pair with its masked values."""

    left: Record
    right: Record
    comparisons: list[FieldComparison]


class RecordLookup:
    def __init__(self, store: ProjectStore) -> None:
        self._store = store

    def warm_up(self) -> None:
        """Builds the indexes that a large project's first tasks would otherwise wait for."""
        self.compare(self.get(0), self.get(0))
        with self._store.read() as tx:
            for masked_too in (False, True):
                search(tx, "", None, 0, masked_too=masked_too)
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
        """By the ids that tasks give."""
        with self._store.read() as tx:
            try:
                wanted = [RecordKey(source, str(id)) for source, id in keys]
            except TypeError, ValueError:
                raise InputError(
                    "Give each match as its source and its id, such as ('buy', '207')."
                ) from None
            return [_number(tx, key) for key in wanted]

    def table(self) -> pa.Table:
        """One row a record number, one column a field that is shown unmasked."""
        with self._store.read() as tx:
            return shown_table(tx)

    def compare(self, left: Record, right: Record) -> list[FieldComparison]:
        with self._store.read() as tx:
            return _compare(tx, left.number, right.number, tx.settings.masked)

    def reveal(self, left: int, right: int) -> Revealed:
        """By record numbers."""
        with self._store.write() as tx:
            one, other = unmasked(tx, [left, right])
            return Revealed(one, other, _compare(tx, left, right, ()))

    def reveal_in[T: (Task, RecordTask)](self, task: T, candidate: tuple[str, str] | None) -> T:
        """A pair, or a record and one of its candidates."""
        if isinstance(task, Task):
            seen = self.reveal(task.left.number, task.right.number)
            return replace(task, left=seen.left, right=seen.right)
        other = self.numbers([candidate])[0] if candidate else None
        if other is None or other not in (each.number for each in task.candidates):
            raise InputError("A reveal is of one pair. Name one of the task's candidates, by source and id.")
        seen = self.reveal(task.record.number, other)
        listed = [seen.right if each.number == other else each for each in task.candidates]
        return replace(task, record=seen.left, candidates=listed)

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
            if not tx.settings.search:
                raise NotAllowedError("This project does not let reviewers search its records.")
            allowed = pairable(tx, beside.number) if beside else present(tx)
            by_id = [number for number in having_id(tx, text.strip()) if allowed[number]]
            found = dict.fromkeys([*by_id, *search(tx, text, beside.number if beside else None, limit)])
            return [record(tx, number) for number in list(found)[:limit]]


def unmasked(tx: Transaction, numbers: Sequence[int]) -> list[Record]:
    """It needs a write, since the reveal is in the log before anything is given out."""
    if not tx.settings.reveal:
        raise NotAllowedError("This project does not let masked values be revealed.")
    if tx.settings.masked:
        which = " and ".join(place_of(tx, number) for number in numbers)
        tx.audit("values revealed", f"{', '.join(tx.settings.masked)}: {which}")
    return [record(tx, number, revealed=True) for number in numbers]


def having_id(tx: Transaction, id: str) -> list[int]:
    """The present records that reviewers know by this id. A hidden one finds nothing."""
    if tx.settings.show_ids:
        return register(tx).having(id)
    number = number_of(id, tx.project.seed)
    return [number] if number is not None and present(tx)[number : number + 1].any() else []


def _number(tx: Transaction, key: RecordKey) -> int:
    for number in having_id(tx, key.id):
        if register(tx).key(number).source == key.source:
            return number
    raise NotFoundError(f"There is no record {key.id!r} in source {key.source!r}.")


def _rows(tx: Transaction, numbers: Sequence[int], names: Sequence[str]) -> list[dict[str, Value]]:
    table = judged_table(tx).select(names)
    # Slices, since `take` would first join a column's chunks.
    rows: list[dict[str, Value]] = pa.concat_tables(table.slice(n, 1) for n in numbers).to_pylist()
    return rows


def _apart(tx: Transaction, masked: Sequence[str]) -> list[tuple[Sequence[str], bool]]:
    """The readable fields and the masked ones. Compared together, a swap between two would give one away."""
    readable = [name for name in judged_table(tx).column_names if name not in masked]
    return [(names, is_masked) for names, is_masked in ((readable, False), (masked, True)) if names]


def _compare(tx: Transaction, left: int, right: int, masked: Sequence[str]) -> list[FieldComparison]:
    rarity = tx.cached("rarity", ["records", "settings"], lambda: Rarity(shown_table(tx)))
    compared = {}
    for names, is_masked in _apart(tx, masked):
        one, other = _rows(tx, (left, right), names)
        for each in compare_records(one, other, rarity):
            compared[each.name] = masked_comparison(each) if is_masked else each
    return [compared[name] for name in judged_table(tx).column_names]


def kept_lately[T](tx: Transaction, key: Hashable, build: Callable[[], T]) -> T:
    """For what is worked out for one record review, perhaps ahead of time."""
    kept: dict[Hashable, T] = tx.cached("lately", ["records", "settings", "features", "matchers"], dict)
    if (value := kept.get(key)) is None:
        if len(kept) > KEPT_LATELY:
            kept.clear()
        value = kept[key] = build()
    return value


def beside_first(tx: Transaction, numbers: tuple[int, ...]) -> list[dict[str, list[Line]]]:
    def compare() -> list[dict[str, list[Line]]]:
        rows: list[dict[str, list[Line]]] = [
            {name: [] for name in judged_table(tx).column_names} for _ in numbers
        ]
        for names, is_masked in _apart(tx, tx.settings.masked):
            for row, cells in zip(rows, lines_beside_first(_rows(tx, numbers, names)), strict=True):
                row |= {n: [*map(masked_line, cells[n])] for n in names} if is_masked else cells
        return rows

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


def search(
    tx: Transaction, text: str, beside: int | None, limit: int, *, masked_too: bool = False
) -> list[int]:
    """`masked_too` is never for words that a reviewer chose: what they found would say what is masked."""
    name, table = (
        ("whole search", judged_table) if masked_too and tx.settings.masked else ("search", shown_table)
    )
    index = tx.cached(name, ["records", "settings"], lambda: RecordSearch(table(tx)))
    return index.find(text, limit, among=present(tx) if beside is None else pairable(tx, beside))
