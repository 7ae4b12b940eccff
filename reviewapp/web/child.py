"""The server that `background.py` starts. It reads one line of JSON, and answers with one."""

import json
import sys
import threading

from reviewapp.errors import ReviewAppError
from reviewapp.web.server import Server
from reviewapp.workspace import Workspace


def main() -> None:
    order = json.loads(sys.stdin.readline())
    try:
        workspace = Workspace(**order["workspace"], create=False, plan_ahead=True)
        server = Server(workspace, "127.0.0.1", **order["server"])
    except ReviewAppError as error:
        print(json.dumps({"error": str(error)}))
        return
    threading.Thread(target=server.run, daemon=True).start()
    print(json.dumps({"url": server.url}), flush=True)
    sys.stdin.read()  # Until the parent ends, however it does.


if __name__ == "__main__":
    main()
