"""What each tuned constant buys: the same runs with it switched off, or set to a neutral value.

    python -m benchmarks.constants [--data DIR] [--seeds 40] [--pools NAME ...] [--off NAME ...] [--each]

The sampler and the estimator are driven on arrays, with no database, which is twenty times as fast as
`benchmarks.reviewers`. Its simulated reviewers are the same, but a record review lists only pool candidates.
"""

from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchmarks.pools import DEFAULT, OTHER_DEFAULT, Bench, bench_of, outcome, parser_of
from benchmarks.reviewers import (
    CONDITIONS,
    RECORD_EFFORT,
    WRONG_AS_PAIR,
    WRONG_IF_HARD,
    WRONG_IN_LIST,
    Condition,
)
from reviewapp.domain import Label
from reviewapp.review.records import candidate_lists
from reviewapp.review.rounds import sampling_pool
from reviewapp.sampling.rechecks import choose_rechecks
from reviewapp.sampling.records import Cohorts, RecordDraws
from reviewapp.sampling.rounds import plan_round
from reviewapp.sampling.weights import Design, weigh_labels
from reviewapp.stats import tuning
from reviewapp.stats.mistakes import Votes
from reviewapp.stats.model_assisted import LabelledSample
from reviewapp.stats.pairs import decode
from reviewapp.stats.pool import MatcherView, Pool
from reviewapp.store.pool import feature_rows, features

OFF = {
    "LEADING_SPREAD": 12,
    "DETAILS_SPREAD": 2,
    "PRIOR_SLOPE": 0,
    "STEEPEST": 1,
    "HARDNESS": 1,
    "LEAST_REACH": 0,
    "LARGEST_SHARE": 1,
    "PRIOR_MISTAKES": 1e-6,
    "PRIOR_MISSES": 0,
    "OPENING": 0,
    "HARD_SHARE": 0,
    "MISTRUST": 0,
    "FLOOR": 0,
    "UNLIKELY": 0,
    "LEAST_PREDICTED": 0,
    "EVERYWHERE": 1e-6,
    "RECORD_RUN": 2,
    "RECHECK_SHARE": 0.03,
    "RECHECKS_A_MISTAKE": 0,
    "RANDOM_RECHECKS": 0,
    "LEAST_STAKE": 0,
    "SURPRISE_SPREAD": 0,
    "LEAST_PRIOR": 1e-12,
    "HIDDEN_SCALE": 1e6,
    "HIDDEN_DRAWS": 0,
    "TRUSTED_SEARCHES": 1e9,
    "ALLOWANCE": 1,
}


