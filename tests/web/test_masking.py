"""What reviewers see: masked, kept and hidden fields, hidden ids, and no search."""

import itertools
import re

import pandas as pd
import pytest
from click.testing import CliRunner
from sqlalchemy import select

from reviewapp import InputError, NotAllowedError, NotFoundError
from reviewapp.cli import main
from reviewapp.exporting.catalogue import FORMATS
from reviewapp.report.tasks import displayable
from reviewapp.review.tickets import RECORDS
from reviewapp.store.models import EventRow
from reviewapp.web.access import Access
from tests.storage.test_erasing import unpacked
from tests.web.test_pages import save

SECRET = re.compile("zyx|quux|wombat|rec-", re.IGNORECASE)


@pytest.fixture
def clinic(workspace):
    """Every value that reviewers must not see fits SECRET, and so does any part that could be marked."""
    numbers = range(8)
    records = pd.DataFrame(
        {
            "id": [f"rec-{n // 2}-{'dup' if n % 2 else 'org'}" for n in numbers],
            "name": [f"Person {'abcd'[n // 2]}" for n in numbers],
            "number": [f"zyx{n // 2}{n // 2}{n % 2}zyx" for n in numbers],
            "emails": [[f"zyx{n // 2}@zyx.zyx", f"zyxzyx{n}"] for n in numbers],
            "ward": [f"quux{n}" for n in numbers],
            "entity": [f"wombat{n // 2}" for n in numbers],
        }
    )
    pairs = pd.DataFrame(itertools.combinations(records["id"][:6], 2), columns=["id_l", "id_r"])
    project = workspace.create_project(
        "clinic", records=records, pairs=pairs, hide=["entity"], widen=False, seed=1
    )
    project.add_matcher(records[["id"]].assign(cluster_id=[1, 1, 1, 2, 2, 3, 3, 3]), name="clusters")
    project.configure(mask=["number", "emails"], keep_from_reviewers=["ward"], show_ids=False)
    return project


def reveals(workspace):
    with workspace._database.read() as connection:
        query = select(EventRow.actor, EventRow.detail).filter_by(action="values revealed")
        return [tuple(row) for row in connection.execute(query)]


def drawn(project, left=0, right=1):
    """Each field's lines, as (left, right, difference, count)."""
    return {
        field.name: [
            (
                *("".join(part.text for part in side) for side in (each.left, each.right)),
                each.difference,
                each.count,
            )
            for each in field.values
        ]
        for field in project.records.compare(project.records.get(left), project.records.get(right))
    }


@pytest.mark.parametrize("reveal", [False, True])
def test_no_route_gives_a_reviewer_a_masked_or_hidden_value_unasked(clinic, app, workspace, sign_in, reveal):
    clinic.configure(reveal=reveal)
    kim = sign_in(clinic, "kim", "reviewer")
    bearer = {"Authorization": f"Bearer {workspace.accounts.new_api_token('kim')}"}
    clinic.judge(pair := clinic.next_task("kim"), "match")
    review = clinic.record_reviews.next_task("kim")
    clinic.record_reviews.judge("kim", review.id, [review.candidates[0].number])
    answers = ["others", "search", "skip", "undo", "match", "save", "unknown", *["reveal"] * (not reveal)]
    tickets = [pair.id, RECORDS + review.id]
    asked = {"search": "person", "text": "person", "picked": [7, 6], "matcher": "clusters", "values": "true"}
    asked |= {} if reveal else {"reveal": 7}
    # Signing out, and whatever else could end the session, comes last.
    rules = sorted(app.url_map.iter_rules(), key=lambda rule: "name" not in rule.arguments)
    opened = set()
    for rule in rules:
        if rule.endpoint == "static" or (reveal and rule.endpoint == "api.reveal"):
            continue
        for task_id, ticket in zip([pair.id, review.id], tickets, strict=True):
            known = {"name": "clinic", "task_id": task_id, "kind": "labels"}
            values = {name: known.get(name, 1) for name in rule.arguments}
            url = app.url_map.bind("").build(rule.endpoint, values, method=min(rule.methods))
            replies = [kim.get(url, headers=bearer, query_string=query) for query in ({}, asked)]
            for answer, more in itertools.product(answers, [{}, asked]) if "POST" in rule.methods else ():
                sent = {"task": ticket, "last": ticket, "answer": answer, **more}
                form = {"csrf_token": kim.csrf, **sent}
                replies.append(kim.post(url, data=form, headers={"X-Fragment": "1"} if more else {}))
                replies.append(kim.post(url, json={**sent, "records": bool(more)}, headers=bearer))
            for reply in replies:
                # Tokens are random letters, and could spell anything.
                text = re.sub(r'name="csrf_token"[^>]*|[\w.-]{40,}', "", f"{reply.headers}{reply.text}")
                assert reply.status_code < 500 and not SECRET.search(text), rule
                opened |= {rule.endpoint} if reply.status_code in (200, 204) else set()
    for_members = {
        endpoint
        for endpoint, view in app.view_functions.items()
        if getattr(view, "access", 0) is Access.MEMBER
    }
    assert for_members - opened == {"api.reveal"}
    assert reveals(workspace) == []


