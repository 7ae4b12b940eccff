"""Signing in and out, invitations, and the user's own account."""

import re

from flask import Blueprint, abort, current_app, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user, login_user, logout_user
from flask_wtf import FlaskForm
from wtforms import IntegerField, PasswordField, StringField
from wtforms.validators import EqualTo, InputRequired, NumberRange

from reviewapp.accounts.accounts import FIRST_COORDINATOR
from reviewapp.accounts.passwords import SHORTEST
from reviewapp.accounts.tokens import Purpose
from reviewapp.errors import InputError, NotAllowedError
from reviewapp.web.access import load_visitor, public, signed_in, user, workspace

blueprint = Blueprint("auth", __name__)


class SignInForm(FlaskForm):  # type: ignore[misc]
    name = StringField("Name", [InputRequired()], render_kw={"autocomplete": "username", "autofocus": True})
    password = PasswordField("Password", [InputRequired()], render_kw={"autocomplete": "current-password"})


class NewPasswordForm(FlaskForm):  # type: ignore[misc]
    password = PasswordField(
        "New password",
        [InputRequired()],
        description=f"At least {SHORTEST} characters. A few unrelated words are good.",
        render_kw={"autocomplete": "new-password"},
    )
    again = PasswordField(
        "The same again",
        [InputRequired(), EqualTo("password", "The two passwords differ.")],
        render_kw={"autocomplete": "new-password"},
    )


class InvitationForm(NewPasswordForm):
    name = StringField("Your name", [InputRequired()], render_kw={"autocomplete": "username"})


class ChangePasswordForm(NewPasswordForm):
    old = PasswordField("Present password", [InputRequired()], render_kw={"autocomplete": "current-password"})


class RevokeForm(FlaskForm):  # type: ignore[misc]
    token = IntegerField(validators=[NumberRange(1, 2**31 - 1)])


@blueprint.get("/health")
@public
def health() -> ResponseReturnValue:
    workspace().project_names()  # Fails if the database cannot be read.
    return {"status": "ok"}


@blueprint.route("/sign-in", methods=["GET", "POST"])
@public
def sign_in() -> ResponseReturnValue:
    form, status = SignInForm(), 200
    if _takes_password(form):
        try:
            token = workspace().accounts.sign_in(
                form.data["name"], form.data["password"], request.remote_addr or ""
            )
            return enter(token, request.args.get("next", ""))
        except (InputError, NotAllowedError) as error:
            form.form_errors.append(str(error))
            status = 429 if isinstance(error, NotAllowedError) else 400
    return render_template("sign_in.html", form=form), status


@blueprint.route("/sign-in/invitation/<token>", methods=["GET", "POST"])
@public
def invitation(token: str) -> ResponseReturnValue:
    invited = workspace().accounts.holder(token, Purpose.INVITATION)
    if invited is None:
        abort(404, "This link has been used or has run out. Sign in, or ask your coordinator for a new link.")
    form, first = InvitationForm(), invited.name == FIRST_COORDINATOR
    if not first:
        del form.name
    if _takes_password(form):
        try:
            return enter(
                workspace().accounts.accept(token, form.data["password"], name=form.data.get("name"))
            )
        except InputError as error:
            form.form_errors.append(str(error))
    return render_template("invitation.html", form=form, invited=None if first else invited.name)


@blueprint.get("/sign-in/link/<token>")
@blueprint.get("/sign-in/demo/<token>")
@public
def demo(token: str) -> ResponseReturnValue:
    return enter(workspace().accounts.sign_in_by_link(token), request.args.get("next", ""))


@blueprint.post("/sign-out")
@signed_in
def sign_out() -> ResponseReturnValue:
    workspace().accounts.sign_out(user(), current_user.token)
    logout_user()
    session.clear()
    return redirect(url_for("auth.sign_in"))


@blueprint.route("/account", methods=["GET", "POST"])
@signed_in
def account() -> ResponseReturnValue:
    form = ChangePasswordForm()
    if _takes_password(form):
        try:
            address = request.remote_addr or ""
            token = workspace().accounts.change_password(
                user(), form.data["old"], form.data["password"], address
            )
            flash("Your password is changed.", "success")
            return enter(token, url_for("auth.account"))
        except InputError as error:
            form.form_errors.append(str(error))
    return _account_page(form)


@blueprint.post("/account/tokens")
@signed_in
def new_token() -> ResponseReturnValue:
    """Through a redirect, since reloading the answer to a POST would make another."""
    session["new token"] = workspace().accounts.new_api_token(user().name, by=user().name)
    return redirect(url_for("auth.account"), 303)


@blueprint.post("/account/tokens/revoke")
@signed_in
def revoke_token() -> ResponseReturnValue:
    form = RevokeForm()
    if form.validate_on_submit():
        workspace().accounts.revoke_api_tokens(user().name, form.token.data, by=user().name)
        flash("The token is revoked.", "success")
    return redirect(url_for("auth.account"))


def _account_page(form: ChangePasswordForm) -> str:
    tokens = workspace().accounts.api_tokens(user().name)
    (own,) = (each for each in workspace().accounts.listed() if each.name == user().name)
    return render_template(
        "account.html", form=form, own=own, tokens=tokens, new_token=session.pop("new token", None)
    )


def _takes_password(form: FlaskForm) -> bool:
    if form.is_submitted() and not current_app.config["PASSWORDS"]:
        abort(403, "Passwords are turned off here. Use single sign-on.")
    return bool(form.validate_on_submit())


def enter(session_token: str, onward: str = "") -> ResponseReturnValue:
    login_user(load_visitor(session_token))
    on_this_site = re.fullmatch(r"/(?![/\\])[^\x00-\x1f]*", onward)
    return redirect(onward if on_this_site else url_for("projects.index"))
