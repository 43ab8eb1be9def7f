"""CPU per cached answer of each kind among 1,000 domains with fallbacks, against `return 302`."""

import json

from rig import peers
from rig.bench import Bench
from rig.load import compare, under_wrk, visit, wrk
from rig.process import wait_until
from rig.scenes import Links, expecting
from rig.workload import code_of, target_of

# With clicks, which are on by default, this is what the shipped configurations turn on.
EVERYTHING_ON = "edgelink_known_codes 16m; edgelink_404_budget 10/s burst=100;"
RULE_HEADERS = {"Accept-Language": "de-AT,de;q=0.9,en;q=0.8", "CF-IPCountry": "AT"}
# The visitor meets only the last rule, so every one is tried.
RULES = [{"when": {"os": ["ios"]}, "url": target_of("ios")},
         {"when": {"os": ["android"]}, "url": target_of("android")},
         {"when": {"device": ["desktop"], "country": ["DE", "AT"], "language": ["de"]},
          "url": target_of("german")}]
SPLIT = [{"when": {"percent": 50}, "url": target_of("split")}] * 2


def run(bench: Bench) -> None:
    links = Links(bench)
    links.postgres.add_domains(999)
    # The clients send this Host, so the edge has to find their domain among the others.
    links.postgres.sql("INSERT INTO domains VALUES ('127.0.0.1', '127.0.0.1', 'http://127.0.0.1');"
                       "UPDATE links SET domain = '127.0.0.1';"
                       "UPDATE domains SET root_url = $$ROOT$$, not_found_url = $$ROOT$$,"
                       " expired_url = $$ROOT$$".replace("ROOT", target_of("fallback")))
    constant = peers.constant(bench)
    visit(bench, constant, range(1000), constant=True)
    codes = links.hot_paths().read_text()
    paths = bench.directory / "paths"

    def measure(name: str, most: float, change: str, target: str, rest: str = "",
                headers: dict[str, str] | None = None) -> None:
        links.postgres.sql(f"UPDATE links SET {change}")
        links.redis.command("FLUSHALL")
        edge = bench.edge(links.postgres, links.redis, http=EVERYTHING_ON)
        wait_until("the known codes",
                   lambda: edge.metric("edgelink_known_codes_status", 'status="ready"') == 1)
        paths.write_text("".join(f"/{code_of(number)}\n" for number in range(links.count)))
        wait_until("a warm zone", lambda: wrk(edge, paths, 1) > 0
                   and edge.metric("edgelink_zone_entries", 'kind="link"') >= links.count)
        if edge.request("GET", f"/{code_of(0)}{rest}", None, headers).headers["Location"] != target:
            raise RuntimeError(f"the edge does not lead to {target}")
        paths.write_text(codes.replace("\n", f"{rest}\n"))
        with expecting(bench, edge, "shm"):
            result = compare(bench, under_wrk(bench, edge, paths, headers),
                             under_wrk(bench, constant, paths, headers))
        bench.report.row(f"{name} / `return 302`", str(result), f"at most {most:.2f}",
                         result.ratio <= most)
        edge.process.stop()

    own = target_of(code_of(0))
    measure("A plain link", 1.05, "rules = NULL", own)
    measure("A link with three rules", 1.10, f"rules = '{json.dumps(RULES)}'", target_of("german"),
            headers=RULE_HEADERS)
    measure("A split", 1.15, f"rules = '{json.dumps(SPLIT)}'", target_of("split"))
    measure("A forwarded path", 1.15, "rules = NULL, forward_path = true", f"{own}/guide/start",
            "/guide/start")
    measure("An expired link's fallback", 1.15, "forward_path = false, expires_at = now()",
            target_of("fallback"))
