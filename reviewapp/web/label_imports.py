"""The imports of labels, and withdrawing one."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from reviewapp.errors import NotFoundError
from reviewapp.project import Project
from reviewapp.web.access import coordinator

blueprint = Blueprint("label_imports", __name__, url_prefix="/projects/<name>/imported-labels")


@blueprint.get("")
@coordinator
def page(project: Project) -> ResponseReturnValue:
    return render_template("label_imports.html", imports=project.label_imports(), confirming=False)


@blueprint.route("/<int:number>", methods=["GET", "POST"])
@coordinator
def withdraw(project: Project, number: int) -> ResponseReturnValue:
    if request.method == "POST":
        flash(" ".join(project.withdraw_import(number)), "success")
        return redirect(url_for(".page", name=project.name), 303)
    if not (chosen := [each for each in project.label_imports() if each.id == number]):
        raise NotFoundError("There is no such import, or it is withdrawn already.")
    return render_template("label_imports.html", imports=chosen, confirming=True)
