import os
import pickle
import re
import socket
import time
from dataclasses import asdict
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pandas as pd
import pytest
from jupyter_client.manager import start_new_kernel

from reviewapp import InputError, NotFoundError
from reviewapp.report.tasks import displayable
from tests.conftest import PASSWORD

ROOT = Path(__file__).parents[2]
CELLS = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "notebooks.md").read_text("utf-8"), re.DOTALL)


def browse(url):
    with build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar())).open(url, timeout=60) as page:
        return page.read().decode()


def test_the_manuals_cells_run_twice_in_a_kernel_whose_server_ends_with_it(tmp_path):
    def run(cell):
        outputs = []
        reply = kernel.execute_interactive(
            cell, output_hook=lambda sent: outputs.append(sent["content"]), timeout=300
        )
        assert reply["content"]["status"] == "ok", outputs
        return "".join(each.get("text") or "".join(each.get("data", {}).values()) for each in outputs)

    variables = os.environ | {"PYTHONPATH": str(ROOT), "IPYTHONDIR": str(tmp_path)}
    manager, kernel = start_new_kernel(cwd=tmp_path, env=variables)
    try:
        first = "\n".join(map(run, CELLS))
        run("project.judge(project.next_task('lee'), 'match')")
        second = "\n".join(map(run, CELLS))
        assert run("len(project.truth())") == "1"
        assert "only the 100 pairs that you gave, create the project with widen=False" in second
        assert "<mark>" in second and "keeps its labels" in second
        links = re.findall(r"http://\S+", first + "\n" + second)
        assert len(links) == 2 and len({link.partition("/sign-in")[0] for link in links}) == 1
        manager.interrupt_kernel()
        assert all("data-task=" in browse(link) for link in links)
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)
    with pytest.raises(OSError):
        for _ in range(600):
            browse(links[0].partition("/sign-in")[0] + "/health")
            time.sleep(0.1)


@pytest.mark.storage
def test_a_link_signs_in_by_name_until_the_server_stops(workspace, tiny):
    project = tiny("ab", name="Łódź 100% #1?")
    server = project.review("kim")
    try:
        assert re.search(r"(?s)<bdi>kim</bdi>.*data-task=", browse(server.url))
    finally:
        server.stop()
    assert [(each.name, each.role) for each in project.team.members()] == [("kim", "reviewer")]
    with pytest.raises(NotFoundError):
        workspace.accounts.sign_in_by_link(re.search(r"link/(\w+)", server.url)[1])


def test_a_port_in_use_is_an_error(tiny):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="Cannot listen"):
        tiny("ab").review(port=taken.getsockname()[1])


def test_the_notebooks_account_neither_keeps_a_project_from_the_owner_nor_takes_a_password(workspace, tiny):
    team = tiny("ab").team
    team.sign_in_link(None)
    workspace.accounts.accept(workspace.accounts.first_link(), PASSWORD, name="ann")
    assert [each.name for each in team.members() if each.role == "coordinator"] == ["(notebook)", "ann"]
    with pytest.raises(InputError, match="only from a notebook"):
        workspace.accounts.accept(team.reset("(notebook)"), PASSWORD)


def test_only_the_same_input_opens_an_existing_project(workspace, people, people_pairs, tmp_path):
    given = {"records": people, "pairs": people_pairs, "widen": False}
    made = workspace.create_project("people", **given)
    made.judge(made.next_task("kim"), "match")
    made.configure(threshold=0.9)
    assert len(workspace.create_project("people", **given).truth()) == 1
    retyped = people.assign(entity=people["entity"].shift(1, fill_value=people["entity"].iloc[-1]))
    for change in [
        {"records": retyped},
        {"pairs": people_pairs[1:]},
        {"threshold": 0.7},
        {"hide": ["entity"]},
        {"seed": 2**40},
        {"exist_ok": False},
        {"actor": "ann"},
    ]:
        with pytest.raises(InputError, match="already a project"):
            workspace.create_project("people", **given | change)


def test_following_the_note_gives_just_the_pairs_that_were_passed(workspace, people, people_pairs):
    given = people_pairs[["id_l", "id_r"]].head(20)
    project = workspace.create_project("few", records=people, pairs=given, widen=False)
    assert "only the 20 pairs that you gave, configure it with record_reviews=False" in repr(project)
    project.configure(record_reviews=False)
    asked = set()
    while task := project.next_task("kim", records=True):
        asked.add(frozenset([task.left.id, task.right.id]))
        project.judge(task, "non-match")
    assert asked == set(map(frozenset, given.to_numpy()))


def test_tasks_display_as_tables_of_text_and_stay_plain_data(workspace):
    records = pd.DataFrame({"id": ["a", "b"], "name": ["<b>Ann", "<b>Anne"], "answer": ["secret", "secret"]})
    project = workspace.create_project("two", records=records, hide=["answer"])
    project.configure(record_reviews=False)
    pair = project.next_task("kim")
    for task in (pair, displayable(project.record_reviews.next_task("lee"), project.records)):
        table = task._repr_html_()
        assert table.count("&lt;b&gt;") == 2 and "<b>" not in table and "secret" not in table
        assert pickle.loads(pickle.dumps(task)) == task and "_repr_html_" not in asdict(task)
