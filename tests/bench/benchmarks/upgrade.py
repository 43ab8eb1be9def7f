"""How long `migrate` holds up the last release's takedowns. RELEASED_BUILD names its build."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig.bench import Bench, Skipped
from rig.workload import code_of

# What the migrations convert, in the last release's tables. Of every 20 links, four have tags, two
# have been edited, two have clicks, one has a stored reply, and one has lost its target.
USE_THE_LINKS = """
CREATE TEMP TABLE numbered AS SELECT code, url, row_number() OVER (ORDER BY code) AS n FROM links;
UPDATE links SET tags = ARRAY['all', 'tag' || n % 1000], title = 'Page ' || n
FROM numbered WHERE links.code = numbered.code AND n % 5 = 0;
UPDATE links SET url = NULL, expires_at = '2020-01-01Z'
FROM numbered WHERE links.code = numbered.code AND n % 20 = 1;
INSERT INTO link_history (domain, code, event, actor, changes)
SELECT '', code, 'edit', 'admin',
       jsonb_build_object('url', jsonb_build_object('old', url || '?old', 'new', url))
FROM numbered WHERE n % 10 = 1;
INSERT INTO idempotency_keys
SELECT '', code, '', now() + interval '1 day', 201,
       jsonb_build_object('domain', '', 'code', code, 'state', 'active', 'url', url,
                          'short_url', 'https://s.example/' || code)::text
FROM numbered WHERE n % 20 = 2;
INSERT INTO click_totals (domain, code, owner, clicks)
SELECT '', code, '', 6 FROM numbered WHERE n % 10 = 0;
INSERT INTO click_days
SELECT 3, 0, current_date - 1 - (n % 30)::integer, '', code, '12=3', '', 't.co=3', 'NZ=3', ''
FROM numbered WHERE n % 10 = 0;
INSERT INTO click_link_days
SELECT 3, 0, current_date, '', code, '0=3', '', 't.co=3', 'NZ=3', '' FROM numbered WHERE n % 10 = 0;
INSERT INTO click_minutes
SELECT date_trunc('minute', now()) - n % 1440 * interval '1 minute', 3, 0, '', code
FROM numbered WHERE n % 10 = 0;
INSERT INTO click_log_hits (unix_time, fingerprints)
SELECT extract(epoch FROM now()) - n, ARRAY[n] FROM numbered;
ANALYZE"""


def run(bench: Bench) -> None:
    if "RELEASED_BUILD" not in os.environ:
        raise Skipped("set RELEASED_BUILD to a build of the last release; check-upgrade makes one")
    count = bench.size(2_000_000, 20_000)
    new_program = bench.program
    bench.program = Path(os.environ["RELEASED_BUILD"]).resolve() / "edgelink"
    postgres = bench.postgres()
    postgres.add_links(code_of(number) for number in range(count))
    postgres.sql(USE_THE_LINKS)
    key = bench.cli(postgres, "keys", "add", "admin", "--admin", "--rate", "unlimited")
    service = bench.service(postgres, bench.redis())
    bench.program = new_program

    waits: list[float] = []
    failures = 0
    with ThreadPoolExecutor() as threads:
        started = time.monotonic()
        migrating = threads.submit(bench.cli, postgres, "migrate")
        while not migrating.done():
            sent = time.monotonic()
            reply = service.request("DELETE", f"/api/links/{code_of(len(waits))}",
                                    headers={"Authorization": f"Bearer {key}"})
            waits.append(time.monotonic() - sent)
            failures += reply.status != 204
            time.sleep(0.01)
        migrating.result()
    bench.report.row(f"`migrate` on {count:,} links", f"{time.monotonic() - started:.0f} s")
    bench.report.row("The slowest takedown meanwhile", f"{max(waits):.2f} s", "1 s",
                     max(waits) <= 1)
    bench.report.row("Takedowns that failed", f"{failures} of {len(waits):,}", "0", failures == 0)
