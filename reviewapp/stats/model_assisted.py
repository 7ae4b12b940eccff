"""What the labels of a project say about its whole pool.

The matches in any part of the pool are the labelled ones, plus the model's probabilities over the others,
plus a correction: each drawn pair's residual, times the unlabelled pairs that it stands for.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from scipy.special import gammaincinv

from reviewapp.domain import Label
from reviewapp.stats.estimate import Cell, Estimate, Estimator, Noise, Terms
from reviewapp.stats.measures import Counts
from reviewapp.stats.pool import Floats, Labels, Mask

HIDDEN_SCALE, HIDDEN_DRAWS = 0.07, 35
"""The prior scale of the matches that no field betrays, as a share of all matches, is
HIDDEN_SCALE + HIDDEN_DRAWS / draws: a model that has seen few labels overlooks more."""
UNFORESEEN = 2
"""Matches that the model is taken to have overlooked before any is drawn, so that a few lucky ones do not
earn it trust."""
ALLOWANCE = 1.12
"""Widens intervals, as the model, the chances and the residuals all come from the same labels."""
TRUST = 0.7
"""The share of a correction that the best value takes when chance alone could explain it."""


class _Sums(NamedTuple):
    """What is summed over a cell. A pair is open if it is unseen and has had a chance to be drawn."""

    # Over the open pairs, with p the model's chance and w = 1/inclusion:
    open: float
    p: float
    w: float
    pw: float
    ppw: float
    # Over the others:
    closed: float
    labelled: float
    matches: float
    expected: float  # The model's matches among the unsure pairs and those that had no chance.
    overtaken: float  # Residuals that the draws speak for, but that later labels have since revealed.
    gain: float  # The weighted residuals of draws above the model, and their variance.
    gain_variance: float
    loss: float
    loss_variance: float
    tamed: float  # Gain less loss, with no one draw counting for much more than the prior allows.
    fewer: float
    more: float


@dataclass(frozen=True, eq=False)
class LabelledSample(Estimator):
    """Arrays by position, and no record values.

    `chance` is the model's probability of a match, never resting on the pair's own label. `inclusion` is the
    probability that the pair had of being drawn. `stands_for` is how many other pairs a label speaks for:
    1/inclusion - 1 for a draw, 0 for a label known before the draws, and down to -1 for a label that came
    from elsewhere after them, which the draws already speak for. `proposed` is the main matcher's prediction.
    """

    labels: Labels
    chance: Floats
    inclusion: Floats
    stands_for: Floats
    proposed: Mask
    sampled: bool
    """Whether the labels stand for the whole pool. If not, report them as labelled-only."""

    def to_tables(self) -> dict[str, pa.Table]:
        arrays = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "sampled"}
        return {"evidence": pa.table(arrays), "sampling": pa.table({"sampled": [self.sampled]})}

    @classmethod
    def from_tables(cls, tables: Mapping[str, pa.Table]) -> Self:
        arrays = {name: tables["evidence"][name].to_numpy() for name in tables["evidence"].column_names}
        return cls(**arrays, sampled=tables["sampling"]["sampled"][0].as_py())

    @cached_property
    def weights(self) -> Floats:
        """How many pairs of the pool each label stands for, itself included; 0 where there is no label.

        They are scaled so that the main matcher's weighted counts equal its estimated ones.
        """
        weights = (self.labels >= 0).astype(np.float64)
        if not self.sampled:
            return weights
        estimate = super().estimate(self.proposed)
        for side, cell in ((self.proposed, estimate.predicted), (~self.proposed, estimate.rest)):
            for label, total in ((Label.MATCH, cell.matches[0]), (Label.NON_MATCH, cell.others[0])):
                members = np.flatnonzero(side & (self.labels == label))
                shares = self.stands_for[members].clip(min=0).astype(np.float64)
                if shares.any():
                    weights[members] += shares / shares.sum() * max(total - len(members), 0)
        return weights

    def estimate(self, predicted: Mask, outside: int = 0, *, within: Mask | None = None) -> Estimate:
        estimate = super().estimate(predicted, outside, within=within)
        bound = self._recall_bound(estimate, ~predicted if within is None else ~predicted & within)
        notes = self._notes
        if outside:
            notes += (
                f"Predicted matches outside the pool: {outside:,}. No label speaks for them. The values take "
                "them to be like the other predicted matches, and the intervals span all that they could be. "
                "Add this matcher to the project (add-matcher) and review some more.",
            )
        if bound is not None and bound < (estimate.recall.low or 0) - 0.01:
            notes += (
                "Few of the many unlikely pairs were drawn, so the interval for recall assumes that matches "
                "which look like non-matches are rare there. Without that assumption, the labels show only "
                f"that recall within the pool is at least {math.floor(bound * 100) / 100:.2f}.",
            )
        return replace(
            estimate,
            notes=notes,
            recall_bound=bound,
            draws=self._draws,
            unseen=int(np.count_nonzero(self.labels == Label.UNSEEN)),
        )

    @cached_property
    def _open(self) -> Mask:
        is_open: Mask = (self.labels == Label.UNSEEN) & (self.inclusion > 0)
        return is_open

    @cached_property
    def _terms(self) -> Sequence[Terms]:
        p = self.chance * self._open
        w = self._open / np.maximum(self.inclusion, 1e-20)
        closed = np.flatnonzero(~self._open)
        labels, chance, stands_for = self.labels[closed], self.chance[closed], self.stands_for[closed]
        labelled, drawn = labels >= 0, stands_for > 0
        residual = stands_for * (labels - chance) * labelled
        gain, loss = residual.clip(min=0) * drawn, -residual.clip(max=0) * drawn
        variance = stands_for * (1 + stands_for) * (labels - chance) ** 2
        unknown = ~labelled * (1 + stands_for.clip(min=0))
        rows: list[Floats | Mask] = [np.ones_like(chance), labelled, labels == Label.MATCH]
        rows += [chance * ~labelled, -residual * ~drawn]
        rows += [gain, variance * (gain > 0), loss, variance * (loss > 0)]
        rows += [(gain - loss) / (1 + (gain + loss) / self._hidden_scale)]
        rows += [unknown * chance, unknown * (1 - chance)]
        return [(slice(None), [self._open, p, w, p * w, p * p * w]), (closed, rows)]

    @cached_property
    def _hidden_scale(self) -> float:
        matches = float(np.where(self.labels < 0, self.chance, self.labels).sum())
        return (HIDDEN_SCALE + HIDDEN_DRAWS / max(self._draws, 1)) * max(matches, 10) * self._blindness

    @cached_property
    def _blindness(self) -> float:
        """1 for a model that foresaw most of the drawn matches, and far more for one that has not shown that.

        Such a model is no reason to think that the unlikely pairs hold few, nor is its total of matches.
        """
        chances = self.chance[self._drawn & (self.labels == Label.MATCH)]
        foreseen = max(float(chances.sum()), 0.01)
        return max((len(chances) + UNFORESEEN - foreseen) / foreseen, 1) ** 2

    @cached_property
    def _drawn(self) -> Mask:
        drawn: Mask = (self.stands_for >= 0) & (self.inclusion > 0) & (self.labels >= 0)
        return drawn

    @cached_property
    def _draws(self) -> int:
        return int(np.count_nonzero(self._drawn))

    def _cell(self, sums: Sequence[float], noise: Noise) -> Cell:
        cell = _Sums(*sums)
        size = cell.open + cell.closed
        found = cell.expected + (self._open_matches(cell, noise) if cell.open else 0 * noise.normal[0])
        rest = np.maximum(size - cell.labelled - found, 0)
        return Cell(
            matches=cell.matches + found,
            others=cell.labelled - cell.matches + rest,
            fewer=np.minimum(cell.fewer, found),
            more=np.minimum(cell.more, rest),
        )

    def _open_matches(self, cell: _Sums, noise: Noise) -> Counts:
        """The matches among a cell's open pairs: the best value, then the simulated ones."""
        modelled, correction = cell.p - cell.overtaken, cell.gain - cell.loss
        seen_variance = cell.gain_variance + cell.loss_variance
        variance = max(seen_variance, cell.pw - cell.ppw)  # The latter is what the model expects.
        error = noise.gamma(0, cell.gain, cell.gain_variance) - noise.gamma(1, cell.loss, cell.loss_variance)
        error += noise.normal[2] * np.sqrt(variance - seen_variance)

        # One more draw might have been a surprise. These are the weighted residuals that it would have had.
        upward = (cell.w - 2 * cell.pw + cell.ppw) / (cell.open - cell.p)
        error += noise.unseen(3) * upward / (1 + abs(upward) / self._hidden_scale)
        found = min(max(modelled + correction, 0), cell.open) + ALLOWANCE * error
        found -= noise.unseen(4) * cell.ppw / cell.p

        # The best value takes all of a correction only if chance cannot explain it.
        clear = max(1 - variance / correction**2, 0) if correction else 0
        found[0] = modelled + clear * correction + (1 - clear) * TRUST * cell.tamed
        return found.clip(0, cell.open)

    def _recall_bound(self, estimate: Estimate, rest: Mask) -> float | None:
        """Bound the missed matches by weights alone, as if one more had been drawn where chances were least.

        This is the upper limit of Fay and Feuer for a weighted sum of rare events.
        """
        found, lowest = estimate.tp.low, estimate.recall.low
        if found is None or lowest is None:
            return None
        possible = rest & ~self._open & (self.labels != Label.NON_MATCH)
        missed = float(np.count_nonzero(possible))
        if unseen := np.count_nonzero(rest & self._open):
            heaviest = 1 / float(np.where(rest & self._open, self.inclusion, 1).min())
            others = self.stands_for[possible].clip(min=0).astype(np.float64)
            mean, variance = others.sum() + heaviest, others @ (others + 1) + heaviest**2
            highest = float(gammaincinv(mean**2 / variance, 0.975) * variance / mean)
            missed += min(highest, int(unseen))
        return min(found / (found + missed), lowest) if found else 0.0

    @cached_property
    def _notes(self) -> tuple[str, ...]:
        notes = []
        if unsure := np.count_nonzero(self.labels == Label.UNSURE):
            notes.append(
                f"Unsure, disputed or skipped pairs: {unsure:,}. The intervals span both answers for them "
                "and for the pairs that they stand for. Settle them to narrow the intervals."
            )
        if late := np.count_nonzero((self.labels == Label.UNSEEN) & ~self._open):
            notes.append(
                f"Pairs that have had no chance to be drawn yet: {late:,}. The intervals span all "
                "that they could be. Review some more in the hard-first or uniform order."
            )
        return tuple(notes)
