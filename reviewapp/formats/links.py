"""Matchers' outputs and truth files, as pairs or clusters."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewapp.domain import DESIGN_COLUMNS
from reviewapp.errors import InputError, Remedy
from reviewapp.formats.adapters import ANY_CLUSTERS, ANY_PAIRS, HISTORY
from reviewapp.formats.contents import check_rows, identify
from reviewapp.formats.history import DETAILS, with_history
from reviewapp.formats.ids import doubtful_clusters, doubtful_partners, from_row_numbers, is_none
from reviewapp.formats.labels import Use, read_labels, read_scores
from reviewapp.formats.layout import Layout, find_layout
from reviewapp.formats.records import first_row, read_sources, row_ids, source_name
from reviewapp.formats.unused import check_unused
from reviewapp.formats.wide import with_carried_records
from reviewapp.keys.inputs import Clusters, Keys, Pairs, Source
from reviewapp.tables.arrays import code_texts, distinct, is_repeat
from reviewapp.tables.formulas import unshield
from reviewapp.tables.options import ReadOptions, row_remedies
from reviewapp.tables.reading import TableInput, open_table
from reviewapp.tables.table import Table, plain
from reviewapp.tables.values import Rows, matches

_ROLES = [option.removesuffix("_column") for option in ReadOptions.__annotations__ if "_column" in option]
_TWO_ENDS = ({"left", "right"}, {"source", "target"}, {"from", "to"})


def read_links(
    given: TableInput, options: ReadOptions, *, records: Sequence[Source] = (), use: Use = Use.EITHER
) -> Pairs | Clusters:
    """`records` serve files with no ids. With none, a file for a new project gives those that it holds."""
    return links_in(open_table(given, options, use), source_name(given), records, use)


def links_in(
    table: Table,
    source: str,
    records: Sequence[Source],
    use: Use,
    with_rows: Callable[[Layout], Layout] = lambda layout: layout,
) -> Pairs | Clusters:
    """If `table` is only a head, `with_rows` gives its layout the rows. `source` names its records."""
    layout = find_layout(table)
    columns, file = layout.columns, layout.columns.file
    columns.check_told(alone=False, roles=_ROLES)
    notes = [f"Read {file.name} as {layout.describe()}.", *columns.table.notes]
    notes += [
        f"{file.name} has no column {file.told[f'{role}_column']!r}, so that option was not used for it."
        for role in _ROLES
        if columns.wanted(role) and not columns.told(role) and role not in ("id", "source")
    ]
    check_unused(layout, use)
    _check_id_is_no_field(layout, records)
    layout = with_rows(layout)
    links: Pairs | Clusters
    if "cluster" in layout.roles:
        links = _clusters(layout, records, notes)
        if use is Use.EITHER and not records and set(layout.unused) - set(columns.usual("score")):
            links = replace(links, records=tuple(read_sources(layout.columns, layout.roles, None, source)[0]))
    else:
        links = _pairs(layout, records, notes, use)
    overruled = [
        role
        for role in ("cluster", "label", "score")
        if columns.told(role) and set(columns.usual(role)) - {columns.told(role)}
    ]
    links = replace(links, notes=(*notes, *links.notes), overruled=bool(overruled))
    return _as_truth(links) if use is Use.TRUTH else links


def _check_id_is_no_field(layout: Layout, records: Sequence[Source]) -> None:
    """Ids called row_key must not be looked up among the records' `id`, if they have a row_key too."""
    columns, twin = layout.columns, (layout.roles.get("left", ""), layout.roles.get("right", ""))
    name = columns.twins[twin].stem if twin in columns.twins else plain(layout.roles.get("id", ""))
    fields = [field for source in records for field in source.fields.column_names if plain(field) == name]
    is_told = "ids_are" in columns.file.told or layout.tool.exact_ids or layout.tool.first_row
    if name in ("row", "index", "idx") and twin in columns.twins and not fields and not is_told:
        numbered = [source.ids for source in records if matches(source.ids[:1], r"^\d+$").any()]
        if any(not ids.equals(row_ids(len(ids), 0)) for ids in numbered):
            remedies = row_remedies(columns.file, (0, 1))
            remedies.append(columns.file.remedy("If they are the records' ids", ids_are="text"))
            raise columns.ask(f": {twin[0]!r} and {twin[1]!r} could hold row numbers, and not ids.", remedies)
    if name and len(fields) >= len(records) > 0 and not is_told:
        raise InputError(
            f"{columns.file.name} knows records by {fields[0]!r}, which is a field of theirs, not their id.",
            Remedy("When giving the records, to make it their id", "records", id_column=fields[0]),
            columns.file.remedy("If it does hold their ids", ids_are="text"),
        )


