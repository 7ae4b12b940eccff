import csv
import gzip
import io
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from click.testing import CliRunner

from reviewapp import InputError, Workspace
from reviewapp.cli import main
from tests.conftest import PASSWORD
from tests.storage.test_stored_versions import STORED, copy_unmigrated

pytestmark = pytest.mark.storage

LOG = "/projects/tiny/team/log"


def lines(log):
    return [(each.actor, each.action, each.detail) for each in reversed(log.page(limit=None)[0])]


def downloaded(client, url):
    return list(csv.DictReader(io.StringIO(client.submit(url).data.decode("utf-8-sig"))))


def test_a_project_keeps_its_members_lines_from_while_they_were_members(workspace, tiny, sign_in):
    sign_in(tiny("ab", name="earlier"), "kim", "reviewer")
    project = tiny("ab")
    sign_in(project, "ann")
    before, team = len(lines(project.team.log())), workspace.project("tiny", actor="ann").team
    workspace.accounts.sign_in("kim", PASSWORD, "before")
    team.invite("kim")
    workspace.accounts.sign_in("kim", PASSWORD, "during")
    with pytest.raises(InputError):
        workspace.accounts.sign_in("kim", "a guess", "during")
    team.invite("kim", "coordinator")
    team.remove("kim")
    workspace.accounts.sign_in("kim", PASSWORD, "after")
    assert lines(project.team.log())[before:] == [
        ("ann", "member added", "kim as reviewer"),
        ("kim", "signed in", "from during"),
        ("kim", "sign-in refused", "from during"),
        ("ann", "role changed", "kim from reviewer to coordinator"),
        ("ann", "member removed", "kim"),
    ]
    assert "from before" not in str(lines(project.team.log()))


def test_a_password_typed_as_a_name_stays_out_of_the_log(workspace):
    with pytest.raises(InputError):
        workspace.accounts.sign_in(PASSWORD, "ann", "here")
    assert lines(workspace.accounts.log()) == [("(unknown)", "sign-in refused", "from here")]


def test_a_deleted_projects_lines_stay_and_hold_no_id_or_value(workspace, tiny, sign_in, tmp_path):
    records = pd.DataFrame({"id": ["zeb-1", "zeb-2", "zeb-3"], "name": ["Zeb Voss", "Zeb Vos", "Zeb Orr"]})
    pairs = pd.DataFrame({"id_l": ["zeb-1"], "id_r": ["zeb-2"]})
    workspace.create_project("tiny", records=records, pairs=pairs, widen=False)
    workspace.accounts.accept(workspace.accounts.first_link(), PASSWORD, name="ann")
    project = workspace.project("tiny", actor="ann")
    project.configure(mask=["name"], definition="Zeb is one person")
    project.reveal(project.next_task("kim"))
    project.adjudication.rule("ann", 0, 1, "match", "Zeb, surely")
    project.adjudication.rule("ann", 0, 1, "non-match", seen=True)
    project.adjudication.undo_correction("ann", 0, 1)
    project.export(tmp_path / "truth.csv", values=True)
    project.erase_record("records", "zeb-3")
    project.delete()
    ann = sign_in(tiny("ab"), "ann")

    rows = downloaded(ann, "/accounts/log")
    kept = {row["action"]: row["detail"] for row in rows if row["project"] == "tiny (deleted, no. 1)"}
    assert kept["ruling made"] == "match: row 1 of records and row 2 of records"
    assert {"correction made", "correction undone", "values revealed", "records erased"} < set(kept)
    assert next(iter(kept)) == "project created" and list(kept)[-1] == "project deleted"
    assert "zeb" not in str(rows).lower()
    assert "Project deleted" in ann.get("/accounts/log").text and "Ruling" not in ann.get(LOG).text


def test_an_export_has_every_page_and_keeps_names_as_text(tiny, sign_in):
    project = tiny("ab")
    ann = sign_in(project, "=ann")
    for number in range(60):
        project.audit("exported", str(number))
    rows = downloaded(ann, LOG)
    assert list(rows[0]) == ["time", "project", "actor", "action", "detail"]
    assert [row["detail"] for row in rows[-61:]] == [*map(str, range(60)), "audit log"]
    assert rows[-1]["actor"] == "'=ann"
    assert abs(pd.Timestamp(rows[-1]["time"]) - pd.Timestamp.now("UTC")) < pd.Timedelta(minutes=10)


def test_the_command_writes_a_projects_log_or_the_workspaces(tmp_path):
    with Workspace(tmp_path) as workspace:
        for name in ("one", "two"):
            workspace.create_project(name, records=pd.DataFrame({"id": ["a", "b"], "name": ["Al", "Al"]}))
    for named, projects in ((["one"], {"one"}), ([], {"one", "two", ""})):
        path = tmp_path / "log.jsonl"
        CliRunner().invoke(main, ["--instance", str(tmp_path), "audit-log", *named, "-o", str(path)])
        assert set(pd.read_json(path, lines=True)["project"]) == projects


@pytest.mark.parametrize("on_postgresql", [False, True])
def test_an_upgrade_gives_each_project_its_members_sign_ins(on_postgresql, tmp_path, request):
    file, url = tmp_path / "reviewapp.sqlite", None
    file.write_bytes(gzip.decompress((STORED / "0001.sqlite.gz").read_bytes()))
    with closing(sqlite3.connect(file)) as old, old:
        old.executemany(
            "INSERT INTO events (project_id, made_at, actor, action, detail) "
            "VALUES ((SELECT id FROM projects WHERE name = ?), '2100-01-01 00:00:00.000000', ?, ?, ?)",
            [
                (None, "kim", "signed in", "as a member"),
                ("people", "ann", "member removed", "kim"),
                (None, "kim", "signed in", "afterwards"),
            ],
        )
        before = old.execute("SELECT actor, action, detail FROM events").fetchall()
    if on_postgresql:
        copy_unmigrated(file, "0001", url := request.getfixturevalue("postgresql_url"))
    with Workspace(tmp_path, url=url) as workspace:
        assert set(lines(workspace.accounts.log())) == set(before)
        ours = lines(workspace.project("people").team.log())
    assert ("kim", "signed in", "as a member") in ours and "afterwards" not in str(ours)
    assert {actor for actor, action, _ in ours if action == "signed in"} == {"ann", "kim", "lee"}
