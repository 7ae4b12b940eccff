"""Which column has which role: by a tool's layout, a conventional name or an option. Else it asks."""

import re
from dataclasses import dataclass, field, replace
from itertools import combinations

import pyarrow.compute as pc

from reviewapp.errors import Remedy
from reviewapp.formats.adapters import ANY_CLUSTERS, ANY_PAIRS, RECORDLINKAGE, Tool, recognise
from reviewapp.formats.columns import (
    COUNTING_MARKS,
    GOLD,
    IDS,
    L_R,
    NAMES,
    PREDICTIONS,
    SIDE_MARKS,
    VERDICTS,
    Columns,
    Marks,
    looks_like_id,
)
from reviewapp.tables.table import Table, is_index, plain
from reviewapp.tables.values import matches

Twin = tuple[str, str]
_RECORD_WORD = re.compile(r"(record|rec|row|index|idx|node|entity|item|ref|ur[il])(id|no|number)?")
_NOT_A_RECORD = re.compile("pair|batch|run|task|match|cluster|entity|group|reviewer|annotator|^id$")
_TWO_ENDS = ({"left", "right"}, {"source", "target"}, {"from", "to"})


@dataclass(frozen=True)
class Layout:
    tool: Tool
    columns: Columns
    roles: dict[str, str]  # By the word before _column in the option that names each.
    sides: tuple[dict[str, str], dict[str, str]] = field(default=({}, {}))  # The fields of wide pairs.
    is_guess: bool = False  # The ids are two columns whose names do not pair them.

    def describe(self) -> str:
        roles = ", ".join(f"{role.replace('_', ' ')}: {column}" for role, column in self.roles.items())
        return f"{self.tool.name} ({roles})" if roles else self.tool.name

    @property
    def unused(self) -> list[str]:
        """The columns with no role, apart from the tool's own."""
        others = (name for name in self.columns.names if name not in self.roles.values())
        return [name for name in others if not re.fullmatch(self.tool.writes or "$^", plain(name) or "?")]


def find_layout(table: Table) -> Layout:
    columns = Columns(table)
    of_clusters = recognise(table, clusters=True)
    of_pairs = recognise(table, clusters=False)
    tool, paired = (of_pairs[0], Columns(of_pairs[1])) if of_pairs else (ANY_PAIRS, columns)
    if told := _told_pairs(tool, paired):
        return told
    if not columns.told("cluster") and (tool.reshape or _usual_twins(tool, paired)):
        return _twin_pairs(tool, paired) or _pairs(tool, paired, None, L_R)
    clusters = (
        _clusters(of_clusters[0], Columns(of_clusters[1]))
        if of_clusters
        else _clusters(ANY_CLUSTERS, columns)
    )
    if layout := clusters or _twin_pairs(tool, paired) or _lone_pairs(columns):
        return layout
    remedies = [
        columns.file.remedy("If a row is a pair", left_column="COLUMN", right_column="COLUMN"),
        columns.file.remedy("If a row is a record", id_column="COLUMN", cluster_column="COLUMN"),
    ]
    columns.check_header(columns.names[:2], remedies[0], words_count=False)
    if len(table.columns) == 1 and table.delimiter:
        remedies = [columns.file.remedy("If something else separates its cells", delimiter="CHARACTER")]
    raise columns.ask(" was not recognised as pairs or clusters.", remedies + columns.header_remedy())


def _only(columns: Columns, tool: Tool, role: str, found: list[str]) -> str | None:
    """The column for a role. A tool's own names come in order of preference, and conventional ones do not."""
    if columns.is_barred(role) or columns.told(role) or not found:
        return columns.choose(role, None)
    if len(found) > 1 and role not in tool.roles:
        remedies = (columns.file.remedy(f"If it is {name!r}", **{f"{role}_column": name}) for name in found)
        raise columns.ask(f": both {found[0]!r} and {found[1]!r} could be the {role}.", remedies)
    return columns.first(plain(found[0]))


