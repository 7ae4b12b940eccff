"""Which column plays which part, from the presets and the user's options."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from reviewapp.errors import InputError
from reviewapp.formats.ambiguities import (
    check_header,
    check_lone_field,
    check_no_rival,
    could_be_ids,
    could_name_a_record,
    header_remedy,
    names_records,
    refuse_headerless,
    taken_for_ids,
)
from reviewapp.formats.columns import Columns, looks_like_id
from reviewapp.formats.presets import (
    ANY_CLUSTERS,
    ANY_PAIRS,
    CROW_CLUSTERS,
    GOLD,
    IDS,
    LABELS,
    PAIR_SCORES,
    PREDICTIONS,
    PRESETS,
    PROFILES,
    SCORES,
    SIDES,
    VERDICTS,
    WEIGHTS,
    Preset,
    Shape,
    tool_columns,
)
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.parts import is_index, plain
from reviewapp.tables.reading import Table

Twins = dict[str, tuple[str, str]]
"""A field's own name, and its left and right columns."""


@dataclass(frozen=True)
class Layout:
    """`roles` maps a part (id, source, cluster, left, right, left source, score...) to its column."""

    preset: Preset
    roles: dict[str, str]
    sides: tuple[dict[str, str], dict[str, str]] = field(default=({}, {}))  # The fields of wide pairs.
    is_guess: bool = False  # The id columns were taken for want of any others.
    note: str | None = None

    def describe(self) -> str:
        roles = ", ".join(f"{role}: {column}" for role, column in self.roles.items())
        return f"{self.preset.name} ({roles})" if roles else self.preset.name


def find_layout(table: Table, options: ReadOptions) -> Layout:
    columns = Columns(table, options)
    if marker := columns.first(CROW_CLUSTERS):
        raise InputError(
            f"{table.name} is a CROW cluster file (it has {marker!r}), which is not read: its cluster column "
            "is the group that was shown, and the answers are in Match. Write them as labelled pairs."
        )
    if named := _named_pairs(columns):
        return named
    layout = (
        (columns.chosen("cluster") and _clusters(columns))
        or _twin_pairs(columns, by_id=True)
        or _clusters(columns)
        or _twin_pairs(columns, by_id=False)
        or _pairs_by_ending(columns)
        or _pair_scores(columns)
        or _unnamed_pairs(columns)
    )
    if not layout:
        refuse_headerless(table)
        raise InputError(
            f"{table.name} was not recognised as pairs or clusters. {columns.listed()} For pairs, give "
            "--left-column and --right-column; for clusters, --id and --cluster-column."
            f"{header_remedy(table)}"
        )
    if "left" in layout.roles:
        check_header(table, (layout.roles["left"], layout.roles["right"]))
    return layout


def twin_columns(columns: Columns) -> set[str]:
    return {column for sides in SIDES for twin in _twins(columns, sides).values() for column in twin}


def answer_columns(columns: Sequence[str], layout: Layout) -> list[str]:
    """The columns of a cluster file that the matcher wrote."""
    own = {*tool_columns(columns), *(layout.roles.get(role) for role in ("cluster", "rule", "related"))}
    return [column for column in columns if column in own or plain(column) in SCORES]


def cluster_fields(columns: Sequence[str], layout: Layout) -> list[str]:
    """The columns of a cluster file that describe its records."""
    taken = {*layout.roles.values(), *answer_columns(columns, layout)}
    return [column for column in columns if column not in taken and not is_index(column)]


def _preset(columns: Columns, shapes: Iterable[Shape], sides: tuple[str, str] | None = None) -> Preset | None:
    fitting = (preset for preset in PRESETS if preset.shape in shapes and preset.sides == sides)
    return next((preset for preset in fitting if all(columns.first([name]) for name in preset.needs)), None)


def _clusters(columns: Columns) -> Layout | None:
    preset = _preset(columns, (Shape.CLUSTERS, Shape.GROUPS)) or ANY_CLUSTERS
    cluster = columns.chosen("cluster") or columns.first(preset.clusters)
    if cluster is None:
        return None
    roles = {
        "cluster": cluster,
        "source": columns.chosen("source", columns.first(preset.sources)),
        "label": columns.first(preset.labels) if preset.shape is Shape.GROUPS else None,
        "rule": columns.first(preset.rules),
        "related": columns.first(preset.related),
    }
    others = [column for column in columns.names if column not in roles.values() and not is_index(column)]
    likely = others if len(others) == 1 and preset is ANY_CLUSTERS else list(filter(looks_like_id, others))
    record_id = columns.record_id(preset.ids) or (likely[0] if len(likely) == 1 else None)
    return Layout(preset, _present({"id": record_id, **roles}))


