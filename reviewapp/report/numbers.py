"""How figures are written, in the terminal and on every page."""

import math
from collections.abc import Callable

import numpy as np

from reviewapp.domain import Interval


def _digits(value: float, least: int) -> int:
    """Enough decimals that a figure short of 1 does not read as 1, nor one above 0 as 0."""
    gap = min(abs(value), 1 - abs(value))
    return least if gap <= 0 else min(max(least, math.ceil(-math.log10(gap)) + (gap < 10**-least)), 9)


def decimal(value: float | None, digits: int = 3) -> str:
    return "undefined" if value is None else f"{value:,.{_digits(value, digits) if digits else 0}f}"


def percent(value: float | None, digits: int = 1) -> str:
    return "undefined" if value is None else f"{value:.{_digits(value, digits + 2) - 2}%}"


def with_interval(figure: Interval, form: Callable[[float | None], str] = decimal) -> str:
    interval = spread(figure, form)
    if figure.value is None and interval:  # No label speaks for enough of it.
        return f"somewhere from {interval}"
    return briefly(figure, form) + (f" ({interval})" if interval else "")


def briefly(figure: Interval, form: Callable[[float | None], str]) -> str:
    """The value or, where that is withheld, its range."""
    return form(figure.value) if figure.value is not None else spread(figure, form) or form(figure.low)


def whole(value: float | None) -> str:
    return decimal(value, 0)


def spread(figure: Interval, form: Callable[[float | None], str]) -> str:
    """The interval alone; empty where it has no width to show."""
    return "" if form(figure.low) == form(figure.high) else f"{form(figure.low)} to {form(figure.high)}"


def cut(threshold: float) -> str:
    """A threshold as it can be typed back in."""
    if 1e-9 <= abs(threshold) < 1:
        return np.format_float_positional(threshold)
    return repr(threshold).removesuffix(".0")


def signed(value: float | None) -> str:
    return ("+" if value and value > 0 else "") + decimal(value)


FILTERS = {"cut": cut, "decimal": decimal, "percent": percent}
"""For every template."""
