"""Serving the application with waitress."""

import ctypes
import gc
import ipaddress
import logging
import platform
import re
import socket
import threading
import time
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from flask import request
from waitress.server import create_server
from waitress.task import ThreadedTaskDispatcher

from reviewapp.errors import InputError, ReviewAppError
from reviewapp.tables.limits import MAX_UPLOAD_BYTES
from reviewapp.web.access import LOOPBACK
from reviewapp.web.app import create_app
from reviewapp.web.single_sign_on import Provider
from reviewapp.workspace import Workspace

CONNECTIONS = 400
ERASING_RETRY_SECONDS = 30
M_ARENA_MAX = -8  # From malloc.h: the number of heaps that threads share.
EVERY_ADDRESS = ("0.0.0.0", "::")


class _ThreadForEachRequest(ThreadedTaskDispatcher):
    """With a fixed number of threads, requests that wait for a locked database would hold up all others."""

    def add_task(self, task: Any) -> None:
        with self.lock:
            wanted = self.active_count + len(self.queue) + 1
        if len(self.threads) < wanted <= CONNECTIONS:
            self.set_thread_count(wanted)
        super().add_task(task)


class Server:
    """Listens once it is made, so that `url` can be printed before `run` blocks."""

    def __init__(
        self,
        workspace: Workspace,
        host: str,
        port: int,
        url: str | None = None,
        *,
        trusted_proxy: str | None = None,
        provider: Provider | None = None,
    ) -> None:
        url = _checked_url(url) if url else ""
        public, trust = urlsplit(url), _trust_in(trusted_proxy) if trusted_proxy else {}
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
        self.url = url or address
        self._workspace = workspace
        app = create_app(
            workspace, hosts=[name], any_address=host not in LOOPBACK, url=url, provider=provider
        )
        app.teardown_request(_free_scores)
        if platform.libc_ver()[0] == "glibc":  # Or each thread would keep the memory of its largest report.
            ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
        self._server = create_server(
            app,
            sockets=[listener],
            _dispatcher=_ThreadForEachRequest(),
            url_scheme=public.scheme or "http",
            url_prefix=unquote(public.path, "latin-1"),  # As WSGI holds a path.
            max_request_body_size=MAX_UPLOAD_BYTES,
            connection_limit=CONNECTIONS,
            ident="reviewapp",
            **trust,
        )

    def run(self) -> None:
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A short queue is normal under load.
        gc.freeze()  # What is loaded by now stays, so `_free_scores` need not look through it.
        for work in (self._warm_up, self._finish_erasing):
            threading.Thread(target=work, daemon=True).start()
        self._server.run()

    def _finish_erasing(self) -> None:
        while True:
            time.sleep(ERASING_RETRY_SECONDS)
            with suppress(ReviewAppError):
                self._workspace.finish_erasing()

    def _warm_up(self) -> None:
        """Builds the indexes that a large project's first page would otherwise wait for."""
        for name in self._workspace.project_names():
            with suppress(ReviewAppError):
                self._workspace.project(name).records.warm_up()


def _checked_url(url: str) -> str:
    """As a browser writes it."""
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[\w.~@%+-]+)*/?", url, re.ASCII):
        raise InputError(
            "The --url must look like https://review.example.org or https://example.org:8443/review."
        )
    parts = urlsplit(url.rstrip("/"))
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return parts._replace(netloc=parts.netloc.lower().removesuffix(usual_port)).geturl()


def _trust_in(proxy: str) -> dict[str, Any]:
    """Only for the visitor's address: the public URL says the rest."""
    try:
        address = proxy if proxy == "*" else str(ipaddress.ip_address(proxy))
    except ValueError:
        raise InputError("The --trusted-proxy must be a numeric address, such as 127.0.0.1, or *.") from None
    return {"trusted_proxy": address, "trusted_proxy_headers": {"x-forwarded-for"}}


def _free_scores(_: BaseException | None) -> None:
    """Jinja's macros and their context point at each other, and so keep a page's scores until collected.

    The collector goes by the number of objects, not their size, and would let gigabytes of arrays wait.
    """
    if request.blueprint in ("reports", "projects"):
        gc.collect()
