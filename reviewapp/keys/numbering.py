"""From the keys in a file to the numbers of known records."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from reviewapp.domain import counted
from reviewapp.errors import InputError, Remedy
from reviewapp.keys.inputs import Clusters, Pairs
from reviewapp.keys.known import ERASED, UNKNOWN, left_out_note
from reviewapp.keys.register import Register
from reviewapp.keys.sets import EXAMPLES, ClusterSet, PairSet, cluster_set, pair_set
from reviewapp.keys.sources import Members, Placement, place
from reviewapp.keys.vocabulary import Coded, Vocabulary, code_files, seen
from reviewapp.stats.clusters import Integers
from reviewapp.tables.options import row_remedies
from reviewapp.tables.values import RESPELLED_NUMBER, matches

DEFAULT_THRESHOLD = 0.5


def number_links(links: Pairs | Clusters, register: Register) -> PairSet | ClusterSet:
    """Each pair once, or each record's cluster. A key that is not in the register is an error."""
    vocabulary, (file,) = code_files([links], register.ids)
    return to_set(file, *number_coded(file, vocabulary, register), register)


def number_rows(pairs: Pairs, register: Register) -> tuple[Integers, Integers]:
    """The two record numbers of every row, with nothing dropped."""
    vocabulary, (file,) = code_files([pairs], register.ids)
    (left, right), _ = number_coded(file, vocabulary, register)
    return left.astype(np.int64), right.astype(np.int64)


def numbers_by_word(file: Coded, vocabulary: Vocabulary, register: Register) -> NDArray[np.int32]:
    """By source, then by word: the record's number, `UNKNOWN` or `ERASED`."""
    numbers = np.full((len(register.names), len(vocabulary.ids)), UNKNOWN, dtype=np.int32)
    numbers[register.source, vocabulary.of_records] = np.arange(len(register))
    for source, own in enumerate(numbers if register.erased.digests else ()):
        words = np.flatnonzero((own == UNKNOWN) & seen(file.words, len(own)))
        own[words[register.erased.among(source, vocabulary.ids.take(words))]] = ERASED
    return numbers


def number_coded(
    file: Coded, vocabulary: Vocabulary, register: Register
) -> tuple[list[Integers], tuple[str, ...]]:
    """Record numbers side by side, and notes. A key can be `ERASED` or, with `known_only`, `UNKNOWN`."""
    numbers = numbers_by_word(file, vocabulary, register)
    placement = place(file, Members(register.names, numbers != UNKNOWN, complete=True))
    sides: list[Integers] = [numbers[at] for at in zip(placement.sources, file.words, strict=True)]
    known = (sides[0] != UNKNOWN) & (sides[-1] != UNKNOWN)
    if not known.all() and not (known.any() and file.links.file.told.get("known_only")):
        raise _unknown_keys(file, placement, sides, vocabulary, register)
    return sides, placement.notes


def to_set(
    file: Coded, sides: Sequence[Integers], notes: tuple[str, ...], register: Register
) -> PairSet | ClusterSet:
    links = file.links
    if not (known := _known(sides)).all():
        notes += (left_out_note(links.origin, sides),)
        links, sides = links.where(known), [side[known] for side in sides]
    links = replace(links, notes=links.notes + notes)
    if isinstance(links, Pairs):
        return pair_set(links, sides[0], sides[1], register)
    return cluster_set(links, sides[0], register)


def _known(sides: Sequence[Integers]) -> NDArray[np.bool_]:
    return (sides[0] >= 0) & (sides[-1] >= 0)


def _unknown_keys(
    file: Coded, placement: Placement, sides: list[Integers], vocabulary: Vocabulary, register: Register
) -> InputError:
    keys = [
        (source[numbers == UNKNOWN].astype(np.int64) << 32) | words[numbers == UNKNOWN]
        for source, words, numbers in zip(placement.sources, file.words, sides, strict=True)
    ]
    unknown = np.unique(np.concatenate(keys))
    examples = []
    for key in unknown[:EXAMPLES].tolist():
        source, word = divmod(key, 1 << 32)
        elsewhere = (vocabulary.of_records == word).any()
        where = f" (not in {register.names[source]})" if elsewhere else ""
        examples.append(f"{vocabulary.ids[word].as_py()!r}{where}")
    texts = vocabulary.ids.take(unknown % (1 << 32))
    remedies = []
    if matches(texts, RESPELLED_NUMBER).any():
        purpose = "If ids are whole numbers, however they are spelled"
        remedies.append(file.links.file.remedy(purpose, ids_are="numbers"))
    if len(sides) == 2 and matches(texts, r"^\d+$").all():
        remedies += row_remedies(file.links.file, (0,) if matches(texts, "^0$").any() else (0, 1))
    if _known(sides).any():
        remedies.append(Remedy("To leave out the rows that have them", known_only=True))
    known = f" Their ids look like {register.key(0).id!r}." if len(register) else ""
    return InputError(
        f"{file.links.origin} has {counted(len(unknown), 'id')} unknown to the records of "
        f"{', '.join(register.names)}: {', '.join(examples)}.{known} Check that it was made from the same "
        "records, with the same id column.",
        *remedies,
    )


def choose_threshold(links: PairSet | ClusterSet, given: float | None) -> float | None:
    """The inclusive cut for the scores; None with no scores, so that all that is listed is predicted."""
    if given is not None and np.isnan(given):
        raise InputError("The threshold must be a number.")
    if isinstance(links, ClusterSet) or links.scores is None:
        return None
    if given is None and ((links.scores < 0) | (links.scores > 1)).any():
        low, high = np.nanmin(links.scores), np.nanmax(links.scores)
        raise InputError(
            f"The scores in {links.origin} run from {low:g} to {high:g}, so they are not probabilities.",
            Remedy("To say where to cut them", threshold="NUMBER"),
        )
    return DEFAULT_THRESHOLD if given is None else float(given)
