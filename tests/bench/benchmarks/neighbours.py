"""One key's takedowns and creates, while another floods the service."""

import contextlib
import http.client
import json
import multiprocessing
import socket
import statistics
import threading
import time
from collections.abc import Callable

from benchmarks.create import peak_megabytes
from rig.bench import Bench
from rig.servers import HttpServer

SEARCHERS, BATCHERS, NON_READERS = 32, 4, 100
LONG_TARGET = "https://example.com/" + "p" * 7900

# A search that matches nothing examines 10,000 links, and a page of the newest 1,000 is 8 MB.
LINKS = """
INSERT INTO links (code, owner, url, created_at)
SELECT 'c' || n, 'flood', 'https://example.com/' || repeat('p', CASE WHEN n > 19000 THEN 7900
       ELSE 80 END), now() - interval '1 day' + n * interval '1 second'
FROM generate_series(1, 20000) AS n
"""


def flood(service: HttpServer, key: str, seconds: float) -> None:
    """No client heeds Retry-After: each tries again after 50 ms at most."""
    end = time.monotonic() + seconds
    headers = {"Authorization": f"Bearer {key}"}
    batch = json.dumps({"links": [{"url": LONG_TARGET}] * 1000})

    def search() -> None:
        service.request("GET", "/api/links?q=zzz", headers=headers)

    def send_batch() -> None:
        service.request("POST", "/api/links/batch", batch, headers)

    def leave_unread() -> None:
        with socket.create_connection(("127.0.0.1", service.port), timeout=10) as connection:
            connection.sendall(b"GET /api/links?limit=1000 HTTP/1.1\r\n"
                               + f"Authorization: Bearer {key}\r\n\r\n".encode())
            # Letting go now and then frees the key's memory for its other requests.
            time.sleep(2)

    def repeat(action: Callable[[], None]) -> None:
        while time.monotonic() < end:
            with contextlib.suppress(OSError, http.client.HTTPException):
                action()
            time.sleep(0.05)

    actions = [search] * SEARCHERS + [send_batch] * BATCHERS + [leave_unread] * NON_READERS
    threads = [threading.Thread(target=repeat, args=(action,)) for action in actions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def create_and_disable(service: HttpServer, key: str, seconds: float) -> dict[str, list[float]]:
    """Milliseconds, by method."""
    samples: dict[str, list[float]] = {"POST": [], "DELETE": []}

    def timed(method: str, path: str, body: str | None, status: int) -> str:
        start = time.perf_counter()
        response = service.request(method, path, body, {"Authorization": f"Bearer {key}"})
        samples[method].append((time.perf_counter() - start) * 1e3)
        if response.status != status:
            raise RuntimeError(f"{method} got {response.status}: {response.body}")
        return response.body

    end = time.monotonic() + seconds
    while time.monotonic() < end:
        link = json.loads(timed("POST", "/api/links", '{"url": "https://example.com/"}', 201))
        timed("DELETE", f"/api/links/{link['code']}", None, 204)
        time.sleep(0.01)
    return samples


def run(bench: Bench) -> None:
    postgres = bench.postgres()
    postgres.sql(LINKS)
    postgres.sql("ANALYZE links")
    service = bench.service(postgres, bench.redis(cpu=None))
    flooder, other = (bench.cli(postgres, "keys", "add", owner, "--rate", "unlimited")
                      for owner in ("flood", "other"))
    seconds = bench.size(20, 2)

    # In a process of its own, so that its threads do not delay the measuring one.
    flooding = multiprocessing.get_context("fork").Process(
        target=flood, args=(service, flooder, seconds + 1))
    flooding.start()
    bench.callback(flooding.kill)
    samples = create_and_disable(service, other, seconds)
    flooding.join()

    for name, method, limit in (("Takedowns", "DELETE", 100), ("Creates", "POST", 250)):
        p99 = statistics.quantiles(samples[method], n=100, method="inclusive")[98]
        bench.report.row(f"{name} by the other key, {len(samples[method])} in all",
                         f"median {statistics.median(samples[method]):.0f} ms, p99 {p99:.0f} ms",
                         f"p99 under {limit} ms", p99 < limit)
    memory = peak_megabytes(service)
    bench.report.row("The service's peak memory", f"{memory:.0f} MB", "under 256 MB", memory < 256)
    requests = "edgelink_api_requests_total"
    lists = service.metric(requests, 'method="GET"', 'route="/api/links"', 'status="200"')
    batches = service.metric(requests, 'route="/api/links/batch"', 'status="200"')
    refused = sum(service.metric(requests, f'status="{status}"') for status in (429, 503))
    bench.report.row("The flood's searches and pages, its batches, and its refusals",
                     f"{lists:,.0f}, {batches:,.0f} and {refused:,.0f}",
                     "some of each", min(lists, batches, refused) > 0)
