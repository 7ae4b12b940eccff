"""How figures are written, in the terminal and on every page."""

import math
from typing import Protocol

import numpy as np

from reviewapp.domain import Interval


class Form(Protocol):
    def __call__(self, value: float | None, digits: int = ...) -> str: ...


def _digits(value: float, least: int) -> int:
    """Enough decimals that a figure short of 1 does not read as 1, nor one above 0 as 0."""
    gap = round(min(abs(value), 1 - abs(value)), 12)
    return least if gap <= 0 or gap >= 10**-least else min(math.ceil(-math.log10(gap)) + 1, 9)


def decimal(value: float | None, digits: int = 3) -> str:
    """With fewer than two `digits` it is a count or a time, for which 0 and 1 are nothing special."""
    return "undefined" if value is None else f"{value:,.{_digits(value, digits) if digits > 1 else digits}f}"


def whole(value: float | None, digits: int = 0) -> str:
    return decimal(value, digits)


def signed(value: float | None, digits: int = 3) -> str:
    return ("+" if value and value > 0 else "") + decimal(value, digits)


def percent(value: float | None, digits: int = 1) -> str:
    return "undefined" if value is None else f"{value:.{_digits(value, digits + 2) - 2}%}"


def _decimals(figure: Interval, form: Form) -> int | None:
    """As many as its interval supports. None for a count, and for a figure with no interval."""
    if form is whole or figure.low is None or figure.high is None:
        return None
    if (width := round(figure.high - figure.low, 9)) <= 0:
        return None
    return 2 if width >= 0.1 else max(3, math.ceil(-math.log10(width / 2)))


def _written(value: float, form: Form, decimals: int) -> str:
    return form(value, decimals - 2 if form is percent else decimals)


def briefly(figure: Interval, form: Form = decimal) -> str:
    """The value, rounded to suit its interval, or the range where the value is withheld."""
    if figure.value is None:
        return spread(figure, form) or form(figure.low)
    if (digits := _decimals(figure, form)) is None:
        return form(figure.value)
    rounded, step = round(figure.value, digits) + 0.0, 10**-digits
    if form is not signed and rounded in (0, 1) and 0 < round(figure.value, 12) < 1:
        return f">{_written(1 - step, form, digits)}" if rounded else f"<{_written(step, form, digits)}"
    return _written(rounded, form, digits)


def spread(figure: Interval, form: Form = decimal) -> str:
    """The interval alone, rounded outwards; empty where it has no width to show."""
    ends = [form(figure.low), form(figure.high)]
    if (digits := _decimals(figure, form)) and figure.low is not None and figure.high is not None:
        for at, (end, outwards) in enumerate([(figure.low, math.floor), (figure.high, math.ceil)]):
            rounded = outwards(round(end * 10**digits, 6)) / 10**digits
            # Whether a difference's interval reaches 0 is its verdict, so rounding must not take it there.
            ends[at] = _written(end if form is signed and not rounded else rounded, form, digits)
    return "" if ends[0] == ends[1] else " to ".join(ends)


def with_interval(figure: Interval, form: Form = decimal) -> str:
    interval = spread(figure, form)
    if figure.value is None and interval:  # No label speaks for enough of it.
        return f"somewhere from {interval}"
    return briefly(figure, form) + (f" ({interval})" if interval else "")


def cut(threshold: float) -> str:
    """A threshold as it can be typed back in."""
    if 1e-9 <= abs(threshold) < 1:
        return np.format_float_positional(threshold)
    return repr(threshold).removesuffix(".0")


def pair_score(score: float) -> str:
    """Six digits, or more where those would turn a score short of 1 into 1."""
    short = f"{score:.6g}"
    return cut(score) if short == "1" else short


FILTERS = {"cut": cut, "decimal": decimal, "percent": percent, "briefly": briefly, "spread": spread}
"""For every template."""
