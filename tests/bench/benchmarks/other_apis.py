"""Creates through Shlink's and YOURLS's APIs against ours, and Shlink's first page."""

import json
import statistics
import time

from benchmarks import create, listing
from rig.bench import Bench

CREATE_TOLERANCE = 1.25
FIRST_PAGE_MS = 100


def compare_creates(bench: Bench) -> None:
    postgres = bench.postgres()
    service = bench.service(postgres, bench.redis(cpu=None))
    key = bench.cli(postgres, "keys", "add", "bench", "--rate", "unlimited")
    rates: dict[str, list[float]] = {"plain": [], "shlink": [], "yourls": []}
    for _ in range(bench.size(5, 1)):
        for mode, results in rates.items():
            results.append(create.creates(service, key, bench.size(2, 1), mode)["rate"])
            create.wait_for_followers(postgres)
        print("  round:", *(round(results[-1]) for results in rates.values()), flush=True)

    bench.report.row("Creates through our API, 64 clients",
                     f"{statistics.median(rates['plain']):,.0f}/s")
    for name, mode in (("Shlink's", "shlink"), ("YOURLS's", "yourls")):
        cost = statistics.median(ours / theirs for ours, theirs in zip(rates["plain"], rates[mode]))
        bench.report.row(f"The cost of one through {name}", f"{cost:.2f} times ours",
                         f"at most {CREATE_TOLERANCE}", cost <= CREATE_TOLERANCE)


def time_first_pages(bench: Bench) -> None:
    postgres = bench.postgres(*listing.SETTINGS)
    links = bench.size(2_000_000, 20_000)
    listing.load(postgres, links)
    service = bench.service(postgres)
    callers: list[tuple[str, list[str], int]] = [("the owner of nine in ten", [], links * 9 // 10),
                                                 ("an admin", ["--admin"], links)]
    for name, flags, total in callers:
        headers = {"X-Api-Key": bench.cli(postgres, "keys", "add", "bench", *flags)}
        times = []
        for _ in range(21):
            start = time.perf_counter()
            body = service.request("GET", "/rest/v3/short-urls", headers=headers).body
            times.append((time.perf_counter() - start) * 1e3)
            page = json.loads(body)["shortUrls"]
            if len(page["data"]) != 10 or page["pagination"]["totalItems"] != total:
                raise RuntimeError(f"a wrong page: {body[-500:]}")
        bench.report.row(f"Shlink's first page of {links:,} links, for {name}",
                         f"median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms",
                         f"under {FIRST_PAGE_MS} ms", max(times) < FIRST_PAGE_MS)


def run(bench: Bench) -> None:
    compare_creates(bench)
    time_first_pages(bench)
