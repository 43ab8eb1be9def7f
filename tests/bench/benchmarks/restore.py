"""How soon after a restore a running edge and a new one say only what the database says."""

import time

from rig.bench import Bench
from rig.process import run as run_program
from rig.process import wait_until
from rig.scenes import Links
from rig.servers import Nginx
from rig.workload import code_of


def is_restored(edge: Nginx) -> bool:
    return [edge.get(path).status for path in (f"/{code_of(0)}", "/lost")] == [302, 404]


def run(bench: Bench) -> None:
    links = Links(bench)
    postgres, redis, dump = links.postgres, links.redis, bench.directory / "dump"
    running = links.warm_edge()
    service = bench.service(postgres, redis)
    run_program(["pg_dump", "--format=custom", "--file", dump, postgres.conninfo])
    bench.cli(postgres, "disable", code_of(0))
    bench.cli(postgres, "create", "https://example.com/", "--alias", "lost")
    wait_until("the changes to be cached", lambda: running.get(f"/{code_of(0)}").status == 410
               and running.get("/lost").status == 302)
    service.process.stop()
    run_program(["pg_restore", "--clean", "--dbname", postgres.conninfo, dump])

    started = time.monotonic()
    bench.service(postgres, redis)
    for name, edge in (("A running edge", running), ("A new edge", bench.edge(postgres, redis))):
        wait_until(name, lambda: is_restored(edge))
        seconds = time.monotonic() - started
        bench.report.row(f"{name} is right, after the service's start", f"within {seconds:.2f} s",
                         "3 s", seconds <= 3)
