import io

import pandas as pd
import pytest

from reviewapp.domain import Interval
from reviewapp.stats.measures import UNDEFINED

REPORT = "/projects/people/report"


@pytest.fixture
def client(sign_in, reviewed):
    return sign_in(reviewed, "ann")


def test_every_count_opens_its_pairs_and_exports_them(client, reviewed):
    counts = reviewed.score(threshold=0.4).counts
    for kind, count in counts.items():
        assert f": {count:,}</h1>" in client.get(f"{REPORT}/pairs?kind={kind}&threshold=0.4&page=99").text
        assert (
            len(pd.read_csv(io.StringIO(client.get(f"{REPORT}/pairs.csv?kind={kind}&threshold=0.4").text)))
            == count
        )


def test_the_overview_gives_the_range_of_a_figure_whose_value_is_withheld(app):
    figure = app.jinja_env.get_template("macros.html").module.figure
    assert (figure(Interval(None, 0.2, 0.7)), figure(UNDEFINED).striptags()) == ("0.20 to 0.70", "undefined")


def test_an_upload_is_scored_and_not_stored(client, reviewed, people_pairs):
    def send(text, **fields):
        reply = client.submit(f"{REPORT}/upload", file=(io.BytesIO(text.encode()), "<b>new.csv"), **fields)
        return client.get(reply.location) if reply.location else reply

    text = people_pairs.to_csv(index=False)
    shown = send(text, threshold="0.8").text
    assert reviewed.score(threshold=0.8).headline in shown and "<b>new" not in shown
    refused = send("id_l,id_r\nx,y\n")
    assert refused.status_code == 400 and "unknown" in refused.text
    bare = text.partition("\n")[2]
    assert "set “Column names”" in send(bare).text
    named = {"links-headers": "a,b,c", "links-left_column": "a", "links-right_column": "b"}
    assert reviewed.score().headline in send(bare, **named, **{"links-score_column": "c"}).text
    assert len(reviewed.matchers) == 1


@pytest.mark.parametrize(
    "query",
    [
        "?threshold=nan",
        "?threshold=x",
        "?beta=0",
        "?beta=nan",
        "/pairs?kind=x",
        "/breakdown?by=field:nothing",
    ],
)
def test_a_bad_address_gets_a_message(client, query):
    assert client.get(REPORT + query).status_code == 400


def test_a_matchers_name_is_never_taken_for_a_path(client, tmp_path, people_pairs):
    people_pairs.to_csv(path := tmp_path / "pairs.csv", index=False)
    assert client.get(REPORT, query_string={"matcher": str(path)}).status_code == 404


def test_a_correction_of_no_record_changes_nothing(client, reviewed):
    before = reviewed.score().counts
    for left in ("-1", "999999", "x", str(10**30)):
        assert client.submit(f"{REPORT}/correct", left=left, right="1", answer="match").status_code in (
            400,
            404,
        )
    assert reviewed.score().counts == before


def test_undoing_a_correction_restores_the_ruling_before_it_and_no_more(client, reviewed, sign_in):
    reviewed.adjudication.rule("bo", 0, 1, "non-match")
    pair = {"left": 0, "right": 1}
    client.submit(f"{REPORT}/correct", answer="match", **pair)
    assert sign_in(reviewed, "bo").submit(f"{REPORT}/undo", **pair).status_code == 400
    assert reviewed.adjudication.case(0, 1).label == "match"
    assert [client.submit(f"{REPORT}/undo", **pair).status_code for _ in range(2)] == [303, 400]
    case = reviewed.adjudication.case(0, 1)
    assert (case.label, [each.standing for each in case.judgements]) == ("non-match", [True, False])


def test_an_upload_is_its_uploaders_alone(client, reviewed, sign_in, people_pairs):
    file = (io.BytesIO(people_pairs.to_csv(index=False).encode()), "new.csv")
    address = client.submit(f"{REPORT}/upload", file=file).location
    assert [each.get(address).status_code for each in (client, sign_in(reviewed, "bo"))] == [200, 404]


def test_a_project_with_no_matcher_is_offered_the_upload(workspace, people, sign_in):
    client = sign_in(workspace.create_project("bare", records=people, hide=["entity"]), "ann")
    assert client.get("/projects/bare/report").location.endswith("/upload")
    assert client.get("/projects/bare/report/compare").location.endswith("/import")
