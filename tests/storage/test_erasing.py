"""Erased means gone: from every page, export and file."""

import gzip
import io
import random
import re
import shutil
import time
import zipfile
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pyarrow.parquet
import pytest
from click.testing import CliRunner
from sqlalchemy import create_engine, make_url, select

from reviewapp import InputError, NotFoundError, StorageError, Workspace
from reviewapp.cli import main
from reviewapp.exporting.catalogue import FORMATS
from reviewapp.store import purging
from reviewapp.store.models import Base
from reviewapp.web.import_forms import PreviewForm
from tests.web.test_pages import Controls

ID, EMAIL, OLD_EMAIL, WARD = "zebedee-4417", "zebedee@post.example", "zebedee@old.example", "Zebedee ward"
PLANTED = re.compile(b"zebedee", re.IGNORECASE)


def people(email=EMAIL):
    return pd.DataFrame(
        {
            "id": [ID, "b", "c", "d"],
            "name": ["Ada Voss", "Ada Vos", "Ben Orr", "Ben Or"],
            "emails": [[email], [], ["ben@post.example"], ["ben@post.example"]],
            "ward": [WARD, "North", "South", "South"],
        }
    )


PAIRS = pd.DataFrame(
    {
        "id_l": [ID, "c", "b"],
        "id_r": ["b", "d", "c"],
        "score": [0.9, 0.8, 0.1],
        "rule": [EMAIL, "name", "name"],
    }
)


@pytest.fixture
def private(workspace):
    """The planted record has had two emails, and comments of every kind quote it."""
    project = workspace.create_project(
        "private", records=people(OLD_EMAIL), pairs=PAIRS, hide=["ward"], widen=False, seed=1
    )
    project.configure(rechecks=False)
    project.update(people())
    project.add_matcher(
        people()[["id"]].assign(cluster_id=[1, 1, 2, 2], rule=[EMAIL, *"xyz"]), name="clusters"
    )
    while task := project.next_task("kim"):
        ids = {task.left.id, task.right.id}
        comment = "Zebedee, I think" if ID in ids else f"Unlike {EMAIL.upper()} ({ID}), this is clear"
        project.judge(task, "non-match" if ids == {"b", "c"} else "match", comment)
    project.configure(reviews_per_pair=2)
    while task := project.next_task("lee"):
        project.queue.skip_and_next("lee", task.id, f"Ask {EMAIL}")
    return project


def in_the_files(workspace):
    """Those that hold something planted. On PostgreSQL they are the database's own, less the server's log."""
    database = workspace._database
    if database.path:
        return [path.name for path in database.path.parent.iterdir() if PLANTED.search(path.read_bytes())]
    files = """SELECT name, pg_read_binary_file(folder || '/' || name, 0, 1 << 30 - 1, true)
        FROM (SELECT 'base/' || oid AS folder FROM pg_database WHERE datname = current_database()) AS ours,
        pg_ls_dir(folder) AS name"""
    with database.read() as connection:
        connection.exec_driver_sql("CHECKPOINT")
        found = [name for name, data in connection.exec_driver_sql(files) if PLANTED.search(data or b"")]
        # It compresses long values, which only a query unpacks.
        tables = {
            each.name: repr(connection.execute(select(each)).all()) for each in Base.metadata.sorted_tables
        }
    return found + [name for name, rows in tables.items() if PLANTED.search(rows.encode())]


def unpacked(data):
    if data.startswith(b"PAR1"):
        return repr(pyarrow.parquet.read_table(io.BytesIO(data)).to_pydict()).encode()
    if zipfile.is_zipfile(io.BytesIO(data)):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return b"".join(unpacked(archive.read(name)) for name in archive.namelist())
    return data


def in_the_exports(project, folder):
    found = []
    for name, format in FORMATS.items():
        project.export(path := folder / f"{name}{format.suffix}", format=name, values=format.takes_values)
        found += [name] * bool(PLANTED.search(unpacked(path.read_bytes())))
    return found


