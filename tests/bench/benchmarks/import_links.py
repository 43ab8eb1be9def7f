"""Imports 5 million rows, against a bare COPY into the same table and indexes."""

import contextlib
import itertools
import json
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rig.bench import Bench
from rig.process import command_line, environment_with
from rig.servers import Postgres
from rig.workload import code_of, target_of

# What a database of this size would be given. Both sides get the same.
SETTINGS = ("shared_buffers=2GB", "max_wal_size=16GB", "checkpoint_timeout=1h", "autovacuum=off")


@dataclass
class Cost:
    seconds: float
    megabytes: float


def write_rows(path: Path, count: int) -> Path:
    with path.open("w") as file:
        file.write("code,url\n")
        file.writelines(f"{code},{target_of(code)}\n" for code in map(code_of, range(count)))
    return path


def empty(postgres: Postgres) -> None:
    postgres.sql("TRUNCATE links")
    postgres.sql("CHECKPOINT")


def run_command(bench: Bench, postgres: Postgres, *arguments: str | Path,
                meanwhile: Callable[[], None] = lambda: None) -> Cost:
    started, peak = time.monotonic(), 0
    with subprocess.Popen(command_line([bench.program, *arguments]), stdout=subprocess.DEVNULL,
                          env=environment_with(bench.environment(postgres))) as child:
        while child.poll() is None:
            # Not ru_maxrss, which would count this program's own memory from before the exec.
            with contextlib.suppress(OSError):
                status = Path(f"/proc/{child.pid}/status").read_text()
                if found := re.search(r"(?s)^Name:\tedgelink.*VmHWM:\s*(\d+)", status):
                    peak = int(found[1])
            meanwhile()
            time.sleep(0.02)
    if child.returncode != 0:
        raise RuntimeError(f"{arguments[0]} ended with status {child.returncode}")
    return Cost(time.monotonic() - started, peak * 1024 / 1e6)


def time_import(bench: Bench, postgres: Postgres, path: Path, rows: int) -> Cost:
    empty(postgres)
    cost = run_command(bench, postgres, "import", path)
    if int(postgres.sql("SELECT count(*) FROM links")) != rows:
        raise RuntimeError("links are missing")
    return cost


def time_writes_during_import(bench: Bench, postgres: Postgres, path: Path) -> list[float]:
    empty(postgres)
    service = bench.service(postgres)
    key = bench.cli(postgres, "keys", "add", "bench", "--rate", "unlimited")
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    milliseconds: list[float] = []

    def timed(method: str, route: str, body: str | None, status: int) -> str:
        started = time.monotonic()
        response = service.request(method, route, body, headers)
        milliseconds.append((time.monotonic() - started) * 1000)
        if response.status != status:
            raise RuntimeError(f"{method} {route} answered {response.status}")
        return response.body

    def create_and_disable() -> None:
        link = json.loads(timed("POST", "/api/links", '{"url": "https://example.com/"}', 201))
        timed("DELETE", f"/api/links/{link['code']}", None, 204)

    run_command(bench, postgres, "import", path, meanwhile=create_and_disable)
    service.process.stop()
    return milliseconds


def run(bench: Bench) -> None:
    many = bench.size(5_000_000, 20_000)
    few = many // 10
    big_file = write_rows(bench.directory / "big.csv", many)
    small_file = bench.directory / "small.csv"
    with big_file.open() as lines:
        small_file.write_text("".join(itertools.islice(lines, few + 1)))
    postgres = bench.postgres(*SETTINGS)

    writes = time_writes_during_import(bench, postgres, small_file)
    small = time_import(bench, postgres, small_file, few)
    again = run_command(bench, postgres, "import", small_file)
    export = run_command(bench, postgres, "export")
    empty(postgres)
    started = time.monotonic()
    postgres.sql(f"\\copy links (code, url) FROM '{big_file}' WITH (FORMAT csv, HEADER)")
    bare = time.monotonic() - started
    big = time_import(bench, postgres, big_file, many)

    row = bench.report.row
    row(f"Bare `COPY` of {many:,} rows", f"{bare:.1f} s")
    row(f"Import of {many:,} rows", f"{big.seconds:.1f} s, {big.seconds / bare:.2f} times `COPY`",
        "at most 2 times", big.seconds <= 2 * bare)
    row("Its peak memory", f"{big.megabytes:.0f} MB", "under 150 MB", big.megabytes < 150)
    row(f"Import of {few:,} rows", f"{small.seconds:.1f} s, {small.megabytes:.0f} MB")
    per_row, memory = big.seconds / small.seconds / 10, big.megabytes / small.megabytes
    row("Time per row, large import over small", f"{per_row:.2f}", "linear: at most 1.5",
        per_row <= 1.5)
    row("Memory, large import over small", f"{memory:.2f}", "flat: at most 1.2", memory <= 1.2)
    row(f"The same {few:,} rows again", f"{again.seconds:.1f} s")
    row(f"Export of {few:,} links", f"{export.seconds:.1f} s, {export.megabytes:.0f} MB")
    row(f"{len(writes)} creates and takedowns during an import",
        f"median {statistics.median(writes):.1f} ms, slowest {max(writes):.0f} ms")
