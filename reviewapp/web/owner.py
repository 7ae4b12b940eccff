"""The first coordinator's pages: every account, and the whole workspace's audit log."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from reviewapp.web.access import owner, user, workspace
from reviewapp.web.audit import log_page
from reviewapp.web.team import confirm

blueprint = Blueprint("owner", __name__, url_prefix="/accounts")


@blueprint.get("")
@owner
def accounts() -> str:
    return render_template("accounts.html", accounts=workspace().accounts.listed())


@blueprint.post("/deactivate")
@owner
def deactivate() -> ResponseReturnValue:
    person = request.form["person"]
    if "confirmed" not in request.form:
        return confirm("deactivate", person, url_for(".accounts"))
    workspace().accounts.deactivate(person, by=user().name)
    flash(f"{person} can no longer sign in. A reset lets them back.", "success")
    return redirect(url_for(".accounts"))


@blueprint.route("/log", methods=["GET", "POST"])
@owner
def log() -> ResponseReturnValue:
    return log_page(workspace().accounts.log(by=user().name), "workspace")
