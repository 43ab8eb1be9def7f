"""Imports 5 million rows, beside a bare COPY into the same table and indexes."""

from concurrent.futures import ThreadPoolExecutor

from rig.bench import Bench
from rig.imports import SETTINGS, Cost, watch, write_rows

COPY_CPU = 0
IMPORT_CPU = 1
# How much the memory may grow while the rows grow tenfold, and a row's time beside COPY's.
TOLERANCE = 1.2


def run(bench: Bench) -> None:
    rows = bench.size(5_000_000, 50_000)
    path = write_rows(bench.directory / "links.csv", rows)
    for_copy = bench.postgres(*SETTINGS, cpu=COPY_CPU)
    for_import = bench.postgres(*SETTINGS, cpu=IMPORT_CPU)
    copy = f"\\copy links (code, url) FROM '{path}' WITH (FORMAT csv, HEADER)"
    with ThreadPoolExecutor() as pool:
        copying = pool.submit(watch, ["psql", for_copy.conninfo, "-Xqc", copy], cpu=COPY_CPU)
        import_costs = watch([bench.program, "import", path], bench.environment(for_import),
                             cpu=IMPORT_CPU)
    if int(for_import.sql("SELECT count(*) FROM links")) != rows:
        raise RuntimeError("links are missing")

    def tenth_and_whole(costs: list[Cost]) -> tuple[Cost, Cost]:
        return next(c for c in costs if c.bytes_read >= path.stat().st_size / 10), costs[-1]

    bare_tenth, bare = tenth_and_whole(copying.result())
    tenth, whole = tenth_and_whole(import_costs)
    per_row, memory = whole.seconds / tenth.seconds / 10, whole.megabytes / tenth.megabytes
    bare_per_row = bare.seconds / bare_tenth.seconds / 10

    row = bench.report.row
    row(f"Bare `COPY` of {rows:,} rows", f"{bare.seconds:.0f} s")
    row(f"Import of {rows:,} rows",
        f"{whole.seconds:.0f} s, {whole.seconds / bare.seconds:.2f} times `COPY`",
        "at most 2 times", whole.seconds <= 2 * bare.seconds)
    row("Its peak memory", f"{whole.megabytes:.0f} MB", "under 150 MB", whole.megabytes < 150)
    row(f"Its first {rows // 10:,} rows", f"{tenth.seconds:.1f} s, {tenth.megabytes:.0f} MB")
    row("Time per row, all over the first tenth", f"{per_row:.2f}",
        f"at most {TOLERANCE} times `COPY`'s", per_row <= TOLERANCE * bare_per_row)
    row("The same for the bare `COPY`", f"{bare_per_row:.2f}")
    row("Peak memory, all over the first tenth", f"{memory:.2f}", f"flat: at most {TOLERANCE}",
        memory <= TOLERANCE)
