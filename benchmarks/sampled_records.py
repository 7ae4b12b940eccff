"""Whether a project of some records gives the figures of the whole linkage.

    python -m benchmarks.sampled_records [--data DIR] [--seeds 40] [--fraction 0.05] [--pools NAME ...]

Each run samples other records, and gives 400 flawless answers through `next_task`.
"""

import tempfile

import numpy as np

from benchmarks.pools import DEFAULT, HISTORICAL, OTHER_DEFAULT, Bench, bench_of, outcome, parser_of
from benchmarks.reviewers import Condition, Team
from reviewapp import Workspace
from reviewapp.stats.pairs import encode
from reviewapp.store.records import register

ANSWERS = 400


def run(whole: Bench, fraction: float, seed: int, records: bool) -> list[float]:
    team = Team(whole, Condition(), seed)
    number = {key: at for at, key in enumerate(map(whole.register.key, range(len(whole.register))))}
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
        project = whole.create(workspace, seed=seed, sample_records=fraction)
        with project.rehearsal() as copy:
            with copy._store.read() as tx:
                held = list(map(register(tx).key, range(len(register(tx)))))
            numbers = np.array([number[key] for key in held])
            for _ in range(ANSWERS):
                if (task := copy.next_task("reviewer", records=records)) is None:
                    break
                if task.kind == "pair":
                    code = encode(numbers[[task.left.number]], numbers[[task.right.number]])
                    copy.judge(task, "match" if team.are_matches(code)[0] else "non-match")
                else:
                    found = team.are_matches(encode(numbers[task.record.number], numbers))
                    copy.judge_record(task, [held[at] for at in np.flatnonzero(found)])
            score = copy.score()
    return [*outcome(score, team.true_figures()), score.matches.value / len(whole.matches)]


def main() -> None:
    pools = {"historical-50k": HISTORICAL} | DEFAULT | OTHER_DEFAULT
    parser = parser_of(__doc__, pools, ["historical-50k"])
    parser.add_argument("--fraction", type=float, default=0.05)
    options = parser.parse_args()
    print("| Pool | Tasks | Coverage: P / R | Margin: P / R | Recall's error: mean, largest | Matches |")
    print("|---" * 6 + "|")
    for pool in options.pools:
        with bench_of(pools[pool], options.data) as whole:
            for records in (False, True):
                runs = np.array(
                    [run(whole, options.fraction, seed, records) for seed in range(options.seeds)]
                )
                mean = runs.mean(axis=0)
                print(
                    f"| {pool} | {'mixed' if records else 'pairs'} | {mean[3]:.0%} / {mean[4]:.0%} "
                    f"| {mean[6]:.3f} / {mean[7]:.3f} | {mean[1]:+.3f}, {np.abs(runs[:, 1]).max():.3f} "
                    f"| {mean[9]:.0%} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
