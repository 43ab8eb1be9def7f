"""How many other links an edge still takes from Redis after a mass disable."""

from rig.bench import Bench
from rig.load import visit
from rig.process import wait_until
from rig.scenes import Links, answers_from


def run(bench: Bench) -> None:
    links = Links(bench, 20_000)
    disabled = bench.size(300_000, 3000)
    edge = links.warm_edge(location="edgelink_cache_ttl 0;")
    links.postgres.sql("COPY links (code, url) FROM STDIN",
                       "".join(f"bad{n}\thttps://bad.example/{n}\n" for n in range(disabled)))
    bench.cli(links.postgres, "block", "host", "bad.example")
    wait_until("the edge has applied every disable",
               lambda: edge.metric("edgelink_log_changes_applied_total") >= disabled)
    before = answers_from(edge, "redis")
    visit(bench, edge, range(links.count))
    share = (answers_from(edge, "redis") - before) / links.count
    bench.report.row(f"other links that come from Redis after {disabled:,} disables, 64 MB zone",
                     f"{share:.1%}", "90%", share >= 0.9)
