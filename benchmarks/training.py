"""Matchers that were trained on the labels, and predictions that no label speaks for.

    python -m benchmarks.training [--data DIR] [--seeds 40] [--pools NAME ...]

Each run simulates flawless answers, 400 unless told, on a default project, and fits a random forest to
them. True values are within the pool.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.pools import DEFAULT, OTHER_DEFAULT, Bench, bench_of, outcome, parser_of
from benchmarks.reviewers import Condition, Team
from benchmarks.sampling import true_figures
from reviewapp import Project
from reviewapp.formats.links import read_links
from reviewapp.keys.numbering import number_rows
from reviewapp.stats.pairs import encode, locate
from reviewapp.store.pool import features


def forest(bench: Bench, labels: pd.DataFrame, seed: int) -> np.ndarray:
    """The pairs of the pool that it predicts."""
    with bench.project._store.read() as tx:
        inputs = features(tx).astype(np.float32)
    rows = locate(encode(*number_rows(read_links(labels.iloc[:, :4], {}), bench.register)), bench.pool)
    model = RandomForestClassifier(40, random_state=seed).fit(
        inputs[rows[rows >= 0]], labels.label[rows >= 0]
    )
    return bench.pool[model.predict(inputs) == 1]


def trained(bench: Bench, seeds: int, records: bool) -> dict[str, list[list[float]]]:
    rows, other_labels = defaultdict(list), None

    def note(
        name: str, copy: Project, predicted: np.ndarray, output: object = None, **options: object
    ) -> None:
        score = copy.score(bench.frame(predicted) if output is None else output, **options)
        figures = outcome(score, true_figures(bench.oracle, bench.pool, predicted))
        rows[name].append([score.basis == "estimated", figures[2], *figures[3:6]])

    for seed in range(seeds + 1):
        with bench.project.rehearsal(seed) as copy:
            if records:
                Team(bench, Condition(400, searches=False), seed).work(copy)
            else:
                copy.answer_from(bench.oracle, 400)
            on_all = forest(bench, copy.truth(), seed)
            if other_labels is not None:
                note("never trained", copy, np.intersect1d(bench.second, bench.pool))
                note("trained on another run's labels, undeclared", copy, other_labels)
                note("trained on all, undeclared", copy, on_all)
                note(
                    "trained on the train split",
                    copy,
                    forest(bench, copy.truth("train"), seed),
                    trained_on="train",
                )
                best = copy.score().recommend()
                true = true_figures(
                    bench.oracle,
                    bench.pool,
                    np.intersect1d(best.assessment.confusion.predicted.codes, bench.pool),
                )
                for name, score in (
                    ("corrected", best),
                    ("uncorrected", copy.score(threshold=best.threshold)),
                ):
                    figures = outcome(score, true)
                    rows[f"recommended threshold, {name}"].append([1, figures[2], *figures[3:6]])
                copy.add_matcher(bench.frame(on_all), name="forest", trained_on="all")
                copy.answer_from(bench.oracle, 300)
                note("trained on all, declared, 300 fresh answers", copy, on_all, "forest")
            other_labels = on_all
    return rows


def outside_the_pool(bench: Bench, seeds: int) -> None:
    rng, source = np.random.default_rng(0), bench.register.source
    strangers = encode(
        rng.choice(np.flatnonzero(source == 0), 3000), rng.choice(np.flatnonzero(source == source[-1]), 3000)
    )
    noisy = bench.frame(np.union1d(bench.predicted, strangers))
    names, ids = (column.to_pandas() for column in bench.register.keys(np.arange(len(source))))
    lumped = pd.DataFrame(
        {"source_dataset": names, "id": ids, "cluster_id": np.maximum(rng.permutation(len(ids)), 2499)}
    )
    outputs = {"with 3,000 random pairs": noisy} | (
        {"one cluster of 2,500": lumped} if len(ids) > 2500 else {}
    )
    for name, output in outputs.items():
        values = []
        for seed in range(seeds):
            with bench.project.rehearsal(seed) as copy:
                copy.answer_from(bench.oracle, 300)
                before = copy.score(output)
                copy.add_matcher(output, name="added")
                copy.answer_from(bench.oracle, 100)
                values.append(copy.score("added").precision.value)
        predicted = before.assessment.confusion.predicted
        true = predicted.holds(bench.matches).sum() / predicted.count
        print(
            f"{name}: precision is {true:.4f}. Not added: {before.precision}. "
            f"Added, after 100 more answers: {min(values):.4f} to {max(values):.4f}."
        )


def main() -> None:
    pools = DEFAULT | OTHER_DEFAULT
    parser = parser_of(__doc__, pools, pools)
    parser.add_argument("--records", action="store_true", help="Mix record reviews in.")
    options = parser.parse_args()
    print("| Pool | Matcher | Called an estimate | Their mean F1 error | Refused or covered: P / R / F1 |")
    print("|---" * 5 + "|")
    for pool in options.pools:
        with bench_of(pools[pool], options.data) as bench:
            for name, rows in trained(bench, options.seeds, options.records).items():
                runs = np.array(rows, dtype=float)
                estimated = runs[:, 0] == 1
                safe = " / ".join(
                    f"{share:.0%}" for share in np.maximum(runs[:, 2:].T, ~estimated).mean(axis=1)
                )
                bias = f"{runs[estimated, 1].mean():+.4f}" if estimated.any() else ""
                print(f"| {pool} | {name} | {estimated.mean():.0%} | {bias} | {safe} |", flush=True)
            if pool in ("abt-buy", "chicago"):
                outside_the_pool(bench, max(options.seeds // 8, 1))


if __name__ == "__main__":
    main()