def _as_truth(links: Pairs | Clusters) -> Pairs | Clusters:
    """Scored pairs are no list of matches. Scores that are all 0 or 1 are labels; others are asked about."""
    links = replace(links, whole_entities=bool(links.file.told.get("whole_entities")))
    if isinstance(links, Clusters) or links.labels is not None or links.scores is None:
        return links
    if links.file.told.get("label_column") == "-":
        return replace(links, scores=None)
    if not np.isin(links.scores, (0, 1)).all():
        raise InputError(
            f"{links.origin} has scores and no labels, so it looks like a matcher's output, not the truth. "
            "Score it, or add it as a matcher.",
            links.file.remedy("If it has labels", label_column="COLUMN"),
            links.file.remedy("If every row is a match", label_column="-"),
        )
    note = f"{links.origin}: its scores are all 0 or 1, so they are read as labels."
    return replace(links, scores=None, labels=links.scores.astype(np.int8), notes=(*links.notes, note))


def _without(rows: Rows, dropped: np.ndarray, reason: str, notes: list[str]) -> Rows:
    if count := np.count_nonzero(dropped):
        notes.append(f"{rows.file.name}: left out {count:,} of its rows, which {reason}.")
    return rows.where(~dropped)


def _clusters(layout: Layout, records: Sequence[Source], notes: list[str]) -> Clusters:
    roles, columns, file, start = layout.roles, layout.columns, layout.columns.file, first_row(layout.columns)
    if "id" not in roles and start is None:
        remedies = [
            file.remedy("To name it", id_column=next(iter(columns.indexes), "COLUMN")),
            Remedy("If its rows are in the records' own order", row_ids=True),
        ]
        raise columns.ask(
            f" holds {layout.tool.name}, but no id column that can be told by its name.", remedies
        )
    rows = columns.table.read(
        roles.values() if "id" in roles else columns.table.columns,
        keep_empty=not roles.keys() & {"id", "source"},
    )
    if "id" not in roles:  # Each source's rows are numbered apart, as its file of records is.
        groups = distinct(rows.keys(roles["source"]))[1] if "source" in roles else np.zeros(len(rows), int)
        order = np.argsort(groups, kind="stable")
        places = (np.arange(len(rows)) - np.searchsorted(groups[order], groups[order]))[np.argsort(order)]
        keys = check_rows(rows, layout.unused, groups, places, records) if records else None
        ids = keys.ids if keys else row_ids(len(rows), start or 0).take(places)
        added = {"(id)": ids} | ({"(source)": keys.sources} if keys else {})
        rows = replace(rows, cells=pa.table({name: rows.cells[name] for name in roles.values()} | added))
        roles = roles | {name.strip("()"): name for name in added}
    if layout.tool.members:
        rows = _without(rows, ~layout.tool.members(rows, roles), "put no record in a cluster", notes)
    # A number that the user calls missing is so as a cluster. A record can still have it as its id.
    rows = _without(rows, is_none(rows.keeping(r"\d+"), roles["id"], records), "have no id", notes)
    keys = _keys(rows.keeping(r"\d+"), roles["id"], roles.get("source"))
    doubts = doubtful_clusters(rows.text(roles["cluster"]), by_tool=layout.tool is not ANY_CLUSTERS)
    alone = is_none(rows, roles["cluster"], least=2, doubts=doubts)
    rows.refuse_rounded(roles["cluster"])
    rules = rows.text(roles["rule"]) if "rule" in roles else None
    chunks = [
        chunk.fill_null(" ") if chunk.null_count else chunk for chunk in rows.text(roles["cluster"]).chunks
    ]
    del rows  # Or the clusters' text would be held twice while it is coded.
    names, codes = code_texts(chunks)
    codes = np.where(alone, len(names) + alone.cumsum(dtype=np.int32), codes)
    if alone.any():
        notes.append(
            f"{file.name}: {np.count_nonzero(alone):,} records have no cluster, so each stands alone."
        )
    answers = set(columns.names) - set(layout.unused) | set(columns.usual("score"))
    return Clusters(file, layout.roles, keys, codes, answers=tuple(answers), rules=rules)


