"""Creates and takedowns during an import; then a rerun and a dry run."""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from rig.bench import Bench
from rig.imports import SETTINGS, Cost, watch, write_rows


def run(bench: Bench) -> None:
    rows = bench.size(500_000, 10_000)
    path = write_rows(bench.directory / "links.csv", rows)
    postgres = bench.postgres(*SETTINGS)
    service = bench.service(postgres)
    key = bench.cli(postgres, "keys", "add", "bench", "--rate", "unlimited")
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    milliseconds: list[float] = []

    def timed(method: str, route: str, body: str | None, status: int) -> str:
        started = time.monotonic()
        response = service.request(method, route, body, headers)
        milliseconds.append((time.monotonic() - started) * 1000)
        if response.status != status:
            raise RuntimeError(f"{method} {route} answered {response.status}")
        return response.body

    def create_and_disable() -> None:
        link = json.loads(timed("POST", "/api/links", '{"url": "https://example.com/"}', 201))
        timed("DELETE", f"/api/links/{link['code']}", None, 204)

    def cost_of(*arguments: str | Path, meanwhile: Callable[[], None] = lambda: None) -> Cost:
        return watch([bench.program, *arguments], bench.environment(postgres),
                     meanwhile=meanwhile)[-1]

    for measure, cost in [
        (f"Dry run of {rows:,} rows", cost_of("import", "--dry-run", path)),
        ("Their import", cost_of("import", path, meanwhile=create_and_disable)),
        ("The same import again", cost_of("import", path)),
    ]:
        bench.report.row(measure, f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
    bench.report.row(f"{len(milliseconds)} creates and takedowns during the import",
                     f"median {statistics.median(milliseconds):.1f} ms, "
                     f"slowest {max(milliseconds):.0f} ms")
