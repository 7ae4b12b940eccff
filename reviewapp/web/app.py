"""The Flask application."""

import ipaddress
import logging
import mimetypes
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, current_app, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from flask_login import LoginManager
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import HTTPException
from werkzeug.http import HTTP_STATUS_CODES

from reviewapp import assets
from reviewapp.accounts.tokens import digest
from reviewapp.errors import (
    InputError,
    NotAllowedError,
    NotFoundError,
    ReviewAppError,
    StorageError,
    log_fault,
)
from reviewapp.report import numbers
from reviewapp.store.database import DatabaseError
from reviewapp.tables.limits import MAX_UPLOAD_BYTES
from reviewapp.web import (
    access,
    adjudication,
    api,
    auth,
    decision,
    erasing,
    exports,
    history,
    imports,
    label_imports,
    new_project,
    owner,
    projects,
    record_review,
    reports,
    review,
    settings,
    team,
    updating,
)
from reviewapp.web.navigation import navigation
from reviewapp.web.single_sign_on import Provider
from reviewapp.workspace import Workspace

PAGES = (
    adjudication,
    auth,
    decision,
    erasing,
    exports,
    history,
    imports,
    label_imports,
    new_project,
    owner,
    projects,
    record_review,
    reports,
    review,
    settings,
    team,
    updating,
)

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
TYPED = ("comment", "definition", "guidelines")  # The fields that take time to write.
STATUS_OF = {NotFoundError: 404, NotAllowedError: 403, StorageError: 503}
# On Windows, Python would take these from the registry, where other programs often spoil them.
STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(
    workspace: Workspace,
    *,
    hosts: Collection[str] = (),
    any_address: bool = False,
    url: str = "",
    provider: Provider | None = None,
) -> Flask:
    """Answers to loopback, to the names in `hosts` and, with `any_address`, to any numeric address.

    `url` is the address that people use, if a proxy stands in front.
    """
    for ending, kind in STATIC_TYPES.items():
        mimetypes.add_type(kind, ending)
    app = Flask(__name__, template_folder=assets.TEMPLATES, static_folder=assets.STATIC)
    key, public = workspace.accounts.secret_key(), urlsplit(url)
    app.config.update(
        SECRET_KEY=key,
        SERVER_NAME=public.netloc or None,
        # Browsers share cookies between ports, so two workspaces on one machine need two names.
        SESSION_COOKIE_NAME=f"reviewapp-{digest(key)[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=public.scheme == "https",
        SESSION_COOKIE_PATH=public.path or "/",
        PASSWORDS=True,
        MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES,
        WTF_CSRF_TIME_LIMIT=None,  # A page left open over lunch must still save.
    )
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(numbers.FILTERS)
    app.add_template_global(access.this_page)
    app.extensions["workspace"] = workspace
    names = {name.lower() for name in (*access.LOOPBACK, *hosts, public.hostname) if name}
    app.before_request(lambda: _check_host(names, any_address))
    app.before_request(access.check_access)
    CSRFProtect(app).exempt(api.blueprint)
    app.before_request(access.check_same_project)
    logins = LoginManager(app, add_context_processor=True)
    logins.session_protection = None
    logins.user_loader(access.load_visitor)
    app.context_processor(_page_context)
    app.after_request(_add_headers)
    app.register_error_handler(Exception, _explain)
    for module in (api, *PAGES):
        app.register_blueprint(module.blueprint)
    if provider:
        provider.install(app)
    return app


def _check_host(names: set[str], any_address: bool) -> None:
    """Another site can point a name of its own at this server, but not make a browser send one of ours."""
    try:
        host = urlsplit(f"//{request.host}").hostname or ""
        if host in names or (any_address and ipaddress.ip_address(host)):
            # A proxy drops the port or sends a name of its own, and forms' referrers are compared with this.
            request.host = current_app.config["SERVER_NAME"] or request.host
            return
    except ValueError:
        pass
    abort(400, "This server does not answer to that host name. Start it with --url to give its address.")


def _page_context() -> dict[str, Any]:
    project, is_coordinator = g.get("project"), g.get("is_coordinator", False)
    jobs, tabs = navigation(project.name, is_coordinator) if project else ([], [])
    return {"project": project, "is_coordinator": is_coordinator, "jobs": jobs, "tabs": tabs}


def _add_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    if request.is_secure:
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response


def _explain(error: Exception) -> ResponseReturnValue:
    if isinstance(error, CSRFError):
        status, message = 400, "This page is out of date, so nothing was saved. Reload it and try again."
    elif isinstance(error, HTTPException):
        status, message = error.code or 500, error.description or ""
        if status == 413:
            message = f"That is too much to send. An upload can have at most {MAX_UPLOAD_BYTES >> 20:,} MiB."
    elif isinstance(error, DatabaseError):
        logging.getLogger("reviewapp").error("%s", error)
        status, message = 503, error.for_visitors
    elif isinstance(error, ReviewAppError):
        status, message = STATUS_OF.get(type(error), 400), str(error)
    else:
        log_fault(error)
        status, message = 500, "Something went wrong here. Your earlier answers are safe."
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if request.path.startswith("/api/") or request.accept_mimetypes.best == "application/json":
        return jsonify(error=message), status, headers
    if isinstance(error, InputError):
        message = error.cause  # Its remedies are options, for which this page has no form.
    title = HTTP_STATUS_CODES[status].capitalize()
    # A database that cannot be read cannot say who is signed in either.
    if status >= 500:
        g._login_user = None
    page = (
        _lapsed_page()
        if status == 401
        else render_template("error.html", status=status, title=title, message=message)
    )
    return page, status, headers


def _lapsed_page() -> str:
    """Gives back what was typed, if one of this site's own pages sent it."""
    is_ours = (request.referrer or "").startswith(request.root_url)
    is_small = (
        request.mimetype == "application/x-www-form-urlencoded" and (request.content_length or 0) < 1 << 18
    )
    typed = [request.form.get(name) for name in TYPED if is_ours and is_small]
    onward = "/" + request.referrer.removeprefix(request.host_url) if is_ours else None
    return render_template("lapsed.html", typed=list(filter(None, typed)), onward=onward)
