"""Long work in the background, whose progress any server process can report."""

import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

from sqlalchemy import delete, insert, select, update

from reviewapp.domain import Progress
from reviewapp.errors import NotFoundError, ReviewAppError, StorageError, log_fault
from reviewapp.store.database import Database
from reviewapp.store.models import JobRow, now

REPORT_EVERY_SECONDS = 1
GIVEN_UP_AFTER = timedelta(minutes=2)  # Without a report: its process has ended.
KEPT_FOR = timedelta(days=1)


@dataclass(frozen=True)
class Job:
    state: Literal["running", "done", "failed"]
    step: str  # For a failed job, what went wrong.
    result: Any = None


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def start(self, user_id: int, work: Callable[[Progress], Any], project_id: int | None = None) -> str:
        """Returns the job's token. What `work` returns must fit in JSON."""
        token = secrets.token_hex(16)
        with self._database.write() as connection:
            connection.execute(delete(JobRow).where(JobRow.changed_at < now() - KEPT_FOR))
            row = {"token": token, "user_id": user_id, "project_id": project_id}
            connection.execute(insert(JobRow).values(**row, state="running", step="Starting"))
        threading.Thread(target=self._run, args=(token, work), daemon=True).start()
        return token

    def get(self, user_id: int, token: str) -> Job:
        with self._database.read() as connection:
            row = connection.execute(select(JobRow.__table__).filter_by(user_id=user_id, token=token)).first()
        if row is None:
            raise NotFoundError("There is no such import, or it ended long ago.")
        if row.state == "running" and row.changed_at < now() - GIVEN_UP_AFTER:
            return Job("failed", "The server stopped during this import. Start it again.")
        return Job(row.state, row.step, row.result)

    def _run(self, token: str, work: Callable[[Progress], Any]) -> None:
        steps = ["Starting"]
        with ThreadPoolExecutor(1) as worker:
            future = worker.submit(work, steps.append)
            while not wait([future], REPORT_EVERY_SECONDS).done:
                self._report(token, Job("running", steps[-1]))
        try:
            self._report(token, Job("done", "Done", future.result()))
        except ReviewAppError as error:
            self._report(token, Job("failed", str(error)))
        except Exception as error:
            log_fault(error)
            self._report(token, Job("failed", "Something went wrong. The server's log says where."))

    def _report(self, token: str, job: Job) -> None:
        with suppress(StorageError), self._database.write() as connection:
            connection.execute(update(JobRow).filter_by(token=token).values(vars(job)))
