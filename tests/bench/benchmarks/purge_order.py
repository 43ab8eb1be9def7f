"""How many calls to a rate-limited CDN pass before a takedown's, behind another key's edits."""

import time
from concurrent.futures import ThreadPoolExecutor

from rig.bench import Bench
from rig.process import wait_until
from rig.webhook import start_webhook
from rig.workload import code_of


def run(bench: Bench) -> None:
    edits = bench.size(10_000, 100)
    *edited, by_admin, by_owner = (code_of(number) for number in range(edits + 2))
    postgres = bench.postgres()
    postgres.add_links([*edited, by_admin, by_owner])
    postgres.sql(
        f"UPDATE links SET owner = CASE code WHEN '{by_owner}' THEN 'other' ELSE 'busy' END")
    calls: list[tuple[float, set[str]]] = []
    cdn = start_webhook(bench, lambda codes: calls.append((time.monotonic(), codes)))
    # Cloudflare's default limits. A short run has a batch as much smaller.
    service = bench.service(postgres, settings=f"""
        [[cdn]]
        kind = 'webhook'
        url = '{cdn}'
        batch = {edits // 100}
        rate = '{bench.size("25/5m", "25/25s")}'""")
    busy = bench.cli(postgres, "keys", "add", "busy", "--rate", "unlimited")

    def send(key: str, method: str, code: str, body: str | None = None) -> None:
        response = service.request(method, f"/api/links/{code}", body, {
            "Authorization": f"Bearer {key}", "Content-Type": "application/json"})
        if response.status >= 300:
            raise RuntimeError(f"{method} {code} gave {response.status}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda code: send(busy, "PATCH", code, '{"url": "https://example.com/new"}'),
                      edited))

    def measure(who: str, code: str, *rights: str) -> None:
        send(bench.cli(postgres, "keys", "add", *rights), "DELETE", code)
        disabled = time.monotonic()
        wait_until("its first purge", lambda: any(code in codes for _, codes in calls))
        purged = next(at for at, codes in calls if code in codes)
        # Without edges to report the change, its purge falls due after purge.delay.
        before = sum(disabled + 0.4 < at < purged for at, _ in calls)
        bench.report.row(f"calls before {who} first purge, behind {edits:,} edits",
                         f"{before}, after {purged - disabled:.1f} s", "0", before == 0)

    measure("an admin's", by_admin, "admin", "--admin")
    measure("another owner's", by_owner, "other")
