"""What counting 12,000 clicks a second costs the service and PostgreSQL."""

import json
import shlex
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from rig.bench import Bench
from rig.process import run as run_program, wait_until
from rig.servers import HttpServer, Redis
from rig.workload import code_of, target_of

# The steady state late in a day: every link has its rows, and old hours are due to be deleted.
EARLIER_CLICKS = """
INSERT INTO click_totals (domain, code, owner) SELECT domain, code, owner FROM links;
INSERT INTO click_link_days
SELECT 5, 0, (now() AT TIME ZONE 'UTC')::date, domain, code, '0=2 5=2 9=1', '',
       '(direct)=3 www.site0.example=1 www.site7.example=1', 'AA=3 BA=1 CD=1', 'desktop=3 mobile=2'
FROM links;
INSERT INTO click_link_hours SELECT 2, 0, date_trunc('hour', now()), domain, code, '0=1 1=1', ''
FROM links;
INSERT INTO click_link_hours
SELECT 2, 0, date_trunc('hour', now()) - interval '3 days', domain, code, '0=1 1=1', ''
FROM links LIMIT {};
"""
# Counting never reads these, and filling them would take most of the set-up's time.
DROP_UNUSED_INDEXES = "DROP INDEX links_by_owner, links_by_host, links_by_target, links_by_age"
# At start, the abuse checks would rank the whole day's links, which is no part of counting.
WITHOUT_RECHECK = "[abuse]\nrecheck_popular = 0"
COUNTED = "SELECT sum(clicks + bots) FROM click_totals"
MERGED = "SELECT sum(clicks + bots - 5) FROM click_link_days"
ROUND_SECONDS = 5
# In this time the journal merges every bucket, and adds a row of minutes for each link.
TURN_SECONDS = 512 * ROUND_SECONDS


def seconds_behind(service: HttpServer, key: str) -> float:
    reply = service.request("GET", "/api/stats/top", headers={"Authorization": f"Bearer {key}"})
    as_of = json.loads(reply.body)["as_of"]
    return time.time() - datetime.fromisoformat(as_of).timestamp() if as_of else 0


def feed(bench: Bench, redis: Redis, key: str, arguments: str,
         start_service: Callable[[], HttpServer]) -> float:
    """Returns the furthest that the counts were behind."""
    feeder = shlex.quote(str(bench.build / "bench_clicks"))
    command = f"{feeder} feed {arguments} | redis-cli -p {redis.port} --pipe"
    lag = 0.0
    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(run_program, ["sh", "-c", command])
        # A service that found the stream empty would merge the whole journal at once.
        wait_until("a batch", lambda: int(redis.command("XLEN", "edgelink:clicks")) >= 4)
        service = start_service()
        while not feeding.done():
            lag = max(lag, seconds_behind(service, key))
            time.sleep(0.25)
        feeding.result()
    return lag


def run(bench: Bench) -> None:
    links, rate, seconds = bench.size((1_000_000, 12_000, 65), (2000, 500, 3))
    postgres, redis = bench.postgres(), bench.redis()
    postgres.sql(DROP_UNUSED_INDEXES)
    postgres.sql("COPY links (code, url, owner, tags) FROM STDIN", "".join(
        f"{code_of(n)}\t{target_of(code_of(n))}\towner{n % 20}\t{{tag{n % 100}}}\n"
        for n in range(links)))
    postgres.sql(EARLIER_CLICKS.format(links * seconds // TURN_SECONDS))
    postgres.sql("COPY click_journal (after_ms, due_round, bucket, rows) FROM STDIN",
                 run_program([bench.build / "bench_clicks", "journal", links, rate,
                              seconds // ROUND_SECONDS]))
    postgres.sql("VACUUM ANALYZE")
    postgres.sql("CHECKPOINT")
    postgres.sql("UPDATE click_progress SET complete_through_ms = extract(epoch FROM now()) * 1000")

    key = bench.cli(postgres, "keys", "add", "bench", "--rate", "unlimited")
    services: list[HttpServer] = []

    def start_service() -> HttpServer:
        services.append(bench.service(postgres, redis, settings=WITHOUT_RECHECK))
        return services[-1]

    def counted_by(service: HttpServer) -> float:
        return service.metric("edgelink_clicks_counted_total")

    postgres_before = postgres.cpu_seconds()
    lag = feed(bench, redis, key, f"{links} {rate} {seconds}", start_service)
    # The last round is still to come, so the cost is set against the clicks counted so far.
    counted = counted_by(services[0])
    service_share = services[0].cpu_seconds() * rate / counted
    postgres_share = (postgres.cpu_seconds() - postgres_before) * rate / counted
    merged = int(postgres.sql(MERGED))
    cores = service_share + postgres_share
    bench.report.row(f"Cores for {rate:,} clicks/s",
                     f"{cores:.2f} (service {service_share:.2f}, PostgreSQL {postgres_share:.2f})",
                     "at most 0.3", cores <= 0.3)
    bench.report.row("Clicks counted, and merged into days, in that time",
                     f"{counted:,.0f} and {merged:,}")
    bench.report.row("Furthest that `as_of` was behind", f"{lag:.1f} s", "10 s", lag <= 10)

    more_seconds = bench.size(30, 3)
    feed(bench, redis, key, f"{links} {rate} {more_seconds}", start_service)
    sent = rate * (seconds + more_seconds)
    wait_until("every click", lambda: sum(map(counted_by, services)) >= sent)
    total = int(postgres.sql(COUNTED))
    bench.report.row("Counted in all", f"{total:,}", f"{sent:,}", total == sent)
    cost = float(run_program([bench.build / "bench_clicks", "cost"]))
    bench.report.row("A worker's counter alone, per click", f"{cost:.0f} ns")
