"""The numbering of records: from 0, source after source, and then those that came later, as they came."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewapp.domain import LinkType, RecordKey
from reviewapp.errors import NotFoundError
from reviewapp.keys.erased import NONE_ERASED, ErasedKeys
from reviewapp.keys.inputs import Source
from reviewapp.keys.sample import RecordSample
from reviewapp.stats.clusters import Integers
from reviewapp.stats.pair_groups import Inside
from reviewapp.stats.pairs import Codes, decode

Growth = Sequence[Sequence[int]]
"""Each later addition of records: the index of its source, and how many. They are that source's last rows."""

NO_ID = ""  # Of a record that is gone. No file can give it.


@dataclass(frozen=True, eq=False)
class Register:
    """Every record's key, by record number."""

    names: tuple[str, ...]
    sizes: tuple[int, ...]
    ids: pa.ChunkedArray
    growth: Growth = ()
    sample: RecordSample | None = None  # None if these are all the records.
    erased: ErasedKeys = NONE_ERASED

    @classmethod
    def of(
        cls,
        sources: Sequence[Source],
        growth: Growth = (),
        sample: RecordSample | None = None,
        erased: ErasedKeys = NONE_ERASED,
    ) -> Self:
        chunks = [chunk.cast(pa.string()) for source in sources for chunk in source.ids.chunks]
        names = tuple(source.name for source in sources)
        sizes = tuple(len(source.ids) for source in sources)
        stacked = cls(names, sizes, pa.chunked_array(chunks, pa.string()), growth)
        return cls(names, sizes, stacked.by_number(stacked.ids), growth, sample, erased)

    def with_more(self, name: str, ids: pa.ChunkedArray) -> Self:
        """With these records at the end of that source, which may be a new one."""
        if not len(ids):
            return self
        sizes = dict(zip(self.names, self.sizes, strict=True))
        sizes[name] = sizes.get(name, 0) + len(ids)
        return replace(
            self,
            names=tuple(sizes),
            sizes=tuple(sizes.values()),
            ids=pa.chunked_array(self.ids.chunks + ids.chunks, pa.string()),
            growth=[*self.growth, [list(sizes).index(name), len(ids)]],
        )

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def source(self) -> NDArray[np.int32]:
        """Each record's index in `names`."""
        first = list(self.sizes)
        for source, count in self.growth:
            first[source] -= count
        sources, counts = np.array([*enumerate(first), *self.growth], dtype=np.int32).reshape(-1, 2).T
        return np.repeat(sources, counts)

    @cached_property
    def sampled(self) -> NDArray[np.bool_]:
        """False for a record that is held only as a partner, or is gone. All true, with no sample."""
        if self.sample is None:
            return np.ones(len(self), dtype=bool)
        sampled = np.zeros(len(self), dtype=bool)
        for source in range(len(self.sample.salts)):
            own = (self.source == source) & np.asarray(pc.not_equal(self.ids, NO_ID))
            sampled[own] = self.sample.picks(source, self.ids.filter(own))
        return sampled

    def in_sample(self, codes: Codes) -> NDArray[np.bool_]:
        """Whether each pair has a sampled record."""
        left, right = decode(codes)
        either: NDArray[np.bool_] = self.sampled[left] | self.sampled[right]
        return either

    @cached_property
    def _stacked_rows(self) -> NDArray[np.int64]:
        return np.argsort(np.argsort(self.source, kind="stable"))

    def by_number[Rows: (pa.Table, pa.ChunkedArray)](self, stacked: Rows) -> Rows:
        """Puts rows that run source after source in the order of the records' numbers."""
        return stacked.take(self._stacked_rows) if self.growth else stacked

    def locate(self, number: int) -> tuple[int, int]:
        """A record's source and its row there."""
        if not 0 <= number < len(self):
            raise NotFoundError(f"This project has no record number {number}.")
        source = int(self.source[number])
        return source, int(self._stacked_rows[number] if self.growth else number) - sum(self.sizes[:source])

    def inside(self, clusters: Integers, link_type: LinkType) -> Inside:
        """The pairs inside clusters that the link type allows."""
        return Inside(clusters, self.source if link_type == LinkType.LINK else None)

    def key(self, number: int) -> RecordKey:
        return RecordKey(self.names[self.source[number]], self.ids[int(number)].as_py())

    def having(self, id: str) -> list[int]:
        """The records with this id, of any source."""
        numbers: list[int] = pc.indices_nonzero(pc.equal(self.ids, id)).to_pylist()
        return numbers

    def number(self, key: RecordKey) -> int:
        for number in self.having(key.id):
            if self.key(number) == key:
                return number
        raise NotFoundError(f"There is no record {key.id!r} in source {key.source!r}.")

    def keys(self, numbers: Integers) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
        """The source names and the ids of many records."""
        names = pa.chunked_array([self.names], pa.string())
        return names.take(pa.array(self.source[numbers])), self.ids.take(pa.array(numbers))

    def describe(self, number: int) -> str:
        source, record_id = self.key(number)
        return record_id if len(self.names) == 1 else f"{source}:{record_id}"