def test_a_mask_shows_where_values_differ_but_no_length_or_frequency(workspace):
    records = pd.DataFrame(
        {
            "id": ["a", "b"],
            "number": ["1234567890123", "1234567809123"],
            "first": ["Ann", "Anna"],
            "sex": ["female", "female"],
            "blood": ["A", "O"],
            "town": ["Ely", None],
        }
    )
    project = workspace.create_project("p", records=records)
    project.configure(mask=list(records.columns[1:]))
    assert drawn(project) == {
        "number": [("••••××•••", "••••××•••", "Two characters transposed", None)],
        "first": [("•••", "•••×", "Known nickname", None)],
        "sex": [("••••", "••••", None, None)],
        "blood": [("××××", "××××", None, None)],
        "town": [("••••", "", None, None)],
    }
    assert project.records.search("Ann") == []
    assert project.record_reviews.next_task("kim").record.fields["sex"] == "••••"
    assert project.status().counts.labels == 0


def test_a_swap_is_not_named_between_a_masked_field_and_a_readable_one(workspace):
    records = pd.DataFrame({"id": ["a", "b"], "first": ["Martin", "Lloyd"], "last": ["Lloyd", "Martin"]})
    project = workspace.create_project("p", records=records)
    project.configure(mask="last")
    assert [lines[0][2] for lines in drawn(project).values()] == [None, None]
    beside = project.records.beside_first([project.records.get(0), project.records.get(1)])[1]
    assert [lines[0].likeness for lines in beside.values()] == ["unlike", "unlike"]
    project.configure(mask="first")
    assert drawn(project)["first"][0][2] == "Swapped with last"


def test_searches_find_nothing_by_what_reviewers_cannot_read(clinic):
    clinic.judge(task := clinic.next_task("kim"), "match")
    own = clinic.reveal(task).left.fields["number"]
    for text in (own, "zyx", "quux1", "wombat0", "rec-0-org", "rec-1-dup"):
        assert (clinic.records.search(text), clinic.history.own("kim", text=text).total) == ([], 0)
    assert clinic.records.search(task.left.id)[0] == task.left
    assert clinic.history.own("kim", text=task.left.id).total == 1


def test_masked_values_still_find_a_records_likely_matches(workspace):
    records = pd.DataFrame({"id": list("abcd"), "name": list("WXYZ"), "number": ["4417", "9000"] * 2})
    pairs = pd.DataFrame({"id_l": ["a"], "id_r": ["b"]})
    project = workspace.create_project("p", records=records, pairs=pairs, widen=False)
    project.configure(mask="number")
    task = project.record_reviews.next_task("kim")
    assert (task.record.number + 2) % 4 in [each.number for each in task.candidates]


def test_a_reveal_is_for_one_pair_is_logged_and_can_be_forbidden(clinic, workspace, sign_in):
    kim, url, task = sign_in(clinic, "kim", "reviewer"), "/projects/clinic/review", clinic.next_task("kim")
    page = kim.submit(url, task=task.id, answer="reveal", comment="Half a thought").text
    assert "zyx" in page and "Half a thought" in page and not re.search("quux|wombat|rec-", page)
    assert "zyx" not in kim.get(url).text
    rows = f"row {task.left.number + 1} of records and row {task.right.number + 1} of records"
    assert reveals(workspace) == [("kim", f"number, emails: {rows}")]
    assert sign_in(clinic, "lee", "reviewer").submit(url, task=task.id, answer="reveal").status_code == 404

    review = clinic.record_reviews.next_task("kim")
    other = review.candidates[0].number
    page = kim.submit(url, task=RECORDS + review.id, reveal=other).text
    assert {int(n) for n in re.findall(r"zyxzyx(\d)", re.sub("</?mark>", "", page))} == {
        review.record.number,
        other,
    }

    clinic.configure(reveal=False)
    assert "Reveal" not in kim.get(url).text
    assert kim.submit(url, task=task.id, answer="reveal").status_code == 403
    with pytest.raises(NotAllowedError):
        clinic.reveal(task)
    assert len(reveals(workspace)) == 2