def on_the_pages(app, client, more):
    """Every page that needs no more than a project's name, and those that they link to."""
    adapter, found = app.url_map.bind(""), []
    rules = [
        rule for rule in app.url_map.iter_rules() if "GET" in rule.methods and rule.arguments <= {"name"}
    ]
    urls = [adapter.build(rule.endpoint, dict.fromkeys(rule.arguments, "private")) for rule in rules]
    urls += [f"/projects/private/report/{page}" for page in ("breakdown?by=field:ward", "breakdown?by=rule")]
    pages = {url: client.get(url) for url in [*urls, *more]}
    links = {link for page in pages.values() for link in re.findall(rb'href="(/projects/[^"#]+)', page.data)}
    pages |= {link: client.get(link.decode().replace("&amp;", "&")) for link in links}
    for url, page in pages.items():
        assert page.status_code < 500, url
        found += [url] * bool(PLANTED.search(page.data))
    return found


def refused_import(client, url, field, contents, **choices):
    """Uploads a file and presses Import. Gives the addresses of its preview and of its refusal."""
    preview = client.submit(url, **{field: (io.BytesIO(contents.encode()), "list.csv")}, **choices).location
    sent = Controls(client.get(preview).text).values.to_dict() | {"name": "first try", "confirm": ""}
    with patch.object(PreviewForm, "is_confirmed", lambda form: True):  # As if the preview had missed it.
        job = client.post(preview, data=sent).location
    while "Refresh" in (page := client.get(job)).headers:
        time.sleep(0.05)
    assert "Nothing was imported" in page.text and PLANTED.search(page.data)
    return [preview, job]


@pytest.mark.storage
def test_a_planted_value_is_then_in_no_page_export_or_file(private, app, workspace, sign_in, tmp_path):
    kim = sign_in(private, "kim")
    refusals = [
        *refused_import(kim, "/new-project", "records", f"id,name\n{EMAIL},Ada\n{EMAIL},Ada\n"),
        *refused_import(kim, "/projects/private/import", "links", f"id_l,id_r\n{EMAIL},b\n", kind="labels"),
    ]
    while task := private.record_reviews.next_task("kim"):
        comment = "Zebedee is listed" if ID in (each.id for each in task.candidates) else None
        private.record_reviews.judge("kim", task.id, task.picked, comment)
    if not workspace._database.is_sqlite:
        with workspace._database.write() as connection:
            connection.exec_driver_sql("ANALYZE")
    assert in_the_files(workspace) and len(on_the_pages(app, kim, refusals)) > 8
    assert set(in_the_exports(private, tmp_path)) == set(FORMATS)

    kim.submit("/projects/private/erase", source="records", record=ID, confirm="")
    assert in_the_files(workspace) == []
    assert in_the_exports(private, tmp_path) == []
    assert on_the_pages(app, kim, refusals) == []
    assert "Unlike [erased] ([erased]), this is clear" in (tmp_path / "history.csv").read_text()

    # Next month's files still hold it.
    files = {"records": people().assign(name=["Ada Voss", "Ada Vos", "Ben Orr", "Ben Oar"]), "links": PAIRS}
    sent = {
        field: (io.BytesIO(each.to_json(orient="records", lines=True).encode()), f"{field}.jsonl")
        for field, each in files.items()
    }
    preview = kim.submit("/projects/private/update", **sent).location
    page = kim.get(preview).text
    assert "Left out of records: 1 erased record." in page
    job = kim.post(preview, data=Controls(page).values.to_dict() | {"confirm": ""}).location
    while "Refresh" in kim.get(job).headers:
        time.sleep(0.05)
    assert len(private.updates()) == 2
    assert (in_the_files(workspace), on_the_pages(app, kim, [preview, job])) == ([], [])


