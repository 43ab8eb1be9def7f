"""How soon a disabled link is dead on 8 loaded edges and through Varnish, and mass purges."""

import contextlib
import http.client
import json
import random
import statistics
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from rig.bench import Bench
from rig.load import visit
from rig.paths import ROOT
from rig.process import free_port, wait_until
from rig.servers import HttpServer
from rig.webhook import start_webhook
from rig.workload import code_of

EDGES = 8
REQUESTS_PER_SECOND = 12_000
LOAD_LINKS = 1000
SECONDS_BETWEEN_DISABLES = 0.04


class Client:
    """One kept-alive connection."""

    def __init__(self, server: HttpServer, key: str = "") -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    def status(self, method: str, path: str) -> int:
        self._connection.request(method, path, headers=self._headers)
        response = self._connection.getresponse()
        response.read()
        return response.status

    def expect(self, method: str, path: str, status: int) -> None:
        if (found := self.status(method, path)) != status:
            raise RuntimeError(f"{method} {path} gave {found}, not {status}")


def start_varnish(bench: Bench, edges: Sequence[HttpServer]) -> HttpServer:
    directory, port = bench.new_directory("varnish"), free_port()
    vcl = (ROOT / "config/cdn/varnish.vcl").read_text()
    for shipped, edge in zip((':8080"', ':8090"'), edges):
        if shipped not in vcl:
            raise RuntimeError(f"varnish.vcl no longer has {shipped}")
        vcl = vcl.replace(shipped, f':{edge.port}"')
    (directory / "varnish.vcl").write_text(vcl)
    process = bench.start(["varnishd", "-F", "-j", "none", "-T", "none", "-n", directory / "work",
                           "-f", directory / "varnish.vcl", "-a", f"127.0.0.1:{port}"],
                          directory, port)
    return HttpServer(process, port, directory)


def milliseconds_to_410(api: Client, servers: Sequence[HttpServer],
                        codes: Sequence[str]) -> list[float]:
    """Disables the cached links one by one, at random moments, and polls each server for each."""
    clients = [Client(server) for server in servers]
    pauses = random.Random(1)
    waiting = list(codes)
    pending: set[tuple[Client, str, float]] = set()
    times: list[float] = []
    next_at = 0.0
    while waiting or pending:
        if waiting and time.monotonic() >= next_at:
            code = waiting.pop()
            api.expect("DELETE", f"/api/links/{code}", 204)
            acknowledged = time.monotonic()
            pending.update((client, code, acknowledged) for client in clients)
            next_at = acknowledged + pauses.uniform(0, 2 * SECONDS_BETWEEN_DISABLES)
        for client, code, acknowledged in list(pending):
            status = client.status("GET", f"/{code}")
            elapsed = time.monotonic() - acknowledged
            if status == 410:
                times.append(elapsed * 1000)
                pending.remove((client, code, acknowledged))
            elif status != 302 or elapsed > 30:
                raise RuntimeError(f"{code} gave {status} after {elapsed:.1f} s")
        time.sleep(0.002)
    return times


def expect_everywhere(servers: Sequence[HttpServer], codes: Sequence[str], status: int) -> None:
    for client in map(Client, servers):
        for code in codes:
            client.expect("GET", f"/{code}", status)


def measure_under_load(bench: Bench, api: Client, edges: Sequence[HttpServer],
                       watched: Sequence[HttpServer], codes: Sequence[str]) -> tuple[float, float]:
    """The median and p99."""
    expect_everywhere(watched, codes, 302)
    rate = REQUESTS_PER_SECOND // EDGES
    finished = threading.Event()

    def load(edge: HttpServer) -> None:
        while not finished.is_set():
            visit(bench, edge, (n % LOAD_LINKS for n in range(rate * bench.size(5, 1))), rate=rate,
                  connections=8)

    with ThreadPoolExecutor(EDGES) as pool, contextlib.ExitStack() as stack:
        stack.callback(finished.set)
        loads = [pool.submit(load, edge) for edge in edges]
        time.sleep(0.5)
        times = milliseconds_to_410(api, watched, codes)
    for result in loads:
        result.result()
    return statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[98]


def run(bench: Bench) -> None:
    samples, mass = bench.size(300, 5), bench.size(10_000, 100)
    codes = [code_of(number) for number in range(LOAD_LINKS + 2 * samples + mass)]
    postgres, redis = bench.postgres(), bench.redis(cpu=None)
    many = codes[-mass:]
    postgres.sql("COPY links (code, url) FROM STDIN",
                 "".join(f"{code}\thttps://bad.example/{code}\n" for code in many))
    postgres.add_links(codes[:-mass])
    edges = [bench.edge(postgres, redis, zone="16m", cpu=None,
                        location="edgelink_cdn varnish; edgelink_s_maxage 1h;")
             for _ in range(EDGES)]
    varnish = start_varnish(bench, edges)
    purged: set[str] = set()
    service = bench.service(postgres, redis, settings=f"""
        purge.webhook = '{start_webhook(bench, purged.update)}'
        [[cdn]]
        kind = 'varnish'
        nodes = ['{varnish.url}']""")
    key = bench.cli(postgres, "keys", "add", "admin", "--admin")
    api = Client(service, key)

    direct = codes[LOAD_LINKS:LOAD_LINKS + samples]
    median, p99 = measure_under_load(bench, api, edges, edges, direct)
    bench.report.row("204 to 410 on each of 8 edges, median", f"{median:.0f} ms", "10 ms",
                     median <= 10)
    bench.report.row("the same, p99", f"{p99:.0f} ms", "40 ms", p99 <= 40)

    cached = codes[LOAD_LINKS + samples:-mass]
    median, p99 = measure_under_load(bench, api, edges, [varnish], cached)
    bench.report.row("204 to 410 through Varnish, median", f"{median:.0f} ms")
    bench.report.row("the same, p99", f"{p99:.0f} ms", "100 ms", p99 <= 100)

    expect_everywhere([varnish], many, 302)
    started = time.monotonic()
    bench.cli(postgres, "block", "host", "bad.example")
    wait_until("the first purges", lambda: not any(
        cdn["waiting"] for cdn in json.loads(service.request(
            "GET", "/api/purges", headers={"Authorization": f"Bearer {key}"}).body)["cdns"]))
    elapsed = time.monotonic() - started
    expect_everywhere([varnish], many, 410)
    heard = len(purged.intersection(many))
    bench.report.row(f"{mass:,} links disabled at once, purged from Varnish and a webhook",
                     f"{heard:,} in {elapsed:.1f} s", "all", heard == mass)
