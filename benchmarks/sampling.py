"""How close the estimates come, and how often their intervals hold the truth, on the product's own queue.

    python -m benchmarks.sampling [--data DIR] [--seeds 200] [--only NAME ...]

Every run answers a throw-away copy of a project from the published truth, so all labels are simulated. The
true values are counted here, within the pool. Rows are printed as they are ready.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sparse_dot_topn import sp_matmul_topn

from benchmarks.awkward import AWKWARD, write_awkward
from benchmarks.candidates import DATA_SETS, ONE_TABLE, true_pairs
from reviewapp import Workspace, score
from reviewapp.formats.links import read_links
from reviewapp.formats.records import read_records
from reviewapp.keys.numbering import number_links, number_rows
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet
from reviewapp.project import Project
from reviewapp.stats.pairs import decode, encode
from reviewapp.stats.record_sample import RecordEstimate, count_partners, estimate_from_records


@dataclass(frozen=True)
class Case:
    folder: str
    output: str
    threshold: float | None
    oasis: float | None = None  # Its F1 error after 500 labels: oasis 0.1.3, best settings, 200 seeds.
    widen: bool = False
    share: float = 1  # Of the seeds.


CASES = {
    "abt-buy": Case("abt-buy", "tfidf_pairs.csv", 0.5, 0.0313),
    "amazon-google": Case("amazon-google", "tfidf_pairs.csv", 0.7, 0.0472),
    "dblp-acm": Case("dblp-acm", "tfidf_pairs.csv", 0.7, 0.0165),
    "chicago": Case("chicago", "splink_predictions.csv", 0.9, 0.0128),
    "fake-1000": Case("fake-1000", "splink_predictions.csv", 0.9, 0.0275),
    "oasis-pool": Case("amazon-google", "oasis_pool.parquet", 0, 0.2047, share=0.5),
    "febrl4": Case("febrl4", "splink_predictions.csv", 0.9, share=0.5),
    "abt-buy-at-0.7": Case("abt-buy", "tfidf_pairs.csv", 0.7, share=0.5),
    "fake-1000-at-0.5": Case("fake-1000", "splink_predictions.csv", 0.5, share=0.5),
    "historical-50k": Case("historical-50k", "splink_predictions.csv.gz", 0.9, share=0.25),
    "chicago-widened": Case("chicago", "splink_predictions.csv", 0.9, widen=True, share=0.5),
}
HELD_OUT = {
    f"{folder}-{output.split('_')[0]}-{threshold or 'clusters'}{'-widened' * widen}": Case(
        f"held-out/{folder}", output, threshold, widen=widen, share=0.5
    )
    for folder, output, threshold, widen in [
        ("febrl1", "tfidf_pairs.csv", 0.8, False),
        ("febrl2", "tfidf_pairs.csv", 0.3, False),
        ("febrl2", "splink_clusters.csv", None, True),
        ("febrl3", "tfidf_pairs.csv", 0.8, True),
        ("febrl3", "splink_predictions.csv", 0.9, False),
        ("febrl3", "splink_predictions.csv", 0.9, True),
        ("rldata500", "tfidf_pairs.csv", 0.5, False),
        ("rldata500", "splink_predictions.csv", 0.9, True),
        ("rldata10000", "tfidf_pairs.csv", 0.6, False),
        ("rldata10000", "tfidf_pairs.csv", 0.8, False),
        ("rldata10000", "splink_predictions.csv", 0.9, False),
        ("rldata10000", "splink_clusters.csv", None, False),
        ("rldata10000", "splink_clusters.csv", None, True),
        ("stoxx50", "tfidf_pairs.csv", 0.6, True),
        ("fodors-zagats", "tfidf_pairs.csv", 0.6, False),
        ("fodors-zagats", "tfidf_pairs.csv", 0.8, True),
        ("fodors-zagats-no-phone", "tfidf_pairs.csv", 0.4, False),
        ("fodors-zagats-no-phone", "tfidf_pairs.csv", 0.7, True),
    ]
}
GENERATED = {name: Case(name, "pairs.csv", 0.5, share=0.5) for name in AWKWARD}
HISTORICAL = Case("historical-50k", "splink_predictions.csv.gz", 0.9, widen=True, share=0.5)
HISTORICAL_RECALL = 154_041 / 303_961


class Bench:
    """One project, with the truth about it."""

    def __init__(self, case: Case, data: Path, workspace: Workspace) -> None:
        files, id_column, truth = DATA_SETS.get(case.folder, ONE_TABLE)
        folder, self.case = data / case.folder, case
        records = [folder / file for file in files]
        sources, _ = read_records(records, {"id_column": id_column})
        self.register = Register.of(sources)
        self.project = workspace.create_project(
            "bench",
            records=records,
            pairs=folder / case.output,
            id_column=id_column,
            threshold=case.threshold,
            hide=["cluster"] if case.folder in ("fake-1000", "historical-50k") else [],
            widen=case.widen,
            seed=0,
        )
        self.truth_file = folder / truth
        self.oracle = self.project.oracle(self.truth_file)
        self.pool = encode(*number_rows(read_links(self.project.pool(), {}), self.register))
        output = number_links(read_links(folder / case.output, {}), self.register)
        if isinstance(output, ClusterSet):
            self.predicted = true_pairs(output.clusters)
        else:
            self.predicted = output.codes[output.scores >= case.threshold]

    def frame(self, codes: np.ndarray) -> pd.DataFrame:
        columns = [column.to_pandas() for side in decode(codes) for column in self.register.keys(side)]
        return pd.DataFrame(dict(zip(["source_l", "id_l", "source_r", "id_r"], columns, strict=True)))

    @cached_property
    def second(self) -> np.ndarray:
        """Another matcher: as many pairs as the first predicts, the best by the cosine of their words."""
        values = self.project.records.table().to_pandas().fillna("").astype(str)
        words = TfidfVectorizer().fit_transform(values.agg(" ".join, axis=1))
        near = sp_matmul_topn(words, words.T.tocsr(), top_n=20).tocoo()
        source = self.register.source
        allowed = source[near.row] != source[near.col] if source.any() else near.row != near.col
        codes = encode(near.row, near.col)[allowed][np.argsort(-near.data[allowed], kind="stable")]
        return pd.unique(codes)[: len(self.predicted)]


def true_figures(oracle: Callable, pool: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    found, matches = oracle(predicted).sum(), oracle(pool).sum()
    return np.array([found / len(predicted), found / matches, 2 * found / (len(predicted) + matches)])


def outcome(figures: object, true: np.ndarray) -> list[float]:
    """For precision, recall and F1: the errors, whether each interval covers, and the half-widths."""
    value, low, high = np.array(
        [(each.value, each.low, each.high) for each in (figures.precision, figures.recall, figures.f1)],
        dtype=float,
    ).T
    return [*(value - true), *((low - 1e-9 <= true) & (true <= high + 1e-9)), *((high - low) / 2)]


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
                copy.add_matcher(bench.frame(bench.second), name="second")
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


def record_reviews(bench: Bench, seeds: int) -> None:
    """Every record shown costs a search, so only the first runs go through the project.

    The others hand the estimator the counts that such a review gives, which the first runs confirm.
    """
    entities = number_links(read_links(bench.truth_file, {}), bench.register).clusters
    everyone, right = np.arange(len(entities)), bench.predicted[bench.oracle(bench.predicted) == 1]
    partners = np.bincount(entities)[entities] - 1
    claimed, shared = count_partners(everyone, bench.predicted), count_partners(everyone, right)
    true = shared.sum() / np.array([claimed.sum(), partners.sum(), (claimed.sum() + partners.sum()) / 2])
    outcomes = []
    for seed in range(seeds):
        drawn, reported = np.random.default_rng(seed).choice(everyone, 300, replace=False), None
        if seed < 2:
            drawn, reported = review_records(bench.project, entities, seed)
        estimate = estimate_from_records(
            partners[drawn], claimed[drawn], shared[drawn], population=len(entities)
        )
        if reported not in (None, estimate):
            raise SystemExit(f"The project reports {reported}, and its counts give {estimate}.")
        outcomes.append(outcome(estimate, true))
    report("historical-50k, 300 record reviews", outcomes)
    print(f"historical-50k: the half-width of recall from record reviews is {np.mean(outcomes, 0)[7]:.3f}.")


def review_records(project: Project, entities: np.ndarray, seed: int) -> tuple[list[int], RecordEstimate]:
    drawn = []
    with project.rehearsal(seed) as copy:
        for _ in range(300):
            task = copy.record_reviews.next_task("simulated")
            drawn.append(task.record.number)
            same = np.flatnonzero(entities == entities[task.record.number])
            copy.record_reviews.judge("simulated", task.id, same.tolist())
        return drawn, copy.score().record_review.estimate


def main() -> None:
    further = {
        "hidden-matches": (CASES["abt-buy"], hidden_matches, 2),
        "widened-recall": (HISTORICAL, widened_recall, HISTORICAL.share),
        "record-reviews": (HISTORICAL, record_reviews, 1),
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
        with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
            if name in further:
                case, run, share = further[name]
                run(Bench(case, options.data, workspace), max(round(options.seeds * share), 1))
            else:
                case, data = cases[name], options.data
                if name in GENERATED:
                    write_awkward((data := Path(folder)) / name, name)
                bench = Bench(case, data, workspace)
                figures = pair_labels(name, bench, max(round(options.seeds * case.share), 1))
                if case.oasis:
                    against_oasis[name] = np.array(figures) / case.oasis
        print(f"({name} took {time.process_time() - started:.0f} s of processor time)", flush=True)
    if against_oasis:
        error, width = np.exp(np.log(list(against_oasis.values())).mean(axis=0))
        each = ", ".join(f"{name} {ratios[0]:.2f}" for name, ratios in against_oasis.items())
        print(f"F1 error over OASIS's: {each}; geometric mean {error:.2f}. Half-width over it: {width:.2f}.")


if __name__ == "__main__":
    main()
