"""A project's people: who they are, how good their work is, and what they did."""

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import BooleanField, SelectChoice, SelectField, StringField
from wtforms.validators import InputRequired

from reviewapp.domain import Role
from reviewapp.errors import InputError
from reviewapp.project import Project
from reviewapp.report import wording
from reviewapp.web.access import coordinator, this_page, user
from reviewapp.web.audit import log_page

# What a change is called, and what it does, for the changes that are confirmed first.
CONFIRMED = {
    "reset": (
        "Reset the account of {}",
        "They are signed out, and their API tokens stop working. You get a link that lets them back in.",
    ),
    "deactivate": (
        "Deactivate {}",
        "Their API tokens stop working, and they cannot sign in until they are reset. Their answers stay.",
    ),
    "remove": ("Remove {}", "They lose their access to this project. Their answers stay, and still count."),
    "demote": (
        "Make {} a reviewer",
        "That is you. You lose the reports and settings, and only another coordinator can give them back.",
    ),
}

blueprint = Blueprint("team", __name__, url_prefix="/projects/<name>/team")


class InviteForm(FlaskForm):  # type: ignore[misc]
    person = StringField("Name", [InputRequired()], description="Their answers are kept under it.")
    role = SelectField(
        "Role", choices=[SelectChoice(role.value, role.capitalize()) for role in Role], default=Role.REVIEWER
    )
    existing = BooleanField("This person already has an account here, under this name")


class PersonForm(FlaskForm):  # type: ignore[misc]
    person = StringField(validators=[InputRequired()])
    change = SelectField(
        choices=[*map(SelectChoice, ["reset", "deactivate", "remove", "set-aside", "restore"])]
    )


@blueprint.route("", methods=["GET", "POST"])
@coordinator
def page(project: Project) -> ResponseReturnValue:
    form = InviteForm()
    if form.validate_on_submit():
        person = form.data["person"].strip()
        if person == user().name and form.role.data == Role.REVIEWER and "confirmed" not in request.form:
            return confirm("demote", person, this_page(), role=Role.REVIEWER)
        try:
            token = project.team.invite(person, form.role.data, existing=form.existing.data)
        except InputError as error:
            form.form_errors.append(error.cause)
        else:
            if token:
                return _with_link(project, person, token)
            flash(f"{person} is now a {form.role.data}, and signs in as before.", "success")
            return redirect(
                url_for("projects.overview" if person == user().name else "team.page", name=project.name)
            )
    return _render(project, form)


@blueprint.post("/change")
@coordinator
def change(project: Project) -> ResponseReturnValue:
    form = PersonForm()
    if not form.validate_on_submit():
        raise InputError("Choose a person and what to do.")
    person = form.data["person"]
    if form.change.data in CONFIRMED and "confirmed" not in request.form:
        return confirm(
            form.change.data, person, url_for("team.page", name=project.name), change=form.change.data
        )
    if form.change.data == "reset":
        return _with_link(project, person, project.team.reset(person))
    act, message = {
        "deactivate": (project.team.deactivate, "{} can no longer sign in. A reset lets them back."),
        "remove": (project.team.remove, "{} has left this project. Their answers stay."),
        "set-aside": (
            project.quality.set_aside,
            "{}'s answers are set aside, and their pairs are queued again.",
        ),
        "restore": (project.quality.restore, "{}'s answers count again."),
    }[form.change.data]
    act(person)
    flash(message.format(person), "success")
    return redirect(url_for("team.page", name=project.name))


@blueprint.route("/log", methods=["GET", "POST"])
@coordinator
def log(project: Project) -> ResponseReturnValue:
    return log_page(project.team.log(), project.name)


def confirm(kind: str, person: str, back: str, /, **fields: str) -> str:
    title, effect = CONFIRMED[kind]
    fields |= {"person": person, "confirmed": "yes"}
    return render_template(
        "team_confirm.html", title=title.format(person), effect=effect, fields=fields, back=back
    )


def _with_link(project: Project, person: str, token: str) -> ResponseReturnValue:
    """Through a redirect: reloading the answer to a POST would replace the link that was just handed on."""
    session["invitation"] = person, token
    return redirect(url_for("team.page", name=project.name))


def _render(project: Project, form: InviteForm) -> str:
    invited, token = session.pop("invitation", ("", None))
    link = token and url_for("auth.invitation", token=token, _external=True)
    members, work = project.team.members(), project.quality.report()
    return render_template(
        "team.html",
        mistakes=wording.mistakes(work.error_rate),
        form=form,
        members=members,
        work=work,
        invited=invited,
        link=link,
    )
