"""Parquet, Stata, SPSS and SAS files, Arrow tables and pandas frames, whose columns come with types."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.errors import InputError
from reviewapp.tables.frames import collected, engine_of, unwrapped
from reviewapp.tables.limits import check_shape, check_size
from reviewapp.tables.nested import flatten
from reviewapp.tables.options import File
from reviewapp.tables.table import UNNAMED, Table, in_memory, name_columns

STATISTICAL = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def open_parquet(file: File, source: Path | pa.NativeFile) -> Table:
    import pyarrow.parquet as pq

    try:
        stored = pq.read_metadata(source)
        schema = stored.schema.to_arrow_schema()
        groups = list(map(stored.row_group, range(stored.num_row_groups)))
        check_size(file.name, sum(group.total_byte_size for group in groups))
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        # The stored sizes count a repeated text once, so text is measured before it is spelled out.
        coded = {chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page}
        names = dict(zip(parquet_header(file, schema), schema.names, strict=True))
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise damaged(file) from error
    index = range_index(schema, stored.num_rows)

    def load(wanted: list[str]) -> pa.Table:
        check_shape(file.name, len(wanted), stored.num_rows)
        own = [names[column] for column in wanted if column in names]
        try:
            cells = pq.ParquetFile(source, metadata=stored, read_dictionary=list(coded)).read(own)
            cells.validate(full=True)
            check_size(
                file.name, sum(_text_bytes(chunk) for column in cells.columns for chunk in column.chunks)
            )
            columns = {name: cells[name].cast(schema.field(name).type) for name in own}
        except (pa.ArrowException, OSError, KeyError) as error:
            raise damaged(file) from error
        return pa.table({name: columns[names[name]] if name in names else index[name] for name in wanted})

    table = Table(file, list(names | index), load)
    return open_frame(file, load(table.columns)) if any(map(_holds_objects, schema.types)) else table


def damaged(file: File) -> InputError:
    return InputError(f"{file.name} is a damaged Parquet file. Copy or write it again.")


def parquet_header(file: File, schema: pa.Schema) -> list[str]:
    return name_columns(file, ["" if name.startswith("__index_level_") else name for name in schema.names])


def range_index(schema: pa.Schema, rows: int) -> dict[str, range]:
    """Of evenly spaced ids, pandas keeps only three numbers."""
    with suppress(ValueError, TypeError, LookupError, OverflowError):  # Others write such notes too.
        kept = schema.pandas_metadata["index_columns"][0]
        ids = range(kept["start"], kept["stop"], kept["step"])
        return {str(kept["name"]): ids} if kept["name"] and len(ids) == rows else {}
    return {}


def holders(schema: pa.Schema, names: list[str], wanted: list[str] | None) -> list[str]:
    """The stored columns that give the `wanted` ones, or all. `names` are theirs once they are opened."""
    own = zip(schema, names, strict=True)
    found = [field.name for field, name in own if not wanted or name in wanted or _holds_objects(field.type)]
    return found or schema.names[:1]


def joined(file: File, parts: list[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(parts, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"{file.name}: the parts' types differ ({error}). Write them again.") from error


def _text_bytes(values: pa.Array) -> int:
    if pa.types.is_nested(values.type):
        return sum(map(_text_bytes, values.flatten() if pa.types.is_struct(values.type) else [values.values]))
    if not pa.types.is_dictionary(values.type) or pa.types.is_primitive(values.type.value_type):
        return 0
    return int(pc.sum(pc.binary_length(values.dictionary).take(values.indices), min_count=0).as_py())


def open_statistical(file: File, data: bytes, suffix: str) -> Table:
    """A coded value is read as its label, which is what the package shows."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{STATISTICAL[suffix]}")
    labels = {"apply_value_formats": True} if suffix in (".dta", ".sav", ".zsav") else {}
    try:
        about = read(io.BytesIO(data), metadataonly=True, encoding=file.told.get("encoding"))[1]
        check_shape(file.name, about.number_columns, about.number_rows or 0)
        return open_frame(file, read(io.BytesIO(data), encoding=file.told.get("encoding"), **labels)[0])
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        remedy = file.remedy("If its text is at fault", encoding="NAME")
        raise InputError(f"{file.name} cannot be read as a {suffix} file ({error}).", remedy) from error


def open_frame(file: File, given: Any) -> Table:
    given = collected(given) if engine_of(given := unwrapped(given)) else given
    named = (
        zip(given.column_names, given.columns, strict=True)
        if isinstance(given, pa.Table)
        else _from_pandas(given)
    )
    flat: list[tuple[str, Any]] = []
    for column, values in named:
        if isinstance(values, list) or _holds_objects(values.type):
            cells = values if isinstance(values, list) else values.to_pylist()
            flat += flatten(file.name, [{column: cell} for cell in cells]).items()
        else:
            flat.append((column, values))
    return in_memory(file, (column for column, _ in flat), (values for _, values in flat))


def _from_pandas(given: Any) -> list[tuple[str, Any]]:
    """A frame, series or index. An index that is more than the rows' places becomes the first columns."""
    import pandas as pd

    if not isinstance(given, pd.DataFrame | pd.Series | pd.Index):
        raise InputError(
            "Give a file's path, a pandas, Polars or Spark frame, an Arrow table, a DuckDB relation or "
            f"Splink's result, not {type(given).__name__}."
        )
    frame = pd.DataFrame(index=given) if isinstance(given, pd.Index) else pd.DataFrame(given)
    index = frame.index
    names = [] if isinstance(index, pd.RangeIndex) and index.name is None else index.names
    levels = [
        (f"{UNNAMED}{level}" if name is None else name, index.get_level_values(level))
        for level, name in enumerate(names)
        if name is None or name not in frame.columns
    ]
    return [(str(column), _as_arrow(values)) for column, values in (*levels, *frame.items())]


def _as_arrow(values: Any) -> pa.Array | list[Any]:
    with suppress(pa.ArrowException, OverflowError):  # Values of mixed types, or integers beyond 64 bits.
        array = pa.array(values, from_pandas=True)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not isinstance(kind, pa.BaseExtensionType):  # Arrow would show a period as a count of months.
            return array
    return [None if missing else value for value, missing in zip(values, values.isna(), strict=True)]


def _holds_objects(kind: pa.DataType) -> bool:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind)
    return bool(pa.types.is_nested(kind.value_type if is_list else kind))
