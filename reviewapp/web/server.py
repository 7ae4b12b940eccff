"""Serving the application with waitress."""

import ctypes
import gc
import logging
import platform
import re
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from flask import request
from waitress.server import create_server

from reviewapp.errors import InputError, ReviewAppError
from reviewapp.tables.limits import MAX_UPLOAD_BYTES
from reviewapp.web.app import LOOPBACK, create_app
from reviewapp.workspace import Workspace

THREADS = 32  # Enough that requests which wait for a locked database leave some for the others.
M_ARENA_MAX = -8  # From malloc.h: the number of heaps that threads share.
EVERY_ADDRESS = ("0.0.0.0", "::")


class Server:
    """Listens once it is made, so that `url` can be printed before `run` blocks."""

    def __init__(self, workspace: Workspace, host: str, port: int, public_url: str | None = None) -> None:
        if public_url and not re.fullmatch(r"https?://[\w.-]+(:\d+)?/?", public_url):
            raise InputError("The --url must look like https://review.example.org, with no path.")
        public = urlsplit(public_url or "")
        try:
            listener = socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except OSError as error:
            raise InputError(
                f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port."
            ) from error
        name = socket.gethostname() if host in EVERY_ADDRESS else host
        address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        self.url = public_url.rstrip("/") if public_url else address
        self._workspace = workspace
        hosts = [name, *filter(None, [public.hostname])]
        app = create_app(
            workspace, hosts=hosts, any_address=host not in LOOPBACK, https=public.scheme == "https"
        )
        app.teardown_request(_free_scores)
        if platform.libc_ver()[0] == "glibc":  # Or each thread would keep the memory of its largest report.
            ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
        self._server = create_server(
            app,
            sockets=[listener],
            threads=THREADS,
            url_scheme=public.scheme or "http",
            max_request_body_size=MAX_UPLOAD_BYTES,
            connection_limit=400,
            ident="reviewapp",
        )

    def run(self) -> None:
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A short queue is normal under load.
        gc.freeze()  # What is loaded by now stays, so `_free_scores` need not look through it.
        threading.Thread(target=self._warm_up, daemon=True).start()
        self._server.run()

    def _warm_up(self) -> None:
        """Builds the indexes that a large project's first page would otherwise wait for."""
        for name in self._workspace.project_names():
            with suppress(ReviewAppError):
                self._workspace.project(name).records.warm_up()


def _free_scores(_: BaseException | None) -> None:
    """Jinja's macros and their context point at each other, and so keep a page's scores until collected.

    The collector goes by the number of objects, not their size, and would let gigabytes of arrays wait.
    """
    if request.blueprint in ("reports", "projects"):
        gc.collect()
