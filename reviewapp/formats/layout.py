"""Which column has which role: by an option, a tool's layout or a conventional name. Else it asks."""

import re
from dataclasses import dataclass, replace

from reviewapp.formats.adapters import ANY_CLUSTERS, ANY_PAIRS, RECORDLINKAGE, Tool, recognise
from reviewapp.formats.columns import COUNTING_MARKS, GOLD, L_R, Columns, Twin, looks_like_id
from reviewapp.formats.pair_ids import as_ids, conventional_ids, likely_ids
from reviewapp.tables.arrays import is_repeat
from reviewapp.tables.table import Table, is_index, plain


@dataclass(frozen=True)
class Layout:
    tool: Tool
    columns: Columns
    roles: dict[str, str]  # By the word before _column in the option that names each.
    sides: tuple[dict[str, str], ...] = ({}, {})  # The fields of wide pairs.

    def describe(self) -> str:
        roles = ", ".join(f"{role.replace('_', ' ')}: {column}" for role, column in self.roles.items())
        return f"{self.tool.name} ({roles})" if roles else self.tool.name

    @property
    def unused(self) -> list[str]:
        """The columns with no role, apart from the tool's own."""
        others = (name for name in self.columns.names if name not in self.roles.values())
        return [name for name in others if not re.fullmatch(self.tool.writes, plain(name) or "?")]


def find_layout(table: Table) -> Layout:
    tool, columns = recognise(table, ANY_PAIRS)
    ids = _told_ids(columns)
    if not ids and not columns.told("cluster") and not (columns.twins and columns.is_barred("left")):
        come_first = tool.first_twin_is_id and plain(columns.names[0]) == "matchweight"
        usual = next(iter(columns.twins_named("id")), None)
        ids = conventional_ids(columns, come_first=come_first) if tool.has_ids else usual
    if ids:
        return _pairs(tool, columns, ids)
    if not tool.reshape and (clusters := _clusters(*recognise(table, ANY_CLUSTERS))):
        return clusters
    bare = _pairs(tool, columns, None)
    if not tool.has_ids or (columns.twins and columns.is_barred("left")):
        return bare
    free = bare.unused
    if len(free) == 3 and free[2] == "0":
        return _pairs(RECORDLINKAGE, columns, (free[0], free[1]))
    if not columns.twins and len(list(filter(looks_like_id, free))) != 2 and (ids := _index_levels(columns)):
        return _pairs(RECORDLINKAGE, columns, ids)
    # One id and no answers make a file of records, even if it has address_1 and address_2.
    if len(free) == 2 or bare.roles or not columns.usual("id"):
        if ids := likely_ids(columns, free):
            return _pairs(tool, columns, ids)
        if bare.sides[0]:
            return bare
    remedies = [
        table.file.remedy("If a row is a pair", left_column="COLUMN", right_column="COLUMN"),
        table.file.remedy("If a row is a record", id_column="COLUMN", cluster_column="COLUMN"),
    ]
    columns.check_header(columns.names[:2], remedies[0], words_count=False)
    if len(table.columns) == 1 and table.delimiter:
        remedies = [table.file.remedy("If something else separates its cells", delimiter="CHARACTER")]
    raise columns.ask(" was not recognised as pairs or clusters.", remedies + columns.header_remedy())


def _told_ids(columns: Columns) -> Twin | None:
    left, right = columns.told("left"), columns.told("right")
    if (left or right) and (not left or not right or left == right):
        remedy = columns.file.remedy("To name both", left_column=left or "COLUMN", right_column="COLUMN")
        raise columns.ask(": the left and right ids must be two of its columns.", [remedy])
    return (left, right) if left and right else None


def _index_levels(columns: Columns) -> Twin | None:
    """A two-level pandas index with no names, unless it is one index that was saved twice."""
    levels = columns.indexes[-2:]
    cells = list(map(columns.table.read(levels).text, levels)) if levels[1:] else []
    return (levels[0], levels[1]) if cells and not cells[0].equals(cells[1]) else None


def _is_unique(columns: Columns, name: str) -> bool:
    return not is_repeat(columns.table.read([name], keep_empty=True).text(name)).any()


