"""Updates: whether the estimates stay right month after month, and how long a large one takes.

    python -m benchmarks.months [--data DIR] [--seeds 20] [--only NAME ...] [--mixed]
    python -m benchmarks.months --timing 1000000 [--widen]

Each month changes 3% of the records, removes 2% and adds 5%. All labels are simulated, and the true values
are counted within the pool. With --mixed the queue has record reviews, which cost four answers each, and
recall is over all matches.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.candidates import DATA_SETS, ONE_TABLE
from benchmarks.generated import write_inputs
from benchmarks.peers import measure
from benchmarks.reviewers import RECORD_EFFORT
from benchmarks.sampling import CASES, Bench, outcome, true_figures
from reviewapp import Workspace
from reviewapp.formats.links import read_links
from reviewapp.formats.records import read_records
from reviewapp.keys.numbering import number_links, number_rows
from reviewapp.keys.presence import both
from reviewapp.project import Project
from reviewapp.stats.pairs import decode, encode

MONTHS = 6


class Months:
    """A public data set, of which a random three quarters are there at first."""

    def __init__(self, name: str, data: Path, workspace: Workspace, mixed: bool) -> None:
        case, self.mixed = CASES[name], mixed
        self.bench, self.workspace = Bench(case, data, workspace), workspace
        files, id_column, _ = DATA_SETS.get(case.folder, ONE_TABLE)
        self.sources, _ = read_records(
            [data / case.folder / file for file in files], {"id_column": id_column}
        )
        self.numbers = {self.bench.register.key(n): n for n in range(len(self.bench.register))}
        self.output = number_links(read_links(data / case.folder / case.output, {}), self.bench.register)

    def files(self, present: np.ndarray, changes: np.ndarray) -> dict[str, object]:
        """A change adds a full stop to a record's fullest field. The matcher's scores stay as published."""
        records = {}
        for index, source in enumerate(self.sources):
            own = self.bench.register.source == index
            frame = source.fields.to_pandas().drop(columns="cluster", errors="ignore")
            fullest, marks = frame.count().idxmax(), pd.Series(["." * count for count in changes[own]])
            frame[fullest] = frame[fullest].fillna("") + marks
            records[source.name] = frame.assign(unique_id=source.ids.to_pylist())[present[own]]
        listed = both(present, self.output.codes)
        pairs = self.bench.frame(self.output.codes[listed]).assign(score=self.output.scores[listed])
        return {"records": records, "pairs": pairs, "id_column": {"records": "unique_id"}}

    def create(self, files: dict[str, object], present: np.ndarray, seed: int) -> Project:
        project = self.workspace.create_project(
            f"p{time.monotonic_ns()}", **files, threshold=self.bench.case.threshold, widen=False, seed=seed
        )
        self.answer(project, 500, present)
        return project

    def codes(self, frame: pd.DataFrame) -> np.ndarray:
        keys = frame[["source_l", "id_l", "source_r", "id_r"]]
        return encode(*number_rows(read_links(keys, {}), self.bench.register))

    def answer(self, project: Project, count: int, present: np.ndarray) -> np.ndarray:
        """Returns the pairs that were judged."""
        if self.mixed:
            return self.answer_mixed(project, count, present)
        served = project.answer_from(project.oracle(self.bench.truth_file, known_only=True), count)
        return self.codes(project.pool().iloc[served])

    def answer_mixed(self, project: Project, effort: int, present: np.ndarray) -> np.ndarray:
        register, judged = self.bench.register, []
        matches = self.bench.matches[both(present, self.bench.matches)]
        left, right = decode(matches)
        while effort > 0 and (task := project.next_task("simulated", records=True)):
            shown = [task.left, task.right] if task.kind == "pair" else [task.record, *task.candidates]
            own, *others = (self.numbers[each.source, each.id] for each in shown)
            partners = (left + right - own)[(left == own) | (right == own)]
            if task.kind == "pair":
                project.judge(task, "match" if others[0] in partners else "non-match")
            else:
                project.judge_record(task, map(register.key, partners))
                judged.append(encode(partners[:, None], np.append(partners, own)).ravel())
            judged.append(encode(own, np.array(others, dtype=np.int64)))
            effort -= 1 if task.kind == "pair" else RECORD_EFFORT
        return np.concatenate(judged)

    def run(self, seed: int) -> list[list[float]]:
        """For each month: the stale labels exported, whether each interval covers, and the two margins."""
        rng, size, rows = np.random.default_rng(seed), len(self.bench.register), []
        waiting = list(rng.permutation(size))
        present, changes = np.zeros(size, dtype=bool), np.zeros(size, dtype=int)
        present[[waiting.pop() for _ in range(size * 3 // 4)]] = True
        project = self.create(self.files(present, changes), present, seed)
        for month in range(1, MONTHS + 1):
            labelled, here = self.codes(project.truth()), rng.permutation(np.flatnonzero(present))
            changed, gone = np.split(here[: len(here) * 5 // 100], [len(here) * 3 // 100])
            changes[changed] += 1
            present[gone] = False
            valid = labelled[both(present & ~np.isin(np.arange(size), changed), labelled)]
            present[[waiting.pop() for _ in range(len(here) * 5 // 100)]] = True
            project.update(**(files := self.files(present, changes)))
            valid = np.append(valid, self.answer(project, 125, present))
            pool, score = self.codes(project.pool()), project.score()
            predicted = self.bench.predicted[both(present, self.bench.predicted)]
            covered = self.bench.matches[both(present, self.bench.matches)] if self.mixed else pool
            true = true_figures(self.bench.oracle, covered, predicted)
            fresh = self.create(files, present, seed).score().margin if month in (1, MONTHS) else np.nan
            stale = np.isin(self.codes(project.truth()), valid, invert=True).sum()
            rows.append([stale, *outcome(score, true)[3:6], score.margin, fresh])
        return rows


def estimates(names: list[str], data: Path, seeds: int, mixed: bool) -> None:
    print("| Pool | Month | Runs | Stale | Coverage of P / R / F1 | Margin | New project's | Ratio |")
    print("|---" * 8 + "|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
            runs = np.array(list(map(Months(name, data, workspace, mixed).run, range(seeds))))
        for month, rows in (("1", runs[:, 0]), (str(MONTHS), runs[:, -1]), ("all", runs.reshape(-1, 6))):
            *covered, margin, fresh = rows.mean(axis=0)[1:]
            coverage = " / ".join(f"{share:.0%}" for share in covered)
            margins = f"{margin:.4f} | " + (
                " |" if np.isnan(fresh) else f"{fresh:.4f} | {margin / fresh:.2f}"
            )
            print(
                f"| {name} | {month} | {len(rows)} | {rows[:, 0].sum():.0f} | {coverage} | {margins} |",
                flush=True,
            )


def write_next_month(folder: Path) -> None:
    """Takes 2% of the records out of this month's files and 1% out of next month's, and changes 2%."""
    people, pairs = (pd.read_csv(folder / f"{name}.csv", dtype=str) for name in ("people", "scored"))
    lot = np.random.default_rng(0).random(len(people))
    for month, kept in (("1", lot > 0.02), ("2", lot < 0.99)):
        people[kept].to_csv(folder / f"people{month}.csv", index=False)
        ids = pd.Index(people["id"][kept])
        listed = (ids.get_indexer(pairs["id_l"]) >= 0) & (ids.get_indexer(pairs["id_r"]) >= 0)
        pairs[listed].to_csv(folder / f"scored{month}.csv", index=False)
        people.loc[(lot > 0.5) & (lot < 0.52), "address"] = "1 New Street " + people["id"]


def timing(size: int, widen: bool) -> None:
    """Whole commands. One reviewer answers every 0.2 s during the update."""
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name), size, size)
        write_next_month(folder)

        def command(line: str) -> None:
            run = measure([sys.executable, "-m", "reviewapp", *line.split()], cwd=folder)
            print(f"{line}: {run.seconds:.1f} s, {run.megabytes:,.0f} MB", flush=True)

        command(
            f"create p --records people1.csv --pairs scored1.csv --seed 1 --{'' if widen else 'no-'}widen"
        )
        with Workspace(folder / "instance", plan_ahead=True) as workspace, ThreadPoolExecutor(1) as thread:
            project = workspace.project("p")
            project.answer_from(project.oracle(folder / "answers.csv", known_only=True), 500)
            command("export p --format entities -o entities.csv")
            task, waits = project.next_task("kim"), []
            update = thread.submit(command, "update p --records people2.csv --pairs scored2.csv")
            while not update.done():
                time.sleep(0.2)
                start = time.perf_counter()
                task = project.queue.judge_and_next("kim", task.id, "non-match")
                waits.append(time.perf_counter() - start)
            update.result()
        print(f"{len(waits)} answers meanwhile: median {np.median(waits):.3f} s, longest {max(waits):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=["abt-buy", "chicago", "fake-1000"])
    parser.add_argument("--mixed", action="store_true")
    parser.add_argument("--timing", type=int, metavar="RECORDS")
    parser.add_argument("--widen", action="store_true")
    options = parser.parse_args()
    if options.timing:
        timing(options.timing, options.widen)
    else:
        estimates(options.only, options.data, options.seeds, options.mixed)


if __name__ == "__main__":
    main()
