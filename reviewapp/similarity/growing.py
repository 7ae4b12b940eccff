"""Candidates and features for a table in which some records are gone, and some are new."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import LinkType
from reviewapp.similarity.candidates import find_candidates
from reviewapp.similarity.features import pair_features
from reviewapp.similarity.text import Ints, Mask
from reviewapp.stats.pairs import Codes, decode, encode

Features = NDArray[np.float16]

FEW_RECORDS = 100_000  # Up to so many, everything is worked out afresh.
_ANCHORS = 5000


def candidates_for(
    records: pa.Table,
    source: Ints,
    link_type: LinkType,
    present: Mask,
    new: Mask,
    pool: Codes,
    budget: int,
    blocking: Sequence[str],
) -> Codes:
    """The candidates among the `present` records that have a `new` one."""
    numbers = np.flatnonzero(present)
    only = known = None
    if _is_small_change(present, new):
        only, known = new[numbers], _renumbered(pool[_ends_in(present & ~new, pool) == 2], present)
    found = find_candidates(
        records.take(numbers),
        source[numbers],
        link_type,
        budget=budget,
        blocking=blocking,
        only=only,
        known=known,
    )
    codes = encode(*(numbers[side] for side in decode(found)))
    return codes[_ends_in(new, codes) > 0]


def features_among(records: pa.Table, source: Ints, codes: Codes, present: Mask) -> Features:
    """As `pair_features` of the `present` records alone. Pairs of the others have zeros."""
    if present.all():
        return pair_features(records, source, codes)
    inside = _ends_in(present, codes) == 2
    found = pair_features(records.filter(present), source[present], _renumbered(codes[inside], present))
    features = np.zeros((len(codes), found.shape[1]), dtype=np.float16)
    features[inside] = found
    return features


def extended_features(
    records: pa.Table, source: Ints, codes: Codes, present: Mask, new: Mask, stored: Features
) -> Features:
    """The features of `codes`, given those `stored` for the first of them before the `new` records came.

    In a large table only the new pairs are compared, beside the pairs of some random records. Features
    depend on the table that they come from, so a regression on those anchors puts them on the stored scale.
    """
    left, right = decode(codes)
    inside, wanted = present[left] & present[right], new[left] | new[right]
    wanted[len(stored) :] = True
    wanted &= inside
    chosen = np.random.default_rng(0).random(len(present)) < _ANCHORS / len(present)
    anchors = inside & ~wanted & (chosen[left] | chosen[right])
    if not _is_small_change(present, new) or anchors.sum() < _ANCHORS / 5:
        return features_among(records, source, codes, present)
    compared, involved = np.flatnonzero(wanted | anchors), np.zeros(len(present), dtype=bool)
    involved[np.concatenate(decode(codes[compared]))] = True
    found = features_among(records, source, codes[compared], involved).astype(np.float32)
    found = np.column_stack([found, np.ones(len(found), dtype=np.float32)])
    features = np.concatenate([stored, np.zeros((len(codes) - len(stored), stored.shape[1]), stored.dtype)])
    known = features[anchors].astype(np.float32)
    scale = np.linalg.lstsq(found[anchors[compared]], known, rcond=1e-4)[0]
    features[wanted] = (found[wanted[compared]] @ scale).clip(known.min(axis=0), known.max(axis=0))
    return features


def _is_small_change(present: Mask, new: Mask) -> bool:
    return bool(present.sum() > max(FEW_RECORDS, 4 * int(new.sum())))


def _ends_in(records: Mask, codes: Codes) -> NDArray[np.int8]:
    left, right = decode(codes)
    ends: NDArray[np.int8] = records[left].astype(np.int8) + records[right]
    return ends


def _renumbered(codes: Codes, kept: Mask) -> Codes:
    """For the table of the `kept` records alone."""
    numbers = np.cumsum(kept) - 1
    return encode(*(numbers[side] for side in decode(codes)))
