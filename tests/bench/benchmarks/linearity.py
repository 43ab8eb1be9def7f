"""Each route's time for a usual input, and for one ten times as large."""

import json
import statistics
import time
import uuid
from collections.abc import Callable
from typing import Any

from rig.bench import Bench

# Ten times the input may cost ten times as much. The rest allows for caches and noise.
TOLERANCE = 15

# A method, a path and a body, for an input of some size.
Call = tuple[str, str, Any]

# The owner `n100` has 100 of everything that a route reads, and `n1000` has 1,000.
DATA = """
INSERT INTO links (code, owner, url, tags)
SELECT 'n{n}-' || i, 'n{n}', 'https://example.com/' || i, ARRAY['t' || i, 'all']
FROM generate_series(1, {n}) AS i;
INSERT INTO click_totals (domain, code, owner, clicks)
SELECT domain, code, owner, length(url) FROM links WHERE owner = 'n{n}';
INSERT INTO link_history (domain, code, action, actor)
SELECT '', 'n{n}-1', 'disable', 'bench' FROM generate_series(1, {n});
ANALYZE
"""


def fresh() -> str:
    return uuid.uuid4().hex


def target(length: int = 60) -> str:
    return f"https://example.com/{fresh()}".ljust(length, "p")


def batch(links: list[dict[str, Any]]) -> Call:
    return "POST", "/api/links/batch", {"links": links}


def aliases_of_one_target(n: int) -> Call:
    url = target()
    return batch([{"url": url, "alias": fresh(), "reuse": True} for _ in range(n)])


def hours(n: int) -> str:
    start = time.gmtime(time.time() - n * 3600)
    return "interval=hour&from=" + time.strftime("%Y-%m-%dT%H:00:00Z", start)


def shlink_rules(n: int) -> Call:
    rules = [{"longUrl": target(), "conditions": [{"type": "language", "matchValue": "de"}]}
             for _ in range(n // 100)]
    return "POST", f"/rest/v3/short-urls/n{n}-3/redirect-rules", {"redirectRules": rules}


WRITES: dict[str, Callable[[int], Call]] = {
    "Create: 800 bytes of target": lambda n: ("POST", "/api/links", {"url": target(8 * n)}),
    "Batch: 100 links": lambda n: batch([{"url": target()} for _ in range(n)]),
    "Batch: 100 aliases of one target, with `reuse`": aliases_of_one_target,
    "Batch: 100 copies of one link, with `reuse`":
        lambda n: batch([{"url": target(), "reuse": True}] * n),
    "Batch: 100 copies of one alias":
        lambda n: batch([{"url": target(), "alias": fresh()}] * n),
    "Edit: 3 tags": lambda n: ("PATCH", f"/api/links/n{n}-2",
                               {"tags": [fresh() for _ in range(3 * n // 100)]}),
    "Shlink's rules: 1 rule": shlink_rules,
    "YOURLS's `shorturl`: 800 bytes of target":
        lambda n: ("GET", f"/yourls-api.php?action=shorturl&url={target(8 * n)}", None),
}

READS: dict[str, Callable[[int], str]] = {
    "List: 100 links": lambda n: f"/api/links?limit={n}",
    "Search: 100 bytes of text, in 100 links": lambda n: f"/api/links?q={'z' * n}",
    "History: 100 items": lambda n: f"/api/links/n{n}-1/history",
    "A link's stats: 100 hours": lambda n: f"/api/links/n{n}-1/stats?{hours(n)}",
    "A tag's stats: 100 links": lambda _: "/api/stats?tag=all",
    "Top links: 100": lambda n: f"/api/stats/top?limit={n}",
    "Tags: 100": lambda n: f"/api/tags?limit={n}",
    "Shlink's list: 100 links": lambda n: f"/rest/v3/short-urls?itemsPerPage={n}",
    "Shlink's tag stats: 100 tags": lambda _: "/rest/v3/tags/stats",
    "YOURLS's `stats`: 100 links": lambda n: f"/yourls-api.php?action=stats&limit={n}",
}


def run(bench: Bench) -> None:
    postgres = bench.postgres()
    service = bench.service(postgres)
    keys = {}
    for size in (100, 1000):
        postgres.sql(DATA.format(n=size))
        keys[size] = bench.cli(postgres, "keys", "add", f"n{size}", "--rate", "unlimited")

    def milliseconds(key: str, method: str, path: str, body: Any = None) -> float:
        text = None if body is None else json.dumps(body)
        path += f"&signature={key}" if "yourls" in path else ""
        start = time.perf_counter()
        response = service.request(method, path, text,
                                   {"Authorization": f"Bearer {key}", "X-Api-Key": key})
        if response.status >= 300:
            raise RuntimeError(f"{method} {path[:80]}: {response.status} {response.body[:300]}")
        return (time.perf_counter() - start) * 1e3

    def row(name: str, call: Callable[[int], Call]) -> list[str]:
        samples = [[milliseconds(key, *call(size)) for size, key in keys.items()]
                   for _ in range(bench.size(7, 1))]
        usual, large = (statistics.median(side) for side in zip(*samples))
        return [name, f"{usual:.1f} ms",
                bench.report.judged(f"{large:.1f} ms", large <= usual * TOLERANCE)]

    rows = [row(name, lambda n: ("GET", path(n), None)) for name, path in READS.items()]
    rows += [row(name, call) for name, call in WRITES.items()]
    bench.report.table(["Request", "As stated", "Ten times that"], rows)
