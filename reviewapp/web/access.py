"""Who may use which route. Every view says so with a decorator; one that does not is closed to all."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import wraps
from typing import Any
from urllib.parse import quote

from flask import abort, current_app, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import UserMixin, current_user

from reviewapp.accounts.tokens import Purpose, User
from reviewapp.domain import Role
from reviewapp.project import Project
from reviewapp.workspace import Workspace

LOOPBACK = ("localhost", "127.0.0.1", "::1")

View = Callable[..., ResponseReturnValue]


class Access(Enum):
    PUBLIC = auto()
    SIGNED_IN = auto()
    ANY_COORDINATOR = auto()
    OWNER = auto()
    MEMBER = auto()
    COORDINATOR = auto()


@dataclass
class Visitor(UserMixin):  # type: ignore[misc]
    """A signed-in user. The cookie holds the session's token, which the database can revoke."""

    user: User
    token: str

    @property
    def name(self) -> str:
        return self.user.name

    def get_id(self) -> str:
        return self.token


def workspace() -> Workspace:
    found: Workspace = current_app.extensions["workspace"]
    return found


def user() -> User:
    found: User = g.user
    return found


def projects() -> list[tuple[Project, Role]]:
    """The user's projects, by name."""
    return [
        (workspace().project_of(user(), name), each.role) for name, each in sorted(user().memberships.items())
    ]


def may_create_projects() -> bool:
    is_coordinator = any(each.role == Role.COORDINATOR for each in user().memberships.values())
    return user().owner or is_coordinator or workspace().accounts.has_deleted_a_project(user().name)


def this_page() -> str:
    """Its path as the browser has it. `request.path` lacks the sub-path that the server may be under."""
    return quote(request.root_path + request.path, safe="/@+")


def load_visitor(token: str) -> Visitor | None:
    found = workspace().accounts.holder(token, Purpose.SESSION)
    return Visitor(found, token) if found else None


def _allow(access: Access) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(**arguments: Any) -> ResponseReturnValue:
            if access in (Access.MEMBER, Access.COORDINATOR):
                del arguments["name"]
                return view(g.project, **arguments)
            return view(**arguments)

        guarded.access = access  # type: ignore[attr-defined]
        return guarded

    return decorate


public = _allow(Access.PUBLIC)
signed_in = _allow(Access.SIGNED_IN)
any_coordinator = _allow(Access.ANY_COORDINATOR)
owner = _allow(Access.OWNER)
# These two take the route's <name>, and pass the view that `Project` as its first argument.
member = _allow(Access.MEMBER)
coordinator = _allow(Access.COORDINATOR)


def check_access() -> ResponseReturnValue | None:
    """Runs before every request, and before its body is read."""
    if request.endpoint in (None, "static"):
        return None
    access = getattr(current_app.view_functions[request.endpoint], "access", None)
    if access == Access.PUBLIC:
        return None
    if (found := _identify()) is None:
        if request.blueprint == "api":
            abort(401, "Send a valid API token, as `Authorization: Bearer TOKEN`.")
        if request.method != "GET":
            abort(401, "Your sign-in has lapsed, so this was not saved. Sign in again, then send it again.")
        here = f"{this_page()}?{request.query_string.decode(errors='replace')}"
        return redirect(url_for("auth.sign_in", next=here.removesuffix("?")))
    g.user = found
    if access in (Access.MEMBER, Access.COORDINATOR):
        name = (request.view_args or {})["name"]
        g.project = workspace().project_of(found, name)
        g.project_id = found.memberships[name].project_id
        g.is_coordinator = found.memberships[name].role == Role.COORDINATOR
    allowed: dict[Access, Callable[[], bool]] = {
        Access.SIGNED_IN: lambda: True,
        Access.MEMBER: lambda: True,
        Access.COORDINATOR: lambda: g.is_coordinator,
        Access.ANY_COORDINATOR: may_create_projects,
        Access.OWNER: lambda: found.owner,
    }
    if access is None or not allowed[access]():
        who = "the workspace's first coordinator" if access == Access.OWNER else "coordinators"
        abort(403, f"This is for {who} only.")
    return None


def check_same_project() -> None:
    """An address has only a project's name, which a new project can have taken since the page was opened."""
    is_form = request.method == "POST" and request.blueprint != "api"
    if is_form and "project_id" in g and request.form.get("project_id", g.project_id, int) != g.project_id:
        abort(409, "This page is of an earlier project of this name, which is deleted. Nothing was saved.")


def _identify() -> User | None:
    # The API takes no cookie, which is why it needs no CSRF token.
    if request.blueprint == "api":
        given = request.authorization
        token = given.token if given and given.type == "bearer" else None
        return workspace().accounts.holder(token, Purpose.API) if token else None
    return current_user.user if current_user.is_authenticated else None
