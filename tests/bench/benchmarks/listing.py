"""Listing links in a table of 10 million, against one of 100,000."""

import json
import statistics
import time
from collections.abc import Iterator

from rig.bench import Bench
from rig.servers import HttpServer, Postgres

SETTINGS = ("maintenance_work_mem=1GB", "max_wal_size=8GB", "wal_level=minimal",
            "max_wal_senders=0", "autovacuum=off")
STEP = 500_000
# A page of either table should cost the same; this allows for a deeper index and for noise.
TOLERANCE = 1.25

# Links are spread over five years, and one owner has nine in ten. What is rare is also oldest, and
# the oldest third share a host: the worst case for a scan from the newest.
INSERT = """
INSERT INTO links (code, owner, url, created_at, disabled_at, expires_at, tags)
SELECT lpad(to_hex(n::bigint * 2654435761 % 268435399), 7, '0'),
       CASE WHEN n % 10 = 0 THEN 'owner' || n % 1000 ELSE 'bench' END,
       CASE WHEN n NOT BETWEEN 201 AND 300 THEN 'https://' ||
            CASE WHEN n <= 100 THEN 'rare' WHEN n < {total} / 3 THEN 'old'
                 ELSE 'host' || n % 101 END || '.example/' || lpad(n::text, 75, 'p') END,
       '2020-01-01Z'::timestamptz + n::float8 / {total} * interval '1826 days',
       CASE WHEN n BETWEEN 101 AND 200 THEN now() END,
       CASE WHEN n BETWEEN 201 AND 300 THEN now() END,
       CASE WHEN n <= 100 THEN ARRAY['rare'] WHEN n % 10 = 3 THEN ARRAY['common'] END
FROM generate_series({first}, {last}) AS n
"""

QUERIES = {
    "First page": "",
    "By cursor, four years back": "cursor={cursor}",
    "`created_before`": "created_before=2021-01-01T00:00:00Z",
    "`state=active`": "state=active",
    "`state=disabled`, rare": "state=disabled",
    "`state=expired`, rare": "state=expired",
    "`host`, rare": "host=rare.example",
    "`host`, common but old": "host=old.example",
    "`owner=*` and `host`": "owner=*&host=old.example",
    "`tag`, rare": "tag=rare",
    "`tag`, a tenth of the links": "tag=common",
    "`q` with no match": "q=nowhere",
}


def load(postgres: Postgres, total: int) -> None:
    """The indexes are built afterwards, which is several times quicker."""
    indexes = [line.split("|", 1) for line in postgres.sql(
        "SELECT indexname, indexdef FROM pg_indexes "
        "WHERE tablename = 'links' AND indexname <> 'links_pkey'").splitlines()]
    postgres.sql(f"DROP INDEX {', '.join(name for name, _ in indexes)};"
                 "ALTER TABLE links DROP CONSTRAINT links_pkey")
    for first in range(1, total + 1, STEP):
        postgres.sql(INSERT.format(total=total, first=first, last=min(total, first + STEP - 1)))
    postgres.sql("VACUUM links")
    postgres.sql("ALTER TABLE links ADD PRIMARY KEY (domain, code)")
    for _, definition in indexes:
        postgres.sql(definition)
    postgres.sql("ANALYZE links; CHECKPOINT")


class Lister:
    def __init__(self, bench: Bench, postgres: Postgres) -> None:
        self._service: HttpServer = bench.service(postgres)
        key = bench.cli(postgres, "keys", "add", "bench", "--admin")
        self._headers = {"Authorization": f"Bearer {key}"}
        self._cursor = json.loads(self._get(QUERIES["`created_before`"]))["next_cursor"]

    def _get(self, query: str) -> str:
        return self._service.request("GET", f"/api/links?{query}", headers=self._headers).body

    def milliseconds(self, query: str) -> float:
        start = time.perf_counter()
        body = self._get(query.format(cursor=self._cursor))
        elapsed = time.perf_counter() - start
        if len(json.loads(body)["links"]) != (0 if query.startswith("q=") else 50):
            raise RuntimeError(f"a wrong page for {query}: {body[:500]}")
        return elapsed * 1e3


def measure(bench: Bench, small: Postgres, large: Postgres) -> None:
    listers = Lister(bench, small), Lister(bench, large)

    def rows() -> Iterator[list[str]]:
        for name, query in QUERIES.items():
            samples = [[lister.milliseconds(query) for lister in listers]
                       for _ in range(bench.size(41, 3))]
            in_small, in_large = (statistics.median(side) for side in zip(*samples))
            yield [name, f"{in_small:.1f} ms",
                   bench.report.judged(f"{in_large:.1f} ms", in_large <= in_small * TOLERANCE)]

    counts = (f"{int(side.sql('SELECT count(*) FROM links')):,} links" for side in (small, large))
    bench.report.table(["A page of 50", *counts], list(rows()))


def run(bench: Bench) -> None:
    small, large = bench.postgres(*SETTINGS), bench.postgres(*SETTINGS)
    load(small, bench.size(100_000, 20_000))
    load(large, bench.size(10_000_000, 100_000))
    measure(bench, small, large)
