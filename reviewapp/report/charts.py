"""The report's charts as shapes, which a template draws as SVG and the stylesheet colours."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from reviewapp.domain import Basis, Interval
from reviewapp.evaluation.result import Evaluation
from reviewapp.evaluation.thresholds import Scale, Sweep
from reviewapp.report import numbers, wording
from reviewapp.stats.curves import Scores
from reviewapp.stats.measures import Counts, f_beta

WIDTH, HEIGHT = 520, 300
LEFT, RIGHT, TOP, BOTTOM = 62, 482, 12, 254
SHARES = Scale(0, 1)
_LOG_ODDS_TICKS = (0.000001, 0.001, 0.5, 0.999, 0.999999)


@dataclass(frozen=True)
class Series:
    """SVG paths. The stylesheet gives each `style` its colour and its dashes."""

    name: str
    style: int
    line: str = ""
    band: str = ""
    bars: str = ""
    dot: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    x: Scale
    y: Scale
    series: list[Series] = field(default_factory=list)
    caption: str = ""
    threshold: float | None = None

    def across(self, values: ArrayLike) -> Scores:
        return (LEFT + (RIGHT - LEFT) * self.x.place(np.asarray(values, dtype=np.float64))).round(1)

    def up(self, values: ArrayLike) -> Scores:
        return (BOTTOM - (BOTTOM - TOP) * self.y.place(np.asarray(values, dtype=np.float64))).round(1)

    @property
    def x_ticks(self) -> list[tuple[float, str]]:
        ticks = np.array(_LOG_ODDS_TICKS) if self.x.log_odds else self.x.steps(6)
        return list(zip(self.across(ticks).tolist(), map(_tick, ticks), strict=True))

    @property
    def y_ticks(self) -> list[tuple[float, str]]:
        ticks = self.y.steps(6)
        return list(zip(self.up(ticks).tolist(), map(_tick, ticks), strict=True))

    def add(self, name: str, xs: Scores, ys: Counts, at: tuple[Interval, Interval] | None = None) -> None:
        """A line through rows of value, low and high, with a dot `at` the present threshold."""
        defined = ~np.isnan(xs) & ~np.isnan(ys[1:]).any(axis=0)
        x, (value, low, high) = self.across(xs[defined]), map(self.up, ys[:, defined])
        line = _path(x[~np.isnan(value)], value[~np.isnan(value)])  # A withheld value still has its band.
        band = "" if (low == high).all() else _path(np.r_[x, x[::-1]], np.r_[high, low[::-1]]) + "Z"
        dot = None
        if at and at[0].value is not None and at[1].value is not None:
            dot = (float(self.across([at[0].value])[0]), float(self.up([at[1].value])[0]))
        self.series.append(Series(name, len(self.series) % 6, line, band, dot=dot))


def _tick(value: float) -> str:
    return f"{value:.6g}" if not 1e-6 <= abs(value) < 1e-3 else np.format_float_positional(value, 9, trim="-")


def _path(xs: Scores, ys: Scores) -> str:
    return "M" + "L".join(f"{x:g} {y:g}" for x, y in zip(xs, ys, strict=True)) if len(xs) else ""


def by_threshold(score: Evaluation, sweep: Sweep) -> Chart:
    axis = "Threshold (on a log-odds scale)" if sweep.scale.log_odds else "Threshold"
    chart = Chart(
        "Precision and recall by threshold", axis, "", sweep.scale, SHARES, threshold=score.threshold
    )
    thresholds = np.array([point.threshold for point in sweep.points])
    chart.add("Precision", thresholds, sweep.precision)
    chart.add("Recall", thresholds, sweep.recall)
    chart.add(wording.title("f_beta", score.beta), thresholds, sweep.series(f_beta(score.beta)))
    return chart


def precision_by_recall(scores: Sequence[Evaluation]) -> Chart:
    caption = "Up and to the right is better. A dot marks the figures above."
    if len(scores) == 1 and scores[0].sweep:
        caption += f" Area: {numbers.with_interval(scores[0].sweep.areas['average_precision'])}."
    chart = Chart("Precision against recall", "Recall", "Precision", SHARES, SHARES, caption=caption)
    for score in scores:
        sweep = score.sweep
        recall, precision = (sweep.recall[0], sweep.precision) if sweep else (np.zeros(0), np.zeros((3, 0)))
        chart.add(score.name, recall, precision, (score.recall, score.precision))
    return chart


def roc(score: Evaluation, sweep: Sweep) -> Chart | None:
    rates = sweep.false_positive_rate[0]
    if np.isnan(rates).all():
        return None
    widest = float(np.nanmax(rates)) or 1
    caption = f"Area: {numbers.with_interval(sweep.areas['roc_auc'])}."
    if widest < 1:
        caption += " The axis stops where the listed pairs end."
    chart = Chart("ROC curve", "False positive rate", "Recall", Scale(0, widest), SHARES, caption=caption)
    chart.add(score.name, rates, sweep.recall, (score.measure("false_positive_rate"), score.recall))
    return chart


def distribution(score: Evaluation, sweep: Sweep) -> Chart:
    edges = sweep.scale.steps(20)
    shares, totals = [], []
    for counts in sweep.distribution(edges):
        rows = np.array([[each.value, each.low, each.high] for each in counts], dtype=np.float64).T
        totals.append(numbers.whole(rows[0].sum()))
        shares.append(rows / max(rows[0].sum(), 1))
    kind = {Basis.ESTIMATED: "an estimated ", Basis.LABELLED_ONLY: "the labelled "}.get(score.basis, "")
    chart = Chart(
        "Scores by label",
        "Score",
        "Share of each label's pairs",
        sweep.scale,
        Scale(0, min(float(np.max(shares)) * 1.05, 1) or 1),
        caption=f"Of {kind}{totals[0]} matches and {totals[1]} non-matches that the output lists.",
        threshold=score.threshold,
    )
    starts, width = chart.across(edges[:-1]), np.diff(chart.across(edges)) * 0.44
    for style, (name, rows) in enumerate(zip(("Matches", "Non-matches"), shares, strict=True)):
        columns = list(zip(starts + width * (style + 0.14), width, *map(chart.up, rows), strict=True))
        bars = "".join(f"M{x:.1f} {BOTTOM}V{y:g}h{w:.1f}V{BOTTOM}Z" for x, w, y, _, _ in columns)
        whiskers = "".join(
            f"M{x + w / 2:.1f} {low:g}V{high:g}" for x, w, _, low, high in columns if low != high
        )
        chart.series.append(Series(name, style, line=whiskers, bars=bars))
    return chart
