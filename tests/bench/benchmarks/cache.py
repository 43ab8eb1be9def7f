"""The cache alone: the time for a hit, and how a second process adds to the throughput."""

import json
import statistics

from rig.bench import Bench
from rig.process import run as run_program

WORKLOADS = [
    ("One viral link", 1, 64), ("100,000 links", 100_000, 64), ("360,000 links", 360_000, 64),
    ("1 million links", 1_000_000, 2048), ("10 million links", 10_000_000, 2048),
]


def run(bench: Bench) -> None:
    output = run_program([
        bench.build / "bench_cache", "--benchmark_format=json",
        f"--benchmark_filter={bench.size('.', 'links:1/')}",
        f"--benchmark_repetitions={bench.size(7, 1)}", "--benchmark_enable_random_interleaving"])
    runs = [each for each in json.loads(output)["benchmarks"] if each["run_type"] == "iteration"]
    if errors := [each["error_message"] for each in runs if each.get("error_occurred")]:
        raise RuntimeError(errors[0])

    def nanoseconds(prefix: str) -> float:
        times = [float(each["real_time"]) for each in runs if each["name"].startswith(prefix)]
        return statistics.median(times) if times else 0

    rows = []
    for name, links, megabytes in bench.size(WORKLOADS, WORKLOADS[:1]):
        alone, paired = (nanoseconds(f"hit/links:{links}/megabytes:{megabytes}/processes:{count}")
                         for count in (1, 2))
        gain = 2 * alone / paired if paired else None
        rows.append([f"{name} in {megabytes:,} MB", f"{alone:.0f} ns",
                     bench.report.judged(f"{gain:.2f}", gain >= 1.7) if gain else ""])
    rows.append(["Storing a link in a full 64 MB", f"{nanoseconds('evict'):.0f} ns", ""])
    bench.report.table(["Workload", "Time", "Two processes / one"], rows)
