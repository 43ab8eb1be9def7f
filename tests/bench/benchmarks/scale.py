"""A hit among 10 million links against one among a million, and a reload. Needs 6 GB of memory."""

import time

from rig.bench import Bench
from rig.load import Side, compare, visit, write_paths, wrk
from rig.process import run as run_program
from rig.scenes import expecting
from rig.servers import Nginx
from rig.workload import zipf


def hits_on(bench: Bench, edge: Nginx, links: int) -> Side:
    """Each round has requests of its own, so that the CPU's caches do not learn them."""
    rounds, requests = bench.size((6, 200_000), (1, 1000))
    numbers = zipf(links, rounds * requests)
    files = [write_paths(bench, numbers[i::rounds]) for i in range(rounds)]
    return Side(edge, lambda: wrk(edge, files.pop(), bench.size(2, 1)))


def run(bench: Bench) -> None:
    many, few = bench.size((10_000_000, 1_000_000), (10_000, 1000))
    postgres, redis = bench.postgres(), bench.redis()
    run_program(["sh", "-c", '"$0" "$1" "$2" | redis-cli -p "$3" --pipe',
                 bench.build / "bench_records", many,
                 postgres.sql("SELECT database_id FROM link_log_head"), redis.port])
    # The links are only in Redis, so a pause of its own must not send an edge on to the database.
    large, small = (bench.edge(postgres, redis, zone=bench.size("2048m", "8m"),
                               http="edgelink_redis_timeout 800ms;") for _ in range(2))
    for edge, links in ((large, many), (small, few)):
        visit(bench, edge, range(links), connections=256)

    with expecting(bench, large, "shm"), expecting(bench, small, "shm"):
        result = compare(bench, hits_on(bench, large, many), hits_on(bench, small, few))
    bench.report.row("CPU per hit in a 2 GB zone, 10 million links / 1 million", str(result),
                     "at most 1.15", result.ratio <= 1.15)

    started = time.monotonic()
    large.reload()
    seconds = time.monotonic() - started
    with expecting(bench, large, "shm"):
        visit(bench, large, range(0, many, 1000))
    bench.report.row("Reload with 10 million links, all kept", f"{seconds:.2f} s", "under 1 s",
                     seconds < 1)
