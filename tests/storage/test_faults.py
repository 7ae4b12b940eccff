"""Killed processes, full disks and damaged files. REVIEWAPP_TEST_KILLS sets the number of kills."""

import http.client
import os
import random
import resource
import shutil
import signal
import sqlite3
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from sqlalchemy import event

from reviewapp import InputError, StorageError, Workspace
from reviewapp.cli import main
from reviewapp.demo.matchers import MATCHERS
from reviewapp.demo.people import invent_people
from reviewapp.store import schema
from tests.serving import ApiClient, running_server
from tests.storage.killing import JOBS, job_runner
from tests.storage.test_schema import add_migration

KILLS = int(os.environ.get("REVIEWAPP_TEST_KILLS", "3"))
NOBODY = 65534


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "instance"


def query(folder, sql):
    with closing(sqlite3.connect(folder / "reviewapp.sqlite")) as database:
        return database.execute(sql).fetchall()


def assert_sound(folder):
    assert query(folder, "PRAGMA integrity_check") == [("ok",)]
    assert query(folder, "PRAGMA foreign_key_check") == []


def contents(folder):
    """The rows of each table, apart from the loose parts that a killed import leaves for the next one."""
    ours = "(SELECT id FROM parts WHERE project_id IS NOT NULL)"
    only = {"parts": f"id IN {ours}", "part_data": f"part_id IN {ours}", "sqlite_sequence": "name != 'parts'"}
    names = [name for (name,) in query(folder, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    return {name: query(folder, f"SELECT * FROM {name} WHERE {only.get(name, 1)}") for name in names}


def test_every_acknowledged_answer_survives_a_killed_server(workspace, folder):
    people = invent_people(300 + 60 * KILLS, seed=1)
    project = workspace.create_project(
        "p", records=people, pairs=MATCHERS["fuzzy-text"](people), hide=["entity"]
    )
    tokens = [project.team.invite(name) and workspace.accounts.new_api_token(name) for name in "abcd"]
    workspace.close()
    acknowledged, rng = {}, random.Random(0)

    def review(client, under_way):
        with suppress(OSError, http.client.HTTPException), closing(client.connection):
            task = client.post("next")
            while task:
                answer = ["match", "non-match"][task["id"] % 2]
                following = client.post("judgements", task=task["id"], answer=answer)
                acknowledged[task["id"]], task = answer, following
                under_way.set()

    for _ in range(KILLS):
        with ThreadPoolExecutor(4) as threads, running_server(folder) as (server, link):
            under_way = threading.Event()
            clients = [threads.submit(review, ApiClient(link, "p", token), under_way) for token in tokens]
            assert under_way.wait(60)
            time.sleep(rng.uniform(0, 0.4))
            server.kill()
        for client in clients:
            client.result()
        assert_sound(folder)
        stored = query(
            folder,
            "SELECT t.id, j.answer FROM tasks t JOIN judgements j USING (pair_id, reviewer_id, kind) "
            "WHERE coalesce(j.recheck_task_id, t.id) = t.id",
        )
        assert acknowledged.items() <= set(stored)
        assert len(stored) == len(dict(stored))


@pytest.mark.parametrize("job", JOBS)
def test_a_job_that_is_killed_midway_is_done_whole_or_not_at_all(workspace, tiny, folder, tmp_path, job):
    project = tiny("ab cd")
    project.adjudication.rule("ann", 0, 1, "match")
    workspace.close()
    (tmp_path / "records.csv").write_text("id,name\na,Ada\nc,Cy\ne,Eve\n")
    (tmp_path / "labels.csv").write_text("id_l,id_r,label\na,c,1\na,e,0\n")
    add_migration(tmp_path / "migrations", "op.execute('DELETE FROM events')")
    before, rng, copy = contents(folder), random.Random(0), tmp_path / "copy"

    def sizes(found):
        return {name: len(rows) for name, rows in found.items()}

    with job_runner(tmp_path) as run:
        writes = run(job, shutil.copytree(folder, copy))
        whole = sizes(contents(copy))
        assert whole != sizes(before)
        for kill in range(KILLS):
            shutil.rmtree(copy)
            # The first comes halfway. The others land a moment after any write, which may be in a commit.
            write, delay = (rng.randint(1, writes), rng.uniform(0, 0.002)) if kill else (writes // 2, 0)
            assert run(job, shutil.copytree(folder, copy), write, delay) == -signal.SIGKILL
            assert_sound(copy)
            if contents(copy) == before:
                assert run(job, copy) == writes
            elif job in ("create", "labels"):  # Whoever next reads the labels finishes their import.
                with Workspace(copy) as opened:
                    assert len(opened.project("new" if job == "create" else "tiny").truth()) in (2, 3)
            else:
                assert delay
            assert sizes(contents(copy)) == whole


def test_a_full_disk_is_an_error_and_the_answer_can_be_sent_again(workspace, tiny, folder):
    project = tiny("ab")
    task = project.next_task("kim")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, ((folder / "reviewapp.sqlite-wal").stat().st_size, limits[1]))
    try:
        with pytest.raises(StorageError, match="full"):
            project.judge(task, "match")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert project.truth().empty
    project.judge(task, "match")
    assert len(project.truth()) == 1


def test_a_read_only_database_is_an_error_on_the_page_and_never_a_false_saved(app, workspace, tiny):
    project = tiny("ab")
    project.team.invite("kim")
    task, headers = (
        project.next_task("kim"),
        {"Authorization": f"Bearer {workspace.accounts.new_api_token('kim')}"},
    )
    # SQLite gives the same error for this as for a file that may not be written.
    event.listen(workspace._database.engine, "checkout", lambda raw, *_: raw.execute("PRAGMA query_only=ON"))
    body = {"task": task.id, "answer": "match"}
    response = app.test_client().post("/api/projects/tiny/judgements", json=body, headers=headers)
    assert response.status_code == 503
    assert "read-only" in response.json["error"]


@pytest.mark.parametrize(
    ("folder_mode", "file_mode", "cause"),
    [(0o555, 0o666, "read-only"), (0o777, 0o444, "read-only"), (0o000, 0o666, "Permission denied")],
)
def test_a_workspace_that_may_not_be_written_says_so(
    workspace, tiny, monkeypatch, folder_mode, file_mode, cause
):
    task, user = tiny("ab").next_task("kim"), os.geteuid()
    # Other users cannot reach pytest's own folders, nor perhaps the checkout.
    with tempfile.TemporaryDirectory() as copy, tempfile.TemporaryDirectory() as migrations:
        monkeypatch.setattr(
            schema, "MIGRATIONS", Path(shutil.copytree(schema.MIGRATIONS, migrations, dirs_exist_ok=True))
        )
        for each in (migrations, Path(migrations, "versions")):
            os.chmod(each, 0o755)
        workspace.backup(file := Path(copy, "reviewapp.sqlite"))
        with Workspace(copy) as opened:  # It loads every module that the other user will need.
            opened.project("tiny").judge(task, "non-match")
        file.chmod(file_mode)
        file.parent.chmod(folder_mode)
        os.seteuid(user or NOBODY)  # Permissions do not bind the superuser.
        try:
            with pytest.raises(StorageError, match=cause), Workspace(copy, create=False) as opened:
                opened.project("tiny").judge(task, "match")
        finally:
            os.seteuid(user)


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="Cannot make a workspace"):
        Workspace(tmp_path / "file" / "instance").project_names()


def test_a_locked_database_is_an_error(tiny, folder, monkeypatch):
    task = tiny("ab").next_task("kim")
    monkeypatch.setattr("reviewapp.store.database.LOCK_WAIT_SECONDS", 0.05)
    with Workspace(folder) as impatient, closing(sqlite3.connect(folder / "reviewapp.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StorageError, match="locked"):
            impatient.project("tiny").judge(task, "match")
        other.rollback()
        assert impatient.project("tiny").truth().empty


@pytest.mark.parametrize(
    "damage", [lambda data: b"no database" * 500, lambda data: data[:9000], lambda data: b""]
)
def test_a_damaged_database_is_an_error_and_is_left_as_it_is(workspace, tiny, folder, damage):
    tiny("ab")
    workspace.close()
    file = folder / "reviewapp.sqlite"
    file.write_bytes(damaged := damage(file.read_bytes()))
    with (
        pytest.raises((StorageError, LookupError), match=r"damaged|no workspace"),
        Workspace(folder, create=False) as opened,
    ):
        opened.project("tiny").status()
    assert file.read_bytes() == damaged


def test_damage_inside_the_records_is_noticed(workspace, tiny, folder):
    tiny("ab")
    workspace.close()
    file = folder / "reviewapp.sqlite"
    file.write_bytes(file.read_bytes().replace(b"Name a", b"Nome a"))
    with Workspace(folder) as opened, pytest.raises(StorageError, match="damaged"):
        opened.project("tiny").next_task("kim")


@pytest.mark.storage
def test_a_backup_made_while_people_review_restores(workspace, project, tmp_path):
    def review():
        for _ in range(40):
            project.judge(project.next_task("kim"), "match")

    review()
    (tmp_path / "restored").mkdir()
    with ThreadPoolExecutor(1) as thread:
        reviewing = thread.submit(review)
        workspace.backup(tmp_path / "restored" / "reviewapp.sqlite")
        reviewing.result()
    assert_sound(tmp_path / "restored")
    with Workspace(tmp_path / "restored", create=False) as restored:
        assert 40 <= len(restored.project("people").truth()) <= 80
        assert restored.project("people").next_task("lee")
    with pytest.raises(InputError, match="exists"):
        workspace.backup(tmp_path / "restored" / "reviewapp.sqlite")


def test_a_project_that_does_not_fit_leaves_room_for_the_answers_of_others(workspace, tiny, folder):
    project = tiny("ab")
    task = project.next_task("kim")
    records = pd.DataFrame(
        {"id": range(3000), "name": "x", "notes": [os.urandom(4000).hex() for _ in range(3000)]}
    )
    pairs = pd.DataFrame({"id_l": [0], "id_r": [1]})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (6 << 20, limits[1]))
    try:
        with pytest.raises(StorageError, match="full"):
            workspace.create_project("large", records=records, pairs=pairs, hide=["notes"], widen=False)
        project.judge(task, "match")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert query(folder, "SELECT count(*) FROM parts WHERE project_id IS NULL") == [(0,)]


def test_a_writer_does_not_wait_for_ever_behind_one_of_its_own_process(tiny, monkeypatch):
    project = tiny("ab")
    monkeypatch.setattr("reviewapp.store.database.LOCK_WAIT_SECONDS", 0.05)
    with ThreadPoolExecutor(10) as threads, project._store.write():
        waiting = [threads.submit(project.next_task, f"reviewer {n}") for n in range(10)]
        assert all("locked" in str(each.exception(60)) for each in waiting)


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StorageError, match=r"3\.35 or later"):
        Workspace(tmp_path)


def test_an_interrupted_command_exits_with_130(monkeypatch):
    monkeypatch.setattr(
        "reviewapp.cli.projects.open_workspace", lambda: signal.default_int_handler(signal.SIGINT, None)
    )
    assert CliRunner().invoke(main, ["status", "any"]).exit_code == 130
