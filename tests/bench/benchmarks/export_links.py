"""An export against a bare COPY of the same table, and then a block of 100,000 of its links."""

import statistics

from rig.bench import Bench
from rig.imports import SETTINGS, watch


def run(bench: Bench) -> None:
    links = bench.size(2_000_000, 20_000)
    postgres = bench.postgres(*SETTINGS)
    # Codes are scattered, as random ones are. A third have clicks, and a tenth have tags.
    postgres.sql(f"""
        INSERT INTO links (code, url, owner, created_at, title, tags)
        SELECT substr(md5(i::text), 1, 4) || to_hex(i),
               'https://host' || i % 20 || '.example/' || md5(i::text)
                 || '?from=' || md5((-i)::text),
               'owner' || i % 100, '2025-01-01'::timestamptz + i * interval '1.000123 s',
               CASE WHEN i % 2 = 0 THEN 'Page ' || i END,
               CASE WHEN i % 10 = 0 THEN ARRAY['spring', 'print'] END
        FROM generate_series(1, {links}) AS i""")
    postgres.sql("INSERT INTO click_totals (domain, code, owner, clicks) "
                 "SELECT domain, code, owner, 7 FROM links WHERE hashtext(code) % 3 = 0")
    postgres.sql("VACUUM ANALYZE")
    environment = bench.environment(postgres)
    rounds = [(watch(["psql", "-X", postgres.conninfo, "-c", "COPY links TO STDOUT"])[-1],
               watch([bench.program, "export"], environment)[-1]) for _ in range(3)]
    copy, export = (statistics.median(cost.seconds for cost in costs) for costs in zip(*rounds))
    bench.report.row(f"Bare `COPY` of {links:,} links", f"{copy:.1f} s")
    bench.report.row("Their export as CSV", f"{export:.1f} s, {export / copy:.2f} times `COPY`",
                     "at most 2 times", export <= 2 * copy)
    bench.report.row("Its peak memory", f"{rounds[-1][1].megabytes:.0f} MB")
    block = watch([bench.program, "block", "host", "host7.example"], environment)[-1]
    bench.report.row(f"`block host` of {links // 20:,} of them", f"{block.seconds:.1f} s")
