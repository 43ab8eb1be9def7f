"""How many links with 100-byte targets a zone holds, against Lua's shared dict."""

from rig import peers
from rig.bench import Bench
from rig.load import visit
from rig.scenes import Links, expecting


def run(bench: Bench) -> None:
    links = Links(bench, 450_000)
    links.postgres.add_domains(1000)
    rows = []
    # Keys fall unevenly among the shards, so the first evicts before the zone is full. Up to
    # `unevicted` links, every one must stay.
    for megabytes, unevicted, target in ((4, 21_000, 21_000), (64, 360_000, 410_000)):
        edge = bench.edge(links.postgres, zone=f"{megabytes}m")
        wanted = min(unevicted, links.count)
        visit(bench, edge, range(wanted))
        with expecting(bench, edge, "shm", 1):
            visit(bench, edge, range(wanted))
        visit(bench, edge, range(wanted - 1, min(target * 3 // 2, links.count)))
        held = int(edge.metric("edgelink_zone_entries", 'kind="link"'))
        in_lua = int(peers.lua(bench, links.redis, 0, f"{megabytes}m").get("/capacity").body)
        rows.append([f"{megabytes} MB", bench.report.judged(f"{held:,}", held >= target),
                     f"{in_lua:,}"])
    bench.report.table(["Zone", "Links held", "Lua's shared dict"], rows)
