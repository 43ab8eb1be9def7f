"""Loading the filter of known codes, and what a scanner costs the primary with and without it."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from rig.bench import Bench
from rig.load import visit
from rig.process import CLIENT_CPU, run as run_command, wait_until
from rig.scenes import Links
from rig.servers import Nginx, Postgres

BITS_PER_LINK = 12
SCANNER_CONNECTIONS = (1, 64, 512)
VISITS_PER_SECOND = 2000


@dataclass
class Scan:
    guesses_per_second: float
    looked_up: float  # a share of the guesses
    primary_cores: float  # above idle


def scan_at_each_width(bench: Bench, postgres: Postgres, edge: Nginx) -> list[Scan]:
    seconds = bench.size(4, 1)

    def reading() -> tuple[float, ...]:
        return (time.monotonic(), postgres.cpu_seconds(), edge.metric("edgelink_answers_total"),
                edge.metric("edgelink_answers_total", 'status="404"'),
                edge.metric("edgelink_backend_lookups_total", 'backend="primary"'))

    def since(before: tuple[float, ...]) -> list[float]:
        return [now - then for now, then in zip(reading(), before)]

    before = reading()
    time.sleep(seconds)
    idle_seconds, idle_cpu, *_ = since(before)
    scans = []
    for connections in SCANNER_CONNECTIONS:
        before = reading()
        run_command(["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s",
                     Path(__file__).with_name("scan.lua"), edge.url, "--", f"x{connections}x"],
                    cpu=CLIENT_CPU)
        elapsed, cpu, answers, not_found, lookups = since(before)
        if not_found < answers and not bench.quick:
            raise RuntimeError(f"only {not_found:.0f} of {answers:.0f} guesses got 404")
        scans.append(Scan(answers / elapsed, lookups / answers,
                          cpu / elapsed - idle_cpu / idle_seconds))
    return scans


def load_while_serving(bench: Bench, links: Links, count: int) -> Nginx:
    started = time.monotonic()
    edge = bench.edge(links.postgres, links.redis,
                      http=f"edgelink_known_codes {count * BITS_PER_LINK // 8};")

    def await_filter() -> float:
        wait_until("the filter", seconds=300,
                   condition=lambda: edge.metric("edgelink_known_codes_status", 'status="ready"'))
        return time.monotonic() - started

    worst_p99_ms = 0.0
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(await_filter)
        wait_until("the load", lambda: edge.metric("edgelink_known_codes"))
        while not worst_p99_ms or not load.done():
            latency = visit(bench, edge, range(links.count), rate=VISITS_PER_SECOND)
            worst_p99_ms = max(worst_p99_ms, latency.p99_ms)
    bench.report.row(f"From NGINX's start until {count:,} codes are loaded",
                     f"{load.result():.1f} s", "at most 30 s", load.result() <= 30)
    bench.report.row(f"p99 of {VISITS_PER_SECOND:,} redirects a second meanwhile, in the worst "
                     "second", f"{worst_p99_ms:.1f} ms")
    return edge


def run(bench: Bench) -> None:
    count = bench.size(10_000_000, 100_000)
    links = Links(bench, VISITS_PER_SECOND)
    links.grow_to(count)

    edge = load_while_serving(bench, links, count)
    filtered = scan_at_each_width(bench, links.postgres, edge)
    edge.process.stop()
    plain = scan_at_each_width(bench, links.postgres, bench.edge(links.postgres, links.redis))

    looked_up = filtered[-1].looked_up
    bench.report.row(f"Guesses that are looked up, with {BITS_PER_LINK} bits a link",
                     f"{looked_up:.2%}", "under 1%", looked_up < 0.01)
    rows = []
    for connections, off, on in zip(SCANNER_CONNECTIONS, plain, filtered):
        ratio = on.primary_cores / off.primary_cores
        rows.append([str(connections),
                     *(f"{scan.primary_cores:.3f} core, at {scan.guesses_per_second:,.0f}/s"
                       for scan in (off, on)),
                     bench.report.judged(f"{ratio:.3f}", ratio <= 0.1)])
    bench.report.table(["Scanner's connections", "The primary without the filter", "With it",
                        "Ratio"], rows)
