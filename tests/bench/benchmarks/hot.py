"""CPU per cached redirect, against `return 302` and Lua's shared dict."""

from rig import peers
from rig.bench import Bench
from rig.load import compare, under_wrk, visit
from rig.scenes import Links, expecting


def run(bench: Bench) -> None:
    links = Links(bench)
    edge = bench.edge(links.postgres, links.redis,
                      http="edgelink_known_codes 16m; edgelink_404_budget 10/s burst=100;")
    visit(bench, edge, range(links.count))
    constant = peers.constant(bench)
    visit(bench, constant, range(1000), constant=True)
    lua = peers.lua(bench, links.redis, links.count, "64m")
    counting_lua = peers.lua(bench, links.redis, 0, "64m", "counting")
    for server in (lua, counting_lua):
        visit(bench, server, range(links.count))

    paths = links.hot_paths()
    ours = under_wrk(bench, edge, paths)
    with expecting(bench, edge, "shm"):
        to_constant = compare(bench, ours, under_wrk(bench, constant, paths))
        of_lua = compare(bench, under_wrk(bench, lua, paths), ours)
        of_counting_lua = compare(bench, under_wrk(bench, counting_lua, paths), ours)
    bench.report.row("edgelink / `return 302`", str(to_constant), "at most 1.05",
                     to_constant.ratio <= 1.05)
    bench.report.row("Lua with a shared dict / edgelink", str(of_lua))
    bench.report.row("The same Lua with CDN headers and a click count / edgelink",
                     str(of_counting_lua))
    bench.report.bar_chart("CPU per cached redirect (edgelink = 1)", {
        "return 302": 1 / to_constant.ratio, "edgelink": 1, "Lua shared dict": of_lua.ratio,
        "Lua, with headers and a count": of_counting_lua.ratio})
