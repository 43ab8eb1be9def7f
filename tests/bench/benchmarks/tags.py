"""Listing, counting and renaming tags among 2 million links, against 200,000."""

import datetime
import json
import time
from collections.abc import Callable

from rig.bench import Bench
from rig.process import wait_until

# One owner has nine links in ten. A tenth have the tag `spread`, and the oldest tenth `old`.
INSERT = """
INSERT INTO links (code, owner, url, title, created_at, tags)
SELECT lpad(to_hex(n::bigint * 2654435761 % 268435399), 7, '0'),
       CASE WHEN n % 10 = 0 THEN 'small' ELSE 'bench' END,
       'https://example.com/' || lpad(n::text, 80, 'p'), 'Title ' || n,
       '2020-01-01Z'::timestamptz + n * interval '1 minute',
       array_remove(ARRAY['t' || n % 200, CASE WHEN n % 10 = 3 THEN 'spread' END,
                          CASE WHEN n <= {total} / 10 THEN 'old' END], NULL)
FROM generate_series(1, {total}) AS n
"""

# One link in 25 has clicks, by Zipf's law. A third of them were made in the last 30 days.
CLICKS = """
INSERT INTO click_totals (domain, code, owner, clicks)
SELECT domain, code, owner, 1 + 1000000 / row_number() OVER (ORDER BY md5(code))
FROM links ORDER BY md5(code) LIMIT {total} / 25;
INSERT INTO click_link_days
SELECT daily, 0, (now() AT TIME ZONE 'UTC')::date - ago, domain, code, '1=' || daily, '',
       '(direct)=' || daily, 'DE=' || daily, 'mobile=' || daily
FROM generate_series(0, 29) AS ago, click_totals, greatest(clicks / 90, 1) AS daily
WHERE abs(hashtext(code || ago) % 90) < clicks ORDER BY ago DESC
"""

TOP = f"/api/stats/top?from={datetime.date.today() - datetime.timedelta(30)}&tag="

# Each has its path, and the most milliseconds that it may take among 2 million links.
READS = {"A tag's first page": ("/api/links?tag=spread", 100),
         "The same, if only old links have it": ("/api/links?tag=old", None),
         "The list of tags": ("/api/tags", 200),
         "A tag's top links over 30 days": (TOP + "spread", 300),
         "The same, for a tag of one link in 200": (TOP + "t1", 300),
         "Shlink's list of tags": ("/rest/v3/tags", None),
         "Shlink's search, with no match": ("/rest/v3/short-urls?searchTerm=nowhere", None)}
RENAME = "Renaming a tag of a tenth of the links"


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(bench: Bench, total: int) -> dict[str, float]:
    postgres = bench.postgres("max_wal_size=8GB")
    postgres.sql(INSERT.format(total=total))
    postgres.sql(CLICKS.format(total=total))
    postgres.sql("VACUUM ANALYZE")
    key = bench.cli(postgres, "keys", "add", "bench")
    service = bench.service(postgres)
    wait_until("the counts",
               lambda: postgres.sql("SELECT bool_and(is_merged) FROM link_counts") == "t")

    def get(path: str) -> None:
        response = service.request("GET", path,
                                   headers={"Authorization": f"Bearer {key}", "X-Api-Key": key})
        if response.status != 200 or not json.loads(response.body):
            raise RuntimeError(f"{path}: {response.body[:500]}")

    seconds = {name: sorted(seconds_of(lambda: get(path)) for _ in range(3))[1]
               for name, (path, _) in READS.items()}
    seconds[RENAME] = seconds_of(lambda: bench.cli(postgres, "rename-tag", "spread", "wide"))
    seconds["Handing a tenth of the links over"] = seconds_of(
        lambda: bench.cli(postgres, "transfer", "small", "other"))
    return seconds


def run(bench: Bench) -> None:
    totals = bench.size((200_000, 2_000_000), (2_000, 20_000))
    small, large = (measure(bench, total) for total in totals)
    most_ms = {name: most for name, (_, most) in READS.items() if most}
    most_ms[RENAME] = int(12 * small[RENAME] * 1e3)
    bench.report.table(["Time", *(f"{total:,} links" for total in totals)], [
        [name, f"{small[name] * 1e3:,.0f} ms",
         bench.report.judged(f"{seconds * 1e3:,.0f} ms", seconds * 1e3 < most_ms.get(name, 1e9))]
        for name, seconds in large.items()])
