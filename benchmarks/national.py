"""A national linkage, sampled: `python -m benchmarks.national FOLDER`. Ten scored pairs a record, in Parquet.

The input is written to FOLDER once, and used again by later runs. Commands are timed as whole processes,
in turn with one DuckDB scan of the same pairs that filters on both ids.
"""

import argparse
import os
import resource
import shutil
import sys
from pathlib import Path
from statistics import median

import duckdb

from benchmarks.peers import Run, measure
from reviewapp.demo import words

SCRAMBLE = 7_368_787  # A prime, so that neighbours in the making lie far apart in the files.
SCAN = """
import duckdb, sys, time
duckdb.sql("SET enable_progress_bar = false")
start = time.perf_counter()
duckdb.sql("FROM 'scored/*.parquet' WHERE hash(id_l) % 2000 = 0 OR hash(id_r) % 2000 = 0").to_arrow_table()
print(time.perf_counter() - start)
"""


def write_linkage(folder: Path, size: int, ids: str) -> None:
    """Two records in five have one copy, with an error. Blocking loses a fifth of those pairs."""
    sql = duckdb.connect(config={"preserve_insertion_order": False, "memory_limit": "2GB"})
    lists = {
        "starts": words.FIRST_NAME_STARTS,
        "first_ends": words.FIRST_NAME_ENDS,
        "stems": words.STEMS,
        "links": words.LINKS,
        "ends": words.ENDS,
    }
    for name, items in lists.items():
        sql.execute(f"CREATE MACRO {name}(x) AS {list(items)}[1 + (hash(x, '{name}') % {len(items)})::INT]")
    number = f"(n * {pow(SCRAMBLE, -1, size)}) % {size}"
    key = number if ids == "numbers" else f"'R' || lpad(({number})::TEXT, 9, '0')"
    sql.execute(f"""
        CREATE MACRO key(n) AS {key};
        CREATE MACRO person(n) AS CASE WHEN n % 10 < 4 THEN n - n % 2 ELSE n END;
        CREATE MACRO mix(n, salt) AS hash(hash(n) // 7 + salt);
        CREATE MACRO typed(text, n, field) AS
            CASE WHEN n != person(n) AND mix(n, 0) % 4 = field THEN text[:2] || text[4:] ELSE text END""")
    people = f"""
        SELECT key(n) AS id,
            typed(starts(mix(p, 1)) || first_ends(mix(p, 2)), n, 0) AS first_name,
            typed(stems(mix(p, 3)) || links(mix(p, 4)) || ends(mix(p, 5)), n, 1) AS surname,
            (DATE '1930-01-01' + (mix(p, 6) % 30000)::INT)::TEXT AS born,
            typed(1 + mix(p, 7) % 200 || ' ' || stems(mix(p, 8)) || ends(mix(p, 9)) || ' Road', n, 2)
                AS street,
            typed(10000 + mix(p, 10) % 80000 || '', n, 3) AS postcode
        FROM (SELECT range * {SCRAMBLE} % {size} AS n, person(n) AS p FROM range({size}))"""
    tables = {"people": people}
    for name, shift in (("scored", 0), ("rescored", 2)):  # The second has some partners of its own.
        tables[name] = f"""
            SELECT key(n) AS id_l, key(m) AS id_r, round(1 / (1 + exp(
                CASE WHEN person(n) = person(m) THEN -3 ELSE 6 END + (mix(row, {shift}) % 1400) / 100 - 7
            )), 6) AS score
            FROM (
                SELECT range AS row, row % {size} AS n, row // {size} AS turn, (n + CASE
                    WHEN turn > 0 THEN 1 + turn + {shift} WHEN mix(n, 11) % 5 = 0 THEN 20 ELSE 1
                END) % {size} AS m
                FROM range({10 * size}))"""
    folder.mkdir(parents=True, exist_ok=True)
    for name, query in tables.items():
        if not (folder / name).exists():
            how = "FORMAT parquet, FILE_SIZE_BYTES '256MB', OVERWRITE"
            sql.execute(f"COPY ({query}) TO '{folder / 'writing'}' ({how})")
            (folder / "writing").rename(folder / name)


def timed(folder: Path, *arguments: str) -> tuple[Run, float]:
    """Also gives the processor's seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = measure([sys.executable, *arguments], folder)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return run, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=20_000_000)
    parser.add_argument("--ids", choices=("text", "numbers"), default="text")
    parser.add_argument("--sample-records", help="Default: the fraction that create chooses.")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--widen", action="store_true", help="Time create with widening too, once.")
    given = parser.parse_args()
    folder = given.folder / f"{given.records}-{given.ids}"
    write_linkage(folder, given.records, given.ids)
    app = ("-m", "reviewapp", "--instance", "instance")
    inputs = ["--records", "people", "--pairs", "scored", "--seed", "1"]
    inputs += ["--sample-records", given.sample_records] if given.sample_records else []
    jobs = {
        "One DuckDB scan": ("-c", SCAN),
        "`create --no-widen`": (*app, "create", "narrow", *inputs, "--no-widen"),
        "`score` of a second output": (*app, "score", "rescored", "--project", "narrow"),
    }
    runs: dict[str, list[tuple[Run, float]]] = {name: [] for name in jobs}
    for _ in range(given.runs):
        shutil.rmtree(folder / "instance", ignore_errors=True)
        for name, arguments in jobs.items():
            runs[name].append(timed(folder, *arguments))
    if given.widen:
        runs["`create`, with widening"] = [timed(folder, *app, "create", "wide", *inputs)]
    if given.runs:
        report(runs)


def report(runs: dict[str, list[tuple[Run, float]]]) -> None:
    # The scan's own clock, without the start of its process.
    scan = median(float(run.output) for run, _ in runs["One DuckDB scan"])
    print(runs["`create --no-widen`"][0][0].output)
    print(
        f"\nThe scan's query takes {scan:.1f} s. Load: {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores.\n"
    )
    print("| Process | Seconds | Scans | Processor seconds | Peak MB |\n|---|---|---|---|---|")
    for name, own in runs.items():
        seconds, working = median(run.seconds for run, _ in own), median(cpu for _, cpu in own)
        peak = max(run.megabytes for run, _ in own)
        print(f"| {name} | {seconds:.1f} | {seconds / scan:.1f} | {working:.1f} | {peak:,.0f} |")


if __name__ == "__main__":
    main()
