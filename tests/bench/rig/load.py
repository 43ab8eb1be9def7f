"""Sending traffic, and comparing what it costs."""

import json
import statistics
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from rig.bench import Bench
from rig.process import CLIENT_CPU, run
from rig.servers import HttpServer, Server
from rig.workload import USER_AGENT, code_of

CONNECTIONS = 64


def write_paths(bench: Bench, numbers: Iterable[int]) -> Path:
    """A file of these links' paths, for wrk()."""
    with tempfile.NamedTemporaryFile("w", dir=bench.directory, delete=False) as file:
        file.writelines(f"/{code_of(number)}\n" for number in numbers)
    return Path(file.name)


def wrk(server: HttpServer, paths: Path, seconds: int,
        headers: Mapping[str, str] | None = None) -> int:
    """Requests the paths in a loop. Returns how many were answered; raises if any failed."""
    extra = [f"-H{name}: {value}" for name, value in (headers or {}).items()]
    output = run(["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s", *extra,
                  "-H", f"User-Agent: {USER_AGENT}", "-s", Path(__file__).parent / "requests.lua",
                  server.url, "--", paths], cpu=CLIENT_CPU)
    summary = json.loads(output.splitlines()[-1])
    if summary["errors"] or not summary["requests"]:
        raise RuntimeError(f"requests failed:\n{output}{server.process.log.read_text()[-2000:]}")
    return int(summary["requests"])


@dataclass
class Latency:
    p50_ms: float
    p99_ms: float
    p999_ms: float
    each_ms: list[float]  # only at a set rate


def visit(bench: Bench, server: HttpServer, numbers: Iterable[int], *, rate: int = 0,
          connections: int = CONNECTIONS, constant: bool = False) -> Latency:
    """Requests each link once, and raises unless every answer is a 302 to that link's target, or
    to link 0's if `constant`. With a `rate` per second it is an open loop."""
    output = run([bench.build / "bench_client", server.port, connections, rate, USER_AGENT,
                  "constant" if constant else "own"], "\n".join(map(str, numbers)), cpu=CLIENT_CPU)
    return Latency(**json.loads(output))


@dataclass
class Side:
    """`work` runs one round and returns how many requests it made of `server`."""
    server: Server
    work: Callable[[], int]

    def microseconds_each(self) -> float:
        before = self.server.cpu_seconds()
        requests = self.work()
        return (self.server.cpu_seconds() - before) * 1e6 / requests


def under_wrk(bench: Bench, server: HttpServer, paths: Path,
              headers: Mapping[str, str] | None = None) -> Side:
    return Side(server, lambda: wrk(server, paths, bench.size(2, 1), headers))


@dataclass
class Comparison:
    ratio: float
    microseconds: Sequence[float]

    def __str__(self) -> str:
        return f"{self.ratio:.2f} ({self.microseconds[0]:.1f} / {self.microseconds[1]:.1f} µs)"


def compare(bench: Bench, first: Side, second: Side) -> Comparison:
    """The first's CPU time per request over the second's: the median of five rounds after a
    warm-up. Both run at the same moment, because a shared machine's speed drifts by up to half."""
    with ThreadPoolExecutor(2) as pool:
        rounds = [list(pool.map(Side.microseconds_each, (first, second)))
                  for _ in range(bench.size(6, 1))][-5:]
    ratios = [a / b for a, b in rounds]
    print("  rounds:", *(f"{a:.2f}/{b:.2f}" for a, b in rounds), flush=True)
    median = statistics.median(ratios)
    return Comparison(median, rounds[ratios.index(median)])
