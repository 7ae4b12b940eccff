"""Whose a name is, and who can close an account."""

import pytest
from click.testing import CliRunner

from reviewapp import InputError
from reviewapp.accounts.tokens import Purpose
from reviewapp.cli import main
from tests.conftest import PASSWORD


@pytest.fixture
def user(tmp_path):
    return lambda line: CliRunner().invoke(
        main, ["--instance", str(tmp_path / "instance"), "user", *line.split()]
    )


@pytest.mark.parametrize("project_name", ["tiny", "other"])
def test_a_removed_name_is_not_given_out_again_unasked(workspace, tiny, sign_in, user, project_name):
    project = tiny("ab")
    ann, _ = sign_in(project, "ann"), sign_in(project, "Dee", "reviewer")
    tiny("ab", name="other").team.invite("ann", "coordinator")
    project.judge(project.next_task("Dee"), "match")
    unused = project.team.reset("Dee")
    project.team.remove("Dee")
    assert workspace.accounts.holder(unused, Purpose.INVITATION) is None

    team = workspace.project(project_name).team
    page = ann.submit(f"/projects/{project_name}/team", person="Dee", role="reviewer").text
    assert "confirm that you mean them" in page
    refused = user(f"add Dee --project {project_name}")
    assert refused.exit_code == 2 and "--existing" in refused.output
    for add in (team.invite, team.sign_in_link):
        for name in ("Dee", " dee"):
            with pytest.raises(InputError, match="another"):
                add(name)
    assert [each.name for each in team.members()] == ["ann"]
    assert "/sign-in/invitation/" in user(f"add Dee --project {project_name} --existing").output


def test_the_first_coordinator_deactivates_someone_of_any_project(workspace, tiny, sign_in):
    workspace.accounts.accept(workspace.accounts.first_link(), PASSWORD, name="ann")
    ann, theirs = sign_in(tiny("ab"), "ann"), tiny("ab", name="theirs")
    lee = sign_in(theirs, "lee")
    theirs.team.remove("ann")
    assert lee.submit("/accounts/deactivate", person="ann", confirmed="yes").status_code == 403
    assert ann.submit("/accounts/deactivate", person="ann", confirmed="yes").status_code == 403
    assert "Deactivate lee?" in ann.submit("/accounts/deactivate", person="lee").text
    assert lee.get("/").status_code == 200
    ann.submit("/accounts/deactivate", person="lee", confirmed="yes")
    assert lee.get("/").status_code == 302 and "Deactivated" in ann.get("/accounts").text
    latest = theirs.team.log().page()[0][0]
    assert (latest.actor, latest.action, latest.detail) == ("ann", "account deactivated", "lee")


def test_the_command_deactivates_even_the_first_coordinator(workspace, tiny, user):
    tiny("ab")
    session = workspace.accounts.accept(workspace.accounts.first_link(), PASSWORD, name="ann")
    assert user("list").output == "ann: password; coordinator of tiny\n"
    assert (user("deactivate nobody").exit_code, user("deactivate ann").exit_code) == (2, 0)
    assert user("list").output == "ann: deactivated; coordinator of tiny\n"
    assert workspace.accounts.holder(session, Purpose.SESSION) is None
    assert workspace.accounts.first_link() is None
