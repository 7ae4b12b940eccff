"""Signing in through an OpenID Connect provider. It says who someone is; their roles stay here."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from flask import (
    Blueprint,
    Flask,
    abort,
    current_app,
    flash,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue
from flask_login import current_user

from reviewapp.accounts.accounts import Identity
from reviewapp.errors import InputError
from reviewapp.store.users import checked_name
from reviewapp.web.access import LOOPBACK, public, signed_in, user, workspace
from reviewapp.web.auth import enter

WAIT_SECONDS = 10

blueprint = Blueprint("single_sign_on", __name__)


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str | None = field(default=None, repr=False)
    passwords: bool = True  # Whether they still work beside it.

    def install(self, app: Flask) -> None:
        try:
            from authlib.integrations.flask_client import OAuth
        except ImportError:
            raise InputError('Single sign-on needs Authlib: run pip install ".[oidc]".') from None
        if not self.issuer.startswith("https://") and urlsplit(self.issuer).hostname not in LOOPBACK:
            raise InputError("The --oidc-issuer must look like https://login.example.org/realms/staff.")
        app.config.update(SINGLE_SIGN_ON=True, PASSWORDS=self.passwords)
        app.extensions["provider"] = OAuth(app).register(
            "provider",
            client_id=self.client_id,
            client_secret=self.client_secret,
            server_metadata_url=f"{self.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid email",
                "code_challenge_method": "S256",
                "default_timeout": WAIT_SECONDS,
            },
        )
        app.register_blueprint(blueprint)


@blueprint.get("/sign-in/provider")
@public
def start() -> ResponseReturnValue:
    return redirect(_set_out(onward=request.args.get("next", "")))


@blueprint.post("/sign-in/invitation/<token>/provider")
@public
def accept(token: str) -> ResponseReturnValue:
    name = checked_name(request.form["name"], "user") if "name" in request.form else None
    return _leave_form(_set_out(invitation=token, name=name))


@blueprint.post("/account/provider")
@signed_in
def connect() -> ResponseReturnValue:
    return _leave_form(_set_out(connecting=user().id))


@blueprint.get("/sign-in/callback")
@public
def callback() -> ResponseReturnValue:
    purpose, accounts = session.pop("sign-on", {}), workspace().accounts
    with _provider() as provider:
        token = provider.authorize_access_token()
        # Authlib has checked the signature, issuer, audience, expiry and nonce of an ID token, if one came.
        if "id_token" not in token:
            raise ValueError("The provider sent no ID token.")
    claims = token["userinfo"]
    identity = Identity(claims["iss"], claims["sub"], str(claims.get("email") or claims["sub"]))
    if "invitation" in purpose:
        return enter(accounts.accept(purpose["invitation"], identity, name=purpose["name"]))
    if current_user.is_authenticated and purpose.get("connecting") == current_user.user.id:
        accounts.connect(current_user.user, identity)
        flash(f"You can now sign in as {identity.label}.", "success")
        return redirect(url_for("auth.account"))
    return enter(accounts.sign_in_as(identity, request.remote_addr or ""), purpose.get("onward", ""))


def _set_out(**purpose: Any) -> str:
    """Where to send the browser. `purpose` waits in the cookie for its return."""
    with _provider() as provider:
        url: str = provider.authorize_redirect(url_for(".callback", _external=True)).location
    session["sign-on"] = purpose
    return url


def _leave_form(url: str) -> ResponseReturnValue:
    """The content security policy lets no form be redirected to another site."""
    return render_template("leaving.html", url=url), {"Refresh": f"0; url={url}"}


@contextmanager
def _provider() -> Iterator[Any]:
    from authlib.common.errors import AuthlibBaseError

    try:
        yield current_app.extensions["provider"]
    except (AuthlibBaseError, OSError, ValueError) as error:
        logging.getLogger("reviewapp").error("Single sign-on failed: %r", str(error))
        if isinstance(error, OSError):
            abort(502, "Your organisation's sign-in service cannot be reached. Try again soon.")
        abort(
            403,
            "Your organisation's sign-in service did not confirm who you are. Try again. "
            "If this goes on, tell whoever runs this server: its log has the reason.",
        )
