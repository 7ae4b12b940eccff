"""The numbering of records: from 0, source after source."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import RecordKey
from reviewapp.errors import NotFoundError
from reviewapp.keys.inputs import Source
from reviewapp.stats.clusters import Integers


@dataclass(frozen=True, eq=False)
class Register:
    """Every record's key, by record number."""

    names: tuple[str, ...]
    sizes: tuple[int, ...]
    ids: pa.ChunkedArray

    @classmethod
    def of(cls, sources: Sequence[Source]) -> Self:
        chunks = [chunk.cast(pa.string()) for source in sources for chunk in source.ids.chunks]
        names = tuple(source.name for source in sources)
        return cls(names, tuple(len(source.ids) for source in sources), pa.chunked_array(chunks, pa.string()))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def source(self) -> NDArray[np.int32]:
        """Each record's index in `names`."""
        return np.repeat(np.arange(len(self.names), dtype=np.int32), self.sizes)

    def key(self, number: int) -> RecordKey:
        return RecordKey(self.names[self.source[number]], self.ids[int(number)].as_py())

    def number(self, key: RecordKey) -> int:
        if key.source in self.names:
            source = self.names.index(key.source)
            start = sum(self.sizes[:source])
            found = int(self.ids.slice(start, self.sizes[source]).index(key.id).as_py())
            if found >= 0:
                return start + found
        raise NotFoundError(f"There is no record {key.id!r} in source {key.source!r}.")

    def keys(self, numbers: Integers) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
        """The source names and the ids of many records."""
        names = pa.chunked_array([self.names], pa.string())
        return names.take(pa.array(self.source[numbers])), self.ids.take(pa.array(numbers))

    def describe(self, number: int) -> str:
        source, record_id = self.key(number)
        return record_id if len(self.names) == 1 else f"{source}:{record_id}"
