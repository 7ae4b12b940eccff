"""The ways in which two values can differ and still say the same thing.

The review page shows these by name and the features count them, both through `name_variants`.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, cached_property
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from nicknames import NickNamer
from rapidfuzz.distance import OSA

from reviewapp.similarity.dates import DATE_PATTERN, Date, read_date
from reviewapp.similarity.text import Floats, Ints, Mask, number_texts, text_bytes


class Variant(IntEnum):
    """From SPELLING to AMOUNT the values are equivalent; after that, a slip or a habit explains them."""

    NONE = 0
    SPELLING = 1
    DATE = 2
    PHONE = 3
    AMOUNT = 4
    DATE_OR_SWAP = 5
    DAY_AND_MONTH = 6
    REORDERED = 7
    TRANSPOSED = 8
    NICKNAME = 9
    INITIAL = 10


WORDING = {
    Variant.SPELLING: "Same but for case, accents or punctuation",
    Variant.DATE: "Same date written differently",
    Variant.PHONE: "Same phone written differently",
    Variant.AMOUNT: "Same number written differently",
    Variant.DATE_OR_SWAP: "Same date written differently, or day and month swapped",
    Variant.DAY_AND_MONTH: "Day and month swapped",
    Variant.REORDERED: "Same words in another order",
    Variant.TRANSPOSED: "Two characters transposed",
    Variant.NICKNAME: "Known nickname",
    Variant.INITIAL: "An initial",
}

_NUMBER = r"-?(?:\d{1,3}(?:,\d\d\d){1,4}|\d{1,15})(?:\.\d{1,15})?"
_AMOUNT = rf"^ *[$£€¥₹]? ?(?P<number>{_NUMBER})(?: ?[$£€¥₹]| [A-Za-z]{{3}})? *$"
_PHONE_FIELD = re.compile(r"phone|\btel|mobile|\bcell|fax", re.IGNORECASE)
_PHONE_FORM = re.compile(r"^\s*[+(]|^\d{3}[-. ]\d{3}[-. ]\d{4}$")
_BYTE_KEYS = np.random.default_rng(0).integers(1, 2**32, 256, dtype=np.uint32) * (np.arange(256) != ord(" "))


def holds_phones(field: str) -> bool:
    return bool(_PHONE_FIELD.search(field.replace("_", " ")))


class Values:
    """Texts, as written and as folded, with the readings of them that the rules need."""

    def __init__(self, written: pa.Array, folded: pa.Array) -> None:
        self.written, self.folded = written, folded

    @cached_property
    def amounts(self) -> Floats:
        """The number or price that each text is, or NaN."""
        numbers = pc.struct_field(pc.extract_regex(self.written, _AMOUNT), "number")
        amounts: Floats = pc.replace_substring(numbers, ",", "").cast(pa.float64()).to_numpy(False)
        return amounts

    @cached_property
    def date_keys(self) -> Floats:
        """Equal for dates that could be the same under any reading; NaN for other texts."""
        likely = np.flatnonzero(pc.match_substring_regex(self.folded, DATE_PATTERN).to_numpy(False))
        keys = np.full(len(self.folded), np.nan)
        for place, date in zip(likely, map(read_date, self.folded.take(likely).to_pylist()), strict=True):
            if date:
                keys[place] = int(date.year[-2:]) << 32 | 1 << date.month | 1 << date.day
        return keys

    @cached_property
    def digit_keys(self) -> Floats:
        """The last seven digits of texts made of at least that many and no letters; NaN for others."""
        unspaced = pc.replace_substring(self.folded, " ", "")
        long = pc.and_(pc.ascii_is_decimal(unspaced), pc.greater_equal(pc.binary_length(unspaced), 7))
        tails = pc.utf8_slice_codeunits(pc.if_else(long, unspaced, None), -7)
        keys: Floats = tails.cast(pa.float64()).to_numpy(False)
        return keys

    @cached_property
    def letter_keys(self) -> Ints:
        """Equal for texts made of the same characters in any order."""
        data, ends = text_bytes(self.folded)
        totals = np.zeros(len(data) + 1, np.uint32)
        np.cumsum(_BYTE_KEYS[data], out=totals[1:])
        return np.diff(totals[ends])

    @cached_property
    def _names(self) -> tuple[Mask, Mask, Ints, Ints, Ints]:
        """Of each text: whether it has an initial, and a known name; its word count, first and last word."""
        split = pc.ascii_split_whitespace(self.folded)
        ends = split.offsets.to_numpy()
        words, distinct = number_texts(split.flatten())
        is_initial = pc.and_(pc.equal(pc.utf8_length(distinct), 1), pc.utf8_is_lower(distinct))
        is_known = pc.is_in(distinct, _known_names())
        initial, known = (
            np.logical_or.reduceat(flags.to_numpy(False)[words], ends[:-1])
            for flags in (is_initial, is_known)
        )
        return initial, known, np.diff(ends), words[ends[:-1]], words[ends[1:] - 1]

    def may_be_one_name(self, left: Ints, right: Ints) -> Mask:
        """Pairs of equally many words, where one has an initial or both have a name with nicknames."""
        initial, known, sizes, first, last = self._names
        anchored = sizes[left] == 1
        for one, other in ((first, first), (last, last), (first, last), (last, first)):
            anchored |= one[left] == other[right]
        likely: Mask = initial[left] | initial[right] | known[left] & known[right]
        likely &= anchored & (sizes[left] == sizes[right]) & (sizes[left] <= 5)
        return likely


def name_variants(values: Values, left: Ints, right: Ints, phones: Mask | bool) -> Ints:
    """The `Variant` of each pair of values, which are not identical and not blank once folded.

    `phones` says which pairs come from a field of phone numbers.
    """
    variants = np.zeros(len(left), dtype=np.int8)
    if not len(left):
        return variants
    # Keys compared in bulk leave few pairs for the rules, which are run one pair at a time.
    same_amount = values.amounts[left] == values.amounts[right]
    likely = same_amount | values.may_be_one_name(left, right)
    for keys in (values.letter_keys, values.date_keys, values.digit_keys):
        likely |= keys[left] == keys[right]
    packed = left[likely].astype(np.int64) << 32 | right[likely]
    _, first, repeats = np.unique(packed, return_index=True, return_inverse=True)
    distinct = np.flatnonzero(likely)[first]
    one, other = left[distinct], right[distinct]
    texts = [form.take(side).to_pylist() for form in (values.folded, values.written) for side in (one, other)]
    gaps = np.abs(values.amounts[one] - values.amounts[other]).tolist()
    named = map(_name, *texts, gaps, np.broadcast_to(phones, len(left))[distinct].tolist(), strict=False)
    variants[likely] = np.fromiter(named, np.int8)[repeats]
    return variants


def _name(one: str, other: str, one_written: str, other_written: str, gap: float, phone: bool) -> Variant:
    """`gap` is the difference between the two as amounts, and NaN unless both are."""
    if gap == 0:
        units = [re.sub(r"[-\d., ]", "", text).lower() for text in (one_written, other_written)]
        return Variant.AMOUNT if units[0] == units[1] or not all(units) else Variant.NONE
    if (date := read_date(one)) and (other_date := read_date(other)):
        return _name_dates(date, other_date) or _name_slip(one, other)
    unspaced, other_unspaced = one.replace(" ", ""), other.replace(" ", "")
    phone = phone or bool(_PHONE_FORM.search(one_written) or _PHONE_FORM.search(other_written))
    if phone and _same_phone(one_written, other_written):
        return Variant.PHONE
    if unspaced == other_unspaced:
        return Variant.NONE if gap > 0 else Variant.SPELLING  # 1.5 is not 15.
    if gap > 0 or len(unspaced) == len(other_unspaced):
        slip = _name_slip(unspaced, other_unspaced)
        if slip or gap > 0:
            return slip
    return _name_words(one.split(), other.split())


def _name_slip(one: str, other: str) -> Variant:
    transposed = (
        len(one) > 2 and OSA.distance(one, other, score_cutoff=1) == 1 and sorted(one) == sorted(other)
    )
    return Variant.TRANSPOSED if transposed else Variant.NONE


def _name_dates(one: Date, other: Date) -> Variant:
    same_year = one.year.endswith(other.year) or other.year.endswith(one.year)
    if not same_year or {one.month, one.day} != {other.month, other.day}:
        return Variant.NONE
    if one.certain != other.certain:
        return Variant.DATE_OR_SWAP
    return Variant.DATE if one.month == other.month else Variant.DAY_AND_MONTH


def _same_phone(one: str, other: str) -> bool:
    """The same digits, but for a trunk prefix or a country or area code that only one has."""
    digits = (re.sub(r"\(0\)|\D", "", text).lstrip("0") for text in (one, other))
    shorter, longer = sorted(digits, key=len)
    return len(shorter) >= 7 and longer.endswith(shorter) and len(longer) - len(shorter) <= 4


def _name_words(one: list[str], other: list[str]) -> Variant:
    if sorted(one) == sorted(other):
        return Variant.REORDERED
    own, others = [word for word in one if word not in other], [word for word in other if word not in one]
    if not own or len(own) != len(others):
        return Variant.NONE
    found = [_name_word(*sorted(words, key=len)) for words in zip(own, others, strict=True)]
    return min(found)


def _name_word(shorter: str, longer: str) -> Variant:
    if len(shorter) == 1 and longer.isalpha() and longer.startswith(shorter):
        return Variant.INITIAL
    return Variant.NICKNAME if (shorter, longer) in _nicknames() else Variant.NONE


@cache
def _nicknames() -> frozenset[tuple[str, str]]:
    pairs = [(name, short) for name, shorts in NickNamer().nickname_lookup.items() for short in shorts]
    return frozenset(pairs) | {(short, name) for name, short in pairs}


@cache
def _known_names() -> pa.Array:
    return pa.array(sorted({name for name, _ in _nicknames()}), pa.large_string())


def swapped_fields(left: Ints, right: Ints) -> Iterator[tuple[int, int, Mask]]:
    """For every two fields, the pairs in which each holds what the other record has in the other.

    `left` and `right` are (fields, pairs), and number the values of all fields alike, with -1 for none.
    """
    differs = (left != right) & (left >= 0) & (right >= 0)
    for one, other in combinations(np.flatnonzero(differs.any(axis=1)).tolist(), 2):
        yield one, other, differs[one] & (left[one] == right[other]) & (left[other] == right[one])
