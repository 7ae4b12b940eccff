"""The list of projects, and each one's overview."""

from flask import Blueprint, g, render_template

from reviewapp.project import Project
from reviewapp.web.access import may_create_projects, member, projects, signed_in, user
from reviewapp.web.settings import ORDERS

blueprint = Blueprint("projects", __name__)


@blueprint.get("/")
@signed_in
def index() -> str:
    listed = projects()
    return render_template("projects.html", listed=listed, may_create=may_create_projects())


@blueprint.get("/projects/<name>")
@member
def overview(project: Project) -> str:
    return render_template(
        "overview.html",
        settings=project.settings,
        pace=project.history.pace(user().name),
        status=project.status() if g.is_coordinator else None,
        progress=None if g.is_coordinator else project.queue.progress(user().name, update=True),
        orders=ORDERS,
    )