def names_for(tool: Tool, role: str) -> str:
    return tool.roles.get(role, IDS if role == "id" else NAMES.get(role, ""))


def _clusters(tool: Tool, columns: Columns) -> Layout | None:
    found = columns.named(names_for(tool, "cluster"))
    if not (cluster := columns.choose("cluster", columns.first(names_for(tool, "cluster")))):
        return None
    roles = {
        role: columns.choose(role, columns.first(names_for(tool, role)))
        for role in ("source", "rule", "related")
    }
    others = [name for name in columns.names if name not in (cluster, *roles.values())]
    likely = others if len(others) == 1 and tool is ANY_CLUSTERS else list(filter(looks_like_id, others))
    lone = likely[0] if len(likely) == 1 and "pair" not in plain(likely[0]) else None
    record_id = columns.choose("id", columns.first(names_for(tool, "id")) or lone)
    if tool is ANY_CLUSTERS:
        _only(columns, tool, "cluster", [name for name in found if name != record_id])
    return Layout(tool, columns, _present({"id": record_id, "cluster": cluster} | roles))


def _all_marks(tool: Tool, columns: Columns) -> list[Marks]:
    if tool is not ANY_PAIRS:
        return [tool.marks or L_R]
    # Twins may end in their sources' names, as CROW allows. With just two, the endings could be the fields.
    rest = set(columns.names) - set(columns.named(f"{NAMES['label']} {NAMES['score']} comments"))
    ends = list(dict.fromkeys(name.rpartition("_")[2] for name in columns.names if name in rest))
    own = (f"{{}}_{ends[0]}", f"{{}}_{ends[1]}") if len(ends) == 2 and all(map(str.isalnum, ends)) else L_R
    is_own = 3 <= len(columns.twins(own)) == len(rest) / 2
    return list(dict.fromkeys([*SIDE_MARKS, *COUNTING_MARKS, *[own] * is_own]))


def _usual_twins(tool: Tool, columns: Columns) -> list[tuple[Twin, Marks]]:
    twins = {marks: columns.twins(marks) for marks in _all_marks(tool, columns)}
    stems = f"{columns.wanted('id')} {names_for(tool, 'id')}".split()
    return [(found[stem], marks) for stem in stems for marks, found in twins.items() if stem in found]


def _told_pairs(tool: Tool, columns: Columns) -> Layout | None:
    left, right = columns.told("left"), columns.told("right")
    if not left and not right:
        return None
    if not left or not right or left == right:
        remedy = columns.file.remedy("To name both", left_column=left or "COLUMN", right_column="COLUMN")
        raise columns.ask(": the left and right ids must be two of its columns.", [remedy])
    marks = (marks for marks in _all_marks(tool, columns) if (left, right) in columns.twins(marks).values())
    is_own = (left, right) in dict(_usual_twins(tool, columns))
    return _pairs(
        tool if is_own else replace(tool, first_row=None), columns, (left, right), next(marks, None)
    )


def _as_ids(columns: Columns, twin: Twin) -> Remedy:
    return columns.file.remedy(
        f"If {twin[0]!r} and {twin[1]!r} are the ids", left_column=twin[0], right_column=twin[1]
    )


def _could_be_ids(columns: Columns, twin: Twin) -> bool:
    """A field such as tax_id has gaps, or agrees within a pair. The records' own ids do neither."""
    left, right = map(columns.table.read(twin).field, twin)
    return (
        left.type == right.type == "string"
        and pc.all(pc.not_equal(left, right), skip_nulls=False, min_count=0).as_py() is True
    )


def _are_codes(columns: Columns, twin: Twin) -> bool:
    """Each has a digit and no space, and none is a decimal or a date."""
    cells = [cells.drop_null() for cells in map(columns.table.read(twin).text, twin)]
    other = r"^[-+]?\d*[.,]\d*[1-9]\d*$|^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}$"
    return all((matches(side, r"^\S*\d\S*$") & ~matches(side, other)).all() for side in cells)


