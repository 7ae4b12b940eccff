"""Coding a column by its distinct values."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def distinct(values: pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    """The different values in order of appearance, null among them, and each row's place in that list."""
    encoded = pc.dictionary_encode(values, null_encoding="encode").combine_chunks()
    return encoded.dictionary, np.asarray(encoded.indices)