def test_a_coordinator_too_sees_masks_until_a_reveal(clinic, workspace, sign_in):
    clinic.judge(task := clinic.next_task("kim"), "unsure")
    ann, url = sign_in(clinic, "ann"), "/projects/clinic/adjudication"
    for page in (
        url,
        "/projects/clinic/report/pairs?kind=unsure",
        "/projects/clinic/report/download?values=1",
    ):
        assert (reply := ann.get(page)).status_code == 200 and "@zyx" not in reply.text
    assert "@zyx" in ann.submit(url, left=task.left.number, right=task.right.number, reveal="").text
    assert [actor for actor, _ in reveals(workspace)] == ["ann"]


def test_the_api_gives_the_masks_and_reveals_on_request(clinic, app, workspace, sign_in):
    sign_in(clinic, "kim", "reviewer")
    bearer = {"Authorization": f"Bearer {workspace.accounts.new_api_token('kim')}"}
    task = app.test_client().post("/api/projects/clinic/next", headers=bearer).json["task"]
    assert task["left"]["fields"]["number"] == "••••" and "×" in task["masked"]["number"][0]["left"]
    seen = app.test_client().post("/api/projects/clinic/reveal", json={"task": task["id"]}, headers=bearer)
    assert seen.json["task"]["left"]["fields"]["number"].startswith("zyx")
    assert [actor for actor, _ in reveals(workspace)] == ["kim"]


def test_the_api_masks_each_candidate_and_reveals_one(clinic, app, workspace, sign_in):
    sign_in(clinic, "kim", "reviewer")
    bearer = {"Authorization": f"Bearer {workspace.accounts.new_api_token('kim')}"}
    review = clinic.record_reviews.next_task("kim")
    own, other = ({"source": each.source, "id": each.id} for each in (review.record, review.candidates[0]))

    def reveal(**sent):
        sent["task"] = RECORDS + review.id
        return app.test_client().post("/api/projects/clinic/reveal", json=sent, headers=bearer)

    assert (reveal().status_code, reveal(candidate=own).status_code, reveals(workspace)) == (400, 400, [])
    task = reveal(candidate=other).json["task"]
    first, *rest = task["candidates"]
    assert all("zyx" in each["fields"]["number"] for each in (task["record"], first))
    assert (
        rest and "zyx" not in str(rest) and all("×" in each["masked"]["number"][0]["right"] for each in rest)
    )
    assert [actor for actor, _ in reveals(workspace)] == ["kim"]


def test_an_earlier_answer_can_be_revealed_without_changing_it(clinic, workspace, sign_in):
    clinic.judge(task := clinic.next_task("kim"), "match")
    kim, url = sign_in(clinic, "kim", "reviewer"), f"/projects/clinic/history/{task.id}"
    assert 'name="reveal"' in kim.get(url).text
    page = kim.submit(url, answer="non-match", comment="Half a thought", reveal="").text
    assert "zyx" in page and "Half a thought" in page and len(reveals(workspace)) == 1
    assert clinic.history.own_answer("kim", task.id).answer == "match"


def test_a_record_can_be_revealed_before_it_is_erased(clinic, workspace, sign_in, tmp_path):
    ann, url = sign_in(clinic, "ann"), "/projects/clinic/erase"
    page = ann.submit(url, record="rec-0-dup").text
    assert "zyx001" not in page and 'name="reveal"' in page
    assert "zyx001" in ann.submit(url, record="rec-0-dup", reveal="").text
    assert reveals(workspace) == [("ann", "number, emails: row 2 of records")]
    command = ["--instance", str(tmp_path / "instance"), "erase", "clinic", "rec-0-dup", "--reveal"]
    assert "zyx001" in CliRunner().invoke(main, command).output
    clinic.configure(reveal=False)
    assert ann.submit(url, record="rec-0-dup", reveal="").status_code == 403
    assert clinic.sources[0].size == 8


def test_a_notebook_shows_no_masked_or_hidden_value(clinic):
    for task in (
        clinic.next_task("kim"),
        displayable(clinic.record_reviews.next_task("kim"), clinic.records),
    ):
        assert "×" in task._repr_html_() and not SECRET.search(task._repr_html_() + repr(task))


def test_with_hidden_ids_a_record_is_answered_by_its_alias_alone(clinic):
    task = clinic.record_reviews.next_task("kim")
    with pytest.raises(NotFoundError):
        clinic.judge_record(task, [("records", "rec-0-org")])
    clinic.judge_record(task, [("records", task.candidates[0].id)])
    truth = clinic.truth().query("label == 1")
    assert len(truth) == 1 and truth["id_l"].str.startswith("rec-").all()


