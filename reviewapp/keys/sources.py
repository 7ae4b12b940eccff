"""Which source each id of a file belongs to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reviewapp.errors import InputError
from reviewapp.keys.inputs import Pairs
from reviewapp.keys.vocabulary import Coded, Side
from reviewapp.stats.clusters import Integers
from reviewapp.tables.parts import plain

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


def all_in(side: Side, source: int) -> Integers:
    return np.broadcast_to(np.int32(source), len(side.words))


def place(file: Coded, members: Members) -> Placement:
    if file.names:
        return _place_named(file, members)
    if len(members.names) == 1:
        return Placement(tuple(all_in(side, 0) for side in file.sides))
    collide = any((members.homes[side.words] > 1).any() for side in file.sides)
    if len(file.sides) == 2 and len(members.names) == 2:
        placement = _place_by_column(file, members, collide)
        if placement:
            return placement
    if collide:
        raise InputError(
            f"{file.links.origin} does not say which source each id is from, and some of its ids are in "
            f"more than one of {_listed(members.names)}. Add a source column, or name the one it has with "
            "--source-column, or --left-source-column and --right-source-column."
        )
    return _place_by_id(file, members)


def _place_by_id(file: Coded, members: Members) -> Placement:
    home = members.holds.argmax(axis=0)
    if members.complete or all(members.homes[side.words].all() for side in file.sides):
        return Placement(tuple(home[side.words] for side in file.sides))
    home[members.homes == 0] = len(members.names)
    note = (
        f"{file.links.origin} has no source column, and no file shows the source of some of its ids. They "
        f"are taken as one more source, {UNKNOWN_SOURCE!r}; give --records to place them."
    )
    return Placement(tuple(home[side.words] for side in file.sides), (UNKNOWN_SOURCE,), (note,))


def _place_by_column(file: Coded, members: Members, collide: bool) -> Placement | None:
    left, right = file.sides
    first, second = members.names
    note = f"{file.links.origin}: the left ids are read as {first}, and the right ids as {second}."
    straight = Placement((all_in(left, 0), all_in(right, 1)), notes=(note,))
    fits_straight = members.fits(left.words, 0) and members.fits(right.words, 1)
    named = [[name for name in members.names if _mentions(column, name)] for column in id_columns(file)]
    if fits_straight and named != [[second], [first]]:
        return straight
    if members.fits(left.words, 1) and members.fits(right.words, 0):
        why = "are named after" if fits_straight else "fit only"
        note = f"{file.links.origin}: the left ids {why} {second}, and the right ids {first}."
        return Placement((all_in(left, 1), all_in(right, 0)), notes=(note,))
    # Ids that fit neither way are left to be reported as unknown in the usual reading.
    return straight if fits_straight or collide or members.linking else None


def id_columns(file: Coded) -> tuple[str, ...]:
    return file.links.columns if isinstance(file.links, Pairs) else ()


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
                f"{_listed(members.names)} that is. Use the same source names in every file; "
                "--records SOURCE=FILE names a file of records."
            )
        else:
            mapping[name] = len(members.names) + len(added)
            added.append(name)
    by_group = np.array([mapping[name] for name in file.names], dtype=np.int32)
    return Placement(tuple(by_group[side.groups] for side in file.sides), tuple(added), tuple(notes))


def _choices(file: Coded, name: str, members: Members, free: list[int]) -> list[int]:
    """The sources that a differently named one could be."""
    if len(file.names) == len(members.names) == 1:
        return free
    group = file.names.index(name)
    words = np.concatenate([side.words[side.groups == group] for side in file.sides])
    touched = [source for source in free if members.found(words, source)]
    return [source for source in touched if members.fits(words, source)] or touched


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(map(repr, names))
