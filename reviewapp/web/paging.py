"""Long lists, a page at a time."""

from collections.abc import Callable

from flask import request

from reviewapp.review.history import Page


def page_number() -> int:
    """The `page` of the query, counted from 1."""
    return min(max(1, request.args.get("page", 1, type=int)), 10**6)


def paged[T](fetch: Callable[..., Page[T]], size: int) -> tuple[Page[T], int]:
    """The page that was asked for or, if there are not so many, the last; and its number."""
    number = page_number()
    found = fetch(offset=(number - 1) * size, limit=size)
    if not found.items and number > 1:
        number = max(1, -(-found.total // size))
        found = fetch(offset=(number - 1) * size, limit=size)
    return found, number