def _twin_pairs(tool: Tool, columns: Columns) -> Layout | None:
    """Pairs whose columns come in twos, such as id_l and id_r. Only one twin may look like the ids."""
    usual, taken = (
        _usual_twins(tool, columns),
        f"{columns.wanted('source')} {names_for(tool, 'source')} {NAMES['label']} {NAMES['score']}",
    )
    found = [
        (twin, stem, marks)
        for marks in _all_marks(tool, columns)
        for stem, twin in columns.twins(marks).items()
    ]
    found.sort(key=lambda each: columns.names.index(each[0][0]))
    twins = {twin: marks for twin, stem, marks in found if stem not in taken.split()}
    if (
        tool.first_twin_is_id
        and twins
        and plain(columns.names[0]) == "matchweight"
        and not columns.wanted("id")
    ):
        usual = list(twins.items())
    elif usual and not columns.wanted("id") and "id" not in tool.roles and tool.has_ids:
        rivals = [
            twin
            for twin in twins
            if twin not in dict(usual) and _has_id_name(twin) and _could_be_ids(columns, twin)
        ]
        if rivals and (rivals[0] == next(iter(twins)) or not _could_be_ids(columns, usual[0][0])):
            raise columns.ask(
                " has two sets of ids.", [_as_ids(columns, twin) for twin in (usual[0][0], rivals[0])]
            )
    if usual:
        return _pairs(tool, columns, *usual[0])
    if not tool.has_ids or (twins and columns.is_barred("left")):
        return _pairs(tool, columns, None, next(iter(twins.values()), tool.marks))
    if not twins or (tool is ANY_PAIRS and columns.first(IDS) and not columns.named(taken)):
        return None  # Records with address_1 and address_2 are not pairs.
    first, paired = next(iter(twins)), {name for twin, _, _ in found for name in twin}
    single = [
        name
        for name in _pairs(tool, columns, None, None).unused
        if name not in paired and not _NOT_A_RECORD.search(plain(name))
    ]
    named = [
        twin
        for twin, stem, _ in found
        if _RECORD_WORD.fullmatch(stem) or (_has_id_name(twin) and _could_be_ids(columns, twin))
    ]
    coded = [first] * (first not in named and _could_be_ids(columns, first) and _are_codes(columns, first))
    if len(ids := list(filter(looks_like_id, single))) == 2 and not named and not coded:
        return replace(_pairs(tool, columns, (ids[0], ids[1]), None), is_guess=True)
    if len(named) == 1:
        return _pairs(tool, columns, named[0], twins.get(named[0]))
    if len(single) < 2 and len(twins) == 1 and (_has_id_name(first) or _are_codes(columns, first)):
        return _pairs(tool, columns, first, twins[first])
    if len(single) < 2 and len(twins) > 1 and not (named or coded or _has_id_name(first)):
        return _pairs(tool, columns, None, twins[first])
    columns.check_header(first, _as_ids(columns, first), words_count=True)
    choices = [*(named + coded or [first]), *combinations((ids[1:] and ids) or single[:2], 2)]
    no_ids = columns.file.remedy("If it has only fields", left_column="-", right_column="-")
    raise columns.ask(
        " does not show which columns are ids.", [*(_as_ids(columns, twin) for twin in choices[:4]), no_ids]
    )


def _has_id_name(twin: Twin) -> bool:
    return bool(re.search(r"(?i:(^|[\W_])(id|key)($|[\W\d_]))|[a-z]I[dD]($|[\W\d_])", twin[0]))