def _named_pairs(columns: Columns) -> Layout | None:
    left, right = columns.chosen("left"), columns.chosen("right")
    if not left and not right:
        return None
    if not left or not right or left == right:
        raise InputError(
            f"{columns.table.name}: --left-column and --right-column must name two of its columns. "
            f"{columns.listed()}"
        )
    for sides in (*SIDES, *_own_sides(columns)):
        for stem, twin in _twins(columns, sides).items():
            if twin == (left, right):
                return _twin_layout(columns, sides, stem)
    return _pair_layout(columns, ANY_PAIRS, {"left": left, "right": right})


def _side(columns: Columns, pattern: str) -> dict[str, str]:
    """The columns that fit one side's pattern, by the name of their field."""
    form = re.compile(pattern.replace("_", r"[\W_]+").format("(.+?)"), re.IGNORECASE)
    return {
        found[1]: column
        for column in columns.names
        if (found := form.fullmatch(column)) and not is_index(column)
    }


def _twins(columns: Columns, sides: tuple[str, str]) -> Twins:
    left, right = ({plain(name): column for name, column in _side(columns, side).items()} for side in sides)
    return {stem: (column, right[stem]) for stem, column in left.items() if stem in right}


def _twin_pairs(columns: Columns, *, by_id: bool) -> Layout | None:
    """Pairs with an id of a known name on each side or, failing that, with any twin columns."""
    twins = {sides: _twins(columns, sides) for sides in SIDES}
    if by_id:
        stems = (*columns.wanted("id"), *IDS)
        found = ((sides, stem) for stem in stems for sides in SIDES if stem in twins[sides])
        return next((_twin_layout(columns, sides, stem) for sides, stem in found), None)
    if not twins[PROFILES] and all(_side(columns, side) for side in PROFILES):
        return _twin_layout(columns, PROFILES, None)  # Of two sources with no column's name in common.
    sides = max(SIDES, key=lambda sides: len(twins[sides]))
    preset = _preset(columns, [Shape.PAIRS], sides) or ANY_PAIRS
    stems = tuple(stem for stem in twins[sides] if stem not in preset.sources)
    if not stems or (
        preset is ANY_PAIRS and columns.record_id() and not columns.first(preset.labels + preset.scores)
    ):
        return None  # Records with address_1 and address_2 are not pairs.
    return _guess_ids(columns, preset, sides, stems) if preset.has_ids else _twin_layout(columns, sides, None)


def _guess_ids(columns: Columns, preset: Preset, sides: tuple[str, str], stems: Sequence[str]) -> Layout:
    """Pairs with twin columns, none of which has a usual name for an id."""
    twins, is_lone = _twins(columns, sides), len(stems) == 1
    likely = [
        plain(name) for name in _side(columns, sides[0]) if looks_like_id(name) and plain(name) in stems
    ]
    if preset.name.startswith("Splink") or stems[0] in likely or (is_lone and names_records(stems[0])):
        return replace(_twin_layout(columns, sides, stems[0]), is_guess=preset is ANY_PAIRS)
    if columns.is_barred("left"):
        return _twin_layout(columns, sides, None)
    stem = next((stem for stem in likely if could_be_ids(columns.table, twins[stem])), None)
    paired = twin_columns(columns)
    single = [name for name in columns.names if name not in paired and could_name_a_record(name)]
    if stem is None and len(ids := list(filter(looks_like_id, single))) == 2:
        check_no_rival(columns.table, ids, twins[stems[0]])
        return replace(_pair_layout(columns, preset, {"left": ids[0], "right": ids[1]}), is_guess=True)
    if stem is None and is_lone:
        check_lone_field(columns.table, twins[stem := stems[0]])
    if stem is None:
        return _twin_layout(columns, sides, None)
    note = taken_for_ids(columns.table, twins[stem])
    return replace(_twin_layout(columns, sides, stem), is_guess=preset is ANY_PAIRS, note=note)


def _own_sides(columns: Columns) -> list[tuple[str, str]]:
    """Twins that end in their sources' names, as CROW allows: name_census, name_survey, town_census..."""
    rest = [
        name
        for name in columns.names
        if plain(name) not in (*LABELS, *SCORES, "comments") and not is_index(name)
    ]
    endings = list(dict.fromkeys(name.rpartition("_")[2] for name in rest))
    if len(endings) != 2 or not all(ending.isalnum() for ending in endings):
        return []
    sides = (f"{{}}_{endings[0]}", f"{{}}_{endings[1]}")
    # With two twins, the endings could be the fields: shop_name, shop_town, web_name, web_town.
    return [sides] if 3 <= len(_twins(columns, sides)) == len(rest) / 2 else []


