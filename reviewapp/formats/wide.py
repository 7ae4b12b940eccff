"""The records inside wide pairs, which hold both records' fields in each row."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.keys.inputs import ONE_SOURCE, TWO_SOURCES, Pairs, Source
from reviewapp.tables.arrays import distinct, is_repeat
from reviewapp.tables.limits import check_source_count


def with_carried_records(pairs: Pairs, sides: list[pa.Table]) -> Pairs:
    """They are one source, unless the file names its sources or its two sides cannot be the same table."""
    left, right = pairs.left, pairs.right
    if left.sources is None and _are_two_tables(pairs, sides):
        # Only an id that stands for two different records proves that there are two.
        across = pc.any(pc.is_in(left.ids, right.ids)).as_py()
        return replace(
            pairs,
            records=tuple(map(_once_each, TWO_SOURCES, (left.ids, right.ids), sides, strict=False)),
            across=across,
        )
    order = np.arange(2 * len(left.ids)).reshape(2, -1).T.ravel()
    ids = pa.chunked_array(left.ids.chunks + right.ids.chunks).take(order)
    fields = _stacked(sides).take(order)
    if left.sources is None or right.sources is None:
        return replace(pairs, records=(_once_each(ONE_SOURCE, ids, fields),), across=False)
    names, places = distinct(pa.chunked_array(left.sources.chunks + right.sources.chunks).take(order))
    check_source_count(pairs.origin, len(names))
    own = {name: places == place for place, name in enumerate(names.to_pylist())}
    return replace(
        pairs, records=tuple(_once_each(name, ids.filter(at), fields.filter(at)) for name, at in own.items())
    )


def _are_two_tables(pairs: Pairs, sides: list[pa.Table]) -> bool:
    if set(sides[0].column_names) != set(sides[1].column_names):
        return True
    on_right = pc.index_in(pairs.left.ids, pairs.right.ids)
    if on_right.null_count == len(on_right):
        return pairs.across
    shared = sides[0].filter(on_right.is_valid())
    return not shared.equals(sides[1].select(shared.column_names).take(on_right.drop_null()))


def _stacked(sides: list[pa.Table]) -> pa.Table:
    """A field that holds lists on one side does on both."""
    lists = {
        field.name: field.type for side in sides for field in side.schema if pa.types.is_list(field.type)
    }
    columns = [dict(zip(side.column_names, side.columns, strict=True)) for side in sides]
    for side in columns:
        for name in (name for name in lists if name in side and side[name].type == pa.string()):
            side[name] = pa.array([text and [text] for text in side[name].to_pylist()], lists[name])
    return pa.concat_tables(map(pa.table, columns), promote_options="default")


def _once_each(name: str, ids: pa.ChunkedArray, fields: pa.Table) -> Source:
    first = ~is_repeat(ids)
    return Source(name, ids.filter(first), fields.filter(first))