def test_without_search_no_other_record_can_be_found_or_named(workspace, sign_in):
    names = ["Ada", "Ben", "Cyd", "Dot"]
    pairs = pd.DataFrame({"id_l": ["a", "c"], "id_r": ["b", "d"]})
    project = workspace.create_project(
        "p", records=pd.DataFrame({"id": list("abcd"), "name": names}), pairs=pairs, widen=False
    )
    project.configure(search=False)
    kim, url = sign_in(project, "kim", "reviewer"), "/projects/p/records"
    assert 'name="search"' not in kim.get(url).text
    task = project.record_reviews.next_task("kim")
    other = (task.record.number + 2) % 4
    for sent in (
        {"answer": "search", "search": names[other]},
        {"answer": "search", "picked": other},
        {"answer": "save", "picked": other},
        {"reveal": other},
    ):
        assert kim.submit(url, task=RECORDS + task.id, **sent).status_code == 403
    kim.submit(url, task=RECORDS + task.id, answer="save", picked=task.candidates[0].number)
    assert project.truth()["label"].tolist() == [1]


def test_each_choice_decides_what_is_exported(clinic, sign_in, tmp_path):
    def exported():
        clinic.export(tmp_path / "records.csv", format="records")
        return {name.partition("_")[0] for name in pd.read_csv(tmp_path / "records.csv").columns}

    assert exported() == {"id", "name", "number", "emails", "ward"}
    ann = sign_in(clinic, "ann")
    listed = re.sub(r"<[^>]+>|\s+", " ", ann.get("/projects/clinic/export").text)
    assert re.search(
        "Kept from reviewers, but exported with values +ward +Hidden, and never exported +entity", listed
    )
    choices = {"lines-3-visibility": "hidden", "lines-4-visibility": "kept from reviewers"}
    assert save(ann, "/projects/clinic/settings", choices).status_code == 303
    assert exported() == {"id", "name", "number", "emails", "entity"}
    assert clinic.sources[0].hidden == ["ward"]


def test_no_export_holds_a_hidden_value(clinic, tmp_path):
    while task := clinic.record_reviews.next_task("kim"):
        clinic.judge_record(task, [(each.source, each.id) for each in task.candidates[:1]])
    clinic.configure(hide="emails")
    kept = set()
    for name, format in FORMATS.items():
        clinic.export(path := tmp_path / f"{name}{format.suffix}", format=name, values=format.takes_values)
        data = unpacked(path.read_bytes())
        assert not re.search(b"wombat|@zyx", data), name
        kept |= {name} if b"quux" in data else set()
    assert kept >= {"csv", "xlsx", "parquet", "records", "dedupe"}


def test_a_source_that_joins_later_is_masked_like_the_rest(clinic):
    more = {"id": ["rec-9"], "Name": "Person a", "Number": "zyx000zyx", "ward": "quux", "entity": "wombat0"}
    clinic.update({"more": pd.DataFrame(more)})
    assert clinic.records.get(8).fields == {"Name": "Person a", "Number": "••••"}


def test_a_field_of_two_sources_is_hidden_and_shown_as_one(workspace):
    records = {"one": pd.DataFrame({"id": ["1"], "name": ["Ada"], "phone": ["1"]})}
    records["two"] = records["one"].rename(columns={"phone": "tel"})
    project = workspace.create_project("p", records=records)
    before = project.settings
    project.configure(hide="TEL")
    assert [list(project.records.get(n).fields) for n in (0, 1)] == [["name"], ["name"]]
    project.configure(show="phone")
    assert project.settings == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mask": ["nmae"]}, "no field 'nmae'"),
        ({"mask": ["entity"]}, "is hidden"),
        ({"mask": ["name"], "show": ["name"]}, "one choice"),
        ({"hide": ["name", "number", "emails"]}, "at least one field"),
        ({"mask": True}, "wrong kind"),
        ({"reveal": "no"}, "True or False"),
    ],
)
def test_a_choice_that_cannot_be_made_changes_nothing(clinic, changes, message):
    before = clinic.settings
    with pytest.raises(InputError, match=message):
        clinic.configure(**changes)
    assert clinic.settings == before


def test_the_command_adds_to_what_is_masked_and_lists_every_field(clinic, tmp_path):
    arguments = [
        "--instance",
        str(tmp_path / "instance"),
        "configure",
        "clinic",
        "--mask",
        "name",
        "--no-reveal",
    ]
    lines = CliRunner().invoke(main, arguments).output.splitlines()
    assert {"reveal: False", "field name: masked", "field number: masked", "field entity: hidden"} <= set(
        lines
    )
