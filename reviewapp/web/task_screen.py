"""What pair review and record review share: one form, answered with a page or with just its screen."""

from typing import Any

from flask import make_response, redirect, render_template, request
from flask_wtf import FlaskForm
from werkzeug.wrappers import Response
from wtforms import IntegerField
from wtforms.validators import Optional
from wtforms.widgets import HiddenInput

from reviewapp.errors import InputError
from reviewapp.project import Project

FRAGMENT = "X-Fragment"


class TaskForm(FlaskForm):  # type: ignore[misc]
    # Both are tickets, so that a request sent twice, or from a stale tab, touches no other task.
    task = IntegerField(widget=HiddenInput(), validators=[Optional()])
    last = IntegerField(widget=HiddenInput(), validators=[Optional()])

    @property
    def ticket(self) -> int:
        return self.task.data or 0

    def check(self) -> None:
        if not self.validate():
            name, errors = next(iter(self.errors.items()))
            raise InputError(f"{name}: {errors[0]}")


def wants_fragment() -> bool:
    return FRAGMENT in request.headers


def render_screen(
    project: Project, screen: dict[str, Any], *, last: int | None = None, **context: Any
) -> Response:
    """`screen` names its template and has its form. `last` is the ticket of the task that Undo reopens."""
    screen["form"].last.data = last
    context |= {**screen, "settings": project.settings}
    if not wants_fragment():
        return make_response(render_template("review/page.html", **context))
    return make_response(render_template(screen["screen"], **context), {FRAGMENT: "1"})


def leave_for(url: str) -> Response:
    """The page's script takes a redirect for a lapsed sign-in, so it is told the address instead."""
    return make_response("", {FRAGMENT: "1", "X-Next": url}) if wants_fragment() else redirect(url, 303)
