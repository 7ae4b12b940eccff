"""What a file comes to, once its format is recognised. Ids and values are text, exactly as given."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


@dataclass(frozen=True)
class Source:
    """A table of records. Each column of `fields` is text or a list of texts; missing is null."""

    name: str
    ids: pa.ChunkedArray
    fields: pa.Table


@dataclass(frozen=True)
class Keys:
    """Record keys, one a row. `sources` is None where the file has no source column."""

    ids: pa.ChunkedArray
    sources: pa.ChunkedArray | None = None


@dataclass(frozen=True)
class Pairs:
    """Pairs as the file lists them, with any repeats and self-pairs."""

    origin: str  # The file's name, for messages.
    left: Keys
    right: Keys
    scores: NDArray[np.float64] | None = None
    labels: NDArray[np.int8] | None = None  # `Label` values; a blank is UNSEEN.
    weights: NDArray[np.float64] | None = None
    rules: pa.ChunkedArray | None = None
    records: tuple[Source, ...] = ()  # Those that wide pairs carry.
    across: bool = False  # With no source column, the format still says that the sides are two tables.
    # Of a history, one row a judgement: answer, reviewer, kind, comment, made_at, seconds, standing.
    history: pa.Table | None = None
    notes: tuple[str, ...] = ()  # The first says what was recognised.
    columns: tuple[str, ...] = ()  # The names of the left and right ids.
    made_up_from: Literal["row", "pair id"] | None = None  # What gave the ids, if the file has none.


@dataclass(frozen=True)
class Clusters:
    """One row a record. Equal codes mean one entity; a record with a blank cluster has a code of its own."""

    origin: str
    keys: Keys
    codes: NDArray[np.int64]
    rules: pa.ChunkedArray | None = None
    notes: tuple[str, ...] = ()
