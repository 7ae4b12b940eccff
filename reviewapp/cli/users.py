"""Commands for accounts and the audit log."""

import click

from reviewapp.cli.common import open_workspace, say
from reviewapp.domain import Role

url_option = click.option(
    "--url", envvar="REVIEWAPP_URL", help="The server's address. Default: where it was last served."
)


def invitation_link(url: str | None, token: str) -> str:
    return f"{(url or 'http://127.0.0.1:5000').rstrip('/')}/sign-in/invitation/{token}"


@click.group()
def user() -> None:
    """Add people, recover their accounts, and manage API tokens."""


@user.command()
@click.argument("name")
@click.option("--project", required=True, metavar="NAME")
@click.option("--role", type=click.Choice([*map(str, Role)]), default="reviewer", show_default=True)
@click.option("--existing", is_flag=True, help="This is the same person who was removed under this name.")
@url_option
def add(name: str, project: str, role: str, existing: bool, url: str | None) -> None:
    """Add someone to a project, and print their invitation link."""
    workspace = open_workspace()
    if token := workspace.project(project).team.invite(name, role, existing=existing or None):
        click.echo(f"Give {name} this link. It works once, within a week.", err=True)
        click.echo(invitation_link(url or workspace.accounts.url(), token))
    else:
        click.echo(f"{name} is now a {role} of {project}, with the account that already has this name.")


@user.command()
@click.argument("name")
@url_option
def reset(name: str, url: str | None) -> None:
    """Recover an account: end its sign-in, sessions and tokens, and print a new invitation link."""
    accounts = open_workspace().accounts
    click.echo(invitation_link(url or accounts.url(), accounts.recovery_link(name)))


@user.command()
@click.argument("name")
def deactivate(name: str) -> None:
    """Stop any account from signing in or using its tokens. Its answers stay, and a reset restores it."""
    open_workspace().accounts.deactivate(name)
    say([f"{name} can no longer sign in. `reviewapp user reset` restores the account."])


@user.command("list")
def list_accounts() -> None:
    """List the accounts, with how each signs in and its roles."""
    say(
        "; ".join([f"{each.name}: {each.state}", *(f"{role} of {name}" for name, role in each.roles.items())])
        for each in open_workspace().accounts.listed()
    )


@user.command()
@click.argument("name")
def token(name: str) -> None:
    """Print a new API token. It is shown only once."""
    click.echo(open_workspace().accounts.new_api_token(name))


@user.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Revoke all of a user's API tokens."""
    click.echo(f"Tokens revoked: {open_workspace().accounts.revoke_api_tokens(name)}")


@click.command()
@click.argument("name", required=False)
@click.option("-o", "--output", required=True, metavar="FILE", help="CSV, unless its ending says otherwise.")
def audit_log(name: str | None, output: str) -> None:
    """Write a project's audit log or, without a name, the whole workspace's, deleted projects included."""
    from reviewapp.tables.writing import write_table

    workspace = open_workspace()
    write_table((workspace.project(name).team.log() if name else workspace.accounts.log()).export(), output)
