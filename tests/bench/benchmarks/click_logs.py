"""What a CDN's log costs when it is pushed, beside the same lines from a file."""

import json
import resource
import statistics
import time

from rig.bench import Bench
from rig.servers import Postgres
from rig.workload import USER_AGENT, code_of

# Fastly's largest batch by default.
LINES_PER_PUSH = 10_000

# An import merges its own journal, and pushes leave theirs to the service. Polling for that with
# one psql after another would charge the pushes for every new session, so one session waits.
AWAIT_JOURNAL = """
SET statement_timeout = '60s';
DO $$ BEGIN WHILE EXISTS (SELECT FROM click_journal) LOOP PERFORM pg_sleep(0.05); END LOOP; END $$
"""


def log_lines(count: int, links: int) -> list[str]:
    now = int(time.time())
    # The cube makes a few links popular.
    return [json.dumps({"time": now - (count - n) // 12_000, "host": "s.example", "method": "GET",
                        "path": "/" + code_of(int(links * (n * 0.618034 % 1) ** 3)), "status": 302,
                        "cache": "hit", "user_agent": USER_AGENT, "country": "DE", "id": n,
                        "referer": f"https://site{n % 300}.example/"}) + "\n"
            for n in range(count)]


def database(bench: Bench, links: int) -> Postgres:
    postgres = bench.postgres()
    postgres.sql("ALTER TABLE links ALTER created_at SET DEFAULT '2020-01-01Z'")  # before any hit
    postgres.add_links(map(code_of, range(links)))
    postgres.sql("VACUUM ANALYZE")
    return postgres


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(bench: Bench, links: int, lines: list[str], pushed: bool) -> float:
    """CPU seconds. A service runs either way, as it does wherever clicks are counted."""
    postgres = database(bench, links)
    key = bench.cli(postgres, "keys", "add", "cdn", "--scope", "logs")
    service = bench.service(postgres)
    file = bench.directory / "cdn.log"
    file.write_text("".join(lines))
    spent = -postgres.cpu_seconds() - service.cpu_seconds()
    if pushed:
        for start in range(0, len(lines), LINES_PER_PUSH):
            body = "".join(lines[start:start + LINES_PER_PUSH])
            service.request("POST", "/api/clicks/logs", body, {"Authorization": f"Bearer {key}"})
    else:
        spent -= children_cpu_seconds()
        bench.cli(postgres, "clicks", "import", file)
        spent += children_cpu_seconds()
    postgres.sql(AWAIT_JOURNAL)
    spent += postgres.cpu_seconds() + service.cpu_seconds()
    if int(postgres.sql("SELECT sum(clicks) FROM click_link_days")) != len(lines):
        raise RuntimeError("some lines were not counted")
    # Their vacuums and checkpoints would slow the next run down.
    service.process.stop()
    postgres.process.stop()
    return spent


def run(bench: Bench) -> None:
    count, links = bench.size((500_000, 100_000), (20_000, 1000))
    lines = log_lines(count, links)
    rounds = [[cost(bench, links, lines, pushed) for pushed in (False, True)]
              for _ in range(bench.size(3, 1))]
    from_file, pushed = (statistics.median(side) for side in zip(*rounds))
    bench.report.row("CPU for a line from a file", f"{from_file / count * 1e6:.0f} µs")
    bench.report.row("CPU for a pushed line", f"{pushed / count * 1e6:.0f} µs")
    bench.report.row("Pushed, against a file", f"{pushed / from_file:.2f} times", "at most 1",
                     pushed <= from_file)
