"""The main job through an installed reviewapp, run from an empty folder outside the checkout."""

import json
import subprocess
import sys
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, build_opener

import reviewapp
from reviewapp.demo.matchers import MATCHERS
from reviewapp.demo.people import invent_people

COMMAND = Path(sys.executable).with_name("reviewapp")


def run(line):
    return subprocess.check_output([COMMAND, *line.split()], text=True)


assert "site-packages" in reviewapp.__file__
people = invent_people(400, seed=2, flat=True)
people.to_csv("people.csv", index=False)
people[["id", "entity"]].rename(columns={"entity": "cluster_id"}).to_csv("answers.csv", index=False)
MATCHERS["fuzzy-text"](people).to_csv("scored.csv", index=False)
run("create people --records people.csv --pairs scored.csv --hide entity --seed 1")

project = reviewapp.Workspace("instance").project("people")
entity = dict(zip(people["id"], people["entity"], strict=True))
asked = set()  # Some pairs come again, as rechecks.
for _ in range(300):
    task = project.next_task("kim")
    asked.add(frozenset([task.left.id, task.right.id]))
    project.judge(task, "match" if entity[task.left.id] == entity[task.right.id] else "non-match")

run("export people -o truth.csv")
assert len(Path("truth.csv").read_text().splitlines()) == 1 + len(asked)
estimated = json.loads(run("score scored.csv --project people --json --report report.html"))
exact = json.loads(run("score scored.csv --truth answers.csv --json"))
assert (estimated["basis"], exact["basis"]) == ("estimated", "exact")
assert abs(estimated["f1"]["value"] - exact["f1"]["value"]) < 0.1

with subprocess.Popen([COMMAND, "demo", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
    try:
        browser = build_opener(HTTPCookieProcessor(CookieJar()))
        home = browser.open(server.stdout.readline().strip()).url
        assert b"data-task=" in browser.open(f"{home}projects/demo/review").read()
        assert browser.open(f"{home}static/app.css").read()
    finally:
        server.kill()
print("The main job works from the installed package.")