@pytest.mark.storage
def test_a_deleted_project_leaves_nothing_nor_does_its_refused_first_try(private, workspace, tiny, sign_in):
    kim, other = sign_in(private, "kim"), tiny("ab")
    private.configure(guidelines=f"{EMAIL} is a shared address.")
    urls = refused_import(kim, "/new-project", "records", f"id,name\n{EMAIL},Ada\n{EMAIL},Ada\n")
    assert kim.submit("/projects/private/delete", confirmation="privat").status_code == 400
    assert in_the_files(workspace)
    kim.submit("/projects/private/delete", confirmation="private")
    assert (in_the_files(workspace), workspace.project_names()) == ([], ["tiny"])
    assert [kim.get(url).status_code for url in urls] == [404, 404]
    assert other.next_task("kim")


def test_copies_of_rows_that_moved_between_pages_go_too(private, workspace):
    """SQLite's secure_delete leaves them. Rows that grow, as these do, move."""
    chance = random.Random(1)
    with workspace._database.write() as connection:
        run = connection.exec_driver_sql
        run("CREATE TABLE notes (id INTEGER PRIMARY KEY, note TEXT)")
        for number in range(3000):
            run("INSERT INTO notes VALUES (?, NULL)", (number,))
            for row in (number - chance.randrange(300) for _ in range(2)):
                run("UPDATE notes SET note = ? WHERE id = ?", ("Zebedee" + "x" * chance.randrange(80), row))
        run("UPDATE notes SET note = NULL")
    private.erase_record("records", ID)
    assert in_the_files(workspace) == []


@pytest.mark.storage
def test_a_reader_that_holds_the_data_is_reported_and_it_is_finished_later(
    private, workspace, sign_in, monkeypatch, request, tmp_path
):
    kim = sign_in(private, "kim")
    with monkeypatch.context() as impatient, workspace._database.read() as reader:
        impatient.setattr(purging, "PATIENCE_SECONDS", 0.2)
        reader.exec_driver_sql("SELECT count(*) FROM projects")
        page = kim.submit("/projects/private/erase", source="records", record=ID, confirm="")
        page = kim.get(page.location).text
        assert "not finished" in page and "Erased 1" not in page
        with pytest.raises(StorageError, match="not finished"):
            private.erase_record("records", ID)
    assert ID not in set(private.pool()["id_r"]) and in_the_files(workspace)
    monkeypatch.setattr(purging, "PATIENCE_SECONDS", 200)  # Other tests may be writing to the same server.
    url = "" if workspace._database.is_sqlite else request.getfixturevalue("postgresql_url")
    Workspace(tmp_path / "instance", url=url).close()
    assert in_the_files(workspace) == [] and "not finished" not in kim.get("/projects/private/erase").text


@pytest.mark.storage
def test_a_role_that_does_not_own_the_tables_is_told_so(private, workspace, postgresql_url):
    url = make_url(postgresql_url)
    role, engine = f"{url.database}_user", create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as owner:
        owner.exec_driver_sql(f"CREATE ROLE {role}")
        try:
            for kind in ("TABLES", "SEQUENCES"):
                owner.exec_driver_sql(f"GRANT ALL ON ALL {kind} IN SCHEMA public TO {role}")
            as_role = url.update_query_dict({"options": f"-c role={role}"}).render_as_string(False)
            with Workspace(url=as_role) as limited, pytest.raises(StorageError, match="role that owns it"):
                limited.project("private").erase_record("records", ID)
        finally:
            owner.exec_driver_sql(f"DROP OWNED BY {role}; DROP ROLE {role}")
    engine.dispose()
    assert in_the_files(workspace)
    assert private.erase([("records", ID)]) == 0
    assert in_the_files(workspace) == []


