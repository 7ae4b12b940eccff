"""One adapter for each tool: the columns that show its layout, and all that is particular to it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from reviewapp.domain import Label
from reviewapp.formats import reshaping
from reviewapp.formats.columns import A_B, IDS, L_R, LEFT_RIGHT, NAMES, NUMBERED, Columns, Marks
from reviewapp.tables.table import Table, plain
from reviewapp.tables.values import Rows, is_among


@dataclass(frozen=True)
class Tool:
    name: str
    needs: str = ""  # The columns or JSON keys that show it, as `plain` gives them.
    marks: Marks | None = None  # Of a pair's sides. A tool with none writes clusters.
    roles: Mapping[str, str] = field(default_factory=dict)  # Its own names, in place of the conventional.
    writes: str = ""  # A pattern for the plain names of its other columns, which are never labels.
    reshape: Callable[[Table], Table | None] | None = None  # To a row a pair or record, if it is its own.
    words: Mapping[str, Label] = field(default_factory=dict)  # Its own ways to write a label.
    members: Callable[[Rows, Mapping[str, str]], NDArray[np.bool_]] | None = None  # The rows that count.
    first_row: int | None = None  # Its ids are row numbers, from this one.
    first_twin_is_id: bool = False
    has_ids: bool = True  # If not, a column is the id only when it has a conventional name for one.
    graded: bool = False  # Labels run from 0 to 1, and from 0.5 up mean a match.
    across: bool = False  # The left and right ids come from two tables.
    shielded: bool = False  # In CSV, a cell that starts like a formula has an apostrophe before it.
    exact_ids: bool = False  # It writes no mark for none, so NA is an id.


def _not_relatives(rows: Rows, roles: Mapping[str, str]) -> NDArray[np.bool_]:
    return ~np.nan_to_num(rows.floats(roles["related"])).astype(bool)


def _not_unknown(rows: Rows, roles: Mapping[str, str]) -> NDArray[np.bool_]:
    return ~is_among(rows.text(roles["cluster"]), ["x"])


_OUR_KEYS = "sourcel idl sourcer idr"
_OURS = {"id": "id", "source": "source"}
_SPLINK = "(gamma|bf|tf|mw|originalrecord).+|matchweight|clericalnotes"
_SPLINK_SCORE = {"score": "matchprobability matchweight"}
_ZINGG = {"source": "zzsource zsource sourcedataset", "cluster": "zcluster zinggid"}
_ZINGG_SCORES = "z(min|max)?score|zprediction|zzid|zismatch"
_NOMENKLATURA = {"positive": Label.MATCH, "negative": Label.NON_MATCH, "nojudgement": Label.UNSEEN}
_AWS = {
    "id": f"recordid {IDS}",
    "source": "datasource inputsourcearn",
    "cluster": "matchid",
    "rule": "matchrule",
}
_SENZING = {"id": "recordid", "cluster": "resolvedentityid", "rule": "matchkey", "related": "relatedentityid"}
_SENZING_DETAILS = "resolvedentityname|matchlevel(code)?|errulecode"
_R_PAIRS = {"score": "weight", "label": "ismatch"}

HISTORY = Tool(
    "a judgement history", f"{_OUR_KEYS} answer reviewer", L_R, _OURS, ".*", shielded=True, exact_ids=True
)
ANY_PAIRS = Tool("pairs", marks=L_R, writes="(gamma|bf|tf).+")
ANY_CLUSTERS = Tool("clusters")
RECORDLINKAGE = Tool("recordlinkage pairs", "0", NUMBERED, writes=r"\d+")

TOOLS = (
    HISTORY,
    Tool(
        "a truth set",
        f"{_OUR_KEYS} label weight",
        L_R,
        _OURS | {"weight": "weight"},
        ".*",
        shielded=True,
        exact_ids=True,
    ),
    Tool(
        "Splink labels",
        "clericalmatchscore",
        L_R,
        _SPLINK_SCORE | {"label": "clericalmatchscore"},
        _SPLINK,
        graded=True,
    ),
    Tool("Splink predictions", "matchweight", L_R, _SPLINK_SCORE, _SPLINK, first_twin_is_id=True),
    Tool("Splink predictions", "matchprobability", L_R, writes=_SPLINK),
    Tool("reviewapp pairs", _OUR_KEYS, L_R, _OURS, "decidedby", shielded=True),
    Tool("dedupe training JSON", "match distinct", L_R, reshape=reshaping.dedupe_training, has_ids=False),
    Tool("Ditto predictions", "match matchconfidence", L_R, reshape=reshaping.ditto_output, has_ids=False),
    Tool("Ditto training text", "", L_R, reshape=reshaping.ditto_training, has_ids=False),
    Tool(
        "nomenklatura pairs",
        "left right judgement",
        LEFT_RIGHT,
        {"id": "id", "label": "judgement"},
        ".*",
        words=_NOMENKLATURA,
    ),
    Tool("a nomenklatura resolver", "0 1 2 3 4 5", L_R, reshape=reshaping.nomenklatura_resolver),
    Tool("recordlinkage annotations", "version pairs", L_R, reshape=reshaping.annotations),
    Tool(
        "Zingg training samples",
        "zcluster zismatch",
        L_R,
        _ZINGG | {"label": "zismatch"},
        reshape=reshaping.zingg_groups,
        words={"2": Label.UNSURE, "-1": Label.UNSEEN},
        has_ids=False,
    ),
    Tool("fastLink matches", "indsa indsb", A_B, {"id": "inds", "score": "posterior"}, first_row=1),
    Tool("reclin2 linked records", "x y idx idy", L_R, {"id": "id"}, "row[lr]", reshape=reshaping.reclin2),
    Tool(
        "reclin2 pairs",
        "x y",
        L_R,
        {"id": "row", "score": "mpost weights weight", "label": NAMES["label"]},
        "[mu](post|prob)|weights?|select(ed)?",
        reshape=reshaping.reclin2,
        first_row=1,
    ),
    Tool("R RecordLinkage pairs", "id1 id2 ismatch weight", NUMBERED, _R_PAIRS, ".*"),
    Tool("csvlink output", "", L_R, reshape=reshaping.csvlink, across=True),
    Tool("Magellan pairs", "", ("ltable_{}", "rtable_{}"), {"pair": "id"}, across=True),
    Tool(
        "DeepMatcher predictions",
        "id matchscore",
        L_R,
        {"pair": "id"},
        reshape=reshaping.only_two_columns,
        has_ids=False,
    ),
    Tool("DeepMatcher pairs", "id", LEFT_RIGHT, {"pair": "id"}, across=True, has_ids=False),
    Tool("BPID", "profile1 profile2", ("profile1_{}", "profile2_{}"), has_ids=False),
    Tool("BPID labels", "profileid1", NUMBERED),
    Tool("CROW pairs", "match", A_B, writes="comments"),
    Tool("CROW clusters", "match clustersequentialnumber", reshape=reshaping.refuse_crow_clusters),
    Tool("CROW clusters", "match sequentialclusterid", reshape=reshaping.refuse_crow_clusters),
    RECORDLINKAGE,
    Tool("Zingg output", "zcluster", roles=_ZINGG, writes=_ZINGG_SCORES),
    Tool("Zingg output", "zinggid", roles=_ZINGG, writes=_ZINGG_SCORES),
    *(
        Tool("AWS Entity Resolution output", f"matchid {other}", None, _AWS, "confidencelevel")
        for other in ("recordid", "inputsourcearn", "matchrule", "confidencelevel")
    ),
    Tool(
        "a Senzing export",
        "resolvedentityid relatedentityid",
        None,
        _SENZING,
        _SENZING_DETAILS,
        members=_not_relatives,
    ),
    Tool("a Senzing export", "resolvedentityid recordid", None, _SENZING, _SENZING_DETAILS),
    Tool("a Senzing export", "resolvedentity", None, _SENZING, reshape=reshaping.senzing_entities),
    Tool("a Senzing key", "datasource recordid", roles={"id": "recordid"}),
    Tool(
        "dedupe clusters",
        "clusterid linkscore",
        None,
        {"cluster": "clusterid", "source": "sourcefile"},
        "linkscore",
    ),
    Tool("dedupe clusters", "clusterid confidencescore", None, {"cluster": "clusterid"}, "confidencescore"),
    Tool("a dedupe truth file", "trueid", members=_not_unknown),
    Tool("fastLink clusters", "dedupeids", roles={"cluster": "dedupeids"}),
    Tool("Splink clusters", "clusterid uniqueid"),
    Tool("Splink clusters", "clusterid sourcedataset"),
)


def recognise(table: Table, otherwise: Tool) -> tuple[Tool, Columns]:
    """Of the tools with the shape of `otherwise`, the one whose layout this is, and its columns."""
    columns, present = Columns(table), set(map(plain, (*table.columns, *next(iter(table.objects), {}))))
    for tool in TOOLS:
        if bool(tool.marks) == bool(otherwise.marks) and present >= set(tool.needs.split()):
            fits = table if all(map(columns.side, tool.marks or ())) else None
            if shaped := tool.reshape(table) if tool.reshape else fits:
                return tool, Columns(shaped, tool.roles, tool.marks)
    return otherwise, columns


def tool_columns(columns: Sequence[str]) -> list[str]:
    """Those in which a known tool gives its answer: its cluster, scores and rule."""
    present = set(map(plain, columns))
    own = ["clusterid|trueid"]
    for tool in TOOLS:
        if not tool.marks and "cluster" in tool.roles and present >= set(tool.needs.split()):
            names = " ".join(tool.roles.get(role, "") for role in ("cluster", "rule", "related"))
            own += [tool.writes, *names.split()]
    return [column for column in columns if re.fullmatch("|".join(filter(None, own)), plain(column))]
