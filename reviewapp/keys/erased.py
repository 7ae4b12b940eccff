"""Knowing an erased record when a file names it again, without keeping its id."""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

ERASED_ID = "(erased)"
"""Stands where the id was."""


@dataclass(frozen=True)
class ErasedKeys:
    seed: int = 0  # The project's, so that one key has another digest in each.
    digests: frozenset[bytes] = frozenset()

    def digests_of(self, source: int, ids: Iterable[str]) -> list[bytes]:
        start = f"{self.seed}:{source}:"
        return [blake2b((start + id).encode(), digest_size=16).digest() for id in ids]

    def among(self, source: int, ids: pa.ChunkedArray) -> NDArray[np.bool_]:
        """Which of these ids are those of the source's erased records."""
        if not self.digests:
            return np.zeros(len(ids), dtype=bool)
        texts = ids.to_pylist()
        pairs = zip(texts, self.digests_of(source, texts), strict=True)
        return np.array([id == ERASED_ID or digest in self.digests for id, digest in pairs], dtype=bool)


NONE_ERASED = ErasedKeys()
