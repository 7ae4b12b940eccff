"""Time and memory of `reviewapp score`, whole process, beside DuckDB, recordlinkage and er-evaluation.

    python -m benchmarks.scoring [duckdb] [pairs] [clusters] [stream] [agreement]
        [--data DIR] [--runs 3] [--no-peer]

`agreement` checks our figures against recordlinkage's on the public data. The other jobs use generated
files with text ids, and check that both sides get the same answer.
"""

import argparse
import json
import os
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from benchmarks.peers import Run, measure, peer_python

RECORDS = 1_000_000
STREAM_ROWS, STREAM_PARTS = 50_000_000, 50

RECORDLINKAGE = """
import json, sys
import pandas as pd
import recordlinkage as rl

output, truth = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
predicted = pd.MultiIndex.from_frame(output[output.score >= 0.5].iloc[:, :2])
true = pd.MultiIndex.from_frame(truth)
figures = {"precision": rl.precision(true, predicted), "recall": rl.recall(true, predicted)}
figures["f1"] = rl.fscore(true, predicted)
if len(sys.argv) > 3:
    sources = [pd.read_csv(path, encoding="latin-1") for path in sys.argv[3:]]
    total, listed = rl.full_index_size(*sources), pd.MultiIndex.from_frame(output.iloc[:, :2])
    figures["accuracy"] = rl.accuracy(true, predicted, total)
    figures["specificity"] = rl.specificity(true, predicted, total)
    figures["reduction_ratio"] = rl.reduction_ratio(listed, *sources)
print(json.dumps(figures))
"""

DUCKDB = """
import json, sys
import duckdb

duckdb.execute("set enable_progress_bar = false")
tp, predicted, true, listed = duckdb.execute(f'''
    with output as (
        select least(id_l, id_r) a, greatest(id_l, id_r) b, max(score) score
        from read_csv({sys.argv[1]!r}) where id_l <> id_r and {sys.argv[3]} group by all
    ), truth as (select distinct least(id_l, id_r) a, greatest(id_l, id_r) b from read_csv({sys.argv[2]!r}))
    select count(truth.a) filter (score >= 0.5), count() filter (score >= 0.5), count(truth.a),
        count(truth.a) filter (score is not null)
    from output full join truth using (a, b)''').fetchone()
figures = {"precision": tp / predicted, "recall": tp / true}
print(json.dumps(figures | ({"pairs_completeness": listed / true} if sys.argv[3] == "true" else {})))
"""
# The first sees every listed pair, as `score` does. The second gives precision and recall at one threshold.
JOINS = {"all pairs": "true", "only the predicted pairs": "score >= 0.5"}

ER_EVALUATION = """
import json, sys
import pandas as pd
import er_evaluation as ee

output, truth = (pd.read_csv(path, index_col="id").cluster_id for path in sys.argv[1:])
names = {"precision": "pairwise_precision", "recall": "pairwise_recall"}
names |= {f"{kind}_{name}": f"{kind}_{name}" for kind in ("b_cubed", "cluster") for name in names}
figures = {ours: getattr(ee, theirs)(output, truth) for ours, theirs in names.items()}
# Its B-cubed is a mean over entities and ours over records, so those two are timed but not compared.
print(json.dumps({name: value for name, value in figures.items() if "cubed" not in name}))
"""

PUBLIC = {
    "abt-buy": ("abt_buy_perfectMapping.csv", "Abt.csv", "Buy.csv"),
    "amazon-google": ("Amzon_GoogleProducts_perfectMapping.csv", "Amazon.csv", "GoogleProducts.csv"),
    "dblp-acm": ("DBLP-ACM_perfectMapping.csv", "DBLP2.csv", "ACM.csv"),
}


def fastest(command: list, runs: int) -> Run:
    return min((measure(command) for _ in range(runs)), key=lambda run: run.seconds)


def describe(run: Run) -> str:
    return f"{run.seconds:.2f} s, {run.megabytes:,.0f} MB"


def ours(output: Path, truth: Path, *options: object) -> list:
    return [sys.executable, "-m", "reviewapp", "score", output, "--truth", truth, "--json", *options]


def largest_gap(own: Run, peer: Run) -> float:
    figures = json.loads(own.output)
    gap = max(abs(figures[name]["value"] - value) for name, value in json.loads(peer.output).items())
    if gap > 1e-9:
        raise SystemExit(f"The figures differ by {gap}: the peer has {peer.output}")
    return gap


def race(job: str, own: list, peer: list | None, runs: int) -> None:
    result = fastest(own, runs)
    line = f"{job}: {describe(result)}"
    if peer:
        other = fastest(peer, runs)
        largest_gap(result, other)
        line += f"; peer {describe(other)}; {other.seconds / result.seconds:.2f} times as fast"
    print(line, flush=True)


