"""Invented people, and untidy records of them.

Different people look alike here (twins, a parent and child of one name, households, namesakes), and one
person's records differ (nicknames, new surnames, moves, swapped fields, typos, gaps). No value is real:
emails are in reserved domains, and phones in the unassigned area code 555.
"""

import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from reviewapp.demo import words

Column = NDArray[Any]
Columns = dict[str, Column]

_DAY = np.timedelta64(1, "D")
_HOME = ("address", "city", "postcode", "home_phone")
_RECORDS_PER_PERSON = {1: 0.4, 2: 0.33, 3: 0.17, 4: 0.07, 5: 0.03}
_GAPS = {"first_name": 0.02, "date_of_birth": 0.12, "address": 0.08, "city": 0.05, "postcode": 0.12}
_TYPOS = {"first_name": 0.12, "last_name": 0.14, "address": 0.1, "city": 0.04, "postcode": 0.06}
_LATIN = {name: latin for script in words.OTHER_SCRIPTS for names in script for name, latin in names.items()}


def invent_people(records: int, seed: int, *, flat: bool = False) -> pd.DataFrame:
    """Records of about half as many people. `entity` is the answer; ids and row order say nothing.

    `emails` and `phones` are lists; with `flat` they become the text columns `email` and `phone`.
    """
    rng = np.random.default_rng(seed)
    sizes = rng.choice(list(_RECORDS_PER_PERSON), records, p=list(_RECORDS_PER_PERSON.values()))
    entity = rng.permutation(np.repeat(np.arange(records), sizes)[:records])
    people = _people(int(entity.max(initial=0)) + 1, rng)
    rows = {name: column[entity] for name, column in people.items()}
    _live_on(rows, rng)
    _write_differently(rows, rng)
    _make_mistakes(rows, rng)
    emails = _one_or_both(rows["email"], rows["work_email"], rng)
    phones = _one_or_both(rows["mobile"], rows["home_phone"], rng)
    contacts: dict[str, Any]
    if flat:
        contacts = {"email": _first_given(*emails), "phone": _first_given(*phones)}
    else:
        contacts = {"emails": _all_given(*emails), "phones": _all_given(*phones)}
    fields = ("first_name", "last_name", "date_of_birth", "address", "city", "postcode")
    return pd.DataFrame(
        {
            "id": [f"r{number}" for number in range(1, records + 1)],
            "entity": [f"e{number}" for number in entity.tolist()],
            **{name: rows[name] for name in fields},
            **contacts,
        }
    )


def _people(count: int, rng: Generator) -> Columns:
    people = {
        "first_name": _skewed(
            [*words.FIRST_NAMES, *_joined(rng, words.FIRST_NAME_STARTS, words.FIRST_NAME_ENDS)], count, rng
        ),
        "last_name": _last_names(count, rng),
        "born": np.datetime64("1940-01-01") + rng.integers(0, 66 * 365, count) * _DAY,
        "mobile": _phones(count, rng),
        **_homes(count, rng),
    }
    for first_names, last_names in words.OTHER_SCRIPTS:
        chosen = _chosen(count, 0.012, rng)
        people["first_name"][chosen] = rng.choice(list(first_names), len(chosen))
        people["last_name"][chosen] = rng.choice(list(last_names), len(chosen))
    _relate(people, rng)
    people["date_of_birth"] = _each(str, people.pop("born"))
    first, last = (_each(_mailbox, people[name]) for name in ("first_name", "last_name"))
    for name, mailbox in (("email", first + "." + last), ("work_email", _each(_initial, first) + last)):
        people[name] = mailbox + _numbers(1, 999, count, rng) + "@" + _skewed(words.EMAIL_DOMAINS, count, rng)
    return people


def _relate(people: Columns, rng: Generator) -> None:
    """Make some people the twin, parent, partner, lodger or namesake of another."""
    order = rng.permutation(len(people["born"]))
    start = 0
    for share, in_common, years_older in (
        (0.04, ("last_name", "born", *_HOME), 0),
        (0.04, ("first_name", "last_name", "born", *_HOME), 20),
        (0.07, ("last_name", *_HOME), 0),
        (0.03, _HOME, 0),
        (0.02, ("first_name", "last_name", "city"), 0),
    ):
        size = int(share * len(order))
        one, other = order[start : start + 2 * size].reshape(2, size)
        start += 2 * size
        for name in in_common:
            people[name][other] = people[name][one]
        if years_older:
            people["born"][other] -= (years_older * 365 + rng.integers(0, 3000, size)) * _DAY


def _homes(count: int, rng: Generator) -> Columns:
    cities = [stem + end for end, stem in product(words.CITY_ENDS, words.STEMS)]
    city = _skewed(range(len(cities)), count, rng).astype(int)
    street = _skewed([*words.STEMS, *_joined(rng, words.STEMS, words.ENDS)], count, rng)
    kind = _skewed(words.STREET_KINDS, count, rng)
    return {
        "address": _numbers(1, 400, count, rng) + " " + street + " " + kind,
        "city": np.array(cities, dtype=object)[city],
        "postcode": _each(str, 10_000 + city * 110 + rng.integers(0, 110, count)),
        "home_phone": _phones(count, rng),
    }


