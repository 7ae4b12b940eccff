"""Pairs of records that may match, found with no labels and no settings.

Several cheap methods propose pairs, whole-record similarity scores them, and the neighbours of close
neighbours join them. The most promising are kept, up to the budget.
"""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, triu

from reviewapp.domain import LinkType
from reviewapp.errors import InputError
from reviewapp.similarity import neighbours
from reviewapp.similarity.batches import in_parallel
from reviewapp.similarity.blocking import Blocking, named_fields
from reviewapp.similarity.columns import read_columns
from reviewapp.similarity.graph import Graph
from reviewapp.similarity.identifying import identifying
from reviewapp.similarity.text import Floats, Ints, Mask
from reviewapp.similarity.vectors import cosines, gram_vectors
from reviewapp.stats.pairs import Codes, decode, encode, locate

_HOPELESS = 0.16  # As a share of the score of a convincing pair.
_CLOSE = 0.35  # Likewise: a pair that is worth following to its neighbours.
_SMALL_POOL = 2000  # So few pairs cost the estimates little, so none of them is dropped as hopeless.


def find_candidates(
    records: pa.Table,
    source: Ints,
    link_type: LinkType,
    *,
    budget: int = 20,
    blocking: Sequence[str] = (),
    only: Mask | None = None,
    known: Codes | None = None,
) -> Codes:
    """The sorted codes of the pairs most worth reviewing: at most `budget` times as many as the records.

    Each of `blocking` is a field's name, or several joined by `+`; a pair must then agree on one of them.
    With `only`, each pair has one of those records, and paths also follow the `known` pairs of the others.
    """
    if budget < 1:
        raise InputError(f"The budget is {budget} pairs a record. Give a whole number of 1 or more.")
    size, across, reach = len(source), link_type == LinkType.LINK, max(budget, 10)
    asking = np.ones(size, dtype=bool) if only is None else only
    columns = read_columns(identifying(records, chain(*named_fields(blocking, records.column_names))))
    keys = Blocking(blocking, columns)
    if not columns:
        return np.empty(0, dtype=np.int64)
    vectors = gram_vectors(columns, size, 4)

    def allowed(proposals: Iterable[Codes]) -> Codes:
        codes: Codes = np.sort(np.concatenate([np.empty(0, np.int64), *proposals]))
        codes = codes[np.diff(codes, prepend=-1) != 0]
        left, right = decode(codes)
        apart = source[left] != source[right] if across else left != right
        apart &= asking[left] | asking[right]
        kept: Codes = codes[apart & keys.allows(left, right)]
        return kept

    methods = [
        neighbours.by_shared_words(columns, size, only),
        neighbours.by_shared_values(columns, only),
        neighbours.by_identity(vectors),
        keys.pairs(2 * budget),
    ]
    codes = allowed(in_parallel(allowed, methods))
    sources = _searched_apart(source) if across else None
    codes = allowed(
        [codes, *neighbours.by_rare_grams(vectors, sources, *_effort(asking, reach, codes), only)]
    )
    scores = cosines(vectors, *decode(codes))
    if known is not None:
        near = np.zeros(size, dtype=bool)
        near[np.concatenate(decode(codes[Graph(size, *decode(codes), scores, only).closeness >= _CLOSE]))] = (
            True
        )
        around = known[np.logical_or(*(near[side] for side in decode(known)))]
        codes, scores = np.append(codes, around), np.append(scores, cosines(vectors, *decode(around)))

    paths, strengths = _paths(Graph(size, *decode(codes), scores, only), reach, across)
    added = allowed([paths])
    added = added[locate(added, codes) < 0]
    codes, scores = np.append(codes, added), np.append(scores, cosines(vectors, *decode(added)))

    promise = _promise(Graph(size, *decode(codes), scores, only), locate(paths, codes), strengths)
    wanted = np.logical_or(*(asking[side] for side in decode(codes)))
    codes, promise = codes[wanted], promise[wanted]
    hopeful = len(codes) if blocking else max(int(np.sum(promise >= _HOPELESS)), _SMALL_POOL)
    most = budget * min(size, 2 * int(asking.sum()))  # A record is at either end of its pairs.
    return np.sort(codes[np.argsort(-promise, kind="stable")[: min(hopeful, most)]])


def _searched_apart(source: Ints) -> list[Ints] | None:
    """Each source's records. Every source costs an index, so a great many are searched as one table."""
    numbers = np.unique(source)
    return [np.flatnonzero(source == number) for number in numbers] if len(numbers) <= 10 else None


def _effort(asking: Mask, reach: int, proposed: Codes) -> tuple[int, int]:
    """How many neighbours each record seeks by n-grams, and the work that it may spend on that.

    A small table can afford a full search. A large one gets a fixed amount for each record, and more where
    exact values and words left many records with no pair, as they do in free text.
    """
    size = len(asking)
    alone = np.mean(np.bincount(np.concatenate(decode(proposed)), minlength=size)[asking] == 0)
    count = reach * np.clip(max((36_000 / size) ** 2, alone), 0.15, 1)
    return int(count), int(max(15_000_000 / size, 120) * (1 + 15 * alone**2))


def _paths(graph: Graph, reach: int, across: bool) -> tuple[Codes, Floats]:
    """Pairs joined by short paths of close pairs, sorted, each with the total strength of those paths."""
    close = graph.closeness >= _CLOSE
    links = Graph(graph.records, graph.left[close], graph.right[close], graph.closeness[close] ** 2)
    steps = links.matrix(links.scores, reach // 2 + 2)
    found = neighbours.nearest(steps, steps, reach * 3 // 2)
    if across:  # Two steps mostly lead back to a record's own source.
        found = csr_array(found + neighbours.nearest(found, steps, reach))
    found.sort_indices()
    ends = triu(found.maximum(found.T), k=1, format="coo")
    return encode(ends.row, ends.col), ends.data


def _promise(graph: Graph, paths: Ints, strengths: Floats) -> Floats:
    """A pair's score beside what its records reach elsewhere, raised if paths of close pairs join them."""
    joined = np.zeros(len(graph.scores), dtype=np.float32)
    joined[paths[paths >= 0]] = np.minimum(strengths[paths >= 0], 1)
    lesser_best = np.minimum(graph.best[graph.left], graph.best[graph.right])
    promise: Floats = graph.scores / np.sqrt(lesser_best * graph.strong + 1e-9) + 0.3 * np.sqrt(joined)
    return promise
