"""What a user can say about how to read a file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypedDict

from reviewapp.errors import InputError, Remedy

type Text = str | Mapping[str, str] | None
type Texts = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
type Flag = bool | Mapping[str, bool]

ANY_FILE = "*"
FILE_ROLES = (ANY_FILE, "truth", "output", "pairs", "records")  # They stand for a path, which frames lack.
NO_COLUMN = "-"  # As a column's name: none has this role, whatever the names suggest.
ID_KINDS = ("text", "numbers", "rows-from-0", "rows-from-1")


class ReadOptions(TypedDict, total=False):
    """A value serves every file of a call. A mapping gives one for each path, or for each of `FILE_ROLES`."""

    id_column: Text
    source_column: Text
    cluster_column: Text
    left_column: Text
    right_column: Text
    left_source_column: Text
    right_source_column: Text
    score_column: Text
    distance_column: Text
    label_column: Text
    weight_column: Text
    reviewer_column: Text
    label_words: Texts
    missing: Texts
    ids_are: Text
    encoding: Text
    delimiter: Text
    sheet: Text
    headers: Texts
    row_ids: Flag
    lower_is_better: Flag
    whole_entities: Flag
    known_only: Flag


def check_options(options: Mapping[str, object]) -> None:
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"Unknown option: {', '.join(sorted(unknown))}")


@dataclass(frozen=True)
class File:
    """One input, and the options that apply to it."""

    name: str  # For messages.
    path: str  # As an option names it.
    told: Mapping[str, Any]
    own: frozenset[str] = frozenset()  # The options that were given for this file alone.

    @classmethod
    def of(cls, name: str, path: str, role: str, options: ReadOptions) -> Self:
        check_options(options)
        told, own = {}, set()
        for option, value in options.items():
            if isinstance(value, Mapping):
                by_file = {_file_key(os.fspath(file), path): each for file, each in value.items()}
                keys = [key for key in (role, _file_key(path, path)) if key in by_file]
                own |= {option} if keys else set()
                value = by_file.get(keys[0] if keys else ANY_FILE)
            if value is not None:
                told[option] = value
        if told.get("ids_are", "text") not in ID_KINDS:
            raise InputError(f"Ids can be {', '.join(ID_KINDS)}, but not {told['ids_are']!r}.")
        return cls(name, path, told, frozenset(own))

    def listed(self, option: str) -> list[str]:
        """An option's items, given as a list or with commas."""
        value = self.told.get(option) or []
        return [str(item).strip() for item in (value.split(",") if isinstance(value, str) else value)]

    def remedy(self, purpose: str, **options: str | bool) -> Remedy:
        """It names this file, so that following it changes how no other is read."""
        return Remedy(purpose, self.path, **options)


def row_remedies(file: File, starts: Sequence[int]) -> list[Remedy]:
    return [
        file.remedy(f"If it counts the records' rows from {at}", ids_are=f"rows-from-{at}") for at in starts
    ]


def _file_key(file: str, path: str) -> str:
    if file in FILE_ROLES:
        return file
    if file != path and not os.path.exists(file):
        raise InputError(f"An option is given for {file!r}, and there is no such file. Correct the path.")
    return os.path.realpath(file)
