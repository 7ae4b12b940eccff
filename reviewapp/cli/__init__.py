"""The `reviewapp` command. Its modules load heavy libraries only inside the commands that use them."""

import io
import os
import sys
from typing import Any

import click

from reviewapp.cli import erasing, export, projects, scoring, serving, updating, users
from reviewapp.cli.common import printable
from reviewapp.errors import ReviewAppError


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Windows encodes redirected output in its code page, which lacks most of the world's letters.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ReviewAppError as error:
            raise BadInput(printable(str(error))) from error
        except KeyboardInterrupt:  # Click would exit with 1, which says that a requirement is not met.
            click.echo("\nInterrupted.", err=True)
            ctx.exit(130)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "--instance", metavar="DIR", help="The workspace's folder. Default: $REVIEWAPP_INSTANCE, else ./instance."
)
@click.version_option(package_name="reviewapp")
def main(instance: str | None) -> None:
    """Clerical review and ground truth for record linkage. Start with `reviewapp demo`."""
    # The matrices are small. BLAS threads only spin beside the server's own, and slow each start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


for command in (
    serving.demo,
    serving.serve,
    serving.backup,
    serving.copy_to,
    projects.create,
    updating.update,
    projects.add_matcher,
    projects.remove_matcher,
    projects.import_labels,
    projects.withdraw_import,
    erasing.erase,
    projects.configure,
    projects.status,
    projects.simulate,
    export.export,
    scoring.score,
    scoring.compare,
    users.user,
    users.audit_log,
):
    main.add_command(command)