def _lone_pairs(columns: Columns) -> Layout | None:
    """Pairs whose ids are a two-level pandas index, or the only two columns that could be."""
    taken = _pairs(ANY_PAIRS, columns, None, None).roles.values()
    others = [name for name in columns.names if name not in taken]
    if len(others) == 3 and others[2] == "0":
        return _pairs(RECORDLINKAGE, columns, (others[0], others[1]), None)
    ids = (
        others
        if len(others) <= 2 or (columns.first(IDS) and not taken)
        else list(filter(looks_like_id, others))
    )
    if len(columns.indexes) >= 2 and not (len(ids) == 2 and all(map(looks_like_id, ids))):
        levels = (columns.indexes[-2], columns.indexes[-1])
        left, right = map(columns.table.read(levels).text, levels)
        if not left.equals(right):  # Else one index, saved twice.
            return _pairs(RECORDLINKAGE, columns, levels, None)
    if len(ids) != 2:
        return None
    return replace(
        _pairs(ANY_PAIRS, columns, (ids[0], ids[1]), None), is_guess=set(map(plain, ids)) not in _TWO_ENDS
    )


def _pairs(tool: Tool, columns: Columns, ids: Twin | None, marks: Marks | None) -> Layout:
    roles: dict[str, str | None] = (
        dict(zip(("left", "right"), ids, strict=True))
        if ids
        else {"pair": columns.first(names_for(tool, "pair"))}
    )
    if ids and not columns.told("left") and not any(map(is_index, ids)):
        columns.check_header(ids, _as_ids(columns, ids), words_count=True)
    twins = columns.twins(marks) if marks else {}
    stems = (
        []
        if columns.is_barred("source")
        else f"{columns.wanted('source')} {names_for(tool, 'source')}".split()
    )
    sources = next((twins[stem] for stem in stems if stem in twins), (None, None))
    for role, usual in zip(("left_source", "right_source"), sources, strict=True):
        roles[role] = columns.choose(role, usual)
    if bool(roles["left_source"]) != bool(roles["right_source"]):
        remedy = columns.file.remedy(
            "To name both", left_source_column="COLUMN", right_source_column="COLUMN"
        )
        raise columns.ask(" has a source for one side only.", [remedy])
    told = {columns.told(role) for role in ("score", "distance", "label", "weight", "reviewer")}

    def free(names: str) -> list[str]:
        return [name for name in columns.named(names) if name not in told and name not in roles.values()]

    # Beside the gold, a column such as `match` is a matcher's verdict.
    gold = [] if "label" in tool.roles else free(GOLD)
    roles["label"] = _only(columns, tool, "label", gold or free(names_for(tool, "label")))
    verdicts = free(f"{PREDICTIONS} {VERDICTS}" if gold else PREDICTIONS)[:1]
    # recordlinkage numbers the columns of a comparison table, which has no overall score.
    unnamed = free("0") if tool is RECORDLINKAGE and not columns.named("1") else []
    scores = (
        free(names_for(tool, "score")) or unnamed or verdicts or ([] if roles["label"] else free("weight"))
    )
    roles["score"] = columns.told("distance") or _only(columns, tool, "score", scores)
    if roles["label"]:
        # Elsewhere, `weight` is as likely to be a match weight.
        is_our_form = marks == L_R and plain(roles["label"]) == "label"
        roles["weight"] = _only(
            columns, tool, "weight", free(names_for(tool, "weight")) or free("weight" * is_our_form)
        )
        roles["reviewer"] = _only(columns, tool, "reviewer", free(names_for(tool, "reviewer"))[:1])
    roles["rule"] = next(iter(free(names_for(tool, "rule"))), None)
    layout = Layout(tool, columns, _present(roles))
    fields = set(layout.unused if tool.writes != ".*" else columns.names) - set(layout.roles.values())
    if marks in COUNTING_MARKS:
        fields &= {name for twin in twins.values() for name in twin}
    left, right = (
        {name: column for name, column in columns.side(mark).items() if column in fields}
        for mark in marks or ("$", "$")
    )
    return replace(layout, sides=(left, right)) if left and right else layout


def _present(roles: dict[str, str | None]) -> dict[str, str]:
    return {role: column for role, column in roles.items() if column}
