"""How far a long step has come."""

import time
from collections.abc import Callable

from reviewapp.domain import Progress

Pace = Callable[[float], None]
"""Told what share of a step is done."""

_QUIET_SECONDS = 2


def paced(progress: Progress, step: str) -> Pace:
    """Announces the step and, ever more seldom, the time that is left."""
    progress(step)
    start = said = time.monotonic()

    def report(share: float) -> None:
        nonlocal said
        now = time.monotonic()
        if 0 < share < 1 and now - said >= max(_QUIET_SECONDS, (now - start) / 10):
            said, left = now, (now - start) * (1 - share) / share
            wait = f"{left:.0f} s" if left < 100 else f"{left / 60:.0f} min"
            progress(f"{step}: {share:.0%}, about {wait} left")

    return report
