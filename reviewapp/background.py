"""Serving the pages for a notebook or a script, until it ends.

The server is a process of its own, so a busy cell does not slow the review page, and Flask stays out of here.
"""

import atexit
import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode, urlsplit

from reviewapp.accounts.accounts import Accounts
from reviewapp.accounts.team import Team
from reviewapp.errors import InputError, StorageError
from reviewapp.store.database import Database
from reviewapp.store.transaction import ProjectStore


@dataclass(frozen=True)
class ReviewServer:
    url: str
    """The link that signs in."""
    _process: _Process = field(repr=False)

    def stop(self) -> None:
        """For every project that it serves. Its links stop working, and all answers are kept."""
        self._process.stop()

    def _ipython_display_(self) -> None:
        """The link has just been printed."""


class _Process:
    def __init__(self, database: Database, order: str) -> None:
        self._accounts = Accounts(database)
        self.tokens: list[str] = []
        self.child = subprocess.Popen(
            [sys.executable, "-P", "-m", "reviewapp.web.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Interrupting a cell signals the kernel's whole group.
        )
        atexit.register(self.stop)
        assert self.child.stdin and self.child.stdout
        print(order, file=self.child.stdin, flush=True)  # Not an argument: it may hold a password.
        reply = json.loads(self.child.stdout.readline() or "{}")
        if "url" not in reply:
            self.stop()
            raise InputError(reply.get("error", "The server did not start. `reviewapp serve` will say why."))
        self.url: str = reply["url"]

    def stop(self) -> None:
        atexit.unregister(self.stop)
        self.child.kill()
        with self.child:  # Closes its pipes, and waits.
            pass
        with suppress(StorageError):  # The workspace may be gone by now.
            while self.tokens:  # A saved notebook holds them.
                self._accounts.end_link(self.tokens.pop())


_running: dict[str, _Process] = {}


def serve(store: ProjectStore, name: str, reviewer: str | None, port: int, url: str | None) -> ReviewServer:
    """Asking again gives a new link to the same server."""
    database = store.database
    if database.is_sqlite and not database.path:
        raise InputError("A rehearsal is only in memory, so it cannot be served.")
    if url and not port:
        raise InputError("With a url, also give the port that its proxy passes requests to.")
    where = (
        {"folder": str(database.path.parent), "url": ""}
        if database.path
        else {"url": database.engine.url.render_as_string(hide_password=False)}
    )
    order = json.dumps({"workspace": where, "server": {"port": port, "url": url}})
    if order not in _running or _running[order].child.poll() is not None:
        _running[order] = _Process(database, order)
    process, token = _running[order], Team(store).sign_in_link(reviewer)
    process.tokens.append(token)
    page = f"{urlsplit(process.url).path}/projects/{quote(name)}/review"
    return ReviewServer(f"{process.url}/sign-in/link/{token}?{urlencode({'next': page}, safe='/')}", process)
