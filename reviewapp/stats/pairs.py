"""A pair as one integer, so that sets of pairs are arrays.

A pair's code holds the lower of its two record numbers in its upper half.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Codes = NDArray[np.int64]


def encode(one: ArrayLike, other: ArrayLike) -> Codes:
    codes: Codes = np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)
    return codes


def decode(codes: Codes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    return codes >> 32, codes & 0xFFFFFFFF


def locate(codes: Codes, within: Codes) -> NDArray[np.int64]:
    """The position of each code in `within`, or -1 where it is not there."""
    if not len(within):
        return np.full(len(codes), -1, dtype=np.int64)
    order = np.argsort(within, kind="stable")  # Nearly free on sorted runs, which most sets are.
    found = order[np.minimum(np.searchsorted(within[order], codes), len(within) - 1)]
    return np.where(within[found] == codes, found, -1)
