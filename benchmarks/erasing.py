"""How long erasing takes in a large project, and whether estimates still cover the truth afterwards.

The answers are simulated, from the invented people's known entities.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.keypress import build
from reviewapp import Workspace, score
from reviewapp.demo.matchers import MATCHERS
from reviewapp.demo.people import invent_people

MEASURES = ("precision", "recall", "f1")


def speed(pairs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ids = list(build(folder, pairs))
        with Workspace(folder) as workspace:
            for some in (ids[:1], ids[1:1001]):
                began = time.perf_counter()
                workspace.project("people").erase(some)
                size = Path(workspace.location).stat().st_size >> 20
                print(f"erasing {len(some):,}: {time.perf_counter() - began:.1f} s, in {size} MiB")


def errors(seed: int, answers: int) -> list[tuple[float, bool]]:
    """For each measure: the estimate less the truth, and whether the interval covers it."""
    people = invent_people(1500, seed=seed)
    pairs, entity = MATCHERS["fuzzy-text"](people), dict(zip(people["id"], people["entity"], strict=True))
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
        project = workspace.create_project("p", records=people, pairs=pairs, hide=["entity"], seed=seed)
        for _ in range(answers):
            task = project.next_task("kim", records=True)
            if task.kind == "pair":
                project.judge(task, "match" if entity[task.left.id] == entity[task.right.id] else "non-match")
            else:
                same = (each for each in task.candidates if entity[each.id] == entity[task.record.id])
                project.judge_record(task, [(each.source, each.id) for each in same])
        gone = people["id"].sample(frac=0.2, random_state=seed)
        project.erase(gone)
        estimated = project.score()
    rest = people[~people["id"].isin(gone)][["id", "entity"]]
    true = score(
        pairs[~pairs["id_l"].isin(gone) & ~pairs["id_r"].isin(gone)], truth=rest, cluster_column="entity"
    )
    figures = ((estimated.measure(key), true.measure(key).value) for key in MEASURES)
    return [(figure.value - value, figure.low <= value <= figure.high) for figure, value in figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=200_000)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--answers", type=int, default=150)
    options = parser.parse_args()
    speed(options.pairs)
    runs = np.array([errors(seed, options.answers) for seed in range(options.runs)])
    for key, (error, covered) in zip(MEASURES, runs.transpose(1, 2, 0), strict=True):
        bias = f"{error.mean():+.4f} ± {error.std() / len(error) ** 0.5:.4f}"
        print(
            f"{key}, with a fifth erased: mean error {bias}, covered in {covered.sum():.0f} of {len(covered)}"
        )


if __name__ == "__main__":
    main()
