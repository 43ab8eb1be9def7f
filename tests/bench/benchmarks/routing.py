"""CPU per cached redirect among 1,000 domains, with and without rules, against `return 302`."""

import json

from rig import peers
from rig.bench import Bench
from rig.load import compare, under_wrk, visit
from rig.scenes import Links, expecting
from rig.workload import code_of, target_of

# With clicks, which are on by default, this is all that the shipped configurations turn on.
EVERYTHING_ON = "edgelink_known_codes 16m; edgelink_404_budget 10/s burst=100;"
RULE_HEADERS = {"Accept-Language": "de-AT,de;q=0.9,en;q=0.8", "CF-IPCountry": "AT"}
# The visitor meets only the last rule, so every one is tried.
RULES = [{"when": {"os": ["ios"]}, "url": target_of("ios")},
         {"when": {"os": ["android"]}, "url": target_of("android")},
         {"when": {"device": ["desktop"], "country": ["DE", "AT"], "language": ["de"]},
          "url": target_of("german")}]


def run(bench: Bench) -> None:
    links = Links(bench)
    links.postgres.add_domains(999)
    # The clients send this Host, so the edge has to find their domain among the others.
    links.postgres.sql("INSERT INTO domains VALUES ('127.0.0.1', '127.0.0.1', 'http://127.0.0.1');"
                       "UPDATE links SET domain = '127.0.0.1'")
    constant = peers.constant(bench)
    visit(bench, constant, range(1000), constant=True)
    paths = links.hot_paths()

    def measure(name: str, most: float, headers: dict[str, str], target: str) -> None:
        edge = links.warm_edge(http=EVERYTHING_ON)
        answer = edge.request("GET", f"/{code_of(0)}", None, headers)
        if answer.headers["Location"] != target:
            raise RuntimeError(f"the edge does not lead to {target}")
        with expecting(bench, edge, "shm"):
            result = compare(bench, under_wrk(bench, edge, paths, headers),
                             under_wrk(bench, constant, paths, headers))
        bench.report.row(f"{name} / `return 302`", str(result), f"at most {most:.2f}",
                         result.ratio <= most)
        edge.process.stop()

    measure("A plain link", 1.05, {}, target_of(code_of(0)))
    links.postgres.sql(f"UPDATE links SET rules = '{json.dumps(RULES)}'")
    links.redis.command("FLUSHALL")
    measure("A link with three rules", 1.10, RULE_HEADERS, target_of("german"))
