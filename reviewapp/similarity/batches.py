"""Array work cut into batches that fit the processor's cache, and shared between its cores."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from reviewapp.similarity.text import Ints

_BATCH = 400_000
_MOST_THREADS = 4  # Each holds a batch's memory, and Python's lock leaves little to gain from more.


def batches(costs: Ints) -> list[slice]:
    """Runs of items whose costs, in array entries, add up to about one batch."""
    total = np.cumsum(costs)
    cuts = np.searchsorted(total, np.arange(_BATCH, total[-1] if len(total) else 0, _BATCH))
    edges = np.unique([0, *cuts, len(costs)]).tolist()
    return list(map(slice, edges[:-1], edges[1:], strict=False))


def thread_count() -> int:
    return min(os.cpu_count() or 1, _MOST_THREADS)


def in_parallel[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """The results in order. Threads are enough, as NumPy, SciPy and Arrow mostly release Python's lock."""
    count = min(thread_count(), len(items))
    if count < 2:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(count) as threads:
        # Unlike `threads.map`, this runs only a little ahead, so unread results do not pile up in memory.
        pending = deque(threads.submit(work, item) for item in items[:count])
        for item in items[count:]:
            pending.append(threads.submit(work, item))
            yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
