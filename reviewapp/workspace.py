"""A workspace: one database of projects and accounts."""

import logging
import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Self, Unpack

from sqlalchemy import bindparam, select

from reviewapp.accounts.accounts import Accounts
from reviewapp.accounts.tokens import User
from reviewapp.domain import LinkType, Progress, no_progress
from reviewapp.errors import InputError, NotFoundError, StorageError
from reviewapp.formats.records import RecordsInput
from reviewapp.project import Project
from reviewapp.review import imports
from reviewapp.review.queue import Planner
from reviewapp.store.copying import copy_workspace
from reviewapp.store.database import Database
from reviewapp.store.jobs import Jobs
from reviewapp.store.models import ProjectRow, TaskRow, now
from reviewapp.store.purging import UnfinishedError, purge
from reviewapp.store.schema import is_made, migrate
from reviewapp.store.transaction import LOCAL_ACTOR, Cache, ProjectStore
from reviewapp.store.uploads import Uploads
from reviewapp.tables.options import ReadOptions
from reviewapp.tables.reading import TableInput

DATABASE_FILE = "reviewapp.sqlite"

_PROJECT_ID = select(ProjectRow.id).where(ProjectRow.name == bindparam("name"))


class Workspace:
    """The SQLite database in `folder`, or the PostgreSQL database at `url`.

    As on the command line, `url` defaults to REVIEWAPP_DATABASE_URL (give "" to ignore that), and `folder`
    to REVIEWAPP_INSTANCE or `./instance`. One that does not exist is made when it is first needed, unless
    `create` is false. With `plan_ahead`, as in the server, rounds are planned in the background, so the
    queue also depends on timing.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        url: str | None = None,
        create: bool = True,
        plan_ahead: bool = False,
    ) -> None:
        if url := (os.environ.get("REVIEWAPP_DATABASE_URL") if url is None else url):
            self._unopened = Database.on_server(url)
        else:
            folder = Path(folder or os.environ.get("REVIEWAPP_INSTANCE") or "instance").expanduser().resolve()
            self._unopened = Database.in_file(folder / DATABASE_FILE)
        self.location = self._unopened.location
        self._plan_ahead = plan_ahead
        self._shared: dict[int, tuple[Cache, Planner]] = {}
        self.existed = is_made(self._unopened)
        if self.existed:
            _ = self._database  # Migrates an older one now, and refuses a newer one.
            if problem := self.finish_erasing():
                logging.getLogger("reviewapp").warning(problem)
        elif not create:
            raise NotFoundError(
                f"There is no workspace at {self.location}. Name its folder with --instance, or make one "
                "with `reviewapp create` or `reviewapp demo`."
            )

    @cached_property
    def _database(self) -> Database:
        if path := self._unopened.path:
            try:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                if not path.exists():
                    path.touch(mode=0o600)  # SQLite gives its other files the same mode.
            except OSError as error:
                raise StorageError(f"Cannot make a workspace in {path.parent}: {error.strerror}.") from error
        migrate(self._unopened)
        return self._unopened

    @property
    def accounts(self) -> Accounts:
        return Accounts(self._database)

    @property
    def uploads(self) -> Uploads:
        return Uploads(self._database)

    @property
    def jobs(self) -> Jobs:
        return Jobs(self._database)

    def create_project(
        self,
        name: str,
        *,
        records: RecordsInput | None = None,
        pairs: TableInput | None = None,
        matcher: str | None = None,
        threshold: float | None = None,
        hide: Sequence[str] | Mapping[str, Sequence[str]] = (),
        link_type: str | None = None,
        widen: bool = True,
        budget: int = 20,
        blocking: Sequence[str] = (),
        seed: int | None = None,
        sample_records: float | None = None,
        band: tuple[float, float] | None = None,
        exist_ok: bool = True,
        actor: str = LOCAL_ACTOR,
        progress: Progress = no_progress,
        **options: Unpack[ReadOptions],
    ) -> Project:
        """Loads records and, if given, a matcher's output (`pairs`, stored under the name `matcher`).

        `widen` adds built-in candidates to the pool: at most `budget` pairs a record, and only among records
        that agree on a `blocking` field if any is named. `hide` columns reach neither reviewers nor features.
        `sample_records` keeps that fraction of the records, with their pairs and partners. By default a
        linkage is sampled only if it is too large to hold. `band` starts the band order.
        With `exist_ok`, the same call again opens the project that it made, with its labels.
        """
        from reviewapp.importing import creating, repeating

        name = creating.checked_project_name(name)
        request = creating.Request(
            name=name,
            records=records,
            pairs=pairs,
            matcher=matcher,
            threshold=threshold,
            hide=hide,
            link_type=LinkType(link_type) if link_type else None,
            widen=widen,
            budget=budget,
            blocking=blocking,
            seed=seed,
            sample_records=sample_records,
            band=band,
            options=options,
        )
        if is_made(self._unopened):
            if exist_ok and actor == LOCAL_ACTOR and name in self.project_names():
                project = self.project(name)
                project.notes = repeating.check_same(project._store, request, progress)
                return project
            with self._database.read() as connection:
                creating.refuse_taken_name(connection, name)
        draft = repeating.with_recipe(creating.draft(request, progress))
        progress("Saving")
        notes = creating.save(self._database, draft, actor)
        project = self.project(name, actor=actor)
        project.notes = notes
        imports.finish(project._store)
        return project

    def project(self, name: str, *, actor: str = LOCAL_ACTOR) -> Project:
        """`actor` is who the audit log names for what is done through the returned object."""
        with self._database.read() as connection:
            project_id = connection.scalar(_PROJECT_ID, {"name": name}) if name.isprintable() else None
        if project_id is None:
            known = ", ".join(self.project_names()) or "none"
            raise NotFoundError(f"There is no project {name!r} in {self.location}. Projects: {known}.")
        return self._open(project_id, name, actor)

    def project_of(self, user: User, name: str) -> Project:
        """For a signed-in user, who learns nothing of other projects."""
        if name not in user.memberships:
            raise NotFoundError("There is no such project, or you are not a member of it.")
        return self._open(user.memberships[name].project_id, name, user.name)

    def _open(self, project_id: int, name: str, actor: str) -> Project:
        cache, planner = self._shared.setdefault(project_id, ({}, Planner(ahead=self._plan_ahead)))
        return Project(name, ProjectStore(self._database, project_id, cache, actor), planner)

    def project_names(self) -> list[str]:
        with self._database.read() as connection:
            return sorted(connection.scalars(select(ProjectRow.name)))

    def is_under_review(self) -> bool:
        """Whether a pair was lent to anyone in the last minute."""
        if not self.existed:
            return False
        with self._database.read() as connection:
            latest = connection.scalar(select(TaskRow.changed_at).order_by(TaskRow.id.desc()).limit(1))
        return latest is not None and now() - latest < timedelta(minutes=1)

    def finish_erasing(self) -> str | None:
        """Finishes any erasure or deletion that could not be, or says what is still in its way."""
        try:
            purge(self._database, wait=False)
        except UnfinishedError as error:
            return str(error)
        return None

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole workspace to one new SQLite file, while people go on reviewing."""
        target = Path(path)
        if target.exists():
            raise InputError(f"{target} exists. Give a backup a new name, so that it never replaces one.")
        if self._database.is_sqlite:
            self._database.back_up(target)
            return
        copy = Database.in_memory()
        migrate(copy)
        copy_workspace(self._database, copy)
        copy.back_up(target)

    def copy_to(self, other: Workspace) -> None:
        """Copies everything into an empty workspace, such as one on PostgreSQL."""
        copy_workspace(self._database, other._database)

    def close(self) -> None:
        self._unopened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
