"""Key press to next task on screen, in headless Chromium against `reviewapp serve`.

Timed in the page: from the key event's own time stamp until the browser has laid out and painted the next
task, whether a pair or a record review. Every answer is on disk by then.
The answers are simulated, from the invented people's known entities.
"""

import argparse
import shutil
import tempfile
import time
from collections import defaultdict
from urllib.parse import urljoin

import numpy as np
from playwright.sync_api import sync_playwright

from reviewapp import Workspace
from reviewapp.demo.matchers import MATCHERS
from reviewapp.demo.people import invent_people
from tests.serving import running_server

PASSWORD = "only for this benchmark"

# A task queued from an animation frame runs once that frame has been painted.
STOPWATCH = """() => {
  window.timed = new Promise((resolve) => addEventListener("keydown", (key) => {
    document.getElementById("screen").addEventListener("shown", () => requestAnimationFrame(() => {
      setTimeout(() => resolve(performance.now() - key.timeStamp));
    }), { once: true });
  }, { once: true, capture: true }));
}"""
ON_SCREEN = """() => [
  document.querySelector("[data-task]").dataset.kind,
  [...document.querySelectorAll("[data-task] .id")].map((id) => id.textContent),
]"""
TICK = "(ticks) => document.getElementsByName('picked').forEach((box, at) => (box.checked = ticks[at]))"


def build(folder: str, pairs: int) -> dict[str, str]:
    """Makes the project and its reviewer, and returns each record's entity."""
    people = invent_people(pairs // 6, seed=1)
    scored = MATCHERS["exact-rules"](people).nlargest(pairs, "score")
    with Workspace(folder) as workspace:
        project = workspace.create_project(
            "people", records=people, pairs=scored, hide=["entity"], widen=False, seed=1
        )
        workspace.accounts.accept(project.team.invite("kim"), PASSWORD)
    print(f"{len(people):,} records, {len(scored):,} pairs", flush=True)
    return dict(zip(people["id"], people["entity"], strict=True))


def review(url: str, entity: dict[str, str], presses: int, pause: float) -> dict[str, list[float]]:
    """The times, by the kinds of screen that a key press leaves and reaches."""
    times = defaultdict(list)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1366, "height": 768}
        )
        page.goto(urljoin(url, "/projects/people/review"))
        page.get_by_label("Name").fill("kim")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click(timeout=120_000)
        page.wait_for_selector(".scripted [data-task]", timeout=120_000)
        kind, (first, *others) = page.evaluate(ON_SCREEN)
        for _ in range(presses):
            matches = [entity[other] == entity[first] for other in others]
            page.evaluate(TICK, matches)
            page.evaluate(STOPWATCH)
            time.sleep(pause)
            page.keyboard.press("Enter" if kind == "record" else "m" if matches[0] else "n")
            taken, before = page.evaluate("() => window.timed"), kind
            kind, (first, *others) = page.evaluate(ON_SCREEN)
            times[f"{before} to {kind}"].append(taken)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--presses", type=int, default=300)
    parser.add_argument("--pause", type=float, default=0.3, help="seconds spent looking at each task")
    parser.add_argument("--mask", action="append", default=[], metavar="FIELD")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        entity = build(folder, options.pairs)
        with Workspace(folder) as workspace:
            workspace.project("people").configure(mask=options.mask)
        with running_server(folder) as (_, url):
            times = review(url, entity, options.presses, options.pause)
    for step, each in {"all": np.concatenate(list(times.values())), **times}.items():
        median, p95, worst = np.percentile(each, [50, 95, 100])
        print(f"{step}, {len(each)} presses: median {median:.0f} ms, p95 {p95:.0f} ms, worst {worst:.0f} ms")


if __name__ == "__main__":
    main()
