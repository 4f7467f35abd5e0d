"""One server of each kind for a whole pytest run, started when a test first asks for it.

The main pytest process owns the servers, since it outlives its xdist workers. They ask it for
a server's URL over a Unix socket.
"""

import json
import socket
import tempfile
import threading
from contextlib import ExitStack
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer

from tests.support.databases import KINDS
from tests.support.processes import LastWill
from tests.support.servers import server_url


class SharedServers:
    def __init__(self) -> None:
        self._cleanup = ExitStack()
        self._answers: dict[str, dict[str, str]] = {}
        self._starting = {kind: threading.Lock() for kind in KINDS}
        answer = self._answer

        class Handler(StreamRequestHandler):
            def handle(self) -> None:
                kind = self.rfile.readline().decode().strip()
                self.wfile.write(json.dumps(answer(kind)).encode())

        folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="inturn-"))
        self._cleanup.callback(LastWill('rm -rf "$1"', folder).revoke)
        self.address = f"{folder}/servers"
        self._listener = ThreadingUnixStreamServer(self.address, Handler)
        threading.Thread(target=self._listener.serve_forever, args=[0.1], daemon=True).start()

    def _answer(self, kind: str) -> dict[str, str]:
        with self._starting[kind]:
            if kind not in self._answers:
                try:
                    self._answers[kind] = {"url": self._cleanup.enter_context(server_url(kind))}
                except Exception as error:
                    self._answers[kind] = {"error": f"Cannot start a {kind} server: {error}"}
            return self._answers[kind]

    def close(self) -> None:
        self._listener.shutdown()
        self._listener.server_close()  # waits for a server that is still starting
        self._cleanup.close()


def shared_server_url(address: str, kind: str) -> str:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.sendall(f"{kind}\n".encode())
        with connection.makefile() as reply:
            answer = json.load(reply)
    if "error" in answer:
        raise RuntimeError(answer["error"])
    return str(answer["url"])
