"""Serves the stages' pages on loopback. Dagster serves no files, and a browser will not follow a link to one."""

import socket
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hoc_pipeline.graph.stage import Stage
from hoc_pipeline.stages.graph import STAGES
from hoc_pipeline.storage.stamps import digest
from hoc_pipeline.storage.workspace import Workspace

_PORTS = range(20_000, 30_000)  # below those that the system hands out


def page_url(workspace: Workspace, stage: Stage) -> str:
    """It follows from the workspace's path, so a link in Dagster's history works whenever the UI is up."""
    return f"http://127.0.0.1:{_port(workspace)}/{digest(str(workspace.root))[:8]}/{stage.asset}"


def serve_pages(workspace: Workspace) -> None:
    pages = {page_url(workspace, s): workspace.path(s.name) / s.page for s in STAGES.values() if s.page}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path = pages.get(f"http://{self.headers['Host']}{self.path}")
            if path is None or not path.is_file():
                self.send_error(HTTPStatus.NOT_FOUND, "It has not been built yet")
                return
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(path.read_bytes())

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        allow_reuse_port = hasattr(socket, "SO_REUSEPORT")  # on a reload, the new process starts before the old ends

    with suppress(OSError):  # another program has the port, and the asset still shows the page's path
        threading.Thread(target=Server(("127.0.0.1", _port(workspace)), Handler).serve_forever, daemon=True).start()


def _port(workspace: Workspace) -> int:
    return _PORTS[int(digest(str(workspace.root)), 16) % len(_PORTS)]