def _clusters(tool: Tool, columns: Columns) -> Layout | None:
    roles = {role: columns.choose(role) for role in ("cluster", "source", "rule", "related")}
    if not roles["cluster"]:
        return None
    others = [name for name in columns.names if name not in roles.values() and "pair" not in plain(name)]
    likely = others if len(others) == 1 and tool is ANY_CLUSTERS else list(filter(looks_like_id, others))
    record_id = columns.choose("id") or (
        likely[0] if len(likely) == 1 and not columns.is_barred("id") else None
    )
    rivals = [name for name in columns.usual("cluster") + columns.usual("prediction") if name != record_id]
    if tool is ANY_CLUSTERS and rivals[1:] and not columns.told("cluster"):
        raise columns.which("cluster", rivals)
    first = next(iter(others), "")
    if record_id and first != record_id and looks_like_id(first):
        columns.choose("id", [record_id, first] if _is_unique(columns, first) else [])
    return Layout(tool, columns, {role: name for role, name in ({"id": record_id} | roles).items() if name})


def _pairs(tool: Tool, columns: Columns, ids: Twin | None) -> Layout:
    if ids and not columns.told("left") and not any(map(is_index, ids)):
        columns.check_header(ids, as_ids(columns, ids), words_count=True)
    sources = [] if columns.is_barred("source") else columns.twins_named("source")
    roles: dict[str, str | None]
    roles = {"left": ids[0], "right": ids[1]} if ids else {"pair": columns.choose("pair")}
    for side, role in enumerate(("left_source", "right_source")):
        roles[role] = columns.choose(role, [twin[side] for twin in sources[:1]])
    if bool(roles["left_source"]) != bool(roles["right_source"]):
        both = dict.fromkeys(("left_source_column", "right_source_column"), "COLUMN")
        raise columns.ask(" has a source for one side only.", [columns.file.remedy("To name both", **both)])
    first = ids or next(iter(columns.twins), None)
    marks = columns.twins[first].marks if first in columns.twins else None if ids else tool.marks
    roles |= _answers(tool, columns, set(roles.values()), in_our_words=marks == L_R)
    layout = Layout(tool, columns, {role: name for role, name in roles.items() if name})
    fields = set(layout.unused if tool.writes != ".*" else columns.names) - set(roles.values())
    if marks in COUNTING_MARKS:
        fields &= {name for twin in columns.twins for name in twin}
    sides = tuple({name: c for name, c in columns.side(mark).items() if c in fields} for mark in marks or ())
    return replace(layout, sides=sides) if sides and all(sides) else layout


def _answers(
    tool: Tool, columns: Columns, keys: set[str | None], *, in_our_words: bool
) -> dict[str, str | None]:
    """The roles of the columns that speak of the pair itself."""
    taken = keys | {columns.told(role) for role in ("score", "distance", "label", "weight", "reviewer")}

    def free(names: list[str]) -> list[str]:
        return [name for name in names if name not in taken]

    gold = [] if "label" in tool.roles else free(columns.named(GOLD))
    label = columns.choose("label", gold or free(columns.usual("label")))
    taken.add(label)
    # Beside the gold, a column such as `match` is a matcher's verdict.
    verdicts = free(columns.usual("prediction") + (columns.usual("label") if gold else []))[:1]
    # recordlinkage numbers the columns of a comparison table, which has no overall score.
    unnamed = free(columns.named("0")) if tool is RECORDLINKAGE and not columns.named("1") else []
    weight = free(columns.named("weight"))
    scores = free(columns.usual("score")) or unnamed or verdicts or ([] if label else weight)
    roles = {"label": label, "score": columns.told("distance") or columns.choose("score", scores)}
    if label:
        # Beside other names than ours, `weight` is as likely to be a match weight.
        ours = weight if in_our_words and [label, *weight] == ["label", "weight"] else []
        roles["weight"] = columns.choose("weight", free(columns.usual("weight")) or ours)
        roles["reviewer"] = columns.choose("reviewer", free(columns.usual("reviewer"))[:1])
    return roles | {"rule": columns.choose("rule", free(columns.usual("rule"))[:1])}