class Arrays:
    """A pool, followed by the true matches that it lacks."""

    def __init__(self, bench: Bench) -> None:
        with bench.project._store.read() as tx:
            values, main, listed = features(tx), sampling_pool(tx).matchers[0], candidate_lists(tx).listed
        self.codes = np.append(bench.pool, np.setdiff1d(bench.matches, bench.pool))
        self.candidate = np.arange(len(self.codes)) < len(bench.pool)
        added = (0, len(self.codes) - len(bench.pool))
        self.predicted, self.listed = np.pad(main.predicted, added), np.pad(listed, ((0, 0), added))
        scores = None if main.scores is None else np.pad(main.scores, added, constant_values=np.nan)
        rows = np.where(self.candidate, np.arange(len(self.codes)), -1)
        self.inputs = feature_rows(values, rows), [MatcherView(scores, self.predicted, main.threshold)]
        self.truth, self.records, self.widened = (
            np.isin(self.codes, bench.matches),
            len(bench.register),
            bench.case.widen,
        )
        self.hard, self.trivial = (
            np.concatenate([test(part) for part in np.array_split(self.codes, len(self.codes) // 50_000 + 1)])
            for test in (bench.is_hard, bench.is_trivial)
        )
        ends = np.concatenate(decode(self.codes))
        self._order = np.argsort(ends, kind="stable")
        self._starts = np.searchsorted(ends[self._order], np.arange(self.records + 1))

    def pairs_of(self, record: int) -> tuple[np.ndarray, np.ndarray]:
        """Their positions, and which of them its review lists."""
        side, positions = np.divmod(
            self._order[self._starts[record] : self._starts[record + 1]], len(self.codes)
        )
        return positions, self.listed[side, positions]


class Run:
    def __init__(self, arrays: Arrays, pool: Pool, condition: Condition, seed: int) -> None:
        self.pool = pool
        self.arrays, self.condition, self.seed, self.rng = (
            arrays,
            condition,
            seed,
            np.random.default_rng(seed),
        )
        size = len(arrays.codes)
        self.truth = arrays.truth | (self.rng.random(size) < condition.hidden)
        self.labels = np.full(size, Label.UNSEEN, dtype=np.int8)
        self.votes, self.as_pair = np.zeros((2, size), dtype=np.int64), np.zeros(size, dtype=bool)
        self.rounds, self.reviewed, self.screens, self.rechecks = [], [], [], 0

    @property
    def left(self) -> int:
        return self.condition.effort - len(self.screens) - RECORD_EFFORT * len(self.reviewed)

    def ask(self, positions: np.ndarray, wrong_if_easy: float = WRONG_AS_PAIR) -> None:
        chance = self.condition.slips * np.where(self.arrays.hard[positions], WRONG_IF_HARD, wrong_if_easy)
        self.votes[(self.truth[positions] ^ (self.rng.random(len(positions)) < chance)) * 1, positions] += 1
        against, for_ = self.votes[:, positions]
        self.labels[positions] = np.where(against == for_, self.labels[positions], for_ > against)

    def sample(self) -> tuple[LabelledSample, Votes]:
        arrays, seen = self.arrays, np.flatnonzero(self.labels >= 0)
        votes = Votes(
            seen,
            self.votes[self.labels[seen], seen],
            self.votes[1 - self.labels[seen], seen],
            self.as_pair[seen],
        )
        reviewed, sizes = np.array(self.reviewed), np.full(len(self.reviewed), len(arrays.codes))
        everyone = Cohorts(np.zeros(arrays.records, np.int16), np.zeros(1, int))
        known = arrays.codes, arrays.listed, arrays.candidate
        records = RecordDraws(everyone, reviewed, sizes, *known) if self.reviewed else None
        design = Design(
            self.pool, self.rounds, arrays.candidate, ~np.ones_like(self.as_pair), records, arrays.widened
        )
        sample = weigh_labels(design, self.labels.copy(), votes)
        # In a project, the matches outside the pool that nobody has found have no position at all.
        absent = ~arrays.candidate & (self.labels < 0)
        return replace(sample, labels=sample.labels * ~absent, chance=sample.chance * ~absent), votes

    def work(self) -> None:
        order, runs = iter(self.rng.permutation(self.arrays.records)), 0.0
        while self.left > 0:
            sample, votes = self.sample()
            free = self.votes.sum(axis=0) < 5
            free[self.screens[-20:]] = False
            again = choose_rechecks(sample, votes, free, self.rechecks, self.seed)
            again = np.union1d(again, votes.positions[votes.agreeing == votes.dissenting])[: self.left]
            self.ask(again)
            self.screens, self.rechecks = self.screens + again.tolist(), self.rechecks + len(again)
            planned = plan_round(
                self.pool,
                sample,
                sample.labels >= 0,
                self.rounds,
                with_records=bool(sample.record_weight),
                rng=self.rng,
            )
            if planned is None or self.left <= 0:
                return
            positions = planned.positions[: self.left]
            self.rounds.append(replace(planned, positions=positions, chances=planned.chances[: self.left]))
            self.ask(positions)
            self.as_pair[positions], self.screens = True, self.screens + positions.tolist()
            runs += len(positions) / min(tuning.PAIR_RUN, len(positions)) + len(again) / tuning.PAIR_RUN
            due = self.condition.records * int(runs) * tuning.RECORD_RUN
            while len(self.reviewed) < min(due, self.arrays.records) and self.left > 0:
                self.reviewed.append(next(order))
                positions, listed = self.arrays.pairs_of(self.reviewed[-1])
                shown = positions[listed | self.truth[positions] & self.condition.searches]
                self.ask(shown[self.labels[shown] < 0], WRONG_IN_LIST)

    def figures(self) -> list[float]:
        arrays, sees_all = self.arrays, self.condition.records and self.condition.searches
        found, predicted = (self.truth & arrays.predicted).sum(), arrays.predicted.sum()
        matches = (self.truth & (arrays.candidate | sees_all)).sum()
        true = np.array([found / predicted, found / matches, 2 * found / (predicted + matches)])
        trivial, wrong = arrays.trivial[self.screens], (self.truth != arrays.predicted)[self.screens]
        estimate = self.sample()[0].estimate(arrays.predicted)
        return [*outcome(estimate, true), trivial[:20].mean(), trivial.mean(), wrong.mean()]


def measure(arrays: Arrays, condition: Condition, seeds: int) -> np.ndarray:
    """F1 error and margin, the lowest coverage, the trivial shares, and how often the matcher was wrong."""
    pool, runs = Pool(*arrays.inputs), []  # Afresh, since its prior has constants too.
    for seed in range(seeds):
        (run := Run(arrays, pool, condition, seed)).work()
        runs.append(run.figures())
    mean = np.mean(runs, axis=0)
    return np.array([np.sqrt(np.mean(np.array(runs)[:, 2] ** 2)), mean[8], mean[3:6].min(), *mean[9:]])


def main() -> None:
    pools = DEFAULT | OTHER_DEFAULT
    conditions = [name for name, each in CONDITIONS.items() if not each.habits and not each.unsure]
    parser = parser_of(__doc__, pools, DEFAULT)
    parser.add_argument(
        "--only", nargs="+", choices=conditions, default=["mixed", "mixed-slips", "pairs-slips"]
    )
    parser.add_argument("--off", nargs="*", choices=OFF, default=list(OFF))
    parser.add_argument("--each", action="store_true", help="A row for each pool, too.")
    options = parser.parse_args()
    loaded = {}
    for name in options.pools:
        with bench_of(pools[name], options.data) as bench:
            loaded[name] = Arrays(bench)
    print("| Off | Condition | Pool | F1 error | Margin | Least coverage | Trivial: first 20, all | Wrong |")
    print("|---|---|---|---|---|---|---|---|")
    for constant in (None, *options.off):
        with patch.dict(vars(tuning), {constant: OFF[constant]} if constant else {}):
            for condition in options.only:
                rows = {
                    name: measure(each, CONDITIONS[condition], options.seeds) for name, each in loaded.items()
                }
                table = np.array(list(rows.values()))
                overall = [
                    *np.exp(np.log(table[:, :2]).mean(axis=0)),
                    table[:, 2].min(),
                    *table[:, 3:].mean(axis=0),
                ]
                for name, row in ((rows if options.each else {}) | {"all": overall}).items():
                    print(
                        f"| {constant or 'nothing'} | {condition} | {name} | {row[0]:.4f} | {row[1]:.4f} "
                        f"| {row[2]:.1%} | {row[3]:.1%}, {row[4]:.1%} | {row[5]:.0%} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
