"""A project's pool and its features. The pool only grows, so a pair's position never changes."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.stats.pairs import Codes, locate
from reviewapp.store.transaction import Transaction

Features = NDArray[np.float16]
Positions = NDArray[np.int64]


def pool_codes(tx: Transaction) -> Codes:
    return tx.cached("codes", ["pool"], lambda: np.asarray(tx.table("pool")["code"]))


def proposed(tx: Transaction) -> NDArray[np.bool_]:
    """False for the pairs that joined the pool only by being labelled."""
    return tx.cached("proposed", ["pool"], lambda: np.asarray(tx.table("pool")["proposed"]))


def pool_table(codes: Codes, proposed: NDArray[np.bool_]) -> dict[str, pa.Table]:
    return {"pool": pa.table({"code": pa.array(codes), "proposed": pa.array(proposed)})}


def features_table(values: Features) -> dict[str, pa.Table]:
    flat = pa.array(np.ascontiguousarray(values).reshape(-1))
    return {"features": pa.table({"features": pa.FixedSizeListArray.from_arrays(flat, values.shape[1])})}


def admit(tx: Transaction, codes: Codes) -> Positions:
    """The positions of pairs that are about to be judged, adding those that the pool lacks."""
    pool = pool_codes(tx)
    positions = locate(codes, pool)
    new, which = np.unique(codes[positions < 0], return_inverse=True)
    if len(new):
        tx.append("pool", pool_table(new, np.zeros(len(new), dtype=bool))["pool"])
        positions[positions < 0] = len(pool) + which
    return positions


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
    return feature_rows(stored, np.where(np.arange(size) < len(stored), np.arange(size), -1))


def feature_rows(values: Features, rows: Positions) -> Features:
    """Row -1 stands for a pair that joined the pool already labelled, and looks like the average pair."""
    average = values.sum(axis=0, dtype=np.float32) / max(1, len(values))
    return np.vstack([values, average.astype(np.float16)])[rows]
