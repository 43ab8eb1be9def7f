"""How long stats take for a link with a year of data, and for a tag with 20,000 links."""

import datetime
import json
import statistics
import time

from rig.bench import Bench
from rig.servers import HttpServer, Postgres
from rig.workload import code_of

# Each day of the first link is as full as a day can be. Other links' rows lie between its rows.
A_YEAR = """
CREATE FUNCTION pg_temp.tally(label text, items int, shift int) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(format(label, lpad((n + shift)::text, 2 + (items > 24)::int, '0'))
                          || '=' || 9000 / (n + 1), ' ') FROM generate_series(0, items - 1) AS n);
INSERT INTO click_link_days
SELECT 5, 1, (now() AT TIME ZONE 'UTC')::date - ago, domain, code,
       CASE WHEN full_day THEN pg_temp.tally('%s', 96, 0) ELSE '1=5' END,
       CASE WHEN full_day THEN pg_temp.tally('%s', 96, 0) ELSE '1=1' END,
       CASE WHEN full_day THEN pg_temp.tally('www.site%s.example', 100, ago) ELSE 't.co=5' END,
       CASE WHEN full_day THEN pg_temp.tally('%s', 200, 0) ELSE 'DE=5' END, 'desktop=3 mobile=2'
FROM generate_series(0, 364) AS ago, links, LATERAL (SELECT code = '{code}') AS f (full_day)
ORDER BY ago DESC, code;
INSERT INTO click_link_hours
SELECT 5, 1, date_trunc('hour', now()) - ago * interval '1h', domain, code,
       pg_temp.tally('%s', 60, 0), pg_temp.tally('%s', 60, 0)
FROM generate_series(0, 48) AS ago,
     (SELECT * FROM links ORDER BY code = '{code}' DESC LIMIT 100) AS busy ORDER BY ago DESC, code;
INSERT INTO click_totals (domain, code, owner, clicks)
SELECT domain, code, owner, 1000000 / row_number() OVER () FROM links;
"""


def time_a_tag(bench: Bench, postgres: Postgres, service: HttpServer,
               headers: dict[str, str]) -> None:
    links, days, now = bench.size(20_000, 20), 30, int(time.time())
    postgres.sql(f"""INSERT INTO links (code, url, owner, tags, created_at)
                     SELECT 'sms' || n, 'https://example.com/', 'bench', '{{sms}}', '2020-01-01Z'
                     FROM generate_series(0, {links - 1}) AS n""")
    bench.cli(postgres, "clicks", "import", "-", stdin="".join(
        json.dumps({"time": now - day * 86400 - n * 4, "cache": "hit", "method": "GET",
                    "status": 302, "path": f"/sms{n}", "referer": f"https://site{n % 300}.example/",
                    "country": chr(65 + n % 20) + chr(65 + n % 7)}) + "\n"
        for day in range(days) for n in range(links)))
    postgres.sql("ANALYZE")
    start = datetime.date.fromtimestamp(now) - datetime.timedelta(days + 2)
    for name, path, most_ms in [
            ("The tag's 30 days", f"stats?tag=sms&from={start}&tz=Asia/Kolkata", 1000),
            ("Its top links, by total", "stats/top?tag=sms", 300),
            ("Its top links, by those days", f"stats/top?tag=sms&from={start}", 300),
            ("The list of tags", "tags", 200)]:
        started = time.perf_counter()
        response = service.request("GET", f"/api/{path}", headers=headers)
        took = (time.perf_counter() - started) * 1000
        if response.status != 200 or (path.startswith("stats?")
                                      and json.loads(response.body)["clicks"] != links * days):
            raise RuntimeError(f"{path} answered {response.body[:300]}")
        bench.report.row(f"{name}, first request", f"{took:.0f} ms",
                         f"under {most_ms} ms", took < most_ms)


def run(bench: Bench) -> None:
    postgres, code = bench.postgres(), code_of(0)
    postgres.add_links(map(code_of, range(bench.size(2000, 5))))
    postgres.sql(A_YEAR.format(code=code))
    postgres.sql("VACUUM ANALYZE")
    headers = {"Authorization": "Bearer " + bench.cli(postgres, "keys", "add", "bench", "--admin")}
    service = bench.service(postgres)
    today = datetime.datetime.now(datetime.timezone.utc).date()

    for name, interval, days in [("A year by day", "day", 364), ("A year by hour", "hour", 364),
                                 ("Two days by minute", "minute", 2)]:
        start = today - datetime.timedelta(days)
        path = f"/api/links/{code}/stats?interval={interval}&from={start}"
        times = []
        for _ in range(bench.size(30, 2)):
            started = time.perf_counter()
            response = service.request("GET", path, headers=headers)
            times.append((time.perf_counter() - started) * 1000)
        series = json.loads(response.body)["series"]
        if sum(point["clicks"] > 0 for point in series) < len(series) - 2:
            raise RuntimeError(f"{path} left out clicks")
        bench.report.row(f"{name}, median and slowest",
                         f"{statistics.median(times):.0f} ms, {max(times):.0f} ms", "under 50 ms",
                         max(times) < 50)
    time_a_tag(bench, postgres, service, headers)
