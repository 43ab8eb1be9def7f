"""What counting 12,000 clicks a second costs the service and PostgreSQL."""

import os
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig.bench import Bench
from rig.process import run as run_program, wait_until
from rig.servers import Postgres
from rig.workload import code_of

# The steady state late in a day: every link has its rows, and old minutes are due to be deleted.
EARLIER_CLICKS = """
INSERT INTO click_totals (domain, code, owner) SELECT domain, code, owner FROM links;
INSERT INTO click_days
SELECT 5, 0, (now() AT TIME ZONE 'UTC')::date, domain, code, '00=2 01=2 02=1', '',
       '(direct)=3 www.site0.example=1 www.site7.example=1', 'AA=3 BA=1 CD=1', 'desktop=3 mobile=2'
FROM links;
INSERT INTO click_minutes
SELECT date_trunc('minute', now()) - interval '3 days', 1, 0, domain, code FROM links LIMIT {};
"""
MINUTE_ROWS_PER_CLICK = 0.25
LAG = "SELECT extract(epoch FROM clock_timestamp()) - complete_through_ms / 1e3 FROM click_progress"


def postgres_cpu_seconds(postgres: Postgres) -> float:
    """Includes processes that have ended, such as autovacuum's."""
    fields = Path(f"/proc/{postgres.process.pid}/stat").read_text().rpartition(")")[2].split()
    return postgres.cpu_seconds() + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def run(bench: Bench) -> None:
    links, rate, seconds = bench.size((1_000_000, 12_000, 65), (2000, 500, 3))
    postgres, redis = bench.postgres(), bench.redis()
    postgres.add_links(map(code_of, range(links)))
    postgres.sql(EARLIER_CLICKS.format(int(rate * seconds * MINUTE_ROWS_PER_CLICK)))
    postgres.sql("VACUUM ANALYZE")
    postgres.sql("CHECKPOINT")

    postgres_before = postgres_cpu_seconds(postgres)
    service = bench.service(postgres, redis)
    feeder = shlex.quote(str(bench.build / "bench_clicks"))
    feed = f"{feeder} feed {links} {rate} {seconds} | redis-cli -p {redis.port} --pipe"
    lag = 0.0
    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(run_program, ["sh", "-c", feed])
        while not feeding.done():
            time.sleep(0.5)
            lag = max(lag, float(postgres.sql(LAG)))
        feeding.result()
    wait_until("an empty stream", lambda: redis.command("XLEN", "edgelink:clicks") == "0")
    service_share = service.cpu_seconds() / seconds
    postgres_share = (postgres_cpu_seconds(postgres) - postgres_before) / seconds
    counted = int(postgres.sql("SELECT sum(clicks + bots) FROM click_totals"))

    cores = service_share + postgres_share
    bench.report.row(f"Cores for {rate:,} clicks/s",
                     f"{cores:.2f} (service {service_share:.2f}, PostgreSQL {postgres_share:.2f})",
                     "under 0.5", cores < 0.5)
    bench.report.row("Furthest that `as_of` was behind", f"{lag:.1f} s", "10 s", lag <= 10)
    bench.report.row("Counted", f"{counted:,}", f"{rate * seconds:,}", counted == rate * seconds)
    cost = float(run_program([bench.build / "bench_clicks", "cost"]))
    bench.report.row("A worker's counter alone, per click", f"{cost:.0f} ns")