def _pairs(layout: Layout, records: Sequence[Source], notes: list[str], use: Use) -> Pairs:
    roles, tool, table = layout.roles, layout.tool, layout.columns.table
    carries = use is Use.EITHER and not records
    # Fields can be most of a file. They tell records with no ids apart, and show if two tables are the same.
    sides = layout.sides if carries or "left" not in roles or tool.across else ({}, {})
    details = {name: column for name in DETAILS if tool is HISTORY and (column := layout.columns.first(name))}
    design = [name for name in DESIGN_COLUMNS if name in layout.columns.names and "weight" in roles]
    rows = table.read([*roles.values(), *sides[0].values(), *sides[1].values(), *details.values(), *design])
    if tool.shielded and table.delimiter:
        rows = replace(rows, cells=pa.table(list(map(unshield, rows.cells.columns)), rows.cells.column_names))
    rows = _without(rows, _has_no_partner(rows, layout, records), "pair a record with none", notes)
    pairs = _with_answers(_keyed(rows, layout, records), rows.keeping(r"0(\.0)?"), layout, notes, use)
    if "reviewer" in roles:
        pairs = with_history(pairs, rows, details)
    if unused := [name for name in layout.unused if not any(name in side.values() for side in layout.sides)]:
        notes.append(f"{table.file.name}: columns not used: {', '.join(unused[:12])}.")
    if not sides[0] or not len(rows):
        return pairs
    fields = [pa.table({name: rows.field(column) for name, column in side.items()}) for side in sides]
    if "left" not in roles and records:
        return identify(pairs, fields, records)
    if "left" not in roles:
        first = " and ".join(keys.ids[0].as_py() for keys in (pairs.left, pairs.right))
        notes.append(f"{table.file.name} has no record ids, so its first pair's are {first}, and so on.")
    return with_carried_records(pairs, fields)


def _has_no_partner(rows: Rows, layout: Layout, records: Sequence[Source]) -> np.ndarray:
    roles, tool, lone = layout.roles, layout.tool, np.zeros(len(rows), bool)
    if "left" in roles and not tool.exact_ids:
        left, right = roles["left"], roles["right"]
        could_be_join = tool is ANY_PAIRS and "label" not in roles and rows.file.told.get("ids_are") != "text"
        doubts = doubtful_partners(rows.text(left), rows.text(right)) if could_be_join else []
        return is_none(rows, left, records) | is_none(rows, right, records, doubts=doubts)
    for side in filter(None, layout.sides if tool.reshape and tool.across else ()):  # csvlink's blank half.
        lone |= np.all([rows.cells[column].is_null() for column in side.values()], axis=0)
    return lone


