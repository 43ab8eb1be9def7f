"""The database's CPU per code looked up, against pgbench's prepared point lookup."""

import re

from rig.bench import Bench
from rig.load import Side, compare, visit, write_paths, wrk
from rig.process import CLIENT_CPU, SERVER_CPU
from rig.process import run as run_program
from rig.scenes import Links, expecting

# pgbench can only draw numbers, so its codes are seven digits.
FIRST_CODE = 1_000_000
POINT_LOOKUP = """\\set code random({first}, {last})
SELECT url, expires_at, disabled_at FROM links WHERE domain = '' AND code = :code \\gset
"""


def run(bench: Bench) -> None:
    links = Links(bench, postgres_cpu=SERVER_CPU)
    edge = bench.edge(links.postgres, zone="1m", cpu=CLIENT_CPU)
    visit(bench, edge, range(links.count))
    scan = write_paths(bench, range(links.count))

    twin = bench.postgres(cpu=SERVER_CPU)
    twin.add_links(str(FIRST_CODE + number) for number in range(links.count))
    script = POINT_LOOKUP.format(first=FIRST_CODE, last=FIRST_CODE + links.count - 1)
    seconds = bench.size(2, 1)

    def pgbench() -> int:
        output = run_program(["pgbench", "--no-vacuum", "--protocol=prepared", "--client=8",
                              f"--time={seconds}", "--file=-", twin.conninfo], script,
                             cpu=CLIENT_CPU)
        return int(re.findall(r"actually processed: (\d+)", output)[0])

    with expecting(bench, edge, "primary", 0.97):
        result = compare(bench, Side(links.postgres, lambda: wrk(edge, scan, seconds)),
                         Side(twin, pgbench))
    bench.report.row("Database CPU per code, edgelink / pgbench", str(result), "at most 0.33",
                     result.ratio <= 1 / 3)
