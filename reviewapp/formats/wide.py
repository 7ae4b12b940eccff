"""The records inside wide pairs, which hold both records' fields in each row."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.formats.layout import Layout
from reviewapp.formats.records import FRAME_SOURCE, check_source_count, row_ids
from reviewapp.keys.inputs import Keys, Pairs, Source
from reviewapp.tables.arrays import distinct
from reviewapp.tables.values import Rows

_TWO_SOURCES = ("left", "right")


def made_up_keys(rows: Rows, pair_id: str | None) -> tuple[Keys, Keys]:
    """Ids for pairs that have none, as AWS's accuracy walkthrough gives them: pair0_0, pair0_1, pair1_0..."""
    numbers = rows.keys(pair_id) if pair_id else row_ids(len(rows))
    if pair_id and (repeats := distinct(numbers)[1] != np.arange(len(rows))).any():
        raise rows.fault(pair_id, repeats.argmax(), "is also the id of an earlier pair. Give each its own.")
    left, right = (pc.binary_join_element_wise("pair", numbers, side, "") for side in ("_0", "_1"))
    return Keys(left), Keys(right)


def side_fields(rows: Rows, layout: Layout) -> list[pa.Table]:
    return [pa.table({name: rows.field(column) for name, column in side.items()}) for side in layout.sides]


def with_carried_records(pairs: Pairs, sides: list[pa.Table], layout: Layout) -> Pairs:
    sources = _carried_records(pairs, sides, layout)
    # Only an id that stands for two different records proves that there are two tables.
    across = (
        len(sources) == 2
        and pairs.left.sources is None
        and pc.any(pc.is_in(pairs.left.ids, pairs.right.ids)).as_py()
    )
    return replace(pairs, records=sources, across=across)


def _carried_records(pairs: Pairs, sides: list[pa.Table], layout: Layout) -> tuple[Source, ...]:
    """One source, unless the file names its sources or its two sides cannot be the same table."""
    left, right = pairs.left, pairs.right
    if left.sources is None or right.sources is None:
        if _are_two_tables(layout, (left, right), sides):
            return tuple(map(_once_each, _TWO_SOURCES, (left.ids, right.ids), sides))
        return (_once_each(FRAME_SOURCE, _interleaved(left.ids, right.ids), _stacked(sides)),)
    ids, fields = _interleaved(left.ids, right.ids), _stacked(sides)
    names, places = distinct(_interleaved(left.sources, right.sources))
    check_source_count(pairs.origin, len(names))
    return tuple(
        _once_each(name, ids.filter(places == place), fields.filter(places == place))
        for place, name in enumerate(names.to_pylist())
    )


def _are_two_tables(layout: Layout, keys: tuple[Keys, Keys], sides: list[pa.Table]) -> bool:
    if set(sides[0].column_names) != set(sides[1].column_names):
        return True
    on_right = pc.index_in(keys[0].ids, keys[1].ids)
    if on_right.null_count == len(on_right):
        return layout.preset.across
    shared = sides[0].filter(on_right.is_valid())
    return not shared.equals(sides[1].select(shared.column_names).take(on_right.drop_null()))


def _turn_about(count: int) -> pa.Array:
    return pa.array(np.arange(2 * count).reshape(2, count).T.ravel())


def _interleaved(left: pa.ChunkedArray, right: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array(left.chunks + right.chunks, left.type).take(_turn_about(len(left)))


def _stacked(sides: list[pa.Table]) -> pa.Table:
    """Both sides' fields, row about. A field that holds lists on one side does on both."""
    lists = {field.name for side in sides for field in side.schema if pa.types.is_list(field.type)}
    alike = [
        pa.table(
            {
                column: _as_lists(side[column]) if column in lists else side[column]
                for column in side.column_names
            }
        )
        for side in sides
    ]
    return pa.concat_tables(alike, promote_options="default").take(_turn_about(len(sides[0])))


def _as_lists(values: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if pa.types.is_list(values.type):
        return values
    return pa.array([None if text is None else [text] for text in values.to_pylist()], pa.list_(pa.string()))


def _once_each(name: str, ids: pa.ChunkedArray, fields: pa.Table) -> Source:
    first = np.unique(distinct(ids)[1], return_index=True)[1]
    return Source(name, ids.take(first), fields.take(first))
