"""What a file comes to, once its layout is known. Ids and values are text, exactly as given."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.tables.options import File

ONE_SOURCE = "records"
TWO_SOURCES = ("left", "right")


@dataclass(frozen=True)
class Source:
    """A table of records. Each column of `fields` is text or a list of texts; missing is null."""

    name: str
    ids: pa.ChunkedArray
    fields: pa.Table

    ID: ClassVar = "(id)"

    def take(self, rows: NDArray[np.intp]) -> Source:
        return Source(self.name, self.ids.take(rows), self.fields.take(rows))

    def as_table(self) -> pa.Table:
        return self.fields.add_column(0, self.ID, self.ids)


@dataclass(frozen=True)
class Keys:
    """Record keys, one a row. `sources` is None where the file has no source column."""

    ids: pa.ChunkedArray
    sources: pa.ChunkedArray | None = None


@dataclass(frozen=True)
class Links:
    file: File
    roles: Mapping[str, str]  # The columns that were used.
    _: KW_ONLY
    rules: pa.ChunkedArray | None = None
    records: tuple[Source, ...] = ()  # Those whose fields the file holds.
    notes: tuple[str, ...] = ()  # The first says what was recognised.
    overruled: bool = False  # An option set aside the column that its answers would have come from.
    whole_entities: bool = False  # Its records match no others, listed or not.

    @property
    def origin(self) -> str:
        return self.file.name

    def where(self, keep: NDArray[np.bool_]) -> Self:
        """Some rows of the columns that run beside the keys. The keys are the caller's to replace."""
        columns: dict[str, Any] = {
            name: part[keep] if isinstance(part, np.ndarray) else part.filter(keep)
            for name, part in vars(self).items()
            if isinstance(part, np.ndarray | pa.Table | pa.ChunkedArray)
        }
        return replace(self, **columns)


@dataclass(frozen=True)
class Pairs(Links):
    """Pairs as the file lists them, with any repeats and self-pairs."""

    left: Keys
    right: Keys
    scores: NDArray[np.float64] | None = None
    labels: NDArray[np.int8] | None = None  # `Label` values; a blank is UNSEEN.
    weights: NDArray[np.float64] | None = None
    design: pa.Table | None = None  # The `DESIGN_COLUMNS` that go with the weights.
    lower_is_better: bool = False
    across: bool = False  # With no source column, the format still says that the sides are two tables.
    first_row: int | None = None  # The ids are row numbers from this one, of records that were not given.
    # One row a judgement: answer, reviewer, kind, comment, made_at, seconds, standing.
    history: pa.Table | None = None

    @property
    def made_up_from(self) -> str | None:
        """What gave the ids, if the file has none."""
        return None if "left" in self.roles else "pair id" if "pair" in self.roles else "row"


@dataclass(frozen=True)
class Clusters(Links):
    """One row a record. Equal codes mean one entity; a record with a blank cluster has a code of its own."""

    keys: Keys
    codes: NDArray[np.int32]
    answers: tuple[str, ...] = ()  # The columns that the matcher wrote, or that are keys.
