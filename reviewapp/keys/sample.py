"""Which records a project of a large linkage samples: those whose key has a low hash."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.errors import InputError

_DIGITS = 12


@dataclass(frozen=True)
class RecordSample:
    """A record is sampled if the MD5 of "SEED:SALT:ID", in hexadecimal, sorts before `bound`.

    Spark, DuckDB and most databases have MD5, so each picks the same records.
    """

    fraction: float
    seed: int
    # By source. Its name; but a lone source has none, since a file and a frame would give it different ones.
    salts: Sequence[str] = ()
    totals: Sequence[int] = ()  # By source: its records in the whole linkage.
    band: Sequence[float] | None = None  # Of the main matcher's scores, whose pairs were all kept too.

    def __post_init__(self) -> None:
        if not 0 < self.fraction < 1:
            raise InputError("The fraction of records to sample must be above 0 and at most 1, such as 0.01.")

    @classmethod
    def from_plain(cls, plain: dict[str, Any] | None) -> Self | None:
        return cls(**plain) if plain else None

    @property
    def pair_chance(self) -> float:
        """That a pair of the whole linkage has a sampled record."""
        return 1 - (1 - self.fraction) ** 2

    @property
    def bound(self) -> str:
        return f"{int(self.fraction * 16**_DIGITS):0{_DIGITS}x}"

    def picks(self, source: int, ids: pa.ChunkedArray) -> NDArray[np.bool_]:
        start, bound = f"{self.seed}:{self.salts[source]}:".encode(), bytes.fromhex(self.bound)
        texts = ids.cast(pa.binary()).to_pylist()
        return np.array([hashlib.md5(start + t, usedforsecurity=False).digest() < bound for t in texts], bool)
