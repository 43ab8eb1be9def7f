"""Holding every link: loading from PostgreSQL and from disk, beside `map`, and a hit's cost."""

import itertools
import os
import random
import re
import signal
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig.bench import Bench
from rig.load import Latency, Side, compare, visit, wrk, write_paths
from rig.process import run as run_command, wait_until
from rig.scenes import Links
from rig.servers import Nginx
from rig.workload import code_of, target_of, zipf

ZONE_BYTES_PER_LINK = 185
VISITS_PER_SECOND = 12_000


def start_edge(bench: Bench, links: Links, count: int, state: Path) -> Nginx:
    return bench.edge(links.postgres, links.redis, zone=str(count * ZONE_BYTES_PER_LINK),
                      http=f"edgelink_preload on; edgelink_state_path {state};")


def await_complete(edge: Nginx) -> None:
    wait_until("every link", lambda: edge.metric("edgelink_zone_complete"), seconds=600)


def await_saved(edge: Nginx, count: int) -> None:
    wait_until("the state", lambda: edge.metric("edgelink_state_bytes") > count * 100, seconds=600)
    time.sleep(1)


def kill(edge: Nginx) -> None:
    os.killpg(edge.process.pid, signal.SIGKILL)
    edge.process.stop()


def seconds_to_first_answer(bench: Bench, start: Callable[[], Nginx]) -> tuple[Nginx, float]:
    started = time.monotonic()
    server = start()
    visit(bench, server, [0], connections=1)
    return server, time.monotonic() - started


def megabytes_in(path: str, fields: str) -> float:
    return sum(map(int, re.findall(rf"\n(?:{fields}): +(\d+)", Path(path).read_text()))) / 1024


def shared_megabytes() -> float:
    """The machine's. A zone's huge pages count here even if no process has touched them."""
    return megabytes_in("/proc/meminfo", "Shmem")


def megabytes_of(server: Nginx, shared_before: float) -> float:
    return shared_megabytes() - shared_before + sum(
        megabytes_in(f"/proc/{pid}/smaps_rollup", "Pss_Anon|Pss_File")
        for pid in server.process.family())


def report_p99_until(bench: Bench, edge: Nginx, name: str, finish: Callable[[], None]) -> None:
    seconds: list[Latency] = []
    with ThreadPoolExecutor(1) as pool:
        finished = pool.submit(finish)
        while not seconds or not finished.done():
            numbers = (number % 1000 for number in range(VISITS_PER_SECOND))
            seconds.append(visit(bench, edge, numbers, rate=VISITS_PER_SECOND))
        finished.result()
    print("  each second's p99:", *(f"{second.p99_ms:.0f}" for second in seconds), flush=True)
    p99_ms = statistics.quantiles((ms for second in seconds for ms in second.each_ms), n=100)[-1]
    worst_ms = max(second.p99_ms for second in seconds)
    bench.report.row(name, f"{p99_ms:.1f} ms; {worst_ms:.1f} ms in the worst second", "under 10 ms",
                     p99_ms < 10)


def measure_hits(bench: Bench, links: Links, edge: Nginx) -> None:
    constant = bench.nginx(f"return 302 {target_of(code_of(0))};")
    # A round gets through only a part of the links, so each has a sample of its own.
    evenly = [write_paths(bench, random.Random(seed).choices(range(links.count), k=300_000))
              for seed in range(6)]
    usual = [write_paths(bench, zipf(links.count, 300_000))]

    def side(server: Nginx, samples: list[Path]) -> Side:
        paths = itertools.cycle(samples)
        return Side(server, lambda: wrk(server, next(paths), bench.size(2, 1)))

    for traffic, samples, target in ((f"spread evenly over {links.count:,} links", evenly, 1.10),
                                     ("on Zipf traffic", usual, 1.05)):
        cost = compare(bench, side(edge, samples), side(constant, samples))
        bench.report.row(f"A hit over `return 302`, {traffic}", str(cost), f"at most {target:.2f}",
                         cost.ratio <= target)


