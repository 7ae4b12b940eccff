"""Blocking keys that the user names: a field, or several joined by `+`."""

from collections.abc import Container, Iterator, Sequence
from itertools import product

import numpy as np

from reviewapp.errors import InputError
from reviewapp.similarity.columns import Column
from reviewapp.similarity.neighbours import in_blocks
from reviewapp.similarity.text import Ints, Mask
from reviewapp.stats.pairs import Codes


class Blocking:
    """Lets through the pairs that agree on every field of at least one key. A list agrees by any item."""

    def __init__(self, keys: Sequence[str], columns: Sequence[Column]) -> None:
        by_name = {column.name: column for column in columns}
        self._keys: list[list[Column]] = []
        for names in named_fields(keys, by_name):
            for name in names:
                if name not in by_name:
                    raise InputError(
                        f"Cannot block on {name!r}: no field of that name has values. "
                        f"Choose from: {', '.join(by_name)}."
                    )
            self._keys.append([by_name[name] for name in names])

    def allows(self, left: Ints, right: Ints) -> Mask:
        allowed = np.full(len(left), not self._keys)
        for key in self._keys:
            allowed |= np.all([_agree(column, left, right) for column in key], axis=0)
        return allowed

    def pairs(self, window: int) -> Iterator[Codes]:
        """All the pairs of small blocks, and `window` for each record of larger ones."""
        for key in self._keys:
            rows, blocks = np.arange(key[0].size), np.zeros(key[0].size, dtype=np.int64)
            for column in key:
                values = column.slots[:, rows]
                slots, entries = np.nonzero(values >= 0)
                rows = rows[entries]
                blocks = np.unique(blocks[entries] << 32 | values[slots, entries], return_inverse=True)[1]
            yield from in_blocks(rows, blocks, window)


def named_fields(keys: Sequence[str], known: Container[str]) -> list[list[str]]:
    return [[key] if key in known else [name.strip() for name in key.split("+")] for key in keys]


def _agree(column: Column, left: Ints, right: Ints) -> Mask:
    agree = np.zeros(len(left), dtype=bool)
    for one, other in product(column.slots[:, left], column.slots[:, right]):
        agree |= (one == other) & (one >= 0)
    return agree
