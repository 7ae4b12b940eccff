"""What each tool calls its columns. Names are compared without letter case, spaces or punctuation."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from reviewapp.tables.parts import plain


class Shape(Enum):
    PAIRS = auto()  # One row a pair; the columns of its two records are twins, such as id_l and id_r.
    CLUSTERS = auto()  # One row a record.
    GROUPS = auto()  # One row a record; a group's label holds for every pair inside it.


IDS = ("uniqueid", "recordid", "recid", "id", "profileid", "uid", "uuid")
SOURCES = ("sourcedataset", "datasource")
SCORES = (
    "matchprobability",
    "score",
    "matchscore",
    "probability",
    "prob",
    "similarity",
    "confidence",
    "matchweight",
    "similarityscore",
    "confidencescore",
    "matchprob",
    "sim",
)
GOLD = ("gold", "truth", "goldlabel", "truelabel", "groundtruth", "ytrue")
VERDICTS = ("label", "ismatch", "match", "answer", "decision", "isduplicate")  # A person's or a matcher's.
PREDICTIONS = ("predicted", "prediction", "pred", "predictedlabel", "predictedmatch", "predlabel", "ypred")
LABELS = (*GOLD, *VERDICTS, *PREDICTIONS)
WEIGHTS = ("weight", "samplingweight", "sampleweight", "designweight", "weights")
CLUSTERS = ("clusterid", "cluster", "entityid", "entity", "trueid", "groupid")
CROW_CLUSTERS = ("clustersequentialnumber", "sequentialclusterid")

# What each tool adds to the records, by the name of its cluster column.
_ZINGG_SCORES = ("zminscore", "zmaxscore", "zscore")
_TOOL_COLUMNS = {
    "clusterid": ("confidencescore", "linkscore"),
    "trueid": (),
    "zcluster": (*_ZINGG_SCORES, "zprediction", "zismatch"),
    "zinggid": _ZINGG_SCORES,
    "matchid": ("matchrule", "confidencelevel"),
    "resolvedentityid": (
        "resolvedentityname",
        "relatedentityid",
        "matchlevel",
        "matchlevelcode",
        "matchkey",
        "errulecode",
    ),
}


def tool_columns(columns: Sequence[str]) -> list[str]:
    """Those in which a known tool gives its answer: its cluster, scores and rule."""
    present = set(map(plain, columns))
    if present.isdisjoint((*_TOOL_COLUMNS["matchid"], "inputsourcearn")):
        present.discard("matchid")  # Alone, it is too common a name to be AWS's.
    own = {name for cluster in present & _TOOL_COLUMNS.keys() for name in (cluster, *_TOOL_COLUMNS[cluster])}
    return [column for column in columns if plain(column) in own]


# How the columns of a pair's two records are told apart; {} is the field's own name.
PROFILES = ("profile1_{}", "profile2_{}")
SIDES = (
    ("{}_l", "{}_r"),
    ("ltable_{}", "rtable_{}"),
    ("left_{}", "right_{}"),
    ("{}_left", "{}_right"),
    PROFILES,
    ("l_{}", "r_{}"),
    ("{}_a", "{}_b"),
    ("{}_1", "{}_2"),
    ("{}1", "{}2"),
    ("{}_x", "{}_y"),
    ("a_{}", "b_{}"),
    ("{}left", "{}right"),
    ("left{}", "right{}"),
)


@dataclass(frozen=True)
class Preset:
    """A format, known by the columns that it `needs`. For each role, the first name present is taken."""

    name: str
    shape: Shape
    needs: tuple[str, ...] = ()
    sides: tuple[str, str] | None = None
    ids: tuple[str, ...] = IDS
    sources: tuple[str, ...] = SOURCES
    scores: tuple[str, ...] = SCORES
    labels: tuple[str, ...] = LABELS
    clusters: tuple[str, ...] = CLUSTERS
    rules: tuple[str, ...] = ()
    pair_ids: tuple[str, ...] = ()  # Number the pair. They give its records ids, if they have none.
    related: tuple[str, ...] = ()  # Rows that are not 0 here describe a relative, not a member.
    graded: bool = False  # Labels run from 0 to 1, and from 0.5 up mean a match.
    across: bool = False  # The left and right ids come from two tables.
    shielded: bool = False  # Ours: in CSV, a cell that starts like a formula has an apostrophe before it.
    has_ids: bool = True  # If not, a column is the id only when it has a usual name for one.
    unknown_cluster: str | None = None


_L_R = SIDES[0]
_OUR_KEYS = ("sourcel", "idl", "sourcer", "idr")
_ZINGG_SOURCES = ("zzsource", "zsource")

HISTORY = Preset(
    "a judgement history",
    Shape.PAIRS,
    (*_OUR_KEYS, "answer", "reviewer"),
    _L_R,
    labels=("answer",),
    sources=("source",),
    shielded=True,
)

TRAINING = Preset(
    "dedupe training JSON", Shape.PAIRS, ("dedupelabel",), _L_R, labels=("dedupelabel",), has_ids=False
)

PRESETS = (
    TRAINING,
    Preset(
        "Splink labels",
        Shape.PAIRS,
        ("clericalmatchscore",),
        _L_R,
        labels=("clericalmatchscore",),
        graded=True,
    ),
    Preset("Splink predictions", Shape.PAIRS, ("matchweight",), _L_R, labels=(), rules=("matchkey",)),
    Preset("Splink predictions", Shape.PAIRS, ("matchprobability",), _L_R, rules=("matchkey",)),
    HISTORY,
    Preset("reviewapp pairs", Shape.PAIRS, _OUR_KEYS, _L_R, sources=("source",), shielded=True),
    Preset("Magellan pairs", Shape.PAIRS, sides=("ltable_{}", "rtable_{}"), across=True, pair_ids=("id",)),
    Preset(
        "DeepMatcher pairs",
        Shape.PAIRS,
        ("id",),
        ("left_{}", "right_{}"),
        across=True,
        has_ids=False,
        pair_ids=("id",),
    ),
    Preset("BPID", Shape.PAIRS, sides=PROFILES, has_ids=False),
    Preset("BPID labels", Shape.PAIRS, ("profileid1",), ("{}_1", "{}_2")),
    Preset("CROW pairs", Shape.PAIRS, ("match",), ("{}_a", "{}_b")),
    Preset("recordlinkage pairs", Shape.PAIRS, ("0",), ("{}_1", "{}_2"), scores=("0",)),
    Preset(
        "Zingg training samples",
        Shape.GROUPS,
        ("zcluster", "zismatch"),
        sources=(*_ZINGG_SOURCES, *SOURCES),
        labels=("zismatch",),
        clusters=("zcluster",),
    ),
    Preset(
        "Zingg output",
        Shape.CLUSTERS,
        ("zcluster",),
        sources=(*_ZINGG_SOURCES, *SOURCES),
        clusters=("zcluster",),
    ),
    Preset("Zingg output", Shape.CLUSTERS, ("zinggid",), clusters=("zinggid",)),
    Preset(
        "AWS Entity Resolution output",
        Shape.CLUSTERS,
        ("matchid",),
        ids=("recordid", *IDS),
        sources=(*SOURCES, "inputsourcearn"),
        clusters=("matchid",),
        rules=("matchrule",),
    ),
    Preset(
        "a Senzing export",
        Shape.CLUSTERS,
        ("resolvedentityid", "recordid"),
        ids=("recordid",),
        clusters=("resolvedentityid",),
        rules=("matchkey",),
        related=("relatedentityid",),
    ),
    Preset("a Senzing key", Shape.CLUSTERS, ("datasource", "recordid"), ids=("recordid",)),
    Preset("dedupe clusters", Shape.CLUSTERS, ("clusterid", "linkscore"), sources=("sourcefile",)),
    Preset("dedupe clusters", Shape.CLUSTERS, ("clusterid", "confidencescore")),
    Preset("a dedupe truth file", Shape.CLUSTERS, ("trueid",), unknown_cluster="x"),
    Preset("Splink clusters", Shape.CLUSTERS, ("clusterid", "uniqueid")),
    Preset("Splink clusters", Shape.CLUSTERS, ("clusterid", "sourcedataset")),
)

PAIR_SCORES = Preset("DeepMatcher predictions", Shape.PAIRS, ("id", "matchscore"), pair_ids=("id",))
ANY_PAIRS = Preset("pairs", Shape.PAIRS, rules=("rule", "matchrule", "matchkey"))
ANY_CLUSTERS = Preset("clusters", Shape.CLUSTERS)
