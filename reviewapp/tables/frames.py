"""Other engines' frames. None of those libraries is imported unless a frame of its own is given."""

from contextlib import suppress
from typing import Any, Literal, Protocol

import pyarrow as pa

Engine = Literal["pyspark", "duckdb", "polars"]
_ENGINES: tuple[Engine, ...] = ("pyspark", "duckdb", "polars")
_FRAMES = ("DataFrame", "LazyFrame", "DuckDBPyRelation", "Relation")


class Frame(Protocol):
    """A Spark or Polars frame, a DuckDB relation, or Splink's result."""

    @property
    def columns(self) -> Any: ...


def _classes(given: object) -> set[tuple[str, str]]:
    return {(kind.__module__.partition(".")[0].lstrip("_"), kind.__name__) for kind in type(given).__mro__}


def engine_of(given: object) -> Engine | None:
    classes = _classes(given)
    return next((engine for engine in _ENGINES for name in _FRAMES if (engine, name) in classes), None)


def unwrapped(given: Any) -> Any:
    """Splink's result as a frame of the engine that holds it. Anything else, as it is."""
    if ("splink", "SplinkDataFrame") not in _classes(given):
        return given
    with suppress(NotImplementedError):
        return given.as_spark_dataframe()
    with suppress(NotImplementedError):
        return given.as_duckdbpyrelation()
    return given.as_pandas_dataframe()


def count_rows(frame: Any) -> int:
    engine = engine_of(frame)
    if engine == "polars":
        import polars

        return int(frame.lazy().select(polars.len()).collect().item())
    return int(frame.count() if engine == "pyspark" else frame.aggregate("count(*)").fetchall()[0][0])


def collected(frame: Any) -> pa.Table:
    engine = engine_of(frame)
    if engine == "polars":
        import polars

        return frame.lazy().collect(engine="streaming").to_arrow(compat_level=polars.CompatLevel.oldest())
    return frame.toArrow() if engine == "pyspark" else in_utc(frame.to_arrow_table())


def in_utc(cells: pa.Table) -> pa.Table:
    """DuckDB gives times in its session's zone, so that another machine would see other values."""
    fields = (
        field.with_type(pa.timestamp(field.type.unit, "UTC")) if getattr(field.type, "tz", None) else field
        for field in cells.schema
    )
    return cells.cast(pa.schema(fields))
