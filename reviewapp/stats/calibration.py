"""Weights for an exported truth set, with which plain sums give the project's own estimates."""

import numpy as np

from reviewapp.domain import DESIGN_COLUMNS, Label
from reviewapp.stats.first_stage import NEITHER
from reviewapp.stats.model_assisted import LabelledSample
from reviewapp.stats.pool import Floats, Positions


def export_columns(sample: LabelledSample, rows: Positions) -> dict[str, Floats]:
    """`weight` and the `DESIGN_COLUMNS` of some labelled pairs, which are to stand for the whole pool.

    A weight counts the row itself, and is scaled so that the main matcher's counts equal its estimated ones.
    Unsure pairs have no row, so the hard pairs on their side of its threshold stand in for them.
    """
    labels, proposed, chance = sample.labels[rows], sample.proposed[rows], sample.chance[rows]
    shares = sample.stands_for[rows].clip(min=0).astype(np.float64)
    unit = sample.review[rows]
    if stage := sample.first_stage:
        unit = stage.brought_by[rows]
        shares = ((1 + shares) / stage.pair_chance - 1) * (unit != NEITHER)
    weights, fewer, more = np.ones(len(rows)), np.zeros(len(rows)), np.zeros(len(rows))
    estimate = sample.estimate(sample.proposed)
    for side, cell in ((proposed, estimate.predicted), (~proposed, estimate.rest)):
        unsure = [float(np.ravel(each)[0]) for each in (cell.fewer, cell.more)]
        totals = zip((Label.MATCH, Label.NON_MATCH), (cell.matches[0], cell.others[0]), unsure, strict=True)
        for label, total, imputed in totals:
            members = side & (labels == label)
            if shares[members].any():
                weights += _spread(max(total - members.sum(), 0), shares * members)
            else:
                weights += _spread(min(imputed, max(total - members.sum(), 0)), members * 1.0)
        hardness = (1 + shares) * (chance * (1 - chance) + 1e-9) * (side if side.any() else 1)
        fewer += _spread(unsure[0], hardness)
        more += _spread(unsure[1], hardness)
    review = np.where(unit >= 0, unit + 1.0, 0)
    return {"weight": weights, **dict(zip(DESIGN_COLUMNS, (review, fewer, more), strict=True))}


def _spread(total: float, shares: Floats) -> Floats:
    return shares * (total / shares.sum() if shares.any() else 0)