def text(prefix: str, numbers: np.ndarray) -> pa.Array:
    """Distinct numbers give distinct ids, in no order."""
    digits = pc.utf8_lpad(pa.array(numbers * 7_654_321 % 1_000_000_007).cast(pa.string()), 10, "0")
    return pc.binary_join_element_wise(prefix, digits, "-")


def scored_pairs(rng: np.random.Generator, rows: int, first: int, records: int) -> pa.Table:
    """Distinct pairs of near numbers. Records 3n to 3n + 2 are one entity."""
    left, step = np.divmod(rng.choice(records * 10, rows, replace=False), 10)
    left += first
    right = left + step + 1
    scores = np.where(left // 3 == right // 3, rng.beta(5, 2, rows), rng.beta(2, 5, rows)).round(6)
    return pa.table({"id_l": text("rec", left), "id_r": text("rec", right), "score": scores})


def true_pairs(records: int) -> pa.Table:
    first = np.arange(0, records - 2, 3)
    left, right = np.r_[first, first, first + 1], np.r_[first + 1, first + 2, first + 2]
    return pa.table({"id_l": text("rec", left), "id_r": text("rec", right)})


def clusters(rng: np.random.Generator | None, first: int, records: int) -> pa.Table:
    """The true ones or, given `rng`, those with one record in ten put in the next cluster."""
    numbers = np.arange(first, first + records)
    moved = rng.random(records) < 0.1 if rng else 0
    return pa.table({"cluster_id": text("ent", numbers // 3 + moved), "id": text("rec", numbers)})


def write_files(folder: Path, jobs: list[str]) -> None:
    rng = np.random.default_rng(0)

    def write(name: str, table: pa.Table) -> None:
        options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
        pyarrow.csv.write_csv(table, folder / name, options)

    write("matches.csv", true_pairs(RECORDS))
    write("entities.csv", clusters(None, 0, RECORDS))
    write("clusters.csv", clusters(rng, 0, RECORDS))
    for millions in (1, 5):
        write(f"{millions}M.csv", scored_pairs(rng, millions * 1_000_000, 0, RECORDS))
    rows = STREAM_ROWS // STREAM_PARTS
    for part in range(STREAM_PARTS if "stream" in jobs else 0):
        parts = {"pairs": scored_pairs(rng, rows, part * rows // 5, rows // 5)}
        parts["clusters"] = clusters(rng, part * rows, rows)
        for kind, table in parts.items():
            (folder / kind).mkdir(exist_ok=True)
            pyarrow.parquet.write_table(table, folder / kind / f"part-{part:05}.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=["duckdb", "pairs", "clusters", "stream", "agreement"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()

    def peer(name: str, requirements: list[str], script: str, *files: Path | str) -> list | None:
        return None if given.no_peer else [peer_python(name, *requirements), "-c", script, *files]

    def recordlinkage(*files: Path) -> list | None:
        return peer("recordlinkage", ["recordlinkage==0.16", "pyarrow"], RECORDLINKAGE, *files)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Both sides then run from compiled modules after their first run, as installed programs do.
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=str(folder / "compiled"))
        write_files(folder, given.jobs)
        for size, kept in product(("1M", "5M"), JOINS) if "duckdb" in given.jobs else ():
            files = folder / f"{size}.csv", folder / "matches.csv"
            join = peer("duckdb", ["duckdb==2.0.1"], DUCKDB, *files, JOINS[kept])
            race(f"{size} pairs, beside a join of {kept}", ours(*files), join, given.runs)
        for size in ("1M", "5M") if "pairs" in given.jobs else ():
            files = folder / f"{size}.csv", folder / "matches.csv"
            race(f"{size} pairs", ours(*files), recordlinkage(*files), given.runs)
        if "clusters" in given.jobs:
            files = folder / "clusters.csv", folder / "entities.csv"
            other = peer("er-evaluation", ["er-evaluation==2.3.0"], ER_EVALUATION, *files)
            race("Clusters of 1M records", ours(*files), other, given.runs)
        for kind in ("pairs", "clusters") if "stream" in given.jobs else ():
            race(f"50M rows of {kind} in Parquet parts", ours(folder / kind, folder / "matches.csv"), None, 1)
    del os.environ["PYTHONPYCACHEPREFIX"]
    for name, tables in PUBLIC.items() if "agreement" in given.jobs and not given.no_peer else ():
        output, truth, one, other = (given.data / name / file for file in ("tfidf_pairs.csv", *tables))
        own = measure(ours(output, truth, "--records", one, "--records", other))
        gap = largest_gap(own, measure(recordlinkage(output, truth, one, other)))
        print(f"{name}: six measures differ from recordlinkage's by at most {gap:.1e}")


if __name__ == "__main__":
    main()
