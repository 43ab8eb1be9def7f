"""How many calls to a rate-limited CDN pass before a takedown's, behind another key's edits."""

import http.server
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from rig.bench import Bench
from rig.process import wait_until
from rig.workload import code_of


def start_cdn(bench: Bench, calls: list[tuple[float, set[str]]]) -> str:
    """Notes the time and the codes of each call."""

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            calls.append((time.monotonic(), {url.rpartition("/")[2] for url in body["urls"]}))
            self.send_response_only(204)
            self.end_headers()

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    bench.callback(server.shutdown)
    return f"http://127.0.0.1:{server.server_port}/"


def run(bench: Bench) -> None:
    edits = bench.size(10_000, 100)
    *edited, by_admin, by_owner = (code_of(number) for number in range(edits + 2))
    postgres = bench.postgres()
    postgres.add_links([*edited, by_admin, by_owner])
    postgres.sql(
        f"UPDATE links SET owner = CASE code WHEN '{by_owner}' THEN 'other' ELSE 'busy' END")
    calls: list[tuple[float, set[str]]] = []
    # Cloudflare's default limits. A short run has a batch as much smaller.
    service = bench.service(postgres, settings=f"""
        [[cdn]]
        kind = 'webhook'
        url = '{start_cdn(bench, calls)}'
        batch = {edits // 100}
        rate = '{bench.size("25/5m", "25/25s")}'""")
    busy = bench.cli(postgres, "keys", "add", "busy", "--rate", "unlimited")

    def send(key: str, method: str, code: str, body: str | None = None) -> None:
        response = service.request(method, f"/api/links/{code}", body, {
            "Authorization": f"Bearer {key}", "Content-Type": "application/json"})
        if response.status >= 300:
            raise RuntimeError(f"{method} {code} gave {response.status}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda code: send(busy, "PATCH", code, '{"url": "https://example.com/new"}'),
                      edited))

    def measure(who: str, code: str, *rights: str) -> None:
        send(bench.cli(postgres, "keys", "add", *rights), "DELETE", code)
        disabled = time.monotonic()
        wait_until("its first purge", lambda: any(code in codes for _, codes in calls))
        purged = next(at for at, codes in calls if code in codes)
        # Without edges to report the change, its purge falls due after purge.delay.
        before = sum(disabled + 0.4 < at < purged for at, _ in calls)
        bench.report.row(f"calls before {who} first purge, behind {edits:,} edits",
                         f"{before}, after {purged - disabled:.1f} s", "0", before == 0)

    measure("an admin's", by_admin, "admin", "--admin")
    measure("another owner's", by_owner, "other")
