"""CPU per redirect served from Redis, against Lua with a cosocket."""

from rig import peers
from rig.bench import Bench
from rig.load import compare, under_wrk, visit, write_paths
from rig.scenes import Links, expecting


def run(bench: Bench) -> None:
    links = Links(bench)
    edge = bench.edge(links.postgres, links.redis, zone="1m")
    lua = peers.lua(bench, links.redis, links.count, "1m")
    for server in (edge, lua):
        visit(bench, server, range(links.count))
    scan = write_paths(bench, range(links.count))
    constant = peers.constant(bench)
    ours = under_wrk(bench, edge, scan)
    with expecting(bench, edge, "redis", 0.97):
        result = compare(bench, under_wrk(bench, lua, scan), ours)
        to_constant = compare(bench, ours, under_wrk(bench, constant, scan))
    bench.report.row("Lua with a Redis cosocket / edgelink", str(result))
    bench.report.row("edgelink / `return 302`", str(to_constant))
