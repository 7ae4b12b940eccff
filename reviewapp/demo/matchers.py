"""Two small matchers for the invented people. Each has the blind spots of its kind.

Both take the frame of `invent_people` and give `id_l`, `id_r` and a `score` in [0, 1].
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rapidfuzz import fuzz, process
from scipy.special import expit

from reviewapp.stats.pairs import decode, encode

Rows = NDArray[np.int64]

# What exact agreement adds to the log odds of a match, and what disagreement adds.
_SAMPLES = {
    "first_name": (2.3, -1.1),
    "last_name": (2.1, -1.2),
    "date_of_birth": (3.4, -1.4),
    "address": (1.9, -0.3),
    "city": (0.5, -0.4),
    "postcode": (1.6, -0.5),
}
_PRIOR_LOG_ODDS = -3.0
_SIMILARITY_WEIGHTS = {"name": 0.45, "date_of_birth": 0.3, "place": 0.25}


def exact_rules(people: pd.DataFrame) -> pd.DataFrame:
    """Adds up sample from fields that agree exactly, so typos and nicknames count against a match."""
    text = _text(people)
    left, right = _neighbours([text["name"], text["date_of_birth"], text["postcode"]], window=3)
    log_odds = np.full(len(left), _PRIOR_LOG_ODDS)
    for name, (agreement, disagreement) in _SAMPLES.items():
        values, _ = pd.factorize(text[name].replace("", None))
        known = (values[left] >= 0) & (values[right] >= 0)
        agrees = values[left] == values[right]
        weights = np.where(agrees, agreement, disagreement)
        log_odds += known * weights
    return _scored(people, left, right, expit(log_odds))


def fuzzy_text(people: pd.DataFrame) -> pd.DataFrame:
    """Averages the similarity of name, birth date and place, so it takes relatives for one person."""
    text = _text(people)
    left, right = _neighbours([text["name"], text["place"], text["date_of_birth"]], window=3)
    total, weights = np.zeros(len(left)), np.zeros(len(left))
    for name, weight in _SIMILARITY_WEIGHTS.items():
        values = text[name].to_numpy(dtype=object)
        known = (values[left] != "") & (values[right] != "")
        similarity = process.cpdist(values[left], values[right], scorer=fuzz.token_sort_ratio) / 100
        total += weight * known * similarity
        weights += weight * known
    return _scored(people, left, right, expit(20 * (total / np.maximum(weights, 1e-9) - 0.78)))


MATCHERS: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "exact-rules": exact_rules,
    "fuzzy-text": fuzzy_text,
}


def _text(people: pd.DataFrame) -> dict[str, pd.Series[str]]:
    text = {name: people[name].fillna("").astype(str).str.lower() for name in _SAMPLES}
    text["name"] = (text["last_name"] + " " + text["first_name"]).str.strip()
    text["place"] = (text["address"] + " " + text["city"]).str.strip()
    return text


def _neighbours(keys: list[pd.Series[str]], window: int) -> tuple[Rows, Rows]:
    """Sorted-neighbourhood blocking: the pairs of rows that lie close together when sorted by any key."""
    codes = []
    for key in keys:
        order = key.argsort(kind="stable").to_numpy()
        order = order[(key != "").to_numpy()[order]]
        codes += [encode(order[:-step], order[step:]) for step in range(1, window + 1)]
    return decode(np.unique(np.concatenate(codes)))


def _scored(people: pd.DataFrame, left: Rows, right: Rows, scores: NDArray[np.float64]) -> pd.DataFrame:
    ids = people["id"].array
    return pd.DataFrame({"id_l": ids.take(left), "id_r": ids.take(right), "score": scores.round(4)})
