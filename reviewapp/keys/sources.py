"""Which source each id of a file belongs to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reviewapp.errors import InputError, Remedy
from reviewapp.keys.vocabulary import Coded
from reviewapp.stats.clusters import Integers
from reviewapp.tables.table import plain

UNKNOWN_SOURCE = "unknown"


@dataclass(frozen=True)
class Members:
    """The ids that each source is known to hold. `complete` when it holds no others."""

    names: tuple[str, ...]
    holds: NDArray[np.bool_]  # By source, then by word.
    complete: bool
    linking: bool = False  # Every pair seen so far lies across sources.

    @cached_property
    def homes(self) -> Integers:
        """How many sources hold each word."""
        counts: Integers = self.holds.sum(axis=0, dtype=np.int32)
        return counts

    def found(self, words: Integers, source: int) -> int:
        return int(np.count_nonzero(self.holds[source][words]))

    def fits(self, words: Integers, source: int) -> bool:
        """Whether the source holds each of these ids that any source holds."""
        return self.found(words, source) == np.count_nonzero(self.homes[words])


@dataclass(frozen=True)
class Placement:
    """The source of each row, side by side. Indexes past the known sources are `added` ones."""

    sources: tuple[Integers, ...]
    added: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def all_in(file: Coded, *sources: int) -> tuple[Integers, ...]:
    """Each side in one source."""
    return tuple(
        np.broadcast_to(np.int32(at), len(words)) for at, words in zip(sources, file.words, strict=False)
    )


def place(file: Coded, members: Members) -> Placement:
    if file.names:
        return _place_named(file, members)
    if len(members.names) == 1:
        return Placement(all_in(file, 0, 0))
    collide = any((members.homes[words] > 1).any() for words in file.words)
    if len(file.words) == len(members.names) == 2 and (placement := _place_by_column(file, members, collide)):
        return placement
    if collide:
        options = (
            ("left_source_column", "right_source_column") if len(file.words) == 2 else ("source_column",)
        )
        raise InputError(
            f"{file.links.origin} does not say which source each id is from, and some of its ids are in "
            f"more than one of {', '.join(members.names)}. Add a source column.",
            file.links.file.remedy("If it has one", **dict.fromkeys(options, "COLUMN")),
        )
    return _place_by_id(file, members)


def _place_by_id(file: Coded, members: Members) -> Placement:
    home = members.holds.argmax(axis=0)
    if members.complete or all(members.homes[words].all() for words in file.words):
        return Placement(tuple(home[words] for words in file.words))
    home[members.homes == 0] = len(members.names)
    note = (
        f"{file.links.origin} has no source column, and no file shows the source of some of its ids. They "
        f"are taken as one more source, {UNKNOWN_SOURCE!r}. Only the records can place them."
    )
    return Placement(tuple(home[words] for words in file.words), (UNKNOWN_SOURCE,), (note,))


def _place_by_column(file: Coded, members: Members, collide: bool) -> Placement | None:
    left, right = file.words
    first, second = members.names
    note = f"{file.links.origin}: the left ids are read as {first}, and the right ids as {second}."
    straight = Placement(all_in(file, 0, 1), notes=(note,))
    fits_straight = members.fits(left, 0) and members.fits(right, 1)
    named = [[name for name in members.names if _mentions(column, name)] for column in id_columns(file)]
    if fits_straight and named != [[second], [first]]:
        return straight
    if members.fits(left, 1) and members.fits(right, 0):
        why = "are named after" if fits_straight else "fit only"
        note = f"{file.links.origin}: the left ids {why} {second}, and the right ids {first}."
        return Placement(all_in(file, 1, 0), notes=(note,))
    # Ids that fit neither way are left to be reported as unknown in the usual reading.
    return straight if fits_straight or collide or members.linking else None


def id_columns(file: Coded) -> tuple[str, ...]:
    return tuple(file.links.roles.get(side, "") for side in ("left", "right"))


def _mentions(column: str, source: str) -> bool:
    return plain(column) in (f"{plain(source)}id", f"id{plain(source)}", plain(source))


def _place_named(file: Coded, members: Members) -> Placement:
    known = {name.casefold(): source for source, name in enumerate(members.names)}
    known |= {name: source for source, name in enumerate(members.names)}
    mapping = {name: known.get(name, known.get(name.casefold(), -1)) for name in file.names}
    free = [source for source in range(len(members.names)) if source not in mapping.values()]
    choices = {name: _choices(file, name, members, free) for name in file.names if mapping[name] < 0}
    strangers = {name for name, sources in choices.items() if not sources and not members.complete}
    added: list[str] = []
    notes = []
    while choices:
        name = min(choices, key=lambda name: len(choices[name]))
        sources = choices.pop(name)
        if len(sources) == 1:
            mapping[name] = sources[0]
            notes.append(f"{file.links.origin}: source {name} is {members.names[sources[0]]}, by its ids.")
            choices = {other: [s for s in left if s != sources[0]] for other, left in choices.items()}
        elif name not in strangers:
            raise InputError(
                f"{file.links.origin} names the source {name!r}, and its ids do not show which of "
                f"{', '.join(members.names)} that is. Use the same source names in every file.",
                Remedy("To name a file of records", records="SOURCE=FILE"),
            )
        else:
            mapping[name] = len(members.names) + len(added)
            added.append(name)
    by_group = np.array([mapping[name] for name in file.names], dtype=np.int32)
    return Placement(tuple(by_group[groups] for groups in file.groups), tuple(added), tuple(notes))


def _choices(file: Coded, name: str, members: Members, free: list[int]) -> list[int]:
    """The sources that a differently named one could be."""
    if len(file.names) == len(members.names) == 1:
        return free
    group = file.names.index(name)
    words = np.concatenate([words[at == group] for words, at in zip(file.words, file.groups, strict=True)])
    touched = [source for source in free if members.found(words, source)]
    return [source for source in touched if members.fits(words, source)] or touched
