"""Runs jobs in processes of their own, and kills them at a chosen write."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from sqlalchemy import Engine, event

from reviewapp import Workspace
from reviewapp.review.planning import open_round
from reviewapp.store import schema


def migrate(folder):
    schema.MIGRATIONS = Path("migrations")
    Workspace(folder)


JOBS = {
    "create": lambda folder: Workspace(folder).create_project(
        "new", records="records.csv", pairs="labels.csv", widen=False
    ),
    "labels": lambda folder: Workspace(folder).project("tiny").import_labels("labels.csv"),
    "matcher": lambda folder: Workspace(folder).project("tiny").add_matcher("labels.csv"),
    "update": lambda folder: Workspace(folder).project("tiny").update("records.csv", pairs="labels.csv"),
    "round": lambda folder: open_round(Workspace(folder).project("tiny")._store),
    "migration": migrate,
}


@contextmanager
def job_runner(inputs):
    """Gives `run(job, folder, write, delay)`, which returns the number of writes, or minus the signal."""

    def run(job, folder, write=0, delay=0):
        print(json.dumps([job, str(folder), write, delay]), file=runner.stdin, flush=True)
        return int(runner.stdout.readline())

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-P", __file__], cwd=inputs, text=True, **pipes) as runner:
        yield run


def work(job, folder, write, delay):
    writes, killer = 0, threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL))

    @event.listens_for(Engine, "after_cursor_execute")
    def count(connection, cursor, statement, *_):
        nonlocal writes
        if statement.split()[0] in ("INSERT", "UPDATE", "DELETE", "CREATE"):
            writes += 1
            if writes == write:
                killer.start()
                if not delay:
                    killer.join()

    JOBS[job](folder)
    if write:
        killer.join()
    os._exit(writes)


if __name__ == "__main__":
    # Forking a process that has loaded the libraries saves seconds a kill.
    for module in (
        "reviewapp.importing.creating",
        "reviewapp.importing.updating",
        "alembic.command",
        "pandas",
    ):
        import_module(module)
    for line in sys.stdin:
        if not (child := os.fork()):
            work(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
