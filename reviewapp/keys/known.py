"""Leaving out the rows of a file that name records which are not known."""

import numpy as np
from numpy.typing import NDArray


def left_out_note(origin: str, known: NDArray[np.bool_]) -> str:
    left_out = np.count_nonzero(~known)
    share = f"{left_out:,} of {len(known):,} rows ({left_out / len(known):.1%})"
    return f"{origin}: left out {share}, for unknown ids."
