"""Each route's time for a usual input, and for one ten times as large."""

import json
import statistics
import time

from rig.bench import Bench
from rig.route_cases import CASES, OTHER_ROUTES, Case
from rig.route_site import Site

# Ten times the input may cost ten times as much. The rest allows for caches and noise.
TOLERANCE = 15


def check_every_route_has_a_case(site: Site) -> None:
    paths = json.loads(site.service.get("/openapi.json").body)["paths"]
    described = {f"{method.upper()} {path}" for path, item in paths.items() for method in item
                 if method != "parameters" and not path.startswith("/links")}  # copies
    if missing := (described | OTHER_ROUTES) - {case.route for case in CASES}:
        raise RuntimeError(f"route_cases.py has no case for {', '.join(sorted(missing))}")


def milliseconds(site: Site, case: Case) -> float:
    call = case.call(site)
    body = None if call.body is None else json.dumps(call.body)
    start = time.perf_counter()
    site.send(case.route.split()[0], call.path, body, call.key, call.expected)
    return (time.perf_counter() - start) * 1e3 - case.wait_ms


def run(bench: Bench) -> None:
    sites = [Site(bench, 100), Site(bench, 1000)]
    check_every_route_has_a_case(sites[0])
    rows = []
    for case in CASES:
        samples = [[milliseconds(site, case) for site in sites] for _ in range(bench.size(7, 1))]
        usual, large = (statistics.median(side) for side in zip(*samples))
        rows.append([f"`{case.route}`", case.usual_input, f"{usual:.1f} ms",
                     bench.report.judged(f"{large:.1f} ms", large <= usual * TOLERANCE)])
    bench.report.table(["Route", "Input", "As stated", "Ten times that"], rows)
