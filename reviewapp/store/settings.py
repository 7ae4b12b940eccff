"""What a coordinator can change about a project."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

from reviewapp.domain import Field, Order, Visibility
from reviewapp.errors import InputError

DEFAULT_REASONS = ("Too little information", "Possibly relatives or variants", "Looks like a data error")


def as_field(given: Field | dict[str, Any]) -> Field:
    plain = given if isinstance(given, dict) else vars(given)
    visibility = plain.get("visibility", plain.get("shown"))
    if isinstance(visibility, bool):  # As 0.1.0 stored it.
        visibility = Visibility.SHOWN if visibility else Visibility.KEPT
    return Field(plain["name"], tuple(plain["columns"]), Visibility(str(visibility)))


@dataclass(frozen=True)
class Settings:
    fields: tuple[Field, ...] = ()  # All but the hidden ones.
    reveal: bool = True  # Whether a pair's masked values can be asked for.
    search: bool = True  # Whether a record review can look through all records.
    show_ids: bool = True
    definition: str = "Both records describe the same person, place or thing."
    guidelines: str = ""
    reasons: tuple[str, ...] = DEFAULT_REASONS
    order: Order = Order.HARD_FIRST
    band: tuple[float, float] | None = None  # Scores of the main matcher, both ends included.
    rechecks: bool = True
    record_reviews: bool = True  # Whether the queue mixes them in.
    reviews_per_pair: int = 1
    overlap: float = 0.0  # The share of pairs that get at least two reviews.
    known_share: float = 0.0  # The share of tasks that are known-answer pairs.
    one_to_one: bool = False
    loan_minutes: float = 15.0
    budget: int = 20  # With the next, how the built-in candidates of new records are found.
    blocking: tuple[str, ...] = ()
    target_margin: float = 0.02
    targets: tuple[str, ...] = ()  # Requirements, such as "precision>=0.99".

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """From JSON, or from values as a caller would naturally give them."""
        if unknown := sorted(plain.keys() - cls.__dataclass_fields__.keys()):
            raise InputError(
                f"There is no setting {unknown[0]!r}. Use: {', '.join(cls.__dataclass_fields__)}."
            )
        values: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in plain.items()
        }
        values["order"] = Order(values.get("order", cls.order))
        values["fields"] = tuple(map(as_field, values.get("fields", ())))
        return cls(**values)

    @property
    def version(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    @property
    def masked(self) -> list[str]:
        return [field.name for field in self.fields if field.visibility is Visibility.MASKED]

    @property
    def can_reveal(self) -> bool:
        return self.reveal and bool(self.masked)

    @property
    def active_band(self) -> tuple[float, float] | None:
        return self.band if self.order == Order.BAND else None

    @property
    def mixes_records(self) -> bool:
        return self.record_reviews and self.order == Order.HARD_FIRST

    def __post_init__(self) -> None:
        names = [field.name for field in self.fields]
        for holds, message in [
            (self.reviews_per_pair in range(1, 11), "Reviews per pair must be from 1 to 10."),
            (
                {self.rechecks, self.record_reviews, self.one_to_one} <= {True, False},
                "Rechecks, record reviews and one-to-one are each True or False.",
            ),
            (
                {self.reveal, self.search, self.show_ids} <= {True, False},
                "Reveal, search and show_ids are each True or False.",
            ),
            (0 <= self.overlap <= 1, "The overlap must be from 0 to 1."),
            (0 <= self.known_share <= 0.5, "The share of known-answer pairs must be from 0 to 0.5."),
            (0 < self.loan_minutes <= 10_080, "A loan must last more than 0 minutes, and at most a week."),
            (0 < self.target_margin < 1, "The target margin must be between 0 and 1."),
            (
                self.band or self.order != Order.BAND,
                "The band order needs a band: its lowest and highest score.",
            ),
            (not self.band or self.band[0] <= self.band[1], "Give the band's lowest score first."),
            (
                all(map(str.strip, names)) and len(set(names)) == len(names),
                "Give each field a name of its own.",
            ),
        ]:
            if not holds:
                raise InputError(message)
