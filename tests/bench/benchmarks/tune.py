"""`edgelink tune`: its speed, its memory, and its findings against the truth."""

import json
import time
from pathlib import Path
from typing import Any

from rig.bench import Bench
from rig.load import visit
from rig.process import run as run_program
from rig.scenes import Links, answers_from
from rig.workload import USER_AGENT, zipf


def synthetic_log(bench: Bench, links: int, lines: int, exponent: float) -> Path:
    log = bench.directory / "synthetic.log"
    run_program(["sh", "-c", '"$@" > "$0"', log, bench.build / "bench_access_log", links, lines,
                 exponent, USER_AGENT])
    return log


def tune(bench: Bench, log: Path, *options: str) -> Any:
    return json.loads(run_program([bench.program, "tune", log, "--json", *options]))


def measure_speed(bench: Bench) -> None:
    lines = bench.size(10_000_000, 10_000)
    log, peak = synthetic_log(bench, lines, lines, 1.0), bench.directory / "peak"
    started = time.monotonic()
    run_program(["time", "--format=%M", "--output", peak, bench.program, "tune", log, "--json"])
    seconds = time.monotonic() - started
    bench.report.row(f"Reading {lines:,} lines", f"{seconds:.0f} s", "under 60 s", seconds < 60)
    bench.report.row("Peak memory for that", f"{int(peak.read_text()) / 1024:.0f} MB")


def measure_exponent(bench: Bench) -> None:
    lines = bench.size(500_000, 10_000)
    error = max(abs(tune(bench, synthetic_log(bench, 2 * lines, lines, exponent))["zipf_exponent"]
                    - exponent) for exponent in (0.6, 0.8, 1.0, 1.2))
    bench.report.row("Worst error in the exponent, 0.6 to 1.2", f"{error:.3f}", "at most 0.05",
                     error <= 0.05)


def measure_prediction(bench: Bench) -> None:
    links = Links(bench, 400_000)
    numbers = zipf(links.count, links.count, 0.8)
    for size, admission in (("4m", "off"), ("4m", "on"), ("16m", "off")):
        log = bench.new_directory("log") / "access.log"
        edge = bench.edge(links.postgres, zone=f"{size} admission={admission}",
                          location=f"access_log {log} combined buffer=64k;")
        visit(bench, edge, numbers, connections=16)
        real = answers_from(edge, "shm") / len(numbers)
        edge.reload()  # flushes the log
        predicted = tune(bench, log, "--zones", size)["zones"][admission == "on"]["hit_rate"]
        bench.report.row(f"Hit rate of `{size} admission={admission}`, predicted and real",
                         f"{predicted:.1%}, {real:.1%}", "within 2 points",
                         abs(predicted - real) <= 0.02)


def run(bench: Bench) -> None:
    measure_speed(bench)
    measure_exponent(bench)
    measure_prediction(bench)