def measure_idle(bench: Bench, links: Links) -> None:
    """Most of a poll's cost is waking the server, which differs by machine and by the hour. So the
    one edge that is running is compared with one that has neither preload nor a state."""
    def sessions() -> set[str]:
        return set(links.postgres.sql(
            "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend' "
            "AND application_name <> 'psql'").split())

    def nanoseconds(pids: set[str]) -> int:
        return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids)

    own = sessions()
    plain = bench.edge(links.postgres, links.redis)
    wait_until("the other edge", lambda: len(sessions() - own) == len(own)
               and plain.metric("edgelink_zone_ready"))
    groups, seconds = (own, sessions() - own), bench.size(30, 1)
    before = [nanoseconds(pids) for pids in groups]
    time.sleep(seconds)
    idle, other = ((nanoseconds(pids) - was) / 1e9 / seconds for pids, was in zip(groups, before))
    plain.process.stop()
    bench.report.row(
        "The primary's CPU for a complete, idle edge, beside one that preloads nothing",
        f"{idle:.2%} / {other:.2%} of a core", "no more, give or take a tenth", idle <= 1.1 * other)


def compare_with_map(bench: Bench, links: Links, state: Path) -> None:
    count = links.count
    entries = bench.directory / "map.conf"
    entries.write_text("".join(f"/{code} {target_of(code)};\n"
                               for code in map(code_of, range(count))))
    shared = shared_megabytes()
    mapped, map_seconds = seconds_to_first_answer(bench, lambda: bench.nginx(
        "return 302 $target;", f"map_hash_max_size {2 * count}; map_hash_bucket_size 256;"
                               f"map $uri $target {{ include {entries}; }}"))
    map_megabytes = megabytes_of(mapped, shared)
    mapped.process.stop()
    edge, seconds = seconds_to_first_answer(bench, lambda: start_edge(bench, links, count, state))
    megabytes = megabytes_of(edge, shared)
    edge.process.stop()
    bench.report.row(f"From start to the first answer with {count:,} links, beside `map`",
                     f"{seconds:.1f} s / {map_seconds:.1f} s", "4 times as quick",
                     4 * seconds <= map_seconds)
    bench.report.row("Memory then, beside `map`", f"{megabytes:.0f} MB / {map_megabytes:.0f} MB",
                     "half", 2 * megabytes <= map_megabytes)


def measure_large(bench: Bench, links: Links) -> None:
    count = bench.size(10_000_000, 100_000)
    links.postgres.sql("UPDATE links SET created_at = now() WHERE code = ANY (string_to_array("
                       f"'{' '.join(map(code_of, range(1000)))}', ' '))")
    links.grow_to(count)

    # The visitors would take most of two cores, so the load is timed without them.
    started = time.monotonic()
    edge = start_edge(bench, links, count, bench.new_directory("state"))
    await_complete(edge)
    seconds = time.monotonic() - started
    kill(edge)
    bench.report.row(f"Loading {count:,} links from PostgreSQL", f"{seconds:.1f} s", "60 s",
                     seconds <= 60)

    state = bench.new_directory("state")
    edge = start_edge(bench, links, count, state)
    report_p99_until(bench, edge, f"p99 of {VISITS_PER_SECOND:,} redirects a second in such a load",
                     lambda: await_complete(edge))
    await_saved(edge, count)
    (state / "state").unlink()
    report_p99_until(bench, edge, "The same while the state is written anew",
                     lambda: wait_until("a new state", (state / "state").exists, seconds=600))
    kill(edge)
    run_command(["dd", f"if={state}/state", "iflag=nocache", "count=0"])
    edge, seconds = seconds_to_first_answer(bench, lambda: start_edge(bench, links, count, state))
    await_complete(edge)
    bench.report.row("Loading them from disk, past the page cache", f"{seconds:.1f} s", "15 s",
                     seconds <= 15)


def run(bench: Bench) -> None:
    links = Links(bench, 1_000_000)
    state = bench.new_directory("state")
    edge = start_edge(bench, links, links.count, state)
    await_complete(edge)
    await_saved(edge, links.count)
    measure_idle(bench, links)
    measure_hits(bench, links, edge)
    kill(edge)
    compare_with_map(bench, links, state)
    measure_large(bench, links)
