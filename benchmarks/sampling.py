"""How close the estimates come, and how often their intervals hold the truth, on the product's own queue.

    python -m benchmarks.sampling [--data DIR] [--seeds 200] [--only NAME ...]

Every run answers a throw-away copy of a project from the published truth, so all labels are simulated. They
are flawless, of pairs alone, and not rechecked. The true values are counted here, within the pool.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.pools import (
    CASES,
    GENERATED,
    HELD_OUT,
    HISTORICAL,
    HISTORICAL_RECALL,
    Bench,
    bench_of,
    outcome,
)
from reviewapp import score


def true_figures(oracle: Callable, pool: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    found, matches = oracle(predicted).sum(), oracle(pool).sum()
    return np.array([found / len(predicted), found / matches, 2 * found / (len(predicted) + matches)])


def report(name: str, outcomes: list[list[float]]) -> tuple[float, float]:
    """Prints a row, and returns the F1 error and half-width."""
    table = np.array(outcomes)
    error, half_width = np.sqrt(np.mean(table[:, 2] ** 2)), table[:, 8].mean()
    coverage = " / ".join(f"{share:.1%}" for share in table[:, 3:6].mean(axis=0))
    print(f"| {name} | {len(table)} | {error:.4f} | {half_width:.4f} | {coverage} |", flush=True)
    return error, half_width


def pair_labels(name: str, bench: Bench, seeds: int) -> tuple[float, float]:
    true = true_figures(bench.oracle, bench.pool, bench.predicted)
    wrong = bench.oracle(bench.pool) != np.isin(bench.pool, bench.predicted)
    inside, grown = np.intersect1d(bench.second, bench.pool), np.union1d(bench.second, bench.pool)
    if len(inside):  # Blank records give the second matcher nothing to find.
        true_inside = true_figures(bench.oracle, bench.pool, inside)
        true_grown = true_figures(bench.oracle, grown, bench.second)
    rows, hardness = defaultdict(list), []
    for seed in range(seeds):
        with bench.project.rehearsal(seed) as copy:
            served = copy.answer_from(bench.oracle, 100)
            rows["100 labels"].append(outcome(copy.score(), true))
            served = np.append(served, copy.answer_from(bench.oracle, 400))
            rows["500 labels"].append(outcome(copy.score(), true))
            hardness.append([wrong[served[:200]].mean(), wrong[served].mean()])
            if len(bench.pool) > len(bench.predicted):  # Otherwise such a file leaves recall undefined.
                exported = score(bench.frame(bench.predicted), truth=copy.truth(), link_type=copy.link_type)
                rows["exported weights"].append(outcome(exported, true))
            if not len(inside):
                continue
            rows["second matcher, same pool"].append(outcome(copy.score(bench.frame(inside)), true_inside))
            # New pairs mean new features for the whole pool, which takes far longer than the rest of a run.
            if seed < min(seeds / 4, 5e6 / len(bench.pool)):
                copy.add_matcher(bench.frame(bench.second), name="second", trained_on="none")
                copy.answer_from(bench.oracle, 100)
                added = outcome(copy.score(copy.matcher("second")), true_grown)
                rows["second matcher added, 100 more"].append(added)
    figures = {row: report(f"{name}, {row}", outcomes) for row, outcomes in rows.items()}
    (first, whole), least = np.mean(hardness, axis=0), np.min(hardness, axis=0)
    print(
        f"{name}: true F1 {true[2]:.4f}. The matcher is wrong on {wrong.mean():.2%} of the pool, "
        f"{first:.1%} of the first 200 served (least {least[0]:.1%}) "
        f"and {whole:.1%} of all 500 (least {least[1]:.1%})."
    )
    return figures["500 labels"]


def hidden_matches(bench: Bench, seeds: int) -> None:
    """With 2% of the non-matches turned into matches, afresh for each run."""
    rows = defaultdict(list)
    others = bench.pool[bench.oracle(bench.pool) == 0]
    for seed in range(seeds):
        turned = np.random.default_rng([seed, 1]).choice(others, len(others) // 50, replace=False)

        def oracle(codes: np.ndarray, turned: np.ndarray = turned) -> np.ndarray:
            return bench.oracle(codes) | np.isin(codes, turned)

        true = true_figures(oracle, bench.pool, bench.predicted)
        with bench.project.rehearsal(seed) as copy:
            for more, row in ((100, "100 labels"), (400, "500 labels")):
                copy.answer_from(oracle, more)
                rows[row].append(outcome(copy.score(), true))
    for row, outcomes in rows.items():
        report(f"abt-buy with hidden matches, {row}", outcomes)


def widened_recall(bench: Bench, seeds: int) -> None:
    true = true_figures(bench.oracle, bench.pool, bench.predicted)
    outcomes = []
    for seed in range(seeds):
        with bench.project.rehearsal(seed) as copy:
            copy.answer_from(bench.oracle, 1000)
            outcomes.append(outcome(copy.score(), true))
    report("historical-50k widened, 1,000 labels", outcomes)
    recall = true[1] + np.array(outcomes)[:, 1]
    print(
        f"historical-50k: recall is {HISTORICAL_RECALL:.3f}, and {true[1]:.3f} within the pool of "
        f"{len(bench.pool):,}. Estimates: mean {recall.mean():.3f}, deviation {recall.std():.3f}, "
        f"within 0.06 of the former in {np.mean(abs(recall - HISTORICAL_RECALL) <= 0.06):.0%} of runs."
    )


def main() -> None:
    further = {
        "hidden-matches": (CASES["abt-buy"], hidden_matches, 2),
        "widened-recall": (HISTORICAL, widened_recall, HISTORICAL.share),
    }
    cases = CASES | HELD_OUT | GENERATED
    groups = {"held-out": HELD_OUT, "generated": GENERATED}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--only", nargs="+", choices=[*cases, *further, *groups], default=[*CASES, *further])
    options = parser.parse_args()
    print("| Pool | Runs | F1 error (RMS) | F1 half-width | Coverage of precision / recall / F1 |")
    print("|---|---|---|---|---|")
    against_oasis = {}
    for name in (name for given in options.only for name in groups.get(given, [given])):
        started = time.process_time()
        case, run, share = further.get(name) or (cases[name], partial(pair_labels, name), cases[name].share)
        with bench_of(case, options.data) as bench:
            bench.project.configure(rechecks=False)
            figures = run(bench, max(round(options.seeds * share), 1))
        if figures and case.oasis:
            against_oasis[name] = np.array(figures) / case.oasis
        print(f"({name} took {time.process_time() - started:.0f} s of processor time)", flush=True)
    if against_oasis:
        error, width = np.exp(np.log(list(against_oasis.values())).mean(axis=0))
        each = ", ".join(f"{name} {ratios[0]:.2f}" for name, ratios in against_oasis.items())
        print(f"F1 error over OASIS's: {each}; geometric mean {error:.2f}. Half-width over it: {width:.2f}.")


if __name__ == "__main__":
    main()
