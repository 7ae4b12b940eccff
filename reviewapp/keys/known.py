"""Leaving out the rows of a file that name records which are not known."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.keys.inputs import Clusters, Pairs


def known_rows(links: Pairs | Clusters, known: NDArray[np.bool_]) -> Pairs | Clusters:
    """For links whose keys have been coded, so that only the columns beside them are left."""
    parts = {field.name: getattr(links, field.name) for field in fields(links)}
    columns: dict[str, Any] = {
        name: part[known] if isinstance(part, np.ndarray) else part.filter(known)
        for name, part in parts.items()
        if isinstance(part, np.ndarray | pa.Table | pa.ChunkedArray)
    }
    return replace(links, notes=(*links.notes, left_out_note(links.origin, known)), **columns)


def left_out_note(origin: str, known: NDArray[np.bool_]) -> str:
    left_out = np.count_nonzero(~known)
    share = f"{left_out:,} of {len(known):,} rows ({left_out / len(known):.1%})"
    return f"{origin}: left out {share}, for unknown ids."
