"""Commands that serve and look after a workspace."""

import os
from typing import TYPE_CHECKING, Any

import click

from reviewapp.cli.common import open_workspace, progress, say_where
from reviewapp.cli.users import invitation_link
from reviewapp.errors import InputError

if TYPE_CHECKING:
    from reviewapp.web.server import Server
    from reviewapp.web.single_sign_on import Provider
    from reviewapp.workspace import Workspace

port_option = click.option("--port", type=click.IntRange(0, 65535), default=5000, show_default=True)


@click.command()
@port_option
def demo(port: int) -> None:
    """Serve sample projects of invented people, and print a link that signs you in."""
    from reviewapp.demo.projects import make_demo

    workspace = open_workspace(create=True, serving=True)
    server = _listen(workspace, "127.0.0.1", port)
    with progress() as step:
        token = make_demo(workspace, step)
    click.echo("Open this link. Stop the server with Ctrl+C.", err=True)
    click.echo(f"{server.url}/sign-in/demo/{token}")
    server.run()


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets other machines in.")
@port_option
@click.option(
    "--url", envvar="REVIEWAPP_URL", help="The address that people use, if a proxy stands in front."
)
@click.option(
    "--trusted-proxy",
    metavar="ADDRESS",
    envvar="REVIEWAPP_TRUSTED_PROXY",
    help="The proxy's own address. Its X-Forwarded-For header then tells visitors apart.",
)
@click.option(
    "--oidc-issuer",
    metavar="URL",
    envvar="REVIEWAPP_OIDC_ISSUER",
    help="An OpenID Connect provider, for single sign-on. Put the secret in REVIEWAPP_OIDC_CLIENT_SECRET.",
)
@click.option(
    "--oidc-client-id", metavar="ID", envvar="REVIEWAPP_OIDC_CLIENT_ID", help="As the provider gave it."
)
@click.option(
    "--passwords/--no-passwords",
    default=True,
    envvar="REVIEWAPP_PASSWORDS",
    help="Whether passwords work beside single sign-on (default).",
)
def serve(host: str, port: int, url: str | None, trusted_proxy: str | None, **sign_on: Any) -> None:
    """Serve the review pages and the HTTP API."""
    provider = _provider(**sign_on)
    workspace = open_workspace(create=True, serving=True)
    server = _listen(workspace, host, port, url=url, trusted_proxy=trusted_proxy, provider=provider)
    if url and not trusted_proxy:
        click.echo(
            "Warning: without --trusted-proxy, wrong passwords sent through a proxy count against everyone.",
            err=True,
        )
    if token := workspace.accounts.first_link():
        click.echo(
            "Open this link, once, to become the first coordinator. Stop the server with Ctrl+C.", err=True
        )
        click.echo(invitation_link(server.url, token))
    else:
        click.echo("Serving. Stop with Ctrl+C.", err=True)
        click.echo(server.url)
    server.run()


@click.command()
@click.argument("file")
def backup(file: str) -> None:
    """Copy the whole workspace to one new file. People can go on reviewing."""
    workspace = open_workspace()
    workspace.backup(file)
    click.echo(f"Backed up {workspace.location} to {file}")


@click.command()
@click.argument("url")
def copy_to(url: str) -> None:
    """Copy the SQLite workspace into an empty PostgreSQL database. Stop the server first.

    \b
    reviewapp copy-to postgresql://reviewapp@db.example.org/reviewapp
    """
    from reviewapp.workspace import Workspace

    with Workspace(url=url) as target:
        open_workspace(url="").copy_to(target)
        click.echo(f"Copied to {target.location}. Set REVIEWAPP_DATABASE_URL to use it.")


def _provider(oidc_issuer: str | None, oidc_client_id: str | None, passwords: bool) -> Provider | None:
    from reviewapp.web.single_sign_on import Provider

    if oidc_issuer and oidc_client_id:
        return Provider(
            oidc_issuer, oidc_client_id, os.environ.get("REVIEWAPP_OIDC_CLIENT_SECRET"), passwords
        )
    if oidc_issuer or oidc_client_id or not passwords:
        raise InputError(
            "Single sign-on, and so --no-passwords, needs both --oidc-issuer and --oidc-client-id."
        )
    return None


def _listen(workspace: Workspace, host: str, port: int, **options: Any) -> Server:
    from reviewapp.web.server import Server

    server = Server(workspace, host, port, **options)
    workspace.accounts.remember_url(server.url)
    say_where(workspace)
    return server
