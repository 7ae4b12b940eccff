"""What a matcher's output says about given pairs."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from reviewapp.domain import Label, LinkType
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet, PairSet
from reviewapp.stats.pair_groups import Inside, Listed
from reviewapp.stats.pairs import Codes

Output = PairSet | ClusterSet


def as_output(links: Output) -> Output:
    """A matcher that writes labels and no scores predicts only the pairs that it labels as matches."""
    if isinstance(links, ClusterSet) or links.scores is not None or links.labels is None:
        return links
    note = f"{links.origin} has labels and no scores, so a match scores 1 and any other pair 0."
    scores = (links.labels == Label.MATCH).astype(np.float64)
    return replace(links, scores=scores, labels=None, lower_is_better=False, notes=(*links.notes, note))


def listed_pairs(output: Output, register: Register, link_type: LinkType) -> Listed | Inside:
    """Pairs as listed; clusters as the pairs inside them, across sources only when linking."""
    if isinstance(output, PairSet):
        return Listed(output.codes)
    return register.inside(output.clusters, link_type)


def predicted_pairs(
    output: Output, threshold: float | None, register: Register, link_type: LinkType
) -> Listed | Inside:
    if isinstance(output, PairSet) and output.scores is not None and threshold is not None:
        return Listed(output.codes[output.signed(output.scores) >= output.signed(threshold)])
    return listed_pairs(output, register, link_type)


def predicts(
    output: Output, codes: Codes, threshold: float | None, register: Register, link_type: LinkType
) -> NDArray[np.bool_]:
    return predicted_pairs(output, threshold, register, link_type).holds(codes)


def scores_of(output: Output, codes: Codes) -> NDArray[np.float64] | None:
    """NaN for a pair that is not listed; None for an output with no scores."""
    if isinstance(output, ClusterSet) or output.scores is None:
        return None
    rows = Listed(output.codes).rows(codes)
    scores: NDArray[np.float64] = np.append(output.scores, np.nan)[rows]
    return scores