def test_a_workspace_of_0_1_is_erased_from_with_its_upgrades_backup_but_no_other(tmp_path):
    old = Path(__file__).parent / "workspaces" / "0001.sqlite.gz"
    (tmp_path / "reviewapp.sqlite").write_bytes(gzip.decompress(old.read_bytes()))
    with Workspace(tmp_path) as workspace:
        (backup,) = tmp_path.glob("backup-*.sqlite")
        own, project = shutil.copy(backup, tmp_path / "backup-monday.sqlite"), workspace.project("people")
        erased_by_0_1, first = project.records.get(157), project.records.get(0)
        assert not any(erased_by_0_1.fields.values())
        keys, before = [erased_by_0_1.id, first.id], project.truth()[["id_l", "id_r", "label"]]
        assert backup.name in " ".join(project.preview_erasure(keys).consequences) and backup.exists()
        project.erase(keys)
        rest = before[~before.isin(keys).any(axis=1)].reset_index(drop=True)
        assert len(rest) < len(before) and project.truth()[rest.columns].equals(rest)
    assert list(tmp_path.glob("backup-*")) == [own]
    stored = (tmp_path / "reviewapp.sqlite").read_bytes()
    assert first.fields["last_name"].encode() not in stored and erased_by_0_1.id.encode() not in stored


@pytest.mark.storage
def test_only_uploads_that_may_hold_the_record_are_discarded(private, workspace, tiny, sign_in):
    other = tiny("ab")
    kim, lee = sign_in(private, "kim"), sign_in(other, "max")

    def upload(client, url, field, contents, name="list.csv"):
        return client, client.submit(url, kind="labels", **{field: (io.BytesIO(contents), name)}).location

    packed = gzip.compress(b"id,name\n1,Ada\n")
    stay = [
        upload(lee, "/projects/tiny/import", "links", b"id_l,id_r\na,b\n"),
        upload(kim, "/new-project", "records", b"id,name\nb,Ada Vos\n"),
        upload(lee, "/new-project", "records", packed, "list.csv.gz"),
    ]
    go = [
        upload(kim, "/projects/private/import", "links", b"id_l,id_r\nb,c\n"),
        upload(lee, "/new-project", "records", f"id,name\n1,{WARD}\n".encode()),
        upload(kim, "/new-project", "records", packed, "list.csv.gz"),
    ]
    assert private.preview_erasure([("records", ID)]).uploads == 3
    private.erase_record("records", ID)
    assert [client.get(url).status_code for client, url in stay + go] == [200] * 3 + [404] * 3


@pytest.mark.storage
def test_no_comment_is_saved_once_its_record_is_erased(workspace, sign_in):
    project = workspace.create_project("p", records=people()[:2], pairs=PAIRS[:1], widen=False)
    project.configure(reviews_per_pair=3)
    answered, skipped = (project.next_task(name) for name in ("kim", "lee"))
    review, kim = project.record_reviews.next_task("max"), sign_in(project, "kim", "reviewer")
    project.erase_record("records", ID)
    sent = {"csrf_token": kim.csrf, "task": answered.id, "answer": "match", "comment": EMAIL}
    assert (
        "comment is not kept" in kim.post("/projects/p/review", data=sent, headers={"X-Fragment": "1"}).text
    )
    project.judge(answered, "non-match", EMAIL)
    project.queue.skip_and_next("lee", skipped.id, EMAIL)
    project.record_reviews.judge("max", review.id, [review.candidates[0].number], EMAIL)
    project.adjudication.rule("ann", 0, 1, "match", EMAIL)
    assert in_the_files(workspace) == [] and project.truth().empty


def test_the_page_shows_the_records_and_erases_nothing_until_it_is_confirmed(private, sign_in):
    kim, url = sign_in(private, "kim"), "/projects/private/erase"
    assert "no record &#39;z&#39;" in kim.submit(url, source="records", record="c\r\nz", confirm="").text
    page = kim.submit(url, source="records", record=f"{ID}\r\nc\r\n").text
    assert all(each in page for each in (EMAIL, "Ben Orr", "stop counting: 3", "not erased with them: b, d"))
    assert WARD not in page and private.sources[0].size == 4
    kim.post(url, data=Controls(page).values.to_dict() | {"confirm": ""})
    assert private.sources[0].size == 2 and private.truth().empty


