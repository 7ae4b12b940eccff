"""Removing personal data for good."""

import numpy as np
import pyarrow as pa
from sqlalchemy import delete, select, update

from reviewapp.domain import RecordKey
from reviewapp.keys.inputs import Source
from reviewapp.store.models import (
    JudgementRow,
    PairRow,
    PartRow,
    ProjectRow,
    RecordTaskRow,
    TaskRow,
    UploadRow,
    now,
)
from reviewapp.store.parts import LOOSE
from reviewapp.store.records import source_table, stored_source, versions, whole_register
from reviewapp.store.transaction import ProjectStore, Transaction


def erase_record(store: ProjectStore, key: RecordKey) -> None:
    """Its id and labels stay. Comments on its pairs and unfinished imports go too: they may quote it."""
    with store.write() as tx:
        records, origins = whole_register(tx), versions(tx)[1]
        numbers = np.flatnonzero(origins == origins[records.number(key)]).tolist()  # One for each change.
        index, row = records.locate(numbers[0])
        source = stored_source(tx, index)
        rows = np.arange(len(source.ids))
        # `take` builds new buffers. Only masking the row would leave its bytes in them.
        fields = source.fields.take(
            pa.array(rows, mask=np.isin(rows, [records.locate(each)[1] for each in numbers]))
        )
        tx.put(source_table(index, Source(source.name, source.ids, fields)))
        tx.stamp("records")
        its_pairs = select(PairRow.id).filter_by(project_id=tx.project_id)
        its_pairs = its_pairs.where(PairRow.left_record.in_(numbers) | PairRow.right_record.in_(numbers))
        tx.connection.execute(
            update(JudgementRow).where(JudgementRow.pair_id.in_(its_pairs)).values(comment=None)
        )
        tx.connection.execute(update(TaskRow).where(TaskRow.pair_id.in_(its_pairs)).values(draft=None))
        under_review = (
            update(RecordTaskRow).filter_by(project_id=tx.project_id).where(RecordTaskRow.record.in_(numbers))
        )
        tx.connection.execute(under_review.values(expires_at=now()))
        _drop_unfinished_imports(tx)
        tx.audit("record erased", f"row {row + 1} of {source.name}")
    _forget(store)


def delete_project(store: ProjectStore) -> None:
    with store.write() as tx:
        tx.connection.execute(delete(ProjectRow).filter_by(id=tx.project_id))
        _drop_unfinished_imports(tx)
        tx.audit("project deleted", tx.project.name)
    _forget(store)


def _drop_unfinished_imports(tx: Transaction) -> None:
    tx.connection.execute(delete(UploadRow))
    tx.connection.execute(delete(PartRow).where(LOOSE))


def _forget(store: ProjectStore) -> None:
    store.cache.clear()
    store.database.purge()
