"""Writes this folder's files for a release: `python write.py REVISION`, with that release installed.

Everything in them is invented. Given REVIEWAPP_DATABASE_URL, it writes the workspace there instead.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

from reviewapp import Workspace
from reviewapp.demo.matchers import MATCHERS
from reviewapp.demo.people import invent_people

PASSWORD = "correct horse battery"


def invented():
    """Two sources, a matcher that scores and one that clusters, and each id's entity."""
    people = invent_people(240, seed=5, flat=True)
    clusters = pd.DataFrame(
        {"id": people["id"], "cluster_id": people["entity"].where(people.index % 9 > 0, people["id"])}
    )
    sources = {"north": people[:150], "south": people[150:]}
    return (
        sources,
        MATCHERS["fuzzy-text"](people),
        clusters,
        dict(zip(people["id"], people["entity"], strict=True)),
    )


def answer(project, reviewer, count, entity):
    for _ in range(count):
        task = project.next_task(reviewer)
        project.judge(task, "match" if entity[task.left.id] == entity[task.right.id] else "non-match")


def fill(workspace):
    sources, scored, clusters, entity = invented()
    project = workspace.create_project(
        "people", records=sources, pairs=scored, matcher="fuzzy", hide=["entity"], seed=1
    )
    for name, role in (("ann", "coordinator"), ("kim", "reviewer"), ("lee", "reviewer")):
        workspace.accounts.accept(project.team.invite(name, role), PASSWORD)
    answer(project, "kim", 60, entity)
    project.add_matcher(clusters, name="clusters")  # It cuts a round short.
    project.configure(overlap=0.2, guidelines="Twins are two people.")
    answer(project, "lee", 60, entity)
    unsure = project.next_task("kim")
    project.judge(unsure, "unsure", "Zoë's twin?")
    same = entity[unsure.left.id] == entity[unsure.right.id]
    project.adjudication.rule(
        "ann", unsure.left.number, unsure.right.number, "match" if same else "non-match", "Asked"
    )
    for matcher in (None, None, None, "clusters"):
        task = project.record_reviews.next_task("lee", matcher=matcher)
        picked = [each.number for each in task.candidates if entity[each.id] == entity[task.record.id]]
        project.record_reviews.judge("lee", task.id, picked)
    labels = project.pool()[["id_l", "id_r"]][::300].head(10)
    labels["label"] = (labels["id_l"].map(entity) == labels["id_r"].map(entity)).astype(int)
    project.import_labels(labels.head(3).assign(label=1 - labels["label"]))
    project.import_labels(labels)
    project.erase_record("south", sources["south"]["id"].iloc[7])
    project.next_task("kim")
    return project


def contents(project, folder):
    """What a later release must still find."""
    project.export(Path(folder, "history.csv"), format="history")
    return {
        "records": project.records.table().to_pylist(),
        "matchers": {each.name: project.score(each.name).counts for each in project.matchers},
        "truth": project.truth().iloc[:, :5].to_numpy().tolist(),
        "history": pd.read_csv(Path(folder, "history.csv"), dtype=str).fillna("").to_dict("list"),
        "record_reviews": [[task.record.id, task.picked] for task in project.record_reviews.own("lee").items],
        "guidelines": project.settings.guidelines,
    }


if __name__ == "__main__":
    stem = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder, Workspace(folder) as workspace:
        project = fill(workspace)
        project.export(stem.with_suffix(".truth"))
        stem.with_suffix(".json.gz").write_bytes(
            gzip.compress(json.dumps(contents(project, folder)).encode())
        )
        _, scored, _, entity = invented()
        scored.to_csv(stem.with_suffix(".scored.csv"), index=False)
        stem.with_suffix(".entities.json").write_text(json.dumps(entity))
        workspace.backup(copy := Path(folder, "copy.sqlite"))
        stem.with_suffix(".sqlite.gz").write_bytes(gzip.compress(copy.read_bytes()))
