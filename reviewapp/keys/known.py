"""Leaving out the rows of a file that name records which are not known."""

from collections.abc import Sequence

import numpy as np

from reviewapp.stats.clusters import Integers

UNKNOWN, ERASED = -1, -2  # In place of a record's number.


def left_out_note(origin: str, sides: Sequence[Integers]) -> str:
    left_out, rows = np.count_nonzero((sides[0] < 0) | (sides[-1] < 0)), len(sides[0])
    reasons = {"unknown ids": UNKNOWN, "erased records": ERASED}
    found = " and ".join(
        reason for reason, mark in reasons.items() if any((side == mark).any() for side in sides)
    )
    return f"{origin}: left out {left_out:,} of {rows:,} rows ({left_out / rows:.1%}), for {found}."
