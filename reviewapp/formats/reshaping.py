"""For the tools whose files are not one row a pair or a record, and the few that need a closer look."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np

from reviewapp.errors import InputError
from reviewapp.formats.columns import Columns, looks_like_id
from reviewapp.stats.clusters import connect, count_pairs, pairs_inside
from reviewapp.stats.pairs import decode, encode
from reviewapp.tables.arrays import distinct
from reviewapp.tables.nested import flatten
from reviewapp.tables.table import Table, in_memory, plain

MAX_GROUP_PAIRS = 10_000_000
_DITTO_FIELD = re.compile(r"COL (.*?) VAL ?(.*?) *(?=COL |$)")


def _holding(table: Table, columns: Mapping[str, Any]) -> Table:
    return in_memory(table.file, columns, columns.values(), notes=table.notes)


def _wide(table: Table, pairs: Sequence[Sequence[dict[str, Any]]], **more: Any) -> Table:
    """Twin columns from pairs of whole records."""
    sides = (flatten(table.file.name, [pair[side] for pair in pairs]) or {"id": []} for side in (0, 1))
    twins = {
        f"{name}_{mark}": cells
        for mark, side in zip("lr", sides, strict=True)
        for name, cells in side.items()
    }
    return _holding(table, twins | more)


def _check_pair_count(table: Table, count: int) -> None:
    if count > MAX_GROUP_PAIRS:
        raise InputError(f"{table.file.name}: its groups hold more than {MAX_GROUP_PAIRS:,} pairs.")


def dedupe_training(table: Table) -> Table | None:
    """A pair in both lists is dedupe's way to say unsure."""

    def bare(value: Any) -> Any:  # Tuples and sets are wrapped in an object that names their class.
        return value["__value__"] if isinstance(value, dict) and "__value__" in value else value

    lists = table.objects[0] if len(table.objects) == 1 else {}
    if not all(isinstance(lists.get(key), list) for key in ("match", "distinct")):
        return None
    labels: dict[str, str] = {}
    for key in ("match", "distinct"):
        for number, pair in enumerate(map(bare, lists[key]), start=1):
            if not (
                isinstance(pair, list) and [isinstance(one, dict) and bool(one) for one in pair] == [True] * 2
            ):
                raise InputError(
                    f"{table.file.name}: item {number} of {key!r} must be a list of two records."
                )
            text = json.dumps([{name: bare(value) for name, value in sorted(one.items())} for one in pair])
            labels[text] = key if labels.get(text, key) == key else "unsure"
    return _wide(table, list(map(json.loads, labels)), label=list(labels.values()))


def _ditto_record(given: Any) -> dict[str, Any]:
    return given if isinstance(given, dict) else dict(_DITTO_FIELD.findall(str(given))) or {"text": given}


def ditto_output(table: Table) -> Table | None:
    """Its verdicts are predictions, and its confidence is in the verdict given, not in a match."""
    objects = table.objects or table.read(table.columns, keep_empty=True).cells.to_pylist()
    if not objects or not objects[0].keys() >= {"left", "right"}:
        return None
    rows = table.read(names := Columns(table).named("match matchconfidence"), keep_empty=True)
    verdicts, confidence = map(rows.floats, names)
    scores = np.where(verdicts == 1, confidence, 1 - confidence)
    pairs = [[_ditto_record(row.get(side)) for side in ("left", "right")] for row in objects]
    if ((scores >= 0.5) != (verdicts == 1)).any():  # It ran with a threshold of its own.
        note = f"{table.file.name}: Ditto did not cut at 0.5, so the score is its verdict, as 1 or 0."
        table, scores = replace(table, notes=(*table.notes, note)), verdicts
    return _wide(table, pairs, score=scores)


def ditto_training(table: Table) -> Table | None:
    """Three cells and no header, so the first pair was taken for one."""
    if len(table.columns) != 3 or not table.top or not all(map(_DITTO_FIELD.match, table.columns[:2])):
        return None
    below = zip(*table.read(table.columns).cells.to_pydict().values(), strict=True)
    rows = [table.top[0], *below]
    return _wide(table, [list(map(_ditto_record, row[:2])) for row in rows], label=[row[2] for row in rows])


