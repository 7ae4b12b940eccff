"""oidc-provider-mock on loopback: an OpenID Connect provider that signs in whoever is named on its page.

It needs an older Authlib than the product does, so `make test` gives it an environment of its own.
"""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import requests

from tests.serving import required

PYTHON = Path(sys.prefix, "provider", "bin", "python")
SERVE = """
import oidc_provider_mock, werkzeug.serving
app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)

@app.after_request
def ask_no_other_host(response):  # Its page names a stylesheet on the internet.
    response.headers["Content-Security-Policy"] = "default-src 'none'"
    return response

server = werkzeug.serving.make_server("127.0.0.1", 0, app, threaded=True)
print(server.port, flush=True)
server.serve_forever()
"""


@contextmanager
def running_provider(callback):
    """Gives the issuer, and the id and secret of a client whose people are sent back to `callback` alone."""
    command, plain_http = [required(PYTHON), "-c", SERVE], os.environ | {"AUTHLIB_INSECURE_TRANSPORT": "1"}
    with subprocess.Popen(command, env=plain_http, stdout=subprocess.PIPE) as process:
        try:
            issuer = f"http://127.0.0.1:{int(process.stdout.readline())}"
            client = requests.post(f"{issuer}/oauth2/clients", json={"redirect_uris": [callback]}).json()
            yield issuer, client["client_id"], client["client_secret"]
        finally:
            process.kill()
