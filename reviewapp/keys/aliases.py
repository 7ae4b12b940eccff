"""What stands in for a record's id where reviewers must not see it.

It is made from the record's number, scattered so that the neighbours in a file do not look like neighbours.
"""

import re

_SIZE = 2**32
_STEP = 0x9E3779B1  # Odd, so that it can be undone.


def alias(number: int, seed: int) -> str:
    return f"#{(number * _STEP + seed + _STEP) % _SIZE:08X}"


def number_of(text: str, seed: int) -> int | None:
    """The number that would have this alias."""
    if not re.fullmatch("#?[0-9A-Fa-f]{8}", text):
        return None
    return (int(text[-8:], 16) - seed - _STEP) * pow(_STEP, -1, _SIZE) % _SIZE