def _keyed(rows: Rows, layout: Layout, records: Sequence[Source]) -> Pairs:
    roles, file = layout.roles, rows.file
    kind = file.told.get("ids_are", "")
    is_own = (roles.get("left"), roles.get("right")) in layout.columns.twins_named("id")
    start = layout.tool.first_row if is_own and not kind else {"rows-from-0": 0, "rows-from-1": 1}.get(kind)
    if "left" not in roles:  # As AWS's accuracy walkthrough names them: pair0_0, pair0_1, pair1_0...
        numbers = rows.keys(roles["pair"]) if "pair" in roles else row_ids(len(rows), 0)
        if "pair" in roles:
            rows.refuse(roles["pair"], is_repeat(numbers), "is also the id of an earlier pair.")
        left, right = (Keys(pc.binary_join_element_wise("pair", numbers, end, "")) for end in ("_0", "_1"))
    elif start is not None and records:
        left, right = (
            from_row_numbers(rows, roles[side], start, records, side == "right") for side in ("left", "right")
        )
    else:
        left, right = (_keys(rows, roles[side], roles.get(f"{side}_source")) for side in ("left", "right"))
    _check_not_clusters(layout, left, right)
    across = layout.tool.across and left.sources is None
    return Pairs(file, roles, left, right, across=across, first_row=None if records else start)


def _keys(rows: Rows, id_column: str, source_column: str | None) -> Keys:
    return Keys(rows.keys(id_column), rows.keys(source_column) if source_column else None)


def _check_not_clusters(layout: Layout, *sides: Keys) -> None:
    """Two columns whose names do not pair them could be records with their clusters, if only one repeats."""
    columns, ids = layout.columns, [layout.roles.get(side, "") for side in ("left", "right")]
    is_paired = tuple(ids) in columns.twins or set(map(plain, ids)) in _TWO_ENDS or columns.told("left")
    if (
        is_paired
        or layout.tool is not ANY_PAIRS
        or not all(ids)
        or layout.roles.keys() & {"label", "left_source"}
    ):
        return
    repeats = [is_repeat(keys.ids).any() for keys in sides]
    if repeats[0] != repeats[1]:
        record, cluster = ids[::-1] if repeats[0] else ids
        remedies = [
            columns.file.remedy("For clusters", id_column=record, cluster_column=cluster),
            columns.file.remedy("For pairs", left_column=ids[0], right_column=ids[1]),
        ]
        raise columns.ask(f" could be pairs, or ids in {record!r} with clusters in {cluster!r}.", remedies)


def _with_answers(pairs: Pairs, rows: Rows, layout: Layout, notes: list[str], use: Use) -> Pairs:
    roles, file = layout.roles, rows.file
    labels = read_labels(rows, roles["label"], layout.tool) if "label" in roles else None
    if layout.tool.graded and labels is not None:
        notes.append(f"{file.name}: a label of 0.5 or more is a match.")
    needs_scores = "score" in roles and (use is not Use.TRUTH or labels is None)
    scores = read_scores(rows, roles["score"]) if needs_scores else None
    if scores is not None and labels is None:
        rows.refuse(roles["score"], np.isnan(scores), "where a score is needed. Fill it, or remove the row.")
    weights = rows.floats(roles["weight"]) if "weight" in roles else None
    if weights is not None:
        remedy = file.remedy("If it is a match weight", score_column=roles["weight"])
        rows.refuse(
            roles["weight"], (weights < 0) | np.isinf(weights), "cannot be a sampling weight.", remedy
        )
    scores, weights = (None if v is None or (len(v) and np.isnan(v).all()) else v for v in (scores, weights))
    is_distance = bool(layout.columns.told("distance") or file.told.get("lower_is_better"))
    rules = rows.text(roles["rule"]) if "rule" in roles else None
    names = [name for name in DESIGN_COLUMNS if name in rows.cells.column_names and weights is not None]
    design = pa.table({name: rows.floats(name) for name in names}) if names else None
    return replace(
        pairs,
        scores=scores,
        labels=labels,
        weights=weights,
        design=design,
        rules=rules,
        lower_is_better=is_distance,
    )
