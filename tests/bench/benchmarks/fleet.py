"""What 100 edges cost one primary, idle and at 5,000 creates a second, and their takedown time."""

import contextlib
import json
import queue
import statistics
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.takedown import Client, expect_everywhere
from rig.bench import Bench
from rig.process import wait_until
from rig.servers import HttpServer, Nginx, Postgres
from rig.webhook import start_webhook
from rig.workload import code_of, target_of

CREATES_PER_SECOND = 5000
LINKS_PER_BATCH = 100
WRITERS = 4


@contextlib.contextmanager
def creating(service: HttpServer, key: str, rate: int) -> Iterator[None]:
    """In batches, so that making the links leaves the edges most of the machine."""
    finished = threading.Event()
    body = json.dumps({"links": [{"url": target_of(code_of(n))} for n in range(LINKS_PER_BATCH)]})
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def write(number: int) -> None:
        due = time.monotonic() + number * LINKS_PER_BATCH / rate
        while not finished.wait(due - time.monotonic()):
            answer = service.request("POST", "/api/links/batch", body, headers)
            if answer.body.count('"status":201') != LINKS_PER_BATCH:
                raise RuntimeError(f"a batch failed: {answer.body[:300]}")
            due += WRITERS * LINKS_PER_BATCH / rate

    with ThreadPoolExecutor(WRITERS) as pool, contextlib.ExitStack() as stack:
        stack.callback(finished.set)
        writers = [pool.submit(write, number) for number in range(WRITERS if rate else 0)]
        yield
    for writer in writers:
        writer.result()


def edge_sessions(postgres: Postgres) -> list[str]:
    return postgres.sql(
        "SELECT pid FROM pg_stat_activity WHERE application_name = 'edgelink-edge'").split()


def cpu_seconds(pids: Sequence[str]) -> float:
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids) / 1e9


def measure_costs(bench: Bench, postgres: Postgres, service: HttpServer,
                  edges: Sequence[Nginx]) -> list[float]:
    """For each second: links made, and CPU seconds of the edges' sessions and of the edges."""
    sessions = edge_sessions(postgres)

    def totals() -> list[float]:
        return [time.monotonic(), service.metric("edgelink_link_writes_total"),
                cpu_seconds(sessions), sum(edge.cpu_seconds() for edge in edges)]

    before = totals()
    time.sleep(bench.size(8, 1))
    seconds, *amounts = (after - earlier for after, earlier in zip(totals(), before))
    return [amount / seconds for amount in amounts]


def milliseconds_to_purge(api: Client, purged: queue.Queue[set[str]], code: str) -> float:
    """The purge waits for the last edge's report, so it times the slowest without polling each."""
    api.expect("DELETE", f"/api/links/{code}", 204)
    acknowledged = time.monotonic()
    if (found := purged.get(timeout=30)) != {code}:
        raise RuntimeError(f"{found} was purged in place of {code}")
    elapsed = time.monotonic() - acknowledged
    time.sleep(0.1)
    return elapsed * 1000


def run(bench: Bench) -> None:
    count, samples = bench.size(100, 3), bench.size(30, 2)
    postgres, redis = bench.postgres("max_connections=300"), bench.redis(cpu=None)
    codes = [code_of(number) for number in range(2 * samples)]
    postgres.add_links(codes)
    edges = [bench.edge(postgres, redis, zone="4m", cpu=None, http="edgelink_known_codes 1m;")
             for _ in range(count)]
    purged: queue.Queue[set[str]] = queue.Queue()
    service = bench.service(postgres, redis, settings=f"""[purge]
        webhook = '{start_webhook(bench, purged.put)}'
        delay = '1h'
        repeat_delay = '1h'""")
    key = bench.cli(postgres, "keys", "add", "admin", "--admin", "--rate", "unlimited")
    wait_until("every edge to be heard",
               lambda: postgres.sql("SELECT count(*) FROM heard_edges") == str(count))

    columns = []
    expect_everywhere(edges, codes, 302)
    for rate, disabled in ((0, codes[:samples]),
                           (bench.size(CREATES_PER_SECOND, 500), codes[samples:])):
        with creating(service, key, rate):
            time.sleep(1)
            made, on_primary, on_edges = measure_costs(bench, postgres, service, edges)
            api = Client(service, key)
            times = [milliseconds_to_purge(api, purged, code) for code in disabled]
        expect_everywhere(edges, disabled, 410)
        columns.append([bench.report.judged(f"{made:,.0f}", made >= 0.98 * rate),
                        f"{on_primary:.2f} cores", f"{on_edges / count:.2%} of a core",
                        str(len(edge_sessions(postgres))),
                        f"{statistics.median(times):.0f} ms", f"{max(times):.0f} ms"])
    measures = ["Creates a second", "The primary's CPU for all edges", "Each edge's own CPU",
                "The edges' connections", "204 to the last edge's report and the purge, median",
                f"the same, slowest of {samples}"]
    bench.report.table([f"{count} edges", "Idle", "While links are made"],
                       list(zip(measures, *columns)))