def _pairs_by_ending(columns: Columns) -> Layout | None:
    if not (own := _own_sides(columns)):
        return None
    sides, stems = own[0], _twins(columns, own[0])
    first = [plain(name) for name in list(_side(columns, sides[0]))[:1] if looks_like_id(name)]
    ids = (stem for stem in (*columns.wanted("id"), *IDS, *first) if stem in stems)
    return _twin_layout(columns, sides, next(ids, None))


def _twin_layout(columns: Columns, sides: tuple[str, str], id_stem: str | None) -> Layout:
    preset = _preset(columns, [Shape.PAIRS], sides) or ANY_PAIRS
    twins = _twins(columns, sides)
    source_stems = (*columns.wanted("source"), *preset.sources)
    source_stem = next((stem for stem in source_stems if stem in twins), None)
    roles: dict[str, str | None] = {}
    if id_stem is not None:
        roles["left"], roles["right"] = twins[id_stem]
    else:
        roles["pair"] = columns.first(preset.pair_ids)
    if source_stem is not None:
        roles["left source"], roles["right source"] = twins[source_stem]
    layout = _pair_layout(columns, preset, roles)
    left, right = (
        {
            name: column
            for name, column in _side(columns, side).items()
            # Splink's term frequencies are twins too, but no part of the records.
            if column not in layout.roles.values() and not name.startswith("tf_")
        }
        for side in sides
    )
    return replace(layout, sides=(left, right) if left and right else ({}, {}))


def _pair_scores(columns: Columns) -> Layout | None:
    if {plain(column) for column in columns.names if not is_index(column)} != set(PAIR_SCORES.needs):
        return None
    return _pair_layout(columns, PAIR_SCORES, {"pair": columns.first(PAIR_SCORES.pair_ids)})


def _unnamed_pairs(columns: Columns) -> Layout | None:
    taken = _pair_layout(columns, ANY_PAIRS, {}).roles.values()
    others = [column for column in columns.names if column not in taken]
    named = [column for column in others if not is_index(column)]
    indexes = [column for column in others if is_index(column)]
    if len(indexes) >= 2 and len(named) != 2:  # A two-level pandas index with no names.
        preset = replace(ANY_PAIRS, name="recordlinkage pairs", scores=("0", *ANY_PAIRS.scores))
        return _pair_layout(columns, preset, {"left": indexes[-2], "right": indexes[-1]})
    if len(named) == 3 and named[2] == "0":
        return _pair_layout(columns, replace(ANY_PAIRS, scores=("0",)), {"left": named[0], "right": named[1]})
    ids = (
        list(filter(looks_like_id, named)) if len(named) > 2 and (taken or not columns.record_id()) else named
    )
    if len(ids) != 2:
        return None
    return replace(_pair_layout(columns, ANY_PAIRS, {"left": ids[0], "right": ids[1]}), is_guess=True)


def _pair_layout(columns: Columns, preset: Preset, keys: Mapping[str, str | None]) -> Layout:
    roles = dict(keys)
    for role in ("left source", "right source", "score", "label"):
        roles[role] = columns.chosen(role, roles.get(role))
    if bool(roles["left source"]) != bool(roles["right source"]):
        raise InputError(
            f"{columns.table.name}: give both --left-source-column and --right-source-column. "
            f"{columns.listed()}"
        )
    # recordlinkage numbers the columns of a comparison table, which has no overall score.
    scores = tuple(name for name in preset.scores if name != "0" or not columns.first(["1"]))
    defaults = {"score": scores, "label": preset.labels, "weight": WEIGHTS, "rule": preset.rules}
    for role, names in defaults.items():
        if not roles.get(role) and (column := columns.first(names)) not in roles.values():
            roles[role] = columns.chosen(role, column)
    if (label := roles.get("label")) and not roles.get("score"):
        roles["score"] = columns.chosen("score", _prediction(columns, label))
    if not roles.get("label"):  # With no labels to weigh, a weight is a match weight.
        weight = columns.first(["weight"]) if roles.pop("weight", None) else None
        roles["score"] = roles.get("score") or columns.chosen("score", weight)
    return Layout(preset, _present(roles))


def _prediction(columns: Columns, label: str) -> str | None:
    """A matcher's verdicts beside the labels. They serve as its scores, so it is never scored on the gold."""
    if plain(label) in PREDICTIONS:
        return None
    other = columns.first(name for name in VERDICTS if name != plain(label))
    if other and plain(label) in VERDICTS and not columns.chosen("label"):
        raise InputError(
            f"{columns.table.name}: both {label!r} and {other!r} could hold the labels. Name them with "
            "--label-column, and a matcher's verdicts with --score-column."
        )
    return columns.first(PREDICTIONS) or (other if plain(label) in GOLD else None)


def _present(roles: Mapping[str, str | None]) -> dict[str, str]:
    return {role: column for role, column in roles.items() if column}
