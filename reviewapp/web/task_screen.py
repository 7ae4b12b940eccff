"""What pair review and record review share: one form, answered with a page or with just its screen."""

from typing import Any

from flask import make_response, render_template, request
from flask_wtf import FlaskForm
from werkzeug.wrappers import Response
from wtforms import IntegerField
from wtforms.validators import Optional
from wtforms.widgets import HiddenInput

from reviewapp.errors import InputError

FRAGMENT = "X-Fragment"


class TaskForm(FlaskForm):  # type: ignore[misc]
    # Both name their task, so that a request sent twice, or from a stale tab, touches no other.
    task = IntegerField(widget=HiddenInput(), validators=[Optional()])
    last = IntegerField(widget=HiddenInput(), validators=[Optional()])

    def check(self) -> None:
        if not self.validate():
            name, errors = next(iter(self.errors.items()))
            raise InputError(f"{name}: {errors[0]}")


def wants_fragment() -> bool:
    return FRAGMENT in request.headers


def render_screen(page: str, screen: str, **context: Any) -> Response:
    if not wants_fragment():
        return make_response(render_template(page, screen=screen, **context))
    return make_response(render_template(screen, **context), {FRAGMENT: "1"})
