"""What the commands share."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from reviewapp.domain import Progress, TrainedOn
from reviewapp.errors import InputError

if TYPE_CHECKING:
    from reviewapp.workspace import Workspace


trained_on_option = click.option(
    "--trained-on",
    type=click.Choice([*map(str, TrainedOn)]),
    help="Which of the labels the matcher learnt from: none, the train split, or all.",
)


def open_workspace(
    *, url: str | None = None, create: bool = False, serving: bool = False, give_way: bool = True
) -> Workspace:
    from reviewapp.workspace import Workspace

    context = click.get_current_context()
    folder = context.find_root().params.get("instance")
    workspace = context.with_resource(Workspace(folder, url=url, create=create, plan_ahead=serving))
    # On a small machine, an import at full speed would double the time that reviewers wait.
    if sys.platform != "win32" and give_way and not serving and workspace.is_under_review():
        os.nice(10)
    return workspace


def say_where(workspace: Workspace) -> None:
    click.echo(
        f"{'Using the' if workspace.existed else 'Made a'} workspace at {workspace.location}", err=True
    )


def printable(text: str) -> str:
    """Names and ids come from users' files, and must not be able to steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def say(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(printable(line))


def confirm(question: str, otherwise: str) -> None:
    try:
        click.confirm(question, abort=True, err=True)
    except click.Abort as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        raise InputError(f"{otherwise} Answer y, or add --yes.") from None


@contextmanager
def progress() -> Iterator[Progress]:
    """A spinner on a terminal, else a line for each step, on standard error."""
    if not sys.stderr.isatty():
        yield lambda step: click.echo(f"{step}...", err=True)
        return
    from rich.console import Console

    with Console(stderr=True).status("Starting") as status:
        yield status.update
