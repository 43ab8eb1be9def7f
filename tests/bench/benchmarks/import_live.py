"""Creates and takedowns during an import; then a rerun, a dry run and an export."""

import json
import statistics
import time

from rig.bench import Bench
from rig.imports import SETTINGS, watch, write_rows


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

    for measure, cost in [
        (f"Dry run of {rows:,} rows", watch(bench, postgres, "import", "--dry-run", path)[-1]),
        ("Their import", watch(bench, postgres, "import", path, meanwhile=create_and_disable)[-1]),
        ("The same import again", watch(bench, postgres, "import", path)[-1]),
        ("Their export as CSV", watch(bench, postgres, "export")[-1]),
    ]:
        bench.report.row(measure, f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
    bench.report.row(f"{len(milliseconds)} creates and takedowns during the import",
                     f"median {statistics.median(milliseconds):.1f} ms, "
                     f"slowest {max(milliseconds):.0f} ms")