def nomenklatura_resolver(table: Table) -> Table | None:
    """Matches join records into entities, often through a made-up NK- id. Other edges span two entities."""
    edges = {}
    for row in table.objects:
        if row.get("2") not in ("positive", "negative", "unsure", "no_judgement"):
            return None
        edges[tuple(sorted((str(row["0"]), str(row["1"]))))] = None if row.get("6") else row["2"]
    numbers = {
        name: number for number, name in enumerate(dict.fromkeys(end for edge in edges for end in edge))
    }
    joined = np.array(
        [[numbers[end] for end in edge] for edge, said in edges.items() if said == "positive"], int
    )
    entity = dict(zip(numbers, connect(encode(*joined.reshape(-1, 2).T), len(numbers)), strict=True))
    members = defaultdict(list)
    for name in (name for name in numbers if not name.startswith("NK-")):
        members[entity[name]].append(name)
    apart = {
        (*sorted((entity[one], entity[other])),): label
        for verdict, label in (("unsure", "unsure"), ("negative", "no"))
        for (one, other), said in edges.items()
        if said == verdict and entity[one] != entity[other]
    }
    inside = sum(len(ids) * (len(ids) - 1) // 2 for ids in members.values())
    _check_pair_count(table, inside + sum(len(members[one]) * len(members[other]) for one, other in apart))
    rows = [(*pair, "yes") for ids in members.values() for pair in combinations(ids, 2)]
    rows += [(*pair, label) for (a, b), label in apart.items() for pair in product(members[a], members[b])]
    columns = {name: [row[at] for row in rows] for at, name in enumerate(("id_l", "id_r", "label"))}
    return _holding(table, columns) if edges else None


def annotations(table: Table) -> Table | None:
    """recordlinkage's annotator. A pair with no label was not judged."""
    try:
        pairs = table.objects[0]["pairs"]
        records = [
            [
                {field[side]["name"]: field[side]["value"] for field in pair.get("fields", ())}
                | {"unique_id": pair["identifiers"][side]["record"]}
                for side in "ab"
            ]
            for pair in pairs
        ]
    except LookupError, TypeError, AttributeError:
        return None
    labels = flatten(table.file.name, [{"label": pair.get("label")} for pair in pairs])
    return _wide(table, records, **labels)


def zingg_groups(table: Table) -> Table:
    """A group's label holds for every pair in it. z_zid numbers the rows in Spark's order, so it is no id."""
    columns, rows = Columns(table), table.read(table.columns)
    group, label = columns.named("zcluster zismatch")
    codes = distinct(rows.keys(group))[1]
    _check_pair_count(table, count_pairs(codes, None))
    one, other = decode(np.sort(pairs_inside(codes, np.zeros_like(codes), False, MAX_GROUP_PAIRS)))
    said = distinct(rows.text(label))[1]
    differs = np.isin(np.arange(len(rows)), other[said[one] != said[other]])
    rows.refuse(label, differs, "differs from the rest of its group. Give a group one label.")
    fields = [
        name
        for name in columns.names
        if not re.fullmatch("z(zid|cluster|prediction|score|ismatch)", plain(name))
    ]
    twins = {
        f"{name}_{mark}": rows.cells[name].take(at)
        for mark, at in (("l", one), ("r", other))
        for name in fields
    }
    ids = [name for name in fields if looks_like_id(name)]
    if len(ids) == 1 and not columns.choose("id"):
        table = replace(table, file=replace(table.file, told={**table.file.told, "id_column": ids[0]}))
    return _holding(table, twins | {label: rows.cells[label].take(one)})


def _renamed(table: Table, names: Mapping[str, str]) -> Table:
    old = {names.get(column, column): column for column in table.columns}
    return replace(
        table,
        columns=list(old),
        top=(),
        load=lambda new: table.load([old[name] for name in new]).rename_columns(new),
    )


def reclin2(table: Table) -> Table | None:
    """.x and .y are row numbers. Linked records have those endings on their fields, and may have ids."""
    ends = {
        name: f"{name[:-2] or 'row'}_{'l' if name[-1] == 'x' else 'r'}"
        for name in table.columns
        if name.endswith((".x", ".y"))
    }
    return _renamed(table, ends) if {".x", ".y"} <= ends.keys() else None


def csvlink(table: Table) -> Table | None:
    """Two files' rows side by side, so the header starts over with its first name, or repeats its id."""
    names = Columns(table).names
    if len(names) < 2 or names[0].isdigit() or f"{names[0]}.1" not in names[2:] or f"{names[0]}.2" in names:
        return None
    half = names.index(f"{names[0]}.1")
    return _renamed(
        table, {name: f"{name.removesuffix('.1')}_{'lr'[at >= half]}" for at, name in enumerate(names)}
    )


def only_two_columns(table: Table) -> Table | None:
    return table if len(Columns(table).names) == 2 else None


def refuse_crow_clusters(table: Table) -> None:
    raise InputError(
        f"{table.file.name} is a CROW cluster file, which is not read: its cluster column is the group that "
        "was shown, and the answers are in Match. Write them as labelled pairs."
    )


def senzing_entities(table: Table) -> Table | None:
    """One entity a line, with its records inside. Its relatives stand beside it, and are left out."""
    rows = []
    for number, item in enumerate(table.objects, start=1):
        match item.get("RESOLVED_ENTITY"):
            case {"ENTITY_ID": entity, "RECORDS": [*records]} if all(isinstance(r, dict) for r in records):
                kept = ("DATA_SOURCE", "RECORD_ID", "MATCH_KEY")
                rows += [{"RESOLVED_ENTITY_ID": entity} | {key: r.get(key) for key in kept} for r in records]
            case _:
                raise InputError(f"{table.file.name}: entity {number} lacks its ENTITY_ID or its RECORDS.")
    return _holding(table, flatten(table.file.name, rows)) if rows else None
