"""The server's memory over many reports, and answers during a large import of labels. For Linux."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.cookiejar import CookieJar
from pathlib import Path
from re import search
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import numpy as np
import pandas as pd

from benchmarks.generated import write_inputs
from benchmarks.reviewing import Step, meanwhile, reviewer, timed
from reviewapp import Workspace
from tests.serving import ApiClient, environment, running_server

PASSWORD = "correct horse battery"


@contextmanager
def served(
    folder: Path, records: int, pairs: int, matchers: int
) -> Iterator[tuple[int, Step, Callable[[str], bytes]]]:
    """The server's process id, a reviewer, and a way to load a coordinator's pages."""
    folder.mkdir()
    write_inputs(folder, records, pairs)
    entity = dict(pd.read_csv(folder / "answers.csv", dtype=str).to_numpy().tolist())
    scored, rng = pd.read_csv(folder / "scored.csv"), np.random.default_rng(0)
    with Workspace(folder) as workspace:
        project = workspace.create_project(
            "p", records=folder / "people.csv", pairs=scored, widen=False, seed=1
        )
        for number in range(1, matchers):
            scores = (scored["score"] + rng.normal(0, 0.1, pairs)).clip(0, 1)
            project.add_matcher(scored.assign(score=scores), name=f"matcher {number}")
        project.answer_from(project.oracle(folder / "answers.csv"), 500)
        workspace.accounts.accept(project.team.invite("ann", "coordinator"), PASSWORD)
        token = workspace.accounts.new_api_token("ann")
    with running_server(folder) as (server, link):
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        form = browser.open(sign_in := urljoin(link, "/sign-in")).read().decode()
        csrf = search(r'name="csrf_token"[^>]*value="([^"]+)"', form)[1]
        browser.open(sign_in, urlencode({"name": "ann", "password": PASSWORD, "csrf_token": csrf}).encode())
        answer = reviewer(ApiClient(link, "p", token), entity)
        yield server.pid, answer, lambda page: browser.open(urljoin(link, f"/projects/p/{page}")).read()


def reports(folder: Path, records: int, pairs: int, matchers: int) -> None:
    with served(folder, records, pairs, matchers) as (server, answer, load):
        resident, seconds = [], []
        for _ in range(50):
            answer()
            load("report")
            answer()
            seconds.append(timed(lambda: load("report/compare")))
            resident.append(
                int(search(r"VmRSS:\s*(\d+)", Path(f"/proc/{server}/status").read_text())[1]) >> 10
            )
    print(
        f"{matchers} matchers, {pairs:,} pairs: {resident[4]} MB after 5 loads, {resident[-1]} MB "
        f"after 50, {max(resident)} MB at most. "
        f"Compare: median {np.median(seconds):.2f} s, slowest {max(seconds):.2f} s."
    )


def importing(folder: Path) -> None:
    with served(folder, 200_000, 200_000, 1) as (_, answer, _):
        labels = pd.read_csv(folder / "scored.csv").head(100_000)
        labels.assign(label=(labels.pop("score") > 0.5).astype(int)).to_csv(
            folder / "labels.csv", index=False
        )
        for command in (
            ["import-labels", "p", folder / "labels.csv"],
            ["withdraw-import", "p", "1", "--yes"],
        ):
            waits: list[float] = []
            with meanwhile(lambda waits=waits: (waits.append(timed(answer)), time.sleep(0.02))):
                start = time.perf_counter()
                subprocess.run(
                    [sys.executable, "-m", "reviewapp", *command],
                    env=environment(folder),
                    check=True,
                    capture_output=True,
                )
                took = time.perf_counter() - start
            print(f"{command[0]}: {took:.1f} s. Longest of {len(waits)} answers: {max(waits):.2f} s.")


PARTS: dict[str, Callable[[Path], None]] = {
    "matchers": lambda folder: reports(folder, 40_000, 200_000, 30),
    "pairs": lambda folder: reports(folder, 200_000, 1_000_000, 2),
    "import": importing,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    for part in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as name:
            PARTS[part](Path(name, part))