def test_the_command_takes_a_list_shows_it_and_asks(private, tmp_path):
    def run(*arguments, input=""):
        return CliRunner().invoke(
            main, ["--instance", str(tmp_path / "instance"), "erase", "private", *arguments], input=input
        )

    (tmp_path / "ids.txt").write_text(f"{ID}\r\n\r\n", newline="")
    (tmp_path / "ids.csv").write_text("source,id\nrecords,c\nrecords,d\n")
    for answer in ("", "\n", "n\n"):
        refused = run("c", "--file", str(tmp_path / "ids.txt"), input=answer)
        assert refused.exit_code == 2 and "Ben Orr" in refused.output and EMAIL in refused.output
    assert run("c", "z", "--yes").exit_code == run().exit_code == 2 and private.sources[0].size == 4
    assert "Erased 2 records." in run("c", ID, input="y\n").output
    again = run("--file", str(tmp_path / "ids.csv"), "--yes").output
    assert "Erased before: 1 record." in again and "Erased 1 record." in again


def test_a_persons_other_records_are_named_though_no_label_joins_them(workspace):
    pairs = pd.DataFrame({"id_l": ID, "id_r": list("bcd"), "score": [0.9, 0.8, 0.1]})
    project = workspace.create_project("p", records=people(), pairs=pairs, widen=False)
    assert project.preview_erasure([ID]).matches == ["b", "c"]
    project.import_labels(pairs[["id_l", "id_r"]][1:].assign(label=[0, 1]))
    assert project.preview_erasure([ID]).matches == ["b", "d"]


def test_unknown_ids_of_a_list_are_passed_over_only_on_request(private, sign_in, tmp_path):
    kim, url = sign_in(private, "kim"), "/projects/private/erase"
    page = kim.submit(url, record="y\r\nc\r\nz", known_only="y").text
    assert "passed over: 2 ids" in page and "Ben Orr" in page
    kim.post(url, data=Controls(page).values.to_dict() | {"confirm": ""})
    command = [
        "--instance",
        str(tmp_path / "instance"),
        "erase",
        "private",
        "d",
        "z",
        "--known-only",
        "--yes",
    ]
    assert "passed over: 1 id." in CliRunner().invoke(main, command).output
    assert private.sources[0].size == 2


def test_a_bare_id_is_not_taken_apart(workspace):
    ids = {"a": ["1", "2", "12"], "b": ["a1", "34"]}
    records = {name: pd.DataFrame({"id": each, "name": "Ada"}) for name, each in ids.items()}
    project = workspace.create_project("p", records=records)
    with pytest.raises(InputError, match="not as a frame"):
        project.erase(pd.DataFrame({"1": ["2"]}))
    assert [project.erase(keys) for keys in (["a1"], "12", [34])] == [1, 1, 1]
    assert [project.records.get(number).id for number in range(5)] == ["1", "2", *["(erased)"] * 3]


def test_an_id_that_two_sources_have_is_erased_only_in_the_one_named(workspace, sign_in):
    records = {name: pd.DataFrame({"id": ["1", "2"], "name": [name, "x"]}) for name in ("one", "two")}
    pairs = pd.DataFrame({"id_l": ["1", "1", "2"], "id_r": ["1", "2", "1"]})
    project = workspace.create_project("p", records=records, pairs=pairs, widen=False)
    with pytest.raises(InputError, match="which source"):
        project.erase([(None, "1")])
    assert "Say which source" in sign_in(project, "kim").submit("/projects/p/erase", record="1").text
    project.erase([("two", "1")])
    with pytest.raises(NotFoundError):
        project.records.find("two", "1")
    assert project.pool().to_numpy().tolist() == [["one", "1", "two", "2"]]
    assert "left out 2 of 3 rows (66.7%), for erased records." in " ".join(project.score(pairs).notes)
