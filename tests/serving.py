"""The real server in a process of its own, and a client for its HTTP API."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest


def required(*names):
    """The path of a program, by any of its names. Without it a test skips, but fails in CI."""
    if not (found := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {names[0]}")
    return found


def environment(workspace_at):
    name = "REVIEWAPP_DATABASE_URL" if "://" in str(workspace_at) else "REVIEWAPP_INSTANCE"
    return {**os.environ, name: str(workspace_at)}


@contextmanager
def reserved_port():
    """Bound but not listening: no other program is given it, and a server can still take it."""
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@contextmanager
def running_server(workspace_at, command="serve", *options):
    """Gives the process and the link that it printed."""
    arguments = [sys.executable, "-m", "reviewapp", command, "--port", "0", *options]
    with subprocess.Popen(
        arguments, env=environment(workspace_at), stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


class ApiClient:
    def __init__(self, link, project, token):
        self.connection = http.client.HTTPConnection(urlsplit(link).netloc, timeout=120)
        self.project, self.headers = project, {"Authorization": f"Bearer {token}"}

    def send(self, method, path, body=None):
        self.connection.request(method, f"/api/projects/{self.project}/{path}", body, self.headers)
        response = self.connection.getresponse()
        reply = response.read()
        assert response.status == 200, reply
        return reply

    def get(self, path):
        return self.send("GET", path)

    def post(self, path, **body):
        return json.loads(self.send("POST", path, json.dumps(body).encode()))["task"]
