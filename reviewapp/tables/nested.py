"""JSON Lines, JSON arrays and other nested records, flattened to columns of text or lists of text."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from reviewapp.domain import Value
from reviewapp.errors import InputError
from reviewapp.tables.limits import MAX_COLUMNS, MAX_JSON_DEPTH, check_shape
from reviewapp.tables.options import File
from reviewapp.tables.table import Table, in_memory

_SPACE = re.compile(r"\s*")


def _spelling(number: str) -> str:
    """Numbers keep their spelling, so that no id is rounded. But as in a frame, 7.0 and 7E0 are the id 7."""
    if "e" in number.lower() and abs(value := float(number)) < 2**53 and value.is_integer():
        return str(int(value))
    return number.removesuffix(".0")


_INFINITIES = {"Infinity": "inf", "-Infinity": "-inf"}
_DECODER = json.JSONDecoder(parse_int=str, parse_float=_spelling, parse_constant=_INFINITIES.get)


def open_json(file: File, data: bytes) -> Table:
    try:
        objects = list(_objects(data.decode()))
        columns = flatten(file.name, objects)
        return in_memory(file, columns, columns.values(), objects=objects)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file.name}, line {error.lineno}: this is not valid JSON ({error.msg})."
        ) from error
    except RecursionError as error:
        raise _too_deep(file.name) from error
    except UnicodeEncodeError as error:
        raise InputError(f"{file.name}: {error.object[:60]!r} holds half of a \\u escape pair.") from error


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """One for each row. A row that is an array has its places as keys."""
    end = 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        value, end = _DECODER.raw_decode(text, start)
        is_rows = isinstance(value, list) and all(isinstance(item, dict | list) for item in value)
        for row in value if is_rows else [value]:
            if not isinstance(row, dict | list):
                raise json.JSONDecodeError('each row must be an object, such as {"id": "1"}', text, start)
            yield row if isinstance(row, dict) else {str(place): item for place, item in enumerate(row)}


def flatten(name: str, objects: Sequence[dict[str, Any]]) -> dict[str, pa.Array]:
    """One column a key. An inner object's keys become `outer.inner`; a list of objects lends its own keys."""
    rows: list[dict[str, Value]] = []
    is_list: dict[str, bool] = {}
    for item in objects:
        row: dict[str, Value] = {}
        _add_object(name, row, item, "", 1)
        for key, value in row.items():
            is_list[key] = is_list.get(key) or isinstance(value, list)
        rows.append(row)
        if len(is_list) > MAX_COLUMNS:
            break
    check_shape(name, len(is_list), len(rows))
    return {key: _column([row.get(key) for row in rows], listed) for key, listed in is_list.items()}


def _add_object(name: str, row: dict[str, Value], item: dict[str, Any], prefix: str, depth: int) -> None:
    for key, value in item.items():
        if type(value) is str and prefix + key not in row:
            row[prefix + key] = value
        else:
            _add(name, row, prefix, key, value, depth)


def _add(name: str, row: dict[str, Value], prefix: str, key: str, value: Any, depth: int) -> None:
    if depth > MAX_JSON_DEPTH:
        raise _too_deep(name)
    column = prefix + key
    if isinstance(value, dict):
        _add_object(name, row, value, f"{column}.", depth + 1)
    elif isinstance(value, list | tuple):
        if not any(isinstance(item, dict) for item in value):
            row[column] = _listed(row.get(column))
        for item in value:
            if isinstance(item, dict):
                _add_object(name, row, item, prefix, depth + 1)
            else:
                _add(name, row, prefix, key, item, depth + 1)
    elif value is None:
        row.setdefault(column, None)
    else:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        text = _spelling(text) if isinstance(value, float) else text
        if row.get(column) is None:
            row[column] = text
        else:
            row[column] = values = _listed(row[column])
            values.append(text)


def _listed(value: Value) -> list[str]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _column(values: list[Value], is_list: bool) -> pa.Array:
    if is_list:
        lists = [[text for text in _listed(value) if text] or None for value in values]
        return pa.array(lists, pa.list_(pa.string()))
    return pa.array([value or None for value in values], pa.string())


def _too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested more than {MAX_JSON_DEPTH} levels deep. Give one record a line.")
