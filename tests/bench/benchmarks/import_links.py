"""Imports 5 million rows, beside a bare COPY into the same table and indexes."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig import process
from rig.bench import Bench
from rig.imports import SETTINGS, watch, write_rows
from rig.servers import Postgres

COPY_CPU = 0
IMPORT_CPU = 1


def time_bare_copy(postgres: Postgres, path: Path) -> float:
    started = time.monotonic()
    process.run(["psql", postgres.conninfo, "-Xqc",
                 f"\\copy links (code, url) FROM '{path}' WITH (FORMAT csv, HEADER)"], cpu=COPY_CPU)
    return time.monotonic() - started


def run(bench: Bench) -> None:
    rows = bench.size(5_000_000, 50_000)
    path = write_rows(bench.directory / "links.csv", rows)
    for_copy = bench.postgres(*SETTINGS, cpu=COPY_CPU)
    for_import = bench.postgres(*SETTINGS, cpu=IMPORT_CPU)
    with ThreadPoolExecutor() as pool:
        copying = pool.submit(time_bare_copy, for_copy, path)
        costs = watch(bench, for_import, "import", path, cpu=IMPORT_CPU)
    bare, whole = copying.result(), costs[-1]
    if int(for_import.sql("SELECT count(*) FROM links")) != rows:
        raise RuntimeError("links are missing")
    tenth = next(cost for cost in costs if cost.bytes_read >= path.stat().st_size / 10)

    row = bench.report.row
    row(f"Bare `COPY` of {rows:,} rows", f"{bare:.0f} s")
    row(f"Import of {rows:,} rows",
        f"{whole.seconds:.0f} s, {whole.seconds / bare:.2f} times `COPY`",
        "at most 2 times", whole.seconds <= 2 * bare)
    row("Its peak memory", f"{whole.megabytes:.0f} MB", "under 150 MB", whole.megabytes < 150)
    row(f"Its first {rows // 10:,} rows", f"{tenth.seconds:.1f} s, {tenth.megabytes:.0f} MB")
    per_row, memory = whole.seconds / tenth.seconds / 10, whole.megabytes / tenth.megabytes
    row("Time per row, all over the first tenth", f"{per_row:.2f}", "linear: at most 1.5",
        per_row <= 1.5)
    row("Peak memory, all over the first tenth", f"{memory:.2f}", "flat: at most 1.2",
        memory <= 1.2)
