"""The product's words, as types."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Literal, NamedTuple, Self

from reviewapp.errors import InputError

Value = str | list[str] | None
"""One field of one record: text, several texts, or missing."""

Progress = Callable[[str], None]
"""Told, in a few words, which step a long job has reached."""


DESIGN_COLUMNS = ("record_review", "unsure_matches", "unsure_non_matches")
"""The numbers beside `weight` in an exported truth set, which make intervals from it right."""


MASK = "••••"
"""What stands in for any masked value."""


OUTDATED = (
    "This output was made before the records were last updated. It has not seen the new and changed ones, "
    "so their matches may count as missed."
)


def no_progress(step: str) -> None:
    """The `Progress` of a job that nobody watches."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Choice(StrEnum):
    """A fixed set of words, which refuses any other by listing them."""

    @classmethod
    def _missing_(cls, value: object) -> Self:
        raise InputError(f"{value!r} is not one of: {', '.join(cls)}.")


class Answer(Choice):
    MATCH = "match"
    NON_MATCH = "non-match"
    UNSURE = "unsure"


class Label(IntEnum):
    """What is known of a pair, as held in int8 arrays. Only values from 0 up are labels."""

    MATCH = 1
    NON_MATCH = 0
    UNSURE = -1  # Seen but not settled: unsure, disputed or skipped.
    UNSEEN = -2


class LinkType(Choice):
    DEDUPE = "dedupe"
    LINK = "link"
    LINK_AND_DEDUPE = "link-and-dedupe"


class Order(Choice):
    """How the queue chooses pairs."""

    HARD_FIRST = "hard-first"
    HARDEST_ONLY = "hardest-only"
    UNIFORM = "uniform"
    BAND = "band"


class Basis(Choice):
    EXACT = "exact"
    ESTIMATED = "estimated"
    LABELLED_ONLY = "labelled-only"


class Split(Choice):
    """The two halves of the labels. A pair's half never changes."""

    TRAIN = "train"
    TEST = "test"


class TrainedOn(Choice):
    """Which of a project's labels a matcher has learnt from."""

    NONE = "none"
    TRAIN = "train"
    ALL = "all"


class Role(Choice):
    REVIEWER = "reviewer"
    COORDINATOR = "coordinator"


class Visibility(Choice):
    """Who sees a field. All but a hidden one feed the queue, and are among the values of an export."""

    SHOWN = "shown"
    MASKED = "masked"
    KEPT = "kept from reviewers"
    HIDDEN = "hidden"


class RecordKey(NamedTuple):
    source: str
    id: str


@dataclass(frozen=True)
class Interval:
    """A figure with its 95% interval. An undefined figure is None."""

    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Field:
    """One line of the review page, and the column of each source (in their order) that fills it."""

    name: str
    columns: tuple[str | None, ...]
    visibility: Visibility = Visibility.SHOWN

    @property
    def shown(self) -> bool:
        """Whether reviewers judge by it, masked or not."""
        return self.visibility in (Visibility.SHOWN, Visibility.MASKED)


@dataclass(frozen=True)
class Record:
    """A record as reviewers may see it: a masked value is `MASK`, and a hidden id has an alias."""

    number: int
    source: str
    id: str
    fields: Mapping[str, Value]


@dataclass(frozen=True)
class Task:
    """A pair on loan to one reviewer."""

    id: int
    reviewer: str
    left: Record
    right: Record
    kind: Literal["pair"] = "pair"


@dataclass(frozen=True)
class RecordTask:
    """A record on loan to one reviewer, who picks every other record of its entity."""

    id: int
    reviewer: str
    record: Record
    candidates: list[Record]
    picked: list[int]  # Record numbers: the reviewer's earlier matches, or their picks before an undo.
    matcher: str | None
    unsure: list[int]  # The reviewer was unsure of these. Left unpicked, they stay so.
    kind: Literal["record"] = "record"


class Kind(Choice):
    """How a judgement came to be made."""

    REVIEW = "review"
    RECORD = "record"  # In a record review.
    IMPORT = "import"
    CHECK = "check"  # Of a known-answer pair: it measures the reviewer and changes no label.
    RECHECK = "recheck"  # A further answer, asked blind, to catch a mistake in a label.
    RULING = "ruling"
    CORRECTION = "correction"  # A ruling made with a matcher's answer in view.


class Status(Choice):
    """Where a pair stands."""

    WAITING = "waiting"
    LABELLED = "labelled"
    SKIPPED = "skipped"
    UNSURE = "unsure"
    DISPUTED = "disputed"
    UNDECIDABLE = "undecidable"  # Ruled unsure.
    STALE = "stale"  # One of its records has changed or gone.


class ImportState(Choice):
    SAVING = "saving"
    SAVED = "saved"
    WITHDRAWING = "withdrawing"
    WITHDRAWN = "withdrawn"


class TaskState(Choice):
    OPEN = "open"
    ANSWERED = "answered"
    SKIPPED = "skipped"
