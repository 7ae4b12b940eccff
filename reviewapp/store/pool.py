"""A project's pool and its features. The pool only grows, so a pair's position never changes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.stats.pairs import Codes, locate
from reviewapp.store.transaction import Transaction

Features = NDArray[np.float16]
Positions = NDArray[np.int64]


_KEPT_SIZES = 100


class _Loaded(NamedTuple):
    """The pool at one stamp, and its sizes at some earlier ones, when it was a first part of this."""

    codes: Codes
    proposed: NDArray[np.bool_]
    sizes: dict[str, int]


def pool_codes(tx: Transaction) -> Codes:
    loaded = _loaded(tx)
    return loaded.codes[: loaded.sizes[tx.stamps["pool"]]]


def proposed(tx: Transaction) -> NDArray[np.bool_]:
    """False for the pairs that joined the pool only by being labelled."""
    loaded = _loaded(tx)
    return loaded.proposed[: loaded.sizes[tx.stamps["pool"]]]


def _loaded(tx: Transaction) -> _Loaded:
    """Most record reviews add pairs. Neither they nor a reader that began earlier load the pool again."""
    loaded: _Loaded | None = tx.store.cache.get("pool", (None, None))[1]
    if loaded is None or tx.stamps["pool"] not in loaded.sizes:
        table = tx.load("pool")
        loaded = _Loaded(
            np.asarray(table["code"]), np.asarray(table["proposed"]), {tx.stamps["pool"]: len(table)}
        )
        tx.store.cache["pool"] = None, loaded
    return loaded


def pool_table(codes: Codes, proposed: NDArray[np.bool_]) -> dict[str, pa.Table]:
    return {"pool": pa.table({"code": pa.array(codes), "proposed": pa.array(proposed)})}


def features_table(values: Features) -> dict[str, pa.Table]:
    flat = pa.array(np.ascontiguousarray(values).reshape(-1))
    return {"features": pa.table({"features": pa.FixedSizeListArray.from_arrays(flat, values.shape[1])})}


def admit(tx: Transaction, codes: Codes) -> Positions:
    """The positions of pairs that are about to be judged, adding those that the pool lacks."""
    size, positions = len(pool_codes(tx)), positions_in_pool(tx, codes)
    new, which = np.unique(codes[positions < 0], return_inverse=True)
    if len(new):
        flags = np.zeros(len(new), dtype=bool)
        grown = np.concatenate([pool_codes(tx), new]), np.concatenate([proposed(tx), flags])
        # A larger size belongs to a write that was rolled back.
        sizes = [each for each in _loaded(tx).sizes.items() if each[1] <= size][-_KEPT_SIZES:]
        tx.append("pool", pool_table(new, flags)["pool"])
        tx.store.cache["pool"] = None, _Loaded(*grown, {**dict(sizes), tx.stamps["pool"]: size + len(new)})
        positions[positions < 0] = size + which
    return positions


def positions_in_pool(tx: Transaction, codes: Codes) -> Positions:
    """-1 for a pair that it lacks. The pairs that have features are sorted once; few have joined since."""
    pool = pool_codes(tx)
    order = tx.cached(
        "pool order", ["features"], lambda: np.argsort(pool[: len(stored_features(tx))], kind="stable")
    )
    later = locate(codes, pool[len(order) :])
    positions = np.where(later < 0, -1, len(order) + later)
    if not len(order):
        return positions
    found = order[np.searchsorted(pool[: len(order)], codes, sorter=order).clip(max=len(order) - 1)]
    return np.where(pool[found] == codes, found, positions)


def with_proposed(tx: Transaction, codes: Codes) -> tuple[Codes, NDArray[np.bool_]]:
    """What `pool_codes` and `proposed` would be with a matcher's pairs added."""
    positions = locate(codes, pool_codes(tx))
    new = codes[positions < 0]
    flags = np.concatenate([proposed(tx), np.ones(len(new), dtype=bool)])
    flags[positions[positions >= 0]] = True
    return np.concatenate([pool_codes(tx), new]), flags


def stored_features(tx: Transaction) -> Features:
    """Of the pool's first pairs: those that joined by being labelled since are left out."""

    def load() -> Features:
        column = tx.load("features")["features"].combine_chunks()
        return np.asarray(column.flatten()).reshape(-1, column.type.list_size)

    return tx.cached("features", ["features"], load)


def features(tx: Transaction) -> Features:
    stored, size = stored_features(tx), len(pool_codes(tx))
    if len(stored) == size:
        return stored
    average = tx.cached("average features", ["features"], lambda: _average(stored))
    return np.concatenate([stored, np.tile(average, (size - len(stored), 1))])


def feature_rows(values: Features, rows: Positions) -> Features:
    """Row -1 stands for a pair that joined the pool already labelled, and looks like the average pair."""
    return np.vstack([values, _average(values)])[rows]


def _average(values: Features) -> Features:
    average: Features = (values.sum(axis=0, dtype=np.float32) / max(1, len(values))).astype(np.float16)
    return average
