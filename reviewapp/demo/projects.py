"""The sample projects: one to label, and one with simulated answers that shows a report at once."""

from dataclasses import replace

from reviewapp.demo.matchers import MATCHERS
from reviewapp.demo.people import invent_people
from reviewapp.domain import Progress
from reviewapp.errors import InputError
from reviewapp.workspace import Workspace

ACCOUNT = "(demo)"
FRESH, SIMULATED = "demo", "demo-simulated"
RECORDS, SEED, SIMULATED_ANSWERS = 2000, 1, 400
FRESH_SEED = 4  # A few draws in a hundred are of any pair at all. With this seed, none of the first ten is.

DEFINITION = "Both records describe the same person."
GUIDELINES = (
    "People move house, marry and use nicknames, so one difference settles little.\n"
    "Twins share a surname, an address and a date of birth. A parent and a child can share a name.\n"
    "Answer unsure when the records do not say enough."
)
REASONS = (
    "Too little information",
    "Could be twins",
    "Could be parent and child",
    "Looks like a typing error",
)


def make_demo(workspace: Workspace, progress: Progress) -> str:
    """Makes the sample projects that are absent, and returns the token of a link that signs in to them."""
    for name in (FRESH, SIMULATED):
        if name not in workspace.project_names():
            progress(f"Making the project {name}")
            _make(workspace, name)
        elif ACCOUNT not in [member.name for member in workspace.project(name).team.members()]:
            # The link would open a project of real people to whoever has it.
            raise InputError(
                f"This workspace has its own project called {name!r}. Run the demo in another folder: "
                "reviewapp --instance demo-workspace demo"
            )
    return workspace.accounts.demo_link(ACCOUNT)


def _make(workspace: Workspace, name: str) -> None:
    people = invent_people(RECORDS, SEED)
    (main, match), *others = MATCHERS.items()
    records = {"people": people.drop(columns="entity")}
    project = workspace.create_project(
        name,
        records=records,
        pairs=match(people),
        matcher=main,
        seed=FRESH_SEED if name == FRESH else SEED,
        actor=ACCOUNT,
    )
    for other, match in others:
        project.add_matcher(match(people), name=other)
    fields = [
        replace(field, name=field.name.replace("_", " ").capitalize()) for field in project.settings.fields
    ]
    project.configure(fields=fields, definition=DEFINITION, guidelines=GUIDELINES, reasons=REASONS)
    if name == SIMULATED:
        truth = people[["id", "entity"]].rename(columns={"entity": "cluster_id"})
        project.answer_from(project.oracle(truth), SIMULATED_ANSWERS)
