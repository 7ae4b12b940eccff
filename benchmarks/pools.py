"""The pools that the sampling benchmarks share, each as a project with the truth about it."""

import argparse
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sparse_dot_topn import sp_matmul_topn

from benchmarks.awkward import AWKWARD, write_awkward
from benchmarks.candidates import DATA_SETS, ONE_TABLE, true_pairs
from reviewapp import Workspace
from reviewapp.formats.labels import Use
from reviewapp.formats.links import read_links
from reviewapp.formats.records import read_records
from reviewapp.keys.numbering import number_links, number_rows
from reviewapp.keys.register import Register
from reviewapp.keys.sets import ClusterSet
from reviewapp.stats.pairs import decode, encode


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
# Default projects, which are widened. The constants were set on these six.
DEFAULT = {
    **{name: replace(CASES[name], widen=True) for name in ("abt-buy", "dblp-acm", "chicago", "fake-1000")},
    "febrl3": Case("held-out/febrl3", "splink_predictions.csv", 0.9, widen=True),
    "rldata10000": Case("held-out/rldata10000", "splink_predictions.csv", 0.9, widen=True),
}
OTHER_DEFAULT = {
    "febrl2": Case("held-out/febrl2", "tfidf_pairs.csv", 0.5, widen=True),
    "fodors-zagats": Case("held-out/fodors-zagats-no-phone", "tfidf_pairs.csv", 0.7, widen=True),
    "stoxx50": Case("held-out/stoxx50", "tfidf_pairs.csv", 0.6, widen=True),
    **{
        name: Case(name, "pairs.csv", 0.5, widen=True)
        for name in ("large-entities", "rare-duplicates", "blank-records-unscored")
    },
}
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
        self.create = partial(
            Workspace.create_project,
            name="bench",
            records=records,
            pairs=folder / case.output,
            id_column=id_column,
            threshold=case.threshold,
            hide=["cluster"] if case.folder in ("fake-1000", "historical-50k") else [],
            widen=case.widen,
        )
        self.project = self.create(workspace, seed=0)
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
    def matches(self) -> np.ndarray:
        """Every true pair, in the pool or not."""
        truth = number_links(read_links(self.truth_file, {}, use=Use.TRUTH), self.register)
        return true_pairs(truth.clusters) if isinstance(truth, ClusterSet) else truth.codes

    @cached_property
    def _trigrams(self) -> object:
        values = self.project.records.table().to_pandas().fillna("").astype(str).agg(" ".join, axis=1)
        return TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(values)

    def alikeness(self, codes: np.ndarray) -> np.ndarray:
        """The cosine of two records' trigrams, which owes nothing to the product."""
        left, right = decode(codes)
        return np.asarray(self._trigrams[left].multiply(self._trigrams[right]).sum(axis=1)).ravel()

    @cached_property
    def _cuts(self) -> np.ndarray:
        return np.quantile(self.alikeness(self.matches), [0.01, 0.05, 0.5])

    def is_hard(self, codes: np.ndarray) -> np.ndarray:
        """A match less alike than the median match, or a non-match more alike than 5% of matches."""
        alike = self.alikeness(codes)
        return np.where(np.isin(codes, self.matches), alike < self._cuts[2], alike > self._cuts[1])

    def is_trivial(self, codes: np.ndarray) -> np.ndarray:
        """A non-match that is not predicted, and less alike than 99% of matches."""
        plain = ~np.isin(codes, self.matches) & ~np.isin(codes, self.predicted)
        return plain & (self.alikeness(codes) < self._cuts[0])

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


def outcome(figures: object, true: np.ndarray) -> list[float]:
    """For precision, recall and F1: the errors, whether each interval covers, and the half-widths."""
    value, low, high = np.array(
        [(each.value, each.low, each.high) for each in (figures.precision, figures.recall, figures.f1)],
        dtype=float,
    ).T
    return [*(value - true), *((low - 1e-9 <= true) & (true <= high + 1e-9)), *((high - low) / 2)]


def parser_of(about: str, pools: Collection[str], default: Collection[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about.splitlines()[0])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--pools", nargs="+", choices=pools, default=list(default))
    return parser


@contextmanager
def bench_of(case: Case, data: Path) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
        if case.folder in AWKWARD:
            write_awkward((data := Path(folder)) / case.folder, case.folder)
        yield Bench(case, data, workspace)
