"""How long `migrate` holds up the last release's takedowns. RELEASED_BUILD names its build."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig.bench import Bench, Skipped
from rig.workload import code_of


def run(bench: Bench) -> None:
    if "RELEASED_BUILD" not in os.environ:
        raise Skipped("set RELEASED_BUILD to a build of the last release; check-upgrade makes one")
    count = bench.size(2_000_000, 20_000)
    new_program = bench.program
    bench.program = Path(os.environ["RELEASED_BUILD"]).resolve() / "edgelink"
    postgres = bench.postgres()
    postgres.add_links(code_of(number) for number in range(count))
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
    bench.report.row("The slowest takedown meanwhile", f"{max(waits):.2f} s", "1 s", max(waits) <= 1)
    bench.report.row("Takedowns that failed", f"{failures} of {len(waits):,}", "0", failures == 0)
