"""A mock CDN that takes purges as a webhook does."""

import http.server
import json
import threading
from collections.abc import Callable

from rig.bench import Bench


def start_webhook(bench: Bench, on_call: Callable[[set[str]], None]) -> str:
    """Hands over the codes of each call. Returns its URL."""

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            on_call({url.rpartition("/")[2] for url in body["urls"]})
            self.send_response_only(204)
            self.end_headers()

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    bench.callback(server.shutdown)
    return f"http://127.0.0.1:{server.server_port}/"
