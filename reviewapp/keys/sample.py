"""Which records a project of a large linkage samples: those whose key has a low hash."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.errors import InputError
from reviewapp.tables.filters import Hashed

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
    band_of: str | None = None  # That matcher.

    def __post_init__(self) -> None:
        if not 0 < self.fraction < 1:
            raise InputError("The fraction of records to sample must be above 0 and at most 1, such as 0.01.")

    @classmethod
    def from_plain(cls, plain: dict[str, Any] | None) -> Self | None:
        return cls(**plain) if plain else None

    def of(self, names: Sequence[str]) -> Self:
        """With salts for those of a project's sources that have none yet."""
        return replace(
            self, salts=[*self.salts, *(names[len(self.salts) :] if names[1:] else [""])][: len(names)]
        )

    @property
    def pair_chance(self) -> float:
        """That a pair of the whole linkage has a sampled record."""
        return 1 - (1 - self.fraction) ** 2

    @property
    def bound(self) -> str:
        return f"{int(self.fraction * 16**_DIGITS):0{_DIGITS}x}"

    def check_band(self, band: Sequence[float] | None, matcher: str) -> None:
        """The band order reviews every pair of its band, and so needs them all."""
        kept = self.band if self.band_of == matcher else None
        if band and not (kept and kept[0] <= band[0] and band[1] <= kept[1]):
            raise InputError(
                f"This project is a sample, and lacks most of the pairs that {matcher!r} scores from "
                f"{band[0]:g} to {band[1]:g}. To fetch them, first update it from the same files, with "
                f"--records, --pairs and --band {band[0]!r} {band[1]!r}."
            )

    def picks(self, source: int, ids: pa.ChunkedArray) -> NDArray[np.bool_]:
        return self.hashed("id", self.salts[source]).of_texts(pa.table({"id": ids}))

    def hashed(self, column: str, salt: str = "", salt_column: str | None = None) -> Hashed:
        return Hashed(column, self.seed, self.bound, salt, salt_column)
