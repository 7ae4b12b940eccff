"""The export formats, as help texts and pages list them."""

from dataclasses import dataclass
from enum import StrEnum


class FormatGroup(StrEnum):
    TRUTH = "The truth set"
    TOOL = "Labels for a matching tool"
    OTHER = "More from this project"


@dataclass(frozen=True)
class Format:
    title: str
    about: str
    suffix: str
    group: FormatGroup
    takes_values: bool = False  # Record values are added on request.
    holds_values: bool = False  # The format is made of them.
    for_training: bool = False


FORMATS = {
    "csv": Format("CSV", "Each labelled pair, with its label and weight.", ".csv", FormatGroup.TRUTH, True),
    "xlsx": Format("Excel", "The same, as a workbook.", ".xlsx", FormatGroup.TRUTH, True),
    "parquet": Format("Parquet", "The same, with typed columns.", ".parquet", FormatGroup.TRUTH, True),
    "jsonl": Format("JSON Lines", "The same, one pair a line.", ".jsonl", FormatGroup.TRUTH, True),
    "frozen": Format(
        "Frozen truth set",
        "Gives this project's estimates with no workspace.",
        ".truth",
        FormatGroup.TRUTH,
    ),
    "splink": Format("Splink", "A labels table, to measure accuracy in Splink.", ".csv", FormatGroup.TOOL),
    "splink-training": Format(
        "Splink training",
        "The matches alone, since Splink trains on every row as one.",
        ".csv",
        FormatGroup.TOOL,
        for_training=True,
    ),
    "dedupe": Format(
        "dedupe", "Training JSON.", ".json", FormatGroup.TOOL, holds_values=True, for_training=True
    ),
    "zingg": Format(
        "Zingg", "Training samples.", ".csv", FormatGroup.TOOL, holds_values=True, for_training=True
    ),
    "magellan": Format(
        "Magellan",
        "Labelled pairs, also for DeepMatcher.",
        ".csv",
        FormatGroup.TOOL,
        holds_values=True,
        for_training=True,
    ),
    "bpid": Format(
        "BPID",
        "Both profiles and the label on each line, with no ids.",
        ".jsonl",
        FormatGroup.TOOL,
        holds_values=True,
        for_training=True,
    ),
    "clusters": Format(
        "Clusters", "A Senzing key of the entities that were reviewed whole.", ".csv", FormatGroup.TOOL
    ),
    "entities": Format(
        "Entity ids", "Every record with the id of its entity, for a pipeline.", ".csv", FormatGroup.OTHER
    ),
    "links": Format(
        "Final links",
        "The reviewers' matches, and the main matcher's where no label forbids them.",
        ".csv",
        FormatGroup.OTHER,
        True,
    ),
    "decisions": Format(
        "Decisions",
        "The reviewers' matches and non-matches, for a pipeline to apply to its own links.",
        ".csv",
        FormatGroup.OTHER,
    ),
    "history": Format(
        "History", "Every judgement, to audit or to import elsewhere.", ".csv", FormatGroup.OTHER, True
    ),
    "records": Format(
        "Records", "One flat table with ids, to feed a matcher.", ".csv", FormatGroup.OTHER, holds_values=True
    ),
}
WHOLE = ("frozen", "clusters", "entities", "links", "decisions", "history", "records")
"""The formats that cannot be written for one split."""
NOT_FROM_A_SAMPLE = ("clusters", "entities", "links")
"""They speak of every record, or of whole entities."""
