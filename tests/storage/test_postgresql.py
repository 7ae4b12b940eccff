from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from reviewapp import InputError, StorageError, Workspace
from tests.serving import ApiClient, running_server


@pytest.mark.storage
def test_a_copied_workspace_scores_the_same_and_goes_on(tmp_path, people, people_pairs, postgresql_url):
    workspace = Workspace(tmp_path)
    project = workspace.create_project("people", records=people, pairs=people_pairs, hide=["entity"])
    for answer in ["match", "non-match"] * 20:
        project.judge(project.next_task("kim"), answer)
    with Workspace(url=postgresql_url) as target:
        workspace.copy_to(target)
        copy = target.project("people")
        assert copy.score().to_dict() == project.score().to_dict()
        for answer in ["match", "non-match"] * 10:
            task = copy.next_task("lee")
            assert task == project.next_task("lee")
            for each in (copy, project):
                each.judge(task, answer)
        with pytest.raises(InputError, match="already holds"):
            workspace.copy_to(target)


@pytest.mark.storage
def test_two_servers_never_give_out_one_pair_twice(postgresql_url, people, people_pairs):
    def review(client):
        with closing(client.connection):
            task, seen = client.post("next"), []
            for _ in range(15):
                seen.append((task["left"]["id"], task["right"]["id"]))
                task = client.post("judgements", task=task["id"], answer="match")
            return seen

    with Workspace(url=postgresql_url) as workspace:
        project = workspace.create_project("p", records=people, pairs=people_pairs, hide=["entity"])
        project.configure(rechecks=False)  # Those give a pair out again on purpose.
        tokens = [
            project.team.invite(f"r{n}") and workspace.accounts.new_api_token(f"r{n}") for n in range(20)
        ]
        with running_server(postgresql_url) as (_, one), running_server(postgresql_url) as (_, other):
            clients = [ApiClient([one, other][n % 2], "p", token) for n, token in enumerate(tokens)]
            with ThreadPoolExecutor(20) as threads:
                served = Counter(pair for seen in threads.map(review, clients) for pair in seen)
        assert set(served.values()) == {1}
        assert len(project.truth()) == 300


@pytest.mark.storage
def test_a_slow_writer_of_one_project_holds_up_no_other(postgresql_url, people, people_pairs, monkeypatch):
    with Workspace(url=postgresql_url) as workspace, Workspace(url=postgresql_url) as elsewhere:
        slow, other = (
            workspace.create_project(name, records=people, pairs=people_pairs, widen=False) for name in "ab"
        )
        monkeypatch.setattr("reviewapp.store.database.LOCK_WAIT_SECONDS", 0.5)
        with slow._store.write():
            other.judge(other.next_task("kim"), "match")
            with pytest.raises(StorageError, match="locked"):
                elsewhere.project("a").next_task("kim")
        assert len(other.truth()) == 1
