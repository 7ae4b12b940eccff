"""Estimates from simulated reviewers who make mistakes, through the product's own queue at default settings.

    python -m benchmarks.reviewers [--data DIR] [--seeds 40] [--pools NAME ...] [--only CONDITION ...]

Every task goes through `next_task`, and all answers come from the published truth. A pair answer costs 1 of
the effort, and a record review 4.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.pools import DEFAULT, OTHER_DEFAULT, Bench, bench_of, outcome, parser_of
from reviewapp import Project
from reviewapp.stats.pairs import decode, encode

RECORD_EFFORT = 4
WRONG_IF_HARD, WRONG_AS_PAIR, WRONG_IN_LIST = 0.05, 0.01, 0.001


@dataclass(frozen=True)
class Condition:
    effort: int = 500
    records: bool = True
    slips: bool = False
    habits: bool = False  # Three reviewers, who each repeat their own mistake on a hard pair.
    unsure: float = 0  # Of the hard pairs.
    hidden: float = 0  # The share of the pool's non-matches that are turned into matches.
    searches: bool = True


CONDITIONS = {
    "pairs": Condition(600, records=False),
    "pairs-slips": Condition(600, records=False, slips=True),
    "pairs-habits": Condition(600, records=False, slips=True, habits=True),
    "pairs-unsure": Condition(600, records=False, unsure=0.1),
    "mixed": Condition(),
    "mixed-slips": Condition(slips=True),
    "mixed-hidden": Condition(hidden=0.02),
    "mixed-no-search": Condition(searches=False),
}


class Team:
    """The simulated reviewers of one run."""

    def __init__(self, bench: Bench, condition: Condition, seed: int) -> None:
        self.bench, self.condition, self.seed = bench, condition, seed
        self.rng = np.random.default_rng([seed, 7])
        self.matches = np.union1d(
            bench.matches, bench.pool[self.rng.random(len(bench.pool)) < condition.hidden]
        )
        self.screens: list[int] = []
        self.tasks = 0

    def work(self, project: Project, look: Callable[[], None] | None = None) -> None:
        """`look` is called after every 25 of the effort, which is as often as a round can end."""
        spent = 0
        while spent < self.condition.effort:
            name = self.tasks % 3 * self.condition.habits
            if (task := project.next_task(f"reviewer {name}", records=self.condition.records)) is None:
                break
            if task.kind == "pair":
                code = encode([task.left.number], [task.right.number])
                self.screens.append(int(code[0]))
                said = "match" if self._answers(code, name, WRONG_AS_PAIR)[0] else "non-match"
                project.judge(task, "unsure" if self._is_unsure(code) else said)
            else:
                project.judge_record(task, map(self.bench.register.key, self._picks(task, name)))
            cost = 1 if task.kind == "pair" else RECORD_EFFORT
            spent, self.tasks = spent + cost, self.tasks + 1
            if look and spent % 25 < cost:
                look()

    def true_figures(self) -> np.ndarray:
        """Over all matches where reviewers can find them, and otherwise within the pool."""
        sees_all = self.condition.records and self.condition.searches
        matches = len(self.matches) if sees_all else np.isin(self.bench.pool, self.matches).sum()
        found, predicted = np.isin(self.bench.predicted, self.matches).sum(), len(self.bench.predicted)
        return np.array([found / predicted, found / matches, 2 * found / (predicted + matches)])

    def _is_unsure(self, code: np.ndarray) -> bool:
        luck = np.random.default_rng([self.seed, code[0]]).random() if self.condition.unsure else 1
        return luck < self.condition.unsure and self.bench.is_hard(code)[0]

    def _picks(self, task: object, name: int) -> np.ndarray:
        own, listed = task.record.number, np.array([each.number for each in task.candidates], dtype=np.int64)
        picked = listed[self._answers(encode(own, listed), name, WRONG_IN_LIST)]
        left, right = decode(self.matches)
        partners = (left + right - own)[(left == own) | (right == own)]
        return np.union1d(picked, np.setdiff1d(partners, listed)) if self.condition.searches else picked

    def are_matches(self, codes: np.ndarray) -> np.ndarray:
        return self.matches.take(np.searchsorted(self.matches, codes), mode="clip") == codes

    def _answers(self, codes: np.ndarray, name: int, wrong_if_easy: float) -> np.ndarray:
        truth = self.are_matches(codes)
        if not self.condition.slips:
            return truth
        afresh = habitual = self.rng.random(len(codes))
        if self.condition.habits:
            habitual = np.array([np.random.default_rng([self.seed, name, code]).random() for code in codes])
        if min(afresh.min(initial=1), habitual.min(initial=1)) >= WRONG_IF_HARD:
            return truth
        return truth ^ np.where(self.bench.is_hard(codes), habitual < WRONG_IF_HARD, afresh < wrong_if_easy)


def run(bench: Bench, condition: Condition, seed: int, looks: bool) -> list[float]:
    team = Team(bench, condition, seed)
    true, ever_met = team.true_figures(), np.zeros(3, dtype=bool)
    # Targets that the matcher truly misses by a little.
    targets = [
        f"{key}>={min(value + 0.005, 1):.6f}"
        for key, value in zip(("precision", "recall", "f1"), true, strict=True)
    ]

    def look() -> None:
        ever_met[[check.verdict == "met" for check in copy.score().check(targets)]] = True

    with bench.project.rehearsal(seed) as copy:
        copy.configure(targets=targets)
        team.work(copy, look if looks else None)
        score = copy.score()
        with copy._store.read() as tx:
            rechecks = tx.connection.exec_driver_sql(
                "SELECT count(*) FROM judgements WHERE kind = 'recheck'"
            ).scalar()
    trivial = bench.is_trivial(np.array(team.screens))
    refused = true[0] >= 0.99 and score.check(["precision>=0.99"])[0].verdict == "not met"
    return [
        *outcome(score, true),
        rechecks / team.tasks,
        trivial[:20].mean(),
        trivial.mean(),
        refused,
        *ever_met,
    ]


def main() -> None:
    pools = DEFAULT | OTHER_DEFAULT
    parser = parser_of(__doc__, pools, pools)
    parser.add_argument("--only", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    options = parser.parse_args()
    print(
        "| Pool | Condition | F1 error | Margin | Coverage: P / R / F1 | Rechecks | Trivial: first 20, all "
        "| A true 0.99 refused | A missed target ever met: P / R / F1 |"
    )
    print("|---" * 9 + "|")
    for pool in options.pools:
        with bench_of(pools[pool], options.data) as bench:
            for name in options.only:
                runs = np.array(
                    [run(bench, CONDITIONS[name], seed, name == "mixed") for seed in range(options.seeds)]
                )
                mean = runs.mean(axis=0)
                shares = [
                    " / ".join(f"{each:.0%}" for each in mean[part]) for part in (slice(3, 6), slice(13, 16))
                ]
                print(
                    f"| {pool} | {name} | {np.sqrt(np.mean(runs[:, 2] ** 2)):.4f} | {mean[8]:.4f} "
                    f"| {shares[0]} "
                    f"| {mean[9]:.1%} | {mean[10]:.1%}, {mean[11]:.1%} | {mean[12]:.0%} "
                    f"| {shares[1] if name == 'mixed' else ''} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
