"""Labels as clusters. A cluster file says that its records match no others in it, so it needs more proof."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from reviewapp.domain import Label, LinkType, counted
from reviewapp.errors import InputError
from reviewapp.formats.tools import senzing_key
from reviewapp.keys.sets import EXAMPLES
from reviewapp.review.adjudication import contradictions
from reviewapp.review.labels import pool_labels
from reviewapp.review.snapshot import current_reviews
from reviewapp.stats.clusters import connect
from reviewapp.stats.pairs import decode
from reviewapp.store.pool import pool_codes
from reviewapp.store.records import present, register
from reviewapp.store.transaction import Transaction


def describe_contradictions(tx: Transaction) -> str | None:
    """The first few, by their records' names."""
    found, examples = contradictions(tx), []
    for _, each in zip(range(EXAMPLES), found.trace(), strict=False):
        names = list(map(register(tx).describe, each.chain))
        why = "are in one source of a one-to-one project" if each.one_to_one else "are a non-match"
        examples.append(f"{' matches '.join(names)}, but {names[0]} and {names[-1]} {why}")
    return (
        f"The labels hold {counted(len(found), 'contradiction')}: {'; '.join(examples)}."
        if examples
        else None
    )


def reviewed_clusters(tx: Transaction) -> tuple[pa.Table, list[str]]:
    if described := describe_contradictions(tx):
        raise InputError(
            f"{described} Settle them on the Adjudicate page, or export pairs instead of clusters."
        )
    codes, labels, records = pool_codes(tx), pool_labels(tx).labels, register(tx)
    entity = connect(codes[labels == Label.MATCH], len(records))
    one, other = (entity[side] for side in decode(codes[labels == Label.UNSURE]))
    in_doubt = np.concatenate([one[one != other], other[one != other]])
    numbers = np.flatnonzero(np.isin(entity, entity[_fully_reviewed(tx)]) & ~np.isin(entity, in_doubt))
    if not len(numbers):
        raise InputError(
            "No entity has been reviewed whole, and a cluster file would call every unlabelled pair a "
            "non-match. Use the Review records page first, or export pairs instead of clusters."
        )
    left_out = int(present(tx).sum()) - len(numbers)
    notes = (
        [f"The clusters leave out {counted(left_out, 'record')} whose whole entity is not settled."]
        if left_out
        else []
    )
    return senzing_key(numbers, entity[numbers], records), notes


def _fully_reviewed(tx: Transaction) -> NDArray[np.bool_]:
    """The records that had a record review, or that have a label with every record they could match."""
    records = register(tx)
    labelled = np.concatenate(decode(pool_codes(tx)[pool_labels(tx).labels >= 0]))
    sizes = np.bincount(records.source, present(tx)).astype(np.int64)
    barred = sizes[records.source] if tx.link_type == LinkType.LINK else 1
    reviewed: NDArray[np.bool_] = np.bincount(labelled, minlength=len(records)) == sizes.sum() - barred
    reviewed[current_reviews(tx)] = True
    return reviewed & present(tx)