def _last_names(count: int, rng: Generator) -> Column:
    return _skewed([*words.LAST_NAMES, *_joined(rng, words.STEMS, words.LINKS, words.ENDS)], count, rng)


def _phones(count: int, rng: Generator) -> Column:
    phones: np.ndarray = "555-" + _numbers(200, 1000, count, rng) + "-" + _numbers(1000, 10_000, count, rng)
    return phones


def _live_on(rows: Columns, rng: Generator) -> None:
    """Some records date from after a move or a marriage."""
    count = len(rows["city"])
    moved = _chosen(count, 0.13, rng)
    for name, column in _homes(len(moved), rng).items():
        rows[name][moved] = column
    married = _chosen(count, 0.05, rng)
    kept = np.where(rng.random(len(married)) < 0.3, rows["last_name"][married] + "-", "")
    rows["last_name"][married] = kept + _last_names(len(married), rng)


def _write_differently(rows: Columns, rng: Generator) -> None:
    _change(rows, ["first_name", "last_name"], 0.35, _in_plain_latin, rng)
    _change(rows, ["first_name"], 0.2, lambda name: words.FIRST_NAMES.get(name) or name, rng)
    _change(rows, ["first_name"], 0.05, lambda name: _initial(name) + "." if name.isascii() else name, rng)
    _change(rows, ["address"], 0.3, _abbreviated, rng)
    _change(rows, ["first_name", "last_name", "address", "city"], 0.06, str.upper, rng)
    _change(rows, ["home_phone", "mobile"], 0.25, lambda phone: f"({phone[:3]}) {phone[4:]}", rng)
    _change(rows, ["date_of_birth"], 0.08, _day_and_month_swapped, rng)
    _change(rows, ["date_of_birth"], 0.08, lambda date: "/".join(reversed(date.split("-"))), rng)


def _make_mistakes(rows: Columns, rng: Generator) -> None:
    count = len(rows["city"])
    swapped = _chosen(count, 0.03, rng)
    first, last = rows["first_name"], rows["last_name"]
    first[swapped], last[swapped] = last[swapped], first[swapped]
    for name, share in _TYPOS.items():
        chosen = _chosen(count, share, rng)
        slips = rng.random((len(chosen), 2)).tolist()
        rows[name][chosen] = [
            _typo(text, *slip) for text, slip in zip(rows[name][chosen], slips, strict=True)
        ]
    for name, share in _GAPS.items():
        rows[name][_chosen(count, share, rng)] = None


def _typo(text: str, where: float, kind: float) -> str:
    if len(text) < 4:
        return text
    at = 1 + int(where * (len(text) - 2))
    if kind < 0.4 or text.isdigit():
        return text[:at] + text[at + 1] + text[at] + text[at + 2 :]
    if kind < 0.75:
        return text[:at] + text[at + 1 :]
    return text[:at] + text[at] + text[at:]


def _day_and_month_swapped(date: str) -> str:
    year, month, day = date.split("-")
    return f"{year}-{day}-{month}" if day <= "12" else date


def _abbreviated(address: str) -> str:
    street, _, kind = address.rpartition(" ")
    return f"{street} {words.STREET_KINDS[kind]}"


@cache
def _in_plain_latin(name: str) -> str:
    letters = unicodedata.normalize("NFKD", _LATIN.get(name, name).replace("ø", "o"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@cache
def _mailbox(name: str) -> str:
    return _in_plain_latin(name).lower().replace("'", "")


def _initial(name: str) -> str:
    return name[0]


def _one_or_both(usual: Column, other: Column, rng: Generator) -> tuple[Column, Column]:
    usual[_chosen(len(usual), 0.45, rng)] = None
    other[_chosen(len(other), 0.6, rng)] = None
    return usual, other


def _first_given(usual: Column, other: Column) -> Column:
    return np.where(usual.astype(bool), usual, other)


def _all_given(usual: Column, other: Column) -> list[list[str]]:
    return [list(filter(None, both)) for both in zip(usual, other, strict=True)]


def _change(
    rows: Columns, names: list[str], share: float, rewrite: Callable[[str], str], rng: Generator
) -> None:
    chosen = _chosen(len(rows["city"]), share, rng)
    for name in names:
        rows[name][chosen] = _each(rewrite, rows[name][chosen])


def _chosen(count: int, share: float, rng: Generator) -> NDArray[np.intp]:
    return np.flatnonzero(rng.random(count) < share)


def _each(rewrite: Callable[[Any], str], column: Column) -> Column:
    return np.array([rewrite(value) for value in column.tolist()], dtype=object)


def _numbers(low: int, high: int, count: int, rng: Generator) -> Column:
    return _each(str, np.arange(low, high))[rng.integers(0, high - low, count)]


def _joined(rng: Generator, *parts: list[str]) -> list[str]:
    joined = ["".join(choice) for choice in product(*parts)]
    return [joined[index] for index in rng.permutation(len(joined))]


def _skewed(values: Iterable[object], count: int, rng: Generator) -> Column:
    """Draws by the Zipf-Mandelbrot law that real names follow: a few are common, and most are rare."""
    choices = np.array(list(values), dtype=object)
    weights = 1 / (np.arange(len(choices)) + 10)
    return rng.choice(choices, count, p=weights / weights.sum())
